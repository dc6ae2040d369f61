"""Whether recording takes more memory in a longer run. Each round of the program logs ranges, and
starts threads and a process that log too. Sampling and telemetry are on."""

import subprocess
import tempfile
import time
from pathlib import Path

from bench.process import BenchError, failure, json_of
from bench.workbench import Benchmark, Outcome, Skipped, Workbench

ROUND = ("ranges=100000", "series=10", "ranges=1", "done", "fork", "ranges=1", "done", "sleep=10")
RANGES_A_ROUND = 100_011
SHORT_ROUNDS, LONG_ROUNDS = 30, 300
TARGET = 1.25


def resident_bytes(pid: int) -> int:
    """Of the process and its descendants, with the logs that they map."""
    try:
        fields = Path(f"/proc/{pid}/smaps_rollup").read_text().split()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:  # It has ended.
        return 0
    own = int(fields[fields.index("Pss:") + 1]) * 1024 if "Pss:" in fields else 0
    return own + sum(resident_bytes(int(child)) for child in children)


def peak_bytes(bench: Workbench, program: Path, rounds: int) -> int:
    peak = 0
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder, "run.gsrec")
        command = [str(bench.binary), "record", "-o", str(recording), str(program), *ROUND * rounds]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as launcher:
            while launcher.poll() is None:
                peak = max(peak, resident_bytes(launcher.pid))
                time.sleep(0.01)
            if launcher.returncode:
                raise failure(command, launcher.returncode, launcher.communicate()[1])
        rows = json_of(bench.gpuscope("stats", recording, "--type", "nvtx"))["data"]["rows"]
    found = sum(row["count"] for row in rows)
    if found != rounds * RANGES_A_ROUND:
        raise BenchError(f"{found} of {rounds * RANGES_A_ROUND} ranges were recorded")
    return peak


def growth(bench: Workbench) -> Outcome:
    program = bench.binary.parent / "tests" / "programs" / "scripted"
    if not program.exists():
        raise Skipped("tests/programs is not built")
    short, long = (peak_bytes(bench, program, rounds) for rounds in (SHORT_ROUNDS, LONG_ROUNDS))
    return Outcome(
        f"{long / 2**20:.1f} MiB",
        f"a tenth as long {short / 2**20:.1f} MiB",
        f"{long / short:.2f}x",
        f"{TARGET}x at most",
        long / short <= TARGET,
    )


BENCHMARKS = [
    Benchmark(
        "record-memory", "`record`: peak memory with its program's, 30 million ranges", growth
    )
]
