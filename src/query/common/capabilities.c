#include "query/common/capabilities.h"

#define HAS(name, capability, help) \
    [capability] = { "has_" name, (capability) * sizeof(int64_t), GS_BOOLEAN, GS_ALWAYS, help }
static const struct gs_field fields[GS_CAPABILITY_COUNT] = {
    HAS("kernels", GS_HAS_KERNELS, "Kernels"),
    HAS("memcpy", GS_HAS_MEMCPY, "Copies"),
    HAS("memset", GS_HAS_MEMSET, "Memsets"),
    HAS("sync", GS_HAS_SYNC, "Syncs"),
    HAS("runtime", GS_HAS_RUNTIME, "API calls"),
    HAS("osrt", GS_HAS_OSRT, "OS calls"),
    HAS("nvtx", GS_HAS_NVTX, "Ranges and marks"),
    HAS("graph_trace", GS_HAS_GRAPH_TRACE, "Whole-graph replays"),
    HAS("graph_nodes", GS_HAS_GRAPH_NODES, "Creation of graph nodes"),
    HAS("graph_events", GS_HAS_GRAPH_EVENTS, "Creation of graphs"),
    HAS("cuda_event_activity", GS_HAS_CUDA_EVENT_ACTIVITY, "Recordings of CUDA events"),
    HAS("overhead", GS_HAS_OVERHEAD, "Overhead of the driver and profiler"),
    HAS("cuda_contexts", GS_HAS_CUDA_CONTEXTS, "The list of contexts"),
    HAS("sampling", GS_HAS_SAMPLING, "Stacks of CPU samples"),
    HAS("composite_events", GS_HAS_COMPOSITE_EVENTS, "CPU samples"),
    HAS("sched_events", GS_HAS_SCHED_EVENTS, "Scheduling of threads"),
    HAS("gpu_metrics", GS_HAS_GPU_METRICS, "GPU counters over time"),
    HAS("nic_metrics", GS_HAS_NIC_METRICS, "Network counters over time"),
    HAS("target_info", GS_HAS_TARGET_INFO, "A description of the machine"),
    HAS("ops", GS_HAS_OPERATORS, "A framework's operators"),
    HAS("python", GS_HAS_PYTHON, "Python frames"),
    HAS("mpi", GS_HAS_MPI, "MPI calls"),
    HAS("alloc", GS_HAS_ALLOCATIONS, "Allocations and frees"),
    HAS("counters", GS_HAS_COUNTERS, "Telemetry, or counters of kernels"),
    HAS("gpu_ranges", GS_HAS_GPU_RANGES, "Ranges drawn on GPU streams"),
};
const struct gs_shape gs_capabilities_shape = GS_SHAPE(struct gs_capabilities, fields);

const struct gs_capabilities *gs_capabilities_of(const struct gs_trace *trace,
                                                 struct gs_arena *arena)
{
    struct gs_capabilities *capabilities = gs_arena_new(arena, struct gs_capabilities, 1);

    for (enum gs_capability each = 0; capabilities && each < GS_CAPABILITY_COUNT; each++)
        capabilities->has[each] = gs_trace_has(trace, each);
    return capabilities;
}

const char *gs_capabilities_text(const struct gs_trace *trace, struct gs_arena *arena)
{
    struct gs_buffer text = { 0 };

    for (enum gs_capability each = 0; each < GS_CAPABILITY_COUNT; each++) {
        if (gs_trace_has(trace, each))
            gs_buffer_printf(&text, "%s%s", text.size ? ", " : "",
                             fields[each].name + sizeof("has_") - 1);
    }
    if (!text.size)
        gs_buffer_add_text(&text, "nothing");
    return gs_buffer_finish(&text, arena);
}
