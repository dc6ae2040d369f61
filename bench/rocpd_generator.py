"""Writes a simulated rocpd database, as `rocprofv3 --kernel-trace --hip-runtime-trace` would.

Each dispatch has its launch call, and each record its event. Like rocprofv3, it writes an event and
its record in turn, so the pages of the tables alternate in the file. It leaves out the calls'
arguments, which neither gpuscope's import nor its peer reads.
"""

import argparse
import os
import sqlite3
from contextlib import closing
from pathlib import Path

GUID = "0000012c-5f3a-7f3a-9b41-6d0c2e8a7b15"
SUFFIX = "_" + GUID.replace("-", "_")
NODE, PID = 1795636904, 48211
SYMBOLS = 400
STEP_KERNELS = 1237  # the same kernels run in the same order in every step
FIRST_TIME_NS = 243_656_557_515_917
SLOT_NS = 40_000

OWNER = "nid INTEGER NOT NULL, pid INTEGER NOT NULL"
TIMES = 'start BIGINT NOT NULL, "end" BIGINT NOT NULL'
JSON = 'JSONB DEFAULT "{}" NOT NULL'
TABLES = {
    "string": "string TEXT NOT NULL UNIQUE",
    "info_node": "hash BIGINT, machine_id TEXT, system_name TEXT, hostname TEXT",
    "info_process": f"nid INTEGER, ppid INTEGER, pid INTEGER, command TEXT, environment {JSON}",
    "info_thread": f"{OWNER}, tid INTEGER NOT NULL, name TEXT",
    "info_agent": f"""{OWNER}, type TEXT, absolute_index INTEGER, logical_index INTEGER,
        type_index INTEGER, name TEXT, product_name TEXT""",
    "info_kernel_symbol": f"""{OWNER}, code_object_id INTEGER, kernel_name TEXT, display_name TEXT,
        group_segment_size INTEGER, private_segment_size INTEGER, sgpr_count INTEGER,
        arch_vgpr_count INTEGER, accum_vgpr_count INTEGER""",
    "event": f"""category_id INTEGER, stack_id INTEGER, parent_stack_id INTEGER,
        correlation_id INTEGER, call_stack {JSON}, line_info {JSON}""",
    "region": f"{OWNER}, tid INTEGER NOT NULL, {TIMES}, name_id INTEGER NOT NULL, event_id INTEGER",
    "kernel_dispatch": f"""{OWNER}, tid INTEGER, agent_id INTEGER NOT NULL,
        kernel_id INTEGER NOT NULL, dispatch_id INTEGER NOT NULL, queue_id INTEGER NOT NULL,
        stream_id INTEGER NOT NULL, {TIMES}, private_segment_size INTEGER,
        group_segment_size INTEGER, workgroup_size_x INTEGER NOT NULL,
        workgroup_size_y INTEGER NOT NULL, workgroup_size_z INTEGER NOT NULL,
        grid_size_x INTEGER NOT NULL, grid_size_y INTEGER NOT NULL, grid_size_z INTEGER NOT NULL,
        region_name_id INTEGER, event_id INTEGER""",
}
STRINGS = ["", "HIP_RUNTIME_API_EXT", "KERNEL_DISPATCH", "hipLaunchKernel", "hipModuleLaunchKernel"]

# Launch n, its kernel k, and two numbers that look random. Every seventh kernel is on a second
# stream, where it starts late, so the rows are not quite in time order.
LAUNCHES = f"""
    WITH RECURSIVE counted(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < :kernels),
    placed AS (SELECT n, (n % {STEP_KERNELS}) * 2654435761 % 1000003 AS place FROM counted)
    SELECT n, 1 + place * place / 1000003 * {SYMBOLS} / 1000003, n * 48271 % 65521, place % 7 = 0,
           {FIRST_TIME_NS} + n * {SLOT_NS}
    FROM placed"""
REGION = f"""
    INSERT INTO rocpd_event{SUFFIX} (id, category_id, stack_id, parent_stack_id, correlation_id)
    VALUES (new.n, 2, new.n, 0, 0);
    INSERT INTO rocpd_region{SUFFIX} VALUES (new.n, '{GUID}', {NODE}, {PID}, {PID}, new.slot,
        new.slot + 3000 + new.noise % 4000, 4 + (new.k % 5 = 0), new.n, '{{}}');"""
