"""NVTX through NVIDIA's own headers, and ROCTx through stand-ins for both of AMD's libraries."""

import struct
import subprocess

import pytest
from support.recording import program

ROCTX_LIBRARIES = ["roctx64", "rocprofiler-sdk-roctx"]
PART_HEAD, CHUNK_HEAD, THREAD_RECORD = 48, 48, 8


def nvtx(record, *arguments, **options):
    return record(program("markers/nvtx_scenes"), *arguments, **options).succeeded()


def test_nvtx_ranges_marks_and_wide_texts(record_as_anyone):
    run = nvtx(record_as_anyone, "core")
    assert run.stdout.split("\n")[:5] == ["pushed 0 1 2", *(f"popped {n}" for n in (2, 1, 0, -1))]
    assert run.sql(
        "SELECT name, is_mark, style, tid = process_id, unfinished FROM nvtx ORDER BY start_ns"
    ) == [
        ("outer", 0, "push_pop", 1, 0),
        ("wide é€😀", 0, "push_pop", 1, 0),
        ("inner", 0, "push_pop", 1, 0),
        ("wide mark", 1, None, 1, 0),
        ("mark ex", 1, None, 1, 0),
        ("started wide", 0, "start_end", 1, 0),
        ("started ex", 0, "start_end", 1, 0),
        ("crossing", 0, "start_end", 1, 0),
        ("on worker", 1, None, 0, 0),
    ]
    assert run.sql("SELECT path FROM nvtx WHERE name = 'inner'") == [("outer/wide é€😀/inner",)]


def thread_names(run):
    """No verb shows them, so they are read as docs/recording-format.md describes."""
    part, at, names = (run.path / "main.gspart").read_bytes(), PART_HEAD, set()
    while at < len(part):
        packed_size = struct.unpack_from("<I", part, at + 8)[0]
        packed = part[at + CHUNK_HEAD : (at := at + CHUNK_HEAD + packed_size)]
        records = subprocess.run(["zstd", "-d"], input=packed, capture_output=True).stdout
        while records:
            sort, words = struct.unpack_from("<HH", records)
            if sort == THREAD_RECORD:
                names.add(records[16:].split(b"\0")[0].decode())
            records = records[8 * words :]
    return names


def test_nvtx_names_threads(record):
    assert thread_names(nvtx(record, "core")) >= {"leader", "wörker"}
    assert "resource" in thread_names(nvtx(record, "domains"))


def test_nvtx_domains_nest_apart_and_outlive_a_fork(record):
    run = nvtx(record, "domains")
    assert run.sql("SELECT name, domain, style FROM nvtx ORDER BY start_ns") == [
        ("read", "io", "push_pop"),
        ("∑", "mäth", "push_pop"),
        ("read", "mäth", None),
        ("read", "io", "start_end"),
        ("default", None, "push_pop"),
        ("in child", "io", None),
    ]
    (read,), (total,) = run.sql("SELECT end_ns FROM nvtx ORDER BY start_ns LIMIT 2")
    assert read < total


def test_nvtx_bears_missing_long_and_broken_texts(record):
    rows = nvtx(record, "badly").sql("SELECT name, unfinished FROM nvtx ORDER BY start_ns")
    assert len(rows) == 6
    assert set(rows[2][0]) == {"€"}
    assert rows[3] == ("\ufffd\ufffd", 0)
    assert rows[5] == ("never closed", 1)


def test_every_one_of_many_ranges_is_kept(record):
    assert nvtx(record, "many", 200_000).counts("nvtx") == {"a training step": 200_000}


def test_an_nvtx_range_can_be_the_capture_range(record):
    run = nvtx(record, "core", flags=["--capture-range", "range:inner"])
    assert {"inner", "wide mark"} <= run.counts("nvtx").keys()
    assert "on worker" not in run.counts("nvtx")


def test_markers_can_be_left_out(record):
    run = nvtx(record, "core", flags=["--trace", "-markers"])
    assert run.stdout.startswith("pushed -2 -2 -2") and not run.counts("nvtx")


def roctx_command(library, scope):
    return program("markers/roctx_host"), program(f"markers/libuses-{library}.so"), scope


@pytest.mark.parametrize("scope", ["local", "global"])
@pytest.mark.parametrize("library", ROCTX_LIBRARIES)
def test_roctx_is_recorded_and_still_reaches_its_library(record, library, scope):
    command = roctx_command(library, scope)
    run = record(*command).succeeded()
    assert run.stdout == subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert run.stdout.startswith("probe failed\nname leader\n")
    names = ["before", "step", "first", "second", "between", "after"]
    assert run.counts("nvtx") == dict.fromkeys(names, 2)
    ends = dict(run.sql("SELECT name, min(end_ns) FROM nvtx WHERE NOT unfinished GROUP BY 1"))
    assert ends["first"] <= ends["between"] <= ends["second"] <= ends["step"]
    assert "leader" in thread_names(run)


def test_roctx_resumes_and_pauses_the_capture(record):
    run = record(*roctx_command("roctx64", "local"), flags=["--capture-range", "api"]).succeeded()
    assert run.counts("nvtx").keys() == {"step", "first", "second", "between"}
