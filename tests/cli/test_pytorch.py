"""The pytorch verbs, and the steps, shapes and collectives that they share with the plain ones."""

import pytest
from support.chrome_trace import kernel, launch, point, span
from support.nsys_export import Export
from support.rocpd_files import Rocpd
from support.runner import error_text

US = 1000


def backward_call(ts, correlation):
    return span(
        "cuda_runtime", "cudaLaunchKernel", ts, 2, tid=101, args={"correlation": correlation}
    )


EVENTS = [
    span("user_annotation", "ProfilerStep#1", 100, 100),
    span("python_function", "train.py(1): main", 90, 300),
    span("python_function", "model.py(2): forward", 105, 30),
    span("cpu_op", "aten::mm", 110, 20, args={"Input Dims": [[2, 3]], "External id": 7}),
    point("s", "ac2g", 112, cat="ac2g", id=1),  # flows have no number
    launch("cudaLaunchKernel", 112, 2, 1),
    kernel("gemm", 210, 30, correlation=1, args={"External id": 7}),  # it runs during step 2
    span("user_annotation", "ProfilerStep#2", 200, 100),
    span("cpu_op", "c10d::allreduce_", 220, 20, tid=101),
    span("cpu_op", "record_param_comms", 221, 18, tid=101),
    span("user_annotation", "nccl:all_reduce", 222, 16, tid=101),
    backward_call(225, 2),
    kernel("ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t(ncclWork*)", 250, 70, 20, correlation=2),
    span("cpu_op", "record_param_comms", 260, 1),  # a wait
    span("cuda_driver", "cuLaunchKernel", 270, 2, args={"correlation": 3}),
    kernel("triton_add", 280, 5, correlation=3),
    kernel("orphan", 120, 4, correlation=99),
    point("i", "[memory]", 290, cat="cpu_instant_event", args={"Bytes": -64, "Device Type": 0}),
]


def rank_of(rank):
    return f'"distributedInfo": {{"rank": {rank}}},'


@pytest.fixture
def run(write_json):
    return write_json(*EVENTS, before=rank_of(3))


def ids(rows):
    return [row["row_id"] for row in rows]


def totals(rows):
    return {row["key"]: row["total_ns"] // US for row in rows}


def test_the_envelope_names_the_family_and_counts_from_the_first_event(gpuscope, run):
    envelope = gpuscope.envelope("pytorch", "search", run, "--from", "0us", "--to", "11us")
    assert envelope["source"] == {"kind": "pytorch", "version": "v0"}
    assert envelope["command"] == "pytorch.search"
    assert envelope["trace_span"] == {"origin_ns": 90 * US, "span_ns": 300 * US}
    assert ids(envelope["data"]["rows"]) == ["python:1", "step:0"]
    assert envelope["data"]["auxiliary"] == {"scope": {}, "time_window_ns": [90 * US, 101 * US]}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--type step", "step:0 step:6"),
        ("--type annotation", "annotation:9"),
        ("--type driver,memory", "driver:13 memory:16"),
        ("--type cpu_op --name aten::*", "cpu_op:3"),
        ("--type comm,driver", "cpu_op:7 cpu_op:8 annotation:9 kernel:11 cpu_op:12 driver:13"),
        ("--type kernel --is-comm", "kernel:11"),
        ("--step 1", "step:0 python:2 cpu_op:3 runtime:4 kernel:5"),
        ("--stream 20", "kernel:11"),
        ("--duration >=100us --rank 3", "python:1 step:0 step:6"),
        ("--rank 2", ""),
    ],
)
def test_search_filters(gpuscope, run, flags, expected):
    assert ids(gpuscope.rows("pytorch", "search", run, *flags.split())) == expected.split()


