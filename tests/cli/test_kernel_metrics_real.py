"""The built-in metrics against rocprof-compute 3.3: its answers, and its formulas."""

import csv
import json
import random
import re

import pytest
from support.workload_files import COUNTERS, SYSTEM, dispatch, public, read_table, write_workload

FLAGS = {
    "": [],
    "-k0": ["-k", "0"],
    "-k1": ["-k", "1"],
    "-d2-5": ["-d", "2", "5"],
    "-per_wave": ["-n", "per_wave"],
    "-per_cycle": ["-n", "per_cycle"],
    "-per_second": ["-n", "per_second"],
}
ANSWERS = {
    "mi100-vcopy": [""],
    "mi200-vcopy": [""],
    "mi200-mixbench": ["", "-k0"],
    "mi300a-openmp": ["", "-k1", "-d2-5", "-per_wave", "-per_cycle", "-per_second"],
    "mi300x-vcopy-rocpd": [""],
    "mi308x-montecarlo": ["", "-k0"],
    "mi350-vcopy": [""],
}
ARCHS = ["gfx908", "gfx90a", "gfx940", "gfx941", "gfx942", "gfx950"]


def place(row):
    return row["metric_id"], row["table"], row["metric"], row["column"]


def values(gpuscope, workload, *flags):
    rows = gpuscope.rows("kernel", "analyze", "-p", workload, "--limit", "0", *flags)
    assert all((row["value"] is None) == ("reason" in row) for row in rows)
    return {place(row): row["value"] for row in rows}


def expected(name, variant=""):
    return {
        place(row): None if row["value"] in ("", "inf") else float(row["value"])
        for row in read_table(public(name) / f"expected{variant}.csv")
    }


def differences(found, wanted):
    return {
        cell: (found[cell], value)
        for cell, value in wanted.items()
        if found[cell] != value
        and (None in (value, found[cell]) or abs(found[cell] - value) > 1e-9 * abs(value))
    }


