"""Perfetto's protobuf, whoever wrote it: sequences, clocks, pairing and damage."""

import gzip
import random

import pytest
from support.compare import assert_has
from support.perfetto_trace import (
    BEGIN,
    BOOTTIME,
    COUNTER,
    END,
    INSTANT,
    MONOTONIC,
    PID,
    PRIVATE,
    REALTIME,
    THREAD,
    compressed,
    event,
    packet,
    process,
    snapshot,
    span,
    thread,
    track,
)
from support.rocm_answers import codes, events, spans
from support.runner import noted

OWNERS = process() + thread()
STEPS = [(f"step {i}", 1000 * i, 1000 * i + 500) for i in range(1, 41)]
STEP_PACKETS = [span(*step) for step in STEPS]


@pytest.fixture
def save(inputs):
    def write(*packets, name="trace.pftrace"):
        (inputs / name).write_bytes(b"".join(packets))
        return inputs / name

    return write


def ranges(gpuscope, path):
    return spans(events(gpuscope, path, "nvtx"))


def finished(gpuscope, path):
    rows = gpuscope.rows("sql", path, "SELECT * FROM nvtx WHERE NOT unfinished", "--limit", 0)
    return spans(rows)


def test_slices_and_instants_of_any_producer_are_ranges(gpuscope, save):
    path = save(
        event(BEGIN, 10, "frame", "render"),
        span("draw", 20, 30),
        event(INSTANT, 35, "vsync"),
        event(END, 40),
        span("download", 15, 50, on=7),
        OWNERS,  # descriptors may follow their events
        track(7, "network"),
    )
    assert_has(
        gpuscope.rows("sql", path, "SELECT * FROM nvtx ORDER BY start_ns"),
        [
            {"name": "frame", "end_ns": 40, "process_id": PID, "tid": PID, "depth": 0},
            {"name": "download", "end_ns": 50, "tid": None, "domain": "network", "depth": 0},
            {"name": "draw", "end_ns": 30, "depth": 1},
            {"name": "vsync", "start_ns": 35, "is_mark": 1},
        ],
    )
    assert gpuscope.row("sql", path, "SELECT name FROM processes")["name"] == "app"
    assert not any(b"hunter2" in part.read_bytes() for part in gpuscope.cache_parts())


def test_interned_texts_and_defaults_belong_to_a_sequence_until_it_is_cleared(gpuscope, save):
    def start(sequence, name, uuid):
        return packet({13: 1, 12: {2: {1: 1, 2: name}}, 59: {11: {11: uuid}}}, sequence)

    def instant(sequence, time):
        return packet({8: time, 13: 2, 11: {9: INSTANT, 10: 1}}, sequence)

    path = save(
        OWNERS + thread(101, 5),
        start(2, "a", THREAD) + start(3, "b", 5) + instant(2, 10) + instant(3, 20),
        start(2, "c", 5) + instant(2, 30) + instant(3, 40),
        packet({13: 1}, 3) + instant(3, 50),
    )
    found = [(row["name"], row.get("tid")) for row in events(gpuscope, path, "nvtx")]
    assert found[:4] == [("a", PID), ("b", 101), ("c", 101), ("b", 101)]
    assert found[4][0] != "b" and "missing-names" in codes(gpuscope, path)


def test_every_clock_is_put_on_the_primary_one(gpuscope, save):
    boot, epoch = 2**53 + 1, 1_700_000_000_000_000_001
    deltas = {1: [{1: BOOTTIME, 2: boot}, {1: PRIVATE, 2: 7, 3: 1, 4: 1000}]}
    path = save(
        snapshot({BOOTTIME: boot, MONOTONIC: 5000, REALTIME: epoch}),
        OWNERS,
        span("monotonic", 5010, 5020, clock=MONOTONIC),
        span("realtime", epoch + 30, epoch + 41, clock=REALTIME),
        packet({13: 1, 59: {58: PRIVATE}, 6: deltas}, 2),
        packet({8: 1, 60: {1: 9}}, 2),  # any packet advances the clock
        span("absolute", boot + 50, boot + 60, sequence=2, clock=BOOTTIME),
        span("deltas", 2, 4, sequence=2),
        span("unrelated", 1, 2, clock=PRIVATE, sequence=3),
    )
    assert ranges(gpuscope, path) == [
        ("absolute", boot + 50, boot + 60),
        ("deltas", boot + 3000, boot + 7000),
        ("monotonic", boot + 10, boot + 20),
        ("realtime", boot + 30, boot + 41),
    ]
    assert noted(gpuscope.quality("summary", path), "untimed") == 1


