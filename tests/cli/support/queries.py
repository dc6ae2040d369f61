"""Command lines to try on any trace, without the program's name and the trace's."""

import shlex

from .reference.model import GPU_WORK, KINDS
from .reference.stats import SORT_FIELDS

VERBS = ("summary", "stats", "search", "inspect", "correlate", "timeline", "slices", "gaps")
VERBS += ("concurrency",)
LAUNCHED = "--type kernel,memcpy,memset,graph,sync,runtime"

# Between them, these read every part of the cache.
ONE_OF_EACH = (
    "summary",
    "stats",
    "stats --type kernel --group-by nvtx-path",
    "search --with-nvtx",
    "inspect kernel:1 runtime:2 nvtx:2 sync:1 memcpy:1 cpu_sample:1",
    "correlate kernel:1 runtime:1 sync:1",
    "timeline --interval 5ms",
    "slices",
    "slices --aggregate --group-by path",
    "gaps --min-duration 1us",
    "concurrency",
)

_STATS = (
    "",
    "--hist --limit 0",
    "--collapse-versioned --type runtime,osrt",
    "--group-by demangled --limit 0",
    "--group-by mangled --type kernel --limit 0",
    "--group-by no-name",
    "--group-by device --limit 0",
    "--group-by no-name,device --all-devices --limit 0",
    "--group-by stream --limit 0",
    "--group-by no-name,device,context,stream --limit 0",
    "--group-by graph --limit 0",
    "--group-by graph_node --type kernel,memcpy --limit 0",
    "--group-by demangled,grid_block --limit 0",
    f"--group-by nvtx-path {LAUNCHED} --limit 0",
    f"--group-by no-name,nvtx-path {LAUNCHED} --any-thread --limit 0",
    "--group-by no-name,nvtx-parent --type kernel,memcpy,graph --limit 500",
    "--group-by no-name,nvtx-parent --type kernel --any-thread",
)
_SEARCH = (
    "",
    "--with-nvtx --sort duration --limit 300",
    "--type kernel,sync --with-nvtx --sort=-start",
    "--type runtime --with-nvtx --sort name,duration:asc",
    "--type nvtx --limit 300",
    "--name '*e?u*' --sort=+duration",
    r"--name-regex '(?i)^CUDA.*_v\d+'",
    "--duration '>=2us'",
    "--duration '<3' --sort start:desc",
    "--duration 2-5000",
)
_SLICES = (
    "",
    "--sort attributed_total",
    "--sort cpu_duration --any-thread",
    "--sort name,attributed_kernel",
    "--aggregate --limit 0",
    "--aggregate --any-thread --sort instances",
    "--aggregate --group-by path --sort p50",
    "--aggregate --group-by path --sort path --limit 0",
    "--name-regex 'a.*d|mul$'",
)
_GAPS = (
    "",
    "--min-duration 1",
    "--min-duration 3 --sort start --limit 500",
    "--scope stream --min-duration 1 --limit 500",
    "--scope stream --min-duration 2us --sort stream,duration",
    "--scope trace --min-duration 1 --limit 500",
)


def _width(low, high, buckets):
    return max(1, (high - low) // buckets)


def _some_row_ids(trace, pick):
    chosen = [
        e
        for kind in KINDS
        for e in pick.sample(trace.events[kind], min(12, len(trace.events[kind])))
    ]
    return " ".join(event.row_id for event in chosen)


def whole_trace(verb, trace, pick):
    """Queries of one verb that try its flags one after another."""
    ranges = trace.ranges()
    owner = shlex.quote(pick.choice(ranges).plain_name) if ranges else None
    in_range = [f"--nvtx {owner}", f"--nvtx {owner} --any-thread", "--nvtx '*'"] if ranges else []
    if verb in ("inspect", "correlate"):
        row_ids = _some_row_ids(trace, pick)
        return [f"{verb} {row_ids}"] if row_ids else []
    attributable = bool(ranges and trace.events["runtime"])
    interval = f"--interval {_width(*trace.span, 97)}"
    flags = {
        "summary": [""],
        "stats": [flags for flags in _STATS if attributable or "nvtx" not in flags] + in_range,
        "search": [*_SEARCH, *in_range],
        "slices": [*_SLICES, f"--name {owner}"] if attributable else [],
        "timeline": [f"{interval} {flags}" for flags in ("", "--type memcpy,graph", *in_range)]
        + [f"--interval {_width(*trace.span, 1500)}"],
        "gaps": _GAPS,
        "concurrency": ["", "--limit 1"],
    }
    return [f"{verb} {words}" for words in flags[verb]]


def stats_orders(pick):
    """One query for each sort key, in a direction chosen at random."""
    forms = ("{}", "{}:asc", "{}:desc", "-{}", "+{}", "{},count")
    axes = dict.fromkeys(SORT_FIELDS, "short")
    axes.update({axis: f"device,{axis}" for axis in ("stream", "context", "graph", "graph_node")})
    axes["device"] = "device"
    return [
        f"stats --group-by {axes[key]} --limit 20 --sort={pick.choice(forms).format(key)}"
        for key in SORT_FIELDS
    ]


def _window(trace, pick):
    """Bounds lie on, or next to, the edges of events, and are typed in both ways."""
    events = trace.of(pick.choice((GPU_WORK, KINDS)))
    edges = (
        [pick.choice((e.start, e.end)) for e in pick.choices(events, k=2)] if events else trace.span
    )
    low, high = sorted(edge + pick.choice((0, 0, 0, 1, -1)) for edge in edges)
    if high == low or pick.random() < 0.25:
        high = low + 1 + _width(low, high, pick.choice((100, 10**15)))
    typed = [pick.choice((f"@{bound}", bound - trace.span[0])) for bound in (low, high)]
    return (low, high), f"--from={typed[0]} --to={typed[1]}"


def narrowed(trace, pick, rounds):
    """Each verb under random windows and scopes."""
    queries = []
    for _ in range(rounds):
        bounds, window = _window(trace, pick)
        scope = stream = ""
        if work := trace.of(GPU_WORK):
            event = pick.choice(work)
            process, device = f"--process {event.pid}", f"--device {event.device}"
            scope = pick.choice(("", "", "--all-devices", process, device, f"{process} {device}"))
            if "all" not in scope and pick.random() < 0.3:
                stream = f"--stream {event.stream}"
        order = pick.choice(("start", "duration", "start:desc"))
        verbs = [
            f"stats --hist --limit 0 {stream}",
            f"search --with-nvtx --sort {order} {stream}",
            f"timeline --interval {_width(*bounds, pick.randint(1, 40))} {stream}",
            "gaps --min-duration 1",
            f"gaps --min-duration 2 --scope stream --sort start {stream}",
            "concurrency",
        ]
        if "--device" not in scope:
            verbs.append("gaps --min-duration 1 --scope trace")
        if trace.ranges() and trace.events["runtime"]:
            threads = pick.choice(("", "--any-thread"))
            verbs += [
                f"stats --type kernel,graph --group-by nvtx-path --limit 0 {threads} {stream}",
                f"stats --nvtx '*a*' {threads} {stream}",
                f"slices --sort attributed_total {threads} {stream}",
                f"slices --aggregate {threads} {stream}",
            ]
        queries += [f"{verb} {window} {scope}" for verb in verbs]
    return queries
