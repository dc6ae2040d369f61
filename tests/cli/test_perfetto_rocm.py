"""Perfetto traces as rocprofv3 and ROCm Systems Profiler write them."""

import pytest
from support.compare import assert_has
from support.perfetto_trace import (
    BEGIN,
    COUNTER,
    END,
    PID,
    PROCESS,
    event,
    process,
    read_rocm_trace,
    span,
    thread,
    track,
)
from support.rocm_answers import assert_known_answers, codes, events, rocm_file, spans
from support.runner import noted

REAL = [
    "perfetto/sys-counters-only.proto",
    "perfetto/sys-transpose.proto",
    "perfetto/sys-transpose-hsa.proto",
    "perfetto/v3-proxy-nic.pftrace",
    "perfetto/v3-wqe.pftrace",
]
CATEGORIES = {
    "kernel": {"kernel_dispatch", "rocm_kernel_dispatch"},
    "memcpy": {"rocm_memory_copy"},
    "runtime": {"hip_api", "rocm_hip_api", "rocm_hsa_api"},
    "osrt": {"pthread", "numa"},
    "nvtx": {"host"},
}
GPU, OTHER = 11, 12


@pytest.fixture
def save(inputs):
    def write(*packets):
        (inputs / "trace.proto").write_bytes(process() + thread() + b"".join(packets))
        return inputs / "trace.proto"

    return write


def v3(name, category, start, end, correlation, on=GPU, **args):
    args = {"begin_ns": start, "end_ns": end, "tid": PID, "corr_id": correlation} | args
    return span(name, start, end, category, on, args)


@pytest.mark.parametrize("name", REAL)
def test_real_files_give_the_known_answers(gpuscope, name):
    assert_known_answers(gpuscope, name)


@pytest.mark.parametrize("name", REAL)
def test_real_files_equal_a_naive_reading(gpuscope, name):
    path = rocm_file(name)
    slices, points = read_rocm_trace(path)
    for kind, categories in CATEGORIES.items():
        assert spans(events(gpuscope, path, kind)) == sorted(
            (title.removesuffix(" [clone .kd]").removesuffix(".kd"), start, end)
            for category, title, start, end in slices
            if category in categories
        )
    assert [
        (row["start_ns"], row.get("counter_value")) for row in events(gpuscope, path, "counter")
    ] == [(time, None if "Power" in on and value == 65535 else value) for on, time, value in points]
    assert not codes(gpuscope, path) & {"no-launch", "stray-ends", "cut-off", "untimed"}


def test_joined_files_keep_their_processes_apart(gpuscope, inputs):
    parts = [rocm_file(name) for name in REAL if "transpose" in name]
    (inputs / "merged.proto").write_bytes(b"".join(part.read_bytes() for part in parts))
    query = "SELECT k.process_id, sum(k.start_ns - c.start_ns) AS wait, count(*) AS n FROM kernel k"
    query += " JOIN runtime c ON c.row_id = k.launch_row_id GROUP BY 1"

    def waits(path):
        return {(r["process_id"], r["wait"], r["n"]) for r in gpuscope.rows("sql", path, query)}

    joined = waits(inputs / "merged.proto")
    assert len(joined) == 2 and joined == waits(parts[0]) | waits(parts[1])
    assert "profiler-loss" not in codes(gpuscope, inputs / "merged.proto")


def test_rocprofv3_kernels_copies_markers_and_counters(gpuscope, save):
    shape = {"grid_size": 1000, "workgroup_size": 256, "LDS_Block_Size": 64, "SQ_WAVES": 16.0}
    where = {"agent": "Agent-3", "queue": 1, "stream_ID": 5}
    registers = {"VGPR_Count": 8, "Accum_VGPR_Count": 4}
    ends = {"src_agent": "Agent-3", "dst_agent": "Agent-0", "copy_bytes": 4096, "stream_ID": 5}
    path = save(
        track(GPU, 'STREAM [" 5 "] ') + track(OTHER, "THREAD 1 (101)"),
        v3("hipLaunchKernel", "hip_api", 20, 30, 2, OTHER, tid=101),
        v3("ncclAllReduce", "rccl_api", 31, 32, 3, OTHER, tid=101),
        v3("roctxProfilerPause", "marker_api", 33, 34, 4, OTHER, tid=101),
        v3("aten::mm, seq = 7", "marker_api", 10, 40, 1, OTHER, tid=101, operation=1),
        v3("k(int) [clone .kd]", "kernel_dispatch", 50, 60, 2, **shape, **where, **registers),
        v3("MEMORY_COPY_DEVICE_TO_HOST", "memory_copy", 70, 80, 9, **ends),
    )
    assert_has(
        gpuscope.row("inspect", path, "kernel:1"),
        name="k(int)",
        device_id=3,
        context_id=2,
        stream_id=5,
        grid=[4, 1, 1],
        block=[256, 1, 1],
        registers_per_thread=12,
        static_shared_memory=64,
        launch_row_id="runtime:1",
        nvtx_context={"range_id": "nvtx:1"},
    )
    assert gpuscope.row("sql", path, "SELECT sequence_id FROM nvtx")["sequence_id"] == 7
    assert [row["api"] for row in events(gpuscope, path, "runtime")] == ["hip", "rccl", "roctx"]
    assert_has(events(gpuscope, path, "memcpy"), [{"bytes": 4096, "device_id": 3, "copy_kind": 2}])
    assert_has(events(gpuscope, path, "counter"), [{"name": "SQ_WAVES", "counter_value": 16.0}])
    assert {"agent-numbers", "flat-grids"} <= codes(gpuscope, path)


