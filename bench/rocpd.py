"""gpuscope against sqlite3 on a rocpd database. Nothing is timed until the answers are equal."""

from functools import partial
from pathlib import Path

from bench.peers import TOTALS, require_equal, require_program, versus
from bench.process import Job, json_of, output_of, say
from bench.rocpd_generator import SUFFIX, write_rocpd
from bench.workbench import Benchmark, Outcome, Workbench

# On the base tables, grouping on the id: rocpd's own `top_kernels` view is far slower.
KERNEL_TOTALS = f"""
    SELECT (SELECT display_name FROM rocpd_info_kernel_symbol{SUFFIX} WHERE id = kernel_id) AS name,
           count(*) AS count, sum("end" - start) AS total_ns, min("end" - start) AS min_ns,
           max("end" - start) AS max_ns
    FROM rocpd_kernel_dispatch{SUFFIX} GROUP BY kernel_id ORDER BY total_ns DESC"""


def database(bench: Workbench, with_calls: bool) -> Path:
    path = bench.data_folder / f"rocpd-{'calls' if with_calls else 'kernels'}-{bench.kernels}.db"
    if not path.exists():
        say(f"Generating {path}")
        bench.data_folder.mkdir(parents=True, exist_ok=True)
        write_rocpd(path, bench.kernels, with_calls)
    return path


def first_stats(bench: Workbench, with_calls: bool) -> Outcome:
    require_program("sqlite3")
    trace = database(bench, with_calls)
    clean, peer = bench.gpuscope("clean", trace), bench.sqlite3(trace, KERNEL_TOTALS)
    output_of(clean)
    rows = json_of(bench.gpuscope("stats", trace, "--limit", "0"))["data"]["rows"]
    # gpuscope names a kernel without its parameters.
    theirs = (row | {"name": row["name"].partition("(")[0]} for row in json_of(peer))
    require_equal((row for row in rows if row["type"] == "kernel"), theirs, TOTALS)
    return versus(bench, Job(bench.gpuscope("stats", trace), reset=clean), Job(peer), 4)


BENCHMARKS = [
    Benchmark(
        "rocpd-first-stats",
        "First `stats` on a rocpd of dispatches",
        partial(first_stats, with_calls=False),
    ),
    Benchmark(
        "rocpd-first-stats-calls",
        "First `stats` on a rocpd of dispatches and their calls",
        partial(first_stats, with_calls=True),
    ),
]
