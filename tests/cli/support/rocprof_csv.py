"""Writes rocprofv3's CSV files, and finds the public ones."""

import pytest

from .runner import REPOSITORY

ROCM = REPOSITORY.parent / "shared" / "data" / "rocm"
T0 = 1550151853029637
NOT_ISSUED = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_"


def rocm_file(name):
    if not (ROCM / name).exists():
        pytest.skip(f"needs the public trace {ROCM / name}")
    return ROCM / name


def table(rows, separator=","):
    """As the profiler writes it: text is quoted, and its quotes are not doubled."""
    lines = [list(rows[0]), *(row.values() for row in rows)]
    spelt = ([f'"{cell}"' if isinstance(cell, str) else str(cell) for cell in row] for row in lines)
    return "".join(separator.join(row) + "\n" for row in spelt)


def write_run(folder, prefix, **files):
    for name, rows in files.items():
        (folder / f"{prefix}{name}.csv").write_text(table(rows))
    return folder


def kernel(name, start, end, correlation=1, **changes):
    return {
        "Kind": "KERNEL_DISPATCH",
        "Agent_Id": "Agent 2",
        "Queue_Id": 1,
        "Stream_Id": 3,
        "Thread_Id": 4001,
        "Dispatch_Id": correlation,
        "Kernel_Id": 10,
        "Kernel_Name": name,
        "Correlation_Id": correlation,
        "Start_Timestamp": start,
        "End_Timestamp": end,
        "LDS_Block_Size": 512,
        "Scratch_Size": 0,
        "VGPR_Count": 12,
        "Accum_VGPR_Count": 4,
        "SGPR_Count": 16,
        "Workgroup_Size_X": 64,
        "Workgroup_Size_Y": 2,
        "Workgroup_Size_Z": 1,
        "Grid_Size_X": 1000,
        "Grid_Size_Y": 8,
        "Grid_Size_Z": 16,
    } | changes


def call(name, start, end, correlation=1, **changes):
    return {
        "Domain": "HIP_RUNTIME_API_EXT",
        "Function": name,
        "Process_Id": 4000,
        "Thread_Id": 4001,
        "Correlation_Id": correlation,
        "Start_Timestamp": start,
        "End_Timestamp": end,
    } | changes


def marker(text, start, end, **changes):
    return call(text, start, end, 0, Domain="MARKER_CORE_RANGE_API", **changes)


def copy(direction, source, destination, start, end, correlation=0):
    return {
        "Kind": "MEMORY_COPY",
        "Direction": "MEMORY_COPY_" + direction,
        "Stream_Id": 0,
        "Source_Agent_Id": source,
        "Destination_Agent_Id": destination,
        "Correlation_Id": correlation,
        "Start_Timestamp": start,
        "End_Timestamp": end,
    }


def counter(name, value, dispatch, start=None, end=None):
    times = {} if start is None else {"Start_Timestamp": start, "End_Timestamp": end}
    return {
        "Correlation_Id": dispatch,
        "Dispatch_Id": dispatch,
        "Agent_Id": "Agent 2",
        "Queue_Id": 1,
        "Process_Id": 4000,
        "Thread_Id": 4001,
        "Grid_Size": 1024,
        "Kernel_Name": "k",
        "Workgroup_Size": 64,
        "Counter_Name": name,
        "Counter_Value": value,
    } | times


def agents(*types):
    return [
        {"Node_Id": 10 + i, "Logical_Node_Id": i, "Agent_Type": sort, "Product_Name": f"{sort}{i}"}
        for i, sort in enumerate(types)
    ]


def pc_sample(instruction, line, issued=0, dispatch=1):
    return {
        "Sample_Timestamp": 15,
        "Dispatch_Id": dispatch,
        "Instruction": instruction,
        "Instruction_Comment": line,
        "Correlation_Id": dispatch,
        "Wave_Issued_Instruction": issued,
        "Stall_Reason": NOT_ISSUED + "WAITCNT",
    }


def write_sampled_run(folder):
    samples = [pc_sample("s_waitcnt", "a.cpp:10")] * 3 + [pc_sample("v_add", "a.cpp:9", 1)] * 2
    samples.append(pc_sample("s_waitcnt", "b.cpp:1", dispatch=2))
    kernels = [kernel("gemm(float*)", 10, 20)]
    return write_run(folder, "1_", kernel_trace=kernels, pc_sampling_stochastic=samples)
