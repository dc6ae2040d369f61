"""rocpd databases that are built from the schema, for all that the public ones lack."""

import gzip
import json
import random
from collections import Counter

import pytest
from support.rocpd_files import CPU, GPU0, GPU1, SECRET, Rocpd, select
from support.runner import noted, notes

EPOCH = 1_700_000_000_000_000_001  # a double cannot hold it


@pytest.fixture(params=[3, 4], ids=["schema3", "schema4"])
def run(request):
    return Rocpd(schema=request.param)


@pytest.fixture
def ask(gpuscope, inputs, run):
    """Writes the run once, and gives the rows of a statement."""

    def rows(sql):
        if not rows.trace.exists():
            run.write(rows.trace)
        return select(gpuscope, rows.trace, sql)

    rows.trace = inputs / "results.db"
    rows.noted = lambda code: noted(gpuscope.quality("summary", rows.trace), code)
    return rows


def test_a_dispatch_has_its_shape_place_and_launch(run, ask):
    run.roctx("step", EPOCH, EPOCH + 50)
    run.call("hipLaunchKernel", EPOCH + 1, EPOCH + 3, link=9)
    sizes = {"grid_size_x": 9920, "workgroup_size_x": 32, "grid_size_y": 10, "workgroup_size_y": 3}
    run.kernel("gemm", EPOCH + 60, EPOCH + 67, 9, GPU1, group_segment_size=2560, **sizes)
    assert ask("SELECT name, short_name, mangled_name, start_ns, duration_ns FROM kernel") == [
        ("gemm(int)", "gemm", "_Z4gemmi", EPOCH + 60, 7)
    ]
    assert ask(
        """SELECT process_id, device_id, context_id, stream_id, grid_x, grid_y, block_y,
                  registers_per_thread, static_shared_memory, dynamic_shared_memory FROM kernel"""
    ) == [(100, 1, 1, 7, 310, 4, 3, 48, 512, 2048)]
    assert ask("SELECT launch_row_id, range_path FROM kernel") == [("runtime:2", "step")]


def test_agents_are_gpus(run, ask):
    run.kernel("a", 1, 2, agent=GPU1)
    assert ask("SELECT device_id, gpu_id, name FROM devices") == [(1, 1, "MI300X")]
    assert ask(
        """SELECT architecture, compute_units, wave_size, waves_per_unit, shared_bytes_per_unit,
                  memory_bytes, clock_hz FROM gpus"""
    ) == 2 * [("gfx942", 304, 64, 32, 65536, 3 * 2**36, 2_100_000_000)]


def test_categories_give_the_kinds(run, ask):
    expected = {
        "HSA_CORE_API": ("hsa_init", "runtime", "hsa"),
        "rocm_rccl_api": ("ncclAllReduce", "runtime", "rccl"),
        "MARKER_CONTROL_API": ("roctxProfilerPause", "runtime", "roctx"),
        "MARKER_CORE_API": ("roctxGetThreadId", "runtime", "roctx"),
        "rocm_marker_api": ("forward", "nvtx", None),
        "host": ("main", "nvtx", None),
        "OMPT": ("omp_parallel_begin", "nvtx", None),
        "something_new": ("novel", "nvtx", None),
        "mpi": ("MPI_Barrier", "mpi", None),
        "python": ("train", "python", None),
        "pthread": ("pthread_join", "osrt", None),
    }
    for at, (category, (name, _, _)) in enumerate(expected.items(), 1):
        run.region(category, name, 10 * at, 10 * at + 5, tid=555)
    assert ask("SELECT name, kind, api FROM events ORDER BY start_ns") == list(expected.values())
    assert ask("SELECT DISTINCT tid FROM events") == [(555,)]


def test_roctx_ranges_and_marks_have_their_messages(run, ask):
    run.roctx('say "hi"\né', 10, 90)
    run.roctx("aten::mm, seq = 5, op_id = 81", 20, 30)
    run.region("rocm_marker_api", "aten::add, op_id = 82", 40, 45)
    run.roctx("epoch", 50, 200, "roctxProcessRangeA")
    run.mark("saved", 60)
    rows = ask("SELECT name, operator_id, is_mark, style, row_id FROM nvtx ORDER BY start_ns")
    assert [row[:3] for row in rows] == [
        ('say "hi"\né', None, 0),
        ("aten::mm", 81, 0),
        ("aten::add", 82, 0),
        ("epoch", None, 0),
        ("saved", None, 1),
    ]
    assert rows[0][3] != rows[3][3] and len({row[4] for row in rows}) == 5


