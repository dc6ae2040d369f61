"""Wrong, damaged and busy files get salvage or a clear error, and are never changed."""

import gzip
import os
import random
import sqlite3
from contextlib import closing

import pytest
from support import nsys_export as nsys
from support.nsys_export import alter
from support.nsys_samples import training_run, write_repeated_steps
from support.public_data import SAXPY, nsys_file
from support.queries import ONE_OF_EACH
from support.runner import error_text, noted, notes

STEPS = 3000
WRONG_FILES = {
    "empty": (b"", "input.empty"),
    "text": (b"Generating '/tmp/report.qdstrm'\n" * 50, "input.unknown-format"),
    "noise": (random.Random(1).randbytes(8192), "input.unknown-format"),
    "gzip": (gzip.compress(b"hello"), "input.unknown-format"),
    "header": (b"SQLite format 3\0" + b"\xff" * 4080, "input.corrupt"),
}


def assert_refused(gpuscope, path, code, *flags):
    error = gpuscope.error("stats", path, *flags)
    assert error["code"] == code
    assert path.name in error_text(error)
    assert error["hint"]


@pytest.mark.parametrize("name", WRONG_FILES)
def test_a_wrong_file_is_refused_by_name_with_a_next_step(gpuscope, inputs, name):
    content, code = WRONG_FILES[name]
    path = inputs / f"{name}.sqlite"
    path.write_bytes(content)
    assert_refused(gpuscope, path, code)


def test_a_missing_file(gpuscope, inputs):
    assert_refused(gpuscope, inputs / "absent.sqlite", "input.not-found")
    assert list(inputs.iterdir()) == []


def test_a_database_of_something_else(gpuscope, inputs):
    path = alter(inputs / "shop.sqlite", "CREATE TABLE orders (id, price)")
    assert_refused(gpuscope, path, "input.unknown-format")


def test_a_folder_of_something_else(gpuscope, inputs):
    (inputs / "notes.txt").write_text("hello")
    assert_refused(gpuscope, inputs, "input.unknown-format")


def test_a_pipe_is_refused_without_waiting_for_a_writer(gpuscope, inputs):
    os.mkfifo(inputs / "pipe.sqlite")
    assert gpuscope.error("stats", inputs / "pipe.sqlite")["code"].startswith("input.")


@pytest.mark.parametrize(
    "name", ["run", "run.json", "a b?c#d%20'e.sqlite", "file:x.sqlite", "é.db"]
)
def test_an_export_is_told_by_content_whatever_its_name(gpuscope, trace, name):
    trace.rename(trace.with_name(name))
    envelope = gpuscope.envelope("stats", name, "--type", "kernel", cwd=trace.parent)
    assert envelope["trace"]["path"] == name
    assert envelope["data"]["total_events"] == 6


@pytest.fixture
def steps(inputs):
    """The kernels are the last table of this file to be filled."""
    return write_repeated_steps(inputs / "steps.sqlite", STEPS)


def salvaged_kernels(envelope):
    """Checks that each kernel is one of the original's, and gives their number."""
    for row in envelope["data"]["rows"]:
        number = int(row["row_id"].partition(":")[2])
        assert (row["start_ns"], row["duration_ns"]) == (9000 + 10000 * number, 3000)
    return envelope["data"]["total_matched"]


def says_damaged(envelope):
    return any(notes(envelope.get("quality", []), code) for code in ("cut-off", "damaged-source"))


ALL_KERNELS = ("--type", "kernel", "--limit", 0)


@pytest.mark.parametrize("lost_bytes", [1, 4096, 30_000])
def test_a_cut_off_file_gives_what_is_whole_and_says_so(gpuscope, steps, lost_bytes):
    os.truncate(steps, steps.stat().st_size - lost_bytes)
    for _ in ("importing", "from the cache"):
        envelope = gpuscope.envelope("search", steps, *ALL_KERNELS)
        assert STEPS // 2 < salvaged_kernels(envelope) <= STEPS
        assert says_damaged(envelope)
        assert_refused(gpuscope, steps, "input.damaged", "--strict")


@pytest.mark.parametrize("kept_bytes", [10, 99, 100, 4096, 5000, 40_000, 200_000])
def test_a_file_cut_anywhere_is_never_passed_off_as_whole(gpuscope, steps, kept_bytes):
    os.truncate(steps, kept_bytes)
    outcome = gpuscope.run("search", steps, *ALL_KERNELS)
    if outcome.status:
        assert outcome.envelope["error"]["code"].startswith("input.")
    else:
        assert salvaged_kernels(outcome.envelope) < STEPS
        assert says_damaged(outcome.envelope)


