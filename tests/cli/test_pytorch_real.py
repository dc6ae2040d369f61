"""The pytorch verbs on real traces, against a naive reading and their publishers' answers."""

import csv
import json
from collections import Counter

import pytest
from support.public_data import NSYS
from support.reference.pytorch import CALLS, RANGES, SCOPES, WORK, Kineto

ALL = ("--limit", 0)
TRACES = [
    "a100_alexnet_syncs/trace.json.gz",
    "a100_cuda_graphs/trace.json.gz",
    "a100_ddp_nccl_args/trace.json.gz",
    "a100_triton_driver_launch/trace.json.gz",
    "amd_vllm_hip_graph/trace.json.gz",
    "cpu_only_gloo/trace.json.gz",
    "h100_bert_stacks_memory/trace.json.gz",
    "mi210_gpu_only/trace.json.gz",
    "mi250_train/trace.json.gz",
    "mi300_bert_stacks_memory/trace.json.gz",
    "mi300_resnet_train_rccl/trace.json.gz",
    "two_ranks_nccl/rank1.json.gz",
    pytest.param("v100_ddp_ns_no_base/trace.json.gz", marks=pytest.mark.large),
    pytest.param("v100_resnet50_2021_legacy/trace.json.gz", marks=pytest.mark.large),
]


def public(name):
    path = NSYS.parent / "kineto" / name
    if not path.exists():
        pytest.skip(f"needs the public trace {path}")
    return path


def upstream(folder):
    path = public(f"{folder}/trace.json.gz")
    return path, json.loads((path.parent / "expected.json").read_text()).get("upstream")


def check_events(gpuscope, path, trace):
    fields = ("row_id", "type", "start_ns", "duration_ns", "step", "shape", "comm_kind")
    rows = gpuscope.rows("pytorch", "search", path, *ALL)
    assert len(rows) == len(trace.events)
    for row, e in zip(rows, trace.events, strict=True):
        expected = (e.row_id, e.type, e.start, e.duration, e.step, e.shape, e.comm_kind)
        assert tuple(map(row.get, fields)) == expected
    summary = gpuscope.data("pytorch", "summary", path)["auxiliary"]
    assert summary["schema_survey"]["event_type_counts"] == Counter(e.type for e in trace.events)
    assert summary["time_range_ns"]["start_ns"] == trace.origin


def check_stats(gpuscope, path, trace):
    host = trace.of(*SCOPES, *CALLS)
    cases = [
        ("step,rank", (), trace.events),
        ("type,shape,stream", (), trace.events),
        ("comm-kind,type", ("--is-comm",), [e for e in trace.events if e.is_comm]),
        (
            "name",
            ("--type", "cpu-op,step,annotation,runtime,driver", "--duration", ">20us"),
            [e for e in host if e.duration > 20_000],
        ),
    ]
    if steps := trace.of("step"):
        last = steps[-1].step
        cases.append(("type", ("--step", last), [e for e in trace.events if e.step == last]))
    if trace.of("python"):
        cases.append(("python-context,type", (), trace.events))
        cases.append(("python-path", ("--type", "kernel"), trace.of("kernel")))
    for axes, flags, events in cases:
        rows = gpuscope.rows("pytorch", "stats", path, "--group-by", axes, *flags, *ALL)
        found = {r["key"]: (r["count"], r["total_ns"], r["min_ns"], r["max_ns"]) for r in rows}
        assert found == trace.stats(events, axes.split(",")), axes
        assert rows == sorted(rows, key=lambda row: (-row["total_ns"], row["key"]))


def check_timeline(gpuscope, path, trace):
    width = (trace.events[-1].start - trace.origin) // 23 + 1
    rows = gpuscope.rows("pytorch", "timeline", path, "--interval", width, *ALL)
    assert {r["start_ns"]: r["by_type_ns"] for r in rows} == trace.timeline(trace.events, width)
    comm = trace.timeline([e for e in trace.events if e.is_comm], width)
    for row in rows:
        assert row["comm_ns"] == sum(comm[row["start_ns"]].values())
        assert row["gpu_ns"] == sum(row["by_type_ns"].get(kind, 0) for kind in WORK)