def test_inspect_gives_an_events_surroundings(gpuscope, run):
    asked = ("kernel:5", "cpu_op:3", "python:1", "memory:16", "kernel:3", "nonsense")
    work, operator, frame, free, *absent = gpuscope.rows("pytorch", "inspect", run, *asked)
    work, operator, frame = work["event"], operator["event"], frame["event"]
    assert (work["category"], work["phase"], work["args"]["stream"]) == ("kernel", "X", 7)
    place = {"device_id": 0, "stream_id": 7, "rank": 3, "step": 1}
    assert work["typed_args"] == {"external_id": 7, "correlation_id": 1, **place}
    assert (work["step"]["row_id"], work["shape"]) == ("step:0", "[[2, 3]]")
    assert ids(work["python_stack"]) == ["python:1", "python:2"]
    assert [link["key"] for link in work["links"]] == [
        "link|step|step:0|kernel:5",
        "link|correlation|runtime:4|kernel:5",
    ]
    assert (operator["parent"]["row_id"], ids(operator["children"])) == ("step:0", ["runtime:4"])
    assert ids(frame["children"]) == ["python:2"]
    assert free["event"]["bytes"] == -64
    assert absent == [{"key": each, "row_id": each, "found": False} for each in asked[-2:]]


@pytest.mark.parametrize("seed", ["cpu_op:3", "runtime:4", "kernel:5"])
def test_correlate_finds_one_chain_from_any_of_its_events(gpuscope, run, seed):
    row = gpuscope.row("pytorch", "correlate", run, seed)
    assert ids(row["events"]) == ["step:0", "cpu_op:3", "runtime:4", "kernel:5"]
    assert "link|nesting|cpu_op:3|runtime:4" in [link["key"] for link in row["links"]]


def test_plain_verbs_take_the_familys_row_ids(gpuscope, run):
    rows = gpuscope.rows("inspect", run, "step:0", "driver:13", "cpu_op:3")
    assert ids(rows) == ["nvtx:0", "runtime:13", "op:3"]


def test_work_has_the_step_shape_and_frames_of_its_launch(gpuscope, run):
    flags = ("--type", "kernel", "--group-by", "step,shape,python-path,comm-kind")
    main, forward = "train.py(1): main", "model.py(2): forward"
    assert totals(gpuscope.rows("pytorch", "stats", run, *flags)) == {
        "stats|comm-kind:all_reduce|python-path:none|shape:none|step:2": 70,
        f"stats|comm-kind:none|python-path:{main} > {forward}|shape:[[2, 3]]|step:1": 30,
        f"stats|comm-kind:none|python-path:{main}|shape:none|step:2": 5,
        "stats|comm-kind:none|python-path:none|shape:none|step:none": 4,
    }
    flags = ("--type", "kernel", "--group-by", "type,step,shape,python-context,comm-kind")
    assert totals(gpuscope.rows("stats", run, *flags)) == {
        "kernel|step:2|comm-kind:all_reduce": 70,
        f"kernel|step:1|shape:[[2, 3]]|python-context:{forward}": 30,
        f"kernel|step:2|python-context:{main}": 5,
        "kernel": 4,
    }


def test_timeline_keeps_its_buckets_under_a_window(gpuscope, run):
    flags = ("--interval", "100us", "--from", "@260us", "--to", "@300us", "--type", "kernel")
    rows = gpuscope.rows("pytorch", "timeline", run, *flags)
    assert [(r["key"], r["gpu_ns"], r["comm_ns"], r["event_count"]) for r in rows] == [
        ("bucket|190000..290000", 35 * US, 30 * US, 2),
        ("bucket|290000..390000", 10 * US, 10 * US, 1),
    ]


def test_a_step_owns_the_launches_of_every_thread_once(gpuscope, run):
    rows = gpuscope.rows("pytorch", "slices", run)
    assert [(r["key"], r["attributed_gpu_ns"], r["attributed_comm_ns"]) for r in rows] == [
        ("slice|ProfilerStep#1|@100000", 30 * US, 0),
        ("slice|ProfilerStep#2|@200000", 75 * US, 70 * US),
        ("slice|nccl:all_reduce|@222000", 70 * US, 70 * US),
    ]
    row = gpuscope.row("pytorch", "slices", run, "--aggregate", "--group-by", "step", "--step", 2)
    assert (row["key"], row["instances"], row["total_cpu_ns"]) == ("scope|2", 2, 116 * US)
    assert (row["total_gpu_ns"], row["total_comm_ns"]) == (75 * US, 70 * US)


