"""What `metrics` should say, worked out naively from plain SQL rows."""

import math
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing

EVERYTHING = (-(1 << 62), 1 << 62)


def table(path, name):
    with closing(sqlite3.connect(f"file:{path}?mode=ro&immutable=1", uri=True)) as database:
        database.row_factory = sqlite3.Row
        database.text_factory = lambda data: data.decode(errors="replace")
        if not database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]).fetchone():
            return []
        return [dict(row) for row in database.execute(f"SELECT * FROM {name}")]


def window_flags(window):
    return [] if window == EVERYTHING else ["--from", f"@{window[0]}", "--to", f"@{window[1]}"]


def overlap(start, end, window):
    return max(0, min(end, window[1]) - max(start, window[0]))


def reaches(start, end, window):
    return overlap(start, end, window) > 0 or window[0] <= start < window[1]


def statistics(values):
    ordered = sorted(map(float, values))
    ranks = {f"p{p}": ordered[-(-p * len(ordered) // 100) - 1] for p in (50, 95, 99)}
    figures = {"min": ordered[0], "max": ordered[-1], "mean": math.fsum(ordered) / len(ordered)}
    return {"samples": len(ordered), **figures, **ranks}


def fnv(text):
    value = 0xCBF29CE484222325
    for byte in text.encode():
        value = (value ^ byte) * 0x100000001B3 % (1 << 64)
    return f"{value:016x}"


def cpu_samples(path):
    """In time order, each with its frames, leaf first."""
    strings = {row["id"]: row["value"] for row in table(path, "StringIds")}
    chains = defaultdict(list)
    for row in sorted(table(path, "SAMPLING_CALLCHAINS"), key=lambda row: row["stackDepth"]):
        module = strings[row["module"]]
        chains[row["id"]].append(
            {
                "symbol": "<unresolved>" if row["unresolved"] else strings[row["symbol"]],
                "path": module,
                "module": module.split("/")[-1],
                "kernel": bool(row["kernelMode"]),
                "unresolved": bool(row["unresolved"]),
            }
        )
    rows = sorted(table(path, "COMPOSITE_EVENTS"), key=lambda row: (row["start"], row["id"]))
    return [row | {"frames": chains[row["id"]]} for row in rows]


def _describe(sample, axis):
    if axis == "tid":
        packed = sample["globalTid"]
        return {"global_tid": packed, "pid": packed >> 24 & 0xFFFFFF, "tid": packed & 0xFFFFFF}
    if axis == "cpu":
        return {"key": str(sample["cpu"]), "cpu": sample["cpu"]}
    frames = sample["frames"]
    if axis == "stack":
        digest = fnv("\\n".join(f"{frame['symbol']}@{frame['path']}" for frame in frames))
        names = [f"{frame['symbol']}@{frame['module']}" for frame in frames]
        return {"key": f"stack|{digest}", "stack_frames": names, "stack_depth": len(frames)}
    if not frames:
        return {"module_name": None, "kernel_mode": False}
    leaf = frames[0]
    fields = {"module_name": leaf["module"], "kernel_mode": leaf["kernel"]}
    if axis == "symbol":
        name = None if leaf["unresolved"] else leaf["symbol"]
        fields |= {"symbol_name": name, "unresolved": leaf["unresolved"]}
    return fields


def hotspots(samples, axis):
    """Rows by the id of their first sample."""
    groups = {}
    for sample in samples:
        fields = _describe(sample, axis)
        first = {"sample_row_id": f"cpu_sample:{sample['id']}", "sample_start_ns": sample["start"]}
        row = groups.setdefault(repr(fields), fields | first | {"samples": 0})
        row["samples"] += 1
        row["percentage"] = 100 * row["samples"] / len(samples)
    return {row["sample_row_id"]: row for row in groups.values()}


def _following(switches, key):
    """Each switch with the next one that has the same key."""
    runs = defaultdict(list)
    for switch in switches:
        runs[key(switch)].append(switch)
    return [pair for run in runs.values() for pair in zip(run, run[1:], strict=False)]


def quanta(switches, window):
    pairs = _following(switches, lambda switch: (switch["globalTid"], switch["cpu"]))
    pairs = [(a, b) for a, b in pairs if a["isSchedIn"] and not b["isSchedIn"]]
    return [(a, b) for a, b in pairs if reaches(a["start"], b["start"], window)]


def switches_of(path):
    return sorted(table(path, "SCHED_EVENTS"), key=lambda row: row["start"])


def scheduling(switches, axis, window):
    """Rows by key, for threads or CPUs."""
    column = {"tid": "globalTid", "cpu": "cpu"}[axis]
    paired, rows = quanta(switches, window), {}
    for value in {switch[column] for switch in switches}:
        times = [switch["start"] for switch in switches if switch[column] == value]
        own = [overlap(a["start"], b["start"], window) for a, b in paired if a[column] == value]
        if times[0] < window[1] and times[-1] >= window[0]:
            span = overlap(times[0], times[-1], window)
            rows[f"{axis}:{value}"] = {
                "on_cpu_ns": sum(own),
                "off_cpu_ns": max(0, span - sum(own)),
                "ctx_switches": len(own),
                "avg_quantum_ns": sum(own) // len(own) if own else None,
                "observed_span_ns": span,
            }
    return rows


def states(switches, window):
    """Rows by the state's id."""
    rows = defaultdict(Counter)
    for a, b in quanta(switches, window):
        rows[b.get("threadState")].update(on_cpu_ns=overlap(a["start"], b["start"], window))
    for a, b in _following(switches, lambda switch: switch["globalTid"]):
        if not a["isSchedIn"] and b["isSchedIn"] and overlap(a["start"], b["start"], window):
            rows[a.get("threadState")].update(off_cpu_ns=overlap(a["start"], b["start"], window))
    for switch in switches:
        if not switch["isSchedIn"] and window[0] <= switch["start"] < window[1]:
            rows[switch.get("threadState")].update(ctx_switches=1)
    fields = ("on_cpu_ns", "off_cpu_ns", "ctx_switches")
    return {state: {field: row[field] for field in fields} for state, row in rows.items()}
