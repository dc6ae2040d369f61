"""The envelope, errors, exit statuses and help."""

import csv
import os
import re
import shlex

import pytest
from support.compare import assert_has
from support.nsys_export import NVTX, Export
from support.nsys_samples import MS, training_run
from support.queries import ONE_OF_EACH, VERBS
from support.runner import error_text

ALL_VERBS = (*VERBS, "overview", "sql", "export", "info", "prep", "clean")
MEMBERS = ["schema", "source", "command", "trace", "trace_span", "meta", "data"]
ERRORS = {
    "stats --from 1ms": "command.missing-time-bound",
    "stats --to 1ms": "command.missing-time-bound",
    "stats --from soon --to 1ms": "command.invalid-from",
    "stats --from 0 --to 1e6": "command.invalid-to",
    "stats --from 0 --to 5min": "command.invalid-to",
    "stats --from 0 --to 99999999999s": "command.invalid-to",
    "stats --from 2ms --to 2ms": "query.time-window-resolve",
    "stats --type kernal": "command.unknown-event-kind",
    "timeline --interval 1ms --type sync": "command.event-kind-not-allowed",
    "search --type cpu_sample": "command.event-kind-not-allowed",
    "stats --sort total:sideways": "command.invalid-sort",
    "stats --sort colour": "query.stats-sort-invalid",
    "search --sort colour": "query.search-sort-invalid",
    "slices --sort colour": "query.slices-sort-invalid",
    "gaps --sort colour": "query.gaps-sort-invalid",
    "search --duration 5ms": "command.invalid-duration",
    "inspect kernel": "command.invalid-row-id",
    "inspect kernel:1 kernel:x": "command.invalid-row-id",
    "correlate thing:1": "command.invalid-row-id",
    "stats --type runtime --device 0": "query.kind-location-filter-conflict",
    "stats --type osrt --nvtx step": "query.kind-nvtx-attribution-unsupported",
    "stats --group-by colour": "query.stats-group-by-unknown-token",
    "stats --group-by short,demangled": "query.stats-group-by-name-axis-conflict",
    "stats --type runtime --group-by device": "query.stats-group-by-location-axis-conflict",
    "gaps --stream 7": "query.gaps-stream-scope-required",
    "gaps --scope trace --device 0": "query.gaps-device-scope-conflict",
}
REFUSED = (
    "search --name a --name-regex b",
    "search --name-regex (",
    "stats --device 0 --all-devices",
    "stats --group-by nvtx-path,nvtx-parent",
    "stats --group-by nvtx-path --type nvtx",
    "stats --limit=-1",
    "stats --limit many",
    "stats --format xml",
    "slices --group-by path",
    "timeline --interval 0",
    "gaps --min-duration 0",
    "gaps --scope galaxy",
    "gaps --sort stream",
)
ALIASES = {
    "stats --type KERNELS": "stats --type kernel",
    "stats --type cuda_api,synchronization": "stats --type runtime,sync",
    "stats --type all": "stats",
    "stats --group-by variant,dev,ctx": "stats --group-by demangled,device,context",
    "stats --group-by none,grid-block": "stats --group-by no-name,grid_block",
    "stats --group-by nvtx_path": "stats --group-by nvtx-path",
    "stats --sort P95_NS:ASC": "stats --sort=+p95",
    "stats --sort -min --limit=2": "stats --sort min:desc --limit 2",
    "search --sort dur,time": "search --sort duration,start",
    "slices --sort kernel": "slices --sort attributed_kernel",
    "slices --aggregate --sort tail": "slices --aggregate --sort p99",
    "gaps --sort gap_ns": "gaps",
}


def on(trace, query):
    verb, *words = query.split()
    return verb, trace, *words


@pytest.mark.parametrize("query", ONE_OF_EACH)
def test_the_envelope(gpuscope, trace, query):
    outcome = gpuscope.run(*on(trace, query)).succeeded()
    envelope = outcome.envelope
    assert_has(
        envelope,
        schema="v1",
        source={"kind": "nsys", "version": "v4"},
        command=f"nsys.{query.split()[0]}",
        trace={"kind": "nsys", "path": str(trace)},
        trace_span={"origin_ns": MS + 1000, "span_ns": 27 * MS + 19000},
    )
    members = [name for name in envelope if name != "quality"]
    assert members == [name for name in MEMBERS if name in envelope]
    data = envelope["data"]
    assert 0 < data["count"] == len(data["rows"]) == len({row["key"] for row in data["rows"]})
    assert outcome.stderr == b""


@pytest.mark.parametrize("query", [*ONE_OF_EACH, "overview", "info"])
def test_every_suggested_command_runs(gpuscope, write, query):
    path = write(training_run((100, 200)), "it's a trace.sqlite")
    steps = gpuscope.envelope(*on(path, query)).get("meta", {}).get("next_steps", [])
    assert steps or query != "overview"
    for step in steps:
        program, *words = shlex.split(step["command"])
        assert program == "gpuscope" and step["hint"]
        gpuscope.run(*words).succeeded()


