"""`att hotspots` on a large UI directory, against Python's json.load of its files."""

import json
import random
import shutil
from pathlib import Path

from bench.peers import require_equal, versus
from bench.process import Job, json_of, output_of, race, say
from bench.workbench import Benchmark, Outcome, Workbench, duration_text

BYTES_FOR_EACH_KERNEL = 100  # 500 MB at full size
COSTS = ("hitcount", "latency", "stall", "idle")
LINES, ROUNDS, KINDS_OF_WAVE = 700, 4, 16
# Text, category, usual stall and how often it is picked.
MIX = [
    ("v_fma_f32 v0, v1, v2, v0", 6, 8, 12),
    ("s_add_i32 s0, s0, 1", 2, 0, 4),
    ("ds_read_b128 v[4:7], v3", 5, 16, 2),
    ("global_load_dwordx4 v[8:11], v3, s[2:3]", 4, 32, 1),
    ("s_waitcnt vmcnt(0) lgkmcnt(0)", 9, 600, 1),
]
LOAD_ALL = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).glob("*.json"):
    with path.open() as file:
        json.load(file)
"""

Row = list[int]


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def simulate_wave(
    generator: random.Random, code: list[tuple[str, int, int, int]], begin: int
) -> tuple[str, int, list[Row]]:
    """Its file, its end, and the costs of each line."""
    records: list[Row] = []
    timeline: list[Row] = []
    costs, time = [[0, 0, 0, 0] for _ in code], begin
    for _ in range(ROUNDS):
        for line, (_, category, usual, _) in enumerate(code):
            idle = 4 * (generator.random() < 0.1)
            stalls = category == 9 or generator.random() < 0.4
            stall = 4 * generator.randint(0, usual // 2) * stalls
            records.append([time + idle, category, stall, stall + 4, line + 1])
            timeline += [[4, stall], [2, 4 + idle]] * (stall > 0)
            time += idle + stall + 4
            for index, amount in enumerate((1, stall + 4, stall, idle)):
                costs[line][index] += amount
    wave = {"begin": begin, "cu": 1, "end": time, "instructions": records, "timeline": timeline}
    return compact({"wave": wave}), time, costs


def write_directory(folder: Path, size: int) -> None:
    generator = random.Random(1)
    code = generator.choices(MIX, [kind[3] for kind in MIX], k=LINES)
    waves = [simulate_wave(generator, code, 60_000 * n + 5000) for n in range(KINDS_OF_WAVE)]
    rounds = max(1, round(size / sum(len(text) for text, _, _ in waves)))
    listed: dict[int, dict[int, dict[int, dict[int, tuple[str, int, int]]]]] = {}
    folder.mkdir(parents=True)
    for index in range(rounds * KINDS_OF_WAVE):
        text, end, _ = waves[index % KINDS_OF_WAVE]
        se, simd, slot, number = index % 4, index // 4 % 4, index // 16 % 8, index // 128
        name = f"se{se}_sm{simd}_sl{slot}_wv{number}.json"
        (folder / name).write_text(text)
        listed.setdefault(se, {}).setdefault(simd, {}).setdefault(slot, {})[number] = (name, 0, end)
    rows: list[list[object]] = [["; kernel", 0, 0, "", 1, 0, 0, 0, 0, 0]]
    for line, kind in enumerate(code):
        totals = [rounds * sum(costs[line][i] for _, _, costs in waves) for i in range(len(COSTS))]
        rows.append([kind[0], 0, line + 1, f"kernel.hip:{line // 9 + 1}", 1, 4 * line, *totals])
    (folder / "code.json").write_text(compact({"code": rows}))
    (folder / "filenames.json").write_text(compact({"gfxip": 9, "wave_filenames": listed}))


def checked_jobs(bench: Workbench) -> tuple[Path, Job, Job]:
    """The directory, a first call and a later one."""
    size = bench.kernels * BYTES_FOR_EACH_KERNEL
    folder = bench.data_folder / f"ui_output_{size}"
    if not (folder / "filenames.json").exists():
        say(f"Generating {folder}")
        shutil.rmtree(folder, ignore_errors=True)
        write_directory(folder, size)
    command = [str(bench.binary), "att", "hotspots", str(folder), "--format", "json"]
    clean, fields = bench.gpuscope("clean", folder), ("address", *COSTS)
    output_of(clean)
    code = json.loads((folder / "code.json").read_text())["code"][1:]
    stated = (dict(zip(fields, row[5:], strict=True)) for row in code)
    require_equal(json_of([*command, "--limit", "0"])["data"]["rows"], stated, fields)
    return folder, Job(command, reset=clean), Job(command)


def first_call(bench: Workbench) -> Outcome:
    folder, first, _ = checked_jobs(bench)
    return versus(bench, first, Job(["python3", "-c", LOAD_ALL, str(folder)]), 10)


def later_call(bench: Workbench) -> Outcome:
    _, first, later = checked_jobs(bench)
    first_time, later_time = race(first, later, bench.runs)
    ratio = first_time / later_time
    return Outcome(
        duration_text(later_time),
        f"first call {duration_text(first_time)}",
        f"{ratio:.1f}x faster",
        "10x faster",
        ratio >= 10,
    )


BENCHMARKS = [
    Benchmark(
        "att-first",
        "First `att hotspots` on a 500 MB UI directory, against Python's `json.load`",
        first_call,
    ),
    Benchmark("att-later", "A later `att hotspots`, against the first", later_call),
]
