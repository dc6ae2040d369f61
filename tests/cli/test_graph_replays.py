"""graph-replays, against a naive grouping of the sources' own records."""

import gzip
import json
import random
from collections import defaultdict
from decimal import Decimal

import pytest
from support.nsys_export import Export
from support.public_data import NSYS
from support.rocpd_files import Rocpd, plain_sql, rocm_file
from support.runner import noted

MEASURES = ["start_ns", "end_ns", "wall_ns", "sum_gpu_ns", "busy_ns", "idle_inside_replay_ns"]
MEASURES += ["event_count", "kernel_count", "memcpy_count", "memset_count", "stream_count"]


def naive(events):
    """The MEASURES of a replay's (start, end, kind, stream) tuples."""
    start, end = min(e[0] for e in events), max(e[1] for e in events)
    edges = sorted([(e[0], 1) for e in events] + [(e[1], -1) for e in events])
    busy = depth = 0
    for (time, step), (following, _) in zip(edges, edges[1:], strict=False):
        depth += step
        busy += following - time if depth > 0 else 0
    counts = [sum(e[2] == kind for e in events) for kind in ("kernel", "memcpy", "memset")]
    total, streams = sum(e[1] - e[0] for e in events), len({e[3] for e in events})
    return [start, end, end - start, total, busy, end - start - busy, len(events), *counts, streams]


def measures(rows):
    return sorted([row[name] for name in MEASURES] for row in rows)


def all_replays(gpuscope, trace, *flags):
    rows = gpuscope.rows("graph-replays", trace, "--limit", 0, "--top-nodes", 9999, *flags)
    for key in ("key", "stable_key"):
        assert len({row[key] for row in rows}) == len(rows)
    for row in rows:
        if row["decomposition_available"]:
            assert sum(node["sum_ns"] for node in row["top_nodes"]) == row["sum_gpu_ns"]
            assert sum(node["count"] for node in row["top_nodes"]) == row["event_count"]
    return rows


@pytest.mark.parametrize("name", ["a100_cuda_graphs", "amd_vllm_hip_graph"])
def test_real_pytorch_graphs(gpuscope, name):
    path = NSYS.parent / "kineto" / name / "trace.json.gz"
    if not path.exists():
        pytest.skip(f"needs the public trace {path}")
    trace = json.loads(gzip.decompress(path.read_bytes()), parse_float=Decimal)
    events, groups = [e for e in trace["traceEvents"] if e.get("ph") == "X"], defaultdict(list)
    launches = {e["args"]["correlation"] for e in events if e["name"].endswith("GraphLaunch")}
    for event in events:
        kind, args = event.get("cat", "").removeprefix("gpu_"), event.get("args", {})
        if kind in ("kernel", "memcpy", "memset") and args["correlation"] in launches:
            start = int(event["ts"] * 1000) + trace.get("baseTimeNanoseconds", 0)
            end = start + int(event["dur"] * 1000)
            groups[args["correlation"]].append((start, end, kind, args["stream"]))
    assert groups
    assert measures(all_replays(gpuscope, path)) == sorted(map(naive, groups.values()))


def test_real_rpd_graphs(gpuscope):
    path, groups = rocm_file("rpd/llm-graphs.rpd"), defaultdict(list)
    for launch, start, end, sort, queue in plain_sql(
        path,
        "SELECT api.id, op.start, op.end, op.opType, op.queueId FROM api"
        " JOIN rocpd_api_ops ON api_id = api.id JOIN op ON op.id = op_id"
        " WHERE apiName = 'hipGraphLaunch'",
    ):
        kind = "memcpy" if "Copy" in sort else "memset" if "Fill" in sort else "kernel"
        groups[launch].append((start, end, kind, queue))
    assert len(groups) == 20
    assert measures(all_replays(gpuscope, path)) == sorted(map(naive, groups.values()))


@pytest.fixture
def both_modes(write):
    export = Export()
    export.nvtx("step", 0, 50)
    export.nvtx("decode", 5, 20)
    export.call("cudaGraphLaunch_v10000", 10, 15, 9)
    export.kernel("a", 100, 180, correlation=9, graphNodeId=1)
    export.kernel("b", 120, 140, correlation=9, graphNodeId=2, stream=8)
    export.memcpy(190, 200, copy_kind=8, correlation=9, graphNodeId=3)
    export.memset(200, 205, correlation=9, graphNodeId=4)
    export.launch("eager", 60, 182, 188)
    export.call("cudaGraphLaunch_v10000", 70, 75, 26)
    export.graph(300, 350, graph=4, correlation=26)
    export.kernel("lost", 400, 410, graphNodeId=5)
    return write(export)