def test_a_range_without_an_end_has_no_length_to_add(gpuscope, write_json):
    opened = [point("B", name, 50, cat="user_annotation") for name in ("load", "never")]
    path = write_json(span("user_annotation", "load", 10, 20), *opened, kernel("k", 900, 5))
    load, never = gpuscope.rows("pytorch", "slices", path, "--aggregate")
    assert (load["instances"], load["unfinished_instances"]) == (2, 1)
    assert load["total_cpu_ns"] == load["avg_cpu_ns"] == 20 * US
    assert not {"total_cpu_ns", "avg_cpu_ns"} & set(never)


def test_slices_without_gpu_work_have_no_gpu_time(gpuscope, write_json):
    envelope = gpuscope.envelope("pytorch", "slices", write_json(EVENTS[0]))
    assert "attributed_gpu_ns" not in envelope["data"]["rows"][0]
    assert [each["code"] for each in envelope["meta"]["warnings"]] == ["no-gpu-attribution"]


def test_a_collective_is_one_row_however_many_operators_wrap_it(gpuscope, run):
    row = gpuscope.row("pytorch", "collectives", run)
    assert row["key"] == "collective|all_reduce|rank:3|step:2|ordinal:0"
    assert (row["confidence"], row["duration_ns"], row["kernel_ns"]) == ("link", 100 * US, 70 * US)
    assert row["per_rank"][0]["cpu_row_id"] == "cpu_op:7"
    assert row["per_rank"][0]["kernel_row_ids"] == ["kernel:11"]
    assert gpuscope.rows("pytorch", "collectives", run, "--step", 1) == []


def test_gloos_ranges_go_to_the_operators_that_queued_them(gpuscope, write_json):
    path = write_json(
        span("cpu_op", "c10d::allreduce_", 10, 1),
        span("cpu_op", "c10d::allreduce_", 12, 1),
        span("user_annotation", "gloo:all_reduce", 14, 50, tid=101),
        span("user_annotation", "gloo:all_reduce", 15, 20, tid=102),
        kernel("ncclDevKernel_Broadcast_RING_LL(int)", 70, 5),
    )
    rows = gpuscope.rows("pytorch", "collectives", path)
    assert [(r["ordinal"], r["confidence"], r["per_rank"][0]["event_row_ids"]) for r in rows] == [
        (0, "ordinal", ["cpu_op:0", "annotation:2"]),
        (1, "ordinal", ["cpu_op:1", "annotation:3"]),
        (0, "kernel-only", ["kernel:4"]),
    ]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("ncclDevKernel_AllReduce_Sum_f32_RING_LL", "all_reduce"),
        ("ncclKernel_AllReduce", "all_reduce"),
        ("void rcclGenericKernel<1>()", "unknown"),
        ("_Z21ncclDevKernel_Genericv", "unknown"),
        ("ncclSymDevKernel_ReduceScatter_LD_sum_bf16(ncclSymDevArgs)", "reduce_scatter"),
        ("void mscclKernel_Sum_half_Simple(ncclDevComm*)", "unknown"),
        ("void mscclpp::allgather<int>(int*)", "all_gather"),
        ("void at::native::reduce_kernel<512>(float*)", None),
        ("void copy<ncclDataType_t>(ncclComm*)", None),
    ],
)
def test_communication_is_known_under_all_its_names(gpuscope, write_json, name, kind):
    path = write_json(kernel("gemm", 100, 100), kernel(name, 150, 100, 20, 2))
    rows = gpuscope.rows("stats", path, "--is-comm", "--group-by", "comm-kind")
    assert [(r["comm_kind"], r["total_ns"]) for r in rows] == ([(kind, 100 * US)] if kind else [])


