"""Export then import returns the same events, in every format. Damaged exports say so."""

import csv
import gzip
import os
import shutil

import pytest
from support.every_kind import EVENT_COLUMNS, every_kind, write_tables
from support.nsys_export import Export, alter
from support.nsys_samples import RandomRun, training_run
from support.runner import REPOSITORY, error_text, noted, notes

TIMELINES = ("chrome", "perfetto")
TABLES = ("sqlite", "parquet", "csv")
FORMATS = (*TIMELINES, *TABLES)
# What docs/export.md says that a timeline lacks.
UNDRAWN_TABLES = ("cpu_sample", "frames", "sample_frames")
UNDRAWN_COLUMNS = ("stack_id", "global_id")
STACKED = {
    "frames": " UNION ".join(
        f"SELECT stack_id FROM {k}" for k in ["runtime", "osrt", "op", "alloc"]
    ),
    "sample_frames": "SELECT stack_id FROM cpu_sample",
}
MODEL = (*EVENT_COLUMNS, *STACKED, "processes", "gpus", "devices", "code_objects", "files")


def read_model(gpuscope, trace):
    """Every column of every table that `sql` has, less the frames that no event refers to."""
    counts = ", ".join(f"(SELECT count(*) FROM {name}) {name}" for name in MODEL)
    sizes = gpuscope.row("sql", trace, f"SELECT {counts}")
    model = {name: [] for name in MODEL}
    for name in filter(sizes.get, MODEL):
        where = f"WHERE stack_id IN ({STACKED[name]})" if name in STACKED else ""
        model[name] = gpuscope.rows("sql", trace, f"SELECT * FROM {name} {where}", "--limit", 0)
    return model


def comparable(rows, left_out):
    return sorted(repr({c: v for c, v in row.items() if c not in left_out}) for row in rows)


def exported(gpuscope, source, form, folder, *flags):
    path = folder / f"exported-{form}"
    gpuscope.data("export", source, "--to", form, "-o", path, *flags)
    return path


def assert_round_trip(gpuscope, source, folder):
    before = read_model(gpuscope, source)
    for form in FORMATS:
        after = read_model(gpuscope, exported(gpuscope, source, form, folder))
        left_out = ("key", *UNDRAWN_COLUMNS) if form in TIMELINES else ("key",)
        for name, rows in before.items():
            kept = [] if form in TIMELINES and name in UNDRAWN_TABLES else rows
            assert comparable(after[name], left_out) == comparable(kept, left_out), (form, name)
    return before


def test_the_tables_that_are_given_are_what_is_read(gpuscope, inputs):
    given = every_kind(3)
    source = write_tables(inputs / "all.db", given)
    model = read_model(gpuscope, source)
    for name in set(given) - {"gpuscope_export"}:
        found = [{column: row[column] for column in given[name][0]} for row in model[name]]
        if name == "devices":
            found = [row for row in found if row["device_id"] == 1]
        assert comparable(found, ()) == comparable(given[name], ()), name
    gpuscope.data("sql", source, "SELECT * FROM cpu_sample", "--strict")


def test_the_generated_trace_has_every_column(gpuscope, inputs):
    source = write_tables(inputs / "all.db", every_kind(3, origin=1000))
    model = read_model(gpuscope, source)
    columns = gpuscope.rows("sql", source, "SELECT * FROM columns")
    filled = {c for rows in model.values() for row in rows for c in row if row[c] is not None}
    wanted = {row["column_name"] for row in columns if row["table_name"] in EVENT_COLUMNS}
    assert wanted - filled == {"file_id"}
    assert {row["table_name"] for row in columns} == {*MODEL, "events"}


@pytest.mark.parametrize("origin", [-(10**9), 1_700_000_000_000_000_000])
def test_every_kind_and_column_comes_back(gpuscope, inputs, tmp_path, origin):
    tables = every_kind(origin, origin=origin)
    tables["counter"][0]["counter_value"] = float("-inf")
    assert_round_trip(gpuscope, write_tables(inputs / "all.db", tables), tmp_path)


def test_several_files_come_back_with_their_row_ids(gpuscope, write, inputs, tmp_path):
    write_tables(inputs / "a.db", every_kind(1, origin=1000))
    write(training_run((300,)), "b.sqlite")
    write(training_run((100, 200)), "c.sqlite")
    model = assert_round_trip(gpuscope, inputs, tmp_path)
    assert [row["path"] for row in model["files"]] == ["a.db", "b.sqlite", "c.sqlite"]
    counts = "SELECT path, count(*) n FROM kernel JOIN files USING (file_id) GROUP BY 1"
    assert [row["n"] for row in gpuscope.rows("sql", inputs, counts)] == [60, 6, 12]
    assert gpuscope.row("sql", inputs, "SELECT count(*) n FROM kernel WHERE file_id = 1")["n"] == 6
    start = gpuscope.row("inspect", inputs / "b.sqlite", "kernel:2")["start_ns"]
    for form in FORMATS:
        found = gpuscope.row("inspect", tmp_path / f"exported-{form}", "kernel:2@1")
        assert found["start_ns"] == start