def test_both_capture_modes_in_one_trace(gpuscope, both_modes):
    envelope = gpuscope.envelope("graph-replays", both_modes, "--top-nodes", 3)
    nodes, whole = envelope["data"]["rows"]
    assert envelope["data"]["capture_mode"] == "mixed"
    assert [nodes[name] for name in MEASURES] == [100, 205, 105, 115, 95, 10, 4, 2, 1, 1, 2]
    assert (nodes["key"], nodes["launcher_row_id"]) == ("graph-replay|p64-d0-c1-r9", "runtime:1")
    top = [(n["graph_node_id"], n["name"], n["sum_ns"]) for n in nodes["top_nodes"]]
    assert top == [(1, "a", 80), (2, "b", 20), (3, "memcpy:8", 10)]
    assert nodes["top_nodes"][0]["sum_share_of_replay_wall"] == pytest.approx(80 / 105)
    assert [whole[name] for name in MEASURES] == [300, 350, 50, 50, 50, 0, 1, 0, 0, 0, 1]
    assert (whole["capture_mode"], whole["graph_id"], whole["graph_exec_id"]) == (
        "graph_trace",
        4,
        14,
    )
    assert (whole["graph_trace_count"], whole["top_nodes"]) == (1, [])
    assert noted(envelope["quality"], "graph-nodes-ungrouped") == 1
    assert noted(envelope["quality"], "graph-kernels-hidden") == 1


@pytest.mark.parametrize(
    ("flags", "walls"),
    [
        ("--from @183 --to @185", [105]),  # while none of its nodes runs
        ("--from @205 --to @301", [50]),
        ("--nvtx step", [105]),
        ("--nvtx step/dec*", [105]),
        ("--nvtx other", []),
        ("--device 1", []),
        ("--sort wall:asc", [50, 105]),
        ("--sort -start --limit 1", [50]),
    ],
)
def test_filters_select_whole_replays(gpuscope, both_modes, flags, walls):
    rows = gpuscope.rows("graph-replays", both_modes, *flags.split())
    assert [row["wall_ns"] for row in rows] == walls


def test_a_trace_without_graphs_says_how_to_record_them(gpuscope, write):
    export = Export()
    export.launch("a", 1, 10, 20, graphNodeId=0)
    envelope = gpuscope.envelope("graph-replays", write(export))
    assert (envelope["data"]["capture_mode"], envelope["data"]["rows"]) == ("none", [])
    assert "--cuda-graph-trace=node" in envelope["meta"]["warnings"][0]["message"]
    error = gpuscope.error("graph-replays", write(export), "--top-nodes", 0)
    assert error["code"] == "nsys.query.graph-replays-top-nodes-too-small"


def test_a_hip_graph_on_several_queues_is_one_replay(gpuscope, inputs):
    run = Rocpd()
    run.call("hipGraphLaunch", 10, 15, link=9)
    run.kernel("a", 20, 30, link=9)
    run.kernel("b", 30, 50, link=9)
    run.tables["kernel_dispatch"][-1]["queue_id"] = 2
    run.kernel("a", 50, 60, link=9)
    row = gpuscope.row("graph-replays", run.write(inputs / "results.db"))
    assert (row["kernel_count"], row["sum_gpu_ns"], row["context_id"]) == (3, 40, None)
    top = [(n["graph_node_id"], n["name"], n["count"], n["sum_ns"]) for n in row["top_nodes"]]
    assert top == [(None, "b", 1, 20), (None, "a", 2, 20)]


def test_overlapping_replays_of_two_processes_across_slices(gpuscope, write):
    chance, export, groups = random.Random(5), Export(), defaultdict(list)
    for _ in range(70_000):
        pid, launch = chance.choice((100, 200)), chance.randrange(1, 150)
        start = launch * 10_000 + chance.randrange(300_000)
        end = start + chance.choice((0, 50, 700, 700, 9000))
        kind, stream = chance.choice(["kernel"] * 30 + ["memset"]), chance.randrange(3)
        place = {"pid": pid, "correlation": launch, "stream": stream}
        place["graphNodeId"] = chance.randrange(1, 5)
        if kind == "kernel":
            export.kernel("k", start, end, **place)
        else:
            export.memset(start, end, **place)
        groups[pid, launch].append((start, end, kind, stream))
    trace = write(export)
    rows = all_replays(gpuscope, trace, "--threads", 4)
    assert measures(rows) == sorted(map(naive, groups.values()))
    assert rows == all_replays(gpuscope, trace, "--threads", 1)
