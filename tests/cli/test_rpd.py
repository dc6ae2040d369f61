"""rpd traces that are built from the schema, for all that the public ones lack."""

import gzip

import pytest
from support.rocpd_files import Rpd, select
from support.runner import noted


@pytest.fixture(params=[2, 3], ids=["schema2", "schema3"])
def run(request):
    return Rpd(request.param)


@pytest.fixture
def ask(gpuscope, inputs, run):
    """Writes the run once, and gives the rows of a statement."""

    def rows(sql):
        if not rows.trace.exists():
            run.write(rows.trace)
        return select(gpuscope, rows.trace, sql, "--strict")

    rows.trace = inputs / "trace.rpd"
    rows.quality = lambda: gpuscope.quality("summary", rows.trace)
    return rows


def test_a_graph_launch_owns_its_tasks_and_copies(run, ask):
    run.call("UserMarker", 5, 18, "decode")
    call = run.call("hipGraphLaunch", 10, 15)
    run.op("Task", 20, 30, call, "a(int) [clone .kd]")
    run.op("CopyDeviceToDevice", 30, 35, call)
    run.op("FillBuffer", 35, 36, call)
    run.op("Marker", 36, 37, call)
    launch = f"runtime:{call}"
    assert ask(
        """SELECT kind, name, launch_row_id, range_path FROM events WHERE device_id = 2
           ORDER BY start_ns"""
    ) == [
        ("kernel", "a(int)", launch, "decode"),
        ("memcpy", "CopyDeviceToDevice", launch, "decode"),
        ("memset", "FillBuffer", launch, "decode"),
    ]
    assert noted(ask.quality(), "unmodelled-records") == 1


@pytest.mark.parametrize(
    ("grids", "on_roctracer", "blocks"),
    [([512, 256], True, [512, 256]), ([512, 3], False, [512, 3]), ([512, 256], False, [2, 1])],
)
def test_grids_are_in_blocks_whatever_the_tracer(run, ask, grids, on_roctracer, blocks):
    for number, grid in enumerate(grids, 1):
        run.launch("hipLaunchKernel", 10 * number, grid, 256)
    run.launch("hipExtModuleLaunchKernel", 50, 1000, 256)
    if on_roctracer:
        run.call("hcc_activity_callback", 90, 91)
    assert ask("SELECT grid_x, block_x FROM kernel") == [(grid, 256) for grid in [*blocks, 4]]
    assert ("grid-unit-inferred" in [note["code"] for note in ask.quality()]) == (blocks != grids)


def test_a_copy_has_its_calls_size_unless_it_was_split(run, ask):
    for start, parts, sizes in [
        (10, 1, {"size": 64, "width": "", "height": ""}),
        (20, 1, {"size": "", "width": 8, "height": 4}),
        (30, 2, {"size": 1000, "width": "", "height": ""}),
    ]:
        call = run.call("hipMemcpy", start, start + 1)
        run.add("copyapi", api_ptr_id=call, kind=2, **sizes)
        for part in range(parts):
            run.op("Memcpy", start + 2 + part, start + 3 + part, call)
    assert ask("SELECT bytes, code FROM memcpy") == [(64, 2), (32, 2), (None, 2), (None, 2)]
    assert noted(ask.quality(), "sizes-unknown") == 2


def test_a_copy_on_the_sdk_has_no_device(run, ask):
    run.op("MEMORY_COPY_HOST_TO_DEVICE", 3, 4, run.call("hipMemcpy", 1, 2), gpu=0)
    assert ask("SELECT device_id, stream_id, code FROM memcpy") == [(None, None, 1)]
    assert noted(ask.quality(), "device-unknown") == 1


def test_cuda_streams_are_in_the_sequence_column(run, ask):
    run.launch("cudaLaunchKernel", 10, 256, 256, gpu=0, queue=1, sequence=7)
    assert ask("SELECT context_id, stream_id, grid_x FROM kernel") == [(1, 7, 256)]


def test_markers_operators_and_overhead_are_told_apart(run, ask):
    run.call("UserMarker", 10, 90, "step")
    run.call("UserMarker", 20, 30, "aten::mm, seq = 5, op_id = 8, sizes = [[2, 3], []], more = [1]")
    run.call("UserMarker", 31, 32, "aten::view")
    listed = run.call("UserMarker", 40, 50, "FlashAttention")
    run.add("ext_autogradapi", api_ptr_id=listed, seq="", op_id=9, sizes="[[4]]")
    run.call("UserMarker", 60, 60, "saved")
    run.call("run_to_completion", 70, 80)
    run.call("ApiTable::writeRows", 95, 96)
    assert ask(
        "SELECT kind, path, is_mark, operator_id, input_shapes FROM events ORDER BY start_ns"
    ) == [
        ("nvtx", "step", 0, None, None),
        ("op", "step/aten::mm", 0, 8, "[[2, 3], []]"),
        ("op", "step/aten::view", 0, None, None),
        ("op", "step/FlashAttention", 0, 9, "[[4]]"),
        ("nvtx", None, 1, None, None),
        ("nvtx", "step/run_to_completion", 0, None, None),
        ("overhead", None, None, None, None),
    ]