def check_slices(gpuscope, path, trace):
    rows = {row["row_id"]: row for row in gpuscope.rows("pytorch", "slices", path, *ALL)}
    children = Counter(e.parent.row_id for e in trace.events if e.parent)
    assert set(rows) == {each.row_id for each in trace.of(*RANGES)}
    for scope in trace.of(*RANGES):
        row, work = rows[scope.row_id], trace.launched_during(scope)
        assert row["child_count"] == children[scope.row_id], row
        if trace.of(*WORK):
            assert row["attributed_gpu_ns"] == sum(each.duration for each in work)
            assert row["attributed_comm_ns"] == sum(each.duration for each in work if each.is_comm)


def check_collectives(gpuscope, path, trace):
    rows = gpuscope.rows("pytorch", "collectives", path, *ALL)
    ranks = [row["per_rank"][0] for row in rows]
    assert {each["row_id"]: each["kernel_row_ids"] for each in ranks} == trace.collectives()
    assert len({row["key"] for row in rows}) == len(rows)


@pytest.mark.parametrize("name", TRACES)
@pytest.mark.large
def test_every_answer_equals_a_naive_reading(gpuscope, name):
    path = public(name)
    trace = Kineto(path)
    for check in (check_events, check_stats, check_timeline, check_slices, check_collectives):
        check(gpuscope, path, trace)


def test_the_nccl_kernels_are_those_of_holistic_trace_analysis(gpuscope):
    path, answers = upstream("a100_ddp_nccl_args")
    rows = gpuscope.rows("pytorch", "collectives", path, *ALL)
    longest = max(rows, key=lambda row: row["kernel_ns"])
    assert len(rows) == answers["kernels_named_ncclKernel"]
    assert answers["longest_nccl_kernel"].items() <= json.loads(longest["arguments"]).items()
    assert longest["collective_kind"] == "all_reduce"


def test_steps_and_operators_are_those_of_the_tensorboard_plugin(gpuscope):
    path, answers = upstream("v100_resnet50_2021_legacy")
    rows = gpuscope.rows("pytorch", "stats", path, "--type", "kernel", *ALL)
    assert {r["axes"]["name"]: (r["count"], r["total_ns"]) for r in rows} == {
        name: (calls, total * 1000) for name, _, calls, total, *_ in answers["kernels"]
    }
    steps = gpuscope.rows("pytorch", "stats", path, "--type", "kernel", "--group-by", "step")
    totals = [row["total_ns"] for row in steps if row["axes"]["step"] != "none"]
    assert sum(totals) / len(totals) == pytest.approx(
        answers["average_step_us"]["Kernel"] * 1000, abs=1000
    )


@pytest.mark.parametrize("folder", ["h100_bert_stacks_memory", "mi300_bert_stacks_memory"])
def test_each_operators_work_is_that_of_tracelens(gpuscope, folder):
    path, _ = upstream(folder)
    with (path.parent / "upstream" / "ops_summary.csv").open() as file:
        answers = {row["name"]: row["total_direct_kernel_time_sum"] for row in csv.DictReader(file)}
    work = gpuscope.rows("pytorch", "search", path, "--type", ",".join(WORK), *ALL)
    totals = Counter()
    for row in gpuscope.rows("pytorch", "correlate", path, *(each["row_id"] for each in work)):
        (operator,) = (each for each in row["events"] if each["type"] == "cpu-op")
        totals[operator["name"]] += row["seed"]["duration_ns"] / 1000
    # TraceLens subtracts timestamps that are doubles.
    assert totals == pytest.approx({name: float(us) for name, us in answers.items()}, abs=0.02)
