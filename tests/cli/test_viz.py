"""`viz timeline`: what the figure holds, how it is drawn, and where it goes."""

import json
import random
import re
from collections import defaultdict
from pathlib import Path

import pytest
from support.figures import EVERY_TRACK, SVG, Figure, check_every_track
from support.nsys_export import PID, Export
from support.public_data import H100, NSYS, NSYS_EXPORTS, nsys_export
from support.reference import read_nsys
from support.runner import noted

SUMMARY, STREAM = f"gpu-summary|pid:{PID}|dev:0", f"cuda-stream|pid:{PID}|dev:0|stream:7"


@pytest.fixture
def draw(gpuscope, tmp_path):
    output = tmp_path / "figure.svg"
    return lambda *words: Figure(gpuscope.envelope("viz", "timeline", *words, "-o", output))


def kernels(*spans, name="k"):
    export = Export()
    for start, end in spans:
        export.kernel(name, start, end)
    return export


def window(first, last):
    return [f"--from=@{first}", f"--to=@{last}"]


def crowded(seed, count):
    """Work of every kind and length on two processes, with ties, overlaps and instants."""
    chance, export, now = random.Random(seed), Export(), 1000
    for _ in range(count):
        now += chance.choice([0, 1, 5, 30, 60]) if chance.random() > 0.001 else count * 2
        length = (
            chance.choice([0, 3, 20, 90]) if chance.random() > 0.002 else chance.randrange(count)
        )
        pid, kind = chance.choice([PID, PID + 1]), chance.random()
        place = {"pid": pid, "device": chance.choice([0, 0, 1]), "stream": chance.choice([7, 7, 9])}
        if kind < 0.03:
            export.nvtx("phase", now, now + length * 5 + 1, pid=pid)
            export.launch("launched", now, now + 2, now + 2 + length, **place)
        elif kind < 0.1:
            chance.choice([export.memcpy, export.memset, export.graph])(now, now + length, **place)
        else:
            export.kernel(f"k{length % 7}", now, now + length, **place)
    return export


