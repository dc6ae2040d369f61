"""Real Nsight Systems exports, against the reference and against answers found by plain SQL."""

import functools
import json
import random

import pytest
from support import queries
from support.compare import assert_has
from support.public_data import H100, NSYS_EXPORTS, SAXPY, T4, nsys_export, nsys_file
from support.reference import check, read_nsys
from support.runner import noted

reference_of = functools.lru_cache(maxsize=1)(read_nsys)


@pytest.fixture(scope="module", params=NSYS_EXPORTS)
def export(request):
    return nsys_export(request.param)


@pytest.mark.large
def test_every_verb_equals_the_reference(gpuscope, export):
    trace, pick = reference_of(export), random.Random(export.name)
    asked = [query for verb in queries.VERBS for query in queries.whole_trace(verb, trace, pick)]
    check(gpuscope, export, trace, asked)


@pytest.mark.large
def test_windows_and_scopes_equal_the_reference(gpuscope, export):
    trace = reference_of(export)
    check(gpuscope, export, trace, queries.narrowed(trace, random.Random(export.name), rounds=2))


def test_totals_equal_the_recorded_answers(gpuscope, export):
    expected = json.loads(nsys_file("expected.json").read_text())[export.stem]
    rows = gpuscope.rows("stats", export, "--group-by", "demangled", "--limit", 0)
    tables = {row["name"]: row["row_count"] for row in gpuscope.rows("summary", export)}

    def total(kind, field="count"):
        return sum(row[field] for row in rows if row["type"] == kind)

    kernels = [row for row in rows if row["type"] == "kernel"]
    top = kernels[0] if kernels else {"name": None, "total_ns": 0}
    found = {
        "kernel_count": total("kernel"),
        "kernel_total_ns": total("kernel", "total_ns"),
        "top_kernel": top["name"],
        "top_kernel_total_ns": top["total_ns"],
        "memcpy_count": total("memcpy"),
        "memcpy_bytes": total("memcpy", "bytes_total"),
        "memset_count": total("memset"),
        "nvtx_range_count": total("nvtx"),
        "cuda_api_calls": total("runtime"),
        "cuda_api_rows": tables.get("CUPTI_ACTIVITY_KIND_RUNTIME", 0),
        "osrt_calls": total("osrt"),
        "cpu_samples": tables.get("COMPOSITE_EVENTS", 0),
        "sched_events": tables.get("SCHED_EVENTS", 0),
    }
    if devices := gpuscope.rows("concurrency", export):
        first = min(devices, key=lambda row: row["device_id"])
        found.update(first_device=first["device_id"], gpu_busy_ns=first["union_busy_ns"])
    assert_has(found, expected)


def test_the_overview_runs(gpuscope, export):
    assert gpuscope.run(export, "--format", "table").succeeded().text.strip()


def test_a_cut_trace_says_which_kernels_lack_their_launch(gpuscope):
    flags = ("--type", "kernel", "--group-by", "nvtx-path")
    assert noted(gpuscope.quality("stats", nsys_export(H100), *flags), "no-launch", "kernel") == 24


def test_syncs_recorded_on_device_0_are_moved_to_their_own(gpuscope):
    export = nsys_export(H100)
    envelope = gpuscope.envelope("stats", export, "--type", "sync", "--group-by", "no-name,device")
    counts = {(r["process_id"], r["device_id"]): r["count"] for r in envelope["data"]["rows"]}
    assert counts == {(144, 0): 178, (145, 1): 188}
    assert noted(envelope["quality"], "sync-device-corrected") == 188


def test_calls_repeated_for_their_stack_are_noted(gpuscope):
    assert noted(gpuscope.quality("summary", nsys_export(SAXPY)), "repeated-calls") == 95 - 57


@pytest.mark.parametrize("name", [H100, T4, SAXPY])
@pytest.mark.large
def test_a_parquet_directory_answers_as_its_sqlite_twin(gpuscope, name):
    export, directory = nsys_export(name), nsys_file(f"{name}_pqtdir")
    trace, pick = reference_of(export), random.Random(name)
    asked = [query for verb in queries.VERBS for query in queries.whole_trace(verb, trace, pick)]
    asked += [*queries.ONE_OF_EACH, *queries.narrowed(trace, pick, rounds=1)]
    for query in asked:
        assert gpuscope.answers(directory, [query]) == gpuscope.answers(export, [query])
    maps = [gpuscope.data("info", path) for path in (export, directory)]
    for part in ("capabilities", "trace_map"):
        assert maps[0][part] == maps[1][part]
