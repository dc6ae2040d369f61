"""What counts as an event, and what it is called."""

import pytest
from support import nsys_export as nsys
from support.compare import assert_has
from support.nsys_export import NO_ID, Export, alter, global_id
from support.nsys_samples import MS, training_run
from support.queries import ONE_OF_EACH
from support.reference import check, read_nsys
from support.runner import noted


def test_an_event_that_ends_before_it_starts_is_left_out_and_counted(gpuscope, write):
    export = Export()
    export.kernel("a", 100, 200)
    export.kernel("a", 900, 800)
    export.call("cudaFree", 150, 140)
    path = write(export)
    assert_has(gpuscope.row("stats", path), count=1, total_ns=100)
    assert gpuscope.row("inspect", path, "kernel:2")["excluded"]
    assert noted(gpuscope.quality("summary", path), "ends-before-start") == 2
    assert noted(gpuscope.quality("stats", path, "--type", "kernel"), "ends-before-start") == 1


@pytest.mark.parametrize(("low", "high", "count"), [(50, 51, 1), (49, 50, 0), (51, 60, 0)])
def test_a_window_holds_an_instant_at_its_start_but_not_its_end(gpuscope, write, low, high, count):
    export = Export()
    export.kernel("a", 50, 50)
    window = ("--from", f"@{low}", "--to", f"@{high}")
    assert gpuscope.data("stats", write(export), *window)["total_events"] == count


def test_percentiles_are_nearest_rank_and_means_round_half_to_even(gpuscope, write):
    export = Export()
    for duration in range(1, 101):
        export.kernel("hundred", 1000 * duration, 1001 * duration)
    export.kernel("two", 1, 4)
    export.kernel("two", 5, 9)
    hundred, two = gpuscope.rows("stats", write(export))
    assert_has(hundred, p50_ns=50, p95_ns=95, p99_ns=99, avg_ns=50)
    assert_has(two, p50_ns=3, p95_ns=4, avg_ns=4)


def test_durations_of_every_size_are_exact(gpuscope, write):
    export = Export()
    for power in range(50):
        for step in (-1, 0, 1):
            export.kernel("a", 10, 10 + 2**power + step)
    for edge in (10, 32, 316, 31623, 31622776, 10**9):
        export.kernel("b", 10, 10 + edge)
        export.kernel("b", 10, 9 + edge)
    export.memcpy(10, 10 + 2**40, size=2**45 + 1)
    path = write(export)
    asked = ["stats --hist", "stats --from 5 --to 100s", "search --sort duration", "concurrency"]
    check(gpuscope, path, read_nsys(path), asked)


def test_a_window_clips_bytes_with_time(gpuscope, write):
    export = Export()
    export.memcpy(100, 400, size=1000)
    row = gpuscope.row("stats", write(export), "--from", "@0", "--to", "@200")
    assert_has(row, total_ns=100, bytes_total=333, gbps=3.33)


def test_gpu_time_and_waiting_have_percentages_of_their_own(gpuscope, trace):
    rows = gpuscope.rows("stats", trace)
    classes = list(dict.fromkeys(row["time_class"] for row in rows))
    assert classes == ["gpu", "sync", "runtime", "osrt", "nvtx"]
    for name in classes:
        shares = [row["percentage"] for row in rows if row["time_class"] == name]
        assert sum(shares) == pytest.approx(100)


def test_a_sync_is_named_after_its_call_or_else_its_ids(gpuscope, write):
    export = Export()
    export.call("cudaEventQuery_v3020", 10, 20, 1)
    export.sync(10, 20, sync_type=4, correlation=1)
    for start, (stream, event) in enumerate([(NO_ID, NO_ID), (7, NO_ID), (NO_ID, 3), (7, 3)], 30):
        export.sync(start, 50, sync_type=1, stream=stream, event=event)
    envelope = gpuscope.envelope("search", write(export), "--type", "sync")
    assert [(row["name"], row.get("stream_id")) for row in envelope["data"]["rows"]] == [
        ("cudaEventQuery", 7),
        ("cudaDeviceSynchronize", None),
        ("cudaStreamSynchronize", 7),
        ("cudaEventSynchronize", None),
        ("cudaStreamWaitEvent", 7),
    ]
    assert noted(envelope["quality"], "sync-name-guessed") == 4


