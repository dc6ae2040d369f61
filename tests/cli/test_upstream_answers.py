"""Answers that other tools gave for real runs."""

import csv
import gzip
import json
from collections import Counter
from decimal import Decimal

from support.nsys_export import MEMCPY, Export, alter
from support.public_data import T4, nsys_export, nsys_file

VLLM = "l20_vllm_stats_only.upstream"


def projection_by_nsightful():
    """(name, start, end) of the kernels of each range. Its µs went through doubles."""
    with gzip.open(nsys_file(f"{T4}.upstream/nsightful_chrome_trace.json.gz")) as file:
        document = json.load(file, parse_float=Decimal)
    events = document["traceEvents"] if isinstance(document, dict) else document
    return [
        (event["name"], round(event["ts"] * 1000), round((event["ts"] + event["dur"]) * 1000))
        for event in events
        if event.get("cat") == "nvtx-kernel"
    ]


def test_ranges_own_the_kernels_that_an_independent_projection_gives_them(gpuscope, inputs):
    theirs = projection_by_nsightful()
    assert len(theirs) == 698

    # That projection leaves copies out, so ours is taken from the export without them.
    path = inputs / "kernels_only.sqlite"
    path.write_bytes(nsys_export(T4).read_bytes())
    alter(path, f"DROP TABLE {MEMCPY}")
    ours = [
        (
            row["name"],
            min(lane["start_ns"] for lane in row["gpu_attributed"]),
            max(lane["end_ns"] for lane in row["gpu_attributed"]),
        )
        for row in gpuscope.rows("slices", path, "--limit", 0)
        if row["attributed_kernel_count"]
    ]
    assert Counter(ours) == Counter(theirs)


def export_of_vllm_run():
    export = Export()
    copy_kinds = {"Host-to-Device": 1, "Device-to-Host": 2, "Device-to-Device": 8}
    with gzip.open(nsys_file(f"{VLLM}/cuda_gpu_trace.csv.gz"), "rt", newline="") as file:
        for row in csv.DictReader(file):
            name, start = row["Name"], int(row["Start (ns)"])
            times = start, start + int(row["Duration (ns)"])
            place = {"stream": int(row["Strm"]), "correlation": int(row["CorrId"])}
            if name == "[CUDA memset]":
                export.memset(*times, **place)
            elif name.startswith("[CUDA memcpy"):
                export.memcpy(*times, copy_kind=copy_kinds[name[:-1].split()[-1]], **place)
            else:
                export.kernel(name.partition("<")[0], *times, demangled=name, **place)
    return export


def test_kernel_statistics_equal_those_of_nsys_stats(gpuscope, write):
    with nsys_file(f"{VLLM}/cuda_gpu_kern_sum.csv").open(newline="") as file:
        theirs = {row["Name"]: row for row in csv.DictReader(file)}
    flags = ("--type", "kernel", "--group-by", "demangled", "--limit", 0)
    rows = gpuscope.rows("stats", write(export_of_vllm_run()), *flags)

    assert len(rows) == len(theirs) == 103
    for row in rows:
        their = theirs[row["name"]]
        assert [row[field] for field in ("count", "total_ns", "min_ns", "max_ns")] == [
            int(their[field]) for field in ("Instances", "Total Time (ns)", "Min (ns)", "Max (ns)")
        ]
        assert abs(row["avg_ns"] - float(their["Avg (ns)"])) <= 0.55
        assert abs(row["percentage"] - float(their["Time (%)"])) <= 0.051
        if row["count"] % 2:  # Nsight averages the middle two of an even count.
            assert row["p50_ns"] == float(their["Med (ns)"])