def test_files_of_two_machines_meet_on_the_time_of_day(gpuscope, save, inputs):
    for pid, uptime, start in (1, 10**9, 500), (2, 10**12, 700):
        save(
            snapshot({BOOTTIME: uptime, REALTIME: 10**18}) + process(pid) + thread(pid, pid=pid),
            span("step", uptime + start, uptime + start + 10),
            name=f"{pid}.pftrace",
        )
    first, second = ranges(gpuscope, inputs)
    assert second[1] - first[1] == 200


def test_files_of_one_boot_are_not_moved_by_their_snapshots_jitter(gpuscope, save, inputs):
    for pid, jitter in (1, 0), (2, 900):
        save(
            snapshot({BOOTTIME: 10**9, REALTIME: 10**18 + jitter})
            + process(pid)
            + thread(pid, pid=pid),
            span("step", 10**9 + pid, 10**9 + 50),
            name=f"{pid}.pftrace",
        )
    assert [found[1] for found in ranges(gpuscope, inputs)] == [10**9 + 1, 10**9 + 2]


def test_joined_traces_of_two_machines_are_flagged(gpuscope, save):
    first, second = (snapshot({BOOTTIME: up, REALTIME: 10**18}) for up in (10**9, 10**12))
    assert "mixed-clocks" in codes(gpuscope, save(first, OWNERS, span("a", 1, 2), second))


@pytest.mark.parametrize("seed", range(4))
def test_shuffled_edges_are_paired_by_time(gpuscope, save, seed):
    chance = random.Random(seed)
    packets, stack, expected = [], [], []
    for time in range(1, 400):
        if stack and (chance.random() < 0.5 or len(stack) >= 399 - time):
            expected.append((*stack.pop(), time))
            packets.append(event(END, time, args={"ended": time}, sequence=chance.randint(1, 3)))
        elif time < 399:
            stack.append((f"r{time}", time))
            packets.append(event(BEGIN, time, f"r{time}", sequence=chance.randint(1, 3)))
    chance.shuffle(packets)
    path = save(OWNERS, *packets)
    assert finished(gpuscope, path) == sorted(expected)
    row = gpuscope.row("inspect", path, "nvtx:7")
    assert row["source"]["ended"] == row["end_ns"]


def test_slices_written_whole_keep_their_ends_though_they_overlap(gpuscope, save):
    written = [("b", 20, 40), ("a", 10, 30), ("c", 30, 35)]
    assert ranges(gpuscope, save(OWNERS, *(span(*one) for one in written))) == sorted(written)


def test_ranges_with_one_end_missing(gpuscope, save):
    path = save(
        OWNERS + event(END, 5000) + event(BEGIN, 10000, "outer") + span("inner", 20000, 30000),
        span("a", 40000, 50000, "kernel_dispatch", on=9),
    )
    assert ranges(gpuscope, path) == [("inner", 20000, 30000), ("outer", 10000, 50000)]
    assert finished(gpuscope, path) == [("inner", 20000, 30000)]
    quality = gpuscope.quality("summary", path)
    assert (noted(quality, "stray-ends"), noted(quality, "unfinished-ranges")) == (1, 1)


def test_counters_are_scaled_and_summed_as_their_tracks_say(gpuscope, save):
    path = save(
        OWNERS + track(1, "heap", counter={3: 3, 4: 1024}) + track(2, "sent", counter={5: 1}),
        track(3, "load", counter={6: "%"}),
        event(COUNTER, 10, on=1, value=-2),
        event(COUNTER, 20, on=2, value=5) + event(COUNTER, 30, on=2, value=7),
        event(COUNTER, 40, on=3, value=0.25),
    )
    rows = events(gpuscope, path, "counter")
    assert [(row["name"], row["counter_value"], row.get("unit")) for row in rows] == [
        ("heap", -2048, "bytes"),
        ("sent", 5, None),
        ("sent", 12, None),
        ("load", 0.25, "%"),
    ]