def test_a_sync_shows_the_work_it_waited_for(gpuscope, write):
    export = Export()
    export.launch("done before", 10, 20, 30)
    export.launch("awaited", 40, 50, 200)
    export.launch("other stream", 42, 50, 190, stream=8)
    export.launch("other process", 42, 50, 190, pid=200)
    export.call("cudaStreamSynchronize_v3020", 100, 210, 50)
    export.sync(101, 205, correlation=50)
    export.launch("later", 300, 310, 320)
    row = gpuscope.row("correlate", write(export), "sync:1")
    assert [event["name"] for event in row["auxiliary"]["awaited_events"]] == ["awaited"]


def test_marks_are_found_but_have_no_statistics(gpuscope, write):
    export = Export()
    export.launch("a", 10, 20, 30)
    export.nvtx("here", 10, None, nsys.MARK)
    export.nvtx("a thread's name", 11, None, nsys.NAMES_THREAD)
    path = write(export)
    assert_has(gpuscope.row("search", path, "--type", "nvtx"), name="here", duration_ns=0)
    assert gpuscope.rows("stats", path, "--type", "nvtx") == []
    assert gpuscope.rows("slices", path) == []
    assert gpuscope.row("inspect", path, "nvtx:2")["name"] == "a thread's name"
    assert not noted(gpuscope.quality("summary", path), "unfinished-ranges")


def test_the_rarer_kinds_equal_the_reference(gpuscope, write):
    export = training_run()
    export.cuda_event(3 * MS, event=4, correlation=2)
    export.cuda_event(0, event=5)
    for number in range(10):
        export.on_host(nsys.OVERHEAD, 2 * MS, 3 * MS + number, overheadType=number)
    export.on_host(nsys.GRAPH_NODE, 2 * MS, 2 * MS, graphNodeId=2**33, originalGraphNodeId=3)
    for event_class in (94, 95, 96):
        export.on_host(nsys.GRAPH_EVENT, 4 * MS, 4 * MS, eventClass=event_class, graphId=2)
    path = write(export)
    asked = ["search", "inspect cuda_event:1 overhead:3 overhead:10 graph_node:1 graph_event:2"]
    check(gpuscope, path, read_nsys(path), asked)
    assert noted(gpuscope.quality("summary", path), "untimed", "cuda_event") == 1


def test_inspect_shows_a_sample_with_its_stack(gpuscope, trace):
    row = gpuscope.row("inspect", trace, "cpu_sample:2")
    assert_has(row, start_ns=11 * MS + 100, cpu=3, pid=100, tid=100, global_tid=global_id(100, 100))
    frames = [
        {"depth": depth, "symbol": symbol, "module": "/usr/bin/app", "unresolved": False}
        for depth, symbol in enumerate(["leaf", "caller", "main"])
    ]
    assert_has(row["callchain"], frames)


def test_inspect_shows_columns_outside_the_model(gpuscope, trace):
    alter(
        trace,
        f"ALTER TABLE {nsys.KERNEL} ADD COLUMN remark TEXT DEFAULT 'none';"
        f"UPDATE {nsys.KERNEL} SET remark = 'slow' WHERE rowid = 2",
    )
    first, second = gpuscope.rows("inspect", trace, "kernel:1", "KERNEL:2")
    assert_has(first["source"], remark="none", localMemoryPerThread=0, streamId=7)
    assert_has(second["source"], remark="slow", streamId=8)


def test_row_ids_are_rowids_even_after_rows_were_deleted(gpuscope, trace):
    alter(trace, f"DELETE FROM {nsys.KERNEL} WHERE rowid IN (1, 4)")
    rows = gpuscope.rows("search", trace, "--type", "kernel")
    assert [row["row_id"] for row in rows] == ["kernel:2", "kernel:3", "kernel:5", "kernel:6"]
    absent = {"type": "not_found", "key": "kernel:4", "row_id": "kernel:4"}
    rows = gpuscope.rows("inspect", trace, "kernel:4", "kernel:5", "graph:1")
    assert_has(rows, [absent, {"short_name": "gemm"}, {"type": "not_found"}])
    assert_has(gpuscope.row("correlate", trace, "kernel:4"), correlation_found=False, events=[])


