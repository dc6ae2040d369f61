"""`sql`, against plain SQL on the export and against the reference's model."""

import csv
import json
import math
import random
import re
import sqlite3
from contextlib import closing
from fractions import Fraction

import pytest
from support import nsys_export as nsys
from support.every_kind import EVENT_COLUMNS, every_kind, write_tables
from support.nsys_export import Export
from support.nsys_samples import RandomRun, write_repeated_steps
from support.public_data import NSYS_EXPORTS, nsys_export
from support.reference import read_nsys
from support.reference.model import ATTRIBUTED, KINDS, ON_DEVICE
from support.runner import REPOSITORY, error_text, noted


@pytest.fixture
def select(gpuscope):
    """All the rows of a statement, as tuples."""

    def run(trace, statement):
        data = gpuscope.data("sql", trace, statement, "--limit", 0)
        assert data["count"] == data["total_matched"] == len(data["rows"])
        return [tuple(row[name] for name in data["columns"]) for row in data["rows"]]

    return run


def plain(path, statement):
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as database:
        return database.execute(statement).fetchall()


@pytest.fixture(params=[1, 2, 3, *NSYS_EXPORTS])
def export(request, write):
    if isinstance(request.param, str):
        return nsys_export(request.param)
    return write(RandomRun(request.param, 1500).export, shuffle=request.param)


def test_kernels_equal_plain_sql(select, export):
    found = select(
        export,
        """SELECT row_id, name, short_name, start_ns, end_ns, duration_ns, process_id, device_id,
        context_id, stream_id, correlation_id, grid_x, grid_y, grid_z, block_x, block_y, block_z,
        registers_per_thread, static_shared_memory, dynamic_shared_memory FROM kernel ORDER BY 1""",
    )
    source = f"""SELECT 'kernel:' || k.rowid, d.value, s.value, start, end, end - start,
        globalPid >> 24 & 0xFFFFFF, deviceId, contextId, streamId, correlationId, gridX, gridY,
        gridZ, blockX, blockY, blockZ, registersPerThread, staticSharedMemory, dynamicSharedMemory
        FROM {nsys.KERNEL} k JOIN StringIds d ON d.id = demangledName
        JOIN StringIds s ON s.id = shortName WHERE end >= start AND (start OR end) ORDER BY 1"""
    has_kernels = plain(export, f"SELECT 1 FROM sqlite_master WHERE name = '{nsys.KERNEL}'")
    assert found == (plain(export, source) if has_kernels else [])


def expected_row(trace, event):
    row = {
        "kind": event.kind,
        "name": event.plain_name,
        "start_ns": event.start,
        "end_ns": event.end,
        "process_id": event.pid,
        "device_id": event.device,
        "stream_id": event.stream,
        "tid": None if event.kind in ON_DEVICE else event.thread & 0xFFFFFF,
        "bytes": event.fields.get("bytes"),
        "mangled_name": event.fields.get("mangled_name"),
        "depth": event.depth,
    }
    for name in ("graph_node_id", "value", "domain_id"):
        row[name] = event.fields.get(name)
    if event.kind in ATTRIBUTED:
        around = trace.innermost(event)
        row["launch_row_id"] = event.launcher and event.launcher.row_id
        row["range_row_id"] = around and around.row_id
        row["range_path"] = around and around.path
    if event.kind == "nvtx":
        row.update(full_name=event.name, unfinished=event.unfinished, is_mark=not event.style)
        row["domain"] = trace.domain_names.get((event.pid, event.fields["domain_id"]))
    if event.style:
        row.update(path=event.path, parent_row_id=event.parent and event.parent.row_id)
    return row


@pytest.mark.large
def test_events_equal_the_reference(gpuscope, export):
    trace = read_nsys(export)
    rows = gpuscope.rows("sql", export, f"SELECT * FROM events WHERE kind IN {KINDS}", "--limit", 0)
    found = {row["row_id"]: row for row in rows}
    assert len(rows) == len(found) == len(trace.of(KINDS))
    for event in trace.of(KINDS):
        expected = expected_row(trace, event)
        assert {name: found[event.row_id][name] for name in expected} == expected