def test_a_copy_is_on_the_gpu_that_it_names_or_that_its_stream_uses(run, ask):
    run.kernel("a", 1, 2, agent=GPU0, stream=1)
    run.kernel("a", 1, 2, agent=GPU1, stream=2)
    run.copy("HOST_TO_DEVICE", 10, 11, CPU, GPU1, 96)
    run.copy("DEVICE_TO_HOST", 20, 21, GPU0, CPU, 96)
    run.copy("DEVICE_TO_HOST", 30, 31, CPU, CPU, 96, stream=2)
    run.copy("DEVICE_TO_HOST", 40, 41, CPU, CPU, 96, stream=3)
    assert ask("SELECT device_id, bytes FROM memcpy") == [(1, 96), (0, 96), (1, 96), (None, 96)]
    assert (ask.noted("device-inferred"), ask.noted("device-unknown")) == (1, 1)


def test_an_early_writers_mirrors_and_sizes_are_dropped(run, ask):
    for start in (10, 20):
        run.copy("HOST_TO_DEVICE", start, start + 1, CPU, GPU0, 96)
        run.region("rocm_memory_copy", "MEMORY_COPY_HOST_TO_DEVICE", start, start + 1)
    assert ask("SELECT kind, bytes FROM events") == 2 * [("memcpy", None)]
    assert (ask.noted("mirrored-regions"), ask.noted("sizes-unknown")) == (2, 2)


def test_frees_take_the_size_and_device_of_their_allocation(run, ask):
    run.allocation("FREE", 20, 0x1000)
    run.allocation("ALLOC", 10, 0x1000, 64, GPU1)
    run.allocation("ALLOC", 30, 0x1000, 8, CPU)
    run.allocation("FREE", 40, 0x1000)
    run.allocation("FREE", 50, 0x2000)
    run.allocation("ALLOC", 60, 0, 4096, GPU0, "SCRATCH", queue=2)
    run.allocation("RECLAIM", 70, 0, 0, GPU0, "SCRATCH", queue=2)
    assert ask("SELECT name, bytes, device_id FROM alloc ORDER BY start_ns") == [
        ("alloc", 64, 1),
        ("free", 64, 1),
        ("alloc", 8, None),
        ("free", 8, None),
        ("free", None, None),
        ("scratch alloc", 4096, 0),
        ("scratch free", 4096, 0),
    ]


def test_dispatch_counters_sum_their_instances(run, ask):
    first, second = run.kernel("a", 10, 20, 1), run.kernel("b", 30, 40, 2, GPU1)
    for instance in range(1500):  # more than a batch
        run.value(first, "SQ_WAVES", 2.0)
        run.value(first, "GRBM_COUNT", instance)
    run.value(second, "SQ_WAVES", 0.5)
    run.value(first, "SQ_WAVES", 1e6, sample_id=run.sample("spm", 999, first))
    run.value(12345, "SQ_WAVES", 1.0)
    assert ask(
        """SELECT name, counter_value, start_ns, end_ns, device_id, correlation_id FROM events
           WHERE kind <> 'kernel' ORDER BY end_ns, name"""
    ) == [
        ("SQ_WAVES", 1e6, 10, 10, 0, None),
        ("GRBM_COUNT", sum(range(1500)), 10, 20, 0, 1),
        ("SQ_WAVES", 3000, 10, 20, 0, 1),
        ("SQ_WAVES", 0.5, 30, 40, 1, 2),
    ]
    assert (ask.noted("streamed-counters"), ask.noted("counters-without-time")) == (1, 1)


def test_telemetry_that_shares_an_event_is_not_multiplied(run, ask):
    event = run.event("amd_smi")
    for name, value, agent, units in [
        ("device_power", 65535, GPU0, "w"),
        ("device_power", 310.5, GPU1, "w"),
        ("device_memory_usage", 2048, GPU0, "GB"),
        ("thread_cpu_time", 3, CPU, "s"),
    ]:
        run.sample(name, 50, event)
        run.value(event, name, value, agent, units)
    assert ask("SELECT start_ns, counter_value, unit, device_id, tid FROM events") == [
        (50, None, "W", 0, None),
        (50, 310.5, "W", 1, None),
        (50, 2048, "MB", 0, None),
        (50, 3, "s", None, 100),
    ]


