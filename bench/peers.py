"""gpuscope against sqlite3 and DuckDB. Nothing is timed until the two answers are equal."""

import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from bench import peer_sql
from bench.process import BenchError, Job, json_of, output_of, race
from bench.twin import Twin, duckdb, twin_of
from bench.workbench import Benchmark, Outcome, Skipped, Workbench, duration_text, window_flags

Row = dict[str, Any]

TOTALS = ("name", "count", "total_ns", "min_ns", "max_ns")
STATS = ("type", "nvtx_style", *TOTALS, "p50_ns", "p95_ns", "p99_ns")
STATS_DEFAULT_LIMIT = 50
TIMELINE_BUCKETS = 500


def require_equal(ours: Iterable[Row], theirs: Iterable[Row], fields: Sequence[str]) -> None:
    """Compares the given fields of all rows, in any order."""
    left, right = (
        Counter(tuple(row.get(field) for field in fields) for row in rows)
        for rows in (ours, theirs)
    )
    if left != right:
        raise BenchError(
            f"the answers differ in {', '.join(fields)}. Only in gpuscope's:"
            f" {list(left - right)[:2]}. Only in the other: {list(right - left)[:2]}"
        )
    if not left:
        raise Skipped("the answer is empty on this trace")


def versus(bench: Workbench, ours: Job, peer: Job, target: int) -> Outcome:
    our_time, peer_time = race(ours, peer, bench.runs)
    ratio = peer_time / our_time
    return Outcome(
        duration_text(our_time),
        f"{peer.command[0]} {duration_text(peer_time)}",
        f"{ratio:.1f}x faster" if ratio >= 1 else f"{1 / ratio:.1f}x slower",
        f"{target}x faster",
        ratio >= target,
    )


def require_program(name: str) -> None:
    if not shutil.which(name):
        raise Skipped(f"{name} is not on PATH")


def first_stats(bench: Workbench) -> Outcome:
    require_program("sqlite3")
    trace = bench.trace(bench.kernels)
    clean = bench.gpuscope("clean", trace)
    peer = bench.sqlite3(trace, peer_sql.SQLITE_KERNEL_TOTALS)
    output_of(clean)
    rows = json_of(bench.gpuscope("stats", trace, "--limit", "0"))["data"]["rows"]
    require_equal((row for row in rows if row["type"] == "kernel"), json_of(peer), TOTALS)
    return versus(bench, Job(bench.gpuscope("stats", trace), reset=clean), Job(peer), 4)


def both_inputs(bench: Workbench) -> tuple[Path, Twin]:
    require_program("duckdb")
    trace = bench.trace(bench.kernels)
    return trace, twin_of(trace)


def stats(
    bench: Workbench, kinds: Sequence[str], windowed: bool = False, by_path: bool = False
) -> Outcome:
    """Several `kinds` stand for those that gpuscope covers when it is given no --type."""
    trace, twin = both_inputs(bench)
    if by_path and not twin.has("links"):
        raise Skipped("the trace has no NVTX ranges")
    origin, span = bench.prepare(trace)
    window = (origin + span // 5, origin + span * 4 // 5) if windowed else None
    flags = ["--type", kinds[0]] if len(kinds) == 1 else []
    flags += window_flags(*window) if window else []
    flags += ["--group-by", "nvtx-path"] if by_path else []
    sql = peer_sql.stats(twin, kinds, window, by_path)

    rows = json_of(bench.gpuscope("stats", trace, *flags, "--limit", "0"))["data"]["rows"]
    if by_path:
        rows = [row for row in rows if row["type"] in peer_sql.ATTRIBUTED_KINDS]
    for row in rows:
        if row.get("nvtx_path") == "__no_nvtx__":
            del row["nvtx_path"]
    path_fields = ("nvtx_path", "domain_pid", "domain_id") if by_path else ()
    require_equal(rows, json_of(duckdb(sql)), STATS + path_fields)

    peer = Job(duckdb(f"{sql} LIMIT {STATS_DEFAULT_LIMIT}"))
    return versus(bench, Job(bench.gpuscope("stats", trace, *flags)), peer, 10 if by_path else 5)


def gaps(bench: Workbench) -> Outcome:
    trace, twin = both_inputs(bench)
    bench.prepare(trace)
    ours, peer = bench.gpuscope("gaps", trace), duckdb(peer_sql.gaps(twin))
    data = json_of(ours)["data"]
    rows = (row | {"total_matched": data["total_matched"]} for row in data["rows"])
    fields = ("process_id", "device_id", "start_ns", "end_ns", "total_matched")
    require_equal(rows, json_of(peer), fields)
    return versus(bench, Job(ours), Job(peer), 20)


def concurrency(bench: Workbench) -> Outcome:
    trace, twin = both_inputs(bench)
    bench.prepare(trace)
    ours, peer = bench.gpuscope("concurrency", trace), duckdb(peer_sql.concurrency(twin))
    rows = []
    for device in json_of(ours)["data"]["rows"]:
        rows.append(device | device["compute_vs_copy"])
        rows += [device | stream for stream in device["streams"]]
    place = ("process_id", "device_id", "stream_id")
    times = ("sum_busy_ns", "union_busy_ns", "compute_union_ns", "copy_union_ns")
    require_equal(rows, json_of(peer), (*place, *times, "max_concurrency"))
    return versus(bench, Job(ours), Job(peer), 10)


def timeline(bench: Workbench) -> Outcome:
    trace, twin = both_inputs(bench)
    origin, span = bench.prepare(trace)
    width = span // TIMELINE_BUCKETS + 1
    ours = bench.gpuscope("timeline", trace, "--interval", f"{width}ns")
    peer = duckdb(peer_sql.timeline(twin, origin, width))
    fields = [f"{kind}_{unit}" for kind in peer_sql.GPU_KINDS for unit in ("ns", "count")]
    require_equal(json_of(ours)["data"]["rows"], json_of(peer), ("start_ns", *fields))
    return versus(bench, Job(ours), Job(peer), 5)


BENCHMARKS = [
    Benchmark("first-stats", "First `stats`, import included", first_stats),
    Benchmark("stats-kernel", "`stats --type kernel`", partial(stats, kinds=["kernel"])),
    Benchmark(
        "stats-window",
        "`stats --type kernel`, 60% window",
        partial(stats, kinds=["kernel"], windowed=True),
    ),
    Benchmark("stats-all", "`stats`, all kinds", partial(stats, kinds=peer_sql.ALL_KINDS)),
    Benchmark("gaps", "`gaps`", gaps),
    Benchmark("concurrency", "`concurrency`", concurrency),
    Benchmark(
        "path-kernel",
        "`stats --group-by nvtx-path --type kernel`",
        partial(stats, kinds=["kernel"], by_path=True),
    ),
    Benchmark(
        "path-all",
        "`stats --group-by nvtx-path`",
        partial(stats, kinds=peer_sql.ATTRIBUTED_KINDS, by_path=True),
    ),
    Benchmark("timeline", f"`timeline`, {TIMELINE_BUCKETS} buckets", timeline),
]