def test_samples_processes_and_devices(select, write):
    export = Export()
    export.kernel("a", 10, 20, pid=5, device=1)
    export.physical_gpu(3, [(5, 1)])
    for time in (30, 15, 16):
        export.sample(time, ["main"], pid=5)
    trace = write(export)
    samples = "SELECT row_id, start_ns, process_id, tid, cpu FROM cpu_sample WHERE start_ns >= 16"
    assert select(trace, samples) == [("cpu_sample:3", 16, 5, 5, 3), ("cpu_sample:1", 30, 5, 5, 3)]
    joined = """SELECT p.name, d.name, gpu_id FROM kernel JOIN processes p USING (process_id)
        JOIN devices d USING (process_id, host_id, device_id)"""
    assert select(trace, joined) == [("app", "Test GPU", 3)]
    assert select(trace, "SELECT origin_ns()") == [(10,)]
    leaves = """SELECT name, module, count(*) FROM cpu_sample JOIN sample_frames USING (stack_id)
        WHERE depth = 0 GROUP BY 1, 2"""
    assert select(trace, leaves) == [("main", "app", 3)]


def test_real_values_are_compared_as_reals(select, inputs):
    trace = write_tables(inputs / "all.db", every_kind(1))
    for test in ("> 0.05", "= 0.1", "= 3", "< 0", "IS NULL"):
        statement = f"SELECT row_id, counter_value FROM {{}} WHERE counter_value {test} ORDER BY 1"
        expected = plain(trace, statement.format("counter"))
        assert expected and select(trace, statement.format("counter")) == expected
        assert select(trace, statement.format("(SELECT * FROM events WHERE kind = 'counter')")) == (
            expected
        )


def test_a_copy_has_a_direction(select, write):
    export = Export()
    for copy_kind in (0, 1, 2, 8, 9, 10, 12, 99):
        export.memcpy(copy_kind + 1, 200, copy_kind=copy_kind)
    found = select(write(export), "SELECT direction FROM memcpy ORDER BY start_ns")
    assert [word for (word,) in found] == [
        None,
        *["HtoD", "DtoH", "DtoD", "HtoH", "PtoP", "DtoH"],
        None,
    ]


def test_regexp_finds_a_match(select, trace):
    statement = r"""SELECT DISTINCT short_name, NULL REGEXP 'a', 'r.' REGEXP short_name FROM kernel
        WHERE name REGEXP '(?i)GEMM<\w+>'"""
    assert select(trace, statement) == [("gemm", None, 0)]


BLOCK = 4096
# The export's own tables, under the names that `sql` gives them.
VIEWS = f"""WITH
    kernel AS (SELECT 'kernel:' || rowid row_id, start start_ns, end end_ns,
        end - start duration_ns, streamId stream_id, correlationId correlation_id, NULL bytes
        FROM {nsys.KERNEL}),
    memcpy AS (SELECT 'memcpy:' || rowid, start, end, end - start, streamId, correlationId, bytes
        FROM {nsys.MEMCPY}),
    events AS (SELECT 'kernel' kind, * FROM kernel UNION ALL SELECT 'memcpy', * FROM memcpy) """