def test_sampled_stacks_stay_apart_from_ranges(gpuscope, run, ask):
    run.region("timer_sampling", "samples [rocprof-sys]", 10, 30)
    for start, tid, stack in [(10, 1, "main solve"), (20, 1, "main io read"), (20, 2, "worker")]:
        for depth, function in enumerate(stack.split()):
            frame = json.dumps({"name": function, "pc": hex(0x400 + depth), "file": "/bin/app"})
            event = run.region(
                "timer_sampling", function, start, start + 10, tid=tid, call_stack=frame
            )
            run.sample("Thread 0 (S)", start, event, tid)
    run.kernel("a", 1, 2)
    assert ask("SELECT kind FROM events") == [("kernel",)]
    samples = ask("SELECT row_id, start_ns, tid FROM cpu_sample")
    assert [sample[1:] for sample in samples] == [(10, 1), (20, 1), (20, 2)]
    frames = gpuscope.row("inspect", ask.trace, samples[1][0])["callchain"]
    assert [(frame["symbol"], frame["ip"], frame["module"]) for frame in frames] == [
        ("read", "0x402", "/bin/app"),
        ("io", "0x401", "/bin/app"),
        ("main", "0x400", "/bin/app"),
    ]


def test_inspect_shows_a_calls_stack_and_arguments(gpuscope, inputs, run):
    run.call("hipFree", 1, 2)
    if run.schema == 3:
        frames = {"frame#1": "main @ app.cpp:9", "frame#0": "load @ io.cpp:3"}
        event = run.call("hipMalloc", 3, 4, call_stack=json.dumps(frames))
    else:
        event = run.call("hipMalloc", 3, 4)
        for depth, function in [(1, "main"), (0, "load")]:
            place = run.add("info_pc", function=function, file="app.cpp")
            run.add("call_stack", event_id=event, pc_id=place, depth=depth)
    run.add("arg", event_id=event, position=0, name="size", value="4096")
    plain, traced = gpuscope.rows("inspect", run.write(inputs / "a.db"), "runtime:1", "runtime:2")
    assert [frame["symbol"] for frame in traced["callchain"]] == ["load", "main"]
    assert traced["source"]["arg0.size"] == "4096"
    assert traced["source"]["category"] == "HIP_RUNTIME_API_EXT"
    assert not plain.get("callchain") and "arg0.size" not in plain["source"]


def test_one_graph_launch_owns_many_kernels(run, ask):
    run.call("hipGraphLaunch", 10, 15, link=9)
    run.record("graph_launch", 11, 14, run.place(), graph_exec_id=3, event_id=run.event("GRAPH", 9))
    run.kernel("a", 20, 30, 9, graph_exec_id=3, graph_node_id=0)
    run.kernel("b", 30, 50, 9, graph_exec_id=3, graph_node_id=1)
    run.kernel("a", 60, 70, graph_exec_id=0, graph_node_id=0)
    run.add("hip_event", start=1, end=2)
    assert ask("SELECT graph_id, graph_node_id, launch_row_id FROM kernel") == [
        (3, 0, "runtime:1"),
        (3, 1, "runtime:1"),
        (None, None, None),
    ]
    assert ask("SELECT graph_exec_id, correlation_id FROM graph_event") == [(3, 9)]
    assert ask.noted("unmodelled-records") == 1


def test_bad_times_and_dangling_ids_are_counted(gpuscope, run, ask):
    run.kernel("a", 0, 0)
    run.kernel("a", 30, 20)
    run.kernel("a", 40, 50, kernel_id=99)
    run.call("hipMalloc", 1, 2)
    run.tables["event"].pop()
    assert ask("SELECT kind, duration_ns FROM events ORDER BY 1") == [
        ("kernel", 10),
        ("runtime", 1),
    ]
    for code in ("untimed", "ends-before-start", "missing-events"):
        assert ask.noted(code) == 1, code
    assert notes(gpuscope.quality("summary", ask.trace), "missing-names", "kernel")