def test_schema_3_has_domains_and_several_machines(gpuscope, inputs):
    run = Rpd(3)
    run.call("linear", 1, 9, domain="torch")
    run.call("flush", 10, 11, domain="rpd_tracer")
    call = run.call("hipLaunchKernel", 20, 21, domain="hip", pid=20_000_100, session=2)
    run.op("KernelExecution", 22, 23, call, "k", gpu=2003, queue=2001, session=2)
    trace = run.write(inputs / "nodes.rpd")
    sql = (
        "SELECT kind, host_id, process_id, tid, device_id, stream_id FROM events ORDER BY start_ns"
    )
    assert select(gpuscope, trace, sql) == [
        ("op", 0, 100, 100, None, None),
        ("overhead", 0, 100, 100, None, None),
        ("runtime", 2, 100, 100, None, None),
        ("kernel", 2, 100, None, 3, 1),
    ]
    assert "mixed-clocks" in [note["code"] for note in gpuscope.quality("stats", trace)]


def test_an_op_without_its_call_belongs_to_its_session(run, ask):
    run.call("hipMalloc", 1, 2, pid=100, session=1)
    run.call("hipMalloc", 1, 2, pid=200, session=2)
    run.op("KernelExecution", 10, 11, name="k", session=2)
    run.op("KernelExecution", 20, 21, name="k", session=3)
    assert ask("SELECT process_id FROM kernel") == [(200,), (None,)]
    assert [noted(ask.quality(), f"process-{how}") for how in ("inferred", "unknown")] == [1, 1]


def test_monitors_and_counters_keep_their_values_and_rows(gpuscope, run, ask):
    op = run.launch("hipLaunchKernel", 10, 1, 64)
    run.add("counter", op_id=op, name_id=run.string("SQ_WAVES"), value=12.5)
    run.add("counter", op_id=404, name_id=run.string("SQ_WAVES"), value=1.0)
    run.add(
        "monitor", deviceType="gpu", deviceId=0, monitorType="sclk", start=1, end=9, value="247"
    )
    rows = ask("SELECT name, counter_value, unit, start_ns, end_ns, device_id, row_id FROM counter")
    assert [row[:6] for row in rows] == [
        ("gpu0.sclk", 247, "MHz", 1, 9, None),
        ("SQ_WAVES", 12.5, None, 13, 15, 2),
    ]
    shown = gpuscope.rows("inspect", ask.trace, *(row[6] for row in rows))
    assert [row["source"]["value"] for row in shown] == ["247", 12.5]
    assert noted(ask.quality(), "counters-without-time") == 1


def test_inspect_shows_a_calls_stack_and_arguments_even_if_compressed(gpuscope, inputs, run):
    call = run.call("hipMalloc", 1, 2, "size=0x40")
    frames = ["#0 0x00007f3a in hipMalloc() at /lib/libamdhip64.so", "#1 0x204b04 at /bin/app"]
    for depth, frame in enumerate(frames):
        run.add("stackframe", api_ptr_id=call, depth=depth, name_id=run.string(frame))
    packed = inputs / "trace.rpd.gz"
    packed.write_bytes(gzip.compress(run.write(inputs / "plain").read_bytes()))
    row = gpuscope.row("inspect", packed, f"runtime:{call}")
    assert row["source"]["args"] == "size=0x40"
    assert [(frame.get("symbol"), frame["ip"], frame["module"]) for frame in row["callchain"]] == [
        ("hipMalloc()", "0x7f3a", "/lib/libamdhip64.so"),
        (None, "0x204b04", "/bin/app"),
    ]


def test_lost_pages_cost_only_their_rows(gpuscope, inputs, run):
    for number in range(1, 3001):
        run.launch("hipLaunchKernel", 10 * number, 1, 64)
    trace = run.write(inputs / "trace.rpd")
    with trace.open("r+b") as file:
        file.seek(16 * 4096)
        file.write(bytes(4096))
    assert select(gpuscope, trace, "SELECT count(*), sum(duration_ns) FROM kernel") == [
        (3000, 6000)
    ]
    quality = gpuscope.quality("summary", trace)
    assert noted(quality, "damaged-source") == 1
    assert 0 < noted(quality, "no-launch") == noted(quality, "process-inferred") < 300
