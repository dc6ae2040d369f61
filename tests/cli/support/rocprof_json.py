"""Builds the JSON of rocprofv3 from the format's description."""

# The numbers of kinds change between releases, so these are not those of any.
KINDS = {
    "NONE": [],
    "MARKER_CORE_RANGE_API": [
        "roctxMarkA",
        "roctxThreadRangeA",
        "roctxProcessRangeA",
        "roctxGetThreadId",
    ],
    "KERNEL_DISPATCH": ["KERNEL_DISPATCH_COMPLETE"],
    "HIP_RUNTIME_API_EXT": ["hipMalloc", "hipLaunchKernel", "hipGraphLaunch"],
    "HSA_CORE_API": ["hsa_init"],
    "RCCL_API": ["ncclAllReduce"],
    "ROCJPEG_API": ["rocJpegDecode"],
    "OMPT": ["omp_parallel_begin"],
    "KFD_PAGE_FAULT": ["ROCPROFILER_KFD_PAGE_FAULT_READ_FAULT_MIGRATED"],
    "MEMORY_COPY": ["MEMORY_COPY_HOST_TO_DEVICE", "MEMORY_COPY_DEVICE_TO_HOST"],
    "MEMORY_ALLOCATION": [
        "MEMORY_ALLOCATION_ALLOCATE",
        "MEMORY_ALLOCATION_FREE",
        "MEMORY_ALLOCATION_VMEM_FREE",
    ],
    "SCRATCH_MEMORY": ["SCRATCH_MEMORY_ALLOC", "SCRATCH_MEMORY_FREE"],
}
CPU, GPU0, GPU1, NO_AGENT = ({"handle": handle} for handle in (500, 501, 502, 2**64 - 1))


def record(operation, start, end, correlation=0, **fields):
    (kind,) = (kind for kind, operations in KINDS.items() if operation in operations)
    return {
        "size": 88,
        "kind": list(KINDS).index(kind),
        "operation": KINDS[kind].index(operation),
        "thread_id": 7,
        "correlation_id": {"internal": correlation, "external": 99},
        "start_timestamp": start,
        "end_timestamp": end,
    } | fields


def dispatch(kernel=1, agent=GPU1):
    return {
        "size": 72,
        "agent_id": agent,
        "queue_id": {"handle": 3},
        "kernel_id": kernel,
        "group_segment_size": 1536,
        "workgroup_size": {"x": 32, "y": 8, "z": 1},
        "grid_size": {"x": 100, "y": 16, "z": 3},
    }


def kernel(start, end, correlation=0, **details):
    fields = {"dispatch_info": dispatch(**details), "stream_id": {"handle": 5}}
    return record("KERNEL_DISPATCH_COMPLETE", start, end, correlation, **fields)


def counted(start, end, correlation, values):
    data = {
        "correlation_id": {"internal": correlation},
        "start_timestamp": start,
        "end_timestamp": end,
        "dispatch_info": dispatch(),
    }
    records = [{"counter_id": {"handle": counter}, "value": value} for counter, value in values]
    return {"thread_id": 7, "dispatch_data": data, "records": records}


def process(pid=100, host="node-a", name="scale(float*)", markers=(), counters=(), **arrays):
    gpu = {"type": 2, "name": "gfx942", "product_name": "AMD Instinct MI300X", "cu_count": 304}
    symbol = {
        "kernel_id": 1,
        "kernel_name": "_Z5scalePf.kd",
        "formatted_kernel_name": name,
        "group_segment_size": 1024,
        "arch_vgpr_count": 12,
        "accum_vgpr_count": 4,
    }
    return {
        "metadata": {"node": {"hostname": host}, "pid": pid, "command": ["./app", "hunter2"]},
        "agents": [
            {"id": CPU, "type": 1, "logical_node_type_id": 0},
            gpu | {"id": GPU0, "logical_node_type_id": 0},
            gpu | {"id": GPU1, "logical_node_type_id": 1},
        ],
        "counters": [
            {"id": {"handle": 1}, "name": "SQ_WAVES"},
            {"id": {"handle": 2}, "name": "TCC_HIT"},
        ],
        "strings": {
            "buffer_records": [
                {"kind": kind, "operations": names} for kind, names in KINDS.items()
            ],
            "marker_api": [{"key": key, "value": text} for key, text in dict(markers).items()],
        },
        "code_objects": [{"code_object_id": 1, "agent_id": GPU1, "uri": "file:///app#offset=8"}],
        "kernel_symbols": [{"kernel_id": 0, "kernel_name": ""}, symbol],
        "callback_records": {"counter_collection": list(counters)},
        "buffer_records": arrays,
    }