def test_text_that_is_not_utf8_is_repaired_and_noted(gpuscope, write):
    export = Export()
    export.kernel(b"a\xff\x01z", 10, 20)
    envelope = gpuscope.envelope("stats", write(export))
    assert envelope["data"]["rows"][0]["name"] == "a\ufffd\x01z"
    assert noted(envelope["quality"], "repaired-text")


@pytest.mark.parametrize("page_size", [512, 1024, 8192, 65536])
def test_long_names_survive_every_page_size(gpuscope, write, page_size):
    name = "".join(f"part{number}::" for number in range(9000))
    export = Export()
    export.nvtx(name, 5, 15)
    export.launch(name, 10, 20, 30)
    rows = gpuscope.rows("stats", write(export, page_size=page_size), "--type", "kernel,nvtx")
    assert [row["name"] == name for row in rows] == [True, True]


EVENT_TABLES = (
    nsys.KERNEL,
    nsys.MEMCPY,
    nsys.MEMSET,
    nsys.SYNC,
    nsys.RUNTIME,
    nsys.OSRT,
    nsys.NVTX,
)


@pytest.mark.parametrize("how", ["omit", "empty"])
@pytest.mark.parametrize("table", [*EVENT_TABLES, nsys.CONTEXTS, "PROCESSES", "META_DATA_EXPORT"])
def test_any_table_may_be_missing_or_empty(gpuscope, write, table, how):
    path = write(training_run(), **{how: [table]})
    asked = ["summary", "stats", "search --with-nvtx", "timeline --interval 1ms", "concurrency"]
    if table not in (nsys.NVTX, nsys.RUNTIME):
        asked.append("slices")
    check(gpuscope, path, read_nsys(path), [*asked, "gaps"])


def test_an_export_with_no_events_answers_with_no_rows(gpuscope, write):
    path = write(Export())
    for query in ("summary", "stats", "search", "gaps", "concurrency", "timeline --interval 1ms"):
        verb, *flags = query.split()
        assert_has(gpuscope.envelope(verb, path, *flags), trace_span=None, data={"rows": []})
    gpuscope.run(path).succeeded()


def test_columns_of_newer_versions_may_be_missing(gpuscope, write):
    newer = ("mangledName", "greenContextId", "graphId", "graphNodeId", "callchainId", "textId")
    omit = [f"{table}.{column}" for table in EVENT_TABLES for column in newer]
    path = write(training_run(), omit=omit)
    asked = [query for query in ONE_OF_EACH if "cpu_sample" not in query]
    check(gpuscope, path, read_nsys(path), [*asked, "stats --group-by mangled"])
    assert gpuscope.data("stats", path, "--group-by", "mangled")["mangled_axis_fallback"] is True


@pytest.mark.parametrize("pids", [(100,), (100, 200)])
def test_gpu_rows_with_no_process_take_that_of_their_context(gpuscope, write, pids):
    asked = ["stats --group-by device", "slices", "concurrency"]
    whole = write(training_run(pids), "whole.sqlite")
    omit = [f"{table}.globalPid" for table in (nsys.KERNEL, nsys.MEMCPY, nsys.MEMSET, nsys.SYNC)]
    check(gpuscope, write(training_run(pids), omit=omit), read_nsys(whole), asked)


def test_events_with_no_name_get_a_placeholder(gpuscope, write):
    export = Export()
    export.kernel("a", 10, 20, shortName=999, demangledName=999)
    export.call("a", 30, 40, nameId=999)
    export.nvtx(None, 50, 60)
    names = [row["name"] for row in gpuscope.rows("search", write(export))]
    assert names[:2] == ["<anonymous kernel>", "<unknown runtime>"]
    assert names[2].startswith("<unnamed")
