"""`metrics --type gpu` and `nic`, and `telemetry`."""

import random
from collections import defaultdict

import pytest
from support import chrome_trace as chrome
from support.compare import assert_has
from support.nsys_export import Export
from support.reference.metrics import EVERYTHING, overlap, reaches, statistics, table, window_flags
from support.rocpd_files import CPU, GPU0, GPU1, Rocpd, plain_sql, rocm_file
from support.runner import noted

TYPE = 1 << 48 | 1 << 32
ACTIVE = "SMs Active [Throughput %]"


def busy_until(end):
    export = Export()
    export.kernel("work", 0, end)
    return export


def coverage(data):
    return data["auxiliary"]["common"]["coverage"]


@pytest.mark.parametrize("window", [EVERYTHING, (10_003, 31_017)])
def test_gpu_counters_equal_the_reference(gpuscope, write, window):
    chance, export, series = random.Random(1), busy_until(50_000), {}
    draws = {
        ACTIVE: lambda: chance.randrange(101),
        "GPC Clock [Cycles Active]": lambda: chance.randrange(-(10**9), 10**9),
        "Mostly idle": lambda: max(0, chance.randrange(-4000, 3000)),
    }
    for gpu in range(2):
        for metric, (name, draw) in enumerate(draws.items()):
            readings = [(time, draw()) for time in range(-500, 50_001, 10)]
            export.gpu_counter(name, readings, metric, gpu)
            series[gpu, metric] = [pair for pair in readings if window[0] <= pair[0] < window[1]]
    path, flags = write(export, shuffle=2), window_flags(window)

    data = gpuscope.data("metrics", path, *flags)
    assert data == gpuscope.data("metrics", path, *flags, "--threads", 5)
    expected = [
        {"key": f"counter|type:{TYPE + gpu}|metric:{metric}", "gpu_id": gpu}
        | {"unit": unit, "agg": agg, **statistics(value for _, value in series[gpu, metric])}
        for metric, unit, agg in [(1, "Cycles Active", "sum"), (2, None, "mean")]
        + [(0, "Throughput %", "mean")]
        for gpu in range(2)
    ]
    assert_has(data, source="gpu", rows=expected)
    total = sum(map(len, series.values()))
    assert_has(coverage(data), samples_total=total, max_gap_ns=10, ratio=1.0)

    anchor, buckets = max(window[0], 0), defaultdict(list)
    for (gpu, metric), readings in series.items():
        for time, value in readings:
            buckets[time - (time - anchor) % 777, gpu, metric].append(value)
    expected = [
        {"key": f"bucket|{start}|type:{TYPE + gpu}|metric:{metric}", "t_end_ns": start + 777}
        | {"value": sum(values) / (1 if metric == 1 else len(values)), "samples": len(values)}
        for (start, gpu, metric), values in sorted(buckets.items())
    ]
    for limit in (1000, 20):
        data = gpuscope.data("metrics", path, "--bucket", 777, "--limit", limit, *flags)
        assert_has(data, rows=[], total_matched=len(expected))
        assert_has(data["auxiliary"]["buckets"], expected[:limit])


