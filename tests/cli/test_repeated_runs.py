"""A folder's runs count once each, whatever their files are called."""

import gzip
import json
import lzma
import shutil

import pytest
from support.nsys_export import Export
from support.rocprof_csv import T0, call, counter, kernel, rocm_file, table, write_run
from support.runner import noted, notes

SECOND = 10**9


def kernels(gpuscope, *paths):
    """The count and total time of the kernels, and the answer's quality."""
    query = "SELECT count(*) AS n, sum(duration_ns) AS ns FROM kernel"
    envelope = gpuscope.envelope("sql", *paths, query)
    (row,) = envelope["data"]["rows"]
    return (row["n"], row["ns"]), envelope.get("quality") or []


def write_kernels(folder, prefix, start, count=3, thread=4001):
    """Each lasts 1000 ns."""
    times = [start + i * 10**6 for i in range(count)]
    rows = [kernel("k", t, t + 1000, i, Thread_Id=thread) for i, t in enumerate(times, 1)]
    write_run(folder, prefix, kernel_trace=rows)
    return folder / f"{prefix}kernel_trace.csv"


def write_pass(folder, name, start, pid, kernel_name="k"):
    """Two kernels of 7 ns, each with one counter."""
    folder.mkdir(exist_ok=True)
    changes = {"Process_Id": pid, "Thread_Id": pid, "Kernel_Name": kernel_name}
    rows = [counter(name, i, i, start + 100 * i, start + 100 * i + 7) | changes for i in (1, 2)]
    write_run(folder, f"{pid}_", counter_collection=rows)