def test_a_wiped_page_costs_only_its_own_rows(gpuscope, steps):
    with steps.open("r+b") as file:
        file.seek(-10 * 4096, os.SEEK_END)
        file.write(bytes(4096))
    envelope = gpuscope.envelope("search", steps, *ALL_KERNELS)
    assert STEPS - 150 < salvaged_kernels(envelope) < STEPS
    assert noted(envelope["quality"], "damaged-source")
    assert_refused(gpuscope, steps, "input.damaged", "--strict")


def test_strict_accepts_a_whole_file(gpuscope, trace):
    assert gpuscope.data("stats", trace, "--strict") == gpuscope.data("stats", trace)


@pytest.mark.parametrize("seed", range(6))
def test_scrambled_bytes_never_crash(gpuscope, write, seed):
    path, pick = write(training_run((100, 200)), page_size=512), random.Random(seed)
    content = bytearray(path.read_bytes())
    for _ in range(40):
        content[pick.randrange(len(content) // 2, len(content))] = pick.randrange(256)
    path.write_bytes(content)
    for query in ONE_OF_EACH:
        verb, *flags = query.split()
        outcome = gpuscope.run(verb, path, *flags)
        assert ("error" if outcome.status else "data") in outcome.envelope


def test_extreme_and_mistyped_values_never_crash(gpuscope, trace):
    alter(
        trace,
        f"""UPDATE {nsys.KERNEL} SET start = -9223372036854775807 WHERE rowid IN (1, 2);
        UPDATE {nsys.KERNEL} SET "end" = 9223372036854775807 WHERE rowid IN (2, 3);
        UPDATE {nsys.KERNEL} SET start = 'soon', shortName = x'00ff' WHERE rowid = 4;
        UPDATE {nsys.MEMCPY} SET bytes = 9223372036854775807, streamId = -1, deviceId = 1e30;
        UPDATE {nsys.RUNTIME} SET globalTid = NULL, correlationId = -5 WHERE rowid < 4""",
    )
    for query in ONE_OF_EACH:
        verb, *flags = query.split()
        outcome = gpuscope.run(verb, trace, *flags)
        assert ("error" if outcome.status else "data") in outcome.envelope


def test_a_cut_off_parquet_file_is_never_passed_off_as_whole(gpuscope, inputs):
    directory = inputs / "cut_pqtdir"
    directory.mkdir()
    for source in nsys_file(f"{SAXPY}_pqtdir").iterdir():
        (directory / source.name).write_bytes(source.read_bytes())
    os.truncate(directory / f"{nsys.KERNEL}.parquet", 4000)
    envelope = gpuscope.envelope("stats", directory, "--type", "kernel,memcpy")
    assert envelope["data"]["total_events"] == 15
    assert says_damaged(envelope)
    assert gpuscope.error("stats", directory, "--strict")["code"] == "input.damaged"


def kernel_count(gpuscope, path):
    return gpuscope.data("stats", path, "--type", "kernel")["total_events"]


def test_a_file_that_is_being_written_is_refused_until_it_is_done(gpuscope, trace):
    with closing(sqlite3.connect(trace, isolation_level=None)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        writer.execute(f"DELETE FROM {nsys.KERNEL} WHERE rowid = 1")
        assert_refused(gpuscope, trace, "input.locked")
        writer.execute("COMMIT")
    assert kernel_count(gpuscope, trace) == 5


def test_rows_that_are_still_in_the_write_ahead_log_count(gpuscope, trace):
    with closing(sqlite3.connect(trace, isolation_level=None)) as writer:
        writer.executescript("PRAGMA journal_mode=WAL; PRAGMA wal_autocheckpoint=0")
        for expected in (12, 24):
            writer.execute(f"INSERT INTO {nsys.KERNEL} SELECT * FROM {nsys.KERNEL}")
            assert kernel_count(gpuscope, trace) == expected


def snapshot(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_no_verb_changes_the_input_or_leaves_a_file_beside_it(gpuscope, trace, journal):
    alter(trace, f"PRAGMA journal_mode={journal}")
    before = snapshot(trace.parent)
    gpuscope.answers(trace, [*ONE_OF_EACH, "overview", "info", "prep", "clean"])
    assert snapshot(trace.parent) == before


def test_a_log_left_by_a_dead_writer_is_read_and_kept(gpuscope, trace, tmp_path):
    copy = tmp_path / "copy"
    copy.mkdir()
    with closing(sqlite3.connect(trace, isolation_level=None)) as writer:
        writer.executescript("PRAGMA journal_mode=WAL; PRAGMA wal_autocheckpoint=0")
        writer.execute(f"INSERT INTO {nsys.KERNEL} SELECT * FROM {nsys.KERNEL}")
        for name in (trace.name, f"{trace.name}-wal"):
            (copy / name).write_bytes(trace.with_name(name).read_bytes())
    before = snapshot(copy)
    assert kernel_count(gpuscope, copy / trace.name) == 12
    assert before.items() <= snapshot(copy).items()
