"""Fills the reference's model from an Nsight Systems export, with `SELECT *` and nothing else."""

import re
import sqlite3
from contextlib import closing

from .. import nsys_export as nsys
from .model import GPU_WORK, ON_DEVICE, Event, Trace

TABLES = {
    "kernel": nsys.KERNEL,
    "memcpy": nsys.MEMCPY,
    "memset": nsys.MEMSET,
    "graph": nsys.GRAPH,
    "sync": nsys.SYNC,
    "cuda_event": nsys.CUDA_EVENT,
    "runtime": nsys.RUNTIME,
    "osrt": nsys.OSRT,
    "nvtx": nsys.NVTX,
    "graph_node": nsys.GRAPH_NODE,
    "graph_event": nsys.GRAPH_EVENT,
    "overhead": nsys.OVERHEAD,
}
POINT_TABLES = ("COMPOSITE_EVENTS", "SCHED_EVENTS")
CAPABILITIES = {
    "has_kernels": [nsys.KERNEL],
    "has_memcpy": [nsys.MEMCPY],
    "has_memset": [nsys.MEMSET],
    "has_sync": [nsys.SYNC],
    "has_runtime": [nsys.RUNTIME],
    "has_osrt": [nsys.OSRT],
    "has_nvtx": [nsys.NVTX],
    "has_graph_trace": [nsys.GRAPH],
    "has_graph_nodes": [nsys.GRAPH_NODE],
    "has_graph_events": [nsys.GRAPH_EVENT],
    "has_cuda_event_activity": [nsys.CUDA_EVENT],
    "has_overhead": [nsys.OVERHEAD],
    "has_cuda_contexts": [nsys.CONTEXTS],
    "has_sampling": ["SAMPLING_CALLCHAINS"],
    "has_composite_events": ["COMPOSITE_EVENTS"],
    "has_sched_events": ["SCHED_EVENTS"],
    "has_gpu_metrics": ["GPU_METRICS", "TARGET_INFO_GPU_METRICS"],
    "has_nic_metrics": [
        "NET_NIC_METRIC",
        "TARGET_INFO_NETWORK_METRICS",
        "NIC_ID_MAP",
        "TARGET_INFO_NIC_INFO",
    ],
    "has_target_info": ["TARGET_INFO_SYSTEM_ENV"],
}
COPY_DIRECTIONS = {
    1: "HostToDevice",
    2: "DeviceToHost",
    3: "HostToArray",
    4: "ArrayToHost",
    5: "ArrayToArray",
    6: "ArrayToDevice",
    7: "DeviceToArray",
    8: "DeviceToDevice",
    9: "HostToHost",
    10: "PeerToPeer",
    11: "UnifiedHostToDevice",
    12: "UnifiedDeviceToHost",
    13: "UnifiedDeviceToDevice",
}
OVERHEADS = {
    0: "undefined",
    1: "unknown",
    2: "driver_compiler",
    3: "cupti_buffer_flush",
    4: "cupti_instrumentation",
    5: "cupti_resource",
    6: "runtime_module_loading",
    7: "lazy_function_loading",
    8: "command_buffer_full",
}
GRAPH_EVENTS = {94: "graph_exec_creation", 95: "graph_creation"}
STYLES = {59: "push_pop", 70: "push_pop", 60: "start_end", 71: "start_end"}
NAMING_ROWS = (nsys.NAMES_CATEGORY, nsys.NAMES_THREAD, nsys.NAMES_DOMAIN, nsys.ENDS_DOMAIN)
# By whether the row names a stream, and whether it names an event.
GUESSED_SYNCS = {
    (False, False): "cudaDeviceSynchronize",
    (True, False): "cudaStreamSynchronize",
    (False, True): "cudaEventSynchronize",
    (True, True): "cudaStreamWaitEvent",
}
# Columns that the output shows as they are.
PLAIN_COLUMNS = {
    "kernel": {
        "registers_per_thread": "registersPerThread",
        "static_shared_memory": "staticSharedMemory",
        "dynamic_shared_memory": "dynamicSharedMemory",
        "global_pid": "globalPid",
        "graph_id": "graphId",
        "graph_node_id": "graphNodeId",
    },
    "memcpy": {"bytes": "bytes", "copy_kind": "copyKind", "graph_node_id": "graphNodeId"},
    "memset": {"bytes": "bytes", "value": "value", "graph_node_id": "graphNodeId"},
    "graph": {"graph_id": "graphId", "graph_exec_id": "graphExecId"},
    "sync": {"sync_type": "syncType", "event_sync_id": "eventSyncId"},
    "cuda_event": {"event_id": "eventId", "event_sync_id": "eventSyncId"},
    "nvtx": {"event_type": "eventType"},
    "graph_node": {"graph_node_id": "graphNodeId", "original_graph_node_id": "originalGraphNodeId"},
    "graph_event": {"event_class": "eventClass", "graph_id": "graphId"},
    "overhead": {"overhead_type": "overheadType"},
}


