"""Writes counter workloads in each layout, and reads them back through metrics of its own."""

import csv
import gzip
import io
import sqlite3
from contextlib import closing

import pytest

from .runner import REPOSITORY

COUNTERS = REPOSITORY.parent / "shared" / "data" / "counters"
T0 = 2**53 + 1001  # doubles cannot hold such times
SYSTEM = {
    "workload_name": "app",
    "command": "./app --token hunter2",
    "gpu_model": "MI200",
    "gpu_arch": "gfx90a",
    "cu_per_gpu": 100,
    "simd_per_cu": 4,
    "se_per_gpu": 8,
    "wave_size": 64,
    "max_waves_per_cu": 32,
    "max_sclk": 1000,
    "max_mclk": 1000,
    "total_l2_chan": 32,
    "lds_banks_per_cu": 32,
    "sqc_per_gpu": 50,
    "pipes_per_gpu": 4,
    "num_xcd": 1,
    "num_hbm_channels": 32,
}


def public(name):
    if not (COUNTERS / name).exists():
        pytest.skip(f"needs the public workload {COUNTERS / name}")
    return COUNTERS / name


def read_table(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def write_table(path, rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    path.parent.mkdir(parents=True, exist_ok=True)
    data = text.getvalue().encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def write_workload(folder, system=SYSTEM, ending=".csv", **files):
    """Each keyword is a file's name, with its rows."""
    if system:
        write_table(folder / "sysinfo.csv", [system])
    for name, rows in files.items():
        write_table(folder / (name + ending), rows)
    return folder


def dispatch(number, kernel, duration=1000, grid=1024, **counters):
    """A row of the wide layout."""
    start = T0 + 10**6 * number
    return {
        "Dispatch_ID": number,
        "Kernel_Name": kernel,
        "GPU_ID": 2,
        "Grid_Size": grid,
        "Workgroup_Size": 256,
        "LDS_Per_Workgroup": 0,
        "Scratch_Per_Workitem": 0,
        "Arch_VGPR": 8,
        "Accum_VGPR": 0,
        "SGPR": 16,
        "Start_Timestamp": start,
        "End_Timestamp": start + duration,
    } | counters


def lengthened(rows):
    """The same in the long layout."""
    fixed = list(dispatch(0, ""))
    return [
        {name: row[name] for name in fixed} | {"Counter_Name": counter, "Counter_Value": value}
        for row in rows
        for counter, value in row.items()
        if counter not in fixed
    ]


def probe(gpuscope, workload, *flags, level=None, **expressions):
    """The values of the expressions, by their names, and the whole envelope."""
    folder = gpuscope.home / "probe"
    folder.mkdir(exist_ok=True)
    lines = [
        "Panel Config:",
        "  id: 9900",
        "  title: Probe",
        "  data source:",
        "  - metric_table:",
        "      id: 9901",
        "      title: Probe",
        "      header: {metric: Metric, value: Value}",
        "      metric:",
        *(
            f"        {name}: {{value: '{text}', coll_level: {level or 'pmc_perf'}}}"
            for name, text in expressions.items()
        ),
    ]
    (folder / "9900_probe.yaml").write_text("\n".join(lines) + "\n")
    envelope = gpuscope.envelope(
        "kernel", "analyze", workload, "--config-dir", folder, "-b", "99", "--limit", "0", *flags
    )
    return {row["metric"]: row["value"] for row in envelope["data"]["rows"]}, envelope


def query(path, sql, *parameters):
    with closing(sqlite3.connect(f"file:{path}?mode=ro&immutable=1", uri=True)) as db:
        return db.execute(sql, parameters).fetchall()


def roofline_counters(f32=0, f64=0, hbm=0, l2=0, l1=0):
    """The counters of so many operations and bytes on gfx90a; all are multiples of 128."""
    types, operations = ("F16", "F32", "F64"), ("ADD", "MUL", "TRANS", "FMA")
    zeros = [
        *(f"SQ_INSTS_VALU_{operation}_{type}" for operation in operations for type in types),
        *(f"SQ_INSTS_VALU_MFMA_MOPS_{type}" for type in (*types, "BF16", "I8")),
        *(f"TCP_TCC_{kind}_REQ_sum" for kind in ("WRITE", "ATOMIC_WITH_RET", "ATOMIC_WITHOUT_RET")),
        *(f"TCC_EA_{kind}_sum" for kind in ("RDREQ_32B", "WRREQ", "WRREQ_64B")),
        "SQ_LDS_IDX_ACTIVE",
        "SQ_LDS_BANK_CONFLICT",
    ]
    return dict.fromkeys(zeros, 0) | {
        "SQ_INSTS_VALU_FMA_F32": f32 // 128,
        "SQ_INSTS_VALU_ADD_F64": f64 // 64,
        "TCC_EA_RDREQ_sum": hbm // 64,
        "TCP_TCC_READ_REQ_sum": l2 // 64,
        "TCP_TOTAL_CACHE_ACCESSES_sum": l1 // 64,
        "GRBM_GUI_ACTIVE": 1000,
        "SQ_WAVES": 16,
    }


CEILINGS = {
    "device": 0,
    "HBMBw": 1000,
    "HBMBwLow": 1,
    "hbmBwHigh": 2,
    "L2Bw": 4000,
    "L1Bw": 8000,
    "LDSBw": 16000,
    "FP32Flops": 20000,
    "FP64Flops": 10000,
    "MFMAF16Flops": 0,
}


def three_kernels(folder, **files):
    """One kernel that streams, in two dispatches; one that computes; and one that only copies."""
    streaming = roofline_counters(f32=128_000, hbm=1_024_000, l2=1_024_000, l1=2_048_000)
    computing = roofline_counters(f32=12_800_000, f64=6_400_000, hbm=6400, l2=6400, l1=6400)
    copying = roofline_counters(hbm=256_000, l2=256_000, l1=256_000)
    rows = [
        dispatch(0, "stream<float>(int, int)", 1000, **streaming),
        dispatch(1, "compute", 2560, **computing),
        dispatch(2, "stream<float>(int, int)", 3000, **streaming),
        dispatch(3, "=copy </text><script>", 1000, **copying),
    ]
    return write_workload(folder, pmc_perf=rows, **files)
