"""The verbs that show rows of the trace: summary, search, inspect and correlate."""

import operator
import re

from ..compare import AnyOf
from .model import ATTRIBUTED, KINDS, ON_DEVICE, grouped, in_time_order
from .query import Listing, nanoseconds

BRIEF_FIELDS = {
    "kernel": ("grid", "block", "registers_per_thread", "demangled_name", "mangled_name"),
    "memcpy": ("bytes", "copy_kind", "copy_kind_name"),
    "memset": ("bytes", "value"),
    "nvtx": ("event_type", "domain_id"),
}
COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
CORRELATED_LISTS = {
    "cpu_events": ("runtime",),
    "gpu_events": ("kernel", "memcpy", "memset"),
    "sync_events": ("sync",),
    "graph_events": ("graph",),
}


def summary(query):
    return Listing(query.trace.tables, lambda row: 0, 0, query.trace.summary)


def either_name(event):
    return AnyOf(event.name, event.plain_name)


def _common(event):
    return {
        "type": event.kind,
        "key": event.row_id,
        "row_id": event.row_id,
        "name": event.name,
        "start_ns": event.start,
        "duration_ns": event.duration,
        "process_id": event.pid,
        "device_id": event.device,
        "stream_id": event.stream,
        "global_tid": event.thread,
        "depth": event.depth,
        "unfinished": True if event.unfinished else AnyOf(None, False),
    }


def _brief(event):
    return _common(event) | {name: event.fields[name] for name in BRIEF_FIELDS.get(event.kind, ())}


def _context(query, event):
    owner = query.trace.innermost(event, query.any_thread) if event.kind in ATTRIBUTED else None
    return owner and {
        "range_id": owner.row_id,
        "name": either_name(owner),
        "depth": owner.depth,
        "iter_index": owner.iteration,
    }


def _lasting(events, condition):
    if condition is None:
        return events
    if comparison := re.fullmatch(r"([<>]=?)(.+)", condition):
        holds, bound = COMPARISONS[comparison[1]], nanoseconds(comparison[2])
        return [event for event in events if holds(event.duration, bound)]
    low, high = map(nanoseconds, condition.split("-"))
    return [event for event in events if low <= event.duration <= high]


def search(query):
    def describe(event):
        return _brief(event) | {"nvtx_context": _context(query, event) if query.with_nvtx else None}

    events = _lasting(query.named(query.events(KINDS)), query.duration)
    keys = {
        "start": (lambda event: event.start, False),
        "duration": (lambda event: event.duration, True),
        "name": (lambda event: event.plain_name, False),
    }
    rank = query.ranking(keys, lambda event, follow: follow(event.number))
    members = {"time_window_ns": query.window, "nvtx_scope": query.nvtx}
    return Listing(events, rank, 100, members, describe, lambda event: event.row_id)


def _asked_for(query, describe):
    by_id = {event.row_id: event for event in query.trace.of(KINDS)}
    rows = [describe(by_id[row_id]) for row_id in query.row_ids]
    return Listing(rows, lambda row: query.row_ids.index(row["row_id"]), 0, {})


def inspect(query):
    return _asked_for(query, lambda event: _detailed(query, event))


def _detailed(query, event):
    row = _common(event) | event.fields
    row.pop("mangled_name", None)
    row.update(end_ns=event.end, correlation_id=event.correlation, context_id=event.context)
    row["nvtx_context"] = _context(query, event)
    if event.kind == "cuda_event":
        row.update(end_ns=None, duration_ns=None)
    elif event.kind in ON_DEVICE:
        call = event.launcher
        row["launch_row_id"] = call and call.row_id
        if event.kind != "sync":
            row["launch_delay_ns"] = call and max(0, event.start - call.end)
    elif event.style:
        parent = event.parent
        row.update(path=event.path, parent_row_id=parent and parent.row_id)
        row["parent_name"] = parent and either_name(parent)
    elif event.kind == "nvtx":
        row.update(end_ns=AnyOf(None, event.start), duration_ns=AnyOf(None, 0))
    return row


def correlate(query):
    linked = grouped(query.trace.of(ATTRIBUTED), lambda event: (event.pid, event.correlation))

    def describe(seed):
        found = seed.correlation is not None and seed.kind not in ("osrt", "nvtx")
        events = sorted(linked[seed.pid, seed.correlation], key=in_time_order) if found else []
        row = {"key": seed.row_id, "row_id": seed.row_id, "correlation_found": found}
        row["events"] = [_brief(event) for event in events]
        row["auxiliary"] = {
            name: [_brief(event) for event in events if event.kind in kinds]
            for name, kinds in CORRELATED_LISTS.items()
        }
        if found:
            row.update(process_id=seed.pid, correlation_id=seed.correlation)
        if found and seed.kind in ON_DEVICE:
            place = f"p{seed.pid:x}-d{seed.device:x}-c{seed.context:x}"
            row["synthetic_id"] = f"{place}-r{seed.correlation:x}"
        return row

    return _asked_for(query, describe)
