"""`metrics --type cpu-sampling` and `cpu-sched`."""

import json
import random
from collections import Counter

import pytest
from support.compare import assert_has
from support.nsys_export import PID, Export, global_id
from support.public_data import SAXPY, T4, nsys_export
from support.reference import metrics as reference
from support.reference.metrics import EVERYTHING, window_flags
from support.rocpd_files import Rocpd
from support.runner import noted

SAMPLED = [
    T4,
    SAXPY,
    "a100_cpu_sampling_only_2026.2",
    "rtx3090_many_syncs_osrt_files_2025.5",
    "rtx3090_gaussian_8k_kernels_2022.4",
    "a100_cuda_callchains_2021",
]


def sampling(gpuscope, path, *flags):
    return gpuscope.data("metrics", path, "--type", "cpu-sampling", "--limit", 0, *flags)


def sched(gpuscope, path, *flags):
    return gpuscope.data("metrics", path, "--type", "cpu-sched", "--limit", 0, *flags)


def assert_rows(rows, field, expected):
    assert len({row["key"] for row in rows}) == len(rows) == len(expected)
    assert_has({row.get(field): row for row in rows}, expected)


def middle_of(rows):
    return rows[len(rows) // 4]["start"] + 1, rows[len(rows) * 3 // 4]["start"] - 1


def check_scheduling(gpuscope, path):
    switches = reference.switches_of(path)
    for window in (EVERYTHING, middle_of(switches)):
        flags = window_flags(window)
        for axis in ("tid", "cpu"):
            rows = sched(gpuscope, path, "--group-by", axis, *flags)["rows"]
            assert_rows(rows, "key", reference.scheduling(switches, axis, window))
        data = sched(gpuscope, path, "--group-by", "state", *flags)
        assert_rows(data["rows"], "state_id", reference.states(switches, window))

        origin = data["auxiliary"]["common"]["trace_origin_ns"]
        width = (switches[-1]["start"] - switches[0]["start"]) // 7
        expected = Counter()
        for a, b in reference.quanta(switches, window):
            start, end = max(a["start"], window[0]), min(b["start"], window[1])
            for edge in range(start - (start - origin) % width, end, width):
                inside = reference.overlap(start, end, (edge, edge + width))
                expected[edge, f"tid:{a['globalTid']}"] += inside
        buckets = sched(gpuscope, path, "--bucket", width, *flags)["auxiliary"]["cpu_buckets"]
        found = [((row["t_start_ns"], row["key"]), row["value"]) for row in buckets]
        assert found == sorted((+expected).items())


@pytest.mark.parametrize("name", SAMPLED)
def test_real_samples_and_call_chains_equal_the_reference(gpuscope, name):
    path = nsys_export(name)
    every = reference.cpu_samples(path)
    for window in (EVERYTHING, middle_of(every)):
        samples = [sample for sample in every if window[0] <= sample["start"] < window[1]]
        for axis in ("symbol", "module", "tid", "cpu", "stack"):
            data = sampling(gpuscope, path, "--group-by", axis, *window_flags(window))
            assert_rows(data["rows"], "sample_row_id", reference.hotspots(samples, axis))
            counts = [row["samples"] for row in data["rows"]]
            assert counts == sorted(counts, reverse=True)
        stacks = [sample["frames"] for sample in samples if sample["frames"]]
        cut = sum(stack[-1]["symbol"] == "[Max depth]" for stack in stacks)
        assert_has(
            data["auxiliary"],
            unresolved_leaf_share=sum(stack[0]["unresolved"] for stack in stacks) / len(samples),
            kernel_leaf_share=sum(stack[0]["kernel"] for stack in stacks) / len(samples),
            truncated_stack_share=cut / len(samples),
            common={"metrics_span_ns": [samples[0]["start"], samples[-1]["start"]]},
        )


@pytest.mark.parametrize("name", SAMPLED)
def test_real_scheduling_equals_the_reference(gpuscope, name):
    check_scheduling(gpuscope, nsys_export(name))


def test_random_switches_with_losses_equal_the_reference(gpuscope, write):
    export, chance = Export(), random.Random(4)
    for tid in range(1, 6):
        time = tid
        for _ in range(600):
            cpu = chance.randrange(3)
            for is_in in (1, 0):
                time += 10 * chance.randrange(1, 50)
                if chance.random() > 0.03:
                    export.switch(time, is_in, cpu, 0 if is_in else chance.randrange(4), tid=tid)
    check_scheduling(gpuscope, write(export, shuffle=1))


def test_a_quantum_counts_for_its_part_of_the_window(gpuscope, write):
    export = Export()
    export.add("ENUM_SAMPLING_THREAD_STATE", id=2, name="Interruptible")
    for time, is_in, cpu in [(0, 1, 0), (100, 0, 0), (130, 1, 1), (200, 0, 1), (300, 1, 0)]:
        export.switch(time, is_in, cpu, state=0 if is_in else 2)
    path = write(export)
    assert_has(
        sched(gpuscope, path, "--from", 10, "--to", 40)["rows"],
        [{"key": f"tid:{global_id(PID, PID)}", "on_cpu_ns": 30, "off_cpu_ns": 0}],
    )
    data = sched(gpuscope, path, "--group-by", "state", "--cpu", 0)
    assert_has(data["rows"], [{"key": "state:Interruptible", "on_cpu_ns": 100, "off_cpu_ns": 30}])
    assert_has(
        data["auxiliary"], cpu_filter=0, per_cpu_max_gap_ns=200, unresolved_state_share=2 / 3
    )
    assert_has(sched(gpuscope, path, "--group-by", "cpu")["rows"], [{"distinct_tids": 1}] * 2)
    assert noted(gpuscope.quality("metrics", path, "--type", "sched"), "unpaired-switches") == 1


@pytest.fixture
def namesakes(write):
    export = Export()
    for time, symbols in enumerate(["copy main", "copy main", "copy io", "read io", ""]):
        export.sample(10 * time, symbols.split())
    export.tables["SAMPLING_CALLCHAINS"][4] |= {"module": export.string("/lib/libio.so")}
    return write(export)


def test_one_symbol_in_two_modules_has_two_keys(gpuscope, namesakes):
    assert_has(
        sampling(gpuscope, namesakes)["rows"],
        [
            {"key": "copy", "stable_key": "copy|module:app", "samples": 2},
            {"key": "<no symbol>", "symbol_name": None},
            {"key": "copy|module:libio.so", "stable_key": "copy|module:libio.so"},
            {"key": "read"},
        ],
    )


def test_a_name_keeps_the_denominator(gpuscope, namesakes):
    rows = sampling(gpuscope, namesakes, "--name", "co*", "--sort", "module:desc")["rows"]
    assert [(row["module_name"], row["percentage"]) for row in rows] == [
        ("libio.so", 20),
        ("app", 40),
    ]
    rows = sampling(gpuscope, namesakes, "--group-by", "stack", "--name", "io")["rows"]
    assert sorted(row["stack_frames"][0] for row in rows) == ["copy@libio.so", "read@app"]


def test_sample_buckets_come_by_time_and_weight(gpuscope, namesakes):
    data = sampling(gpuscope, namesakes, "--group-by", "module", "--bucket", 30)
    found = [(b["t_start_ns"], b["key"], b["value"]) for b in data["auxiliary"]["cpu_buckets"]]
    assert found == [(0, "app", 2), (0, "libio.so", 1), (30, "<unknown>", 1), (30, "app", 1)]
    assert_has(data, count=4, total_matched=4, rows=[])


def test_a_thread_is_chosen_by_either_id(gpuscope, namesakes):
    for tid, samples in ((PID, 5), (global_id(PID, PID), 5), (7, 0)):
        common = sampling(gpuscope, namesakes, "--tid", tid)["auxiliary"]["common"]
        assert common["coverage"]["samples_total"] == samples


def test_files_of_two_ranks_keep_their_stacks_and_threads(gpuscope, write, inputs):
    for rank, function in enumerate(("send", "receive")):
        export, pid = Export(), 100 + rank
        export.launch("work", 1, 2, 90, pid=pid)
        export.add("MPI_RANKS", globalTid=global_id(pid, pid), rank=rank)
        export.sample(10, [function, "main"], pid=pid)
        export.switch(5, 1, pid=pid)
        export.switch(25 + rank, 0, pid=pid)
        write(export, f"rank{rank}.sqlite")
    rows = sampling(gpuscope, inputs, "--group-by", "stack")["rows"]
    assert {row["sample_row_id"]: row["stack_frames"] for row in rows} == {
        "cpu_sample:1@0": ["send@app", "main@app"],
        "cpu_sample:1@1": ["receive@app", "main@app"],
    }
    assert_has(sampling(gpuscope, inputs, "--rank", 1)["rows"], [{"key": "receive"}])
    assert_has(sched(gpuscope, inputs)["rows"], [{"pid": 101, "on_cpu_ns": 21}, {"on_cpu_ns": 20}])


def test_samples_of_rocm_systems_profiler(gpuscope, inputs):
    run = Rocpd()
    for start, tid, stack in [(10, 1, "main solve"), (20, 1, "main solve"), (20, 2, "worker")]:
        for function in stack.split():
            frame = json.dumps({"name": function, "pc": "0x400", "file": "/bin/app"})
            run.region("timer_sampling", function, start, start + 10, tid=tid, call_stack=frame)
    path = run.write(inputs / "results.db")
    assert_has(
        sampling(gpuscope, path, "--group-by", "stack")["rows"],
        [{"samples": 2, "stack_frames": ["solve@app", "main@app"]}, {"stack_depth": 1}],
    )
    rows = sampling(gpuscope, path, "--group-by", "tid")["rows"]
    assert_has(rows, [{"pid": 100, "tid": 1, "samples": 2}, {"tid": 2}])
    assert_has(sampling(gpuscope, path, "--tid", rows[1]["key"])["rows"], [{"key": "worker"}])


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ("--type cpu", "command.metrics-unknown-source"),
        ("--name x", "command.metrics-cpu-flag-conflict"),
        ("--type cpu_ip --counter x", "command.metrics-counter-flag-conflict"),
        ("--type sched --name x", "command.metrics-name-flag-conflict"),
        ("--bucket soon", "command.metrics-invalid-bucket"),
        ("--bucket 0", "query.metrics-bucket-too-small"),
        ("--bucket 1ms --sort name", "query.metrics-sort-bucket-conflict"),
        ("", "query.metrics-gpu-table-missing"),
        ("--type network", "query.metrics-nic-table-missing"),
        ("--type cpu-sched", "query.metrics-cpu-sched-table-missing"),
        ("--type cpu-ip --sort mean", "query.metrics-sort-invalid"),
        ("--type cpu-ip --group-by state", "query.metrics-cpu-sampling-unknown-group-by"),
        ("--type cpu-ip --group-by cpu --name x", "query.metrics-cpu-sampling-name-axis-conflict"),
    ],
)
def test_errors_have_veloqs_codes_and_a_next_step(gpuscope, namesakes, flags, code):
    error = gpuscope.error("metrics", namesakes, *flags.split())
    assert error["code"] == f"nsys.{code}" and error["hint"]


def test_errors_point_to_the_types_that_would_answer(gpuscope, namesakes):
    assert "--type`: cpu-sampling" in gpuscope.error("metrics", namesakes)["hint"]
    assert "mean 'cpu-sampling'" in gpuscope.error("metrics", namesakes, "--type", "cpu")["hint"]


def test_a_thread_without_samples_is_said_to_have_none(gpuscope, namesakes):
    envelope = gpuscope.envelope("metrics", namesakes, "--type", "cpu-sampling", "--tid", 7)
    assert "No sample passes" in envelope["meta"]["warnings"][0]["message"]
