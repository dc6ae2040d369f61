"""Exports with unusual content, and answers that once misled. Each was worked out by hand."""

import pytest
from support import nsys_export as nsys
from support.compare import assert_has
from support.nsys_export import Export, alter
from support.runner import noted


@pytest.mark.parametrize("verb", ["overview", "stats", "gaps", "concurrency", "summary"])
def test_a_graph_launch_with_no_work_is_noted_by_every_verb_of_gpu_work(gpuscope, write, verb):
    export = Export()
    export.call("cudaGraphLaunch_v10000", 10, 20, correlation=1)
    export.graph(30, 40, correlation=1)
    export.call("cudaGraphLaunch_v10000", 50, 60, correlation=2)
    export.call("cuGraphLaunch", 52, 58, correlation=2)
    assert noted(gpuscope.quality(verb, write(export)), "graph-launches-unrecorded") == 1


def test_a_range_that_only_overlaps_is_no_parent(gpuscope, write):
    export = Export()
    export.nvtx("prefetch", 50, 300, event_type=60)
    export.nvtx("step", 100, 1000)
    export.nvtx("forward", 200, 900)
    export.launch("k", 500, 2000, 2100)
    row = gpuscope.row("stats", write(export), "--type", "kernel", "--group-by", "nvtx-path")
    assert row["nvtx_path"] == "step/forward"


def test_a_sync_gets_its_contexts_device_in_a_process_with_two(gpuscope, write):
    export = Export()
    export.kernel("a", 10, 20, device=0, context=1)
    export.kernel("b", 10, 20, device=1, context=2)
    export.sync(15, 25, device=0, context=2)
    assert gpuscope.row("inspect", write(export), "sync:1")["device_id"] == 1


def test_a_call_with_no_end_has_no_duration(gpuscope, write):
    export = Export()
    export.call("cudaMalloc", 1000, 2000)
    export.call("cudaMalloc", 3000, None)
    envelope = gpuscope.envelope("stats", write(export))
    assert_has(envelope["data"]["rows"], [{"count": 1, "min_ns": 1000}])
    assert noted(envelope["quality"], "untimed") == 1


def test_page_migrations_are_tied_to_nothing(gpuscope, write):
    export = Export()
    export.call("cuInit", 1, 2, correlation=0)
    for start in (10, 30):
        export.memcpy(start, start + 5, copy_kind=11, correlation=0)
    path = write(export)
    assert_has(gpuscope.row("correlate", path, "memcpy:1"), correlation_found=False, events=[])
    assert "launch_row_id" not in gpuscope.row("inspect", path, "memcpy:1")
    assert gpuscope.quality("summary", path) == []


def test_a_reused_id_gives_one_launch_delay(gpuscope, write):
    export = Export()
    for called, start in ((100, 120), (1000, 1500)):
        export.call("cudaLaunchKernel", called, called + 10, correlation=5)
        export.kernel("k", start, start + 10, correlation=5)
    path = write(export)
    for verb in ("inspect", "correlate"):
        assert gpuscope.row(verb, path, "kernel:2")["launch_delay_ns"] == 490


def test_rows_that_name_no_process_add_no_device(gpuscope, write):
    export = Export()
    export.launch("k", 10, 2000, 2100)
    path = write(export)
    alter(path, f"UPDATE {nsys.KERNEL} SET globalPid = NULL")
    scopes = gpuscope.data("info", path)["trace_map"]["devices"]["logical_scopes"]
    assert_has(scopes, [{"process_id": nsys.PID, "device_id": 0}])


def test_no_process_is_guessed_where_two_are_possible(gpuscope, write):
    export = Export()
    for pid in (7, 7, 8):
        export.kernel("k", 10, 20, pid=pid)
    path = write(export)
    alter(path, f"UPDATE {nsys.KERNEL} SET globalPid = NULL WHERE rowid = 2")
    envelope = gpuscope.envelope("inspect", path, "kernel:2")
    assert "process_id" not in envelope["data"]["rows"][0]
    assert noted(envelope["quality"], "process-unknown") == 1


def test_damage_among_scheduling_events_is_reported(gpuscope, write):
    export = Export()
    export.kernel("k", 10, 20)
    path = write(export)
    rows = "WITH n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 9000) SELECT i FROM n"
    alter(
        path,
        "DROP TABLE IF EXISTS SCHED_EVENTS; VACUUM; CREATE TABLE SCHED_EVENTS (start INTEGER);"
        f"INSERT INTO SCHED_EVENTS {rows}",
    )
    path.write_bytes(path.read_bytes()[:-4096] + bytes(4096))
    assert noted(gpuscope.quality("summary", path), "damaged-source") == 1
    assert gpuscope.error("summary", path, "--strict")["code"] == "input.damaged"


def test_time_outside_the_trace_is_not_idle(gpuscope, write):
    export = Export()
    export.kernel("a", 100, 200)
    export.kernel("a", 300, 400)
    data = gpuscope.data("gaps", write(export), "--from", "@150", "--to", "1s")
    assert_has(data["auxiliary"]["devices"], [{"busy_ns": 150, "idle_ns": 100, "span_ns": 250}])


def test_a_cut_off_file_claims_no_idle_time(gpuscope, write):
    export = Export()
    for step in range(5000):
        export.kernel("a", 100 + 10 * step, 105 + 10 * step)
    path = write(export)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    (device,) = gpuscope.rows("overview", path)
    assert device["busy_ns"] > 0
    assert (device["idle_ns"], device["busy_ratio"]) == (None, None)


def test_host_events_do_not_push_gpu_rows_past_the_limit(gpuscope, write):
    export = Export()
    export.kernel("k", 10, 20)
    export.osrt("poll", 1, 10_000)
    path = write(export)
    first = ("--sort", "max", "--limit", 1)
    assert gpuscope.row("stats", path, *first)["name"] == "k"
    assert gpuscope.row("stats", path, *first, "--type", "kernel,osrt")["name"] == "poll"


def test_the_step_after_a_gap_looks_at_that_process_alone(gpuscope, write):
    export = Export()
    export.kernel("a", 10, 20, pid=7)
    export.kernel("a", 5_000_000, 5_000_010, pid=7)
    export.kernel("b", 10, 5_000_010, pid=8, device=1)
    (step,) = gpuscope.envelope("gaps", write(export))["meta"]["next_steps"]
    assert step["command"].endswith("--from @20 --to @5000000 --process 7")


def test_clean_leaves_what_it_did_not_make(gpuscope, tmp_path):
    folder = tmp_path / "mine.gpuscope"
    (folder / "notes").mkdir(parents=True)
    kept = [folder / "notes" / "thesis.txt", folder / "todo.txt"]
    for path in (*kept, folder / "events.part"):
        path.write_text("text")
    assert gpuscope.data("clean", folder)["files"] == 1
    assert sorted(path for path in folder.rglob("*") if path.is_file()) == kept
