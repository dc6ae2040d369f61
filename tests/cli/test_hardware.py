"""hardware and correlation-stats, against the sources' own tables."""

import csv
import gzip
import json

import pytest
from support.nsys_export import Export, alter
from support.public_data import NSYS, NSYS_EXPORTS, nsys_export, nsys_file
from support.rocpd_files import SECRET, Rocpd, plain_sql, rocm_file
from support.runner import noted


def tables_of(path):
    return {name for (name,) in plain_sql(path, "SELECT name FROM sqlite_master")}


def pick(items, *names):
    return [tuple(item[name] for name in names) for item in items]


@pytest.mark.parametrize("name", [name for name in NSYS_EXPORTS if "2021" not in name])
def test_real_nsys_exports(gpuscope, name):
    path = nsys_export(name)
    row = gpuscope.row("hardware", path)
    wanted = "name LIKE 'Cpu%' OR name LIKE '%Version' OR name = 'Hostname'"
    facts = dict(plain_sql(path, f"SELECT name, value FROM TARGET_INFO_SYSTEM_ENV WHERE {wanted}"))
    ((vm,),) = plain_sql(path, "SELECT DISTINCT globalVid FROM TARGET_INFO_SYSTEM_ENV")
    assert row["key"] == "host|" + facts.get("Hostname", f"vm:{vm}")
    assert (row["vm_id"], row["hw_host_id"]) == (vm, vm >> 48)
    cpu = (facts["CpuDescription"], int(facts["CpuCores"]), int(float(facts["CpuSpeedMhz"])))
    assert pick([row["cpu"]], "model", "core_count", "clock_mhz") == [cpu]
    assert (row["drivers"] or {}).get("nv_driver_version") == (facts.get("NvDriverVersion") or None)
    gpus = "SELECT id, name, nullif(totalMemory, 0), nullif(smCount, 0) FROM TARGET_INFO_GPU"
    expected = sorted(plain_sql(path, gpus)) if "TARGET_INFO_GPU" in tables_of(path) else []
    assert pick(row["gpus"], "id", "name", "total_memory", "sm_count") == expected
    nics = "SELECT nicId, name, deviceId, vendorId FROM TARGET_INFO_NIC_INFO"
    expected = plain_sql(path, nics) if "TARGET_INFO_NIC_INFO" in tables_of(path) else []
    assert pick(row["nics"], "id", "name", "device_id", "vendor_id") == expected


def test_the_oldest_export_and_parquet(gpuscope):
    row = gpuscope.row("hardware", nsys_export("a100_cuda_callchains_2021"))
    gpu = pick(row["gpus"], "name", "sm_count", "clock_mhz", "architecture")[0]
    assert (row["system"], gpu) == (None, ("A100-PCIE-40GB", 108, 1410, "sm_80"))
    name = "a100_saxpy_mpi_rank0_2022.2"
    parquet = gpuscope.rows("hardware", nsys_file(name + "_pqtdir"))
    assert parquet == gpuscope.rows("hardware", nsys_export(name))


def rocpd_agents(path):
    agents = plain_sql(path, "SELECT extdata FROM rocpd_info_agent ORDER BY id")
    return [json.loads(text) for (text,) in agents]


def json_agents(path):
    return json.loads(path.read_text())["rocprofiler-sdk-tool"][0]["agents"]


def csv_agents(folder):
    lines = next(folder.glob("*agent_info.csv")).read_text().splitlines()
    return [
        {key.lower(): int(value) if value.isdigit() else value for key, value in row.items()}
        for row in csv.DictReader(lines)
    ]


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("rocpd/v3-five-kernels.db", rocpd_agents),
        ("rocpd/v3-llm-kernels.db", rocpd_agents),
        ("json/v3-wqe_results.json", json_agents),
        ("csv/gemm-gfx950", csv_agents),
    ],
)
def test_real_amd_agents(gpuscope, name, read):
    row, agents = gpuscope.row("hardware", rocm_file(name)), read(rocm_file(name))
    gpus = [agent for agent in agents if agent["name"].startswith("gfx")]
    found = pick(row["gpus"], "name", "architecture", "sm_count", "clock_mhz")
    assert found == pick(gpus, "product_name", "name", "cu_count", "max_engine_clk_fcompute")
    assert row["cpu"]["model"] == agents[0]["product_name"]
    assert row["cpu"]["core_count"] == sum(agent["cpu_cores_count"] for agent in agents)


def test_real_perfetto_names_the_system_as_its_json_twin_does(gpuscope):
    twin = gpuscope.row("hardware", rocm_file("json/v3-wqe_results.json"))["system"]
    system = gpuscope.row("hardware", rocm_file("perfetto/v3-wqe.pftrace"))["system"]
    assert system == twin | {"hostname": None, "system_uid": None}


