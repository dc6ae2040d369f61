"""The language of metrics, and the files of --config-dir."""

import random
import statistics

import pytest
from support.runner import error_text
from support.workload_files import SYSTEM, dispatch, write_workload

ANALYZE = ("kernel", "analyze")
HEAD = "panel 50 | Mine\ntable 50.1 | Mine\n    Value = $value\n"


@pytest.fixture
def workload(inputs):
    columns = {"A": [1, 2, 6, ""], "B": [2, 0, 4, 5], "C[0]": [1, 1, 1, 1], "C[1]": [2, 4, 6, 8]}
    rows = [
        dispatch(number, "k", **{name: column[number] for name, column in columns.items()})
        for number in range(4)
    ]
    return write_workload(inputs / "app", SYSTEM | {"total_l2_chan": 2}, pmc_perf=rows)


@pytest.fixture
def config(inputs):
    def write(text, name="mine.metrics"):
        path = inputs / "config" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return "--config-dir", inputs / "config"

    return write


def evaluate(gpuscope, workload, config, expressions, *flags):
    lines = [f"metric m{number}\n    = {text}\n" for number, text in enumerate(expressions)]
    rows = gpuscope.rows(*ANALYZE, workload, *config(HEAD + "".join(lines)), "-b", "50", *flags)
    return dict(zip(expressions, (row["value"] for row in rows), strict=True))


def test_arithmetic_is_pythons(gpuscope, workload, config):
    texts = [
        "1 + 2 * 3 - 4 / 8",
        "-2 ** 2",
        "2 ** 3 ** 2",
        "2 ** -1",
        "-7 % 3",
        "7 % -3",
        "1e3 * .5",
    ]
    texts += ["8 / 4 / 2", "1 if 2 > 3 else 4 if 5 >= 5 else 6", "1 < 2 and 2 <= 1 or 3 == 3"]
    assert evaluate(gpuscope, workload, config, texts) == {text: eval(text) for text in texts}


def test_functions(gpuscope, workload, config):
    wanted = {
        "SUM(A)": 9,
        "AVG(A)": 3,
        "A": 3,
        "MIN(A) + MAX(B)": 6,
        "MEDIAN(B)": 3,
        "QUANTILE(A, 0.75)": 4,
        "STD(A)": statistics.stdev([1, 2, 6]),
        "SUM(MAX(B, 3))": 15,
        "MIN(4, 2, 3)": 2,
        "ROUND(2.5) + ROUND(3.5, 0) + ROUND(0.126, 2)": 6.13,
        "TO_INT(-2.7) + MOD(-1, 5)": 2,
        "AVG(A / B)": 1,
        "AVG(PER(A, B, 10))": 4,
        "AVG(A / B if B != 0 else None)": 1,
        "OVERALL(100 - 10 * A / B)": 85,
        "OVERALL(A / B if B != 0 else 7)": 1.5,
        "SUM_PER_SUM(B, A)": 6 / 9,
        "MAX(A - AVG(A))": 3,
        "SUM(NOISE_CLAMP(A - B, A))": 4,
        "FIRST(SUM(Absent), SUM(B), 1)": 11,
        "SUM(A) if 1 else SUM(Absent)": None,
        "SUM(CHANNEL_SUM(C[*]))": 24,
        "SUM(End_Timestamp - Start_Timestamp) + $cu_per_gpu": 4100,
        "1 / 0": None,
        "None + 1": None,
    }
    assert evaluate(gpuscope, workload, config, wanted) == pytest.approx(wanted)


def test_compat_keeps_means_of_ratios_and_infinite_quotients(gpuscope, workload, config):
    wanted = {"OVERALL(PER(A, B))": 1, "AVG(A / B)": None, "MIN(A / B)": 0.5}
    assert evaluate(gpuscope, workload, config, wanted, "--compat", "3.3") == wanted


