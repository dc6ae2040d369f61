"""gpuscope against itself: on ten times the events, and with little memory."""

import time
from functools import partial
from pathlib import Path

from bench.process import BenchError, Job, json_of, output_of, peak_heap_bytes, race
from bench.workbench import Benchmark, Outcome, Workbench, duration_text, window_flags

NARROW_WINDOW_NS = 50_000_000
QUICK_RUNS_FACTOR = 5  # a query of a few milliseconds needs more runs for a steady median
MEGABYTE = 1_000_000


def kernel_counts(bench: Workbench) -> tuple[int, int]:
    """Large, then small. With their launches, the default ones make 50 and 5 million events."""
    return bench.kernels // 2 * 10, bench.kernels // 2


def growth(large: Job, small: Job, runs: int, target: int) -> Outcome:
    large_time, small_time = race(large, small, runs)
    ratio = large_time / small_time
    return Outcome(
        duration_text(large_time),
        f"a tenth of the size: {duration_text(small_time)}",
        f"{ratio:.1f}x the time",
        f"at most {target}x",
        ratio <= target,
    )


def look_up(bench: Workbench, verb: str) -> Outcome:
    jobs = []
    for kernels in kernel_counts(bench):
        trace = bench.trace(kernels)
        bench.prepare(trace)
        command = bench.gpuscope(verb, trace, f"kernel:{kernels // 2}")
        row = json_of(command)["data"]["rows"][0]
        if row.get("type") != "kernel" and not row.get("correlation_found"):
            raise BenchError(f"{verb} found nothing for {row['key']} in {trace}")
        jobs.append(Job(command))
    return growth(jobs[0], jobs[1], bench.runs * QUICK_RUNS_FACTOR, 2)


def narrow_window(bench: Workbench, verb: str) -> Outcome:
    """The window has the same width in both traces, and starts at the middle kernel."""
    jobs = []
    for kernels in kernel_counts(bench):
        trace = bench.trace(kernels)
        bench.prepare(trace)
        middle = json_of(bench.gpuscope("inspect", trace, f"kernel:{kernels // 2}"))
        start = middle["data"]["rows"][0]["start_ns"]
        command = bench.gpuscope(verb, trace, *window_flags(start, start + NARROW_WINDOW_NS))
        output_of(command)
        jobs.append(Job(command))
    return growth(jobs[0], jobs[1], bench.runs * QUICK_RUNS_FACTOR, 2)


def import_job(bench: Workbench, trace: Path) -> Job:
    return Job(bench.gpuscope("prep", trace), reset=bench.gpuscope("clean", trace))


def warm_page_cache(trace: Path) -> None:
    with trace.open("rb", buffering=0) as file:
        while file.read(MEGABYTE):
            pass


def import_time(bench: Workbench) -> Outcome:
    large, small = (bench.trace(kernels) for kernels in kernel_counts(bench))
    warm_page_cache(large)
    warm_page_cache(small)
    return growth(import_job(bench, large), import_job(bench, small), bench.runs, 12)


def import_heap(bench: Workbench) -> Outcome:
    job = import_job(bench, bench.trace(kernel_counts(bench)[0]))
    output_of(job.reset)
    peak = peak_heap_bytes(job.command) / MEGABYTE
    return Outcome(f"{peak:.0f} MB", "", "", "under 1000 MB", peak < 1000)


def shuffled_import(bench: Workbench) -> Outcome:
    ordered = bench.trace(bench.kernels)
    shuffled = bench.shuffled(ordered)
    cap = shuffled.stat().st_size // 4
    output_of(bench.gpuscope("clean", shuffled))
    warm_page_cache(shuffled)

    start = time.perf_counter()
    output_of(bench.gpuscope("prep", shuffled), data_limit=cap)
    elapsed = time.perf_counter() - start

    answer = json_of(bench.gpuscope("stats", shuffled, "--limit", "0"), data_limit=cap)
    expected = json_of(bench.gpuscope("stats", ordered, "--limit", "0"))
    if answer["data"] != expected["data"]:
        raise BenchError(f"stats gives different answers for {shuffled} and {ordered}")
    capped = f"heap capped at {cap / MEGABYTE:.0f} MB"
    return Outcome(duration_text(elapsed), capped, "", "completes, with the same `stats`", True)


BENCHMARKS = [
    Benchmark("scale-inspect", "`inspect`, large trace", partial(look_up, verb="inspect")),
    Benchmark("scale-correlate", "`correlate`, large trace", partial(look_up, verb="correlate")),
    Benchmark("scale-stats", "`stats`, 50 ms of large trace", partial(narrow_window, verb="stats")),
    Benchmark("scale-gaps", "`gaps`, 50 ms of large trace", partial(narrow_window, verb="gaps")),
    Benchmark("import-time", "`prep`, large trace", import_time),
    Benchmark("import-heap", "Peak heap of `prep`, large trace", import_heap),
    Benchmark("import-shuffled", "`prep`, shuffled rows", shuffled_import),
]
