"""JSON traces that scripts have reordered, reformatted, merged or cut."""

import json

import pytest
from support.chrome_trace import (
    codes,
    document,
    kernel,
    launch,
    select,
    span,
    spell,
    title,
    write_text,
)
from support.runner import noted

A, B = kernel("a", 10, 5), kernel("b", 20, 5, correlation=2)
EVENTS = "SELECT row_id, name FROM events ORDER BY 1"


def test_objects_inside_the_event_at_a_cut_are_no_events(gpuscope, inputs):
    inner = [json.loads(spell(span("kernel", "inner", 1, 1)))] * 3
    text = document([A, kernel("b", 20, 5, args={"history": inner, "last": 1})])
    for size in range(text.index("history"), text.index('"last"') + 3, 19):
        path = write_text(inputs / f"{size}.json", text[:size])
        assert select(gpuscope, path, EVENTS) == [("kernel:0", "a")], size
        assert codes(gpuscope, path) == ["cut-off"], size


@pytest.mark.parametrize("key", ["tts", "s", "cname", "sf"])
def test_reading_resumes_at_an_event_whatever_its_first_key(gpuscope, write_json, key):
    path = write_json(A, '{"ph": "X", "name" "c"}', {key: 1} | B)
    assert select(gpuscope, path, EVENTS) == [("kernel:0", "a"), ("kernel:2", "b")]


@pytest.mark.parametrize("following", ["ph", "cat", "pid", "tid", "ts", "dur", "args"])
def test_a_raw_name_ends_at_whichever_member_follows(gpuscope, write_json, following):
    event = span("python_function", "NAME", 12, 1)
    name = 'f("x", "y": 1)'
    text = spell({"name": "NAME", following: None} | event).replace("NAME", name)
    path = write_json(A, text, B)
    assert select(gpuscope, path, "SELECT name, duration_ns FROM python") == [(name, 1000)]


def test_a_number_with_a_thousands_separator_is_unknown(gpuscope, write_json):
    copy = spell(kernel("Memcpy", 1, 2, category="gpu_memcpy", args={"bytes": 1024}))
    path = write_json(copy.replace("1024", "1,024"))
    assert select(gpuscope, path, "SELECT bytes, correlation_id FROM memcpy") == [(None, 1)]
    assert codes(gpuscope, path) == ["repaired-records"]


def test_a_trace_that_begins_with_python_frames_is_still_pytorchs(gpuscope, write_json):
    idle = [span("python_function", "wait", start, 1, pid=0) for start in range(1000)]
    path = write_json(*idle, launch("cudaLaunchKernel", 1, 2, 1), A)
    assert select(gpuscope, path, "SELECT process_id FROM processes") == [(100,)]


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([launch("cudaLaunchKernel", 1, 2, 1), launch("cudaLaunchKernel", 4, 2, 1)], True),
        ([B | {"pid": 1000}], True),
        ([B | {"pid": 1, "args": {"device": 1, "stream": 7}}], False),
        ([launch("cudaLaunchKernel", 1, 4, 1), launch("cuLaunchKernel", 2, 2, 1)], False),
        ([launch("hipLaunchKernel", 1, 2, 0), launch("hipLaunchKernel", 4, 2, 0)], False),
    ],
    ids=["one-pid", "one-device", "two-devices", "driver-within-runtime", "no-ids"],
)
def test_merged_ranks_are_reported(gpuscope, write_json, events, expected):
    assert ("merged-traces" in codes(gpuscope, write_json(A, *events))) == expected


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("/usr/bin/python3 train.py hunter2", "python3"),
        ("serve --token hunter2 --out /a/b", "serve"),
        ("serve token=hunter2", "serve"),
        ("Rank 0 - CPU", "Rank 0 - CPU"),
    ],
)
def test_a_process_is_named_without_its_arguments(gpuscope, write_json, text, name):
    path = write_json(title(100, text), launch("cudaLaunchKernel", 1, 2, 1), A)
    assert select(gpuscope, path, "SELECT name FROM processes") == [(name,)]
    assert not any(b"hunter2" in part.read_bytes() for part in gpuscope.cache_parts())


def test_utf16_is_named(gpuscope, inputs):
    path = inputs / "trace.json"
    path.write_text(document([A]), encoding="utf-16")
    assert "UTF-16" in gpuscope.error("stats", path)["message"]


def test_a_reformatted_export_keeps_its_rows_and_doubts(gpuscope, write_json, tmp_path):
    path = tmp_path / "export.json"
    gpuscope.data("export", write_json(A, B), "--name", "b", "-o", path)
    content = json.loads(path.read_text())
    content["traceEvents"].append({"ph": "X", "name": "note", "ts": 1, "dur": 1})
    path.write_text(json.dumps(content, indent=2, sort_keys=True))
    assert select(gpuscope, path, EVENTS) == [("kernel:1", "b")]
    assert codes(gpuscope, path) == ["filtered-export", "unmodelled-records"]
    assert noted(gpuscope.quality("summary", path), "unmodelled-records") == 1


def test_flows_are_numbered_however_the_import_was_split(gpuscope, write_json, tmp_path):
    count, out = 3000, tmp_path / "export.json"
    padding = {"args": {"padding": "x" * 300}}
    events = []
    for i in range(1, count + 1):
        events += [launch("cudaLaunchKernel", 10 * i, 2, i), kernel("a", 10 * i + 5, 2, 7, i)]
        events.append({"ph": "f"} | padding)
    for threads in (1, 6):
        path = write_json(*events, name=f"{threads}.json")
        gpuscope.data("export", path, "-o", out, "--threads", threads)
        written = json.loads(out.read_text())["traceEvents"]
        assert [each["id"] for each in written if each["ph"] == "s"] == list(range(1, count + 1))