def pytorch_text(starts):
    """Each kernel lasts 5000 ns."""
    event = {"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 7, "dur": 5}
    event["args"] = {"device": 0, "stream": 7}
    return json.dumps({"traceEvents": [event | {"ts": start} for start in starts]})


def counter_names(gpuscope, path):
    query = "SELECT name, count(*) AS n FROM events WHERE kind = 'counter' GROUP BY name"
    return {row["name"]: row["n"] for row in gpuscope.rows("sql", path, query)}


def test_namesakes_of_different_runs_both_count(gpuscope, inputs):
    write_kernels(inputs, "out_", T0)
    (inputs / "out.json").write_text(pytorch_text([10]))
    found, quality = kernels(gpuscope, inputs)
    assert found == (4, 8000) and noted(quality, "files-named-alike") == 1


def test_an_older_capture_under_the_same_name_is_no_copy(gpuscope, write, inputs):
    exports = [Export(), Export()]
    exports[0].launch("work", 100, 200, 210)
    exports[1].launch("work", 105, 200, 230)
    older = write(exports[0], "older.sqlite")
    (inputs / "run.sqlite.gz").write_bytes(gzip.compress(older.read_bytes()))
    older.unlink()
    write(exports[1], "run.sqlite")
    found, quality = kernels(gpuscope, inputs)
    assert found == (2, 40) and noted(quality, "files-named-alike") == 1


@pytest.mark.parametrize("kept_bytes", [500, 600_000])
def test_a_whole_file_stands_in_for_its_cut_off_twin(gpuscope, inputs, kept_bytes):
    (inputs / "run.db").write_bytes(rocm_file("rocpd/sys-transpose.db").read_bytes()[:kept_bytes])
    whole = shutil.copy(rocm_file("perfetto/sys-transpose.proto"), inputs / "run.proto")
    assert kernels(gpuscope, inputs)[0] == kernels(gpuscope, whole)[0]


def test_a_cut_off_file_gives_way_to_its_packed_copy(gpuscope, inputs):
    text = pytorch_text(range(90, 0, -10))
    (inputs / "run.json").write_text(text[: len(text) // 2])
    (inputs / "run.json.gz").write_bytes(gzip.compress(text.encode()))
    for paths in ([inputs], sorted(inputs.iterdir())):
        found, quality = kernels(gpuscope, *paths)
        assert found == (9, 45000) and noted(quality, "files-repeated") == 1


def test_a_viewers_file_in_microseconds_repeats_its_source(gpuscope):
    source, viewed = rocm_file("rpd/matmul.rpd"), rocm_file("rpd/matmul.chrome.json")
    assert kernels(gpuscope, source, viewed)[0] == kernels(gpuscope, source)[0]


def test_a_copy_under_another_name_is_pointed_out(gpuscope, inputs):
    shutil.copy(write_kernels(inputs, "a_", T0), inputs / "b_kernel_trace.csv")
    found, quality = kernels(gpuscope, inputs)
    assert found == (6, 6000) and noted(quality, "files-identical") == 1


@pytest.mark.parametrize(("parts", "left_out"), [((1, 2), "all_"), ((2,), "2_")])
def test_a_merged_file_beside_its_parts_counts_once(gpuscope, inputs, parts, left_out):
    def rows(pid):
        ids = {"Process_Id": pid, "Thread_Id": pid}
        return [kernel("k", T0 + pid, T0 + 100 * pid) | ids]

    for pid in parts:
        write_run(inputs, f"{pid}_", kernel_trace=rows(pid))
    write_run(inputs, "all_", kernel_trace=rows(1) + rows(2))
    found, quality = kernels(gpuscope, inputs)
    assert found == (2, 99 + 198)
    assert f"{left_out}kernel_trace.csv, beside" in notes(quality, "files-repeated")[0]["message"]


def test_two_packed_copies_of_a_csv_file_count_once(gpuscope, inputs):
    plain = write_kernels(inputs, "", T0)
    for ending in (".csv.gz", ".txt.gz"):
        (inputs / f"{plain.stem}{ending}").write_bytes(gzip.compress(plain.read_bytes()))
    plain.unlink()
    found, quality = kernels(gpuscope, inputs)
    assert found == (3, 3000) and noted(quality, "duplicate-files") == 1


def test_numbered_csv_files_are_runs_of_their_own(gpuscope, inputs):
    for number in (1, 2):
        rows = [kernel("k", T0 + number, T0 + 50)]
        (inputs / f"kernel_trace.{number}.csv").write_text(table(rows))
    found = gpuscope.rows("search", inputs, "--type", "kernel")
    assert [row["row_id"] for row in found] == ["kernel:1@0", "kernel:1@1"]


def test_files_of_an_earlier_run_are_pointed_out(gpuscope, inputs):
    write_kernels(inputs, "5000_", T0)
    write_kernels(inputs, "5001_", T0 + 500)
    assert not notes(kernels(gpuscope, inputs)[1], "files-apart")
    write_kernels(inputs, "6000_", T0 + SECOND)
    (note,) = notes(kernels(gpuscope, inputs)[1], "files-apart")
    assert note["count"] == 1 and "6000_" in note["message"]


def test_later_counter_passes_add_counters_and_no_kernels(gpuscope, inputs):
    for number, name in enumerate(("SQ_WAVES", "FETCH_SIZE", "WRITE_SIZE"), 1):
        for rank in (0, 1):
            start = T0 + number * SECOND + 1000 * rank
            write_pass(inputs / f"pmc_{number}", name, start, 5000 + 10 * number + rank)
    found, quality = kernels(gpuscope, inputs)
    assert found == (4, 28) and noted(quality, "counter-passes") == 4
    assert counter_names(gpuscope, inputs) == {"SQ_WAVES": 4, "FETCH_SIZE": 4, "WRITE_SIZE": 4}
    write_kernels(inputs, "trace_", T0 + 9 * SECOND)
    assert kernels(gpuscope, inputs)[0] == (3, 3000)


@pytest.mark.parametrize(("delay", "name"), [(500, "k"), (SECOND, "another_program")])
def test_a_counted_rank_or_another_program_is_no_pass(gpuscope, inputs, delay, name):
    write_kernels(inputs, "trace_", T0)
    write_pass(inputs, "SQ_WAVES", T0 + delay, 5000, name)
    found, quality = kernels(gpuscope, inputs)
    assert found == (5, 3014) and not notes(quality, "counter-passes")


def test_a_real_trace_beside_two_passes_keeps_its_count(gpuscope):
    folder = rocm_file("csv/llm-decode")
    assert kernels(gpuscope, folder)[0] == kernels(gpuscope, folder / "decode_kernel_trace.csv")[0]
    assert sum(counter_names(gpuscope, folder).values()) == 34 + 340


def test_a_pass_under_the_traces_prefix_leaves_its_launches_linked(gpuscope, inputs):
    other = {"Process_Id": 5000, "Thread_Id": 5000}
    write_run(
        inputs,
        "out_",
        kernel_trace=[kernel("k", T0 + 20, T0 + 30)],
        hip_api_trace=[call("hipLaunchKernel", T0, T0 + 10)],
        counter_collection=[counter("SQ_WAVES", 4, 1, T0 + SECOND, T0 + SECOND + 7) | other],
    )
    events = gpuscope.row("correlate", inputs, "kernel:1")["events"]
    assert [event["row_id"] for event in events] == ["runtime:1", "kernel:1"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("2_kernel_trace.csv", b'"Kind","Agent_Id","Que'),
        ("rank2.pt.trace.json", b'{\n  "schemaVersion": 1,\n  "devi'),
        ("2_results.json.xz", lzma.compress(b"{}")),
    ],
)
def test_a_profilers_file_that_cannot_be_told_is_a_loss(gpuscope, inputs, name, content):
    write_kernels(inputs, "1_", T0)
    (inputs / name).write_bytes(content)
    assert name in notes(kernels(gpuscope, inputs)[1], "files-unreadable")[0]["message"]
    assert gpuscope.error("stats", inputs, "--strict")["code"] == "input.damaged"


def test_a_link_to_a_trace_that_is_gone_is_a_loss(gpuscope, inputs):
    write_kernels(inputs, "1_", T0)
    (inputs / "2_results.db").symlink_to("moved/2_results.db")
    found, quality = kernels(gpuscope, inputs)
    assert found == (3, 3000)
    assert "2_results.db" in notes(quality, "files-unreadable")[0]["message"]


def test_a_filtered_export_gives_way_to_its_source(gpuscope, inputs, tmp_path):
    write_kernels(inputs, "run_", T0)
    write_run(inputs, "run_", hip_api_trace=[call("hipLaunchKernel", T0 - 9, T0)])
    flags = ("--to", "sqlite", "--type", "kernel", "-o", tmp_path / "run.sqlite")
    gpuscope.data("export", inputs, *flags)
    shutil.move(tmp_path / "run.sqlite", inputs)
    assert gpuscope.row("sql", inputs, "SELECT count(*) AS n FROM runtime")["n"] == 1
    assert kernels(gpuscope, inputs)[0] == (3, 3000)