def test_type_relative_agents_are_ordinals(gpuscope, save):
    path = save(v3("k", "kernel_dispatch", 1, 2, 1, agent="GPU-1"))
    assert_has(events(gpuscope, path, "kernel"), [{"device_id": 1}])
    assert "agent-numbers" not in codes(gpuscope, path)


def test_annotated_times_outrank_moved_edges(gpuscope, save):
    def kernel(name, drawn, real):
        return span(name, *drawn, "kernel_dispatch", GPU, {"begin_ns": real[0], "end_ns": real[1]})

    path = save(kernel("a", (10, 19), (10, 20)), kernel("b", (19, 28), (18, 28)))
    assert spans(events(gpuscope, path, "kernel")) == [("a", 10, 20), ("b", 18, 28)]


def test_kernels_whose_annotations_may_be_moved_too_are_counted(gpuscope, save):
    times = [(10, 19, 0), (19, 28, 0), (28, 30, 1), (31, 40, 1)]
    path = save(*(v3("k", "kernel_dispatch", a, b, a, queue=queue) for a, b, queue in times))
    assert noted(gpuscope.quality("stats", path), "edges-may-be-moved") == 1


def test_flows_and_titles_serve_when_annotations_are_off(gpuscope, save):
    path = save(
        track(GPU, "GPU Kernel Dispatch [1] Queue 4"),
        span("hipGraphLaunch", 10, 15, "rocm_hip_api", flow=PROCESS ^ 9),
        *(span("k", t, t + 5, "rocm_kernel_dispatch", GPU, flow=PROCESS ^ 9) for t in (20, 30)),
    )
    expected = {"device_id": 1, "stream_id": 4, "correlation_id": 9, "launch_row_id": "runtime:1"}
    rows = gpuscope.rows("inspect", path, "kernel:1", "kernel:2")
    assert_has(rows, [expected | {"grid": None}] * 2)


@pytest.mark.parametrize("kernel_args", [{"node_id": 3}, {}])
def test_copies_and_allocations_get_the_ordinals_of_the_kernels(gpuscope, save, kernel_args):
    block = {"address": 4096, "agent_id": 3}
    path = save(
        track(GPU, "GPU Kernel Dispatch [1] Queue 1"),
        span("MEMORY_COPY_HOST_TO_DEVICE", 1, 2, "rocm_memory_copy", OTHER, {"dst_agent_id": 3}),
        span("k", 3, 4, "rocm_kernel_dispatch", GPU, kernel_args),
        span("ALLOCATE", 5, 6, "rocm_memory_allocate", OTHER, block | {"bytes": 64}),
        span("FREE", 7, 8, "rocm_memory_allocate", OTHER, block | {"bytes": 0}),
    )
    assert_has(events(gpuscope, path, "memcpy"), [{"device_id": 1, "bytes": None}])
    assert_has(
        events(gpuscope, path, "alloc"),
        [{"name": name, "device_id": 1, "bytes": 64} for name in ("alloc", "free")],
    )
    assert ("copy-device-guessed" in codes(gpuscope, path)) == (not kernel_args)


def test_host_regions_take_the_kind_of_their_category(gpuscope, save):
    kinds = {"mpi": "mpi", "python": "python", "pthread": "osrt", "ompt": "nvtx"}
    path = save(*(span(name, 10 * i, 10 * i + 5, name) for i, name in enumerate(kinds, 1)))
    for name, kind in kinds.items():
        assert_has(events(gpuscope, path, kind), [{"name": name, "tid": PID, "duration_ns": 5}])


def test_telemetry_is_named_as_in_rocpd(gpuscope, save):
    path = save(
        track(GPU, "GPU Current Power [2] (S)", counter={6: "watts"}),
        *(event(COUNTER, time, on=GPU, value=value) for time, value in [(1, 80.0), (2, 65535.0)]),
    )
    power = {"name": "device_power", "unit": "W", "device_id": 2}
    assert_has(
        events(gpuscope, path, "counter"), [power | {"counter_value": v} for v in (80.0, None)]
    )


@pytest.mark.parametrize(
    ("category", "title", "heading"),
    [
        ("timer_sampling", "Thread 1 (S) 4242", "samples [rocprof-sys]"),
        ("overflow_sampling", "Thread 1 Overflow (S) 4242", "CPU_CYCLES samples [rocprof-sys]"),
    ],
)
def test_sampled_frames_become_stacks(gpuscope, save, category, title, heading):
    def frame(name, start):
        return span(name, start, start + 10, category, OTHER, {"file": "app", "pc": "0x4a0"})

    path = save(
        track(OTHER, title) + event(BEGIN, 10, heading, category, OTHER),
        frame("main", 10) + frame("solve", 10) + frame("main", 20),
        event(END, 30, on=OTHER),
    )
    first, second, third = gpuscope.rows("inspect", path, *(f"cpu_sample:{n}" for n in (1, 2, 3)))
    leaf = {"symbol": "solve", "module": "app", "ip": "0x4a0"}
    assert_has(first, start_ns=10, tid=4242, callchain=[leaf, {"symbol": "main"}])
    assert_has(second, start_ns=20, callchain=[{"symbol": "main"}])
    assert third["type"] == "not_found" and not events(gpuscope, path, "nvtx")
