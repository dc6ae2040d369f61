"""JSON traces that other tools misread. Every answer here was worked out by hand."""

import gzip
import json
import subprocess

import pytest
from support.chrome_trace import (
    codes,
    document,
    event_list,
    kernel,
    launch,
    point,
    select,
    span,
    spell,
    write_text,
)
from support.compare import assert_has
from support.runner import error_text, noted, notes

EPOCH = 1_700_000_000_000_000
A, B = kernel("a", 10, 5), kernel("b", 20, 5, correlation=2)
KERNELS = "SELECT count(*), sum(duration_ns) FROM kernel"


def named(raw_name, category="python_function"):
    return spell(span(category, "NAME", 12, 1)).replace("NAME", raw_name)


def test_bytes_that_are_no_text(gpuscope, write_json):
    path = write_json(spell(A).replace('"a"', '"a\xff\x01z"'), B)
    assert select(gpuscope, path, "SELECT name FROM kernel") == [("a\ufffd\x01z",), ("b",)]
    assert codes(gpuscope, path) == ["repaired-text"]
    for form in ("json", "table"):
        assert b"\x01" not in gpuscope.run("stats", path, "--format", form).succeeded().stdout


@pytest.mark.parametrize("separator", [",\n", ","])
@pytest.mark.parametrize("name", ['f("x", "y")(1): run', 'f("x",\n"y"): run', '5" disk', "C:\\"])
def test_a_name_that_was_not_escaped(gpuscope, write_json, name, separator):
    path = write_json(A, named(name), B, separator=separator)
    assert select(gpuscope, path, KERNELS) == [(2, 10000)]
    assert select(gpuscope, path, "SELECT row_id, name FROM python") == [("python:1", name)]
    (note,) = gpuscope.quality("summary", path)
    place = path.read_bytes().index(b'{"ph": "X", "cat": "python')
    assert note["code"] == "repaired-records" and f"event 1, at byte {place}" in note["message"]
    assert gpuscope.row("inspect", path, "python:1")["source"]["cat"] == "python_function"


@pytest.mark.parametrize("name", [r"C:\Users\new\torch.py(3): f", "two\nlines", "tab\there"])
def test_raw_backslashes_and_line_ends_in_a_name(gpuscope, write_json, name):
    assert select(gpuscope, write_json(named(name)), "SELECT name FROM python") == [(name,)]


def test_an_event_with_broken_args_keeps_what_came_before_them(gpuscope, write_json):
    args = {"Input Dims": [[2]], "Concrete Inputs": ["TEXT"], "Sequence number": 5}
    event = spell(span("cpu_op", "aten::einsum", 1, 2, args=args)).replace("TEXT", '"ij->j"')
    path = write_json(event, A)
    statement = "SELECT name, duration_ns, input_shapes, sequence_id FROM op"
    assert select(gpuscope, path, statement) == [("aten::einsum", 2000, "[[2]]", None)]
    assert codes(gpuscope, path) == ["repaired-records"]


@pytest.mark.parametrize("kept", range(1, len(spell(A)), 7))
def test_half_an_event_costs_only_itself(gpuscope, write_json, kept):
    path = write_json(A, spell(kernel("c", 12, 999))[:kept], B)
    assert select(gpuscope, path, KERNELS) == [(2, 10000)]
    assert noted(gpuscope.quality("stats", path), "malformed-records") == 1
    assert "malformed" in error_text(gpuscope.error("stats", path, "--strict"))


def test_rubbish_between_events_and_a_broken_last_one(gpuscope, write_json):
    broken = '{"ph": "X", "name" "c"}'
    path = write_json(A, "\0" * 600_000, B, broken, after=', "baseTimeNanoseconds": 7')
    assert select(gpuscope, path, "SELECT start_ns FROM kernel") == [(10007,), (20007,)]
    assert noted(gpuscope.quality("stats", path), "malformed-records") == 2


@pytest.mark.parametrize("value", ["N/A", "inf", "-inf", "nan", "NaN", "-Infinity", "null", ""])
def test_bare_words_are_missing_values(gpuscope, write_json, value):
    args = {"bytes": "WORD", "memory bandwidth (GB/s)": "WORD", "context": 3}
    copy = spell(kernel("Memcpy", 1, 2, category="gpu_memcpy", args=args))
    path = write_json(copy.replace('"WORD"', value))
    statement = "SELECT duration_ns, bytes, context_id FROM memcpy"
    assert select(gpuscope, path, statement) == [(2000, None, 3)]
    assert gpuscope.quality("stats", path) == []
    assert gpuscope.row("inspect", path, "memcpy:0")["source"]["args.context"] == 3