@pytest.fixture
def holed(write):
    export = busy_until(1000)
    export.gpu_counter(ACTIVE, [(t, t // 10) for t in range(0, 1001, 10) if not 300 < t < 700])
    export.gpu_counter("Never read", [], metric=1)
    return write(export)


def test_coverage_leaves_out_holes(gpuscope, holed):
    envelope = gpuscope.envelope("metrics", holed)
    assert_has(coverage(envelope["data"]), covered_ns=600, trace_ns=1000, ratio=0.6, max_gap_ns=400)
    never, active = envelope["data"]["rows"]
    assert_has(active, holes=1, hole_ns=400, period_ns=10, sampling="periodic", coverage=0.6)
    assert_has(never, samples=0, mean=None, p50=None, coverage=0.0)
    assert noted(envelope["quality"], "sampling-holes") == 1
    assert [warning["code"] for warning in envelope["meta"]["warnings"]] == ["coverage-low"]


@pytest.mark.parametrize(("start", "end", "covered"), [(15, 95, 80), (250, 450, 50), (400, 500, 0)])
def test_coverage_is_of_the_window(gpuscope, holed, start, end, covered):
    data = gpuscope.data("metrics", holed, "--from", start, "--to", end)
    assert_has(coverage(data), covered_ns=covered, trace_ns=end - start)


def test_counters_are_chosen_and_sorted(gpuscope, holed):
    assert_has(gpuscope.rows("metrics", holed, "--counter", "SMs*"), [{"name": ACTIVE}])
    for order in ("mean:asc", "-mean"):
        assert gpuscope.rows("metrics", holed, f"--sort={order}")[0]["name"] == ACTIVE
    error = gpuscope.error("metrics", holed, "--counter", "SMs")
    assert error["code"] == "nsys.query.metrics-gpu-counter-no-match" and ACTIVE in error["hint"]


def test_csv_holds_the_buckets(gpuscope, holed):
    lines = gpuscope.run("metrics", holed, "--bucket", 500, "--format", "csv").text.splitlines()
    starts = [line.split(",")[1] for line in lines if not line.startswith("#")]
    assert starts == ["t_start_ns", "0", "500", "1000"]


def test_a_device_is_found_by_its_physical_gpu(gpuscope, write):
    export = busy_until(10)
    export.physical_gpu(3, [(100, 0)])
    for gpu in (0, 3):
        export.gpu_counter(ACTIVE, [(1, gpu), (None, 9)], gpu=gpu)
    envelope = gpuscope.envelope("metrics", write(export), "--device", 0)
    assert_has(envelope["data"]["rows"], [{"gpu_id": 3, "max": 3.0}])
    assert noted(envelope["quality"], "untimed-samples") == 2


def test_several_files_keep_their_counters_on_one_clock(gpuscope, write, inputs):
    for number in range(2):
        export = Export()
        export.kernel("work", 0, 100, pid=100 + number)
        export.add("TARGET_INFO_SESSION_START_TIME", utcEpochNs=10**18 + 1000 * number)
        export.gpu_counter(ACTIVE, [(0, 10 + number), (50, 20 + number)])
        export.nic_counter("Sent", [(0, 50, 7 + number)])
        write(export, f"node{number}.sqlite")
    buckets = gpuscope.data("metrics", inputs, "--bucket", 100)["auxiliary"]["buckets"]
    found = [(bucket["t_start_ns"], bucket["file_id"], bucket["value"]) for bucket in buckets]
    assert found == [(0, 0, 15), (1000, 1, 16)]
    assert_has(
        gpuscope.rows("metrics", inputs, "--type", "nic"),
        [{"key": f"nic_counter|nic:0|port:1|metric:0|file:{n}", "mean": 7.0 + n} for n in (0, 1)],
    )


@pytest.mark.parametrize("window", [EVERYTHING, (1234, 5678)])
def test_network_means_are_weighted_by_clipped_time(gpuscope, write, window):
    chance, export = random.Random(2), Export()
    edges = [0, *sorted(chance.sample(range(1, 9000), 80))]
    readings = [(a, b, chance.randrange(500)) for a, b in zip(edges, edges[1:], strict=False)]
    export.nic_counter("Sent", readings, nic=2)
    export.nic_counter("Unread", [], metric=1, nic=2)
    path, flags = write(export), ["--type", "nic", *window_flags(window)]

    def mean(start, end):
        weights = [(overlap(a, b, (start, end)), value) for a, b, value in readings]
        return sum(weight * value for weight, value in weights) / sum(w for w, _ in weights)

    figures = statistics(value for a, b, value in readings if reaches(a, b, window))
    names = {"key": "nic_counter|nic:2|port:1|metric:0", "guid": 902, "nic_name": "mlx5_2"}
    names |= {"unit": "bytes/ms", "description": "About Sent", "agg": "mean"}
    data = gpuscope.data("metrics", path, *flags)
    assert_has(data["rows"], [names | figures | {"mean": mean(*window)}, {"samples": 0}])
    assert_has(coverage(data), ratio=1.0, max_gap_ns=0)

    end = min(window[1], edges[-1])
    expected = [
        {"key": f"nic_bucket|{at}|nic:2|port:1|metric:0", "value": mean(at, min(at + 70, end))}
        for at in range(max(window[0], 0), end, 70)
    ]
    for limit in (1000, 7):
        data = gpuscope.data("metrics", path, "--bucket", 70, "--limit", limit, *flags)
        assert_has(data, total_matched=len(expected), auxiliary={"buckets": expected[:limit]})


def test_countless_buckets_are_cut_or_refused(gpuscope, write):
    export = Export()
    export.nic_counter("Sent", [(0, 10**12, 5)])
    flags = ("metrics", write(export), "--type", "nic", "--bucket", 1)
    assert_has(gpuscope.data(*flags), count=1000, total_matched=10**12)
    assert gpuscope.error(*flags, "--limit", 0)["code"] == "nsys.query.metrics-bucket-too-small"


def test_telemetry_of_each_gpu_and_process(gpuscope, inputs):
    run = Rocpd()
    for step in range(5):
        event = run.event("amd_smi")
        run.sample("device_power", 100 * step, event)
        run.value(event, "device_power", 65535 if step == 2 else 100 + step, GPU0, "W")
        run.value(event, "device_power", 300, GPU1, "W")
        run.value(event, "process_page", step, CPU, "MB")
    path = run.write(inputs / "results.db")
    envelope = gpuscope.envelope("telemetry", path)
    first = {"key": "counter|pid:100|dev:0|name:device_power", "unit": "W", "unavailable": 1}
    gpus = [first | statistics([100, 101, 103, 104]), {"device_id": 1, "mean": 300.0}]
    assert_has(envelope["data"]["rows"], [*gpus, {"name": "process_page", "max": 4.0}])
    assert noted(envelope["quality"], "unavailable-values") == 1
    assert noted(envelope["quality"], "few-samples") == 3
    assert gpuscope.data("metrics", path, "--type", "telemetry") == envelope["data"]
    assert_has(gpuscope.rows("metrics", path), gpus)
    assert_has(gpuscope.rows("telemetry", path, "--device", 1), gpus[1:])


def test_a_counter_of_changes_has_a_mean_over_time(gpuscope, inputs):
    steps = [(0, 0), (1, 10), (3, 0), (50, 10), (60, 0), (100, 0)]
    events = [chrome.point("C", "queue", time, args={"value": value}) for time, value in steps]
    path = inputs / "trace.json"
    path.write_text(chrome.document(events))
    row = gpuscope.row("telemetry", path)
    assert_has(row, sampling="irregular", mean=20 / 6, time_weighted_mean=1.2, holes=0)
    row = gpuscope.row("telemetry", path, "--from", "55us", "--to", "75us")
    assert_has(row, samples=1, time_weighted_mean=2.5, coverage=1.0)


def test_counters_of_kernels_are_not_weighted(gpuscope, inputs):
    run = Rocpd()
    for start, end, waves, stream in ((10, 11, 8, 1), (500, 900, 2, 2)):
        run.value(run.kernel("gemm", start, end, stream=stream), "SQ_WAVES", waves)
    row = gpuscope.row("metrics", run.write(inputs / "results.db"))
    assert_has(row, sampling="per-event", samples=2, mean=5.0, sum=10.0, holes=0)


def test_real_telemetry_equals_plain_sql_and_its_perfetto_twin(gpuscope):
    path = rocm_file("rocpd/sys-transpose.db")
    values = defaultdict(list)
    sql = "SELECT name, value FROM rocpd_pmc_event JOIN rocpd_info_pmc p ON p.id = pmc_id"
    for name, value in plain_sql(path, sql):
        values[name].append(value)
    assert set(values.pop("device_power")) == {65535}
    expected = {name: statistics(readings) for name, readings in values.items()}
    expected["device_power"] = {"samples": 0, "unavailable": 324, "mean": None}
    for source in (path, rocm_file("perfetto/sys-transpose.proto")):
        assert_has({row["name"]: row for row in gpuscope.rows("telemetry", source)}, expected)


def test_real_held_clocks_are_weighted_like_their_chrome_twin(gpuscope):
    path = rocm_file("rpd/matmul.rpd")
    held = [
        (row["end"] - row["start"], float(row["value"])) for row in table(path, "rocpd_monitor")
    ]
    mean = sum(time * value for time, value in held) / sum(time for time, _ in held)
    assert_has(gpuscope.row("metrics", path), sampling="held", mean=mean, samples=len(held))
    twin = gpuscope.row("telemetry", rocm_file("rpd/matmul.chrome.json"), "--counter", "sclk")
    assert twin["time_weighted_mean"] == pytest.approx(mean, rel=1e-5)
