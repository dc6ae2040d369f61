"""A figure of the whole trace, against `timeline`, which reads the same events."""

from bench.peers import TIMELINE_BUCKETS
from bench.process import BenchError, Job, json_of, race
from bench.workbench import Benchmark, Outcome, Workbench, duration_text

MOST_BYTES = 2_000_000
MOST_RATIO = 2
LEAST_RUNS = 21  # both take milliseconds


def whole_figure(bench: Workbench) -> Outcome:
    trace = bench.trace(bench.kernels)
    _, span = bench.prepare(trace)
    output = bench.data_folder / "timeline.svg"
    figure = [str(bench.binary), "viz", "timeline", str(trace), "-o", str(output), "--format=json"]
    buckets = bench.gpuscope("timeline", trace, f"--interval={span // TIMELINE_BUCKETS + 1}ns")
    tracks = json_of(figure)["data"]["auxiliary"]["resolved_tracks"]
    drawn = sorted(track["busy_ns"] for track in tracks if track["role"] == "summary")
    devices = json_of(bench.gpuscope("concurrency", trace))["data"]["rows"]
    if drawn != sorted(device["union_busy_ns"] for device in devices):
        raise BenchError("the figure's busy times differ from those of `concurrency`")
    size = output.stat().st_size
    ours, other = race(Job(figure), Job(buckets), max(bench.runs, LEAST_RUNS))
    return Outcome(
        f"{duration_text(ours)}, {size / 1e6:.2f} MB",
        f"`timeline` {duration_text(other)}",
        f"{ours / other:.1f}x the time",
        f"at most {MOST_RATIO}x, under {MOST_BYTES // 10**6} MB",
        ours <= MOST_RATIO * other and size < MOST_BYTES,
    )


BENCHMARKS = [Benchmark("viz-timeline", "`viz timeline`, whole trace", whole_figure)]