def formulas(arch):
    with open(public("formulas") / f"{arch}.tsv", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def write_upstream_panels(folder, arch):
    """The formulas as panel files. JSON is YAML too."""
    panels = {}
    for row in formulas(arch):
        panel, number, _ = row["metric_id"].split(".")
        config = panels.setdefault(
            panel, {"id": 100 * int(panel), "title": row["panel"], "all": {}}
        )
        blank = {"id": config["id"] + int(number), "title": row["table"], "metric": {}}
        table = config["all"].setdefault(number, blank | {"header": {"metric": "Metric"}})
        table["header"][row["column"].lower()] = row["column"]
        metric = table["metric"].setdefault(row["metric"], {"coll_level": row["coll_level"]})
        metric |= {row["column"].lower(): row["expression"] or None, "unit": row["unit"]}
        if row["metric"] == "::_1":
            table["metric"]["placeholder_range"] = {"::_1": "$total_l2_chan"}
    (folder / arch).mkdir(parents=True)
    for panel, config in panels.items():
        config["data source"] = [{"metric_table": table} for table in config.pop("all").values()]
        text = json.dumps({"Panel Config": config}, ensure_ascii=False, indent=1)
        (folder / arch / f"{panel:0>2}00_panel.yaml").write_text(text)
    return folder


@pytest.mark.parametrize(
    ("name", "variant"), [(name, variant) for name in ANSWERS for variant in ANSWERS[name]]
)
def test_compat_gives_every_value_of_upstream(gpuscope, name, variant):
    wanted = expected(name, variant)
    found = values(gpuscope, public(name), "--compat", "3.3", *FLAGS[variant])
    assert differences(found, wanted) == {}
    assert variant or list(found) == list(wanted)


@pytest.mark.parametrize("name", ANSWERS)
def test_the_top_kernels_are_upstreams(gpuscope, name):
    wanted = read_table(public(name) / "expected-top-kernels.csv")
    found = gpuscope.rows("kernel", "analyze", public(name), "--list-stats")
    # Upstream leaves kernels of equal time in no particular order.
    wanted.sort(key=lambda row: (-float(row["Sum(ns)"]), row["Kernel_Name"]))
    assert [row["name"] for row in found] == [row["Kernel_Name"] for row in wanted]
    fields = {"count": "Count", "total_ns": "Sum(ns)", "mean_ns": "Mean(ns)", "percentage": "Pct"}
    for ours, theirs in (fields | {"median_ns": "Median(ns)"}).items():
        assert [row[ours] for row in found] == pytest.approx([float(row[theirs]) for row in wanted])


@pytest.mark.parametrize(("name", "arch"), [("mi200-vcopy", "gfx90a"), ("mi350-vcopy", "gfx950")])
def test_upstreams_panels_give_upstreams_values(gpuscope, inputs, name, arch):
    folder = write_upstream_panels(inputs, arch)
    found = values(gpuscope, public(name), "--compat", "3.3", "--config-dir", folder)
    assert differences(found, expected(name)) == {}


def write_every_counter(folder, arch, zeros):
    """Random values of all that the formulas name, even what no public workload has."""
    rows = formulas(arch)
    named = re.findall(r"\b[A-Z]+_[A-Z0-9_]+(?:_sum|\[[^]]*\])?(?!\w|\()", str(rows))
    spelt = "TCC_EA_" if arch == "gfx90a" else "TCC_EA0_"
    counters = {"GRBM_COUNT", "GRBM_SPI_BUSY"} | {
        re.sub(r"\[.*\]", f"[{channel}]", name).replace("TCC_EA0_", spelt)
        for name in named
        for channel in range(32)
    }
    chance = random.Random(arch)

    def count():
        return 0 if chance.random() < zeros else chance.randrange(1, 10**6)

    joined = [
        dispatch(number, "k", 1000 + count(), **{name: count() for name in sorted(counters)})
        | {"GRBM_GUI_ACTIVE": 1 + count()}
        for number in range(3)
    ]
    levels = {
        level: [
            {name: value for name, value in row.items() if not name.startswith("TC")}
            | {"SQ_ACCUM_PREV_HIRES": count()}
            for row in joined
        ]
        for level in sorted({row["coll_level"] for row in rows} - {"", "pmc_perf"})
    }
    system = SYSTEM | {"gpu_arch": arch, "num_xcd": 2}
    return write_workload(folder, system, pmc_perf=joined, **levels)


@pytest.mark.parametrize("zeros", [0, 0.3])
@pytest.mark.parametrize("arch", ARCHS)
def test_our_definitions_compute_what_upstreams_formulas_do(gpuscope, inputs, arch, zeros):
    workload = write_every_counter(inputs / "workload", arch, zeros)
    flags = ["--compat", "3.3", "-n", "per_cycle" if zeros else "per_kernel"]
    panels = write_upstream_panels(inputs / "panels", arch)
    theirs = values(gpuscope, workload, *flags, "--config-dir", panels)
    ours = values(gpuscope, workload, *flags)
    assert list(ours) == list(theirs)
    assert differences(ours, theirs) == {}
    assert sum(value is not None for value in ours.values()) > 0.7 * len(ours)


MENDED = "VALU FLOPs|F6F4|sL1D (Cache )?Hit|L1D? Lat"
MENDED_ON = {
    "mi100-vcopy": "Fabric|HBM|L1I|sL1D|Utilization$",
    "mi200-vcopy": "Write and Atomic BW|L2 Cache BW",
    "mi300a-openmp": "Read \\(64B\\)",
    "mi308x-montecarlo": "^$",
}


@pytest.mark.parametrize("name", MENDED_ON)
def test_one_dispatch_differs_from_compat_only_in_mended_faults(gpuscope, name):
    old = values(gpuscope, public(name), "-d", "2", "--compat", "3.3")
    changed = differences(values(gpuscope, public(name), "-d", "2"), old)
    others = {
        cell: pair
        for cell, pair in changed.items()
        if cell[0] != "18.1.0"
        and not re.search(f"{MENDED}|{MENDED_ON[name]}", cell[2])
        and not re.search(MENDED_ON[name], cell[1])
    }
    assert others == {}


def test_faults_of_real_workloads_are_mended(gpuscope):
    def value(name, metric_id, column, *flags):
        found = values(gpuscope, COUNTERS / name, "-b", metric_id, *flags)
        return next(value for cell, value in found.items() if cell[3] == column)

    def total(name, counter):
        return sum(float(row[counter]) for row in read_table(public(name) / "pmc_perf.csv"))

    reads = total("mi100-vcopy", "TCC_EA_RDREQ_sum")
    assert value("mi100-vcopy", "3.1.47", "Value") == round(reads / 3)
    assert value("mi100-vcopy", "2.1.27", "Peak") == pytest.approx(1.502 * 64 * 40)
    writes, wide = (total("mi200-vcopy", f"TCC_EA_WRREQ{size}_sum") for size in ("", "_64B"))
    assert value("mi200-vcopy", "17.2.4", "Avg") == (64 * wide + 32 * (writes - wide)) / 3
    hits, misses = (total("mi300a-openmp", f"TCC_{kind}_sum") for kind in ("HIT", "MISS"))
    assert value("mi300a-openmp", "18.1.0", "Avg") == pytest.approx(100 * hits / (hits + misses))
    assert value("mi300a-openmp", "17.6.1", "Min", "-d", "2", "5") == 0
    assert value("mi308x-montecarlo", "2.1.0", "Peak") > 28285  # what its benchmark reached
    assert value("mi200-vcopy", "2.1.21", "Peak") == pytest.approx(6963.2)  # AMD's 6.96 TB/s
    assert value("mi350-vcopy", "2.1.7", "Peak") is None  # its clock reads 0
    clocked = value("mi350-vcopy", "2.1.7", "Peak", "--specs-correction", "max_sclk:1000")
    assert clocked == 16384 * 128


def test_verdicts_follow_a_sweep_of_arithmetic_intensity(gpuscope):
    sweep = {}
    for row in gpuscope.rows("kernel", "analyze", public("mi200-mixbench"), "--list-stats"):
        if found := re.search(r"benchmark_func<double, 256, 8u, (\d+)u>", row["name"]):
            sweep[int(found[1])] = row["verdict"]["bound"]
    bounds = [sweep[steps] for steps in sorted(sweep)]
    turn = bounds.index("vector-compute")
    assert 10 < turn < len(bounds) - 3
    assert bounds == ["memory-bandwidth"] * turn + ["vector-compute"] * (len(bounds) - turn)