@pytest.fixture(scope="module")
def blocks(tmp_path_factory):
    """Several blocks with ties, instants and a few long events, on both sides of time 0."""
    export, pick = Export(), random.Random(7)
    for i in range(3 * BLOCK + 5):
        start = (i + 1) // 2 * 10 - 9995
        length = {3: 45_000, BLOCK + 1: 10**9}.get(i, pick.choice((0, 0, 10, 25)))
        export.kernel("k", start, start + length, stream=pick.choice((7, 8, 9)), correlation=i // 3)
        if i % 50 == 0:
            export.memcpy(start, start + 10, size=i, correlation=i or None)
    return export.write(tmp_path_factory.mktemp("blocks") / "blocks.sqlite", shuffle=1)


def conditions():
    edges = [block * BLOCK // 2 * 10 - 9995 + step for block in range(4) for step in (-1, 0, 10)]
    times = [*edges, 35_025, 35_026, 10**9, 10485.5, -9994.5, 10485.0, 1e300, -1e300, "NULL"]
    times += [2**63 - 1, -(2**63)]
    for column in ("start_ns", "end_ns"):
        for comparison in ("<", "<=", "=", ">=", ">"):
            yield from (f"{column} {comparison} {time}" for time in times)
    for time in edges:
        yield f"start_ns < {time + 20} AND end_ns > {time}"
        yield f"start_ns <= {time} AND end_ns >= {time}"
        yield f"start_ns BETWEEN {time} AND {time} AND duration_ns = 0"
        yield f"start_ns = {time} OR end_ns = {time + 10} OR correlation_id = 1365"
        yield f"stream_id IN (7, 9, 11, 8.5, 12, 13) AND end_ns >= {time}"
    yield from ("start_ns > 5 AND start_ns < 5", "start_ns < 'text'", "start_ns = '10485'")
    yield from ("stream_id = 7 AND stream_id = 8", "duration_ns > 25", "correlation_id < 3")
    yield from ("row_id = 'kernel:9'", "row_id = 'KERNEL:9' COLLATE NOCASE", "row_id = 9")


def assert_same_rows(select, trace, table, wheres):
    totals = "count(*), sum(substr(row_id, 8) + 0)"
    statement = " UNION ALL ".join(f"SELECT {totals} FROM {table} WHERE {w}" for w in wheres)
    found = dict(zip(wheres, select(trace, statement), strict=True))
    assert found == dict(zip(wheres, plain(trace, VIEWS + statement), strict=True))


@pytest.mark.parametrize("table", ["kernel", "events"])
def test_conditions_lose_no_row(select, blocks, table):
    assert_same_rows(select, blocks, table, list(conditions()))


def test_conditions_on_the_kind(select, blocks):
    wheres = ["= 'memcpy'", "= 'MEMCPY'", "= 'MEMCPY' COLLATE NOCASE", "!= 'memcpy'", "> 'l'"]
    wheres += ["IN ('kernel', 'memcpy', 'x')", "= 'memcpy' AND kind = 'kernel'", "= 1", "= NULL"]
    wheres += ["= 'memcpy' OR start_ns < 0", "LIKE 'k%' OR bytes > 500", "> '' AND bytes <= 50"]
    assert_same_rows(select, blocks, "events", [f"kind {where}" for where in wheres])


@pytest.mark.parametrize(
    "link",
    [
        "b.correlation_id = a.correlation_id",
        "b.row_id = a.row_id",
        "b.stream_id = a.stream_id AND b.start_ns = a.end_ns",
        "b.correlation_id = a.correlation_id + 0.0 AND b.end_ns > a.start_ns",
    ],
)
def test_joins_equal_plain_sql(select, blocks, link):
    statement = f"""SELECT count(*), count(b.row_id), sum(b.start_ns), sum(b.stream_id)
        FROM events a LEFT JOIN kernel b ON {link}"""
    views = VIEWS.replace("kernel AS", "kernel AS MATERIALIZED")
    assert select(blocks, statement) == plain(blocks, views + statement)


def test_rows_come_in_the_order_asked_for(select, blocks):
    for rest in ("kernel", "events", "kernel WHERE stream_id IN (9, 7)"):
        for order in ("", "DESC"):
            statement = f"SELECT start_ns FROM {rest} ORDER BY start_ns {order}"
            assert select(blocks, statement) == plain(blocks, VIEWS + statement)


def test_work_joins_its_call_and_range(select, inputs):
    trace = write_repeated_steps(inputs / "steps.sqlite", 20_000)
    statement = """SELECT count(*), max(k.start_ns - c.start_ns), min(k.start_ns - r.end_ns)
        FROM kernel k JOIN runtime c ON c.row_id = k.launch_row_id
        JOIN nvtx r ON r.row_id = c.range_row_id
        WHERE 1 = (SELECT count(*) FROM nvtx WHERE row_id = k.range_row_id)"""
    assert select(trace, statement) == [(20_000, 8000, 1000)]


def test_links_are_built_only_when_read(gpuscope, trace):
    gpuscope.data("sql", trace, "SELECT name, end_ns FROM (SELECT * FROM events)")
    assert len(gpuscope.cache_parts()) == 1
    gpuscope.data("sql", trace, "SELECT range_path FROM kernel")
    assert len(gpuscope.cache_parts()) == 2


def test_quality_is_that_of_the_kinds_read(gpuscope, write):
    export = Export()
    export.kernel("a", 10, 20)
    export.memcpy(30, 25)
    trace = write(export)

    def dropped(rest):
        return noted(gpuscope.quality("sql", trace, f"SELECT 1 FROM {rest}"), "ends-before-start")

    asked = ("kernel", "memcpy", "events", "events WHERE kind = 'kernel'")
    assert [dropped(rest) for rest in asked] == [0, 1, 1, 0]
    assert gpuscope.error("sql", trace, "SELECT 1", "--strict")["code"] == "input.damaged"
    empty = gpuscope.envelope("sql", trace, "SELECT count(*) FROM nvtx")
    assert [warning["code"] for warning in empty["meta"]["warnings"]] == ["empty-table"]


@pytest.mark.parametrize("size", [1, 2, 7, 1000])
@pytest.mark.parametrize("scale", [1, 2**50, 0.25])
def test_percentiles_are_by_nearest_rank(select, trace, size, scale):
    pick = random.Random(size)
    values = [pick.randint(-5000, 5000) * pick.choice((1, scale)) + 1 for _ in range(size)]
    percents = ("0", "0.1", "7", "28", "50", "50.0001", "99.9", "100")
    asked = ", ".join(f"percentile(column1, {percent})" for percent in percents)
    rows = ", ".join(f"({value})" for value in (*values, "NULL"))
    ranks = [max(math.ceil(Fraction(percent) * size / 100), 1) for percent in percents]
    expected = tuple(sorted(values)[rank - 1] for rank in ranks)
    assert select(trace, f"SELECT {asked} FROM (VALUES {rows})") == [expected]


def test_a_percentile_of_nothing_is_null(select, trace):
    statement = "SELECT percentile(graph_id, 50), (SELECT percentile(1, 5) WHERE 0) FROM kernel"
    assert select(trace, statement) == [(None, None)]


@pytest.mark.parametrize("arguments", ["1, 101", "1, -1", "1, NULL", "name, 50", "1, stream_id"])
def test_a_meaningless_percentile_is_an_error(gpuscope, trace, arguments):
    error = gpuscope.error("sql", trace, f"SELECT percentile({arguments}) FROM kernel")
    assert "percentile(x, p) needs" in error["message"]


@pytest.mark.parametrize(
    "statement",
    [
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'copy.db'",
        "VACUUM",
        "PRAGMA temp_store_directory = '.'",
        "SELECT * FROM pragma_database_list",
        "SELECT load_extension('./absent.so')",
        "DELETE FROM kernel",
        "INSERT INTO tables VALUES (1, 2) RETURNING *",
        "WITH a AS (SELECT 1) UPDATE columns SET help = ''",
        "CREATE TEMP TABLE t AS SELECT 1",
        "DROP TABLE kernel",
        "BEGIN",
    ],
)
def test_only_reading_is_allowed(gpuscope, trace, statement):
    before = trace.read_bytes()
    assert gpuscope.error("sql", trace, statement, cwd=trace.parent)["code"] == "sql.not-read-only"
    assert list(trace.parent.iterdir()) == [trace] and trace.read_bytes() == before


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("SELECT 1; SELECT 2", "only one statement"),
        ("SELECT 1;; DROP TABLE kernel", "only one statement"),
        (" /* */ ;", "empty"),
        ("SELECT ?", "parameter"),
        ("SELEKT 1", "syntax error"),
        ("SELECT * FROM kernal", "Did you mean 'kernel'?"),
        ("SELECT * FROM cuda_api", "Did you mean 'runtime'?"),
        ("SELECT k.duration FROM kernel k", "Did you mean 'duration_ns'?"),
        ('SELECT "bytez" FROM memcpy', "Did you mean 'bytes'?"),
        ("SELECT bytes FROM kernel", "have that column: memcpy, memset, runtime, mpi"),
        ("SELECT median(duration_ns) FROM kernel", "percentile(x, p)"),
        ("SHOW TABLES", "SELECT * FROM tables"),
        ("SELECT 'a' REGEXP '('", "missing closing parenthesis"),
        ("SELECT sum(9223372036854775807) FROM kernel", "overflow"),
    ],
)
def test_errors_say_what_to_do(gpuscope, trace, statement, words):
    assert words in error_text(gpuscope.error("sql", trace, statement))


