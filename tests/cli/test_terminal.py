"""What a person sees."""

import re
import unicodedata

import pytest
from support.nsys_samples import MS, training_run
from support.queries import ONE_OF_EACH
from support.terminal import display_width, on_terminal, visible_lines

LONG_NAME = "void at::native::vectorized_elementwise_kernel<4, " + "std::array<char*, 3>, " * 20
HOSTILE_NAME = "red\x1b[31;5m\x1b]0;title\x07\r\nnext\tline\x9b2J\x7f"
SHOWN = (*ONE_OF_EACH, "overview", "stats --group-by demangled,device,stream --hist")


def run_named(*names):
    """A run whose longest kernels and ranges have these names."""
    export = training_run()
    for index, name in enumerate(names):
        start = (40 + 30 * index) * MS
        export.nvtx(name, start, start + 10)
        export.launch(name, start + 1, start + 20, start + 20 * MS)
    return export


def shown(gpuscope, path, query, columns=100):
    verb, *flags = query.split()
    return on_terminal(gpuscope, verb, path, *flags, columns=columns).succeeded()


def test_a_terminal_gets_a_table_in_human_units(gpuscope, trace):
    lines = visible_lines(shown(gpuscope, trace, "stats"))
    (gemm,) = (line for line in lines if "gemm" in line)
    assert re.search(r"\b9(\.0+)? ?ms", gemm)
    assert shown(gpuscope, trace, "stats --format json").envelope["data"]["rows"]


@pytest.mark.parametrize("columns", [60, 80, 140])
@pytest.mark.parametrize("query", SHOWN)
def test_tables_fit_the_terminal(gpuscope, write, query, columns):
    path = write(run_named(LONG_NAME + "int>(int)", "行列の積" * 30))
    lines = visible_lines(shown(gpuscope, path, query, columns))
    # A command to paste must stay whole, however long its path is.
    wide = [line for line in lines if display_width(line) > columns and str(path) not in line]
    assert lines and wide == []


def test_a_shortened_kernel_name_keeps_its_function(gpuscope, write):
    path = write(run_named(LONG_NAME + "int>(int)"))
    outcome = shown(gpuscope, path, "stats --type kernel --group-by demangled", columns=120)
    assert "vectorized_elementwise_kernel" in outcome.text


@pytest.mark.parametrize("query", [*SHOWN, "inspect kernel:7 nvtx:7", "correlate kernel:7"])
def test_no_control_character_of_a_name_reaches_the_terminal(gpuscope, write, query):
    gpuscope.environment["NO_COLOR"] = "1"
    text = shown(gpuscope, write(run_named(HOSTILE_NAME)), query, columns=200).text
    assert {letter for letter in text if unicodedata.category(letter) == "Cc"} == {"\n"}
    assert not re.search("^next", text, re.MULTILINE)


def test_json_keeps_a_hostile_name_as_it_is(gpuscope, write):
    assert gpuscope.rows("stats", write(run_named(HOSTILE_NAME)))[0]["name"] == HOSTILE_NAME


def test_a_table_shows_what_was_left_out(gpuscope, write):
    export = training_run()
    export.kernel("gemm", 0, 0)
    path = write(export)
    (note,) = gpuscope.quality("stats", path)
    outcome = shown(gpuscope, path, "stats", columns=400)
    assert note["message"] in outcome.text + outcome.stderr.decode()


def test_an_error_on_a_terminal_is_plain_text_on_stderr(gpuscope, inputs):
    outcome = on_terminal(gpuscope, "stats", inputs / "absent.sqlite")
    assert (outcome.status, outcome.stdout) == (1, b"")
    assert b"absent.sqlite" in outcome.stderr and b'"error"' not in outcome.stderr


def test_a_trace_alone_gives_an_overview_on_one_screen(gpuscope, trace):
    outcome = on_terminal(gpuscope, trace).succeeded()
    assert outcome.stdout == shown(gpuscope, trace, "overview").stdout
    lines = visible_lines(outcome)
    assert len(lines) <= 50
    text = "\n".join(lines).lower()
    for subject in ("busy", "idle", "gemm", "relu", "hosttodevice", "gap", "gpuscope "):
        assert subject in text
    for wall_then_busy in (r"27(\.0\d*)? ?ms", r"15(\.0\d*)? ?ms"):
        assert re.search(wall_then_busy, text)


def test_the_overview_is_json_in_a_pipe(gpuscope, trace):
    assert gpuscope.envelope(trace) == gpuscope.envelope("overview", trace)
