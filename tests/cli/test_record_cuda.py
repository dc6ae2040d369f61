"""The CUPTI back end, through the stand-in. Expected values follow from tests/programs/cuda."""

import os
import signal
import subprocess

import pytest
from support.cuda import ROOT, VERSIONS, disassembler, folded, play, stand_in, weight_under
from support.recording import program
from support.runner import BINARY

DIFFUSE, RESCALE = "diffuse(float const*, float*, int)", "rescale(float*, int, float)"
DIFFUSE_NS, RESCALE_NS = 2000, 1500


def losses(recording):
    """A busy machine may make the program wait, which loses nothing."""
    return {
        code: note.get("count")
        for code, note in recording.quality().items()
        if note["severity"] != "info" and code != "waited-for-recorder"
    }


@pytest.mark.parametrize("version", VERSIONS)
def test_every_kind_of_record_keeps_its_fields(record, version):
    run = play(record, "all-kinds", version=version).succeeded()
    assert run.stdout == "errno kept\n"
    assert run.sql(
        "SELECT name, duration_ns, device_id, context_id, stream_id, grid_x, grid_y, grid_z, "
        "block_x, block_y, block_z, registers_per_thread, static_shared_memory, "
        "dynamic_shared_memory, graph_id FROM kernel ORDER BY start_ns"
    ) == [
        *[(DIFFUSE, DIFFUSE_NS, 1, 3, 7, 100, 2, 3, 128, 4, 1, 40, 1024, 512, None)] * 3,
        (RESCALE, RESCALE_NS, 1, 3, 13, 50, 2, 3, 128, 4, 1, 40, 1024, 512, None),
        ("triton_add", 1010, 1, 3, 7, 1, 1, 1, 32, 1, 1, 40, 1024, 0, None),
    ]
    assert run.sql(
        "SELECT direction, bytes, source_memory, target_memory FROM memcpy ORDER BY start_ns"
    ) == [("HtoD", 4096, 0, 2), ("PtoP", 256, 2, 2), ("DtoH", 16, 2, 0)]
    assert run.sql("SELECT bytes, value, stream_id FROM memset") == [(1000, 7, 13)]
    assert run.sql(
        "SELECT name, waits_for, device_id, stream_id, event_id FROM sync ORDER BY start_ns"
    ) == [
        ("cudaEventSynchronize", "event", 1, None, 1),
        ("cudaStreamSynchronize", "stream", 1, 13, None),
        ("cudaDeviceSynchronize", "device", 1, None, None),
    ]
    assert run.sql("SELECT is_free, bytes, device_id FROM alloc ORDER BY start_ns") == [
        (0, 4096, 1),
        (0, 1000, 1),
        (0, 64, None),
        (1, 1000, 1),
    ]
    assert run.sql("SELECT name, tid = process_id FROM overhead") == [("cupti_resource", 1)]
    assert run.sql(
        "SELECT d.device_id, g.name, architecture, compute_units, memory_bytes, clock_hz "
        "FROM devices d JOIN gpus g USING (gpu_index) WHERE d.device_id = 1"
    ) == [(1, "Stand-in GPU", "sm_90", 132, 80 << 30, 1_980_000_000)]
    assert not losses(run)


def test_a_call_is_logged_once_and_its_work_lies_on_the_same_clock(record_as_anyone):
    run = record_as_anyone(program("cuda/cuda_scenes"), "all-kinds").succeeded()
    calls = run.counts("runtime")
    assert (calls["cudaLaunchKernel"], calls["cuLaunchKernel"]) == (5, 1)
    assert calls["cudaStreamQuery"] == 1
    assert "cuMemAlloc_v2" not in calls and "cudaGetLastError" not in calls
    assert run.sql(
        "SELECT count(*) FROM kernel k JOIN runtime c ON c.row_id = k.launch_row_id, sync s "
        "WHERE s.waits_for = 'device' AND k.start_ns >= c.start_ns AND k.end_ns <= s.end_ns"
    ) == [(5,)]


@pytest.mark.parametrize("faults", ["", "split-ids"])
def test_gpu_time_hangs_under_the_stack_that_launched_it(record, faults):
    stacks = folded(play(record, "launches", 4, faults=faults).succeeded())
    assert weight_under(stacks, "main", "solve", "diffuse") == 4 * DIFFUSE_NS
    assert weight_under(stacks, "main", "rescale") == RESCALE_NS
    assert not weight_under(stacks, "solve", "rescale")
    assert not weight_under(stacks, "call_back") + weight_under(stacks, "take_callback")