def check_views(draw, path, *more):
    trace = read_nsys(path)
    whole = draw(path, *EVERY_TRACK, *more)
    check_every_track(whole, trace, True)
    first, last = whole.row["time_window_ns"]
    third = (last - first) // 3
    for flags in (
        [*window(first + third, last - third), "--max-items=300"],
        [*window(first + third, first + third + third // 50 + 1), "--min-interval-px=0"],
    ):
        check_every_track(draw(path, *EVERY_TRACK, *flags, *more), trace, False)
    return whole


@pytest.mark.parametrize("seed", range(4))
def test_random_traces_equal_the_reference(draw, write, seed):
    check_views(draw, write(crowded(seed, 3000)), *(["--highlight-kernels=top=2"] * (seed % 2)))


def test_bins_of_days_are_counted_as_exactly(draw, write):
    path = write(crowded(5, 500))
    figure = draw(path, *EVERY_TRACK, *window(-(10**17), 10**17))
    check_every_track(figure, read_nsys(path), False)


def test_a_trace_of_several_slices_gives_one_figure_on_any_threads(draw, write):
    path = write(crowded(9, 85_000))
    figure = draw(path, *EVERY_TRACK, "--threads=1")
    check_every_track(figure, read_nsys(path), True)
    assert draw(path, *EVERY_TRACK, "--threads=5").source == figure.source


@pytest.mark.parametrize("name", [name for name in NSYS_EXPORTS if "only" not in name])
def test_real_exports_equal_the_reference(draw, name):
    check_views(draw, nsys_export(name), "--max-tracks=999")


@pytest.mark.parametrize(
    "name",
    [
        "kineto/mi300_resnet_train_rccl/trace.json.gz",
        "kineto/two_ranks_nccl",
        "kineto/mi210_gpu_only/trace.json.gz",
        "rocm/rocpd/sys-transpose.db",
        "rocm/rpd/llm-graphs.rpd",
        "rocm/csv/llm-decode",
        "rocm/json/v3-training_results.json.gz",
        "rocm/perfetto/sys-transpose.proto",
    ],
)
def test_every_format_is_as_busy_as_concurrency_says(gpuscope, draw, name):
    path = NSYS.parent / name
    if not path.exists():
        pytest.skip(f"needs the public trace {path}")
    tracks = draw(path, *EVERY_TRACK, "--max-tracks=999").tracks.values()
    busy = sorted(track["busy_ns"] for track in tracks if track["role"] == "summary")
    assert busy and busy == sorted(
        row["union_busy_ns"] for row in gpuscope.rows("concurrency", path)
    )


def test_the_default_tracks_have_their_keys_and_roles(draw, write):
    export = kernels((0, 100))
    for stream in range(10, 19):
        export.kernel("k", 200, 200 + stream, stream=stream)
    figure = draw(write(export))
    streams = [STREAM.replace(":7", f":{n}") for n in (7, *range(18, 11, -1))]
    assert list(figure.tracks) == [f"gpu-device|pid:{PID}|dev:0", SUMMARY, *streams]
    assert [t["role"] for t in figure.tracks.values()] == ["group", "summary"] + ["detail"] * 8
    assert figure.tracks[STREAM]["axes"][-1] == {"name": "stream", "value": "7"}
    assert re.fullmatch(r"figure\|timeline\|0\.\.218\|req:[0-9a-f]{16}", figure.row["key"])
    assert [gap[0].text for gap in figure.find("gap", SUMMARY)] == ["idle 100 ns"]
    assert noted(figure.quality, "figure-streams-omitted") == 2


def test_kernels_that_overlap_on_a_stream_are_both_seen(draw, write):
    figure = draw(write(kernels((10_000, 20_000), (18_000, 28_000))))
    first, second = figure.find("bar", STREAM)
    assert float(second.get("y")) >= float(first.get("y")) + float(first.get("height"))
    assert figure.tracks[STREAM]["busy_ns"] == 18_000 and not figure.find("gap")


def test_a_long_kernel_hides_no_short_ones(draw, write):
    figure = draw(write(kernels((0, 10**6), (500_000, 500_100))))
    (path,), (bar,) = figure.find("density", STREAM), figure.find("bar", STREAM)
    assert float(bar.get("y")) >= float(re.match(r"M\S+ ([\d.]+)", path.get("d"))[1])


def test_an_instant_at_the_very_end_is_drawn(draw, write):
    path = write(kernels((10_000, 15_000), (20_000, 25_000), (25_000, 25_000)))
    assert draw(path).tracks[STREAM]["item_count"] == 3
    assert draw(path).heights(STREAM)
    assert len(draw(path, "--no-density").find("bar", STREAM)) == 3


def test_a_bin_is_as_tall_as_its_union_and_not_its_sum(draw, write):
    export = Export()
    for start in range(0, 96_000, 40):
        export.kernel("a", start, start + 10)
        export.kernel("b", start, start + 10, stream=8)
    figure = draw(write(export), *window(0, 96_000), "--highlight-kernels=top=1")
    assert set(figure.heights(SUMMARY).values()) == {26 / 4}
    assert set(figure.heights(SUMMARY, figure.highlights[0]["color"]).values()) == {26 / 8}


def test_a_bin_beside_a_bar_shows_no_idle_time_that_never_was(draw, write):
    spans = [(0, 1100), *((start, start + 10) for start in range(1100, 2000, 10))]
    figure = draw(write(kernels(*spans)), *window(0, 96_000))
    assert set(figure.heights(SUMMARY).values()) == {26}


def test_a_window_inside_a_gap_is_idle_throughout(draw, write):
    figure = draw(write(kernels((0, 10), (5000, 5010))), *window(1000, 2000))
    assert [gap.get("width") for gap in figure.find("gap", SUMMARY)] == ["960"]


def test_epoch_times_keep_their_nanoseconds(draw, write):
    origin = 1_700_000_000_000_000_001
    figure = draw(write(kernels((origin, origin + 2), (origin + 9, origin + 12))))
    assert figure.row["time_window_ns"] == [origin, origin + 12]
    assert [bar.get("x") for bar in figure.find("bar", STREAM)] == ["184", "904"]


def test_limits_are_kept_and_told(draw, write):
    path = write(kernels(*((n * 1000, n * 1000 + n + 1) for n in range(200))))
    figure = draw(path, "--track=cuda-streams", "--no-density", "--max-items=20")
    assert [bar[0].text.split(", ")[1] for bar in figure.find("bar")] == [
        f"{n} ns" for n in range(181, 201)
    ]
    assert noted(figure.quality, "figure-items-omitted") == 180
    assert "180 short items are not drawn" in figure.text()
    assert draw(path, "--max-items=2").row["omitted_explicit_item_count"] == 0
    assert draw(path, "--max-items=0").row["omitted_explicit_item_count"] == 599
    assert draw(path, "--max-tracks=2").row["omitted_track_count"] == 1


@pytest.mark.parametrize("by", ["duration", "count", "max-duration"])
def test_highlights_rank_names_as_the_reference_does(draw, by):
    path, lengths = nsys_export(H100), defaultdict(list)
    for kernel in read_nsys(path).events["kernel"]:
        if kernel.pid == 145:
            lengths[kernel.name].append(kernel.duration)
    score = {"duration": sum, "count": len, "max-duration": max}[by]
    expected = sorted((-score(values), name) for name, values in lengths.items())[:5]
    figure = draw(path, "--track=gpu:process=145", f"--highlight-kernels=top=5,by={by}")
    assert [(-h["score"], h["full_name"]) for h in figure.highlights] == expected
    total = None if score is max else sum(map(score, lengths.values()))
    assert figure.highlights[0].get("score_total") == total


def test_one_kernel_is_highlighted_over_its_name_and_pointed_at(draw, write):
    export = kernels((0, 3000), (4000, 9000), name="slow")
    export.kernel("fast", 9000, 9500)
    asked = ["--highlight-kernels=top=1", "--highlight-kernels=top=1,scope=instance"]
    figure = draw(write(export), *asked)
    name, instance = figure.highlights
    assert (name["label"], name["score"], name["score_total"]) == ("slow", 8000, 8500)
    assert (instance["key"], instance["row_id"]) == (
        "kernel-highlight|instance|spec:1|rank:1",
        "kernel:2",
    )
    keys = [bar.get("data-highlight-key") for bar in figure.find("bar", STREAM)]
    assert keys == [name["key"], instance["key"], None] and figure.find("pointer", STREAM)
    nothing = draw(write(export), *window(3000, 4000), asked[0]).auxiliary
    assert nothing["unresolved_highlights"] == [
        {"spec": "top=1", "reason": "no_matching_kernel_events"}
    ]


def pytorch_trace(path, rank):
    host = {"ph": "X", "pid": 100 + rank, "tid": 1}
    link = {"device": 0, "stream": 7, "correlation": 1}
    events = [
        host | {"cat": "cpu_op", "name": "aten::mm", "ts": 0, "dur": 40},
        host | {"cat": "cpu_op", "name": "aten::view", "ts": 50, "dur": 40},
        host | {"cat": "cuda_runtime", "name": "cudaLaunchKernel", "ts": 0, "dur": 5, "args": link},
        {
            "ph": "X",
            "cat": "kernel",
            "name": "mm",
            "pid": 0,
            "tid": 7,
            "ts": 20,
            "dur": 80,
            "args": link,
        },
    ]
    path.write_text(json.dumps({"distributedInfo": {"rank": rank}, "traceEvents": events}))


@pytest.fixture
def ranks(inputs):
    (inputs / "ranks").mkdir()
    for rank in range(2):
        pytorch_trace(inputs / "ranks" / f"rank{rank}.json", rank)
    return inputs / "ranks"


def test_operators_go_under_the_gpu_that_they_launched_on(draw, ranks):
    figure = draw(ranks, "--track=nvtx:rank=1")
    found = [
        (key, track["placement_source"], [label.text for label in figure.find("label", key)])
        for key, track in figure.tracks.items()
    ]
    assert found == [
        ("gpu-device|pid:101|dev:0", "native", []),
        ("nvtx|depth:1|pid:101|dev:0", "nvtx_parent_sidecar", ["aten::mm"]),
        ("nvtx|depth:1|pid:101", "fallback", ["aten::view"]),
    ]
    assert "rank 1, process 101" in figure.text()


def test_missing_evidence_is_explained(draw, write):
    figure = draw(write(kernels((0, 10))), "--track=nvtx", "--track=cuda-api")
    assert not figure.tracks
    assert sum("nsys profile" in warning["message"] for warning in figure.warnings) == 2


def test_a_trace_without_gpu_work_shows_its_host(draw, write):
    export = Export()
    export.call("cudaMalloc", 0, 100)
    export.nvtx("never closed", 10, None)
    figure = draw(write(export))
    assert list(figure.tracks) == [f"nvtx|depth:1|pid:{PID}", f"cuda-api|pid:{PID}"]
    assert "unfinished" in figure.find("nvtx")[0][0].text


def test_a_shared_gpu_is_not_called_idle_without_a_word(draw, write):
    export = kernels((0, 10), (20, 30))
    export.kernel("other", 10, 20, pid=2)
    export.physical_gpu(0, [(PID, 0), (2, 0)])
    assert noted(draw(write(export)).quality, "figure-gpu-shared") == 2


def test_text_from_a_trace_stays_text(draw, write):
    name = '</title><script>a("&\'")</script>]]>%s'
    export = kernels((0, 1000), name=name)
    export.kernel(b"a\xff\x01\xef\xbf\xbez", 1000, 2000)
    figure = draw(write(export, "<b>&.sqlite"), "--highlight-kernels=top=2")
    assert [label.text for label in figure.find("label")] == [name, "a\ufffd\\x01\ufffdz"]
    assert "Timeline of <b>&.sqlite" in figure.text()
    assert not list(figure.root.iter(SVG + "script"))


@pytest.mark.parametrize(
    ("flag", "code"),
    [
        ("--track=gpus", "unknown-track-kind"),
        ("--track=gpu:device", "invalid-selector"),
        ("--track=gpu:top=1", "unknown-selector"),
        ("--track=gpu:device=-1", "selector-non-negative-int"),
        ("--track=nvtx:depth=0", "selector-positive-int"),
        ("--track=cuda-stream:stream=7", "cuda-stream-device-required"),
        ("--track=cuda-stream:device=0", "cuda-stream-stream-required"),
        ("--track=cuda-stream:device=all,stream=7", "cuda-stream-device-all"),
        ("--track=gpu:device=0", "process-required"),
        ("--highlight-kernels=scope=name", "highlight-top-required"),
        ("--highlight-kernels=top=1,scope=x", "unknown-highlight-scope"),
        ("--highlight-kernels=top=1,by=x", "unknown-highlight-metric"),
    ],
)
def test_a_bad_request_has_its_code_and_writes_nothing(gpuscope, ranks, tmp_path, flag, code):
    error = gpuscope.error("viz", "timeline", ranks, flag, cwd=tmp_path)
    assert error["code"] == f"nsys.query.viz-timeline-{code}" and error["hint"]
    assert not list(tmp_path.rglob("*.svg"))


@pytest.mark.parametrize("flag", ["--min-interval-px=nan", "--width=-1", "--density-bin-px=2px"])
def test_a_bad_size_is_a_usage_error(gpuscope, trace, tmp_path, flag):
    gpuscope.error("viz", "timeline", trace, flag, status=2, cwd=tmp_path)


def test_a_dash_prints_the_figure(gpuscope, trace, tmp_path):
    gpuscope.row("viz", "timeline", trace, "-o", tmp_path / "a.svg")
    printed = gpuscope.run("viz", "timeline", trace, "-o", "-", cwd=tmp_path).succeeded().text
    assert printed == (tmp_path / "a.svg").read_text() and not (tmp_path / "-").exists()


def test_an_svg_never_takes_the_name_of_another_format(gpuscope, trace, tmp_path):
    error = gpuscope.error("viz", "timeline", trace, "-o", tmp_path / "a.PNG", status=2)
    assert ".svg" in error["hint"] and not (tmp_path / "a.PNG").exists()


def test_a_device_is_chosen_as_in_other_verbs(draw, write):
    export = kernels((0, 10))
    export.kernel("k", 0, 30, device=1)
    tracks = draw(write(export), "--device", 1).tracks
    assert [key.split("|")[2] for key in tracks] == ["dev:1"] * 3


def test_a_figure_goes_in_the_working_folder_but_never_into_an_input(gpuscope, ranks, tmp_path):
    row = gpuscope.row("viz", "timeline", ranks, cwd=tmp_path)
    assert Path(row["full_path"]) == tmp_path / row["path"] and (tmp_path / row["path"]).is_file()
    assert Path(gpuscope.row("viz", "timeline", ".", cwd=ranks)["full_path"]).parent == ranks.parent
    for target in (ranks / "rank0.json", ranks / "new.svg"):
        assert gpuscope.error("viz", "timeline", ranks, "-o", target)["code"] == "output.is-input"


def test_veloq_keeps_figures_beside_the_trace_and_no_folder_lists_them(gpuscope, ranks, tmp_path):
    before = gpuscope.envelope("stats", ranks), gpuscope.cache_parts()[0].stat().st_mtime_ns
    parts = gpuscope.cache_parts()
    (tmp_path / "veloq").symlink_to(gpuscope.binary)
    gpuscope.binary = tmp_path / "veloq"
    for trace, root in ((ranks / "rank0.json", "ranks/rank0.json"), (f"{ranks}/", "ranks")):
        row = gpuscope.row("viz", "timeline", trace, "--from=0ns", "--to=50us")
        assert row["path"].startswith("figures/nsys/timeline/")
        assert (ranks.parent / f"{root}.veloq" / row["path"]).samefile(row["full_path"])
    (ranks / "figure.svg").write_text("<svg/>")
    assert (gpuscope.envelope("stats", ranks), parts[0].stat().st_mtime_ns) == before
    assert len(gpuscope.quality("stats", *ranks.iterdir())) == len(before[0]["quality"])