@pytest.mark.parametrize(
    "text",
    [
        document([A, B, "{}"]),
        document(["{}", A, "", B, ""], after=","),
        "\xef\xbb\xbf" + document([A, B]).replace("\n", "\r\n"),
        document([A, B], separator="\n"),
        document([A, B], before=f'"log": "{"x" * 300_000}", "deep": {"[" * 999}{"]" * 999}, '),
        json.dumps(json.loads(document([A, B])), indent="\t", sort_keys=True),
        f"[{event_list([A, B])}]",
        document([A, B]).replace('"dur": 5', '"dur": 0.5e1').replace('"ts": 10', '"ts": "10"'),
    ],
    ids=["empty-last", "commas", "windows", "no-commas", "long-head", "sorted", "bare", "numbers"],
)
def test_spellings_of_one_trace(gpuscope, inputs, text):
    envelope = gpuscope.envelope("stats", write_text(inputs / "trace", text))
    assert_has(envelope, data={"total_events": 2, "total_duration_ns": 10000})
    assert envelope["trace_span"] == {"origin_ns": 10000, "span_ns": 15000}
    assert not envelope.get("quality")


@pytest.mark.parametrize("member", ['"user": {"a": "5" disk"}', '"user": it is', '"user": {]}'])
def test_a_broken_member_beside_the_events(gpuscope, write_json, member):
    path = write_json(A, before=member + ", ", after=f', {member}, "baseTimeNanoseconds": 7')
    assert select(gpuscope, path, "SELECT start_ns FROM kernel") == [(10007,)]
    assert noted(gpuscope.quality("stats", path), "malformed-document") == 2


def test_a_second_trace_in_the_file_is_reported(gpuscope, inputs):
    path = write_text(inputs / "trace.json", document([A]) + document([B]))
    assert noted(gpuscope.quality("stats", path), "malformed-document") == 1


def test_a_file_cut_anywhere_yields_its_whole_events(gpuscope, inputs):
    text = document([A, B], after=', "traceName": "name"')
    ends = [text.index(spell(each)) + len(spell(each)) for each in (A, B)]
    for size in sorted({*range(ends[0] - 2, len(text), 13), *ends, ends[1] - 1, len(text) - 1}):
        envelope = gpuscope.envelope("summary", write_text(inputs / f"{size}.json", text[:size]))
        count = sum(row["event_count"] for row in envelope["data"]["rows"])
        assert count == sum(end <= size for end in ends), size
        assert notes(envelope["quality"], "cut-off"), size


def test_a_bare_array_may_stay_open(gpuscope, inputs):
    path = write_text(inputs / "trace.json", f"[{event_list([A, B])},\n")
    assert gpuscope.data("stats", path, "--strict")["total_events"] == 2
    assert_has(gpuscope.quality("stats", path), [{"code": "unclosed-array", "severity": "info"}])


@pytest.fixture(scope="module")
def long_text():
    """Several pieces' worth, with names and args that look like the start of an event."""
    decoy = {"nested": [{"ph": "X"}, {"ph": "X", "name": "decoy", "ts": 1, "dur": 1}]}
    events = [
        kernel('},{"ph": ' * (i % 5), 10 * i + 10, 3, args=decoy if i % 3 else {})
        for i in range(20_000)
    ]
    return document(events, separator=",")


@pytest.mark.parametrize("packer", [["cat"], ["gzip", "-1"], ["zstd", "-1"]], ids=lambda p: p[0])
def test_threads_and_packing_change_nothing(gpuscope, inputs, long_text, packer):
    try:
        packed = subprocess.run(packer, input=long_text.encode(), capture_output=True, check=True)
    except FileNotFoundError:
        pytest.skip(f"needs {packer[0]}")
    statement = "SELECT count(*) FROM kernel WHERE row_id = 'kernel:' || (start_ns / 10000 - 1)"
    for threads in (1, 5):
        path = inputs / f"{threads}.json"
        path.write_bytes(packed.stdout)
        assert select(gpuscope, path, statement, "--threads", threads) == [(20_000,)]
        assert gpuscope.data("stats", path)["total_events"] == 20_000
        assert gpuscope.row("inspect", path, "kernel:19876")["source"]["ts"] == 198770