@pytest.mark.parametrize("distinct", [2, 40, 10**9])
def test_statistics_of_many_dispatches(gpuscope, inputs, config, distinct):
    chance = random.Random(distinct)
    counts = [chance.randrange(distinct) if number % 7 else "" for number in range(1500)]
    rows = [dispatch(number, "ab"[number % 3 == 0], A=count) for number, count in enumerate(counts)]
    kept = [count for number, count in enumerate(counts) if count != "" and number % 3]
    cuts = statistics.quantiles(kept, n=20, method="inclusive")
    wanted = {
        f"QUANTILE(A, {(step + 1) / 20})": cuts[step] for step in chance.sample(range(19), 19)
    }
    wanted |= {"QUANTILE(A, 1)": max(kept), "MIN(A)": min(kept), "STD(A)": statistics.stdev(kept)}
    workload = write_workload(inputs / "app", pmc_perf=rows)
    found = evaluate(gpuscope, workload, config, wanted, "-k", "a", "--threads", "3")
    assert found == pytest.approx(wanted, rel=1e-12)
    assert found == evaluate(gpuscope, workload, config, wanted, "-k", "a", "--threads", "1")


def test_a_metric_is_added_to_a_built_in_table(gpuscope, workload, config):
    flags = config(
        "\ufeff# Mine\r\nlet twice = 2 *\r\n    A\r\n[mi300] let twice = 0\r\ntable 7.2\r\n"
        "metric Twice | Req per $denom | Said twice.\r\n    = $twice / $denom\r\n"
        "    [3.3] Max = 0\r\n[not mi200] metric Never\r\n    = !\r\n"
    )
    rows = gpuscope.rows(*ANALYZE, workload, *flags, "-b", "7.2")
    assert rows[0]["metric"] == "Kernel Time"
    assert [(row["metric_id"], row["unit"], row["value"]) for row in rows[-3:]] == [
        ("7.2.8", "Req per kernel", value) for value in (6, 2, 12)
    ]


PANEL = """\
# As upstream writes them.
Panel Config:
  id: 1800
  title: "Caf\\u00e9"
  metrics_description:
    Share: >-
      Two
      lines.
  data source:
  - metric_table:
      id: 1801
      title: Plain
      header: {metric: Metric, kind: Type, avg: Avg, peak: Peak, unit: Unit}
      metric:
        Share:
          kind: not ( computed
          avg: AVG(((A / B) if (B
            != 0) else None))
          peak: null
          units: (Req  + $normUnit)
  - metric_table:
      id: 1802
      title: Boxes
      header:
        metric: Channel
        expr: Expression
      metric:
        ::_1:
          expr: C[::_1] / $denom
        placeholder_range:
          ::_1: $total_l2_chan
      cli_style: simple_box
  - metric_table: {id: 1803, title: Empty, header: {metric: Metric}, metric: {}}
"""


def test_a_yaml_panel_takes_the_place_of_ours(gpuscope, workload, config):
    config("not: [read", "gfx942/1800_other.yaml")
    flags = config(PANEL, "gfx90a/1800_l2.yaml")
    rows = gpuscope.rows(*ANALYZE, workload, *flags, "-b", "18")
    assert [row["value"] for row in rows] == [1, None, 1, 1, 1, 1, 1, 2, 3.5, 5, 6.5, 8]
    assert (rows[0]["panel"], rows[0]["unit"]) == ("Café", "Req per kernel")
    assert (rows[-2]["metric_id"], rows[-2]["metric"], rows[-2]["column"]) == ("18.2.1", "1", "Q3")
    listed = gpuscope.rows(*ANALYZE, "--list-metrics", "gfx90a", *flags, "-b", "18.1", "7.2.0")
    assert [row["description"] for row in listed] == ["Duration of a dispatch.", "Two lines."]


LATER_PANEL = """\
Panel Config:
  id: 5000
  title: Later
  metrics_description: {Traffic: {plain: Bytes moved., rst: "``Bytes``"}}
  data source:
  - metric_table:
      id: 5001
      header: {metric: Metric, value: Avg, unit: Unit, peak: Peak, pct_of_peak: Percent of Peak}
      metric:
        Traffic: {value: $twice, unit: None, peak: 8 * $total_l2_chan, pct_of_peak: true}
        Unrated: {value: SUM(B), unit: Req, peak: 100, pct_of_peak: false}
"""