def test_several_ranks_get_one_answer_with_keys_of_their_own(gpuscope, write_json, inputs):
    for rank in (0, 1):
        write_json(*EVENTS, name=f"rank{rank}.json", before=rank_of(rank))
    data = gpuscope.data("pytorch", "stats", inputs, "--type", "kernel", "--group-by", "rank")
    assert totals(data["rows"]) == {"stats|rank:0": 109, "stats|rank:1": 109}
    assert data["auxiliary"]["scope"] == {"aggregated_over": ["rank"]}
    by_device = gpuscope.rows(
        "pytorch", "stats", inputs, "--type", "kernel", "--group-by", "device"
    )
    assert totals(by_device) == {"stats|device:0": 218}
    for verb, count in (("slices", 6), ("collectives", 2)):
        assert len({row["key"] for row in gpuscope.rows("pytorch", verb, inputs)}) == count
    files = gpuscope.rows("pytorch", "summary", inputs)
    assert [(row["key"], row["rank"], row["event_count"]) for row in files] == [
        ("trace|rank0.json", 0, 17),
        ("trace|rank1.json", 1, 17),
    ]
    row = gpuscope.row("pytorch", "correlate", inputs, "kernel:5@1")
    assert ids(row["events"]) == ["step:0@1", "cpu_op:3@1", "runtime:4@1", "kernel:5@1"]


def nsys_steps():
    export = Export()
    for step in (1, 2):
        at = 1000 * step
        export.nvtx(f"ProfilerStep#{step}", at, at + 900)
        export.nvtx(
            f"aten::mm, op_id = {step}, sizes = [[2], []], input_op_ids = [(1,0)]", at, at + 50
        )
        export.launch("gemm", at + 10, at + 1000, at + 1100 + step)
        export.launch("ncclDevKernel_AllGather_RING_LL", at + 100, at + 1200, at + 1230, tid=555)
    return export


def rocpd_steps():
    run = Rocpd()
    for step in (1, 2):
        at = 1000 * step
        run.roctx(f"ProfilerStep#{step}", at, at + 900)
        run.call("hipLaunchKernel", at + 10, at + 20, step)
        run.kernel("gemm", at + 1000, at + 1100 + step, step)
        run.call("hipLaunchKernel", at + 100, at + 110, 10 + step, tid=555)
        run.kernel("ncclDevKernel_Generic", at + 1200, at + 1230, 10 + step)
    return run


@pytest.mark.parametrize("make", [nsys_steps, rocpd_steps])
def test_plain_verbs_know_steps_and_communication_on_other_formats(gpuscope, write, make):
    path = write(make())
    rows = gpuscope.rows("search", path, "--type", "kernel", "--step", 2)
    assert [row["duration_ns"] for row in rows] == [102, 30]
    rows = gpuscope.rows("stats", path, "--type", "kernel", "--group-by", "step,type")
    assert [(row["step"], row["total_ns"]) for row in rows] == [(2, 132), (1, 131)]
    assert gpuscope.row("timeline", path, "--interval", "1s", "--is-comm")["total_ns"] == 60
    flags = ("--step", 1, "--is-comm", "--any-thread", "--name", "Prof*")
    assert gpuscope.row("slices", path, *flags)["attributed_kernel_ns"] == 30
    assert len(gpuscope.rows("pytorch", "collectives", path)) == 2


def test_shapes_come_from_the_text_of_nvtx_ranges(gpuscope, write):
    row = gpuscope.row("stats", write(nsys_steps()), "--name", "gemm*", "--group-by", "shape")
    assert (row["input_shapes"], row["count"]) == ("[[2], []]", 2)


def test_without_the_host_a_streams_ranges_give_the_steps(gpuscope, write_json):
    path = write_json(
        kernel("ProfilerStep#1", 10, 30, 7, category="gpu_user_annotation"),
        kernel("ProfilerStep#2", 15, 30, 8, category="gpu_user_annotation"),
        kernel("a", 20, 5, 7, 2),
        kernel("b", 20, 6, 8, 3),
    )
    assert gpuscope.row("search", path, "--step", 1)["name"] == "a"