def read_nsys(path):
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as database:
        database.text_factory = lambda raw: raw.decode(errors="replace")
        return _Reader(database).read()


def _hull(spans):
    spans = [span for span in spans if span]
    return (min(span[0] for span in spans), max(span[1] for span in spans)) if spans else None


def _times(kind, row):
    """None for a row that has no usable time."""
    if kind == "cuda_event":
        return (row["timestamp"],) * 2 if row.get("timestamp") else None
    start, end = row["start"], row["start"] if row.get("end") is None else row["end"]
    if start is None or end < start or (kind in GPU_WORK and start == end == 0):
        return None
    return start, end


def _known(identifier):
    return None if identifier == nsys.NO_ID else identifier


class _Reader:
    def __init__(self, database):
        self.database = database
        self.names = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        self.strings = dict(database.execute("SELECT id, value FROM StringIds"))
        self.trace = Trace()
        self.spans = {}

    def rows(self, table):
        if table not in self.names:
            return []
        cursor = self.database.execute(f"SELECT rowid AS number, * FROM {table}")
        columns = [column[0] for column in cursor.description]
        return [dict(zip(columns, values, strict=True)) for values in cursor]

    def read(self):
        trace = self.trace
        for kind, table in TABLES.items():
            self._read_events(kind, table)
        for table in (nsys.MEMORY, *POINT_TABLES):
            rows = self.rows(table)
            self._list_table(table, rows, [(row["start"],) * 2 for row in rows], len(rows))
        self._find_spans()
        for event in trace.ranges():
            if event.unfinished:
                event.end = trace.full_span[1]
        trace.link_launches()
        trace.nest_ranges()
        self._mend_syncs()
        trace.scopes = {(row["processId"], row["deviceId"]) for row in self.rows(nsys.CONTEXTS)}
        trace.scopes |= {(event.pid, event.device) for event in trace.of(GPU_WORK)}
        self._summarise()
        return trace

    def _read_events(self, kind, table):
        rows, spans = self.rows(table), []
        for row in rows:
            times = _times(kind, row)
            spans.append(times)
            if times is None or (kind == "runtime" and row["eventClass"] == nsys.REPEATED_CALL):
                continue
            event = self._event(kind, row, times)
            if row.get("eventType") == nsys.NAMES_DOMAIN:
                self.trace.domain_names[event.pid, event.fields["domain_id"]] = event.name
            if row.get("eventType") not in NAMING_ROWS:
                self.trace.events[kind].append(event)
        self._list_table(table, rows, spans, len(self.trace.events[kind]))

    def _list_table(self, table, rows, spans, event_count):
        self.spans[table] = _hull(spans)
        if rows:
            start, end = self.spans[table] or (None, None)
            counts = {"row_count": len(rows), "event_count": event_count}
            row = {"key": f"table|{table}", "name": table, "start_ns": start, "end_ns": end}
            self.trace.tables.append(row | counts)

    def _event(self, kind, row, times):
        event = Event(kind, row["number"], *times, correlation=row.get("correlationId"))
        if kind == "memcpy" and event.correlation == 0 and row["copyKind"] >= 11:
            event.correlation = None
        event.thread = row.get("globalTid")
        event.pid = (row.get("globalPid") or event.thread) >> 24 & 0xFFFFFF
        if kind in ON_DEVICE:
            event.device, event.context = row["deviceId"], row["contextId"]
            event.stream = _known(row["streamId"] or 0)
        plain = PLAIN_COLUMNS.get(kind, {})
        event.fields = {name: row.get(column) for name, column in plain.items()}
        if event.kind == "sync":
            event.fields["event_sync_id"] = _known(event.fields["event_sync_id"])
        event.name = self._name(event, row)
        if kind == "nvtx":
            event.fields["domain_id"] = row["domainId"] or 0
            event.style = STYLES.get(row["eventType"])
            event.unfinished = bool(event.style) and row["end"] is None
        return event

    def _name(self, event, row):
        """The event's name. Fields that spell it too are set on the way."""
        fields = event.fields
        match event.kind:
            case "kernel":
                for form in ("short", "demangled", "mangled"):
                    fields[f"{form}_name"] = self.strings.get(row.get(f"{form}Name"))
                for shape in ("grid", "block"):
                    fields[shape] = [row[shape + axis] for axis in "XYZ"]
                return fields["demangled_name"] or fields["short_name"] or "<anonymous kernel>"
            case "memcpy":
                fields["copy_kind_name"] = "cudaMemcpy" + COPY_DIRECTIONS.get(row["copyKind"], "")
                return fields["copy_kind_name"]
            case "memset":
                return "cudaMemset"
            case "graph":
                return f"graph:{row['graphId']}"
            case "sync":
                return GUESSED_SYNCS[event.stream is not None, _known(row["eventId"]) is not None]
            case "cuda_event":
                return f"cuda_event:{row['eventId']}"
            case "nvtx":
                return row["text"] or self.strings.get(row.get("textId"))
            case "graph_node":
                return f"node:{row['graphNodeId']}"
            case "graph_event":
                name = GRAPH_EVENTS.get(row["eventClass"], "graph_event_other")
                return fields.setdefault("event_class_name", name)
            case "overhead":
                name = OVERHEADS.get(row["overheadType"], "overhead_other")
                return fields.setdefault("overhead_type_name", name)
        return self.strings.get(row["nameId"], f"<unknown {event.kind}>")

    def _find_spans(self):
        primary = _hull(self.spans[TABLES[kind]] for kind in (*GPU_WORK, "sync", "runtime"))
        full = _hull([primary, self.spans[nsys.OSRT], self.spans[nsys.NVTX]])
        self.trace.full_span = full or _hull(self.spans[table] for table in POINT_TABLES)
        self.trace.span = primary or self.trace.full_span

    def _mend_syncs(self):
        devices = {(event.pid, event.context): event.device for event in self.trace.of(GPU_WORK)}
        for sync in self.trace.events["sync"]:
            sync.device = devices.get((sync.pid, sync.context), sync.device)
            if sync.launcher:
                sync.name = re.sub(r"_v\d{4,}$", "", sync.launcher.name)
            sync.fields["sync_type_name"] = sync.name

    def _summarise(self):
        rows = self.rows("META_DATA_EXPORT") + self.rows("EXPORT_META_DATA")
        versions = {row["name"]: row["value"] for row in rows}
        start, end = self.trace.full_span
        self.trace.summary = {
            "schema_version": versions.get("EXPORT_SCHEMA_VERSION"),
            "product_version": versions.get("EXPORT_PRODUCT_VERSION"),
            "auxiliary": {
                "full_time_range_ns": {"start": start, "end": end, "duration": end - start},
                "capabilities": {
                    name: self.names.issuperset(tables) for name, tables in CAPABILITIES.items()
                },
            },
        }