def test_an_unquoted_statement_is_a_usage_error(gpuscope, trace):
    assert "quotes" in gpuscope.error("sql", trace, "SELECT", "1", status=2)["hint"]


def test_ordinary_sql_works(select, trace):
    statement = """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 2)
        SELECT sum(i * value) OVER (ORDER BY i) FROM n, json_each('[5]'); -- the end"""
    assert select(trace, statement) == [(5,), (15,)]


@pytest.mark.parametrize("ending", ["", ";", " -- a;", " /* open", " ORDER BY duration_ns"])
def test_the_limit_cuts_rows_but_not_their_count(gpuscope, blocks, ending):
    data = gpuscope.data("sql", blocks, "SELECT * FROM kernel" + ending)
    assert (data["count"], len(data["rows"]), data["total_matched"]) == (1000, 1000, 3 * BLOCK + 5)


def test_columns_get_distinct_names(gpuscope, trace):
    statement = """SELECT 1 a, 2 a, 3 a_2, 4 key, 5 "q""\\.\n", 6 "=1,2", 7 "", 1 + 7"""
    names = ["a", "a_3", "a_2", "key_2", 'q"\\.\n', "=1,2", "", "1 + 7"]
    data = gpuscope.data("sql", trace, statement)
    assert data["columns"] == names
    assert data["rows"] == [{"key": "row|1"} | {name: i + 1 for i, name in enumerate(names)}]
    text = gpuscope.run("sql", trace, statement, "--format", "csv").succeeded().text
    lines = [line for line in text.splitlines(keepends=True) if not line.startswith("#")]
    assert next(csv.reader(lines)) == ["key", *(name.replace("=", "'=") for name in names)]


