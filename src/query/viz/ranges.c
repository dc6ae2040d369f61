/* Finds the devices that each range launched work on, so that it can be drawn under them. */
#include "query/common/scan.h"
#include "query/viz/figure.h"

struct job {
    const struct gs_query *query;
    const int64_t *first_devices;
    uint64_t *devices;
};

const int64_t *gs_viz_first_devices(const struct gs_query *query)
{
    const struct gs_trace *trace = query->trace;
    int64_t *first = gs_arena_new(query->arena, int64_t, trace->processes.count + 1);

    for (size_t i = trace->devices.count; first && i-- > 0;)
        first[trace->devices.items[i].process] = (int64_t)i;
    return first;
}

static bool mark_launchers(void *user, size_t worker, const struct gs_selection *selection)
{
    const struct job *job = user;
    int64_t scope[GS_BLOCK_ROWS], lane[GS_BLOCK_ROWS];

    (void)worker;
    gs_selection_read(selection, &job->query->links->of[selection->kind], GS_COL_RANGE, scope);
    gs_selection_read(selection, selection->table, GS_COL_LANE, lane);
    for (size_t i = 0; i < selection->count; i++) {
        const struct gs_lane *where = &job->query->trace->lanes.items[lane[i]];
        int64_t bit = where->device_index - job->first_devices[where->place.process];

        if (scope[i] == GS_NONE || bit >= 64)
            continue;
        /* Most launches repeat what is known, and reading is far cheaper than an atomic write. */
        if (!(__atomic_load_n(&job->devices[scope[i]], __ATOMIC_RELAXED) >> bit & 1))
            __atomic_fetch_or(&job->devices[scope[i]], UINT64_C(1) << bit, __ATOMIC_RELAXED);
    }
    return true;
}

/* A parent comes before its children, so one pass from the end reaches every ancestor. */
static void mark_ancestors(const struct gs_table *scope_links, uint64_t *devices)
{
    int64_t parent[GS_BLOCK_ROWS];

    for (size_t block = scope_links->header.block_count; block-- > 0;) {
        gs_table_read(scope_links, block, GS_COL_PARENT, parent);
        for (size_t i = gs_table_block_rows(scope_links, block); i-- > 0;) {
            if (parent[i] != GS_NONE)
                devices[parent[i]] |= devices[gs_position(block, i)];
        }
    }
}

int gs_viz_place_ranges(struct gs_viz_figure *figure, struct gs_error *err)
{
    const struct gs_query *query = figure->query;
    /* Work may run long after its range, so the window does not limit it. */
    struct gs_filter all_work = { GS_WORK_KINDS, .from = -GS_TIME_LIMIT, .to = GS_TIME_LIMIT };
    size_t positions = query->links->scopes.header.block_count * GS_BLOCK_ROWS;
    struct job job = { query, gs_viz_first_devices(query),
                       calloc(positions + 1, sizeof(*job.devices)) };

    figure->scope_devices = job.devices;
    if (!job.first_devices || !job.devices)
        return gs_fail_memory(err);
    if (gs_scan_events(query, &all_work, mark_launchers, &job, err))
        return -1;
    mark_ancestors(&query->links->scope_links, job.devices);
    return 0;
}
