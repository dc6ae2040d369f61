"""What each writer's events become, on files built from the descriptions of their formats."""

import json

import pytest
from support.chrome_trace import (
    codes,
    event_list,
    kernel,
    launch,
    point,
    select,
    span,
    title,
    write_text,
)
from support.compare import assert_has
from support.runner import noted

BASE = 1_711_964_646_000_000_000
SHAPE = "grid_x, grid_y, grid_z, block_x, block_y, block_z"


def members(**values):
    return json.dumps(values)[1:-1] + ", "


@pytest.mark.parametrize("where", ["before", "after"])
def test_the_base_time_is_added_wherever_it_stands(gpuscope, write_json, where):
    member = f'"baseTimeNanoseconds": {BASE}'
    around = {where: f"{member}, " if where == "before" else f", {member}"}
    path = write_json(kernel("a", "10.001", 5), point("B", "open", 12), **around)
    times = select(gpuscope, path, "SELECT start_ns, end_ns FROM events ORDER BY 1")
    assert times == [(BASE + 10001, BASE + 15001), (BASE + 12000, BASE + 15001)]


def test_a_base_time_that_the_times_already_have_is_not_added_again(gpuscope, write_json):
    path = write_json(kernel("a", BASE // 1000 + 10, 5), before=members(baseTimeNanoseconds=BASE))
    assert select(gpuscope, path, "SELECT start_ns FROM kernel") == [(BASE + 10000,)]


def test_one_wild_time_does_not_cancel_the_base_time(gpuscope, write_json):
    events = kernel("a", 10, 5), kernel("a", 20, 5), kernel("wild", BASE // 1000, 5)
    path = write_json(*events, before=members(baseTimeNanoseconds=BASE))
    assert select(gpuscope, path, "SELECT min(start_ns) FROM kernel") == [(BASE + 10000,)]


def test_rows_skip_flows_and_inspect_shows_every_field(gpuscope, write_json):
    flow = point("s", "ac2g", 1, id=1, cat="ac2g")
    extra = {"warps per SM": 1.25, "note": "caf\u00e9", "list": [1, {"a": None}]}
    path = write_json(title(100, "python"), flow, flow, kernel("a", 10, 5, args=extra))
    source = gpuscope.row("inspect", path, "kernel:1")["source"]
    assert_has(source, {"ph": "X", "ts": 10, "args.warps per SM": 1.25, "args.note": "caf\u00e9"})
    assert json.loads(source["args.list"]) == extra["list"]


def test_work_joins_the_process_that_launches_it(gpuscope, write_json):
    gpu = {"id": 0, "name": "H100", "computeMajor": 9, "computeMinor": 0, "numSms": 132}
    path = write_json(
        span("python_function", "threading.py(9): run", 0, 50, 0, 0),
        span("user_annotation", "elsewhere", 0, 5, 200, 200),
        span("overhead", "Buffer Flush", 0, 5, -1, 0),
        launch("cudaLaunchKernel", 1, 2, 1),
        kernel("a", 10, 5, args={"graph id": 2, "graph node id": 8}),
        title(0, "no process"),
        title(100, "python3"),
        before=members(deviceProperties=[gpu], distributedInfo={"rank": 3}),
    )
    statement = "SELECT process_id, rank, launch_row_id, graph_id, graph_node_id FROM kernel"
    assert select(gpuscope, path, statement) == [(100, 3, "runtime:3", 2, 8)]
    statement = "SELECT process_id, name FROM processes ORDER BY 1"
    assert select(gpuscope, path, statement) == [(100, "python3"), (200, None)]
    statement = "SELECT name, architecture, compute_units, gpu_id FROM gpus"
    assert select(gpuscope, path, statement) == [("H100", "sm_90", 132, None)]


def test_work_is_not_given_to_one_of_several_callers(gpuscope, write_json):
    calls = [launch("cudaLaunchKernel", 1, 2, 1, pid) for pid in (100, 200)]
    path = write_json(*calls, kernel("a", 10, 5))
    assert select(gpuscope, path, "SELECT process_id, launch_row_id FROM kernel") == [(None, None)]
    assert "process-unknown" in codes(gpuscope, path)


def test_amd_grids_are_in_blocks_whichever_call_launched_them(gpuscope, write_json):
    shape = {"grid": [1000, 4, 1], "block": [256, 2, 1]}
    path = write_json(
        kernel("a", 10, 5, 0, 1, args=shape),
        kernel("b", 20, 5, 0, 2, args=shape),
        launch("hipExtModuleLaunchKernel", 1, 2, 1),
        launch("hipLaunchKernel", 4, 2, 2),
    )
    rows = select(gpuscope, path, f"SELECT {SHAPE} FROM kernel")
    assert rows == [(4, 2, 1, 256, 2, 1), (1000, 4, 1, 256, 2, 1)]


def test_unlike_amd_gpus_are_not_matched_to_agent_numbers(gpuscope, write_json):
    gpus = [{"id": i, "name": name, "warpSize": 64} for i, name in enumerate(["MI210", "MI300X"])]
    path = write_json(kernel("a", 1, 2), before=members(deviceProperties=gpus))
    assert select(gpuscope, path, "SELECT name FROM devices") == [(None,)]


def test_a_profiler_that_stopped_early_is_reported(gpuscope, write_json):
    path = write_json(kernel("a", 1, 2), before=members(INFO=["CUPTI stopped early? = 1"]))
    assert "profiler-loss" in codes(gpuscope, path)


def test_the_categories_of_2021(gpuscope, write_json):
    stack = {"Call stack": "model.py(7): forward;train.py(54): <module>", "External id": 2}
    path = write_json(
        span("Operator", "ProfilerStep#5", 0, 50, 100, "100"),
        span("Operator", "aten::mm", 1, 9, 100, "100", stack),
        span("Runtime", "cudaLaunchKernel", 2, 2, 100, "100", {"correlation": 4}),
        span("Kernel", "gemm", 10, 5, 1, "stream 7", {"correlation": 4}),
        point("i", "[memory]", 3, args={"Device Type": 1, "Device Id": 1, "Bytes": -512}),
    )
    statement = "SELECT device_id, stream_id, range_path FROM kernel"
    assert select(gpuscope, path, statement) == [(1, 7, "ProfilerStep#5/aten::mm")]
    assert select(gpuscope, path, "SELECT name FROM nvtx") == [("ProfilerStep#5",)]
    statement = "SELECT f.name, module FROM op JOIN frames f USING (stack_id) ORDER BY f.depth"
    frames = [("forward", "model.py(7)"), ("<module>", "train.py(54)")]
    assert select(gpuscope, path, statement) == frames
    statement = "SELECT is_free, bytes, device_id, bytes_in_use FROM alloc"
    assert select(gpuscope, path, statement) == [(1, 512, 1, None)]


def test_the_old_autograd_profiler(gpuscope, inputs):
    events = [
        point("X", "add", 1.5, "CPU functions", 1, dur=20.25, args={}),
        point("s", "add", 1.5, "CPU functions", 1, id=0, cat="cpu_to_cuda"),
        point("X", "add", 9, "CUDA functions", 2, dur=3, args={}),
    ]
    path = write_text(inputs / "trace", f"[{event_list(events)}]")
    statement = "SELECT kind, duration_ns, device_id FROM events ORDER BY start_ns"
    assert select(gpuscope, path, statement) == [("op", 20250, None), ("gpu_range", 3000, 2)]
    assert select(gpuscope, path, "SELECT name FROM processes") == [("CPU functions",)]


def test_edges_pair_by_time_within_their_thread_or_id(gpuscope, write_json):
    path = write_json(
        point("E", "late in the file", 40),
        point("B", "outer", 10),
        point("B", "other", 15, tid="worker"),
        point("B", "empty", 20),
        point("E", None, 20),
        point("E", None, 25, tid="worker"),
        point("b", "load", 1, cat="io", id="0x1"),
        point("b", "load", 2, cat="io", id="0x2"),
        point("b", "parse", 3, cat="io", id="0x1"),
        point("e", "load", 5, tid=101, cat="io", id="0x1"),
        point("e", "parse", 9, cat="io", id="0x1"),
        point("e", "load", 50, cat="io", id="0x2"),
    )
    rows = select(gpuscope, path, "SELECT name, start_ns / 1000, end_ns / 1000, style FROM nvtx")
    assert rows == [
        ("load", 1, 5, "start_end"),
        ("load", 2, 50, "start_end"),
        ("parse", 3, 9, "start_end"),
        ("outer", 10, 40, "push_pop"),
        ("other", 15, 25, "push_pop"),
        ("empty", 20, 20, "push_pop"),
    ]
    assert codes(gpuscope, path) == []


def test_plain_spans_marks_and_counters(gpuscope, write_json):
    path = write_json(
        span("runtime", "collect", 1, 2),
        span("kernel", "read", 2, 2),
        point("i", "tick", 5),
        point("I", "tock", 6),
        point("C", "heap", 7, args={"used": 1.5, "free": "N/A"}),
        point("C", "load", 8, args={"value": 3}),
        point("O", "snapshot", 9),
    )
    ranges = [("collect", 0), ("read", 0), ("tick", 1), ("tock", 1)]
    assert select(gpuscope, path, "SELECT name, is_mark FROM nvtx") == ranges
    assert select(gpuscope, path, "SELECT row_id, name, counter_value FROM counter") == [
        ("counter:4000", "heap used", 1.5),
        ("counter:4001", "heap free", None),
        ("counter:5000", "load", 3),
    ]
    assert noted(gpuscope.quality("summary", path), "unmodelled-records") == 1


def test_jax(gpuscope, write_json):
    def work(name, ts, tid=13, pid=2, **args):
        return point("X", name, ts, pid, tid, dur=2.0004, args=args)

    shape = "regs:16 static_shared:8 dynamic_shared:32 grid:4,2,1 block:64,1,1 occ_pct:100"
    copy = "kind_src:pinned kind_dst:device size:4096 dest:0 async:1"
    path = write_json(
        point("X", "PjitFunction(f)", 0, 701, 5, dur=9),
        work("cuLaunchKernel", 1, 5, 701, correlation_id="11"),
        work("fusion_1", 10, correlation_id="11", kernel_details=shape),
        work("MemcpyH2D", 20, memcpy_details=copy),
        work("jit_f", 10, 99),
        title(2, "/device:GPU:1"),
        title(2, "Stream #13(Compute,MemcpyH2D)", 13),
        title(2, "XLA Modules", 99),
        title(701, "/host:CPU"),
        "{}",
    )
    statement = f"SELECT device_id, stream_id, duration_ns, range_path, {SHAPE} FROM kernel"
    assert select(gpuscope, path, statement) == [
        (1, 13, 2000, "PjitFunction(f)", 4, 2, 1, 64, 1, 1)
    ]
    statement = "SELECT registers_per_thread, dynamic_shared_memory FROM kernel"
    assert select(gpuscope, path, statement) == [(16, 32)]
    assert select(gpuscope, path, "SELECT bytes, direction FROM memcpy") == [(4096, "HtoD")]
    assert select(gpuscope, path, "SELECT name FROM gpu_range") == [("jit_f",)]


def as_strings(values):
    return {key: str(value) for key, value in values.items()}


def arrow(category, number, tail, head, phase):
    return [
        point(each, "dep", ts, pid, tid, cat=category, id=number)
        for each, (pid, tid, ts) in (("s", tail), (phase, head))
    ]


def test_legacy_rocprof(gpuscope, write_json):
    def record(name, row, lane, begin, end, **args):
        times = {"BeginNs": begin, "EndNs": end, "pid": 500}
        head = point("X", name, begin // 1000, row, lane, dur=(end - begin) // 1000)
        return as_strings(head) | {"args": as_strings(times | args)}

    place = {"dev-id": 2, "queue-id": 1, "stream-id": 3}
    dispatch = {"gpu-id": 2, "queue-id": 4, "grd": 1000, "wgr": 256, "arch_vgpr": 8, "lds": 64}
    titles = enumerate(["Markers and Ranges", "COPY", "CPU HIP API", "CPU HSA API"])
    path = write_json(
        "{}",
        *(title(*each) for each in [*titles, (8, "GPU2")]),
        record("step", 0, 9, 1000, 90_000),
        record("here", 0, 9, 2000, 2001),
        record("hipLaunchKernel", 2, 9, 10_100, 14_900),
        record("hipGetLastError", 2, 9, 12_000, 12_050),
        record("hipMemset", 2, 9, 15_100, 16_900, args="( dst(0x1) value(0) sizeBytes(96))"),
        record("hsa_signal_wait", 3, 9, 20_000, 21_000),
        record("gemm.kd", 8, 3, 30_001, 30_502, **place),
        record("<barrier packet>", 8, 3, 31_000, 32_000, **place),
        record("FillBuffer", 1, 0, 40_000, 41_000, **place),
        record("by_hsa", 8, 4, 50_000, 51_000, **dispatch),
        *arrow("DataFlow", 0, (2, 9, 12), (8, 3, 30), "t"),
        *arrow("DataFlow", 1, (2, 9, 15), (1, 0, 40), "t"),
    )
    statement = """SELECT k.name, k.duration_ns, k.process_id, device_id, stream_id, c.name,
        k.range_path, grid_x FROM kernel k LEFT JOIN runtime c ON c.row_id = launch_row_id"""
    assert select(gpuscope, path, statement) == [
        ("gemm", 501, 500, 2, 3, "hipLaunchKernel", "step", None),
        ("by_hsa", 1000, 500, 2, 4, None, None, 4),
    ]
    assert select(gpuscope, path, "SELECT bytes FROM memset") == [(96,)]
    assert select(gpuscope, path, "SELECT name, is_mark FROM nvtx") == [("step", 0), ("here", 1)]
    assert select(gpuscope, path, "SELECT DISTINCT api FROM runtime") == [("hip",), ("hsa",)]
    assert noted(gpuscope.quality("summary", path), "unmodelled-records") == 1


def test_rpd(gpuscope, write_json):
    def record(name, pid, tid, ts, dur, description):
        return as_strings(point("X", name, ts, pid, tid, dur=dur)) | {"args": {"desc": description}}

    path = write_json(
        title("2", "GPU2"),
        title("500", "Hip 9", "9"),
        record("a", 2, 1, 30, 0, "Task"),
        record("b", 2, 1, 30, 4, "Task"),
        record("c", 2, 1, 40, 4, "KernelExecution"),
        record("step", 2, 1, 29, 15, "UserMarker frame: 3 ops"),
        record("step", 500, 9, 1, 19, "step"),
        record("hipGraphLaunch", 500, 9, 2, 8, ""),
        record("hipLaunchKernel", 500, 9, 10, 1, ""),
        record("OpTable::writeRows", 500, 9, 50, 1, "count=3"),
        *arrow("api_op", "1", (500, 9, 8), (2, 1, 30), "f"),
        *arrow("api_op", "2", (500, 9, 8), (2, 1, 30), "f"),
        *arrow("api_op", "3", (500, 9, 9), (2, 1, 40), "f"),
    )
    statement = """SELECT k.name, c.name, k.range_path FROM kernel k
        JOIN runtime c ON c.row_id = launch_row_id ORDER BY 1"""
    calls = ["hipGraphLaunch", "hipGraphLaunch", "hipLaunchKernel"]
    assert select(gpuscope, path, statement) == list(zip("abc", calls, ["step"] * 3, strict=True))
    kinds = dict(select(gpuscope, path, "SELECT kind, count(*) FROM events GROUP BY 1"))
    assert kinds == {"kernel": 3, "gpu_range": 1, "nvtx": 1, "runtime": 2, "overhead": 1}