DISPATCH = f"""
    INSERT INTO rocpd_event{SUFFIX} (category_id, stack_id, parent_stack_id, correlation_id)
    VALUES (3, new.n, new.n, 0);
    INSERT INTO rocpd_kernel_dispatch{SUFFIX} VALUES (new.n, '{GUID}', {NODE}, {PID}, {PID}, 2,
        new.k, new.n, 1 + new.aside, new.aside,
        new.slot + 9000 + new.aside * 50000 + new.noise % 1000,
        new.slot + 12000 + new.aside * 50000 + new.k * 7919 % 28000 + new.noise % 5000,
        0, new.k % 4 * 8192, 64 << new.k % 4, 1, 1, (64 << new.k % 4) * (1 + new.k * 37 % 4096),
        1 + new.k % 3, 1, 1, last_insert_rowid(), '{{}}');"""


def create_tables(db: sqlite3.Connection) -> None:
    db.execute(f"CREATE TABLE rocpd_metadata{SUFFIX} (id INTEGER PRIMARY KEY, tag, value)")
    db.execute(f"INSERT INTO rocpd_metadata{SUFFIX} VALUES (1, 'schema_version', '3')")
    for name, columns in TABLES.items():
        extdata = "" if name == "string" else f", extdata {JSON}"
        db.execute(
            f"CREATE TABLE rocpd_{name}{SUFFIX} (id INTEGER NOT NULL PRIMARY KEY,"
            f" guid TEXT DEFAULT '{GUID}' NOT NULL, {columns}{extdata})"
        )
        db.execute(f"CREATE VIEW rocpd_{name} AS SELECT * FROM rocpd_{name}{SUFFIX}")


def describe_run(db: sqlite3.Connection) -> None:
    def insert(table: str, row_id: int, *values: object) -> None:
        row = (row_id, GUID, *values, *(() if table == "string" else ("{}",)))
        db.execute(f"INSERT INTO rocpd_{table}{SUFFIX} VALUES ({','.join('?' * len(row))})", row)

    for number, text in enumerate(STRINGS, 1):
        insert("string", number, text)
    insert("info_node", NODE, NODE, "0" * 32, "Linux", "simulated")
    insert("info_process", PID, NODE, 1, PID, "./train", "{}")
    insert("info_thread", PID, NODE, PID, PID, None)
    insert("info_agent", 0, NODE, PID, "CPU", 0, 0, 0, "CPU", "CPU")
    insert("info_agent", 2, NODE, PID, "GPU", 2, 2, 0, "gfx942", "AMD Instinct MI300X")
    for k in range(1, SYMBOLS + 1):
        name = f"layer_kernel_{k}"
        symbol = f"_Z{len(name)}{name}PKfPfi.kd"
        shown = f"{name}(float const*, float*, int)"
        insert("info_kernel_symbol", k, NODE, PID, 1, symbol, shown, k % 2 * 8192, 0, 96, 64, 0)


def insert_launches(db: sqlite3.Connection, statements: str, kernels: int) -> None:
    db.execute("CREATE VIEW launches(n, k, noise, aside, slot) AS SELECT 0, 0, 0, 0, 0")
    db.execute(f"CREATE TRIGGER records INSTEAD OF INSERT ON launches BEGIN {statements} END")
    db.execute(f"INSERT INTO launches {LAUNCHES}", {"kernels": kernels})
    db.execute("DROP VIEW launches")


def write_rocpd(path: Path, kernels: int, with_calls: bool = True) -> None:
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with closing(sqlite3.connect(partial, isolation_level=None)) as db:
            # The file is renamed into place only once whole, so it needs no journal.
            db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            create_tables(db)
            describe_run(db)
            if with_calls:
                insert_launches(db, REGION, kernels)
            insert_launches(db, DISPATCH, kernels)
        partial.rename(path)
    finally:
        partial.unlink(missing_ok=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--kernels", type=int, default=20_000)
    parser.add_argument("--no-calls", action="store_true", help="as --kernel-trace alone")
    arguments = parser.parse_args()
    write_rocpd(arguments.output, arguments.kernels, not arguments.no_calls)