@pytest.mark.parametrize("name", ["h100_bert_stacks_memory", "mi210_gpu_only"])
def test_real_pytorch_devices(gpuscope, name):
    path = NSYS.parent / "kineto" / name / "trace.json.gz"
    if not path.exists():
        pytest.skip(f"needs the public trace {path}")
    trace, row = json.loads(gzip.decompress(path.read_bytes())), gpuscope.row("hardware", path)
    expected = pick(trace["deviceProperties"], "id", "totalGlobalMem", "numSms", "computeMajor")
    assert pick(row["gpus"], "id", "total_memory", "sm_count", "compute_major") == expected
    key = "hip_driver_version" if "mi210" in name else "cuda_driver_version"
    assert row["drivers"][key] == str(trace[key])


def test_files_of_one_host_share_a_row_and_no_environment_shows(gpuscope, inputs):
    for pid, host in ((1, "alpha"), (2, "beta"), (3, "alpha")):
        run = Rocpd(pid, host)
        run.kernel("a", pid, 20)
        run.write(inputs / f"{pid}.db")
    outcome = gpuscope.run("hardware", inputs).succeeded()
    rows = outcome.envelope["data"]["rows"]
    assert pick(rows, "key", "files") == [("host|alpha", ["1.db", "3.db"]), ("host|beta", ["2.db"])]
    assert pick(rows[0]["gpus"], "id", "total_memory") == [(0, 3 << 36), (1, 3 << 36)]
    assert SECRET not in outcome.text


def test_ranks_that_each_see_one_gpu_add_up(gpuscope, write, inputs):
    for rank in (0, 1):
        export = Export()
        export.kernel("a", rank + 1, 20, pid=100 + rank)
        export.add("TARGET_INFO_SYSTEM_ENV", name="Hostname", value="alpha")
        export.add("TARGET_INFO_SYSTEM_ENV", name="DeviceEnvironment", value=f"A={SECRET}")
        export.physical_gpu(rank, [(100 + rank, 0)])
        alter(write(export, f"{rank}.sqlite"), "UPDATE TARGET_INFO_GPU SET id = 0")
    row = gpuscope.row("hardware", inputs)
    assert pick(row["gpus"], "id", "uuid") == [(0, "gpu-0"), (0, "gpu-1")]
    assert SECRET not in json.dumps(row)


def test_unnamed_hosts_stay_apart_and_say_so(gpuscope, inputs):
    kernel = {"ph": "X", "cat": "kernel", "name": "a", "pid": 0, "tid": 7, "ts": 10, "dur": 5}
    for rank in (0, 1):
        devices = [{"id": 0, "name": f"GPU {rank}", "numSms": 10}]
        trace = {"traceEvents": [kernel], "deviceProperties": devices}
        (inputs / f"{rank}.json").write_text(json.dumps(trace))
    envelope = gpuscope.envelope("hardware", inputs)
    assert [row["gpus"][0]["name"] for row in envelope["data"]["rows"]] == ["GPU 0", "GPU 1"]
    assert noted(envelope["quality"], "hosts-unnamed") == 2
    (inputs / "0.json").write_text(json.dumps({"traceEvents": [kernel]}))
    envelope = gpuscope.envelope("hardware", inputs / "0.json")
    assert envelope["data"]["rows"] == []
    assert envelope["meta"]["warnings"][0]["code"] == "no-gpu-description"


def test_an_export_keeps_its_gpus(gpuscope, inputs, tmp_path):
    run = Rocpd()
    run.kernel("a", 10, 20)
    exported = tmp_path / "tables.sqlite"
    gpuscope.run("export", run.write(inputs / "results.db"), "-o", exported).succeeded()
    assert ("MI300X", 304) in pick(gpuscope.row("hardware", exported)["gpus"], "name", "sm_count")


def test_correlation_ids_count_by_process(gpuscope, write):
    export = Export()
    export.launch("a", 1, 10, 20)
    export.launch("a", 2, 10, 20, pid=200, device=1)
    export.kernel("orphan", 30, 40, correlation=77)
    export.memset(40, 50, correlation=77)
    export.memcpy(50, 60)
    export.contexts.add((300, 0, 1))
    data = gpuscope.data("correlation-stats", write(export))
    expected = {"contexts": 3, "processes": 3, "unique_groups": 3, "kernel_rows": 3}
    expected |= {"memcpy_rows": 0, "memset_rows": 1, "runtime_rows": 2, "sync_rows": 0}
    expected |= {"graph_rows": 0, "linked_rows": 2, "unlinked_rows": 3, "cache_present_after": True}
    assert data == expected | {"elapsed_ms": data["elapsed_ms"]}


def test_real_correlation_ids(gpuscope):
    path = nsys_export("h100_2proc_nccl_before_2026.2")
    owners = {"KERNEL": "Pid", "MEMCPY": "Pid", "MEMSET": "Pid", "SYNCHRONIZATION": "Pid"}
    pairs = " UNION ".join(
        f"SELECT global{owner} >> 24, correlationId FROM CUPTI_ACTIVITY_KIND_{table}"
        for table, owner in (owners | {"RUNTIME": "Tid"}).items()
        if f"CUPTI_ACTIVITY_KIND_{table}" in tables_of(path)
    )
    assert gpuscope.data("correlation-stats", path)["unique_groups"] == len(plain_sql(path, pairs))
