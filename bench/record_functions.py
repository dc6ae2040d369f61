"""What a recorded call costs. The programs time their own loops, and every call must be found."""

import shutil
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bench.process import BenchError, json_of, output_of
from bench.workbench import Benchmark, Outcome, Skipped, Workbench

# Enough that the launcher's one-off loading of symbols does not count as a cost of each call.
CALLS_FOR_EACH_KERNEL = 4
LEAST_CALLS = 200_000
TARGET_NS = 100
PYTHON_TARGET_NS = 500
C_LOOP = """
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

volatile long sink;

__attribute__((noinline)) long measured(long value)
{
    sink = value;
    return value * 7 + 1;
}

int main(int count, char **arguments)
{
    long calls = atol(arguments[count - 1]);
    struct timespec start, end;

    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long i = 0; i < calls; i++)
        sink = measured(i);
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%f\\n", ((end.tv_sec - start.tv_sec) * 1e9 + end.tv_nsec - start.tv_nsec) / calls);
}
"""
PYTHON_LOOP = """
import sys, time

def measured(value):
    return value * 7 + 1

def main(calls):
    start = time.perf_counter_ns()
    for i in range(calls):
        measured(i)
    print((time.perf_counter_ns() - start) / calls)

main(int(sys.argv[1]))
"""


def call_count(bench: Workbench, command: Sequence[str]) -> int:
    calls = max(bench.kernels * CALLS_FOR_EACH_KERNEL, LEAST_CALLS)
    return calls // 10 if sys.executable in command else calls


def call_ns(bench: Workbench, command: Sequence[str]) -> float:
    runs = (output_of([*command, str(call_count(bench, command))]) for _ in range(bench.runs))
    return statistics.median(float(output.split()[0]) for output in runs)


def recorded_ns(bench: Workbench, folder: str, flags: Sequence[str], loop: Sequence[str]) -> float:
    recording = Path(folder, "run.gsrec")
    record = [str(bench.binary), "record", "--force", "-o", str(recording), *flags, "--"]
    cost = call_ns(bench, [*record, *loop])
    sql = "SELECT count(*) AS calls FROM events WHERE name LIKE '%measured'"
    found = json_of(bench.gpuscope("sql", recording, sql))["data"]["rows"][0]["calls"]
    if found != call_count(bench, loop):
        raise BenchError(f"{found} of {call_count(bench, loop)} calls were recorded")
    return cost


def instrumented_call(bench: Workbench) -> Outcome:
    if not (bench.binary.parent / "capture" / "libgpuscope-instrument.so").exists():
        raise Skipped("--instrument is off in this build")
    with tempfile.TemporaryDirectory() as folder:
        loop = f"{folder}/loop"
        Path(f"{loop}.c").write_text(C_LOOP)
        output_of(["cc", "-O2", "-o", loop, f"{loop}.c"])
        plain = call_ns(bench, [loop])
        ours = recorded_ns(bench, folder, ["--instrument", "^measured$"], [loop]) - plain
        other, ratio = "uftrace is not on PATH", ""
        if shutil.which("uftrace"):
            uftrace = ["uftrace", "record", "-d", f"{folder}/data", "--no-libcall", "--no-event"]
            peer = call_ns(bench, [*uftrace, "-P", "measured", loop]) - plain
            other = f"uftrace {peer:.0f} ns"
            ratio = f"{peer / ours:.1f}x faster" if peer >= ours else f"{ours / peer:.1f}x slower"
    return Outcome(f"{ours:.0f} ns", other, ratio, f"{TARGET_NS} ns", ours <= TARGET_NS)


def python_call(bench: Workbench) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        script = f"{folder}/loop.py"
        Path(script).write_text(PYTHON_LOOP)
        plain = call_ns(bench, [sys.executable, script])
        ours = recorded_ns(bench, folder, ["--python"], [sys.executable, script]) - plain
        peer = call_ns(bench, [sys.executable, "-m", "cProfile", "-o", "/dev/null", script]) - plain
    ratio = f"{peer / ours:.1f}x faster" if peer >= ours else f"{ours / peer:.1f}x slower"
    target = f"{PYTHON_TARGET_NS} ns"
    return Outcome(
        f"{ours:.0f} ns", f"cProfile {peer:.0f} ns", ratio, target, ours <= PYTHON_TARGET_NS
    )


BENCHMARKS = [
    Benchmark("record-instrument", "`record --instrument`: a call's cost", instrumented_call),
    Benchmark("record-python", "`record --python`: a call's cost", python_call),
]
