"""Folded stacks as an input, the views of a call tree, and the formats that `flame` writes."""

import gzip
import html
import json
import random
import re
import shutil
import subprocess
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest
from support.flames import drawn_frames, folded, stacks_of
from support.nsys_export import Export
from support.runner import error_text, noted

FLAMEGRAPH = shutil.which("flamegraph.pl") or "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
PROFILE_PROTO = Path("/usr/share/gocode/src/github.com/google/pprof/proto/profile.proto")
STACKS = "main;load;read 10, main;solve;gemm 50, main;solve;solve;gemm 20, main;solve 15, idle 5"
ODD_NAMES = [
    "a;b",
    "f<int, 2>(x&&)",
    '"it\'s"',
    "step 7",
    "]]></title><script>x()</script>",
    "# é日",
]


@pytest.fixture
def file_of(inputs):
    def write(content, name="stacks.folded"):
        (inputs / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return inputs / name

    return write


@pytest.fixture
def stacks(file_of):
    return file_of(STACKS.replace(", ", "\n") + "\n")


@pytest.fixture
def odd_trace(write):
    export = Export()
    for number, name in enumerate(ODD_NAMES):
        export.nvtx(name, 10 * number, 10 * number + 5)
        export.launch(name, 10 * number + 1, 100 * number + 100, 100 * number + 150)
    return write(export)


ODD_STACKS = {(name, "cudaLaunchKernel", name): 50 for name in ODD_NAMES}


@pytest.mark.parametrize(
    "content",
    [
        b"main;a 3\r\nmain;b 4\r\n",
        b"main;a 3\rmain;b 4\r",
        b"\xef\xbb\xbf\n# by hand\nmain;b\t1 \nmain;a;  3.0\nmain;b 3",
        "main;a 3\r\nmain;b 4\r\n".encode("utf-16"),
        gzip.compress(b"main;a 3\nmain;b 4\n", mtime=0),
    ],
    ids=["p04-crlf", "cr", "by-hand", "utf-16", "gzip"],
)
def test_folded_stacks_are_known_by_their_content(gpuscope, file_of, content):
    path = file_of(content, "profile")
    answer = gpuscope.envelope("flame", path)
    assert (answer["trace"]["kind"], answer["data"]["total"]) == ("folded", 7)
    assert not answer.get("quality")
    assert folded(gpuscope, path) == stacks_of("main;a 3, main;b 4")


def test_many_stacks_in_any_order(gpuscope, file_of):
    generator, expected, lines = random.Random(6), Counter(), []
    names = [
        "a",
        "ab",
        "a b",
        "x" * 31,
        "x" * 32,
        "x" * 33,
        "y" * 200,
        *(f"f{n}" for n in range(9)),
    ]
    for _ in range(8000):
        stack = tuple(generator.choice(names[: 2 + 2 * n]) for n in range(generator.randint(1, 9)))
        count = Decimal(generator.randint(1, 99)) / (8 if len(lines) > 5000 else 1)
        expected[stack] += count
        lines.append(f"{';'.join(stack)} {count}\n")
    for order in (lines, sorted(lines)):
        assert folded(gpuscope, file_of("".join(order))) == expected
    written = gpuscope.run("flame", file_of("".join(lines)), "--to", "folded").stdout.splitlines()
    assert written == sorted(written)


def test_decimals_add_up_exactly_or_say_so(gpuscope, file_of):
    assert folded(gpuscope, file_of("a 0.1\na 0.2\nb 7\n")) == {("a",): Decimal("0.3"), ("b",): 7}
    path = file_of("a 9000000000000000.123456789\n")
    assert folded(gpuscope, path) == {("a",): Decimal("9000000000000000.12")}
    assert noted(gpuscope.quality("flame", path), "counts-rounded") == 1
    assert gpuscope.error("flame", file_of(f"a {2**62}\nb {2**62}\n"))["code"] == "flame.overflow"


def test_two_counts_are_a_comparison_only_on_every_line(gpuscope, file_of):
    data = gpuscope.data("flame", file_of("a;b 7 5\na;c 1 2\n"))
    assert (data["base_total"], data["total"]) == (8, 7)
    assert folded(gpuscope, file_of("a;b 7 5\na;c 2\n")) == stacks_of("a;b 7 5, a;c 2")


def test_what_is_no_stack_is_counted(gpuscope, file_of):
    path = file_of(b"a;b 1\na;c -2\na;d 1e3\na;\xff 4\n")
    answer = gpuscope.envelope("flame", path)
    assert (answer["data"]["total"], noted(answer["quality"], "malformed-records")) == (5, 2)
    assert noted(answer["quality"], "repaired-text") == 1
    assert "line 2" in gpuscope.error("flame", path, "--strict")["message"]
    packed = gzip.compress("".join(f"a;f{n} 1000\n" for n in range(30_000)).encode())
    answer = gpuscope.envelope("flame", file_of(packed[: len(packed) // 2]))
    assert noted(answer["quality"], "cut-off") == 1 and answer["data"]["total"] % 1000 == 0
    assert "folded stacks" in error_text(gpuscope.error("flame", file_of("no stacks\n")))


def test_a_drawing_names_its_warnings(gpuscope, file_of, stacks):
    damaged = file_of("a;b 1\na;c 2\na;d\n", "damaged")
    assert "Warnings: malformed-records." in gpuscope.run("flame", damaged, "--to", "svg").text
    assert "Warnings" not in gpuscope.run("flame", stacks, "--to", "svg").succeeded().text


def test_other_verbs_point_to_flame(gpuscope, stacks):
    assert "gpuscope flame" in error_text(gpuscope.error("stats", stacks))


def test_several_files_and_standard_input(gpuscope, file_of, stacks):
    assert gpuscope.data("flame", stacks, file_of("idle 0.5\n", "more"))["total"] == 100.5
    with stacks.open() as file:
        assert gpuscope.data("flame", "-", stdin=file)["total"] == 100


def test_a_trace_after_folded_stacks_is_not_read_as_more_of_them(gpuscope, stacks, write):
    export = Export()
    export.kernel("\nstep 7\n", 0, 10)
    error = gpuscope.error("flame", stacks, write(export))
    assert "trace.sqlite holds no folded stacks" in error["message"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--include gemm --include ^idle", "main;solve;gemm 50, main;solve;solve;gemm 20, idle 5"),
        ("--exclude solve", "main;load;read 10, idle 5"),
        ("--include main --exclude gem", "main;load;read 10, main;solve 15"),
        ("--focus solve", "solve;gemm 50, solve;solve;gemm 20, solve 15"),
        ("--focus solve --inverted", "gemm;solve 50, gemm;solve;solve 20, solve 15"),
        ("--min-width 50%", "main 10, main;solve;gemm 50, main;solve 35, [narrow frames] 5"),
        ("--include nothing", ""),
    ],
)
def test_views(gpuscope, stacks, flags, expected):
    assert folded(gpuscope, stacks, *flags.split()) == stacks_of(expected)


def test_the_answer_lists_the_heaviest_frames(gpuscope, stacks):
    rows = gpuscope.rows("flame", stacks, "--sort", "total", "--limit", 3)
    found = [(row["name"], row["self"], row["total"], row["total_pct"]) for row in rows]
    assert found == [("main", 0, 95, 95), ("solve", 15, 85, 85), ("gemm", 70, 70, 70)]
    assert gpuscope.row("flame", stacks, "--limit", 1)["name"] == "gemm"


def test_diff(gpuscope, file_of, stacks):
    base = file_of("main;solve;gemm 80\nidle 5\ngone 2\nbad line\n", "base")
    answer = gpuscope.envelope("flame", stacks, "--diff", base)
    changes = {row["name"]: row["self_change"] for row in answer["data"]["rows"]}
    assert changes == {
        "solve": 15,
        "gemm": -10,
        "read": 10,
        "gone": -2,
        "main": 0,
        "load": 0,
        "idle": 0,
    }
    assert answer["quality"][0]["message"].startswith("In the base")
    lines = gpuscope.run("flame", stacks, "--diff", base, "--to", "folded").text.splitlines()
    assert {"gone 2 0", "main;solve;gemm 80 50", "main;solve 0 15"} <= set(lines)
    svg = gpuscope.run("flame", stacks, "--diff", base, "--to", "svg").text
    looks = {tip: box["class"] for name, tip, box in drawn_frames(svg) if name in ("gemm", "idle")}
    assert (
        looks["5, 5.00%; base 5, +0)"] == "grew0" and looks["20, 20.00%; base 0, +20)"] == "grew8"
    )
    assert looks["50, 50.00%; base 80, -30)"].startswith("shrank")


@pytest.mark.parametrize(
    "flags", ["-o x.png", "--to png", "--weight heat", "--min-width wide", "--width 3", "--nvtx a"]
)
def test_bad_flags_are_usage_errors(gpuscope, stacks, tmp_path, flags):
    assert gpuscope.run("flame", stacks, *flags.split(), cwd=tmp_path).status == 2


def test_inputs_are_never_replaced(gpuscope, file_of, stacks, trace):
    base, before = file_of("a 1\n", "base.folded"), stacks.read_bytes()
    for target in (stacks, base):
        error = gpuscope.error("flame", stacks, "--diff", base, "-o", target)
        assert error["code"] == "output.is-input"
    assert gpuscope.run("flame", stacks, "--to", "svg", "-o", trace).status == 1
    assert (stacks.read_bytes(), base.read_text()) == (before, "a 1\n")


@pytest.mark.parametrize(
    ("name", "format_"),
    [
        ("f.svg", "svg"),
        ("f.folded", "folded"),
        ("f.txt.gz", "folded"),
        ("f.json", "speedscope"),
        ("f.pb.gz", "pprof"),
    ],
)
def test_the_extension_chooses_and_a_rerun_replaces(gpuscope, file_of, tmp_path, name, format_):
    stacks = file_of("[unknown];a 1\n")
    for _ in range(2):
        assert gpuscope.data("flame", stacks, "-o", tmp_path / name)["format"] == format_
    written = (tmp_path / name).read_bytes()
    written = gzip.decompress(written) if name == "f.txt.gz" else written
    assert written == gpuscope.run("flame", stacks, "--to", format_).stdout


def test_odd_names_survive_folding_and_drawing(gpuscope, odd_trace, tmp_path):
    assert folded(gpuscope, odd_trace) == ODD_STACKS
    gpuscope.data("flame", odd_trace, "-o", tmp_path / "odd.folded")
    for source in (odd_trace, tmp_path / "odd.folded"):
        frames = drawn_frames(gpuscope.run("flame", source, "--to", "svg").text)
        assert sorted(name for name, _, _ in frames) == sorted(["all", *sum(ODD_STACKS, ())])


def test_cpu_runtime_and_gpu_frames_differ_in_colour(gpuscope, write):
    export = Export()
    export.launch("k", 10, 100, 1100)
    for time in (1000, 2000):
        export.sample(time, ["main"])
    svg = gpuscope.run("flame", write(export), "--weight", "both", "--to", "svg").text
    fills = dict(re.findall(r"\.(\w+)\{fill:#(\w{6})\}", svg))
    colours = {name: bytes.fromhex(fills[box["class"]]) for name, _, box in drawn_frames(svg)}
    assert [colours[n].index(max(colours[n])) for n in ("main", "cudaLaunchKernel", "k")] == [
        0,
        1,
        2,
    ]


@pytest.mark.skipif(not Path(FLAMEGRAPH).exists(), reason="needs libdevel-nytprof-perl")
def test_flamegraph_pl_reads_our_stacks(gpuscope, odd_trace):
    stacks = gpuscope.run("flame", odd_trace, "--to", "folded").stdout
    done = subprocess.run(["perl", FLAMEGRAPH], input=stacks, capture_output=True, check=True)
    tips = re.findall(r"<title>(.*?) \((\d+) samples, [\d.]+%\)</title>", done.stdout.decode())
    found = [(html.unescape(n).replace("\uff1b", ";").replace("␣", " "), int(c)) for n, c in tips]
    assert not done.stderr
    # The script itself turns angle brackets into round ones.
    names = [name.replace("<", "(").replace(">", ")") for name in sum(ODD_STACKS, ())]
    assert sorted(found) == sorted([("all", 300), *((name, 50) for name in names)])


def test_speedscope(gpuscope, odd_trace):
    document = json.loads(gpuscope.run("flame", odd_trace, "--to", "speedscope").text)
    names, (profile,) = (
        [frame["name"] for frame in document["shared"]["frames"]],
        document["profiles"],
    )
    stacks = (tuple(names[index] for index in sample) for sample in profile["samples"])
    assert dict(zip(stacks, profile["weights"], strict=True)) == ODD_STACKS
    assert (profile["type"], profile["unit"], profile["endValue"]) == (
        "sampled",
        "nanoseconds",
        300,
    )


@pytest.mark.skipif(
    not (shutil.which("protoc") and PROFILE_PROTO.exists()),
    reason="needs protobuf-compiler and golang-github-google-pprof-dev",
)
def test_protoc_reads_our_pprof(gpuscope, odd_trace):
    def blocks(name):
        return re.findall(rf"^{name} {{\n(.*?)^}}", text, re.MULTILINE | re.DOTALL)

    def numbers(block):
        return [int(number) for number in re.findall(r"\d+", block)]

    message = gzip.decompress(gpuscope.run("flame", odd_trace, "--to", "pprof").stdout)
    command = [
        "protoc",
        f"-I{PROFILE_PROTO.parent}",
        "--decode=perftools.profiles.Profile",
        PROFILE_PROTO,
    ]
    text = subprocess.run(command, input=message, capture_output=True, check=True).stdout.decode()
    escaped = re.findall(r'^string_table: "(.*)"$', text, re.MULTILINE)
    strings = [
        each.encode().decode("unicode_escape").encode("latin-1").decode() for each in escaped
    ]
    functions, locations = (dict(map(numbers, blocks(name))) for name in ("function", "location"))
    found = {
        tuple(strings[functions[locations[at]]] for at in reversed(places)): value
        for *places, value in map(numbers, blocks("sample"))
    }
    assert found == ODD_STACKS
    assert [strings[index] for index in [0, *numbers(blocks("sample_type")[0])]] == [
        "",
        "time",
        "nanoseconds",
    ]


# It acts where a pointer would, and leaves what it saw in the page.
DRIVER = """<script><![CDATA[
const seen = {}, text = id => document.getElementById(id).textContent;
const named = name => [...document.querySelectorAll('#frames g')]
  .find(g => g.firstChild.textContent.startsWith(name));
const width = name => Math.round(named(name).children[1].getBoundingClientRect().width + 0.4);
function act(type, element) {
  const box = element.getBoundingClientRect();
  const target = document.elementFromPoint(box.x + 8, box.y + 8);
  target.dispatchEvent(new MouseEvent(type, {bubbles: true}));
}
act('mouseover', named('load'));
seen.details = text('details');
window.prompt = () => 'solve|^read';
act('click', document.getElementById('search'));
seen.search = [text('matched'), document.querySelectorAll('.match').length];
act('click', named('solve'));
seen.zoomed = [width('solve'), width('gemm'), width('load'), width('main'), text('matched')];
act('click', document.getElementById('unzoom'));
seen.reset = [width('solve'), width('load')];
document.getElementById('title').textContent = 'SEEN' + JSON.stringify(seen);
]]></script></svg>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_tooltips_search_and_zoom_in_a_browser(gpuscope, stacks, tmp_path):
    page = tmp_path / "page.svg"
    svg = gpuscope.run("flame", stacks, "--to", "svg", "--width", 1020).text
    page.write_text(svg.replace("</svg>", DRIVER))
    flags = "--headless --no-sandbox --disable-gpu --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --disable-quic --window-size=1200,800"
    flags += " --dump-dom"
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert json.loads(html.unescape(re.search(r">SEEN(.*?)<", dom)[1])) == {
        "details": "load (10, 10.00%)",
        "search": ["Matched: 95.00% of the view", 3],
        "zoomed": [1000, 588, 0, 1000, "Matched: 100.00% of the view"],
        "reset": [850, 100],
    }
