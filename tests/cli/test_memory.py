"""`memory`."""

import gzip
import json
import random
from collections import Counter
from decimal import Decimal

import pytest
from support import chrome_trace as chrome
from support.compare import assert_has
from support.nsys_export import MEMORY, Export
from support.public_data import NSYS, nsys_export
from support.reference.metrics import EVERYTHING, table, window_flags
from support.rocpd_files import GPU0, Rocpd, plain_sql, rocm_file
from support.runner import noted


def stacks(row):
    return {tuple(entry["stack_frames"]): entry["bytes"] for entry in row["live_at_peak"]}


def pytorch_file(name):
    path = NSYS.parent / "kineto" / name / "trace.json.gz"
    if not path.exists():
        pytest.skip(f"needs the public trace {path}")
    return path, json.loads(gzip.decompress(path.read_bytes()), parse_float=Decimal)["traceEvents"]


def write_json(inputs, events):
    (inputs / "trace.json").write_text(chrome.document(events))
    return inputs / "trace.json"


def tensor(time, address, size, total):
    args = {"Device Type": 1, "Device Id": 0, "Addr": address, "Bytes": size}
    args |= {"Total Allocated": total, "Total Reserved": 4096}
    return chrome.point("i", "[memory]", time, cat="cpu_instant_event", args=args)


@pytest.mark.parametrize("window", [EVERYTHING, (20_005, 33_333)])
def test_random_blocks_equal_the_reference(gpuscope, write, window):
    """Blocks live from one time to another. Those born before 0 are seen only as they are freed."""
    chance, export, blocks = random.Random(3), Export(), []
    times = iter(chance.sample(range(-4000, 60_000, 10), 1200))
    for number in range(600):
        born, freed = sorted((next(times), next(times)))
        size, phase = chance.randrange(1, 9999), f"phase {number % 7}"
        place = {"pid": chance.choice((100, 200)), "device": chance.randrange(2)}
        if born >= 0:
            link = export.new_correlation(place["pid"])
            export.nvtx(phase, born - 2, born + 2, pid=place["pid"])
            export.call("cudaMalloc_v3020", born - 1, born + 1, link, pid=place["pid"])
            export.allocation(born, 4096 + number, size, correlationId=link, **place)
        if 0 <= freed < 50_000:
            export.allocation(freed, 4096 + number, size, freed=True, **place)
        if born >= 0 or 0 <= freed < 50_000:
            life = (born, freed if freed < 50_000 else 1 << 62)
            blocks.append(
                (*place.values(), *life, size, ("cudaMalloc", phase) if born >= 0 else ())
            )
    flags = ("--top", 0, "--bucket", 2500, *window_flags(window))
    data = gpuscope.data("memory", write(export, shuffle=5), *flags)
    assert len(data["rows"]) == 4
    for row in data["rows"]:
        own = [block[2:] for block in blocks if block[:2] == (row["process_id"], row["device_id"])]

        def most(start, end, own=own):
            """The peak and its first moment, counting the level that the stretch starts from."""
            start, end = max(start, window[0], 0), min(end, window[1])
            moments = [start - 1, *(born for born, *_ in own if start <= born < end)]
            return max((sum(s for a, b, s, _ in own if a <= t < b), -t) for t in moments)

        peak, moment = most(*window)
        live = Counter()
        for born, freed, size, stack in own:
            live[stack] += size * (born <= -moment < freed)
        assert_has(row, peak_bytes=peak, peak_ns=max(-moment, window[0]), source="allocations")
        assert stacks(row) == +live and row["before_capture_bytes"] == live[()]
        buckets = [b for b in data["auxiliary"]["buckets"] if b["memory_key"] == row["key"]]
        expected = [most(bucket["t_start_ns"], bucket["t_end_ns"])[0] for bucket in buckets]
        assert [bucket["peak_bytes"] for bucket in buckets] == expected and max(expected) == peak


def test_a_free_with_no_allocation_was_live_from_the_start(gpuscope, write):
    export = Export()
    export.allocation(10, 0x100, 30)
    export.allocation(20, 0x900, 500, freed=True)
    export.allocation(30, 0x200, 70)
    envelope = gpuscope.envelope("memory", write(export))
    (row,) = envelope["data"]["rows"]
    assert_has(row, peak_bytes=530, peak_row_id="alloc:1", start_bytes=500, end_bytes=100)
    assert_has(row, is_lower_bound=True, unpaired_frees=1, allocated_bytes=100, freed_bytes=500)
    older = {"key": "before-capture", "bytes": 500, "allocations": None}
    assert_has(row["live_at_peak"], [older, {"name": "<no stack>", "bytes": 30}])
    assert noted(envelope["quality"], "memory-before-capture") == 1