@pytest.mark.parametrize("form", FORMATS)
def test_exports_can_be_the_files_of_a_trace(gpuscope, write, tmp_path, form):
    folder = tmp_path / "ranks"
    folder.mkdir()
    for pid in (100, 200):
        source = write(training_run((pid,), shift=pid))
        gpuscope.data("export", source, "--to", form, "-o", folder / f"rank{pid}")
    rows = gpuscope.rows("sql", folder, "SELECT process_id, count(*) n FROM kernel GROUP BY 1")
    assert [(row["process_id"], row["n"]) for row in rows] == [(100, 6), (200, 6)]


def every_nsys_kind(seed):
    run = RandomRun(seed, 400)
    export, place = run.export, {"pid": run.pids[0]}
    export.cuda_event(run.time(9), **place)
    export.sample(run.time(9), ["leaf", "main"], **place)
    for table, columns in {
        "CUDA_GRAPH_NODE_EVENTS": {"graphNodeId": 4, "originalGraphNodeId": 2},
        "CUDA_GRAPH_EVENTS": {"eventClass": 95, "graphId": 3, "graphExecId": 8},
        "CUPTI_ACTIVITY_KIND_OVERHEAD": {"overheadType": 3},
    }.items():
        export.on_host(table, run.time(3), run.time(4), **place, **columns)
    return export


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.large
def test_a_disorderly_nsys_export_comes_back(gpuscope, write, tmp_path, seed):
    model = assert_round_trip(gpuscope, write(every_nsys_kind(seed), shuffle=seed), tmp_path)
    assert all(model[kind] for kind in [*EVENT_COLUMNS][:12])


@pytest.mark.parametrize("form", FORMATS)
def test_the_verbs_answer_as_they_did(gpuscope, write, tmp_path, form):
    queries = [
        "stats --limit 0 --hist",
        "stats --type kernel --group-by mangled,nvtx-path --limit 0",
        "stats --type runtime,osrt --collapse-versioned",
        "slices --aggregate --group-by path",
        "gaps --min-duration 1",
        "concurrency",
    ]
    if form in TABLES:
        queries += ["search --with-nvtx --limit 0", "correlate sync:1 sync:2 sync:3 kernel:1"]
    source = write(every_nsys_kind(5))
    before = gpuscope.answers(source, queries)
    after = gpuscope.answers(exported(gpuscope, source, form, tmp_path), queries)
    for query in queries:
        assert after[query]["data"] == before[query]["data"], query
        codes = [
            {note["code"] for note in each[query]["quality"] or ()} for each in (before, after)
        ]
        assert codes[0] == codes[1], query


@pytest.mark.parametrize("form", FORMATS)
def test_texts_come_back_as_they_were(gpuscope, write, tmp_path, form):
    names = [
        "=1",
        "'=1",
        "''=1",
        "'",
        "'a",
        " -1",
        "' -1",
        "",
        " ",
        "12",
        "NaN",
        'a"\r\n,',
        "\\\x01",
    ]
    export = Export()
    for start, name in enumerate(names, 1):
        export.nvtx(name, start, start + 1)
    path = exported(gpuscope, write(export), form, tmp_path)
    assert [row["name"] for row in gpuscope.rows("sql", path, "SELECT name FROM nvtx")] == names
    assert gpuscope.row("inspect", path, "nvtx:2")["name"] == "'=1"


@pytest.mark.parametrize("form", FORMATS)
def test_an_export_keeps_the_doubts_of_its_trace(gpuscope, write, tmp_path, form):
    source = write(RandomRun(1, 3000).export)
    os.truncate(source, source.stat().st_size - 8192)
    (cut,) = notes(gpuscope.quality("stats", source), "cut-off")
    whole = gpuscope.quality("stats", exported(gpuscope, source, form, tmp_path))
    assert [note["message"] for note in notes(whole, "cut-off")] == [cut["message"]]
    assert not notes(whole, "filtered-export")
    part = exported(gpuscope, source, form, tmp_path, "--type", "kernel")
    assert notes(gpuscope.quality("gaps", part), "filtered-export")


@pytest.mark.parametrize("form", FORMATS)
def test_an_empty_export_is_a_trace(gpuscope, trace, tmp_path, form):
    path = exported(gpuscope, trace, form, tmp_path, "--name", "nothing")
    assert gpuscope.row("sql", path, "SELECT count(*) n FROM events")["n"] == 0


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.large
def test_threads_change_nothing(gpuscope, write, tmp_path, form):
    path = exported(gpuscope, write(RandomRun(4, 12_000).export), form, tmp_path)
    results = []
    for threads in (1, 5):
        shutil.rmtree(gpuscope.cache)
        again = tmp_path / "again.pftrace"
        gpuscope.data("export", path, "-o", again, "--threads", threads)
        results.append(again.read_bytes())
    assert results[0] == results[1]