# Each value in SQL, JSON, CSV and a table.
VALUES = [
    ("NULL", None, "", "-"),
    ("-9007199254740993", -9007199254740993, "-9007199254740993", "-9007199254740993"),
    ("-9223372036854775808", -(2.0**63), "-9.223372036854776e+18", "-9223372036854775808.0"),
    ("1.0 / 4096", 1 / 4096, "0.000244140625", "0.000244141"),
    ("1e999", "Inf", "Inf", "Inf"),
    ("'=1+1'", "=1+1", "'=1+1", "=1+1"),
    ("x'00ff'", "X'00FF'", "X'00FF'", "X'00FF'"),
    ("x''", "X''", "X''", "X''"),
    ("CAST(x'61ff0062' AS TEXT)", *["a\ufffd\ufffdb"] * 3),
]


def test_one_column_can_hold_every_type(gpuscope, select, trace):
    written, in_json, in_csv, in_table = map(list, zip(*VALUES, strict=True))
    statement = "VALUES " + ", ".join(f"({value})" for value in written)
    assert json.dumps([value for (value,) in select(trace, statement)]) == json.dumps(in_json)

    def lines(form):
        text = gpuscope.run("sql", trace, statement, "--format", form).succeeded().text
        return [line for line in text.splitlines() if not line.startswith("#")][1:]

    assert [row[1] for row in csv.reader(lines("csv"))] == in_csv
    assert lines("table") == in_table


def test_a_table_aligns_and_is_safe_for_a_terminal(gpuscope, trace):
    statement = """SELECT short_name, count(*) total, NULL absent, 'a' || char(27) "\x1b"
        FROM kernel GROUP BY 1"""
    text = gpuscope.run("sql", trace, statement, "--format", "table").succeeded().text
    assert "\x1b" not in text
    assert [line[:25] for line in text.splitlines()] == [
        "short_name  total  absent",
        "gemm            3       -",
        "relu            3       -",
    ]


def test_the_manual_lists_every_table_and_column(select, trace):
    manual = (REPOSITORY / "docs" / "sql.md").read_text()
    tables = select(trace, "SELECT table_name, help FROM tables")
    columns = select(trace, "SELECT table_name, column_name, type, help FROM columns")
    expected = [f"| `{name}` | {text} |" for name, text in tables]
    owners = {}
    for table, *column in columns:
        if table != "events" or column[0] == "kind":
            owners.setdefault(tuple(column), []).append(table)
    for (name, kind, text), own in owners.items():
        listed = re.sub(f"^{', '.join([*EVENT_COLUMNS][:-1])}", "all", ", ".join(own))
        expected.append(f"| `{name}` | {kind} | {listed} | {text} |")
    in_events = {name for table, name, *_ in columns if table == "events"}
    minor = {name for table, name, *_ in columns if table in EVENT_COLUMNS} - in_events
    assert minor == set(re.findall(r"`(\w+)`", re.search(r"but these: (.*?)\.", manual, re.S)[1]))
    listing = manual.partition("\n## Tables\n")[2]
    assert sorted(line for line in listing.splitlines() if line.startswith("| `")) == sorted(
        expected
    )
    for statement in re.findall(r"```sql\n(.*?)```", manual, re.DOTALL):
        assert select(trace, statement)
