"""The peers' queries. Each answers the same question as a gpuscope command, or a little less.

They group on integer ids and look names up afterwards, and they sort as few times as they can.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from bench.twin import Twin

GPU_KINDS = ("kernel", "memcpy", "memset")
ATTRIBUTED_KINDS = (*GPU_KINDS, "sync", "runtime")
ALL_KINDS = (*ATTRIBUTED_KINDS, "osrt", "nvtx")
DEVICE = "process_id, device_id"
STREAM = "process_id, device_id, stream_id"

SQLITE_KERNEL_TOTALS = """
    SELECT (SELECT value FROM StringIds WHERE id = shortName) AS name, count(*) AS count,
           sum(end - start) AS total_ns, min(end - start) AS min_ns, max(end - start) AS max_ns
    FROM CUPTI_ACTIVITY_KIND_KERNEL GROUP BY shortName ORDER BY total_ns DESC"""

COPY_NAME = """'cudaMemcpy' || [
    'HostToDevice', 'DeviceToHost', 'HostToArray', 'ArrayToHost', 'ArrayToArray', 'ArrayToDevice',
    'DeviceToArray', 'DeviceToDevice', 'HostToHost', 'PeerToPeer', 'UnifiedHostToDevice',
    'UnifiedDeviceToHost', 'UnifiedDeviceToDevice'][label]"""


@dataclass(frozen=True)
class Kind:
    """How `stats` groups and names one kind of event."""

    table: str
    label: str  # what it groups by
    name: str | None = None  # in terms of `label`; None looks it up among the strings
    style: str = "NULL"
    process: str = "e.globalPid"
    condition: str = "true"


KINDS = {
    "kernel": Kind("kernel", "shortName"),
    "memcpy": Kind("memcpy", "copyKind", COPY_NAME),
    "memset": Kind("memset", "NULL", "'cudaMemset'"),
    "sync": Kind("named_syncs", "name", "label"),
    "runtime": Kind(
        "runtime", "nameId", process="globalTid >> 24 << 24", condition="eventClass <> 67"
    ),
    "osrt": Kind("osrt", "nameId"),
    "nvtx": Kind("named_ranges", "name", "label", style="style"),
}


def _stats_of_kind(twin: Twin, word: str, window: tuple[int, int] | None, by_path: bool) -> str:
    kind = KINDS[word]
    duration, condition, links = '"end" - start', kind.condition, ""
    if window:
        low, high = window
        duration = f'least("end", {high}) - greatest(start, {low})'
        condition += f' AND start < {high} AND "end" >= {low} AND ("end" > {low} OR start = {low})'
    if by_path:
        links = f"""LEFT JOIN {twin["links"]} l
            ON l.globalPid = {kind.process} AND l.correlationId = e.correlationId"""
    name = kind.name or f"(SELECT value FROM {twin['strings']} WHERE id = label)"
    return f"""
        SELECT '{word}' AS type, {name} AS name, * EXCLUDE (label) FROM (
            SELECT label, nvtx_style, path_id, count(*) AS count, sum(ns)::BIGINT AS total_ns,
                   min(ns) AS min_ns, max(ns) AS max_ns, quantile_disc(ns, [0.5, 0.95, 0.99]) AS q
            FROM (SELECT {kind.label} AS label, {kind.style} AS nvtx_style, {duration} AS ns,
                         {"path_id" if by_path else "NULL"} AS path_id
                  FROM {twin[kind.table]} e {links} WHERE {condition})
            GROUP BY ALL)"""


def stats(twin: Twin, kinds: Sequence[str], window: tuple[int, int] | None, by_path: bool) -> str:
    groups = " UNION ALL ".join(
        _stats_of_kind(twin, word, window, by_path) for word in kinds if twin.has(KINDS[word].table)
    )
    path_columns = ", path AS nvtx_path, pid AS domain_pid, domain AS domain_id" if by_path else ""
    paths = f"LEFT JOIN {twin['paths']} USING (path_id)" if by_path else ""
    return f"""
        SELECT type, name, nvtx_style, count, total_ns, min_ns, max_ns,
               q[1] AS p50_ns, q[2] AS p95_ns, q[3] AS p99_ns {path_columns}
        FROM ({groups}) {paths} ORDER BY total_ns DESC"""


def _gpu_work(twin: Twin) -> str:
    return " UNION ALL ".join(
        f"""SELECT start, "end", (globalPid >> 24 & 16777215)::INTEGER AS process_id,
                   deviceId::INTEGER AS device_id, streamId AS stream_id, {number} AS kind
            FROM {twin[kind]}"""
        for number, kind in enumerate(GPU_KINDS)
        if twin.has(kind)
    )


def _edge(partition: str, end: str = '"end"') -> str:
    """The greatest end among the events that start earlier."""
    return f"""max({end}) OVER (PARTITION BY {partition} ORDER BY start
                                ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"""


def gaps(twin: Twin) -> str:
    """The 100 longest gaps of 1 ms or more, and their count. gpuscope also names the neighbours."""
    return f"""
        WITH gaps AS MATERIALIZED (
            SELECT process_id, device_id, {_edge(DEVICE)} AS start_ns, start AS end_ns
            FROM ({_gpu_work(twin)}) QUALIFY end_ns - start_ns >= 1000000)
        SELECT *, (SELECT count(*) FROM gaps) AS total_matched
        FROM gaps ORDER BY end_ns - start_ns DESC, start_ns DESC LIMIT 100"""


def _union_ns(edge: str, condition: str = "true") -> str:
    uncovered = f'greatest(0, "end" - greatest(start, {edge}))'
    return f"sum(if({condition}, {uncovered}, 0))::BIGINT"


def _deepest(partition: str, level: str) -> str:
    """The most events that are open at once. Ends come before starts at equal times."""
    events = f"(FROM work SEMI JOIN overlapping_{level} USING ({partition}))"
    return f"""
        SELECT {partition}, max(depth)::BIGINT AS deepest
        FROM (SELECT {partition}, sum(step) OVER (PARTITION BY {partition} ORDER BY t
                                                  ROWS UNBOUNDED PRECEDING) AS depth
              FROM (SELECT {partition}, start * 2 + 1 AS t, 1::TINYINT AS step FROM {events}
                    UNION ALL SELECT {partition}, "end" * 2, -1::TINYINT FROM {events}))
        GROUP BY ALL"""


def concurrency(twin: Twin) -> str:
    """A row for each device, with no stream_id, and one for each stream.

    Unions come from a running maximum. The dearer sweep for the greatest depth is run only where
    something overlaps, which spares most streams.
    """
    totals = f'sum("end" - start)::BIGINT AS sum_busy_ns, {_union_ns("edge")} AS union_busy_ns'
    levels = " UNION ALL BY NAME ".join(
        f"""SELECT {level}.*, coalesce(deepest, 1) AS max_concurrency FROM {level} LEFT JOIN (
                {_deepest(partition, level)}
            ) USING ({partition})"""
        for level, partition in (("devices", DEVICE), ("streams", STREAM))
    )
    compute_end, copy_end = 'if(kind = 0, "end", NULL)', 'if(kind > 0, "end", NULL)'
    return f"""
        WITH work AS NOT MATERIALIZED (FROM ({_gpu_work(twin)}) WHERE "end" > start),
        devices AS MATERIALIZED (
            SELECT {DEVICE}, {totals}, {_union_ns("compute_edge", "kind = 0")} AS compute_union_ns,
                   {_union_ns("copy_edge", "kind > 0")} AS copy_union_ns
            FROM (SELECT *, {_edge(DEVICE, compute_end)} AS compute_edge,
                         {_edge(DEVICE, copy_end)} AS copy_edge,
                         greatest(compute_edge, copy_edge) AS edge FROM work)
            GROUP BY ALL),
        streams AS MATERIALIZED (
            SELECT {STREAM}, {totals} FROM (SELECT *, {_edge(STREAM)} AS edge FROM work)
            GROUP BY ALL),
        overlapping_devices AS (FROM devices WHERE sum_busy_ns > union_busy_ns),
        overlapping_streams AS (FROM streams WHERE sum_busy_ns > union_busy_ns)
        {levels}"""


def timeline(twin: Twin, origin_ns: int, width_ns: int) -> str:
    """Only the few events that cross a bucket's edge are cut into pieces."""
    placed = f"""
        SELECT kind, start - {origin_ns} AS a, "end" - {origin_ns} AS b,
               a // {width_ns} AS first_bucket, b > (first_bucket + 1) * {width_ns} AS crosses
        FROM ({_gpu_work(twin)})"""
    by_kind = ", ".join(
        f"""coalesce(sum(ns) FILTER (kind = {number}), 0)::BIGINT AS {kind}_ns,
            coalesce(sum(n) FILTER (kind = {number}), 0)::BIGINT AS {kind}_count"""
        for number, kind in enumerate(GPU_KINDS)
    )
    return f"""
        SELECT {origin_ns} + bucket * {width_ns} AS start_ns, {by_kind} FROM (
            SELECT first_bucket AS bucket, kind, sum(b - a) AS ns, count(*) AS n
            FROM ({placed}) WHERE NOT crosses GROUP BY ALL
            UNION ALL
            SELECT bucket, kind,
                   least(b, (bucket + 1) * {width_ns}) - greatest(a, bucket * {width_ns}), 1
            FROM (SELECT *, unnest(generate_series(first_bucket, (b - 1) // {width_ns})) AS bucket
                  FROM ({placed}) WHERE crosses))
        GROUP BY bucket ORDER BY bucket"""
