"""Reads a timeline figure, and works out the slow way what it must hold."""

import re
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import pytest

from .reference.model import GPU_WORK

SVG = "{http://www.w3.org/2000/svg}"
LEFT, RIGHT = 184, 56
LAYER = re.compile(r"M([\d.]+) [\d.]+H([\d.]+)v-([\d.]+)H")
EVERY_TRACK = [
    f"--track={kind}"
    for kind in ("gpu", "cuda-streams:top=999", "gaps-overlay", "cuda-api", "nvtx", "nvtx:depth=2")
]


class Figure:
    """One run's answer and file. Its counters must agree with each other and with the file."""

    def __init__(self, envelope):
        self.quality = envelope.get("quality", [])
        self.warnings = envelope.get("meta", {}).get("warnings", [])
        (self.row,) = envelope["data"]["rows"]
        self.auxiliary = envelope["data"]["auxiliary"]
        self.tracks = {track["track_key"]: track for track in self.auxiliary["resolved_tracks"]}
        self.highlights = self.auxiliary["resolved_highlights"]
        self.source = Path(self.row["full_path"]).read_bytes()
        self.root = ElementTree.fromstring(self.source)
        self.groups = {g.get("data-track-key"): g for g in self.root if g.get("data-track-key")}
        self._check_counters()

    def _check_counters(self):
        row, bars, labels = self.row, self.find("bar"), self.find("label")
        merged, omitted = row["density_item_count"], row["omitted_explicit_item_count"]
        assert len(bars) == row["total_item_count"] - merged - omitted and omitted >= 0
        assert row["rendered_item_count"] == len(bars) + row["density_bin_count"]
        assert row["rendered_item_count"] <= self.auxiliary["render_policy"]["max_items"]
        assert row["aggregated"] == bool(merged or omitted)
        assert row["suppressed_label_count"] == len(bars) - len(labels)
        assert row["truncated_label_count"] == sum(label.text.endswith("…") for label in labels)
        assert list(self.groups) == list(self.tracks) and len(self.tracks) == row["track_count"]
        assert row["bytes"] == len(self.source)

    def find(self, name, track=None):
        within = self.groups[track] if track else self.root
        return [element for element in within.iter() if name in element.get("class", "").split()]

    def text(self):
        return "\n".join(element.text or "" for element in self.root.iter(SVG + "text"))

    def heights(self, track, color=None):
        """The height of each bin, by its left edge."""
        found = defaultdict(float)
        for path in self.find("density", track):
            for left, _, height in LAYER.findall(path.get("d")):
                found[float(left)] += float(height) if color in (None, path.get("fill")) else 0
        return dict(found)


def union(spans):
    joined = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1][1] = max(joined[-1][1], end)
        else:
            joined.append([start, end])
    return joined


def covered(spans):
    return sum(end - start for start, end in union(spans))


def events_by_track(trace):
    tracks, launched_on = defaultdict(list), defaultdict(set)
    for event in trace.of(GPU_WORK):
        place = f"pid:{event.pid}|dev:{event.device}"
        tracks[f"gpu-summary|{place}"].append(event)
        tracks[f"cuda-stream|{place}|stream:{event.stream}"].append(event)
        scope = trace.innermost(event)
        while scope:
            launched_on[scope].add(f"|dev:{event.device}")
            scope = scope.parent
    for call in trace.events["runtime"]:
        tracks[f"cuda-api|pid:{call.pid}"].append(call)
    for scope in trace.ranges():
        for device in launched_on[scope] or [""] if scope.depth < 2 else []:
            tracks[f"nvtx|depth:{scope.depth + 1}|pid:{scope.pid}{device}"].append(scope)
    return tracks


def check_every_track(figure, trace, is_whole):
    """For a figure of EVERY_TRACK that left nothing out."""
    first, last = figure.row["time_window_ns"]
    least, width = figure.row.get("density_below_ns", 0), figure.row.get("density_bin_ns", 1)
    expected, merged, bins = {}, [], set()
    for key, events in events_by_track(trace).items():
        spans = [
            (max(event.start, first), min(event.end, last))
            for event in events
            if event.start < last + is_whole and (event.end > first or event.start >= first)
        ]
        gaps = []
        if key.startswith("gpu-summary"):
            busy = union((event.start, event.end) for event in events)
            gaps = [
                (max(a[1], first), min(b[0], last)) for a, b in zip(busy, busy[1:], strict=False)
            ]
            gaps = [(start, end) for start, end in gaps if start < end]
        elif not spans:
            continue
        expected[key] = (len(spans) + len(gaps), covered(spans))
        for items, side in ((spans, 0), (gaps, 1)):
            short = [item for item in items if item[1] - item[0] < least]
            merged += [end - start for start, end in short]
            bins |= {(key, (min(item[side], last - 1) - first) // width) for item in short}
        if least and key.startswith("cuda-stream") and key in figure.groups:
            _check_heights(figure, key, spans)
    found = {
        key: (track["item_count"], track["busy_ns"])
        for key, track in figure.tracks.items()
        if track["role"] != "group"
    }
    assert found == expected
    assert figure.row["total_item_count"] == sum(count for count, _ in expected.values())
    assert figure.row["density_item_count"] == len(merged)
    assert figure.row["density_duration_ns"] == sum(merged)
    assert figure.row["density_bin_count"] == len(bins)


def _check_heights(figure, key, spans):
    """Each bin that no bar touches is as tall as the share of it that short events cover."""
    first, last = figure.row["time_window_ns"]
    least, width = figure.row["density_below_ns"], figure.row["density_bin_ns"]
    px_per_ns = (figure.auxiliary["render_policy"]["width_px"] - LEFT - RIGHT) / (last - first)
    busy, touched = defaultdict(int), set()
    for start, end in union(span for span in spans if span[1] - span[0] >= least):
        touched.update(range((start - first) // width, (end - first) // width + 1))
    for start, end in union(span for span in spans if span[1] - span[0] < least):
        for number in range((start - first) // width, (end - first - 1) // width + 1):
            edge = first + number * width
            busy[number] += min(end, edge + width) - max(start, edge)
    drawn = {round((x - LEFT) / px_per_ns / width): h for x, h in figure.heights(key).items()}
    for number, ns in busy.items():
        if number not in touched and ns:
            share = ns / min(width, last - first - number * width)
            assert drawn[number] == pytest.approx(max(18 * share, 1), abs=0.1), (key, number)