def test_a_block_whose_free_was_lost_is_not_counted_twice(gpuscope, write):
    export = Export()
    export.allocation(10, 0x100, 30)
    export.allocation(20, 0x100, 40)
    envelope = gpuscope.envelope("memory", write(export))
    assert_has(envelope["data"]["rows"], [{"peak_bytes": 40, "live_allocations": 1}])
    assert noted(envelope["quality"], "missing-frees") == 1


def test_native_callers_come_without_the_profilers_frames(gpuscope, write):
    export = Export()
    export.nvtx("setup", 0, 50)
    export.call("cudaMalloc_v3020", 5, 12, 1, callchainId=4)
    for depth, symbol in enumerate(["hook", "cudaMalloc", "grow", "main"]):
        frame = {"symbol": export.string(symbol), "module": export.string("/bin/app")}
        export.add("CUDA_CALLCHAINS", id=4, stackDepth=depth, **frame)
    export.allocation(10, 0x100, 64, correlationId=1)
    row = gpuscope.row("memory", write(export))
    assert stacks(row) == {("cudaMalloc", "grow@app", "main@app", "setup"): 64}


def test_pytorchs_totals_include_what_came_before(gpuscope, inputs):
    events = [
        chrome.span("python_function", "model.py(9): forward", 1, 20),
        chrome.span("cpu_op", "aten::mm", 2, 5),
        chrome.span("cpu_op", "aten::empty", 3, 2),
        tensor(4, 0x100, 200, 1200),
        tensor(10, 0x900, -300, 900),
        tensor(12, 0x200, 400, 1300),
        tensor(30, 0x200, -400, 900),
    ]
    row = gpuscope.row("memory", write_json(inputs, events))
    assert_has(row, source="allocator", is_lower_bound=False, peak_reserved_bytes=4096)
    assert_has(row, peak_bytes=1300, start_bytes=1000, end_bytes=900, before_capture_bytes=700)
    frame = "model.py(9): forward"
    assert stacks(row) == {(): 700, (frame,): 400, ("aten::empty", "aten::mm", frame): 200}
    assert row["live_at_peak"][2]["name"] == "aten::mm"


def test_blocks_freed_unseen_are_owned_up_to(gpuscope, inputs):
    path = write_json(inputs, [tensor(1, 0x100, 200, 200), tensor(2, 0x200, 300, 300)])
    envelope = gpuscope.envelope("memory", path)
    assert_has(envelope["data"]["rows"], [{"peak_bytes": 300, "before_capture_bytes": 0}])
    assert noted(envelope["quality"], "live-exceeds-peak") == 1


def test_rocm_frees_take_their_size_and_scratch_replaces_itself(gpuscope, inputs):
    run = Rocpd()
    run.roctx("load", 5, 25)
    run.allocation("ALLOC", 10, 0x100, 1000, GPU0)
    run.allocation("ALLOC", 30, 0, 50, GPU0, "SCRATCH")
    run.allocation("ALLOC", 40, 0, 80, GPU0, "SCRATCH")
    run.allocation("FREE", 50, 0x100)
    row = gpuscope.row("memory", run.write(inputs / "results.db"))
    assert_has(row, key="memory|pid:100|dev:0", peak_bytes=1080, end_bytes=80)
    assert stacks(row) == {("load",): 1000, (): 80}


def test_a_counter_that_reads_only_zero_has_no_peak(gpuscope, write_json):
    opening = chrome.point("C", "Allocated Memory", 10, args={"depth": 0})
    envelope = gpuscope.envelope("memory", write_json(chrome.kernel("k", 0, 50), opening))
    assert [row["peak_bytes"] for row in envelope["data"]["rows"]] == [None]
    assert "counter-only-zero" in [note["code"] for note in envelope["quality"]]


def test_counters_alone_give_use_over_time(gpuscope, inputs):
    events = [
        chrome.point("C", name, time, args={"value": value})
        for time, value in [(0, 1), (12, 9), (13, 2), (35, 3)]
        for name in ("GPU memory (MiB)", "memory busy", "arena")
    ]
    path = write_json(inputs, events)
    data = gpuscope.data("memory", path, "--bucket", "10us")
    assert_has(data["rows"], [{"source": "counter", "peak_bytes": 9 << 20, "peak_ns": 12_000}])
    assert [bucket["peak_bytes"] >> 20 for bucket in data["auxiliary"]["buckets"]] == [1, 9, 2, 3]
    envelope = gpuscope.envelope("memory", path, "--counter", "arena")
    assert_has(envelope["data"]["rows"], [{"peak_bytes": 9}])
    assert noted(envelope["quality"], "unit-assumed") == 1
    assert gpuscope.error("memory", path, "--counter", "x")["code"] == "memory.counter-no-match"


