"""A trace as plain lists, with launch links and range nesting worked out the slow way."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

GPU_WORK = ("kernel", "memcpy", "memset", "graph")
ON_DEVICE = (*GPU_WORK, "sync", "cuda_event")
ATTRIBUTED = (*GPU_WORK, "sync", "runtime")
KINDS = (*ON_DEVICE, "runtime", "osrt", "nvtx", "graph_node", "graph_event", "overhead")
FRAMEWORK_SUFFIX = re.compile(r", (seq|op_id|sizes) = .*", re.DOTALL)


@dataclass(eq=False, slots=True)
class Event:
    kind: str
    number: int
    start: int
    end: int
    name: str = ""
    pid: int | None = None
    thread: int | None = None
    device: int | None = None
    context: int | None = None
    stream: int | None = None
    correlation: int | None = None
    # Fields that only this kind has, by their names in the output.
    fields: dict = field(default_factory=dict)
    launcher: "Event | None" = None
    # Only ranges have a style. Marks have a depth too.
    style: str | None = None
    unfinished: bool = False
    parent: "Event | None" = None
    depth: int | None = None
    iteration: int | None = None
    path: str | None = None

    @property
    def row_id(self):
        return f"{self.kind}:{self.number}"

    @property
    def duration(self):
        return self.end - self.start

    @property
    def plain_name(self):
        return FRAMEWORK_SUFFIX.sub("", self.name) if self.kind == "nvtx" else self.name


def in_time_order(event):
    return event.start, event.number, KINDS.index(event.kind)


def outermost_first(event):
    return event.start, -event.end, event.number


def grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


class Trace:
    def __init__(self):
        self.events = {kind: [] for kind in KINDS}
        self.span = None
        self.full_span = None
        self.tables = []  # The rows of `summary`.
        self.summary = {}  # Its other members.
        self.scopes = set()  # Each (pid, device).
        self.domain_names = {}
        self.calls = {}
        self._chains = {}

    def of(self, kinds):
        return [event for kind in kinds for event in self.events[kind]]

    def ranges(self):
        return [event for event in self.events["nvtx"] if event.style]

    def link_launches(self):
        self.calls = grouped(self.events["runtime"], lambda call: (call.pid, call.correlation))
        for event in self.of(ON_DEVICE):
            if event.correlation is not None and (event.pid, event.correlation) in self.calls:
                event.launcher = _launcher(event, self.calls[event.pid, event.correlation])

    def nest_ranges(self):
        tracks = grouped(self.events["nvtx"], lambda e: (e.thread, e.fields["domain_id"]))
        for events in tracks.values():
            still_open, seen = [], Counter()
            for event in sorted(events, key=outermost_first):
                still_open = [other for other in still_open if other.end > event.start]
                event.depth = min(len(still_open), 255)
                around = [other for other in reversed(still_open) if other.end >= event.end]
                event.parent = min(around, key=lambda e: e.end, default=None)
                if event.style:
                    leaf = event.plain_name.replace("\\", "\\\\").replace("/", "\\/")
                    event.path = f"{event.parent.path}/{leaf}" if event.parent else leaf
                    event.iteration = seen[leaf]
                    seen[leaf] += 1
                    still_open.append(event)

    def chain(self, event, any_thread=False):
        """The ranges around the event's launch, outermost first."""
        if any_thread not in self._chains:
            owner = (lambda e: e.pid) if any_thread else (lambda e: e.thread)
            self._chains[any_thread] = _enclosing(self.ranges(), self.events["runtime"], owner)
        return self._chains[any_thread].get(event.launcher or event, [])

    def innermost(self, event, any_thread=False):
        chain = self.chain(event) or self.chain(event, any_thread)
        return chain[-1] if chain else None


def _launcher(event, calls):
    calls = sorted(calls, key=outermost_first)
    begun = [call for call in calls if call.start <= event.start]
    if not begun:
        return calls[0]
    return next(call for call in begun if call.end >= begun[-1].end)


def _enclosing(ranges, calls, owner):
    chains = {}
    ranges_of = grouped(sorted(ranges, key=outermost_first, reverse=True), owner)
    for key, own_calls in grouped(calls, owner).items():
        waiting, begun = ranges_of[key], []
        for call in sorted(own_calls, key=outermost_first):
            while waiting and waiting[-1].start <= call.start:
                begun.append(waiting.pop())
            begun = [other for other in begun if other.end >= call.start]
            chains[call] = [other for other in begun if other.end >= call.end]
    return chains