@pytest.mark.parametrize("query", ERRORS)
def test_a_handled_error_has_its_code(gpuscope, trace, query):
    assert gpuscope.error(*on(trace, query))["code"] == f"nsys.{ERRORS[query]}"


@pytest.mark.parametrize("query", REFUSED)
def test_senseless_flags_are_refused(gpuscope, trace, query):
    outcome = gpuscope.run(*on(trace, query))
    assert outcome.status != 0
    assert outcome.envelope["error"]["message"]


@pytest.mark.parametrize(
    ("query", "code"),
    [("slices", "slices-prereq-missing"), ("stats --nvtx a", "nvtx-attribution-prereq-missing")],
)
def test_a_verb_that_needs_ranges_says_that_there_are_none(gpuscope, write, query, code):
    error = gpuscope.error(*on(write(training_run(), omit=[NVTX]), query))
    assert error["code"] == f"nsys.query.{code}"
    assert "nvtx" in error_text(error).lower()


@pytest.mark.parametrize("query", ["stats --colour", "stats --limit", "timeline", "inspect"])
def test_a_usage_error_exits_with_2_and_a_bare_envelope(gpuscope, trace, query):
    outcome = gpuscope.run(*on(trace, query))
    assert outcome.status == 2
    assert list(outcome.envelope) == ["schema", "error"]
    assert "code" not in outcome.envelope["error"]


@pytest.mark.parametrize(
    ("query", "meant"),
    [
        ("stast", "stats"),
        ("concurency", "concurrency"),
        ("stats --grup-by short", "--group-by"),
        ("stats --type kernal", "kernel"),
        ("stats --group-by demangeld", "demangled"),
        ("stats --sort totl", "total"),
    ],
)
def test_a_slip_gets_a_suggestion(gpuscope, trace, query, meant):
    error = gpuscope.run(*on(trace, query)).envelope["error"]
    assert re.search(f"did you mean .?{meant}", error_text(error), re.IGNORECASE)


@pytest.mark.parametrize("alias", ALIASES)
def test_an_alias_means_the_same(gpuscope, trace, alias):
    assert gpuscope.rows(*on(trace, alias)) == gpuscope.rows(*on(trace, ALIASES[alias]))


def test_verbs_also_answer_under_the_name_of_the_source(gpuscope, trace):
    assert gpuscope.envelope("nsys", "stats", trace) == gpuscope.envelope("stats", trace)


@pytest.mark.parametrize(
    ("literal", "nanoseconds"),
    [("8.2ms", 8_200_000), ("1.001s", 1_001_000_000), ("3µs", 3000), ("1.9", 1), ("+2US", 2000)],
)
def test_time_literals_are_exact(gpuscope, trace, literal, nanoseconds):
    data = gpuscope.data("stats", trace, "--from", "@-185s", "--to", f"@{literal}")
    assert data["time_window_ns"] == [-185_000_000_000, nanoseconds]


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("a[0]", ["a[0]"]),
        ("a?", ["a0", "aé"]),
        ("A*", []),
        ("a_", []),
        ("a%", []),
        ("*]", ["a[0]"]),
    ],
)
def test_only_star_and_question_mark_are_special_in_a_glob(gpuscope, write, pattern, names):
    export = Export()
    for start, name in enumerate(["a[0]", "a0", "aé"], 1):
        export.kernel(name, start, start + 1)
    rows = gpuscope.rows("search", write(export), "--name", pattern)
    assert [row["name"] for row in rows] == names


def test_csv_holds_the_rows_of_the_json(gpuscope, write):
    export = training_run()
    export.kernel('say "a, b"', 2 * MS, 3 * MS)
    path = write(export)
    lines = gpuscope.run("stats", path, "--format", "csv").succeeded().text.splitlines()
    rows = gpuscope.rows("stats", path)
    assert {"# command=nsys.stats", f"# count={len(rows)}"} < set(lines)
    records = list(csv.DictReader(line for line in lines if not line.startswith("#")))
    for record, row in zip(records, rows, strict=True):
        assert (record["name"], record["total_ns"]) == (row["name"], str(row["total_ns"]))
        assert record["percentage"] == f"{row['percentage']:.3f}"
        assert record["bytes_total"] == str(row.get("bytes_total", ""))


def test_the_environment_chooses_the_format_unless_a_flag_does(gpuscope, trace):
    gpuscope.environment["GPUSCOPE_FORMAT"] = "csv"
    assert gpuscope.run("stats", trace).text.startswith("# command=")
    assert gpuscope.rows("stats", trace, "--format", "json")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_an_answer_that_cannot_be_written_is_a_failure(gpuscope, trace):
    with open("/dev/full", "wb") as full:
        outcome = gpuscope.run("stats", trace, stdout=full)
    assert outcome.status == 1
    assert outcome.stderr


def test_help_lists_every_verb_and_version_is_plain(gpuscope):
    text = gpuscope.run("--help").succeeded().text
    assert [verb for verb in ALL_VERBS if not re.search(rf"^\s+{verb}\b", text, re.MULTILINE)] == []
    assert re.match(r"gpuscope \d+\.\d+", gpuscope.run("--version").succeeded().text)
