"""CSV files that were edited, rounded, damaged or cut off."""

import gzip
import re

import pytest
from support.rocprof_csv import T0, call, kernel, table
from support.runner import error_text, notes

NAMES = ["void add<float>(float*, int)", "résumé; or\ttab", "long<" + "a, " * 3000 + "b>()"]
KERNELS = [kernel(name, T0 + 1111 * i, T0 + 1111 * i + 503, i) for i, name in enumerate(NAMES, 1)]
PLAIN = table(KERNELS)
HEADER, *LINES = PLAIN.splitlines(keepends=True)


def changed(change, separator=","):
    """Every number of the kernels as `change` spells it."""
    rows = [{k: v if isinstance(v, str) else change(v) for k, v in row.items()} for row in KERNELS]
    return table(rows, separator)


SAME = {
    "bom and crlf": ("\ufeff" + PLAIN).replace("\n", "\r\n").encode(),
    "cr": PLAIN.replace("\n", "\r").encode(),
    "utf-16 and tabs": table(KERNELS, "\t").encode("utf-16"),
    "utf-16 without a mark": PLAIN.encode("utf-16-be"),
    "sep line": ("sep=;\n" + table(KERNELS, ";")).encode(),
    "spaces": table(KERNELS, ", ").encode(),
    "reversed": table([dict(reversed(row.items())) for row in KERNELS]).encode(),
    "words": (HEADER.lower().replace("_", " ") + "".join(LINES)).encode(),
    "title": ("Kernels of run 5,,\nKernel name,all\n\n" + PLAIN).encode(),
    "blank rows": (PLAIN.replace("\n", "\n \n") + "," * 21 + "\n").encode(),
    "empty columns": PLAIN.replace("\n", ",,\n").encode(),
    "repeated header": "".join(HEADER + line for line in LINES).encode(),
    "markdown": f"```csv\n{PLAIN}```".encode(),
    "thousands": changed(lambda number: f"{number:,}").encode(),
    "german thousands": changed(lambda number: f"{number:,}".replace(",", "."), ";").encode(),
    "point zero": changed(lambda number: f"{number}.0").encode(),
    "gzip": gzip.compress(PLAIN.encode()),
}


@pytest.fixture
def save(inputs):
    def save(content):
        path = inputs / f"trace{len(list(inputs.iterdir()))}.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def messages(envelope, code):
    return " ".join(note["message"] for note in notes(envelope["quality"], code))


@pytest.mark.parametrize("variant", SAME)
def test_the_answer_is_the_same(gpuscope, save, variant):
    queries = ["search --type kernel", "stats"]
    expected = gpuscope.answers(save(PLAIN), queries)
    assert [row["name"] for row in expected[queries[0]]["data"]["rows"]] == NAMES
    assert gpuscope.answers(save(SAME[variant]), queries) == expected


def test_p05_a_short_row_is_left_out_and_named(gpuscope, save):
    times = [(1000, 2000), (3000, 4000), (5000, 7000)]
    rows = [kernel("k", start, end) for start, end in times]
    del rows[1]["Queue_Id"]
    path = save(table(rows))
    answer = gpuscope.envelope("stats", path)
    assert [(row["count"], row["total_ns"]) for row in answer["data"]["rows"]] == [(2, 3000)]
    assert "line 3 has 21 fields, but the header has 22" in messages(answer, "malformed-records")
    assert gpuscope.error("stats", path, "--strict")


def test_p05_a_file_of_short_rows_is_refused(gpuscope, save):
    error = gpuscope.error("stats", save(PLAIN.replace('"Agent 2",', "")))
    assert "line 2 has 21 fields, but the header has 22" in error["message"]


@pytest.mark.parametrize(("rounded", "separator"), [("1.55015E+15", ","), ("1,55015E+15", ";")])
def test_rounded_times_are_refused(gpuscope, save, rounded, separator):
    error = gpuscope.error("stats", save(re.sub(r"\d{16}", rounded, table(KERNELS, separator))))
    assert error["code"] == "input.rounded-times" and "spreadsheet" in error["hint"]
    assert f'line 2 has "{rounded}" as its Start_Timestamp' in error["message"]