def kernel_count(gpuscope, path):
    envelope = gpuscope.envelope("sql", path, "SELECT count(*) n FROM kernel")
    return envelope["data"]["rows"][0]["n"], envelope.get("quality", [])


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_a_missing_table_is_noticed(gpuscope, trace, tmp_path, form):
    path = exported(gpuscope, trace, form, tmp_path)
    assert "folder" in error_text(gpuscope.error("stats", path / f"kernel.{form}"))
    (path / f"memcpy.{form}").unlink()
    count, quality = kernel_count(gpuscope, path)
    assert (count, noted(quality, "incomplete-export")) == (6, 3)
    assert gpuscope.error("stats", path, "--strict")["code"] == "input.damaged"
    (path / f"gpuscope_export.{form}").write_text("gpuscope_schema,events\n")
    assert "gpuscope_export" in error_text(gpuscope.error("stats", path))


@pytest.mark.parametrize("form", FORMATS)
def test_a_cut_export_yields_what_is_whole(gpuscope, write, tmp_path, form):
    export = Export()
    for start in range(1, 3001):
        export.kernel("k", start, start + 1)
    path = exported(gpuscope, write(export), form, tmp_path)
    file = path / f"kernel.{form}" if path.is_dir() else path
    os.truncate(file, file.stat().st_size * 2 // 3)
    count, quality = kernel_count(gpuscope, path)
    assert count + noted(quality, "incomplete-export") == 3000
    assert count == 0 if form == "parquet" else 1000 < count < 2500


def test_rows_that_were_edited_are_counted(gpuscope, trace, tmp_path):
    path = alter(
        exported(gpuscope, trace, "sqlite", tmp_path),
        """UPDATE kernel SET row_id = 'memcpy:1' WHERE rowid = 1;
        UPDATE kernel SET end_ns = end_ns + 1 WHERE rowid = 2;
        UPDATE kernel SET start_ns = NULL WHERE rowid = 3;
        UPDATE kernel SET grid_x = 'wide', name = NULL WHERE rowid = 4;
        UPDATE kernel SET duration_ns = 9223372036854775807 WHERE rowid = 5""",
    )
    count, quality = kernel_count(gpuscope, path)
    codes = "malformed-records", "untimed", "mistyped-values"
    assert (count, *(noted(quality, code) for code in codes)) == (2, 3, 1, 1)
    alter(path, "UPDATE gpuscope_export SET gpuscope_schema = 2")
    assert "newer gpuscope" in error_text(gpuscope.error("stats", path))
    alter(path, "DROP TABLE gpuscope_export")
    assert "only a part" in error_text(gpuscope.error("stats", path))


def resave(path, change, **dialect):
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.reader(file))
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, **dialect).writerows(change(rows))


def test_csv_that_went_through_a_spreadsheet(gpuscope, write, tmp_path):
    def rearranged(rows):
        return [
            ["Title"],
            [name.upper() for name in rows[0][::-1]],
            [],
            *(r[::-1] for r in rows[1:]),
        ]

    def rounded(rows):
        return [rows[0], *([*row[:2], "1.7E+18", *row[3:]] for row in rows[1:])]

    source = write(training_run(shift=1_700_000_000_000_000_001))
    path = exported(gpuscope, source, "csv", tmp_path)
    for file in path.glob("*.csv"):
        resave(file, rearranged, delimiter=";")
    (path / "nvtx.csv.gz").write_bytes(gzip.compress((path / "nvtx.csv").read_bytes()))
    (path / "nvtx.csv").unlink()
    assert read_model(gpuscope, path) == read_model(gpuscope, source)
    shutil.rmtree(path)
    resave(exported(gpuscope, source, "csv", tmp_path) / "kernel.csv", rounded)
    message = gpuscope.error("stats", path)["message"]
    assert all(word in message for word in ("kernel.csv", "rounded start_ns", "line 2"))


PUBLIC = [
    "nsys/a100_saxpy_mpi_rank0_2022.2_pqtdir",
    "rocm/rocpd/sys-transpose.db",
    "rocm/rocpd/v3-five-kernels.db",
    "rocm/rpd/matmul.rpd",
    "rocm/csv/gemm-gfx950",
    "rocm/csv/llm-decode/decode_fetch_counter_collection.csv",
    "rocm/legacy/hip-trace/results.db",
    "rocm/json/v3-wqe_results.json",
    "rocm/perfetto/sys-transpose.proto",
    "rocm/legacy/hip-trace/results.json",
    "kineto/mi300_bert_stacks_memory/trace.json.gz",
    "kineto/a100_cupti_counters/trace.json.gz",
    "kineto/two_ranks_nccl",
]


@pytest.mark.parametrize("name", PUBLIC)
@pytest.mark.large
def test_a_real_trace_comes_back(gpuscope, tmp_path, name):
    source = REPOSITORY.parent / "shared" / "data" / name
    if not source.exists():
        pytest.skip(f"needs the public trace {source}")
    model = assert_round_trip(gpuscope, source, tmp_path)
    assert any(model[kind] for kind in EVENT_COLUMNS)
