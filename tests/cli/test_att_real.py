"""Public thread traces, against rocprofv3's own totals and links."""

import csv
from collections import Counter

import pytest
from support.att_ui import COSTS, PUBLIC, load, public, sums, waves_in

SMALL = ["gfx950-fill", "gfx942-gemm-small", "gfx950-hgemm-src", "gfx950-elementwise"]
LARGE = ["gfx950-rng", "gfx942-tensile-gemm", "gfx950-flash-attn", "gfx950-softmax"]


def by_address(rows):
    return {(row["code_object"], row["address"]): [row[name] for name in COSTS] for row in rows}


@pytest.mark.parametrize("name", SMALL + [pytest.param(n, marks=pytest.mark.large) for n in LARGE])
def test_totals_links_and_states_are_upstreams(gpuscope, tmp_path, name):
    parent = public(name, tmp_path)
    folder = next(parent.glob("ui_output*"))
    code, waves = load(folder / "code.json")["code"], waves_in(folder)
    expected = {(row[4], row[5]): row[6:10] for row in code if row[6]}
    answer = gpuscope.envelope("att", "hotspots", parent, "--limit", "0")
    assert by_address(answer["data"]["rows"]) == expected and not answer.get("quality")
    # A window makes it sum the stored waves, in place of the totals of the import.
    scanned = gpuscope.rows("att", "hotspots", parent, "--limit", "0", "--from", "1")
    assert by_address(scanned) == expected
    for table in parent.glob("stats_*.csv"):
        rows = list(csv.reader(table.read_text().splitlines()))[1:]
        stated = {(int(r[0]), int(r[1])): list(map(int, r[3:7])) for r in rows if r[3] != "0"}
        assert stated == expected

    addresses, links, states = {row[2]: row[5] for row in code}, Counter(), Counter()
    for wave in waves.values():
        for wait, producers in wave["waitcnt"] or []:
            links.update((addresses[wait], addresses[line]) for line, _ in producers)
        for state, cycles in wave["timeline"]:
            states[("empty", "idle", "exec", "wait", "stall")[state]] += cycles
    ours = Counter()
    for row in gpuscope.rows("att", "waitcnt", parent, "--limit", "0"):
        assert row["stall"] == row["unlinked_stall"] + sum(p["stall"] for p in row["producers"])
        for producer in row["producers"]:
            ours[row["address"], producer["address"]] += producer["count"]
    assert ours == links

    summary, stated = gpuscope.data("att", "summary", parent), load(PUBLIC / "expected.json")[name]
    assert +Counter({state["name"]: state["cycles"] for state in summary["states"]}) == +states
    assert [summary[key] for key in ("waves", *COSTS)] == [stated[k] for k in ("waves", *COSTS)]
    assert summary["launched_waves"] == stated["occupancy_wave_starts"]
    occupancy = gpuscope.row("att", "occupancy", parent, "--group-by", "none")
    assert occupancy["waves"] == stated["occupancy_wave_starts"]


def test_filters_and_one_waves_instructions(gpuscope, tmp_path):
    folder = next(public("gfx950-hgemm-src", tmp_path).glob("ui_output*"))
    code, waves = load(folder / "code.json")["code"], waves_in(folder)
    chosen = sums([waves["se3_sm2_sl0_wv0"]], range(58000, 62000))
    flags = ["--se", 3, "--simd", 2, "--from", 58000, "--to", 62000, "--limit", 0]
    rows = gpuscope.rows("att", "hotspots", folder, *flags)
    assert by_address(rows) == {(code[line][4], code[line][5]): c for line, c in chosen.items()}
    steps = gpuscope.rows("att", "waves", folder, "--wave", "se1_sm3_sl0_wv0", "--limit", 0)
    assert [[step[key] for key in ("time", "stall", "duration", "address")] for step in steps] == [
        [time, stall, duration, code[line][5]]
        for time, _, stall, duration, line in waves["se1_sm3_sl0_wv0"]["instructions"]
    ]


def test_engines_share_a_clock(gpuscope, tmp_path):
    folder = public("gfx950-hgemm-src", tmp_path)
    offsets = gpuscope.data("att", "occupancy", folder)["clock_offsets"]
    assert [offset["cycles"] for offset in offsets] == [
        6316 - at for at in (6316, 5560, 4808, 4104)
    ]
    clock = gpuscope.data("att", "summary", folder)["shader_mhz"]
    assert clock == pytest.approx(100 * (92904 - 6316) / 3952)


def test_pc_samples_have_no_cycles(gpuscope, tmp_path):
    folder = public("pc-sampling", tmp_path)
    rows = gpuscope.rows("att", "hotspots", folder, "--limit", 0)
    assert sum(row["samples_issued"] for row in rows) == 1306
    assert sum(sum(row["stall_reasons"].values()) for row in rows) == 3384
    assert rows[0]["samples"] == max(row["samples"] for row in rows) and rows[0]["latency"] is None
    flame = gpuscope.data("flame", folder)
    assert (flame["unit"], flame["total"]) == ("samples", 1306 + 3384)
