"""gpuscope against flamegraph.pl on folded stacks. Nothing is timed until the drawings agree."""

import random
import re
import shutil
from collections import Counter
from functools import partial
from html import unescape
from pathlib import Path

from bench.peers import require_program, versus
from bench.process import BenchError, Job, output_of, say
from bench.workbench import Benchmark, Outcome, Skipped, Workbench

STACKS = 100_000
FUNCTIONS = 5_000
DEBIAN_SCRIPT = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
TOOLTIP = re.compile(r"<title>(.*) \(([\d,]+)(?: samples)?, [\d.]+%\)</title>")


def simulate_stacks(count: int) -> dict[str, int]:
    """Walks of a random call graph, in which some callees are far likelier than others."""
    generator = random.Random(1)
    words = [
        "tensor",
        "graph",
        "stream",
        "buffer",
        "launch",
        "reduce",
        "copy",
        "parse",
        "index",
        "dispatch",
        "worker",
        "task",
    ]
    names = [
        f"{generator.choice(words)}::{generator.choice(words)}_{generator.choice(words)}{number}"
        for number in range(FUNCTIONS)
    ]
    callees = [
        generator.choices(range(FUNCTIONS), k=generator.choice((1, 1, 2, 4, 8))) for _ in names
    ]
    stacks: dict[str, int] = {}
    while len(stacks) < count:
        function, frames = generator.randrange(4), ["_start", "main"]
        for _ in range(generator.randint(5, 40)):
            frames.append(names[function])
            function = callees[function][int(generator.random() ** 3 * len(callees[function]))]
        stack = ";".join(frames)
        stacks[stack] = stacks.get(stack, 0) + int(generator.paretovariate(1.5))
    return stacks


def folded_file(bench: Workbench, is_sorted: bool) -> Path:
    path = bench.data_folder / f"stacks-{'sorted' if is_sorted else 'shuffled'}-{STACKS}.folded"
    if not path.exists():
        say(f"Generating {path}")
        lines = sorted(f"{stack} {count}\n" for stack, count in simulate_stacks(STACKS).items())
        if not is_sorted:
            random.Random(2).shuffle(lines)
        bench.data_folder.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(lines))
    return path


def frames_of(svg: str) -> Counter[tuple[str, int]]:
    found = TOOLTIP.findall(svg)
    return Counter((unescape(name), int(count.replace(",", ""))) for name, count in found)


def draw(bench: Workbench, is_sorted: bool) -> Outcome:
    require_program("perl")
    script = shutil.which("flamegraph.pl") or str(DEBIAN_SCRIPT)
    if not Path(script).exists():
        raise Skipped("flamegraph.pl is missing (Debian: libdevel-nytprof-perl)")
    stacks = str(folded_file(bench, is_sorted))
    ours, peer = [str(bench.binary), "flame", stacks, "--to", "svg"], ["perl", script, stacks]
    drawn, expected = frames_of(output_of(ours)), frames_of(output_of(peer))
    if not drawn or drawn != expected:
        raise BenchError(f"frames differ: {list((drawn - expected) + (expected - drawn))[:3]}")
    return versus(bench, Job(ours), Job(peer), 50)


BENCHMARKS = [
    Benchmark(
        "flame-sorted",
        "`flame`: 100,000 sorted folded stacks to SVG, against flamegraph.pl",
        partial(draw, is_sorted=True),
    ),
    Benchmark(
        "flame-shuffled",
        "`flame`: the same stacks in random order",
        partial(draw, is_sorted=False),
    ),
]
