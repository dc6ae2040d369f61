"""A naive reading of a Kineto trace, in the terms of the pytorch verbs."""

import gzip
import json
import re
from collections import defaultdict
from decimal import Decimal
from types import SimpleNamespace

TYPES = {
    "cpu_op": "cpu-op",
    "Operator": "cpu-op",
    "user_annotation": "annotation",
    "cuda_runtime": "runtime",
    "Runtime": "runtime",
    "cuda_driver": "driver",
    "kernel": "kernel",
    "Kernel": "kernel",
    "gpu_memcpy": "memcpy",
    "Memcpy": "memcpy",
    "gpu_memset": "memset",
    "Memset": "memset",
    "python_function": "python",
}
WORK = ("kernel", "memcpy", "memset")
CALLS = ("runtime", "driver")
RANGES = ("step", "annotation")
SCOPES = (*RANGES, "cpu-op")
COLLECTIVES = ("all_reduce", "all_gather", "reduce_scatter", "all_to_all", "broadcast", "send_recv")


def type_of(record):
    name, found = record.get("name", ""), TYPES.get(record.get("cat"))
    if name == "[memory]":
        return "memory"
    if found in SCOPES and name.startswith("ProfilerStep#"):
        return "step"
    if found in SCOPES and name.startswith(("Optimizer.", "enumerate(DataLoader)#")):
        return "annotation"
    return found


def collective_in(name):
    plain = name.split("(")[0].lower().replace("_", "")
    return next((kind for kind in COLLECTIVES if kind.replace("_", "") in plain), None)


def innermost(events, enclosers):
    """Yields each event with the enclosers around it on its thread, the innermost last."""
    is_encloser = set(map(id, enclosers))
    around = defaultdict(list)
    both = {id(each): each for each in (*enclosers, *events)}.values()
    order = sorted(both, key=lambda e: (e.start, id(e) not in is_encloser, -e.end, e.index))
    for event in order:
        open_ones = [each for each in around[event.thread] if each.end >= event.start]
        holders = [each for each in open_ones if each.end >= event.end]
        yield event, sorted(holders, key=lambda each: -each.end)
        around[event.thread] = [*open_ones, event] if id(event) in is_encloser else open_ones


def read_events(document):
    base = document.get("baseTimeNanoseconds", 0)
    records = [each for each in document["traceEvents"] if each.get("ph") not in ("s", "t", "f")]
    for index, record in enumerate(records):
        kind = type_of(record)
        if kind is None:
            continue
        start, duration = int(record["ts"] * 1000), int(record.get("dur", 0) * 1000)
        start += base if start < base else 0
        name, args = record["name"], record.get("args", {})
        if kind == "memory":
            name = "free" if args["Bytes"] < 0 else "alloc"
        yield SimpleNamespace(
            row_id=f"{kind.replace('-', '_')}:{index}",
            **{"index": index, "type": kind, "name": name, "args": args},
            **{"start": start, "duration": duration, "end": start + duration},
            thread=(record["pid"], str(record["tid"])),
            is_comm=kind != "python" and bool(re.match("nccl|gloo:|c10d::|record_param", name)),
            **dict.fromkeys(("launch", "parent", "step", "shape", "comm_kind")),
            frames=[],
        )


def scopes_around(event):
    scope = (event.launch or event).parent
    while scope:
        yield scope
        scope = scope.parent


def comm_kind(event):
    names = [event.args.get("Collective name", "") if event.type == "kernel" else event.name]
    for scope in scopes_around(event):
        if not scope.is_comm:
            break
        names.append(scope.name)
    return next(filter(None, map(collective_in, [*names, event.name])), "unknown")


class Kineto:
    def __init__(self, path):
        with gzip.open(path) if path.suffix == ".gz" else path.open() as file:
            document = json.load(file, parse_float=Decimal)
        self.rank = document.get("distributedInfo", {}).get("rank")
        self.events = sorted(read_events(document), key=lambda each: (each.start, each.index))
        self.origin = self.events[0].start
        host = [each for each in self.events if each.type not in WORK]
        for event, holders in innermost(self.of(*CALLS), self.of(*SCOPES)):
            # A range of no length at another's end lies after it.
            holders = [each for each in holders if event.type in CALLS or each.end > event.start]
            event.parent = holders[-1] if holders else None
        for event, holders in innermost(host, self.of("python")):
            event.frames = [*holders, event] if event.type == "python" else holders
        steps = self.of("step")
        for event in host:
            for step in steps:
                if step.thread[0] == event.thread[0] and step.start <= event.start < step.end:
                    event.step = int(step.name.split("#")[1])
            operator = event.parent if event.type in CALLS else event
            if operator and operator.type == "cpu-op" and "Input Dims" in operator.args:
                event.shape = json.dumps(operator.args["Input Dims"])
        calls = {each.args.get("correlation"): each for each in self.of(*CALLS)}
        for work in self.of(*WORK):
            if call := calls.get(work.args["correlation"]):
                work.launch, work.step = call, call.step
                work.shape, work.frames = call.shape, call.frames
        for event in self.events:
            event.comm_kind = comm_kind(event) if event.is_comm else None

    def of(self, *types):
        return [each for each in self.events if each.type in types]

    def axis(self, event, name):
        value = {
            "name": lambda: event.name,
            "type": lambda: event.type,
            "step": lambda: event.step,
            "rank": lambda: self.rank,
            "stream": lambda: event.args["stream"] if event.type in WORK else None,
            "shape": lambda: event.shape,
            "comm-kind": lambda: event.comm_kind,
            "python-context": lambda: event.frames[-1].name if event.frames else None,
            "python-path": lambda: " > ".join(each.name for each in event.frames) or None,
        }[name]()
        return "none" if value is None else str(value)

    def stats(self, events, axes):
        """Each key with its count, total, least and most."""
        groups = defaultdict(list)
        for event in events:
            values = (f"{axis}:{self.axis(event, axis)}" for axis in sorted(axes))
            groups["stats|" + "|".join(values)].append(event.duration)
        return {key: (len(each), sum(each), min(each), max(each)) for key, each in groups.items()}

    def timeline(self, events, width):
        """Each bucket's start with the time of each type."""
        buckets = defaultdict(lambda: defaultdict(int))
        for event in events:
            first = event.start - (event.start - self.origin) % width
            for start in range(first, max(event.end, event.start + 1), width):
                buckets[start][event.type] += min(event.end, start + width) - max(
                    event.start, start
                )
        return buckets

    def launched_during(self, scope):
        return [
            work
            for work in self.of(*WORK)
            if work.launch
            and work.launch.thread[0] == scope.thread[0]
            and scope.start <= work.launch.start
            and work.launch.end <= scope.end
        ]

    def collectives(self):
        """The row id of each outermost operator, or lone kernel, with those of its kernels."""
        kernels = {}
        for event in self.events:
            if event.is_comm:
                head = [event, *(each for each in scopes_around(event) if each.is_comm)][-1]
                if event.type == "kernel":
                    kernels.setdefault(head.row_id, []).append(event.row_id)
                elif event.comm_kind != "unknown":
                    kernels.setdefault(head.row_id, [])
        return kernels
