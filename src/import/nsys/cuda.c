/* API calls, GPU work and the other CUDA tables. */
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "import/labels.h"
#include "import/nsys/events.h"

/* A row of this class repeats a call in order to carry its stack. */
enum {
    CLASS_BACKTRACE = 67
};

enum {
    FIRST_UNIFIED_COPY = 11
};

static struct gs_label fixed_label(struct nsys_worker *worker, const char *name, int64_t code)
{
    struct gs_label label = gs_label_named(
        worker->table->kind, gs_builder_string(worker->reader->builder, gs_slice_of(name)));

    label.code = code;
    return label;
}

static struct gs_label listed_label(struct nsys_worker *worker, const char *const *names,
                                    size_t count, int64_t code, const char *other)
{
    return fixed_label(
        worker, code >= 0 && (size_t)code < count && names[code] ? names[code] : other, code);
}

static struct gs_label numbered_label(struct nsys_worker *worker, const char *prefix, int64_t id)
{
    char name[48];

    if (id == GS_NONE)
        snprintf(name, sizeof(name), "%s:unknown", prefix);
    else
        snprintf(name, sizeof(name), "%s:%" PRId64, prefix, id);
    return fixed_label(worker, name, GS_NONE);
}

static struct gs_label call_label(struct nsys_worker *worker, const int64_t *ids)
{
    nsys_name(worker, ids[0], ""); /* notes a missing name */
    return gs_call_label(worker->reader->builder, nsys_text(worker->reader, ids[0]), NULL);
}

static void exclude_repeats(struct nsys_worker *worker)
{
    const int64_t *event_class = worker->rows.columns[GS_COL_EXCLUSION];

    for (size_t i = 0; i < worker->rows.count; i++)
        worker->exclusion[i] = event_class[i] == CLASS_BACKTRACE ? GS_NOTE_REPEATED_CALL : GS_NONE;
    worker->rows.columns[GS_COL_EXCLUSION] = worker->exclusion;
}

static struct gs_label os_call_label(struct nsys_worker *worker, const int64_t *ids)
{
    return gs_label_named(GS_OS_CALL, nsys_name(worker, ids[0], "<unknown osrt>"));
}

static struct gs_label kernel_label(struct nsys_worker *worker, const int64_t *ids)
{
    struct gs_label label = gs_label_named(GS_KERNEL, nsys_name(worker, ids[0], NULL));

    label.short_name = nsys_name(worker, ids[1], NULL);
    label.variant = nsys_name(worker, ids[2], NULL);
    label.name = gs_or(label.name, label.short_name);
    if (label.name == GS_NONE)
        label.name = nsys_name(worker, gs_or(ids[0], ids[1]), "<anonymous kernel>");
    label.short_name = gs_or(label.short_name, label.name);
    return label;
}

static struct gs_label memcpy_label(struct nsys_worker *worker, const int64_t *ids)
{
    static const char *const names[] = {
        [1] = "cudaMemcpyHostToDevice",
        [2] = "cudaMemcpyDeviceToHost",
        [3] = "cudaMemcpyHostToArray",
        [4] = "cudaMemcpyArrayToHost",
        [5] = "cudaMemcpyArrayToArray",
        [6] = "cudaMemcpyArrayToDevice",
        [7] = "cudaMemcpyDeviceToArray",
        [8] = "cudaMemcpyDeviceToDevice",
        [9] = "cudaMemcpyHostToHost",
        [10] = "cudaMemcpyPeerToPeer",
        [11] = "cudaMemcpyUnifiedHostToDevice",
        [12] = "cudaMemcpyUnifiedDeviceToHost",
        [13] = "cudaMemcpyUnifiedDeviceToDevice",
    };

    return listed_label(worker, names, GS_COUNT(names), ids[0], "cudaMemcpy");
}

