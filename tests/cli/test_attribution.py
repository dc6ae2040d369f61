"""Which ranges own which GPU work. Every answer here was worked out by hand."""

import pytest
from support import nsys_export as nsys
from support.compare import assert_has
from support.nsys_export import Export
from support.runner import noted


def paths(gpuscope, path, *flags):
    rows = gpuscope.rows("stats", path, "--type", "kernel,graph", "--group-by", "nvtx-path", *flags)
    return {row["name"]: row["nvtx_path"] for row in rows}


def test_work_belongs_to_the_ranges_around_its_launch_not_around_its_run(gpuscope, write):
    export = Export()
    export.nvtx("launching", 10, 20)
    export.nvtx("running", 100, 300)
    export.launch("at the start", 10, 150, 160)
    export.launch("at the end", 19, 160, 170)
    export.launch("straddling", 20, 170, 180)
    assert paths(gpuscope, write(export)) == {
        "at the start": "launching",
        "at the end": "launching",
        "straddling": "__no_nvtx__",
    }


def test_processes_may_use_the_same_correlation_ids(gpuscope, write):
    export = Export()
    for pid in (100, 200):
        export.nvtx(f"range {pid}", 10, 20, pid=pid)
        export.launch(f"kernel {pid}", 11, 30, 40, pid=pid)
    path = write(export, omit=[nsys.CONTEXTS])
    assert paths(gpuscope, path) == {"kernel 100": "range 100", "kernel 200": "range 200"}


def test_threads_that_differ_only_above_16_bits_are_told_apart(gpuscope, write):
    export = Export()
    export.nvtx("step", 10, 20, tid=5)
    export.launch("a", 11, 30, 40, tid=5 + (1 << 16))
    assert paths(gpuscope, write(export)) == {"a": "__no_nvtx__"}


def test_launches_from_another_thread_are_noted_and_owned_on_request(gpuscope, write):
    export = Export()
    export.nvtx("step", 10, 100)
    export.nvtx("own", 5, 30, tid=101)
    export.launch("in its own range", 20, 200, 210, tid=101)
    export.launch("backward", 50, 210, 230, tid=101)
    export.launch("another process", 50, 210, 230, pid=200)
    path = write(export)

    envelope = gpuscope.envelope("slices", path, "--name", "step")
    assert envelope["data"]["rows"][0]["attributed_kernel_ns"] == 0
    assert noted(envelope["quality"], "other-thread-launches")
    row = gpuscope.row("slices", path, "--name", "step", "--any-thread")
    assert row["attributed_kernel_ns"] == 30
    assert paths(gpuscope, path, "--any-thread") == {
        "in its own range": "own",
        "backward": "step",
        "another process": "__no_nvtx__",
    }


def test_of_ranges_that_start_together_the_longer_is_the_parent(gpuscope, write):
    export = Export()
    export.nvtx("in/ner", 10, 20)
    export.nvtx("out\\er", 10, 50)
    export.nvtx("next", 20, 30)
    export.launch("a", 11, 60, 70)
    export.launch("b", 21, 70, 80)
    assert paths(gpuscope, write(export)) == {"a": r"out\\er/in\/ner", "b": r"out\\er/next"}


def test_very_deep_nesting_keeps_every_owner(gpuscope, write):
    export = Export()
    for depth in range(600):
        export.nvtx("r", 10 + depth, 5000 - depth)
    export.launch("a", 2000, 6000, 6007)
    path = write(export)
    assert_has(gpuscope.row("slices", path, "--aggregate"), instances=600, attributed_total_ns=4200)
    assert gpuscope.row("inspect", path, "kernel:1")["nvtx_context"]["range_id"] == "nvtx:600"


def test_an_unfinished_range_owns_its_launches_but_has_no_percentile(gpuscope, write):
    export = Export()
    export.nvtx("step", 10, 20)
    export.launch("a", 11, 30, 40)
    export.nvtx("step", 50, None)
    export.launch("a", 51, 60, 1060)
    row = gpuscope.row("slices", write(export), "--aggregate")
    assert_has(row, instances=2, attributed_total_ns=1010, p50_ns=10.0, p99_ns=10.0)


def test_pytorch_suffixes_stay_out_of_groups_but_match_patterns(gpuscope, write):
    names = ["aten::mm, op_id = 7", "aten::mm, seq = 3, op_id = 8, sizes = [[2, 3], [3, 4]]"]
    export = Export()
    for index, name in enumerate(names):
        export.nvtx(name, 100 * index + 10, 100 * index + 20)
        export.launch("a", 100 * index + 11, 100 * index + 30, 100 * index + 40)
    path = write(export)
    assert_has(gpuscope.row("stats", path, "--type", "nvtx"), name="aten::mm", count=2)
    assert [row["name"] for row in gpuscope.rows("search", path, "--name", "aten::mm")] == names
    row = gpuscope.row("search", path, "--type", "kernel", "--nvtx", "*op_id = 8*", "--with-nvtx")
    assert_has(row, row_id="kernel:2", nvtx_context={"iter_index": 1})


def test_a_whole_graph_replay_is_gpu_work_of_the_range_that_launched_it(gpuscope, write):
    export = Export()
    export.nvtx("decode", 10, 40)
    export.call("cudaGraphLaunch_v10000", 11, 15, 1)
    export.graph(100, 400, graph=5, correlation=1)
    export.call("cudaGraphLaunch_v10000", 21, 25, 2)
    path = write(export)

    assert paths(gpuscope, path) == {"graph:5": "decode"}
    assert_has(gpuscope.row("slices", path), attributed_graph_ns=300, attributed_graph_count=1)
    assert gpuscope.row("slices", path, "--aggregate")["attributed_total_ns"] == 300
    assert gpuscope.row("concurrency", path)["union_busy_ns"] == 300
    assert gpuscope.envelope("summary", path)["trace_span"] == {"origin_ns": 11, "span_ns": 389}
    assert noted(gpuscope.quality("summary", path), "graph-launches-unrecorded") == 1
    for flags in ((), ("--type", "kernel")):
        assert noted(gpuscope.quality("stats", path, *flags), "graph-kernels-hidden") == 1


@pytest.mark.parametrize(
    ("kernel_start", "launcher"),
    [(5, "runtime:2"), (50, "runtime:2"), (100, "runtime:3"), (500, "runtime:3")],
)
def test_the_launcher_among_calls_that_share_an_id(gpuscope, write, kernel_start, launcher):
    export = Export()
    export.call("cuLaunchKernel", 12, 18, 1, eventClass=nsys.DRIVER_CALL)
    export.call("cudaLaunchKernel_v7000", 10, 20, 1)
    export.call("cudaLaunchKernel_v7000", 100, 110, 1)
    export.kernel("a", kernel_start, kernel_start + 10, correlation=1)
    assert gpuscope.row("inspect", write(export), "kernel:1")["launch_row_id"] == launcher


def test_correlation_ids_use_all_32_bits(gpuscope, write):
    export = Export()
    for index, correlation in enumerate((1, 2**31 + 1, 2**32 - 2)):
        export.call("cudaLaunchKernel", 10 + index, 11 + index, correlation)
        export.kernel("a", 50, 60, correlation=correlation)
    rows = gpuscope.rows("inspect", write(export), "kernel:1", "kernel:2", "kernel:3")
    assert [row["launch_row_id"] for row in rows] == ["runtime:1", "runtime:2", "runtime:3"]
