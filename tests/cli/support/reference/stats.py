"""The stats verb."""

import re
from bisect import bisect_right
from collections import Counter
from fractions import Fraction

from ..compare import AnyOf
from .model import GPU_WORK, ON_DEVICE, grouped
from .query import Listing

KINDS = (*GPU_WORK, "sync", "runtime", "osrt", "nvtx")
TIME_CLASSES = ("gpu", "sync", "runtime", "osrt", "nvtx")
LOCATION_AXES = {"device", "stream", "context", "graph", "graph_node"}
EDGES = (0, 10, 32, 100, 316, 1000, 3162, 10000, 31623, 100000, 316228, 1000000, 3162278)
EDGES += (10000000, 31622776, 100000000, 316227766, 1000000000)
NO_RANGE = "__no_nvtx__"
SEGMENTS = {
    "process_id": "pid",
    "device_id": "dev",
    "stream_id": "stream",
    "context_id": "ctx",
    "graph_id": "graph",
    "graph_node_id": "graph_node",
    "nvtx_style": "style",
}
SORT_FIELDS = {
    "total": ("total_ns", True),
    "count": ("count", True),
    "avg": ("avg_ns", True),
    "min": ("min_ns", False),
    "max": ("max_ns", True),
    "p50": ("p50_ns", True),
    "p95": ("p95_ns", True),
    "p99": ("p99_ns", True),
    "bytes": ("bytes_total", True),
    "gbps": ("gbps", True),
    "name": ("name", False),
    "device": ("device_id", False),
    "stream": ("stream_id", False),
    "context": ("context_id", False),
    "graph": ("graph_id", False),
    "graph_node": ("graph_node_id", False),
}


def stats(query):
    axes = set((query.group_by or "short").split(","))
    if axes & {"stream", "context"} and len(query.scopes) > 1:
        axes.add("device")
    kinds = KINDS
    if axes & LOCATION_AXES and not query.all_devices:
        kinds = [kind for kind in KINDS if kind in ON_DEVICE]
    if "grid_block" in axes:
        kinds = ["kernel"]
    events = [e for e in query.events(kinds) if e.kind != "nvtx" or (e.style and not e.unfinished)]
    groups = grouped(events, lambda event: tuple(_identity(query, axes, event).items()))
    rows = [_row(query, axes, dict(identity), members) for identity, members in groups.items()]
    class_totals = Counter()
    for row in rows:
        class_totals[row["time_class"]] += row["total_ns"]
    for row in rows:
        whole = class_totals[row["time_class"]]
        row["percentage"] = 100 * row["total_ns"] / whole if whole else AnyOf(None, 0)
    members = {
        "total_duration_ns": sum(class_totals.values()),
        "total_events": len(events),
        "time_window_ns": query.window,
        "nvtx_scope": query.nvtx,
        "histogram_buckets_ns": _buckets() if query.hist else None,
    }
    return Listing(rows, _ranking(query), 50, members)


def _buckets():
    return [{"lo": lo, "hi": hi} for lo, hi in zip(EDGES, (*EDGES[1:], None), strict=True)]


def _ranking(query):
    if not query.sort:
        return lambda row: (TIME_CLASSES.index(row["time_class"]), -row["total_ns"])
    keys = {
        key: (lambda row, name=name: row[name], descending)
        for key, (name, descending) in SORT_FIELDS.items()
    }
    rank = query.ranking(keys, lambda row, follow: follow(row["total_ns"]))
    if query.type not in (None, "all") or query.all_devices:
        return rank
    return lambda row: (row["type"] not in ON_DEVICE, rank(row))


def _name(query, axes, event):
    if "no-name" in axes:
        return None
    if event.kind == "kernel":
        if "mangled" in axes:
            return event.fields["mangled_name"] or event.name
        return event.name if "demangled" in axes else event.fields["short_name"] or event.name
    if event.kind == "runtime" and query.collapse_versioned:
        return re.sub(r"_v\d+$", "", event.name)
    return event.plain_name