def test_a_cut_off_gzip_file(gpuscope, inputs, long_text):
    packed = gzip.compress(long_text.encode(), 1)
    path = inputs / "trace.json.gz"
    path.write_bytes(packed[: len(packed) // 2])
    ((count, total),) = select(gpuscope, path, KERNELS)
    assert 9000 < count < 11000 and total == 3000 * count
    assert len(notes(gpuscope.quality("stats", path), "cut-off")) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"schema": "1.0.2-chakra.0.0.4", "pid": 1, "nodes": [{"id": 1}]}', "execution trace"),
        ('{"learning_rate": 0.1}', "no list of trace events"),
        ("[1, 2, 3]", "no list of trace events"),
        ('{"traceEvents": null}', "no list of trace events"),
        (json.dumps({"vocabulary": list(range(50_000))}), "no list of trace events"),
        ('{"schemaVersion": 1, "deviceProperties": [{"id": 0', "cut off before its first event"),
    ],
    ids=["execution", "settings", "numbers", "null", "large", "head"],
)
def test_other_json_is_named(gpuscope, inputs, text, cause):
    error = gpuscope.error("stats", write_text(inputs / "other.json", text))
    assert cause in error["message"] and "other.json" in error["message"] and error["hint"]


def test_epoch_times_keep_every_nanosecond(gpuscope, write_json):
    path = write_json(kernel("a", f"{EPOCH}.001", "0.002"), kernel("b", f"{EPOCH}.010", "0.005"))
    times = select(gpuscope, path, "SELECT start_ns, duration_ns FROM kernel")
    assert times == [(EPOCH * 1000 + 1, 2), (EPOCH * 1000 + 10, 5)]
    gaps = gpuscope.envelope("gaps", path, "--min-duration", 1)
    assert_has(gaps, data={"rows": [{"duration_ns": 7}]}, trace_span={"span_ns": 14})
    assert gpuscope.row("inspect", path, "kernel:0")["source"]["ts"] == f"{EPOCH}.001"


def test_times_under_a_microsecond(gpuscope, write_json):
    row = gpuscope.row("stats", write_json(kernel("a", "50.6", "0.3"), kernel("a", "52.25", "0.5")))
    assert_has(row, count=2, total_ns=800, avg_ns=400, min_ns=300, max_ns=500)


def test_kernels_with_no_time(gpuscope, write_json):
    no_duration = spell(kernel("a", EPOCH, 77)).replace("77", "N/A")
    timed = kernel("a", EPOCH, 10), kernel("a", EPOCH + 20, 10)
    path = write_json(kernel("a", 0, 0), *timed, no_duration)
    envelope = gpuscope.envelope("stats", path)
    assert_has(envelope["data"]["rows"], [{"count": 2, "total_ns": 20000, "avg_ns": 10000}])
    assert envelope["trace_span"]["span_ns"] == 30000
    assert_has(notes(envelope["quality"], "untimed"), [{"count": 2, "example_row_id": "kernel:0"}])


def test_a_base_time_does_not_hide_an_untimed_kernel(gpuscope, write_json):
    base = f', "baseTimeNanoseconds": {EPOCH * 1000}'
    path = write_json(kernel("a", 0, 0), kernel("a", 0, 5), after=base)
    assert select(gpuscope, path, "SELECT start_ns FROM kernel") == [(EPOCH * 1000,)]


def test_impossible_times_are_left_out(gpuscope, write_json):
    end = point("i", "Record Window End", 9 * 10**15, "", "")
    path = write_json(A, kernel("b", 20, -5), kernel("c", 9 * 10**15, 9 * 10**15), end)
    assert gpuscope.envelope("summary", path)["trace_span"]["span_ns"] == 5000
    assert codes(gpuscope, path) == ["ends-before-start", "impossible-time"]


def test_a_kernel_that_starts_before_its_launch(gpuscope, write_json):
    path = write_json(launch("cuLaunchKernelEx", 100, 6, 1), kernel("a", 98, 10))
    row = gpuscope.row("inspect", path, "kernel:1")
    assert_has(row, start_ns=98000, launch_row_id="runtime:0", launch_delay_ns=0)
    warning = {"code": "starts-before-launch", "count": 1, "details": {"largest_skew_ns": 2000}}
    assert_has(gpuscope.quality("summary", path), [warning])


def test_kernels_may_overlap_on_one_stream(gpuscope, write_json):
    path = write_json(kernel("a", 10, 10), kernel("b", 18, 10))
    assert_has(gpuscope.row("concurrency", path), sum_busy_ns=20000, union_busy_ns=18000)
    assert gpuscope.rows("gaps", path, "--min-duration", 1) == []
    assert gpuscope.quality("stats", path) == []


def test_a_late_end_time_is_kept_and_flagged(gpuscope, write_json):
    events = [("a", 10, 10), ("a", 30, 5000), ("b", 40, 10), ("b", 60, 10)]
    envelope = gpuscope.envelope("stats", write_json(*(kernel(*each) for each in events)))
    assert_has(envelope["data"], total_events=4, total_duration_ns=5030000)
    warning = {"count": 1, "details": {"total_ns": 5030000, "total_if_cut_ns": 40000}}
    assert_has(notes(envelope["quality"], "covers-later-kernels"), [warning])


