"""The verbs that measure GPU work in time: timeline, gaps and concurrency."""

from collections import Counter, defaultdict
from itertools import accumulate

from ..compare import AnyOf, Without
from .model import GPU_WORK, grouped, in_time_order
from .query import Listing

LANES = {
    "trace": lambda event: (),
    "device": lambda event: (event.pid, event.device),
    "stream": lambda event: (event.pid, event.device, event.stream),
}


def _lane_key(lane):
    return "".join(f"|{name}:{n}" for name, n in zip(("pid", "dev", "stream"), lane, strict=False))


def _lane_fields(lane):
    return dict(zip(("process_id", "device_id", "stream_id"), (*lane, *[None] * 3), strict=False))


def busy(spans):
    """Counts how many spans are open after each instant at which that changes."""
    changes = Counter()
    for start, end in spans:
        changes[start] += 1
        changes[end] -= 1
    instants = sorted(changes)
    depths = list(accumulate(changes[instant] for instant in instants))
    union = sum(instants[i + 1] - instants[i] for i, depth in enumerate(depths) if depth)
    total = sum(end - start for start, end in spans)
    return {
        "sum_busy_ns": total,
        "union_busy_ns": union,
        "overlap_ns": total - union,
        "max_concurrency": max(depths, default=0),
    }


def timeline(query):
    width = query.interval
    anchor = (query.window or query.trace.span)[0]
    buckets = defaultdict(Counter)
    for event in query.events(GPU_WORK):
        start, end = query.clip(event)
        for low in range(start - (start - anchor) % width, max(end, start + 1), width):
            buckets[low][f"{event.kind}_ns"] += min(end, low + width) - max(start, low)
            buckets[low][f"{event.kind}_count"] += 1
    rows = []
    for low, sums in buckets.items():
        row = {"key": f"bucket|{low}..{low + width}", "start_ns": low, "end_ns": low + width}
        for measure, whole in (("ns", "total_ns"), ("count", "count")):
            parts = {f"{kind}_{measure}": sums[f"{kind}_{measure}"] for kind in GPU_WORK}
            row.update(parts, **{whole: sum(parts.values())})
        rows.append(row)
    members = {"interval_ns": width, "time_window_ns": query.window, "nvtx_scope": query.nvtx}
    return Listing(rows, lambda row: row["start_ns"], 1000, members)


def _neighbour(event, edge):
    name = AnyOf(event.name, event.fields.get("short_name") or event.name)
    return {"row_id": event.row_id, "name": name, "timestamp_ns": edge, "stream_id": event.stream}


def _gaps_of(query, lane, events):
    latest, *others = sorted(events, key=in_time_order)
    for event in others:
        start, end = latest.end, event.start
        if end - start >= query.min_duration and query.holds(start, end):
            yield _lane_fields(lane) | {
                "key": f"gap{_lane_key(lane)}|@{start}",
                "start_ns": start,
                "end_ns": end,
                "duration_ns": end - start,
                "prev": _neighbour(latest, start),
                "next": _neighbour(event, end),
            }
        if event.end > latest.end:
            latest = event


def gaps(query):
    lanes = grouped(filter(query.in_scope, query.trace.of(GPU_WORK)), LANES[query.scope])
    rows = [gap for lane, events in lanes.items() for gap in _gaps_of(query, lane, events)]
    keys = {
        "duration": (lambda row: row["duration_ns"], True),
        "start": (lambda row: row["start_ns"], False),
        "device": (lambda row: row["device_id"], False),
        "stream": (lambda row: row["stream_id"], False),
    }
    rank = query.ranking(keys, lambda row, follow: follow(row["start_ns"]))
    auxiliary = {"streams": Without("busy_ns", 0, list(_stream_loads(query)))}
    if query.scope == "device":
        auxiliary["devices"] = Without("busy_ns", 0, list(_device_loads(query)))
    members = {"min_ns": query.min_duration, "scope": query.scope, "time_window_ns": query.window}
    return Listing(rows, rank, 100, members | {"auxiliary": auxiliary})


def _clipped_lanes(query, scope):
    for lane, events in sorted(grouped(query.events(GPU_WORK), LANES[scope]).items()):
        yield lane, [query.clip(event) for event in events]


def _stream_loads(query):
    low, high = query.window or query.trace.span
    for lane, spans in _clipped_lanes(query, "stream"):
        load = busy(spans)
        yield _lane_fields(lane) | {
            "key": f"stream{_lane_key(lane)}",
            "busy_ns": load["sum_busy_ns"],
            "union_busy_ns": load["union_busy_ns"],
            "span_ns": high - low,
            "busy_ratio": load["union_busy_ns"] / (high - low) if high > low else None,
        }


def _device_loads(query):
    low, high = query.window or query.trace.span
    low, high = max(low, query.trace.span[0]), min(high, query.trace.span[1])
    for lane, spans in _clipped_lanes(query, "device"):
        union = busy(spans)["union_busy_ns"]
        work = [event for event in query.trace.of(GPU_WORK) if LANES["device"](event) == lane]
        yield _lane_fields(lane) | {
            "busy_ns": union,
            "idle_ns": high - low - union,
            "leading_idle_ns": max(min(event.start for event in work) - low, 0),
            "trailing_idle_ns": max(high - max(event.end for event in work), 0),
        }


def concurrency(query):
    work = [event for event in query.events(GPU_WORK) if event.duration]
    rows = [_overlap(query, *lane) for lane in grouped(work, LANES["device"]).items()]
    members = {"time_window_ns": query.window}
    return Listing(rows, lambda row: (row["process_id"], row["device_id"]), 100, members)


def _overlap(query, lane, events):
    def load(members, kinds=GPU_WORK):
        return busy([query.clip(event) for event in members if event.kind in kinds])

    row = _lane_fields(lane) | load(events)
    compute = load(events, ("kernel", "graph"))["union_busy_ns"]
    copy = load(events, ("memcpy", "memset"))["union_busy_ns"]
    starts, ends = zip(*map(query.clip, events), strict=True)
    streams = sorted(grouped(events, lambda event: event.stream).items())
    return row | {
        "key": f"concurrency{_lane_key(lane)}",
        "span_ns": max(ends) - min(starts),
        "utilization": row["union_busy_ns"] / (max(ends) - min(starts)),
        "compute_vs_copy": {
            "compute_union_ns": compute,
            "copy_union_ns": copy,
            "compute_copy_overlap_ns": compute + copy - row["union_busy_ns"],
        },
        "streams": [{"stream_id": stream} | load(members) for stream, members in streams],
    }
