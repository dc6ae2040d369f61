"""The Parquet twin of an SQLite export, which is what DuckDB reads.

What gpuscope works out once at import, DuckDB gets ready-made too, in sidecar files: the NVTX path
of each launch, the ranges' names without PyTorch's suffixes, and the names of the syncs.
"""

import csv
import os
import re
import shutil
import sqlite3
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from bench.process import BenchError, output_of, say

SOURCE_TABLES = {
    "kernel": "CUPTI_ACTIVITY_KIND_KERNEL",
    "memcpy": "CUPTI_ACTIVITY_KIND_MEMCPY",
    "memset": "CUPTI_ACTIVITY_KIND_MEMSET",
    "sync": "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION",
    "runtime": "CUPTI_ACTIVITY_KIND_RUNTIME",
    "osrt": "OSRT_API",
    "nvtx": "NVTX_EVENTS",
    "strings": "StringIds",
}
DUCKDB_TYPES = {"INTEGER": "BIGINT", "REAL": "DOUBLE", "TEXT": "VARCHAR"}
PYTORCH_SUFFIX = re.compile(r", (seq|op_id|sizes) = .*", re.DOTALL)
# For a sync whose API call is not in the trace. 4294967295 means no stream, or no event.
SYNC_NAME = """if(streamId = 4294967295,
    if(eventId = 4294967295, 'cudaDeviceSynchronize', 'cudaEventSynchronize'),
    if(eventId = 4294967295, 'cudaStreamSynchronize', 'cudaStreamWaitEvent'))"""
RANGES = """
    SELECT globalTid, start, end, coalesce(domainId, 0), eventType IN (59, 70),
           coalesce(text, (SELECT value FROM StringIds WHERE id = textId), '<unnamed>')
    FROM NVTX_EVENTS WHERE eventType IN (59, 60, 70, 71) AND end NOTNULL"""

PathKey = tuple[int, int, str]  # pid, domain, path


def quoted(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def duckdb(sql: str) -> list[str]:
    threads = len(os.sched_getaffinity(0))
    return ["duckdb", "-init", os.devnull, "-json", "-c", f"SET threads = {threads}; {sql}"]


@dataclass(frozen=True)
class Twin:
    folder: Path

    def has(self, table: str) -> bool:
        return (self.folder / f"{table}.parquet").exists()

    def __getitem__(self, table: str) -> str:
        """The table, as it is written in a FROM clause."""
        return quoted(self.folder / f"{table}.parquet")

    def write(self, table: str, columns: dict[str, str], rows: Iterable[Sequence[object]]) -> None:
        """The rows travel as CSV, since DuckDB's SQLite reader is a separate download."""
        types = ", ".join(f"{quoted(name)}: {quoted(kind)}" for name, kind in columns.items())
        command = duckdb(
            f"COPY (FROM read_csv('/dev/stdin', columns = {{{types}}}, auto_detect = false,"
            f" header = false, quote = '\"', escape = '\"')) TO {self[table]}"
        )
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, encoding="utf-8"
        ) as child:
            assert child.stdin
            csv.writer(child.stdin, lineterminator="\n").writerows(rows)
        if child.returncode:
            raise BenchError(f"DuckDB could not write {self[table]}")


def integers(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "BIGINT")


def copy_table(db: sqlite3.Connection, twin: Twin, table: str) -> None:
    source = SOURCE_TABLES[table]
    columns = {
        name: DUCKDB_TYPES[kind]
        for name, kind in db.execute("SELECT name, type FROM pragma_table_info(?)", [source])
        if kind in DUCKDB_TYPES and name != "binaryData"
    }
    if columns:
        names = ", ".join(f'"{name}"' for name in columns)
        twin.write(table, columns, db.execute(f"SELECT {names} FROM {source}"))


def write_named_syncs(twin: Twin) -> None:
    sql = rf"""
        COPY (SELECT s.start, s."end", s.globalPid, s.correlationId,
                     coalesce(regexp_replace(n.value, '_v\d{{4,}}$', ''), {SYNC_NAME}) AS name
              FROM {twin["sync"]} s
              LEFT JOIN (FROM {twin["runtime"]} WHERE eventClass <> 67) r
                ON r.correlationId = s.correlationId AND r.globalTid >> 24 = s.globalPid >> 24
              LEFT JOIN {twin["strings"]} n ON n.id = r.nameId
              ORDER BY s.start) TO {twin["named_syncs"]}"""
    output_of(duckdb(sql))


def write_named_ranges(db: sqlite3.Connection, twin: Twin) -> None:
    rows = (
        (start, end, "push_pop" if nested else "start_end", PYTORCH_SUFFIX.sub("", text))
        for _, start, end, _, nested, text in db.execute(RANGES)
    )
    columns = integers("start", "end") | {"style": "VARCHAR", "name": "VARCHAR"}
    twin.write("named_ranges", columns, rows)


def launch_links(db: sqlite3.Connection, paths: dict[PathKey, int]) -> Iterator[tuple[int, ...]]:
    """Walks each thread in time order, and gives each call the path of its innermost range.

    New paths are numbered in `paths`.
    """
    events = db.execute(f"""
        SELECT *, 0 AS is_call FROM ({RANGES})
        UNION ALL
        SELECT globalTid, start, end, correlationId, NULL, NULL, 1
        FROM CUPTI_ACTIVITY_KIND_RUNTIME WHERE eventClass <> 67
        ORDER BY 1, 2, is_call, 3 DESC""")
    thread = None
    opened: list[tuple[int, int, str, int]] = []  # end, domain, path, path id; outermost first
    for global_tid, start, end, number, _, text, is_call in events:
        if global_tid != thread:
            thread, opened = global_tid, []
        if is_call:
            for range_end, _, _, path_id in reversed(opened):
                if end <= range_end:
                    yield global_tid >> 24 << 24, number, path_id
                    break
        else:
            opened = [entry for entry in opened if entry[0] > start]
            parents = [path + "/" for _, domain, path, _ in opened if domain == number]
            name = PYTORCH_SUFFIX.sub("", text).replace("\\", "\\\\").replace("/", "\\/")
            path = (parents[-1] if parents else "") + name
            path_id = paths.setdefault((global_tid >> 24 & 0xFFFFFF, number, path), len(paths))
            opened.append((end, number, path, path_id))


def write_links(db: sqlite3.Connection, twin: Twin) -> None:
    paths: dict[PathKey, int] = {}
    twin.write("links", integers("globalPid", "correlationId", "path_id"), launch_links(db, paths))
    twin.write(
        "paths",
        integers("path_id", "pid", "domain") | {"path": "VARCHAR"},
        ((path_id, *key) for key, path_id in paths.items()),
    )


def twin_of(trace: Path) -> Twin:
    """Builds the twin beside the trace, unless it is there already."""
    folder = trace.with_suffix(".twin")
    if folder.exists():
        return Twin(folder)
    say(f"Writing {folder}")
    partial = Twin(trace.with_suffix(".twin-partial"))
    shutil.rmtree(partial.folder, ignore_errors=True)
    partial.folder.mkdir()
    with closing(sqlite3.connect(f"{trace.resolve().as_uri()}?mode=ro", uri=True)) as db:
        db.text_factory = lambda data: data.decode(errors="replace")
        for table in SOURCE_TABLES:
            copy_table(db, partial, table)
        if partial.has("sync") and partial.has("runtime"):
            write_named_syncs(partial)
        if partial.has("nvtx"):
            write_named_ranges(db, partial)
        if partial.has("nvtx") and partial.has("runtime"):
            write_links(db, partial)
    partial.folder.rename(folder)
    return Twin(folder)
