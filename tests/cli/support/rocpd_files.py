"""Builds rocpd and rpd databases, after the schemas that AMD publishes."""

import json
import sqlite3
from collections import defaultdict
from contextlib import closing

import pytest

from .runner import REPOSITORY

ROCM = REPOSITORY.parent / "shared" / "data" / "rocm"
SECRET = "hunter2-token"
CPU, GPU0, GPU1 = 10, 12, 13  # ids of agents


def rocm_file(name):
    if not (ROCM / name).exists():
        pytest.skip(f"needs the public trace {ROCM / name}")
    return ROCM / name


def select(gpuscope, trace, sql, *flags):
    data = gpuscope.data("sql", trace, sql, "--limit", "0", *flags)
    return [tuple(row.get(name) for name in data["columns"]) for row in data["rows"]]


def plain_sql(path, sql):
    with closing(sqlite3.connect(f"file:{path}?mode=ro&immutable=1", uri=True)) as db:
        return db.execute(sql).fetchall()


class Tables:
    """Tables whose columns are whatever their rows have."""

    suffix = ""

    def __init__(self):
        self.tables = defaultdict(list)
        self.ids = {}

    def add(self, table, **row):
        rows = self.tables[table]
        rows.append({"id": len(rows) + 1} | row)
        return rows[-1]["id"]

    def once(self, table, **row):
        key = (table, *row.items())
        if key not in self.ids:
            self.ids[key] = self.add(table, **row)
        return self.ids[key]

    def string(self, text):
        return self.once("string", string=text)

    def write_to(self, db):
        """The schema comes first in the file, as it does in a profiler's."""
        inserts = []
        for table, rows in self.tables.items():
            name = table if table.startswith("ext_") else f"rocpd_{table}{self.suffix}"
            columns = list(dict.fromkeys(["id", *(column for row in rows for column in row)]))
            declared = ", ".join(
                f'"{column}" '
                + {"id": "INTEGER PRIMARY KEY", "extdata": 'JSONB DEFAULT "{}"'}.get(column, "")
                for column in columns
            )
            db.execute(f"CREATE TABLE {name} ({declared})")
            values = [[row.get(column) for column in columns] for row in rows]
            inserts.append((f"INSERT INTO {name} VALUES ({', '.join('?' * len(columns))})", values))
            if self.suffix:
                db.execute(f"CREATE VIEW IF NOT EXISTS rocpd_{table} AS SELECT * FROM {name}")
        for statement, values in inserts:
            db.executemany(statement, values)

    def write(self, path, *others):
        with closing(sqlite3.connect(path)) as db, db:
            for tables in (self, *others):
                tables.write_to(db)
        return path


