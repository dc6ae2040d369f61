#include "trace/model.h"

#include "base/text.h"

#define COMMON                                                                     \
    (GS_COLUMN(START) | GS_COLUMN(DURATION) | GS_COLUMN(LABEL) | GS_COLUMN(LANE) | \
     GS_COLUMN(ROW) | GS_COLUMN(CORRELATION))
#define NODE (COMMON | GS_COLUMN(GRAPH) | GS_COLUMN(GRAPH_NODE))
#define LAUNCH_SHAPE                                                                             \
    (GS_COLUMN(GRID_X) | GS_COLUMN(GRID_Y) | GS_COLUMN(GRID_Z) | GS_COLUMN(BLOCK_X) |            \
     GS_COLUMN(BLOCK_Y) | GS_COLUMN(BLOCK_Z) | GS_COLUMN(REGISTERS) | GS_COLUMN(STATIC_SHARED) | \
     GS_COLUMN(DYNAMIC_SHARED))

const struct gs_kind_info gs_kinds[GS_KIND_COUNT] = {
    [GS_KERNEL] = { "kernel", "kernels", NODE | LAUNCH_SHAPE },
    [GS_MEMCPY] = { "memcpy", "memcpys,copy",
                    NODE | GS_COLUMN(BYTES) | GS_COLUMN(SOURCE_MEMORY) | GS_COLUMN(TARGET_MEMORY) },
    [GS_MEMSET] = { "memset", "memsets", NODE | GS_COLUMN(BYTES) | GS_COLUMN(VALUE) },
    [GS_GRAPH] = { "graph", "graph_trace,cuda_graph",
                   COMMON | GS_COLUMN(GRAPH) | GS_COLUMN(GRAPH_EXEC) },
    [GS_SYNC] = { "sync", "synchronization", COMMON | GS_COLUMN(EVENT) | GS_COLUMN(EVENT_SYNC) },
    [GS_GPU_EVENT] = { "cuda_event", "cuda-event",
                       COMMON | GS_COLUMN(EVENT) | GS_COLUMN(EVENT_SYNC) },
    [GS_CALL] = { "runtime", "cuda_api,cuda", COMMON | GS_COLUMN(STACK) },
    [GS_OS_CALL] = { "osrt", "osrt_api", COMMON | GS_COLUMN(STACK) },
    [GS_RANGE] = { "nvtx", "range",
                   COMMON | GS_COLUMN(SEQUENCE) | GS_COLUMN(OPERATOR) | GS_COLUMN(DETAIL),
                   GS_LONGEST_FIRST },
    [GS_GRAPH_NODE] = { "graph_node", "node,graph-node",
                        NODE | GS_COLUMN(GRAPH_EXEC) | GS_COLUMN(ORIGINAL) },
    [GS_GRAPH_EVENT] = { "graph_event", "graph-event",
                         COMMON | GS_COLUMN(GRAPH) | GS_COLUMN(GRAPH_EXEC) | GS_COLUMN(ORIGINAL) },
    [GS_OVERHEAD] = { "overhead", "overheads", COMMON },
    [GS_CPU_SAMPLE] = { "cpu_sample", "cpu-sample",
                        COMMON | GS_COLUMN(VALUE) | GS_COLUMN(STACK) | GS_COLUMN(CPU) },
};

enum gs_kind gs_kind_find(struct gs_slice word)
{
    enum gs_kind kind = 0;

    while (kind < GS_KIND_COUNT && !gs_is_one_of(word, gs_kinds[kind].name) &&
           !gs_is_one_of(word, gs_kinds[kind].aliases))
        kind++;
    return kind;
}
