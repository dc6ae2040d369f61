"""A command line as the reference reads it: its window, scope, filters and sort order."""

import argparse
import re
from decimal import Decimal
from functools import total_ordering

from .model import ATTRIBUTED, ON_DEVICE

UNITS = {"": 1, "ns": 1, "us": 10**3, "µs": 10**3, "ms": 10**6, "s": 10**9}


def nanoseconds(literal):
    number, unit = re.fullmatch(r"([-+]?[\d.]+)(\D*)", literal).groups()
    return int(Decimal(number) * UNITS[unit.lower()])


def glob(pattern):
    """A test of a whole text, in which only * and ? are special."""
    expression = "".join({"*": ".*", "?": "."}.get(letter, re.escape(letter)) for letter in pattern)
    return re.compile(expression, re.DOTALL).fullmatch


def _parser():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("row_ids", nargs="*")
    for flag in ("from", "to", "type", "sort", "group-by", "nvtx", "name", "name-regex"):
        parser.add_argument(f"--{flag}")
    for flag in ("limit", "process", "device", "stream", "threads"):
        parser.add_argument(f"--{flag}", type=int)
    for flag in ("all-devices", "any-thread", "hist", "collapse-versioned", "with-nvtx"):
        parser.add_argument(f"--{flag}", action="store_true")
    parser.add_argument("--aggregate", action="store_true")
    parser.add_argument("--duration")
    parser.add_argument("--scope", default="device")
    parser.add_argument("--interval", type=nanoseconds)
    parser.add_argument("--min-duration", type=nanoseconds, default=10**6)
    return parser


@total_ordering
class Descending:
    def __init__(self, value):
        self.value = value

    def __eq__(self, other):
        return self.value == other.value

    def __lt__(self, other):
        return self.value > other.value

    def __repr__(self):
        return f"{self.value!r} descending"


def _directed(value, descending):
    if value is None:
        return True, 0
    if isinstance(value, str):
        return False, Descending(value) if descending else value
    return False, -value if descending else value


class Query:
    PARSER = _parser()

    def __init__(self, trace, words):
        self.trace = trace
        self.PARSER.parse_args(words, namespace=self)
        self.window = (
            [self._instant(getattr(self, "from")), self._instant(self.to)] if self.to else None
        )
        self.scopes = [
            (pid, device)
            for pid, device in trace.scopes
            if self.process in (None, pid) and self.device in (None, device)
        ]

    def _instant(self, literal):
        if literal.startswith("@"):
            return nanoseconds(literal[1:])
        return self.trace.span[0] + nanoseconds(literal)

    def holds(self, start, end):
        if not self.window:
            return True
        low, high = self.window
        return low <= start < high if start == end else start < high and end > low

    def clip(self, event):
        if not self.window:
            return event.start, event.end
        return max(event.start, self.window[0]), min(event.end, self.window[1])

    def in_scope(self, event):
        return (
            self.process in (None, event.pid)
            and self.device in (None, event.device)
            and self.stream in (None, event.stream)
        )

    def events(self, allowed):
        """The events of those kinds that pass the type, scope, window and range filters."""
        kinds = [kind for kind in allowed if kind in (self.type or ",".join(allowed)).split(",")]
        if self.device is not None or self.stream is not None:
            kinds = [kind for kind in kinds if kind in ON_DEVICE]
        events = [
            e for e in self.trace.of(kinds) if self.holds(e.start, e.end) and self.in_scope(e)
        ]
        if self.nvtx is None:
            return events
        owners = set(_named(self.trace.ranges(), glob(self.nvtx)))
        return [
            event
            for event in events
            if event.kind in ATTRIBUTED
            and not owners.isdisjoint(self.trace.chain(event, self.any_thread))
        ]

    def named(self, events):
        if self.name is not None:
            return _named(events, glob(self.name))
        if self.name_regex is not None:
            return _named(events, re.compile(self.name_regex).search)
        return events

    def ranking(self, keys, tie):
        """A function that gives an item's place under --sort.

        keys maps each name to (getter, whether it descends); the first is the default. tie takes
        an item and a function that turns a value in the last key's direction.
        """
        terms = []
        for term in (self.sort or next(iter(keys))).lower().split(","):
            name, _, direction = term.lstrip("+-").partition(":")
            getter, descending = keys[name]
            if direction or term[0] in "+-":
                descending = direction == "desc" or term[0] == "-"
            terms.append((getter, descending))

        def follow(value):
            return _directed(value, terms[-1][1])

        return lambda item: ([_directed(get(item), way) for get, way in terms], tie(item, follow))


def _named(events, matches):
    return [event for event in events if matches(event.name) or matches(event.plain_name)]


class Listing:
    """The right answer of a list verb. Rows of equal rank may come in any order."""

    def __init__(
        self, items, rank, default_limit, members, describe=lambda row: row, identify=None
    ):
        self.items = sorted(items, key=rank)
        self.rank = rank
        self.default_limit = default_limit
        self.members = members
        self.describe = describe
        self.identify = identify or (lambda row: row.get("row_id") or row["key"])
