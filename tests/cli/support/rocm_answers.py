"""The public ROCm traces with their known answers, and a trace's events as `search` lists them."""

import json
from collections import Counter

import pytest

from .runner import REPOSITORY

ROCM = REPOSITORY.parent / "shared" / "data" / "rocm"


def rocm_file(name):
    if not (ROCM / name).exists():
        pytest.skip(f"needs the public trace {ROCM / name}")
    return ROCM / name


def events(gpuscope, path, kind, *flags):
    """In the order of their rows."""
    rows = gpuscope.rows("search", path, "--type", kind, "--limit", 0, *flags)
    return sorted(rows, key=lambda row: int(row["row_id"].split(":")[1].split("@")[0]))


def spans(rows):
    return sorted(
        (row["name"], row["start_ns"], row["start_ns"] + row["duration_ns"]) for row in rows
    )


def codes(gpuscope, path):
    return {note["code"] for note in gpuscope.quality("summary", path)}


def assert_known_answers(gpuscope, name):
    path = rocm_file(name)
    expected = json.loads(rocm_file("expected.json").read_text())[name]

    def stats(kind):
        return gpuscope.rows("stats", path, "--type", kind, "--group-by", "demangled", "--limit", 0)

    kernels = stats("kernel")
    top = max(kernels, key=lambda row: row["total_ns"], default={"name": ""})
    tables = {row["type"]: row["event_count"] for row in gpuscope.rows("summary", path)}
    found = {
        "kernel_count": sum(row["count"] for row in kernels),
        "kernel_total_ns": sum(row["total_ns"] for row in kernels),
        "top_kernel_total_ns": top.get("total_ns"),
        "top_kernel_calls": top.get("count"),
        "top_kernel_name_prefix": top["name"][:48],
        "distinct_kernel_names": len(kernels),
        "memcpy_count": sum(row["count"] for row in stats("memcpy")),
        "hip_api_count": Counter(row["api"] for row in events(gpuscope, path, "runtime"))["hip"],
        "slice_count": sum(tables.values()) - tables.get("counter", 0),
        "counter_points": tables.get("counter", 0),
        "allocation_rows": tables.get("alloc", 0),
    }
    assert {key: found[key] for key in expected} == expected