def test_inspect_shows_the_annotations_of_both_ends(gpuscope, save):
    given = {"n": -3, "x": 0.5, "ok": True, "dims": [4, 5], "map": {"k": "v"}}
    path = save(OWNERS, event(BEGIN, 1, "f", "c", args=given), event(END, 2, args={"return": "0"}))
    assert gpuscope.row("inspect", path, "nvtx:1")["source"] == {
        **{"name": "f", "category": "c", "track": "main", "n": -3, "x": 0.5, "ok": "true"},
        **{"dims[0]": 4, "dims[1]": 5, "map.k": "v", "return": "0"},
    }


def test_compressed_packets_and_files(gpuscope, save):
    packed = [compressed(OWNERS + b"".join(STEP_PACKETS[:20])), *map(compressed, STEP_PACKETS[20:])]
    for path in save(*packed), save(gzip.compress(b"".join(packed)), name="trace.gz"):
        assert ranges(gpuscope, path) == sorted(STEPS) and not codes(gpuscope, path)


def test_packets_larger_than_any_buffer(gpuscope, save):
    noise = random.Random(1).randbytes(300_000).hex()
    large = span("large", 1, 2, args={"blob": noise})
    for i, data in enumerate([large + OWNERS, compressed(large + OWNERS)]):
        assert ranges(gpuscope, save(data, name=f"{i}.proto")) == [("large", 1, 2)]


@pytest.mark.parametrize("lost", [1, 5, 20, 30])
def test_a_cut_off_file_yields_its_whole_events(gpuscope, save, lost):
    path = save((OWNERS + b"".join(STEP_PACKETS))[:-lost])
    assert finished(gpuscope, path) == sorted(STEPS[:-1])
    assert "cut-off" in codes(gpuscope, path)
    gpuscope.error("stats", path, "--strict")


@pytest.mark.parametrize("pack", [compressed, gzip.compress])
def test_a_cut_through_compressed_data_keeps_what_came_before(gpuscope, save, pack):
    data = pack(OWNERS + b"".join(STEP_PACKETS))
    path = save(data[: len(data) * 3 // 4])
    found = finished(gpuscope, path)
    assert len(found) > 10 and found == sorted(STEPS[: len(found)])
    assert "cut-off" in codes(gpuscope, path)


@pytest.mark.parametrize("junk", [b"\0" * 90, b"\xff" * 90, b"\n\xff\xff\xff\x7f"])
def test_reading_resumes_after_damage(gpuscope, save, junk):
    # The end of one slice and the beginning of the next are lost, which must not join the two.
    torn = event(BEGIN, 20_600, "torn") + junk + event(END, 20_900)
    path = save(OWNERS, *STEP_PACKETS[:20], torn, *STEP_PACKETS[20:])
    assert finished(gpuscope, path) == sorted(STEPS)
    assert codes(gpuscope, path) == {"damaged-source", "unfinished-ranges"}


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({42: 1}, "profiler-loss"),
        ({35: {1: {18: 4}}}, "profiler-loss"),
        ({1: {1: 0}}, "unmodelled-records"),
    ],
)
def test_what_the_writer_lost_or_gpuscope_skips_is_reported(gpuscope, save, fields, code):
    assert codes(gpuscope, save(OWNERS, span("a", 1, 2), packet(fields))) == {code}


@pytest.mark.parametrize(("again", "found"), [({87: 1}, set()), ({}, {"profiler-loss"})])
def test_a_sequence_that_starts_anew_has_lost_nothing(gpuscope, save, again, found):
    start = {13: 1, 42: 1}
    path = save(packet(start | {87: 1}), OWNERS, span("a", 1, 2), packet(start | again))
    assert codes(gpuscope, path) == found


@pytest.mark.parametrize(
    "text",
    [
        "\n",
        "\n\n\nnotes on the run\n",
        "\n\x02P1 is a whole packet\n",
        "\n " + "P1" * 16,
        "\n\x1b[32mok\x1b[0m " + "P1" * 40,
        "\né" + "text " * 30_000,
    ],
    ids=range(6),
)
def test_text_that_starts_with_a_newline_is_no_trace(gpuscope, save, text):
    assert gpuscope.error("stats", save(text.encode()))["code"] == "input.unknown-format"