def test_ranges_with_one_end_missing(gpuscope, write_json):
    edges = [("E", None, 5), ("B", "outer", 10), ("B", "inner", 20), ("E", None, 30)]
    path = write_json(*(point(*each) for each in edges), kernel("a", 40, 10))
    statement = "SELECT name, duration_ns, unfinished, depth FROM nvtx"
    assert select(gpuscope, path, statement) == [("outer", 40000, 1, 0), ("inner", 10000, 0, 1)]
    envelope = gpuscope.envelope("stats", path)
    assert {row["name"] for row in envelope["data"]["rows"]} == {"a", "inner"}
    assert noted(envelope["quality"], "stray-ends") == 1
    assert noted(envelope["quality"], "unfinished-ranges") == 1


def test_an_event_at_the_very_end_is_counted(gpuscope, write_json):
    path = write_json(kernel("a", 10, 5), kernel("a", 20, 5), kernel("a", 25, 0))
    assert_has(gpuscope.row("stats", path), count=3, total_ns=10000)
    assert sum(row["count"] for row in gpuscope.rows("timeline", path, "--interval", "5us")) == 3


def test_utilisation_divides_the_union(gpuscope, write_json):
    path = write_json(kernel("a", 100, 80), kernel("b", 120, 60, 8), kernel("c", 190, 10))
    row = gpuscope.row("concurrency", path)
    assert_has(row, sum_busy_ns=150000, union_busy_ns=90000, span_ns=100000, utilization=0.9)


def test_annotations_and_syncs_are_no_work(gpuscope, write_json):
    context = {"context": 1}
    path = write_json(
        span("gpu_user_annotation", "step", 10, 30, 0, 7),
        kernel("a", 10, 10, args=context),
        kernel("b", 30, 10, args=context),
        kernel("Stream Sync", 20, 10, category="cuda_sync", args=context),
    )
    assert_has(gpuscope.row("concurrency", path), sum_busy_ns=20000)
    assert gpuscope.row("gaps", path, "--min-duration", 1)["duration_ns"] == 10000
    row = gpuscope.row("slices", path)
    assert_has(row, name="step", attributed_kernel_count=2, attributed_kernel_ns=20000)
    assert select(gpuscope, path, "SELECT context_id, stream_id FROM gpu_range") == [(1, 7)]


@pytest.mark.parametrize("call", ["cudaGraphLaunch", "hipGraphLaunch"])
def test_one_launch_owns_many_kernels(gpuscope, write_json, call):
    work = [kernel(*each, 7, 9) for each in [("a", 20, 10), ("b", 30, 20), ("a", 50, 10)]]
    path = write_json(launch(call, 10, 5, 9), *work)
    totals = {row["name"]: (row["count"], row["total_ns"]) for row in gpuscope.rows("stats", path)}
    assert totals == {"a": (2, 20000), "b": (1, 20000), call: (1, 5000)}
    assert select(gpuscope, path, "SELECT launch_row_id FROM kernel") == [("runtime:0",)] * 3


def test_one_kernel_alone_is_a_trace(gpuscope, write_json):
    path = write_json(A)
    for verb in ("info", "summary", "search", "timeline", "gaps", "concurrency", "prep"):
        flags = ("--interval", "1us") if verb == "timeline" else ()
        gpuscope.run(verb, path, *flags).succeeded()
    assert gpuscope.run("slices", path).status in (0, 1)
    assert_has(gpuscope.row("stats", path), count=1, total_ns=5000)


def test_two_files_keep_their_correlation_ids_apart(gpuscope, write_json, inputs):
    write_json(launch("cudaLaunchKernel", 1, 2, 1), A, name="0.json")
    write_json(kernel("b", 20, 5), name="1.json")
    statement = "SELECT name, launch_row_id FROM kernel ORDER BY name"
    assert select(gpuscope, inputs, statement) == [("a", "runtime:0@0"), ("b", None)]


def test_many_ranges_own_work_by_its_launch(gpuscope, write_json):
    count = 30_000
    pattern = [
        span("user_annotation", "r", 111, 8),
        launch("cudaLaunchKernel", 222, 2, 444),
        kernel("a", 333, 3, 7, 444),
    ]
    step = event_list(pattern).replace("{", "{{").replace("}", "}}")
    for position, number in enumerate(("111", "222", "333", "444")):
        step = step.replace(number, f"{{{position}}}")
    steps = (step.format(t, t + 1, t + 9, t) for t in range(10, 10 * count + 10, 10))
    path = write_json(*steps)
    rows = gpuscope.rows("stats", path, "--nvtx", "r", "--type", "kernel")
    assert_has(rows, [{"count": count, "total_ns": 3000 * count}])
    assert gpuscope.row("stats", path, "--type", "nvtx")["count"] == count
