"""`kernel analyze` against DuckDB, which only reads the counters' CSV and averages each column."""

import csv
import itertools
import math
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from bench.peers import require_program, versus
from bench.process import BenchError, Job, json_of, race, say
from bench.twin import duckdb
from bench.workbench import Benchmark, Outcome, Skipped, Workbench, duration_text

SAMPLES = Path(__file__).resolve().parents[2] / "shared" / "data" / "counters"
TILED_SAMPLE = "mi200-mixbench"
FULL_DISPATCHES = 20_000
KERNELS_PER_DISPATCH = 250  # --kernels scales this workload too
MOST_GROWTH = 12
TARGETS = {"txt": 5, "db": 1}
# Metrics that are the plain mean of a column, which every sample has.
CHECKED = {"Workgroup Size": "Workgroup_Size", "SGPRs": "SGPR"}


def samples() -> list[Path]:
    folder = Path(os.environ.get("GPUSCOPE_BENCH_WORKLOADS") or SAMPLES)
    found = sorted(path.parent for path in folder.glob("*/pmc_perf.csv"))
    if not found:
        raise Skipped(f"there are no workloads in {folder}")
    return found


def tile_file(source: Path, target: Path, dispatches: int) -> None:
    with source.open(newline="") as file:
        header, *rows = csv.reader(file)
    with target.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        if "Dispatch_ID" not in header:
            writer.writerows(rows)
            return
        column = header.index("Dispatch_ID")
        for number, row in zip(range(dispatches), itertools.cycle(rows)):
            row[column] = str(number)
            writer.writerow(row)


def tiled(bench: Workbench, share: int = 1) -> Path:
    """The sample with most kernels, its dispatches repeated in every file."""
    dispatches = max(min(bench.kernels // KERNELS_PER_DISPATCH, FULL_DISPATCHES) // share, 1)
    folder = bench.data_folder / f"{TILED_SAMPLE}-{dispatches}"
    source = next((path for path in samples() if path.name == TILED_SAMPLE), None)
    if source is None:
        raise Skipped(f"there is no workload {TILED_SAMPLE}")
    if not folder.exists():
        say(f"Generating {folder}")
        draft = folder.with_suffix(".draft")
        draft.mkdir(parents=True, exist_ok=True)
        for path in source.glob("*.csv"):
            if not path.name.startswith("expected"):
                tile_file(path, draft / path.name, dispatches)
        draft.rename(folder)
    return folder


def analyze(bench: Workbench, workload: Path, *flags: str) -> list[str]:
    return [str(bench.binary), "kernel", "analyze", str(workload), *flags]


def averages(workload: Path) -> Sequence[str]:
    table = "read_csv('{}')".format(str(workload / "pmc_perf.csv").replace("'", "''"))
    columns = json_of(duckdb(f"FROM (DESCRIBE FROM {table})"))
    texts = [f'"{c["column_name"]}"' for c in columns if c["column_type"] == "VARCHAR"]
    return duckdb(f"SELECT avg(COLUMNS(* EXCLUDE ({', '.join(texts)}))) FROM {table}")


def compare(bench: Workbench, workload: Path, output: str) -> Outcome:
    require_program("duckdb")
    peer = averages(workload)
    theirs = json_of(peer)[0]
    rows = json_of(analyze(bench, workload, "-b", "7", "--limit=0", "--format=json"))["data"][
        "rows"
    ]
    ours = {row["metric"]: row["value"] for row in rows if row["column"] == "Avg"}
    for metric, column in CHECKED.items():
        if not math.isclose(ours[metric], theirs[column]):
            raise BenchError(f"{workload}: {metric} is {ours[metric]}, not {theirs[column]}")
    bench.data_folder.mkdir(parents=True, exist_ok=True)
    name = str(bench.data_folder / "analysis")
    flags = ["--output=db", "--output-name", name, "--force"] if output == "db" else []
    job = Job(analyze(bench, workload, "--format=table", *flags))
    return versus(bench, job, Job(peer), TARGETS[output])


def on_samples(bench: Workbench, output: str) -> Outcome:
    """The sample on which gpuscope does worst."""

    def speedup(outcome: Outcome) -> float:
        factor = float(outcome.ratio.partition("x")[0])
        return factor if outcome.ratio.endswith("faster") else 1 / factor

    outcomes = {path.name: compare(bench, path, output) for path in samples()}
    for name, outcome in outcomes.items():
        say(f"  {name}: {outcome.ours}, {outcome.other}, {outcome.ratio}")
    met = all(outcome.met for outcome in outcomes.values())
    worst = min(outcomes.values(), key=speedup)
    return Outcome(worst.ours, worst.other, worst.ratio, worst.target, met)


def on_tiled(bench: Workbench, output: str) -> Outcome:
    return compare(bench, tiled(bench), output)


def growth(bench: Workbench) -> Outcome:
    large, small = (Job(analyze(bench, tiled(bench, n), "--format=table")) for n in (1, 10))
    ours, other = race(large, small, bench.runs)
    return Outcome(
        duration_text(ours),
        f"a tenth of the size: {duration_text(other)}",
        f"{ours / other:.1f}x the time",
        f"at most {MOST_GROWTH}x",
        ours <= MOST_GROWTH * other,
    )


BENCHMARKS = [
    Benchmark(
        "kernel-samples", "`kernel analyze`, worst sample", partial(on_samples, output="txt")
    ),
    Benchmark("kernel-tiled", "`kernel analyze`, tiled", partial(on_tiled, output="txt")),
    Benchmark("kernel-samples-db", "`--output db`, worst sample", partial(on_samples, output="db")),
    Benchmark("kernel-tiled-db", "`--output db`, tiled", partial(on_tiled, output="db")),
    Benchmark("kernel-growth", "`kernel analyze`, tiled", growth),
]
