/* --nvtx. A call is inside some matching range if the furthest end among those begun reaches its
 * own. */
#include "query/common/filter.h"
#include "query/common/name_filter.h"
#include "trace/range_walk.h"

struct sweep {
    const struct gs_trace *trace;
    const struct gs_filter *filter;
    struct gs_name_filter *names;
    struct gs_range_walk walk;
    int64_t *reach; /* by owner */
};

static int64_t *reach_of(const struct sweep *sweep, int64_t lane)
{
    return &sweep->reach[gs_range_owner(sweep->filter, &sweep->trace->lanes.items[lane])];
}

static void open_ranges_until(struct sweep *sweep, int64_t now)
{
    struct gs_range_walk *walk = &sweep->walk;

    for (; gs_range_walk_reached(walk, now); gs_range_walk_next(walk)) {
        int64_t label = walk->label[walk->at], *reach = reach_of(sweep, walk->lane[walk->at]);

        if (gs_range_walk_end(walk) >= gs_max(now, *reach) &&
            gs_name_filter_passes_in(sweep->names, walk->ranges, gs_range_walk_position(walk),
                                     label) &&
            !(gs_trace_label(sweep->trace, label)->flags & GS_LABEL_MARK))
            *reach = gs_range_walk_end(walk);
    }
}

static void mark_block(struct sweep *sweep, const struct gs_table *calls, size_t block,
                       uint64_t *bits)
{
    int64_t start[GS_BLOCK_ROWS], duration[GS_BLOCK_ROWS], lane[GS_BLOCK_ROWS];
    size_t rows = gs_table_block_rows(calls, block);

    gs_table_read(calls, block, GS_COL_START, start);
    gs_table_read(calls, block, GS_COL_DURATION, duration);
    gs_table_read(calls, block, GS_COL_LANE, lane);
    for (size_t i = 0; i < rows; i++) {
        open_ranges_until(sweep, start[i]);
        bits[i / 64] |= (uint64_t)(*reach_of(sweep, lane[i]) >= start[i] + duration[i]) << i % 64;
    }
}

/* NULL when memory runs out. */
static const uint64_t *mark_kind(const struct gs_query *query, struct sweep *sweep,
                                 enum gs_kind kind)
{
    enum {
        BLOCK_WORDS = GS_BLOCK_ROWS / 64
    };
    const struct gs_table *table = &query->trace->events[kind];
    uint64_t *bits = gs_arena_new(query->arena, uint64_t, table->header.block_count * BLOCK_WORDS);

    for (size_t owner = 0; owner < gs_range_owner_count(sweep->filter, query->trace); owner++)
        sweep->reach[owner] = INT64_MIN;
    /* The window does not help here: work may run long after its launch. */
    gs_range_walk_begin(&sweep->walk, &query->links->scopes, INT64_MIN, INT64_MAX);
    for (size_t block = 0; bits && block < table->header.block_count; block++)
        mark_block(sweep, table, block, bits + block * BLOCK_WORDS);
    return bits;
}

int gs_filter_calls_by_range(const struct gs_query *query, struct gs_filter *filter,
                             struct gs_error *err)
{
    const struct gs_trace *trace = query->trace;
    unsigned kinds = GS_KIND(GS_CALL) | (query->links->is_projected ? GS_WORK_KINDS : 0);
    struct sweep sweep = { trace, filter,
                           .reach = gs_arena_new(query->arena, int64_t,
                                                 gs_range_owner_count(filter, trace)) };

    if (!sweep.reach)
        return gs_fail_memory(err);
    if (gs_name_filter_new(query, filter->range_pattern, NULL, GS_OWNING_KINDS, &sweep.names, err))
        return -1;
    for (enum gs_kind kind = 0; kind < GS_KIND_COUNT; kind++) {
        if (kinds & GS_KIND(kind) && !(filter->in_range[kind] = mark_kind(query, &sweep, kind)))
            return gs_fail_memory(err);
    }
    return 0;
}
