"""Holds the program's answers to the reference's."""

import shlex
from itertools import islice

from ..compare import differences
from .events import correlate, inspect, search, summary
from .intervals import concurrency, gaps, timeline
from .query import Query
from .slices import slices
from .stats import stats

VERBS = {
    verb.__name__: verb
    for verb in (summary, stats, search, inspect, correlate, timeline, slices, gaps, concurrency)
}


def check(gpuscope, path, trace, queries):
    """Each query is a command line without the program and the trace, such as "stats --hist"."""
    __tracebackhide__ = True
    assert queries
    failures = []
    for query in queries:
        verb, *words = shlex.split(query)
        outcome = gpuscope.run(verb, path, *words)
        if outcome.status:
            failures.append(str(outcome))
        elif found := list(islice(_mistakes(verb, Query(trace, words), outcome.envelope), 4)):
            failures.append("\n    ".join([outcome.command, *found]))
    assert not failures, "\n".join(failures)


def _mistakes(verb, query, envelope):
    listing = VERBS[verb](query)
    start, end = query.trace.span
    limit = listing.default_limit if query.limit is None else query.limit
    matched = len(listing.items)
    expected = {
        "trace_span": {"origin_ns": start, "span_ns": end - start},
        "data": {"count": min(matched, limit or matched), "total_matched": matched},
    }
    expected["data"].update(listing.members)
    yield from differences(expected, envelope, "")
    yield from _row_mistakes(listing, envelope["data"]["rows"], expected["data"]["count"])


def _row_mistakes(listing, rows, count):
    if len(rows) != count:
        yield f"expected {count} rows, got {len(rows)}"
    unseen = {listing.identify(item): item for item in listing.items}
    for index, (row, in_place) in enumerate(zip(rows, listing.items, strict=False)):
        identity = row.get("row_id") or row["key"]
        item = unseen.pop(identity, None)
        if item is not None:
            yield from differences(listing.describe(item), row, f"[{identity}]")
        if item is None or listing.rank(item) != listing.rank(in_place):
            yield f"row {index}: expected {listing.identify(in_place)}, got {identity}"
