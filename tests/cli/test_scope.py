"""Several GPUs and processes, and keys that join two runs."""

import pytest
from support.compare import assert_has
from support.nsys_export import Export
from support.nsys_samples import MS, training_run

KEYED = (
    "stats --group-by device,stream",
    "stats --type kernel --group-by nvtx-path",
    "slices",
    "slices --aggregate",
    "concurrency",
)


def scope_of(envelope):
    return envelope["meta"]["applied_scope"]


def test_one_gpu_is_named_and_host_kinds_stay(gpuscope, trace):
    envelope = gpuscope.envelope("stats", trace)
    assert_has(scope_of(envelope), device=0, native_pid=100, aggregated_over=None)
    assert {"runtime", "osrt", "nvtx"} < {row["type"] for row in envelope["data"]["rows"]}


@pytest.mark.parametrize("flag", ["--device=0", "--stream=7"])
def test_a_typed_location_keeps_only_kinds_that_have_one(gpuscope, trace, flag):
    kinds = {row["type"] for row in gpuscope.rows("stats", trace, flag)}
    assert kinds == {"kernel", "memcpy", "memset", "sync"}


def test_several_processes_are_answered_together(gpuscope, write):
    path = write(training_run((100, 200)))
    envelope = gpuscope.envelope("stats", path, "--type", "kernel")
    assert scope_of(envelope)["aggregated_over"] == ["process", "device"]
    assert envelope["data"]["total_events"] == 12
    envelope = gpuscope.envelope("stats", path, "--type", "kernel", "--device", 1)
    assert_has(scope_of(envelope), device=1, native_pid=200, kind="kernel", aggregated_over=None)
    assert envelope["data"]["total_events"] == 6


@pytest.mark.parametrize("flag", ["--device=9", "--process=9", "--stream=99", "--nvtx=absent"])
def test_a_scope_that_matches_nothing_is_an_empty_success_with_a_warning(gpuscope, trace, flag):
    envelope = gpuscope.envelope("stats", trace, flag)
    assert envelope["data"]["rows"] == []
    assert "empty-with-scope" in [warning["code"] for warning in envelope["meta"]["warnings"]]


def test_a_narrow_window_is_echoed_and_warned_of(gpuscope, trace):
    envelope = gpuscope.envelope("stats", trace, "--from", f"@{3 * MS}", "--to", f"@{3 * MS + 9}")
    assert scope_of(envelope)["time_window_ns"] == [3 * MS, 3 * MS + 9]
    assert [warning["code"] for warning in envelope["meta"]["warnings"]] == ["narrow-window"]


def taking_turns(second_ordinal):
    export = Export()
    export.kernel("a", 100, 200)
    export.kernel("b", 200, 450, pid=200, device=second_ordinal)
    export.kernel("a", 500, 600)
    return export


def gap_bounds(gpuscope, path, *flags):
    rows = gpuscope.rows("gaps", path, "--min-duration", 1, *flags)
    return [(row["start_ns"], row["end_ns"]) for row in rows]


@pytest.mark.parametrize("ordinal", [0, 1])
def test_a_gpu_is_not_idle_while_another_process_uses_it(gpuscope, write, ordinal):
    export = taking_turns(ordinal)
    export.physical_gpu(3, [(100, 0), (200, ordinal)])
    assert gap_bounds(gpuscope, write(export)) == [(450, 500)]


def test_equal_ordinals_may_be_different_gpus(gpuscope, write):
    export = taking_turns(0)
    export.physical_gpu(0, [(100, 0)])
    export.physical_gpu(1, [(200, 0)])
    path = write(export)
    assert gap_bounds(gpuscope, path) == [(200, 500)]
    assert gap_bounds(gpuscope, path, "--scope", "trace") == [(450, 500)]


@pytest.mark.parametrize("scope", ["device", "stream", "trace"])
def test_a_short_event_inside_a_long_one_opens_no_gap(gpuscope, write, scope):
    export = Export()
    for start, end in ((100, 900), (200, 300), (500, 600), (1000, 1100)):
        export.kernel("a", start, end)
    assert gap_bounds(gpuscope, write(export), "--scope", scope) == [(900, 1000)]


def stable_keys(gpuscope, path, query):
    verb, *flags = query.split()
    return [row["stable_key"] for row in gpuscope.rows(verb, path, *flags)]


@pytest.mark.parametrize("query", KEYED)
@pytest.mark.parametrize("processes", [1, 2])
def test_stable_keys_join_two_runs(gpuscope, write, query, processes):
    before = write(training_run((100, 200)[:processes]), "before.sqlite")
    after = write(training_run((31000, 31007)[:processes], shift=12345), "after.sqlite")
    keys = stable_keys(gpuscope, before, query)
    assert keys and len(set(keys)) == len(keys)
    assert sorted(keys) == sorted(stable_keys(gpuscope, after, query))


def test_the_form_of_stable_keys(gpuscope, write):
    one = write(training_run(), "one.sqlite")
    two = write(training_run((100, 200)), "two.sqlite")
    assert stable_keys(gpuscope, one, "slices --name step") == [
        f"slice|step|#{n}" for n in range(3)
    ]
    assert stable_keys(gpuscope, one, "stats --type memset --group-by nvtx-path") == [
        "memset|cudaMemset|nvtx-path:step|domain:0"
    ]
    assert stable_keys(gpuscope, two, "concurrency") == ["concurrency|dev:0", "concurrency|dev:1"]
    assert stable_keys(gpuscope, two, "slices --aggregate --name step") == [
        "scope|proc:0|step",
        "scope|proc:1|step",
    ]
    assert stable_keys(gpuscope, write(taking_turns(0)), "concurrency") == [
        "concurrency|proc:0|dev:0",
        "concurrency|proc:1|dev:0",
    ]
