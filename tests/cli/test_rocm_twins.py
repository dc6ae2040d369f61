"""One run in two formats gives the same answers, but for what docs/inputs/perfetto.md lists."""

import pytest
from support.rocm_answers import events, rocm_file

V3_TWINS = [
    ("perfetto/v3-wqe.pftrace", "json/v3-wqe_results.json"),
    ("perfetto/v3-proxy-nic.pftrace", "json/v3-proxy-nic_results.json.gz"),
]
SYS_TWINS = ("perfetto/sys-transpose.proto", "rocpd/sys-transpose.db")
IDLENESS = ["gaps --min-duration 1ns --limit 0", "concurrency"]
GPU_FACTS = {"gpu_id", "gpu_name"}
GROUPINGS = [
    "short",
    "demangled",
    "no-name,process",
    "short,device",
    "no-name,stream",
    "no-name,context",
    "demangled,device,context,stream,grid_block",
]


def without(answer, fields):
    if isinstance(answer, list):
        return [without(item, fields) for item in answer]
    if isinstance(answer, dict):
        return {key: without(value, fields) for key, value in answer.items() if key not in fields}
    return answer


def assert_same(gpuscope, names, queries, ignored=()):
    """Gives the answers, so that a test can check that they are not empty."""
    first, second = (gpuscope.answers(rocm_file(name), queries) for name in names)
    for query in queries:
        assert first[query]["trace_span"] == second[query]["trace_span"], query
        assert without(first[query]["data"], ignored) == without(second[query]["data"], ignored)
    assert any(answer["data"]["rows"] for answer in first.values())


def launches(gpuscope, name, kind):
    """Each piece of work with its call, as `correlate` finds them. Rows are numbered otherwise."""
    path = rocm_file(name)
    row_ids = [row["row_id"] for row in events(gpuscope, path, kind)]
    return sorted(
        (
            row["correlation_id"],
            row["launch_delay_ns"],
            [(one["name"], one["start_ns"], one["duration_ns"]) for one in row["events"]],
        )
        for row in gpuscope.rows("correlate", path, *row_ids)
    )


def kernel_stats():
    return [f"stats --type kernel --group-by {axes} --limit 0" for axes in GROUPINGS]


@pytest.mark.parametrize("names", V3_TWINS)
def test_rocprofv3_as_perfetto_and_as_json(gpuscope, names):
    assert_same(
        gpuscope,
        names,
        [
            "stats --type kernel,runtime",
            "stats --type runtime --limit 0",
            "timeline --interval 50ms",
        ],
    )
    # The Perfetto file numbers the GPU as an agent, and keys spell that number.
    queries = [*kernel_stats(), *IDLENESS]
    assert_same(gpuscope, names, queries, {"device_id", "key", "stable_key", *GPU_FACTS})
    devices = [
        {row["device_id"] for row in events(gpuscope, rocm_file(n), "kernel")} for n in names
    ]
    assert devices == [{2}, {0}]
    first, second = (launches(gpuscope, name, "kernel") for name in names)
    assert first and first == second


def test_systems_profiler_as_perfetto_and_as_rocpd(gpuscope):
    assert_same(
        gpuscope,
        SYS_TWINS,
        [*kernel_stats(), "stats --type runtime --limit 0", "timeline --interval 50ms"],
    )
    # The Perfetto file gives copies no size and no stream.
    copies = ["stats --type kernel,memcpy", "stats --type memcpy --group-by short,device,process"]
    assert_same(gpuscope, SYS_TWINS, copies, {"bytes_total", "gbps"})
    assert_same(gpuscope, SYS_TWINS, IDLENESS, {"stream_id", "streams", *GPU_FACTS})
    for kind in "kernel", "memcpy":
        first, second = (launches(gpuscope, name, kind) for name in SYS_TWINS)
        assert first and first == second


def test_systems_profiler_telemetry_agrees_where_both_have_it(gpuscope):
    fields = ("name", "start_ns", "device_id", "unit", "counter_value")
    drawn, stored = (
        {tuple(map(row.get, fields)) for row in events(gpuscope, rocm_file(name), "counter")}
        for name in SYS_TWINS
    )
    assert {point[0] for point in drawn - stored} == {"device_busy_gfx", "device_busy_umc"}
    assert stored <= drawn