/* Unified-memory migrations have no call, and say so with id 0. */
static void drop_migration_ids(struct nsys_worker *worker)
{
    const int64_t *correlation = worker->rows.columns[GS_COL_CORRELATION];

    for (size_t i = 0; i < worker->rows.count; i++)
        worker->spare[0][i] = correlation[i] == 0 && worker->label_ids[0][i] >= FIRST_UNIFIED_COPY
                                  ? GS_NONE
                                  : correlation[i];
    worker->rows.columns[GS_COL_CORRELATION] = worker->spare[0];
}

static struct gs_label memset_label(struct nsys_worker *worker, const int64_t *ids)
{
    return fixed_label(worker, "cudaMemset", ids[0]);
}

static struct gs_label graph_label(struct nsys_worker *worker, const int64_t *ids)
{
    return numbered_label(worker, "graph", ids[0]);
}

static struct gs_label gpu_event_label(struct nsys_worker *worker, const int64_t *ids)
{
    return numbered_label(worker, "cuda_event", ids[0]);
}

static struct gs_label graph_node_label(struct nsys_worker *worker, const int64_t *ids)
{
    return numbered_label(worker, "node", ids[0]);
}

static struct gs_label graph_event_label(struct nsys_worker *worker, const int64_t *ids)
{
    static const char *const names[] = { [94] = "graph_exec_creation", [95] = "graph_creation" };

    return listed_label(worker, names, GS_COUNT(names), ids[0], "graph_event_other");
}

static struct gs_label overhead_label(struct nsys_worker *worker, const int64_t *ids)
{
    static const char *const names[] = {
        "undefined",
        "unknown",
        "driver_compiler",
        "cupti_buffer_flush",
        "cupti_instrumentation",
        "cupti_resource",
        "runtime_module_loading",
        "lazy_function_loading",
        "command_buffer_full",
    };

    return listed_label(worker, names, GS_COUNT(names), ids[0], "overhead_other");
}

static const struct nsys_table calls = {
    NSYS_CUPTI "RUNTIME",
    GS_CALL,
    GS_HAS_RUNTIME,
    .label_columns = { "nameId" },
    .copied = { { "callchainId", GS_COL_STACK }, { "eventClass", GS_COL_EXCLUSION } },
    .adjust = exclude_repeats,
    .label = call_label,
};

static const struct nsys_table tables[] = {
    {
        NSYS_CUPTI "KERNEL",
        GS_KERNEL,
        GS_HAS_KERNELS,
        .label_columns = { "demangledName", "shortName", "mangledName" },
        .copied = { { "graphId", GS_COL_GRAPH },
                    { "graphNodeId", GS_COL_GRAPH_NODE },
                    { "gridX", GS_COL_GRID_X },
                    { "gridY", GS_COL_GRID_Y },
                    { "gridZ", GS_COL_GRID_Z },
                    { "blockX", GS_COL_BLOCK_X },
                    { "blockY", GS_COL_BLOCK_Y },
                    { "blockZ", GS_COL_BLOCK_Z },
                    { "registersPerThread", GS_COL_REGISTERS },
                    { "staticSharedMemory", GS_COL_STATIC_SHARED },
                    { "dynamicSharedMemory", GS_COL_DYNAMIC_SHARED } },
        .label = kernel_label,
    },
    {
        NSYS_CUPTI "MEMCPY",
        GS_MEMCPY,
        GS_HAS_MEMCPY,
        .label_columns = { "copyKind" },
        .copied = { { "graphId", GS_COL_GRAPH },
                    { "graphNodeId", GS_COL_GRAPH_NODE },
                    { "bytes", GS_COL_BYTES },
                    { "srcKind", GS_COL_SOURCE_MEMORY },
                    { "dstKind", GS_COL_TARGET_MEMORY } },
        .adjust = drop_migration_ids,
        .label = memcpy_label,
    },
    {
        NSYS_CUPTI "MEMSET",
        GS_MEMSET,
        GS_HAS_MEMSET,
        .label_columns = { "memKind" },
        .copied = { { "graphId", GS_COL_GRAPH },
                    { "graphNodeId", GS_COL_GRAPH_NODE },
                    { "bytes", GS_COL_BYTES },
                    { "value", GS_COL_VALUE } },
        .label = memset_label,
    },
    {
        NSYS_CUPTI "GRAPH_TRACE",
        GS_GRAPH,
        GS_HAS_GRAPH_TRACE,
        .label_columns = { "graphId" },
        .copied = { { "graphId", GS_COL_GRAPH }, { "graphExecId", GS_COL_GRAPH_EXEC } },
        .label = graph_label,
    },
    {
        NSYS_CUPTI "OVERHEAD",
        GS_OVERHEAD,
        GS_HAS_OVERHEAD,
        .label_columns = { "overheadType" },
        .label = overhead_label,
    },
    {
        "OSRT_API",
        GS_OS_CALL,
        GS_HAS_OSRT,
        .label_columns = { "nameId" },
        .copied = { { "callchainId", GS_COL_STACK } },
        .label = os_call_label,
    },
};