def test_times_with_zeroed_digits_are_flagged(gpuscope, save):
    zeroed = re.sub(r"(\d{15})\d", r"\g<1>0", PLAIN)
    assert notes(gpuscope.quality("stats", save(zeroed)), "rounded-times")
    assert not notes(gpuscope.quality("stats", save(PLAIN)), "rounded-times")


def test_rows_of_totals_and_words_are_left_out(gpuscope, save):
    total = kernel("", 3 * T0, 3 * T0 + 1509, Kind="Total")
    path = save(table([*KERNELS, kernel("k", "#REF!", T0), total]))
    answer = gpuscope.envelope("search", path, "--type", "kernel")
    assert [row["name"] for row in answer["data"]["rows"]] == NAMES
    assert re.search('^2 .* line 5 has "#REF!"', messages(answer, "malformed-records"))


def test_a_bad_value_is_missing_and_named(gpuscope, save):
    path = save(table([kernel("k", 1, 2, VGPR_Count="1.2E+3")]))
    answer = gpuscope.envelope("search", path, "--type", "kernel")
    assert answer["data"]["rows"][0].get("registers_per_thread") is None
    assert 'line 2 has "1.2E+3" as its VGPR_Count' in messages(answer, "mistyped-values")


def test_a_missing_column_is_named(gpuscope, save):
    error = gpuscope.error("stats", save(PLAIN.replace("End_Timestamp", "Finish")))
    assert "no End_Timestamp column" in error_text(error)


@pytest.mark.parametrize("whole_rows", [0, 2])
def test_a_cut_anywhere_in_a_call_costs_only_that_call(gpuscope, save, whole_rows):
    text = table([call("hipFree", T0 + 100 * i, T0 + 100 * i + 9) for i in range(whole_rows + 1)])
    for size in range(text.rindex("\n", 0, -1) + 2, len(text), 3):
        answer = gpuscope.envelope(
            "search", save(text[: min(size, len(text) - 2)]), "--type", "all"
        )
        assert [row["duration_ns"] for row in answer["data"]["rows"]] == [9] * whole_rows
        assert f"line {whole_rows + 2}" in messages(answer, "cut-off")
    whole = gpuscope.envelope("search", save(text[:-1]), "--type", "all", "--strict")
    assert len(whole["data"]["rows"]) == whole_rows + 1 and not whole["quality"]


@pytest.mark.parametrize(
    ("cut", "last_z", "code"), [(1, 16, "unended-row"), (2, None, "doubtful-end")]
)
def test_a_cut_last_number_is_not_misread(gpuscope, save, cut, last_z, code):
    answer = gpuscope.envelope("sql", save(PLAIN[:-cut]), "SELECT grid_z FROM kernel")
    assert [row["grid_z"] for row in answer["data"]["rows"]] == [16, 16, last_z]
    assert "line 4" in messages(answer, code)


def many_kernels(count):
    return table([kernel(f"k{i % 7}", T0 + 100 * i, T0 + 100 * i + 13, i) for i in range(count)])


def test_a_cut_gzip_file_yields_its_whole_rows(gpuscope, save):
    packed = gzip.compress(many_kernels(5000).encode())
    answer = gpuscope.envelope("stats", save(packed[: len(packed) // 2]))
    count = sum(row["count"] for row in answer["data"]["rows"])
    assert 2000 < count < 3000 and sum(r["total_ns"] for r in answer["data"]["rows"]) == 13 * count
    assert notes(answer["quality"], "cut-off")


def test_threads_change_no_answer(gpuscope, save):
    lines = many_kernels(80000).splitlines(keepends=True)
    for line in (40000, 70000):
        lines[line - 1] = lines[line - 1][20:]
    found = [
        gpuscope.answers(save("".join(lines)), [f"{query} --threads {threads}"]).popitem()[1]
        for query in ("stats", "inspect kernel:79999")
        for threads in (1, 5)
    ]
    assert found[0] == found[1] and found[2] == found[3]
    assert sum(row["count"] for row in found[0]["data"]["rows"]) == 79998
    assert re.search("^2 .* line 40000 ", messages(found[0], "malformed-records"))
