"""Seeded disorderly traces against the reference."""

import random
import shlex

import pytest
from support import nsys_export as nsys
from support import queries
from support.nsys_samples import RandomRun
from support.reference import check, read_nsys


def write_random(path, seed, launches):
    """Odd seeds shuffle their rows, and every third lacks the table of contexts."""
    return RandomRun(seed, launches).export.write(
        path,
        shuffle=seed if seed % 2 else None,
        page_size=512 << seed % 8,
        omit=[] if seed % 3 else [nsys.CONTEXTS],
    )


def assert_same_bytes_whatever_the_threads(gpuscope, path, asked):
    outputs = {}
    for threads in (1, 2, 5):
        gpuscope.run("clean", path).succeeded()
        for query in asked:
            verb, *words = shlex.split(query)
            output = gpuscope.run(verb, path, *words, "--threads", threads).succeeded().stdout
            same = outputs.setdefault(query, output) == output
            assert same, f"{query}: {threads} threads and 1 give different output"


@pytest.fixture(scope="module", params=range(8), ids="seed{}".format)
def small(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("random") / "small.sqlite"
    write_random(path, request.param, launches=(60, 200, 500)[request.param % 3])
    return path, read_nsys(path), request.param


@pytest.mark.parametrize("verb", queries.VERBS)
def test_verb_equals_the_reference(gpuscope, small, verb):
    path, trace, seed = small
    check(gpuscope, path, trace, queries.whole_trace(verb, trace, random.Random(seed)))


def test_stats_sorts_by_every_key(gpuscope, small):
    path, trace, seed = small
    check(gpuscope, path, trace, queries.stats_orders(random.Random(seed)))


@pytest.mark.large
def test_windows_and_scopes_equal_the_reference(gpuscope, small):
    path, trace, seed = small
    check(gpuscope, path, trace, queries.narrowed(trace, random.Random(seed), rounds=6))


@pytest.mark.large
def test_output_is_the_same_whatever_the_threads(gpuscope, small):
    path, trace, seed = small
    asked = ["stats --sort count", *queries.narrowed(trace, random.Random(seed), rounds=1)]
    assert_same_bytes_whatever_the_threads(gpuscope, path, asked)


def large_queries(trace, seed):
    pick = random.Random(seed)
    return [
        "summary",
        "stats --hist --limit 0",
        "stats --type kernel,memcpy --group-by demangled,device,stream --limit 0",
        "stats --type kernel,graph --group-by no-name,nvtx-path --limit 300",
        "search --type kernel,nvtx --sort duration --with-nvtx",
        f"timeline --interval {(trace.span[1] - trace.span[0]) // 700}",
        "slices --aggregate",
        "gaps --min-duration 1 --limit 2000",
        "gaps --min-duration 1 --scope stream",
        "concurrency",
        *queries.whole_trace("inspect", trace, pick),
        *queries.whole_trace("correlate", trace, pick),
        *queries.narrowed(trace, pick, rounds=1),
    ]


@pytest.mark.large
@pytest.mark.parametrize(("seed", "launches"), [(20, 170_000)])
def test_a_trace_of_many_blocks_equals_the_reference(gpuscope, inputs, seed, launches):
    path = write_random(inputs / "large.sqlite", seed, launches)
    trace = read_nsys(path)
    asked = large_queries(trace, seed)
    check(gpuscope, path, trace, asked)
    assert_same_bytes_whatever_the_threads(gpuscope, path, asked)
    gpuscope.run("clean", path)
    path.unlink()