def _identity(query, axes, event):
    """The fields that the members of a group share."""
    shared = {"type": event.kind, "name": _name(query, axes, event), "nvtx_style": event.style}
    if axes & LOCATION_AXES or "grid_block" in axes:
        shared["process_id"] = event.pid
    for axis in axes & {"device", "stream", "context"}:
        shared[f"{axis}_id"] = getattr(event, axis)
    for axis in axes & {"graph", "graph_node"}:
        shared[f"{axis}_id"] = event.fields.get(f"{axis}_id")
    if "grid_block" in axes:
        for shape in ("grid", "block"):
            shared.update(zip((f"{shape}_{x}" for x in "xyz"), event.fields[shape], strict=True))
    if "nvtx-parent" in axes:
        shared.update(_parent_fields(query.trace.innermost(event, query.any_thread)))
    if "nvtx-path" in axes:
        shared.update(_path_fields(query.trace, query.trace.innermost(event, query.any_thread)))
    return shared


def _parent_fields(owner):
    return {
        "nvtx_parent_key": f"nvtx:{owner.number if owner else 'none'}",
        "nvtx_parent_name": owner.name if owner else NO_RANGE,
        "nvtx_parent_depth": owner.depth if owner else None,
    }


def _path_fields(trace, owner):
    if not owner:
        return {"nvtx_path_key": "nvtx-path:none", "nvtx_path": NO_RANGE, "domain_id": None}
    return {
        "nvtx_path_key": f"nvtx-path:{owner.path}",
        "nvtx_path": owner.path,
        "domain_id": owner.fields["domain_id"],
        "domain_pid": owner.pid,
        "domain_name": trace.domain_names.get((owner.pid, owner.fields["domain_id"])),
    }


def _key(row):
    parts = [row["type"], row["name"]]
    parts += [f"{label}:{row[name]}" for name, label in SEGMENTS.items() if row[name] is not None]
    parts += [row.get("nvtx_parent_key"), row.get("nvtx_path_key")]
    if "domain_pid" in row:
        parts.append(f"domain:{row['domain_pid']}:{row['domain_id']}")
    if "grid_x" in row:
        for shape in ("grid", "block"):
            parts.append(f"{shape}:" + "x".join(str(row[f"{shape}_{axis}"]) for axis in "xyz"))
    return "|".join(part for part in parts if part is not None)


def _row(query, axes, shared, events):
    row = dict.fromkeys((*SEGMENTS, "bytes_total", "gbps", "histogram")) | shared
    kind = row["type"]
    clipped = [end - start for start, end in map(query.clip, events)]
    ordered, count, total = sorted(clipped), len(clipped), sum(clipped)
    row.update(key=_key(row), time_class="gpu" if kind in GPU_WORK else kind, count=count)
    row.update(total_ns=total, min_ns=ordered[0], max_ns=ordered[-1])
    row["avg_ns"] = round(Fraction(total, count))
    for percent in (50, 95, 99):
        row[f"p{percent}_ns"] = ordered[(percent * count + 99) // 100 - 1]
    if kind == "kernel" and "no-name" not in axes:
        row["short_name"] = AnyOf(*{event.fields["short_name"] for event in events})
    if kind == "nvtx":
        row["event_type"] = min(event.fields["event_type"] for event in events)
    if kind in ("memcpy", "memset"):
        row["bytes_total"] = sum(map(_bytes_within, events, clipped))
        row["gbps"] = row["bytes_total"] / total if total else None
    if query.hist:
        counts = Counter(bisect_right(EDGES, duration) - 1 for duration in clipped)
        row["histogram"] = [counts[bucket] for bucket in range(len(EDGES))]
    return row


def _bytes_within(event, clipped):
    size = event.fields["bytes"]
    return size * clipped // event.duration if event.duration else size
