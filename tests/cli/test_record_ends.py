"""Where a recording and its unfinished ranges end, and the first look at one with no GPU work."""

import os
import signal
import subprocess
import time

import pytest
from support.recording import program
from support.schemas import validate

SPANS = "SELECT name, start_ns, start_ns + duration_ns, unfinished FROM nvtx"


def spans(run):
    return {name: rest for name, *rest in run.sql(SPANS)}


@pytest.mark.parametrize(
    "steps",
    [
        "push=open start=async ranges=1 exec push=later pop",
        "fork push=open start=async ranges=1 exit=0 done push=later pop",
        "threads=1 push=open ranges=1 done push=later pop",
    ],
)
def test_an_open_range_ends_with_its_thread_or_image(record, steps):
    run = record(program("scripted"), *steps.split()).succeeded()
    found = spans(run)
    left_open = found.keys() - {"tick", "later"}
    for name in left_open:
        _, end, unfinished = found[name]
        assert unfinished == 1 and found["tick"][1] <= end <= found["later"][0]
    assert (
        run.quality()["unfinished-ranges"]["count"]
        == len(left_open)
        == steps.count("=open") + ("async" in steps)
    )
    timed = {row["name"] for row in run.rows("stats", "--type", "nvtx")}
    assert timed == {"tick", "later"}


def test_last_gives_up_what_was_abandoned_long_before(record):
    steps = "push=early exec push=whole sleep=400 push=late pop"
    run = record(program("scripted"), *steps.split(), flags=["--last", "300ms"]).succeeded()
    assert "whole" in run.counts("nvtx") and "early" not in run.counts("nvtx")


def test_a_completed_recording_ends_when_its_launcher_was_killed(record):
    process = record.start(
        program("scripted"),
        "push=open",
        "pid",
        "read",
        stdin=subprocess.PIPE,
        start_new_session=True,
    )
    process.stdout.readline()
    os.killpg(process.pid, signal.SIGKILL)
    run = record.finish(process)
    killed_by = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    start, end, unfinished = spans(run)["open"]
    assert unfinished == 1 and start <= end <= killed_by


BUSY = "i=0; while [ $i -lt 60000 ]; do i=$((i+1)); done"


def test_the_overview_of_a_run_with_no_gpu_work(record):
    script = BUSY + '; exec "$0" push=load sleep=20 pop ranges=3'
    run = record("sh", "-c", script, program("scripted")).succeeded()
    outcome = record.gpuscope.run("overview", run.path, "--format", "json")
    validate(outcome.stdout)
    overview = record.gpuscope.data("overview", run.path)
    ranges = overview["auxiliary"]["top_ranges"]
    assert [(row["name"], row["count"]) for row in ranges] == [("load", 1), ("tick", 3)]
    hottest = [row for row in run.rows("flame", "--limit", "5") if row["self"]]
    assert overview["auxiliary"]["top_functions"] == hottest != []
    ((first, last),) = run.sql("SELECT min(start_ns), max(start_ns + duration_ns) FROM cpu_sample")
    assert overview["wall_ns"] >= last - first
    shown = record.gpuscope.run("overview", run.path, "--format", "table").stdout.decode()
    assert all(words in shown for words in ("Hottest functions", "Top ranges", "gpuscope flame"))
    assert "gpuscope stats" in record.gpuscope.error("slices", run.path)["hint"]
