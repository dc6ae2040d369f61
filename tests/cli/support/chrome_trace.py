"""Writes Chrome JSON. An event is a dict, or text that goes into the file as it is."""

import json
from decimal import Decimal


def spell(value):
    """As json.dumps, but a Decimal keeps its digits."""
    if isinstance(value, Decimal):
        return str(value)
    if isinstance(value, dict):
        members = (f"{json.dumps(key)}: {spell(each)}" for key, each in value.items())
        return "{" + ", ".join(members) + "}"
    return json.dumps(value)


def span(category, name, ts, dur, pid=100, tid=100, args=None):
    """Times are in µs; pass text for one with decimals."""
    times = {"ts": Decimal(ts), "dur": Decimal(dur)}
    head = {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid}
    return head | times | {"args": args or {}}


def kernel(name, ts, dur, stream=7, correlation=1, category="kernel", args=None):
    place = {"device": 0, "stream": stream, "correlation": correlation}
    return span(category, name, ts, dur, 0, stream, place | (args or {}))


def launch(name, ts, dur, correlation, pid=100):
    return span("cuda_runtime", name, ts, dur, pid, pid, {"correlation": correlation})


def point(phase, name, ts, pid=100, tid=100, **more):
    return {"ph": phase, "name": name, "pid": pid, "tid": tid, "ts": ts} | more


def title(pid, text, tid=None):
    sort = {"name": "process_name"} if tid is None else {"name": "thread_name", "tid": tid}
    return {"ph": "M", "pid": pid, **sort, "args": {"name": text}}


def event_list(events, separator=",\n"):
    return separator.join(each if isinstance(each, str) else spell(each) for each in events)


def document(events, before="", after="", separator=",\n"):
    return f'{{{before}"traceEvents": [\n{event_list(events, separator)}\n]{after}}}'


def write_text(path, text):
    """Each character below 256 is one byte, so that any bytes can be written."""
    path.write_bytes(text.encode("latin-1"))
    return path


def select(gpuscope, path, statement, *flags):
    """The rows of an SQL statement, as tuples."""
    data = gpuscope.data("sql", path, statement, "--limit", 0, *flags)
    return [tuple(row.get(column) for column in data["columns"]) for row in data["rows"]]


def codes(gpuscope, path):
    return sorted(note["code"] for note in gpuscope.quality("summary", path))
