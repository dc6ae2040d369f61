"""What a recorded range and a recorded CUDA launch cost. The programs of tests/programs tell the
CPU time of their own loops, and every event must be found."""

import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bench.process import BenchError, json_of, output_of
from bench.workbench import Benchmark, Outcome, Skipped, Workbench

EVENTS = 1_000_000
RANGE_TARGET_NS = 100
LAUNCH_TARGET_NS = 1000


def loop_ns(bench: Workbench, command: Sequence[str]) -> float:
    return statistics.median(float(output_of(command).split()[0]) for _ in range(bench.runs))


def added_ns(bench: Workbench, name: str, scene: str, table: str, *flags: str) -> float:
    program = bench.binary.parent / "tests" / "programs" / name
    if not program.exists():
        raise Skipped(f"{name} needs NVIDIA's headers")
    loop = [str(program), scene, str(EVENTS)]
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder, "run.gsrec")
        record = [str(bench.binary), "record", "--force", "-o", str(recording), *flags, "--"]
        recorded = loop_ns(bench, [*record, *loop])
        sql = f"SELECT count(*) AS events FROM {table}"
        found = json_of(bench.gpuscope("sql", recording, sql))["data"]["rows"][0]["events"]
    if found != EVENTS:
        raise BenchError(f"{found} of {EVENTS} events were recorded")
    return recorded - loop_ns(bench, loop)


def nvtx_range(bench: Workbench) -> Outcome:
    cost = added_ns(bench, "markers/nvtx_scenes", "many", "nvtx")
    return Outcome(f"{cost:.0f} ns", "", "", f"{RANGE_TARGET_NS} ns", cost <= RANGE_TARGET_NS)


def cuda_launch(bench: Workbench) -> Outcome:
    bare = added_ns(bench, "cuda/cuda_scenes", "floods", "kernel", "--no-stacks")
    full = added_ns(bench, "cuda/cuda_scenes", "floods", "kernel")
    other = f"{full:.0f} ns with its stack"
    return Outcome(f"{bare:.0f} ns", other, "", f"{LAUNCH_TARGET_NS} ns", bare <= LAUNCH_TARGET_NS)


BENCHMARKS = [
    Benchmark("record-range", "A recorded NVTX range", nvtx_range),
    Benchmark("record-launch", "A recorded CUDA launch, through the stand-in", cuda_launch),
]
