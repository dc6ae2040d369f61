"""The slices verb: the GPU work that each range launched."""

from collections import defaultdict
from fractions import Fraction
from math import ceil, floor

from ..compare import AnyOf
from .model import GPU_WORK, grouped
from .query import Listing


def slices(query):
    work = defaultdict(list)
    for event in filter(query.in_scope, query.trace.of(GPU_WORK)):
        for owner in query.trace.chain(event, query.any_thread):
            work[owner].append(event)
    pid = query.process
    if query.device is not None and len(query.scopes) == 1:
        pid = query.scopes[0][0]
    ranges = [
        event
        for event in query.named(query.trace.ranges())
        if pid in (None, event.pid) and query.holds(event.start, event.end)
    ]
    members = {
        "attribution": "correlation",
        "view": "aggregate" if query.aggregate else "instance",
        "name": query.name,
        "name_regex": query.name_regex,
        "time_window_ns": query.window,
    }
    return (_aggregates if query.aggregate else _instances)(query, ranges, work, members)


def _total(events, kind=None):
    return sum(event.duration for event in events if kind in (None, event.kind))


def _sums(events, prefix=""):
    sums = {}
    for kind in GPU_WORK:
        sums[f"{prefix}{kind}_ns"] = _total(events, kind)
        sums[f"{prefix}{kind}_count"] = sum(event.kind == kind for event in events)
    return sums


def _instance(owner, work):
    lanes = grouped(work, lambda event: (event.pid, event.device, event.stream))
    return _sums(work, "attributed_") | {
        "key": f"slice|pid:{owner.pid}|{owner.name}|@{owner.start}",
        "process_id": owner.pid,
        "row_id": owner.row_id,
        "name": owner.name,
        "unfinished": True if owner.unfinished else AnyOf(None, False),
        "cpu": {
            "global_tid": owner.thread,
            "start_ns": owner.start,
            "end_ns": owner.end,
            "duration_ns": owner.duration,
            "nesting_depth": owner.depth,
        },
        "gpu_attributed": [
            dict(
                zip(("process_id", "device_id", "stream_id"), lane, strict=True),
                start_ns=min(event.start for event in events),
                end_ns=max(event.end for event in events),
                **_sums(events),
            )
            for lane, events in sorted(lanes.items())
        ],
    }


def _instances(query, ranges, work, members):
    keys = {
        "start": (lambda owner: owner.start, False),
        "cpu_duration": (lambda owner: owner.duration, True),
        "attributed_kernel": (lambda owner: _total(work[owner], "kernel"), True),
        "attributed_total": (lambda owner: _total(work[owner]), True),
        "name": (lambda owner: owner.plain_name, False),
    }
    rank = query.ranking(keys, lambda owner, follow: (owner.start, follow(owner.number)))
    return Listing(
        ranges, rank, 100, members, lambda r: _instance(r, work[r]), lambda owner: owner.row_id
    )


def _interpolated(ordered, percent):
    if not ordered:
        return None
    position = Fraction(percent, 100) * (len(ordered) - 1)
    low, high = ordered[floor(position)], ordered[ceil(position)]
    return float(low + (high - low) * (position % 1))


def _aggregates(query, ranges, work, members):
    by_path = query.group_by == "path"
    groups = grouped(ranges, lambda r: (r.pid, r.plain_name, r.path if by_path else None))
    rows = []
    for (pid, name, path), owners in groups.items():
        finished = sorted(_total(work[owner]) for owner in owners if not owner.unfinished)
        rows.append(
            {
                "key": f"scope|pid:{pid}|" + (f"path:{path}" if by_path else name),
                "process_id": pid,
                "name": name,
                "path": path,
                "instances": len(owners),
                "attributed_total_ns": sum(_total(work[owner]) for owner in owners),
                "p50_ns": _interpolated(finished, 50),
                "p99_ns": _interpolated(finished, 99),
            }
        )
    keys = {
        "total": (lambda row: row["attributed_total_ns"], True),
        "instances": (lambda row: row["instances"], True),
        "p50": (lambda row: row["p50_ns"], True),
        "name": (lambda row: row["name"], False),
        "path": (lambda row: row["path"], False),
    }
    rank = query.ranking(
        keys, lambda row, follow: (follow(row["path"]), row["process_id"], row["name"])
    )
    return Listing(rows, rank, 100, members)