def test_no_stacks_keeps_the_launches(record):
    run = play(record, "launches", 4, flags=["--no-stacks"]).succeeded()
    assert run.sql("SELECT count(*), count(stack_id) FROM runtime WHERE name LIKE '%Launch%'") == [
        (5, 0)
    ]


def test_memory_tells_who_allocated(record):
    run = play(record, "all-kinds").succeeded()
    on_gpu = next(row for row in run.rows("memory") if row.get("device_id") == 1)
    assert on_gpu["peak_bytes"] == 5096
    assert "make_buffer" in str(on_gpu["live_at_peak"])


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("how", ["nodes", "whole"])
def test_graph_replays_hang_under_their_capture(record, version, how):
    run = play(record, "graphs", 3, flags=["--cuda-graphs", how], version=version).succeeded()
    replay_ns = 2 * DIFFUSE_NS + RESCALE_NS
    stacks = folded(run)
    assert len(run.rows("graph-replays")) == 3
    assert weight_under(stacks, "capture_step") == sum(stacks.values()) == 3 * replay_ns
    assert not weight_under(folded(run, "--graphs", "launch"), "capture_step")
    assert not losses(run).keys() - {"graph-kernels-hidden"}
    if how == "nodes":
        assert run.counts("kernel") == {DIFFUSE: 6, RESCALE: 3}
        assert weight_under(stacks, "solve", "diffuse") == 6 * DIFFUSE_NS
    else:
        assert run.sql("SELECT duration_ns FROM graph") == [(replay_ns,)] * 3
        assert not run.counts("kernel")


def test_threads_that_fill_many_buffers_lose_nothing(record):
    run = play(record, "threads", 6000).succeeded()
    assert (
        run.sql(
            "SELECT count(*) FROM kernel k JOIN runtime c ON c.row_id = k.launch_row_id "
            "GROUP BY c.tid"
        )
        == [(6000,)] * 4
    )
    assert not losses(run)


def test_the_launch_decides_whether_work_is_in_the_window(record):
    run = play(record, "window", flags=["--capture-range", "api"]).succeeded()
    assert run.counts("kernel") == {DIFFUSE: 2}
    assert run.counts("runtime") == {
        "cudaProfilerStart": 1,
        "cudaLaunchKernel": 2,
        "cudaProfilerStop": 1,
    }
    assert len(play(record, "window").counts("kernel")) == 3


def test_a_forked_child_does_not_flush_its_parent(record):
    run = play(record, "forks").succeeded()
    assert run.stdout == "child 3\n"
    assert run.counts("kernel") == {DIFFUSE: 5, RESCALE: 1}
    assert not losses(run)


def test_work_before_an_exec_is_kept(record):
    run = play(record, "execs").succeeded()
    assert run.counts("kernel") == {DIFFUSE: 7, RESCALE: 1}
    assert not losses(run)
    assert weight_under(folded(run), "execs", "diffuse") == 5 * DIFFUSE_NS


def test_a_killed_program_keeps_what_was_flushed_in_time(record):
    run = play(record, "lingers")
    assert run.status == 128 + signal.SIGKILL
    assert run.counts("kernel") == {DIFFUSE: 5}
    assert losses(run)["gpu-work-cut-off"] == 1


@pytest.mark.parametrize(
    ("scene", "faults", "kept", "lost"),
    [
        (["launches", 99], "drops", 90, {"dropped-records": 10}),
        (["abandons"], "", 2, {"untimed-gpu-work": 1}),
        (["steals"], "", 2, {"launches-without-kernel": 3}),
        (["launches"], "no-allocations", 2, {"cupti-kind-refused": None}),
        (["launches"], "old-driver", 0, {"cupti-refused": None}),
        (["subscribes-first"], "", 0, {"cupti-in-use": None}),
    ],
)
def test_what_is_lost_is_counted(record, gpuscope, scene, faults, kept, lost):
    chosen = program("cuda/own/libcupti-stand-in.so")
    run = play(record, *scene, faults=faults, GPUSCOPE_CUPTI=str(chosen)).succeeded()
    assert sum(run.counts("kernel").values()) == kept
    assert losses(run).items() >= lost.items()
    assert "launches-without-kernel" not in losses(run).keys() - lost.keys()
    assert gpuscope.run("summary", run.path, "--strict").status != 0


