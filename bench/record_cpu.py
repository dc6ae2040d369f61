"""What sampling costs a CPU-bound program, which times its own work, 20 calls deep."""

import statistics
import tempfile
from functools import partial
from pathlib import Path

from bench.peers import require_program
from bench.process import BenchError, json_of, output_of
from bench.workbench import Benchmark, Outcome, Skipped, Workbench, duration_text

ROOT = Path(__file__).resolve().parent.parent
TARGET_PERCENT = 3


def build_program(folder: Path) -> str:
    require_program("cc")
    program = str(folder / "busy")
    sources = map(str, (ROOT / "tests" / "programs" / "cpu").glob("busy*.c"))
    flags = ["-O2", "-g", "-D_GNU_SOURCE", f"-I{ROOT}/capture", f"-I{ROOT}/src", "-pthread"]
    output_of(["cc", *flags, *sources, "-o", program, "-ldl"])
    return program


def require_samples(bench: Workbench, recording: Path, work_ns: int) -> None:
    statement = (
        "SELECT total(duration_ns) AS time FROM cpu_sample"
        " WHERE stack_id IN (SELECT stack_id FROM sample_frames WHERE name = 'fixed_work')"
    )
    sampled = json_of(bench.gpuscope("sql", recording, statement))["data"]["rows"][0]["time"]
    # On a busy machine, the work takes longer than its CPU time.
    if not 0.1 < sampled / work_ns < 1.05:
        raise BenchError(f"samples stand for {sampled} ns of the work's {work_ns}")


def slowdown(bench: Workbench, sampler: str) -> Outcome:
    checks = json_of([str(bench.binary), "doctor", "--format", "json"])["data"]["rows"]
    if sampler == "perf" and ("cpu.perf-events", "off") in {
        (check["key"], check["status"]) for check in checks
    }:
        raise Skipped("perf events are refused")
    with tempfile.TemporaryDirectory() as folder:
        plain, recording = [build_program(Path(folder)), "timed"], Path(folder) / "run.gsrec"
        flags = ["--sampler", sampler, "--frequency", "1000", "--force", "-o", str(recording)]
        recorded = [str(bench.binary), "record", *flags, "--", *plain]
        times = [(int(output_of(plain)), int(output_of(recorded))) for _ in range(bench.runs)]
        require_samples(bench, recording, times[-1][1])
    percent = 100 * (statistics.median(ours / alone for alone, ours in times) - 1)
    return Outcome(
        duration_text(statistics.median(ours for _, ours in times) / 1e9),
        f"unrecorded {duration_text(statistics.median(alone for alone, _ in times) / 1e9)}",
        f"{percent:+.1f}%",
        f"+{TARGET_PERCENT}%",
        percent <= TARGET_PERCENT,
    )


BENCHMARKS = [
    Benchmark(
        f"record-sample-{sampler}",
        f"`record`: a CPU-bound program, sampled at 1 kHz by {means}",
        partial(slowdown, sampler=sampler),
    )
    for sampler, means in (("perf", "perf events"), ("timer", "timers"))
]