static const struct nsys_table gpu_events = {
    NSYS_CUPTI "CUDA_EVENT",
    GS_GPU_EVENT,
    GS_HAS_CUDA_EVENT_ACTIVITY,
    .time_column = "timestamp",
    .label_columns = { "eventId" },
    .copied = { { "eventId", GS_COL_EVENT }, { "eventSyncId", GS_COL_EVENT_SYNC } },
    .label = gpu_event_label,
};

static const struct nsys_table graph_nodes = {
    "CUDA_GRAPH_NODE_EVENTS",
    GS_GRAPH_NODE,
    GS_HAS_GRAPH_NODES,
    .label_columns = { "graphNodeId" },
    .copied = { { "graphId", GS_COL_GRAPH },
                { "graphNodeId", GS_COL_GRAPH_NODE },
                { "graphExecId", GS_COL_GRAPH_EXEC },
                { "originalGraphNodeId", GS_COL_ORIGINAL } },
    .label = graph_node_label,
};

static const struct nsys_table graph_events = {
    "CUDA_GRAPH_EVENTS",
    GS_GRAPH_EVENT,
    GS_HAS_GRAPH_EVENTS,
    .label_columns = { "eventClass" },
    .copied = { { "graphId", GS_COL_GRAPH },
                { "graphExecId", GS_COL_GRAPH_EXEC },
                { "originalGraphId", GS_COL_ORIGINAL } },
    .label = graph_event_label,
};

static int read_graph_tables(struct nsys_reader *reader, struct gs_error *err)
{
    struct nsys_table nodes = graph_nodes;

    /* Exports of 2022 keep the nodes under the other table's name. */
    if (!gs_database_has_table(reader->db, nodes.name) &&
        gs_database_has_column(reader->db, graph_events.name, "graphNodeId")) {
        nodes.name = graph_events.name;
        nodes.capability = graph_events.capability;
    } else if (nsys_read_table(reader, &graph_events, err)) {
        return -1;
    }
    return nsys_read_table(reader, &nodes, err);
}

int nsys_read_cuda(struct nsys_reader *reader, struct gs_error *err)
{
    /* Calls come first: they tell the process of GPU rows that name none, and the names of syncs.
     */
    if (nsys_read_table(reader, &calls, err) ||
        gs_builder_close(reader->builder, GS_CALL, &reader->calls, err))
        return -1;
    nsys_find_only_process(reader);
    for (size_t i = 0; i < GS_COUNT(tables); i++) {
        if (nsys_read_table(reader, &tables[i], err) ||
            gs_builder_close(reader->builder, tables[i].kind, NULL, err))
            return -1;
    }
    gs_builder_facts(reader->builder)->has_mangled_names =
        gs_database_has_column(reader->db, NSYS_CUPTI "KERNEL", "mangledName");
    if (nsys_read_syncs(reader, err) || nsys_read_table(reader, &gpu_events, err))
        return -1;
    return read_graph_tables(reader, err);
}