class Rocpd(Tables):
    """One process's set of tables, in schema 3 or the draft of 4."""

    def __init__(self, pid=100, host="alpha", schema=3):
        super().__init__()
        self.pid, self.schema, self.suffix = pid, schema, f"_{host}_{pid:08x}"
        self.tables["kernel_dispatch"] = []
        self.add("metadata", tag="schema_version", value=str(schema))
        self.add("info_node", id=77, machine_id="0" * 32, hostname=host)
        self.add(
            "info_process",
            id=pid,
            nid=77,
            pid=pid,
            command=f"/opt/bin/train --key {SECRET}",
            environment=json.dumps({"API_KEY": SECRET}),
        )
        properties = {
            "cu_count": 304,
            "wave_front_size": 64,
            "max_waves_per_cu": 32,
            "lds_size_in_kb": 64,
            "max_engine_clk_fcompute": 2100,
            "mem_banks": [{"size_in_bytes": 2**37}, {"size_in_bytes": 2**36}],
        }
        self.add("info_agent", id=CPU, nid=77, type="CPU", type_index=0, name="EPYC")
        for ordinal, agent in enumerate((GPU0, GPU1)):
            gpu = {"name": "gfx942", "product_name": "MI300X", "extdata": json.dumps(properties)}
            self.add("info_agent", id=agent, nid=77, type="GPU", type_index=ordinal, **gpu)

    def event(self, category, link=0, **columns):
        if self.schema == 3:
            category_id = self.string(category)
        else:
            category_id = self.once("info_category", name=category)
        # correlation_id is the external id, which links nothing.
        return self.add(
            "event", category_id=category_id, stack_id=link, correlation_id=5, **columns
        )

    def place(self, tid=None, **ids):
        thread = self.once("info_thread", pid=self.pid, tid=tid or self.pid)
        return {"pid": self.pid, "tid": thread, **ids}

    def record(self, table, start, end, place, **columns):
        if self.schema == 3:
            return self.add(table, start=start, end=end, **place, **columns)
        start_id, end_id = (self.add("timestamp", value=time) for time in (start, end))
        track = self.once("track", **place)
        return self.add(table, start_id=start_id, end_id=end_id, track_id=track, **columns)

    def region(self, category, name, start, end, link=0, tid=None, **event):
        event_id = self.event(category, link, **event)
        place = self.place(tid)
        self.record("region", start, end, place, name_id=self.string(name), event_id=event_id)
        return event_id

    def call(self, name, start, end, link=0, **options):
        return self.region("HIP_RUNTIME_API_EXT", name, start, end, link, **options)

    def roctx(self, text, start, end, function="roctxThreadRangeA", **options):
        extdata = json.dumps({"message": text})
        self.region("MARKER_CORE_RANGE_API", function, start, end, extdata=extdata, **options)

    def sample(self, track_name, time, event_id, tid=None):
        name = self.string(track_name)
        track = self.once("track", **self.place(tid), name_id=name)
        if self.schema == 3:
            return self.add("sample", track_id=track, timestamp=time, event_id=event_id)
        time_id = self.add("timestamp", value=time)
        return self.add(
            "sample", track_id=track, name_id=name, timestamp_id=time_id, event_id=event_id
        )

    def mark(self, text, time):
        event_id = self.event("MARKER_CORE_RANGE_API", extdata=json.dumps({"message": text}))
        self.sample("MARKER_CORE_RANGE_API", time, event_id)

    def kernel(self, name, start, end, link=0, agent=GPU0, stream=7, **columns):
        symbol = self.once(
            "info_kernel_symbol",
            display_name=f"{name}(int) [clone .kd]",
            kernel_name=f"_Z{len(name)}{name}i.kd",
            group_segment_size=512,
            arch_vgpr_count=40,
            accum_vgpr_count=8,
        )
        shape = {f"{size}_size_{axis}": 1 for size in ("grid", "workgroup") for axis in "xyz"}
        shape |= {"group_segment_size": 512, "kernel_id": symbol}
        event_id = self.event("KERNEL_DISPATCH", link)
        place = self.place(agent_id=agent, queue_id=1, stream_id=stream)
        self.record("kernel_dispatch", start, end, place, event_id=event_id, **shape | columns)
        return event_id

    def copy(self, direction, start, end, source, target, size, link=0, stream=7, **columns):
        self.record(
            "memory_copy",
            start,
            end,
            self.place(stream_id=stream),
            name_id=self.string(f"MEMORY_COPY_{direction}"),
            src_agent_id=source,
            dst_agent_id=target,
            size=size,
            event_id=self.event("MEMORY_COPY", link),
            **columns,
        )

    def allocation(self, action, time, address, size=0, agent=None, level="REAL", queue=0):
        place = self.place(agent_id=agent, queue_id=queue)
        columns = {"type": action, "level": level, "address": address, "size": size}
        event_id = self.event("MEMORY_ALLOCATION")
        self.record("memory_allocate", time, time + 1, place, event_id=event_id, **columns)

    def value(self, event_id, name, value, agent=GPU0, units="", **columns):
        pmc = self.once("info_pmc", name=name, units=units, agent_id=agent)
        self.add("pmc_event", event_id=event_id, pmc_id=pmc, value=value, **columns)


class Rpd(Tables):
    """Schema 2 or 3. Ids carry their process's session in the high half."""

    def __init__(self, schema=2):
        super().__init__()
        self.schema = schema
        self.tables["api"], self.tables["op"] = [], []
        self.add("metadata", tag="schema_version", value=str(schema))
        if schema == 3:
            self.add("metadata", tag="gpu_stride", value="1000")
            self.add("metadata", tag="pid_stride", value="10000000")

    def next_id(self, table, session):
        return (session << 32) + len(self.tables[table]) + 1

    def call(self, name, start, end, args="", domain="", pid=100, session=1):
        row = {"pid": pid, "tid": pid, "start": start, "end": end, "apiName_id": self.string(name)}
        if self.schema == 3:
            row |= {"domain_id": self.string(domain), "args_id": self.add("ustring", string=args)}
        else:
            row["args_id"] = self.string(args)
        return self.add("api", id=self.next_id("api", session), **row)

    def op(self, op_type, start, end, call=None, name="", gpu=2, queue=0, session=1, sequence=0):
        op = self.add(
            "op",
            id=self.next_id("op", session),
            gpuId=gpu,
            queueId=queue,
            sequenceId=sequence,
            start=start,
            end=end,
            description_id=self.string(name),
            opType_id=self.string(op_type),
        )
        if call:
            self.add("api_ops", api_id=call, op_id=op)
        return op

    def launch(self, function, start, grid, workgroup, **options):
        call = self.call(function, start, start + 2)
        sizes = {"gridX": grid, "workgroupX": workgroup, "groupSegmentSize": 256}
        sizes |= {f"{size}{axis}": 1 for size in ("grid", "workgroup") for axis in "YZ"}
        self.add("kernelapi", api_ptr_id=call, stream="0x0", **sizes)
        return self.op("KernelExecution", start + 3, start + 5, call, "k(int)", **options)