def test_merged_processes_keep_their_own_ids(gpuscope, inputs):
    runs = [Rocpd(100), Rocpd(200, schema=4), Rocpd(100, "beta")]
    for number, run in enumerate(runs):
        run.call(f"hipLaunch{number}", 10, 11, link=1)
        run.kernel(f"k{number}", 20, 30, link=1)
    trace = runs[0].write(inputs / "merged.db", *runs[1:])
    rows = select(
        gpuscope,
        trace,
        """SELECT k.row_id, k.short_name, c.name, k.host_id, k.process_id FROM kernel k
           JOIN runtime c ON c.row_id = k.launch_row_id ORDER BY 2""",
    )
    assert [row[1:] for row in rows] == [
        ("k0", "hipLaunch0", 0, 100),
        ("k1", "hipLaunch1", 0, 200),
        ("k2", "hipLaunch2", 1, 100),
    ]
    for row_id, name, *_ in rows:
        assert name in gpuscope.row("inspect", trace, row_id)["source"]["symbol.display_name"]
    assert select(gpuscope, trace, "SELECT count(DISTINCT gpu_index) FROM devices") == [(2,)]
    assert "mixed-clocks" in [note["code"] for note in gpuscope.quality("stats", trace)]


def test_no_environment_or_argument_is_kept(gpuscope, run, ask):
    run.kernel("a", 1, 2)
    assert ask("SELECT name FROM processes") == [("train",)]
    for query in (["summary"], ["info"], ["inspect", "kernel:1"]):
        assert SECRET not in gpuscope.run(query[0], ask.trace, *query[1:]).succeeded().text
    assert not any(SECRET.encode() in path.read_bytes() for path in gpuscope.cache_files())


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    """A file of several pieces whose events are in no order, and each range's GPU time."""
    run, chance, totals = Rocpd(), random.Random(1), Counter()
    steps = list(range(1, 6001))
    chance.shuffle(steps)
    for step in steps:
        name, duration = f"layer{step % 7}", chance.randrange(1, 90)
        run.roctx(name, 100 * step, 100 * step + 9)
        run.call("hipLaunchKernel", 100 * step + 1, 100 * step + 2, link=step)
        event = run.kernel("k", 100 * step + 10, 100 * step + 10 + duration, step)
        run.value(event, "SQ_WAVES", 0.1)
        run.value(event, "SQ_WAVES", duration)
        totals[name] += duration
    for table in ("region", "kernel_dispatch"):
        for row in run.tables[table]:
            row["extdata"] = "x" * 1500
    chance.shuffle(run.tables["region"])
    for number, row in enumerate(run.tables["region"], 1):
        row["id"] = number
    return run.write(tmp_path_factory.mktemp("busy") / "busy.db"), totals


def test_no_answer_depends_on_the_threads(gpuscope, busy):
    trace, totals = busy
    answers = []
    for threads in ("1", "5"):
        gpuscope.envelope("clean", trace)
        sql = "SELECT row_id, start_ns, name, counter_value, launch_row_id FROM events ORDER BY 1"
        answers.append(select(gpuscope, trace, sql, "--threads", threads))
        by_range = "SELECT range_path, sum(duration_ns) FROM kernel GROUP BY 1"
        assert dict(select(gpuscope, trace, by_range)) == totals
    assert answers[0] == answers[1] and len(answers[0]) == 4 * 6000


def test_a_compressed_file_gives_the_same_answer(gpuscope, inputs, busy):
    packed = inputs / "busy.db.gz"
    packed.write_bytes(gzip.compress(busy[0].read_bytes(), 1))
    assert gpuscope.rows("stats", packed) == gpuscope.rows("stats", busy[0])
    assert gpuscope.row("inspect", packed, "kernel:2")["source"]["id"] == 2


@pytest.mark.parametrize("fault", ["cut-off", "damaged-source"])
def test_a_damaged_file_gives_its_whole_rows(gpuscope, inputs, busy, fault):
    data, trace = bytearray(busy[0].read_bytes()), inputs / "damaged.db"
    if fault == "cut-off":
        del data[len(data) * 9 // 10 :]
    else:
        data[40 * 4096 : 50 * 4096] = bytes(10 * 4096)
    trace.write_bytes(data)
    sql = "SELECT row_id, start_ns, duration_ns FROM kernel"
    kept, whole = select(gpuscope, trace, sql), select(gpuscope, busy[0], sql)
    assert len(kept) > 5000 and set(kept) <= set(whole)
    assert fault in [note["code"] for note in gpuscope.quality("stats", trace)]
    gpuscope.error("stats", trace, "--strict")