@pytest.mark.parametrize(
    ("command", "code", "words"),
    [
        ("pytorch search --type kernal", "pytorch.query.unknown-type", "kernel"),
        ("pytorch search --type ,", "pytorch.query.empty-type-selection", "cpu-op"),
        ("pytorch search --from 1s", "pytorch.query.missing-time-bound", "--to"),
        ("pytorch search --from 2s --to 1s", "pytorch.query.empty-time-window", "later"),
        ("pytorch search --name-regex (", "pytorch.query.invalid-name-regex", "invalid"),
        ("pytorch search --duration x", "pytorch.command.invalid-duration", "1ms"),
        ("pytorch stats --group-by grid", "pytorch.query.unknown-stats-group-by", "shape"),
        (
            "pytorch stats --group-by python-path",
            "pytorch.query.python-stack-missing",
            "with_stack",
        ),
        ("pytorch slices --group-by path", "pytorch.query.unknown-slices-group-by", "step"),
        ("pytorch timeline --interval x", "pytorch.command.invalid-interval", "10ms"),
        ("stats --step 1", "nsys.query.steps-missing", "schedule"),
    ],
)
def test_errors_have_the_familys_codes_and_a_next_step(gpuscope, write_json, command, code, words):
    error = gpuscope.error(*command.split(), write_json(kernel("a", 10, 5)))
    assert error["code"] == code
    assert words in error_text(error)


@pytest.mark.parametrize("events", [[kernel("a", 10, 5)], [point("M", "process_name", 0)]])
def test_every_verb_runs_on_a_bare_trace(gpuscope, write_json, events):
    path, count = write_json(*events), len([each for each in events if each["ph"] == "X"])
    expected = {
        "summary": 1,
        "search": count,
        "stats --group-by step,shape,comm-kind,rank": count,
        "timeline --interval 1ms": count,
        "slices": 0,
        "slices --aggregate": 0,
        "collectives": 0,
        "inspect kernel:0": 1,
        "correlate kernel:0": 1,
    }
    for command, rows in expected.items():
        verb, *rest = command.split()
        assert len(gpuscope.rows("pytorch", verb, path, *rest)) == rows, command


def test_prep_builds_the_cache_of_the_plain_verbs(gpuscope, run):
    assert not gpuscope.data("pytorch", "prep", run, "--status")["auxiliary"]["cache_fresh"]
    assert gpuscope.data("pytorch", "prep", run)["auxiliary"]["built"]
    assert gpuscope.data("prep", run, "--status")["auxiliary"]["prepared"]


def test_many_blocks_give_one_answer_on_any_threads(gpuscope, write_json):
    steps, events = 70, []
    for n in range(steps * 1000):
        at = 10 * n + 10
        if n % 1000 == 0:
            events.append(span("user_annotation", f"ProfilerStep#{n // 1000}", at, 10_000))
        name = "ncclKernel_AllReduce" if n % 10 == 0 else "gemm"
        events += [launch("cudaLaunchKernel", at, 2, n + 1), kernel(name, at + 5000, 3, 7, n + 1)]
    path = write_json(*events)
    for threads in (1, 4):
        flags = (path, "--threads", threads, "--limit", 0)
        rows = gpuscope.rows("pytorch", "stats", *flags, "--type", "kernel", "--group-by", "step")
        assert totals(rows) == {f"stats|step:{step}": 3000 for step in range(steps)}
        rows = gpuscope.rows("pytorch", "slices", *flags)
        assert [(r["child_count"], r["attributed_comm_ns"]) for r in rows] == [
            (1000, 300 * US)
        ] * steps
        rows = gpuscope.rows("pytorch", "collectives", *flags, "--step", 69)
        assert [row["ordinal"] for row in rows] == list(range(100))