def test_a_profiler_that_comes_second_is_turned_away(record):
    run = play(record, "subscribes").succeeded()
    assert run.stdout == "subscribe 39\n"
    assert run.counts("kernel") == {DIFFUSE: 3}


@pytest.mark.parametrize("chosen", ["/no/such/libcupti.so", "libm.so.6"])
def test_a_missing_cupti_is_explained(record, chosen):
    run = play(record, "launches", GPUSCOPE_CUPTI=chosen).succeeded()
    assert "GPUSCOPE_CUPTI" in run.quality()["cupti-missing"]["message"]


def test_the_real_cupti_without_a_driver_refuses_and_the_program_runs_on(record):
    cache = (BINARY.parent / "CMakeCache.txt").read_text()
    program("cuda/cuda_scenes")
    real = cache.split("GS_CUPTI_LIBRARY:INTERNAL=")[1].splitlines()[0]
    if os.path.exists("/dev/nvidiactl"):
        pytest.skip("this machine has a driver")
    run = play(record, "launches", GPUSCOPE_CUPTI=real).succeeded()
    assert "CUPTI_ERROR_" in run.quality()["cupti-refused"]["message"]


def test_devices_that_were_listed_too_early_are_asked_for_again(record):
    run = play(record, "launches", faults="late-devices").succeeded()
    assert run.sql("SELECT name FROM devices WHERE device_id = 1") == [("Stand-in GPU",)]


def test_cuda_can_be_left_out(record):
    assert not play(record, "launches", flags=["--trace", "markers"]).succeeded().counts("runtime")


def test_asking_for_cuda_in_vain_is_remarked_on(record):
    program("cuda/cuda_scenes")
    assert "cuda-unused" in record("true", flags=["--trace", "cuda"]).quality()
    assert "cuda-unused" not in record("true").quality()


@pytest.mark.large
def test_memory_does_not_grow_with_the_launches(record):
    short, long = (
        int(play(record, "floods", count, flags=["--no-stacks"]).succeeded().stdout.split()[1])
        for count in (300_000, 1_500_000)
    )
    assert long - short < 32 << 10  # KiB; the further records alone are 250 MB


@pytest.mark.parametrize(
    "flags",
    [
        ["--cuda-graphs", "some"],
        ["--sampling-period", "low"],
        ["--stalls", "--sampling-period", "short"],
        ["--stalls", "--sampling-period-exp", "4"],
        ["--stalls", "--sampling-period-exp", "32"],
        ["--stalls", "--trace", "markers"],
    ],
)
def test_bad_flags_stop_before_the_program_runs(record, flags):
    run = record("echo", "ran", flags=flags)
    assert run.status != 0 and not run.stdout
    assert any(flag in run.stderr for flag in flags if flag.startswith("--"))


def test_doctor_tells_of_cuda(gpuscope):
    rows = {row["key"]: row for row in gpuscope.rows("doctor")}
    assert rows["markers"]["status"] == "ready"
    if not os.path.exists("/dev/nvidiactl"):
        assert rows["cuda"]["status"] == rows["cuda.stalls"]["status"] == "off"
        assert rows["cuda"]["remedy"]


@pytest.mark.large
@pytest.mark.parametrize(("faults", "status"), [("", 0), ("drops", 1)])
def test_the_check_for_real_gpus_judges_the_example(record, faults, status):
    variables = stand_in(
        faults=faults,
        STAND_IN_CUBIN=str(program("cuda/cuda_heat.cubin")),
        GPUSCOPE_BINARY=str(BINARY),
        GPUSCOPE_EXAMPLE=str(program("cuda/cuda_heat")),
        PATH=f"{disassembler().parent}:{os.environ['PATH']}",
    )
    check = subprocess.run(
        [ROOT / "scripts" / "gpu_check.sh", record.folder / "results"],
        env=record.environment | variables,
        capture_output=True,
        text=True,
        check=False,
    )
    assert check.returncode == status, check.stdout + check.stderr
    assert "SKIPPED" not in check.stdout
    assert ("FAILED  kernels: diffuse" in check.stdout) == bool(faults)