@pytest.mark.parametrize(
    ("arch", "folder", "quantities"),
    [
        ("gfx90a", "gfx90a", "gfx90a/collectables.yaml"),
        ("gfx1151", "gfx115x", "collectables/gfx115x_collectables.yaml"),
    ],
)
def test_the_folder_of_a_later_release(gpuscope, workload, config, arch, folder, quantities):
    for name in ("sets.yaml", "gfx942_diff.yaml", "gfx942_collectables.yaml"):
        config("not: [read", f"{folder}/{name}")
    # The built-in $l2_bytes means something else.
    config("twice: 2 * SUM($l2_bytes)\nl2_bytes: 4 * C[0]\n", quantities)
    flags = [*config(LATER_PANEL, f"{folder}/5000_later.yaml"), "-b", "50"]
    rows = gpuscope.rows(*ANALYZE, workload, *flags, "--specs-correction", f"gpu_arch:{arch}")
    assert [row["value"] for row in rows] == [32, 16, 200, 11, 100, None]
    assert rows[0]["unit"] is None
    listed = gpuscope.rows(*ANALYZE, "--list-metrics", arch, *flags)
    assert listed[0]["description"] == "Bytes moved."


def test_a_gpu_without_built_in_metrics_can_be_given_some(gpuscope, workload, config):
    flags = [*config(PANEL, "1800.yaml"), "--specs-correction", "gpu_arch:gfx1151"]
    data = gpuscope.data(*ANALYZE, workload, *flags)
    assert (data["count"], data["kernels"][0]["verdict"]["bound"]) == (12, "unknown")


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("1 +\n    * 2", ":6: expected a number"),
        ("(1 + 2", ":5: the expression ends where ')'"),
        ("1 2", "expected an operator at '2'"),
        ("$cu_per_gp", "Did you mean $cu_per_gpu?"),
        ("AVG(A, B)", "too many arguments"),
        ("QUANTILE(A, B)", "from 0 to 1"),
        ("C[x]", "a channel is"),
        ("1 if A", "'else'"),
        ("__import__('os').system('touch ran')", "no function __import__"),
        ("A.__class__", "expected an operator"),
        ("(" * 5000 + "1", "nested too deeply"),
        ("-" * 5000 + "1", "nested too deeply"),
        ("A" + " + A" * 5000, "too large"),
    ],
    ids=range(13),
)
def test_a_bad_expression_is_refused_with_its_line(gpuscope, workload, config, expression, words):
    flags = config(f"{HEAD}metric m\n    = {expression}\n")
    error = gpuscope.error(*ANALYZE, workload, *flags, cwd=workload)
    assert error["code"] == "kernel.bad-definition" and "mine.metrics:" in error["message"]
    assert words in error_text(error) and not (workload / "ran").exists()


DOUBLING = "let q = A\n" + "let q = $q + $q\n" * 60


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.metrics", "\nmetrik m", "a.metrics:2: 'metrik' is no keyword"),
        ("a.metrics", "metric m\n    = 1", "a.metrics:1: a metric must follow a table"),
        ("a.metrics", HEAD + "metric m\n", "a.metrics:4: the metric needs"),
        ("a.metrics", HEAD + "metric m\n    other = 1", "a.metrics:4: the metric does not fit"),
        ("a.metrics", "table 50.1", "no table 50.1"),
        ("a.metrics", "panel 50 | P\ntable 50.1 | T | rang", "no layout 'rang'"),
        ("a.metrics", "[mi999] let a = 1", "'mi999' is no GPU"),
        ("a.metrics", DOUBLING, "too large"),
        ("a.yaml", PANEL.replace("C[::_1] /", "C[::_1] / /"), "a.yaml:29: expected a number"),
        ("a.yaml", PANEL.replace("id: 1802", "id: x"), "a.yaml:22: expected an id"),
        ("a.yaml", "a: 1\nb: [\n", "a.yaml:3: not YAML"),
        ("a.yaml", "!!python/object/apply:os.system [ls]", "a.yaml:1: expected the key"),
        ("collectables.yaml", "a: $b\nb: 1 + $a\n", "collectables.yaml:1: this quantity is"),
        ("collectables.yaml", "- a\n", "collectables.yaml:1: expected up to"),
        ("a.yaml", "", "a.yaml:1: expected the key"),
        ("gfx942/a.yaml", PANEL, "no .metrics or .yaml file for gfx90a"),
    ],
    ids=range(16),
)
def test_a_bad_file_is_refused_with_its_line(gpuscope, workload, config, name, text, words):
    assert words in error_text(gpuscope.error(*ANALYZE, workload, *config(text, name)))