def test_a_trace_without_memory_says_how_to_record_it(gpuscope, write):
    export = Export()
    export.kernel("work", 1, 2)
    error = gpuscope.error("memory", write(export))
    assert error["code"] == "memory.not-recorded" and "--cuda-memory-usage" in error["hint"]


@pytest.mark.parametrize("name", ["h100_bert_stacks_memory", "mi300_bert_stacks_memory"])
def test_real_pytorch_peaks_and_stacks_equal_the_reference(gpuscope, name):
    path, events = pytorch_file(name)
    changes = [e for e in events if e["name"] == "[memory]" and e["args"]["Device Type"]]
    changes.sort(key=lambda event: event["ts"])
    peak = max(changes, key=lambda event: event["args"]["Total Allocated"])
    live = {event["args"]["Addr"]: event for event in changes[: changes.index(peak) + 1]}
    kinds = ("python_function", "user_annotation", "cpu_op")
    spans = [event for event in events if event.get("cat") in kinds]
    spans.sort(key=lambda span: (span["ts"], -span["dur"], kinds.index(span["cat"])))
    expected = Counter()
    for event in (event for event in live.values() if event["args"]["Bytes"] > 0):
        around = [s for s in spans if s["ts"] <= event["ts"] < s["ts"] + s["dur"]]
        names = [span["name"].split(" at 0x") for span in around if span["tid"] == event["tid"]]
        frames = [parts[0] + ">" * (len(parts) > 1) for parts in reversed(names)]
        expected[tuple(frames)] += event["args"]["Bytes"]
    expected[()] = peak["args"]["Total Allocated"] - expected.total()
    row = gpuscope.row("memory", path, "--device", 0, "--top", 0)
    reserved = max(event["args"]["Total Reserved"] for event in changes)
    assert_has(row, peak_bytes=peak["args"]["Total Allocated"], peak_reserved_bytes=reserved)
    assert stacks(row) == expected


def running_peak(changes):
    level = least = most = 0
    for change in changes:
        level += change
        least, most = min(least, level), max(most, level)
    return most - least


def test_a_real_trace_without_addresses_or_totals(gpuscope):
    path, events = pytorch_file("v100_resnet50_2021_legacy")
    changes = [e for e in events if e.get("name") == "[memory]" and e["args"]["Device Type"]]
    changes.sort(key=lambda event: event["ts"])
    envelope = gpuscope.envelope("memory", path, "--device", 0, "--top", 0)
    (row,) = envelope["data"]["rows"]
    assert row["peak_bytes"] == running_peak(event["args"]["Bytes"] for event in changes)
    assert sum(entry["bytes"] for entry in row["live_at_peak"]) == row["peak_bytes"]
    assert noted(envelope["quality"], "paired-by-size") == row["frees"]


def test_a_real_nsight_export(gpuscope):
    path = nsys_export("gtx1060_windows_streams_nvtx_2022.1")
    changes = sorted(table(path, MEMORY), key=lambda row: row["start"])
    rows = gpuscope.rows("memory", path)
    for row, kind, call in zip(rows, (2, 1), ("cudaMalloc", "cudaHostAlloc"), strict=True):
        own = [change for change in changes if change["memKind"] == kind]
        peak = running_peak(c["bytes"] * (-1 if c["memoryOperationType"] else 1) for c in own)
        assert_has(row, peak_bytes=peak, end_bytes=0, live_at_peak=[{"name": call, "bytes": peak}])


def test_a_real_rocprofv3_run_agrees_with_its_own_counter(gpuscope):
    exact = gpuscope.rows("memory", rocm_file("json/v3-wqe_results.json"))
    counted = gpuscope.rows("memory", rocm_file("perfetto/v3-wqe.pftrace"))
    assert len(exact) == 2
    # The counter is in whole KiB.
    assert [row["peak_bytes"] >> 10 << 10 for row in exact] == [r["peak_bytes"] for r in counted]


def test_real_allocations_without_sizes_have_no_peak(gpuscope):
    path = rocm_file("rocpd/sys-transpose-early.db")
    sql = "SELECT max(value) FROM rocpd_pmc_event JOIN rocpd_info_pmc p ON p.id = pmc_id"
    ((megabytes,),) = plain_sql(path, sql + " WHERE name = 'device_memory_usage'")
    peaks = [row["peak_bytes"] for row in gpuscope.rows("memory", path)]
    assert peaks == [None, None, round(megabytes * 1e6)]
