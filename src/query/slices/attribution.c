#include "query/slices/attribution.h"

#include "trace/open_ranges.h"

struct launch {
    int64_t call_start, call_end;
    enum gs_kind kind;
    int64_t stream;
    struct gs_span work;
};

/* A thread, or a process under --any-thread. */
struct owner {
    gs_open_ranges open; /* numbered by their place in the sweep's ranges */
    int64_t kernel_ns, total_ns;
};

struct sweep {
    const struct gs_query *query;
    const struct gs_filter *filter;
    struct gs_owned_work *ranges;
    size_t count, opened;
    bool in_detail;
    struct owner *owners;
    struct gs_cursor starts, durations, lanes;
    int64_t next_start, furthest_end;
};

/* A range's totals are its owner's running totals when it closes, less those when it opened. */
static void shift_totals(struct gs_owned_work *range, int64_t sign, int64_t kernel_ns,
                         int64_t total_ns)
{
    range->kernel_ns += sign * kernel_ns;
    range->total_ns += sign * total_ns;
}

static void close_ranges_before(struct sweep *sweep, struct owner *owner, int64_t now)
{
    while (owner->open.count && owner->open.items[0].end < now)
        shift_totals(&sweep->ranges[gs_open_ranges_pop(&owner->open).number], 1, owner->kernel_ns,
                     owner->total_ns);
}

static void find_next_start(struct sweep *sweep)
{
    sweep->next_start = sweep->opened < sweep->count
                            ? gs_cursor_get(&sweep->starts, sweep->ranges[sweep->opened].range)
                            : INT64_MAX;
}

static bool open_next_range(struct sweep *sweep, int64_t now)
{
    struct gs_owned_work *range = &sweep->ranges[sweep->opened];
    const struct gs_lane *lane =
        &sweep->query->trace->lanes.items[gs_cursor_get(&sweep->lanes, range->range)];
    struct owner *owner = &sweep->owners[gs_range_owner(sweep->filter, lane)];
    struct gs_open_range open = {
        sweep->next_start + gs_cursor_get(&sweep->durations, range->range), (int64_t)sweep->opened++
    };

    find_next_start(sweep);
    if (open.end < now)
        return true;
    close_ranges_before(sweep, owner, now);
    shift_totals(range, -1, owner->kernel_ns, owner->total_ns);
    sweep->furthest_end = gs_max(sweep->furthest_end, open.end);
    return gs_open_ranges_push(&owner->open, open);
}

/* Takes a launch back from the ranges that end during its call, which lie at the top of the heap.
 */
static void exclude_straddled(struct sweep *sweep, const struct owner *owner, size_t at,
                              const struct launch *launch)
{
    int64_t ns = launch->work.end - launch->work.start;

    if (at >= owner->open.count || owner->open.items[at].end >= launch->call_end)
        return;
    shift_totals(&sweep->ranges[owner->open.items[at].number], -1,
                 launch->kind == GS_KERNEL ? ns : 0, ns);
    exclude_straddled(sweep, owner, 2 * at + 1, launch);
    exclude_straddled(sweep, owner, 2 * at + 2, launch);
}

static bool add_detail(struct gs_owned_work *range, const struct launch *launch,
                       struct gs_arena *arena)
{
    struct gs_stream_work **link = &range->streams;

    while (*link && (*link)->stream > launch->stream)
        link = &(*link)->next;
    if (!*link || (*link)->stream != launch->stream) {
        struct gs_stream_work *fresh = gs_arena_new(arena, struct gs_stream_work, 1);

        if (!fresh)
            return false;
        *fresh = (struct gs_stream_work){ *link, launch->stream, launch->work };
        *link = fresh;
    }
    (*link)->span = gs_span_join((*link)->span, launch->work);
    (*link)->ns[launch->kind] += launch->work.end - launch->work.start;
    (*link)->count[launch->kind]++;
    return true;
}

static bool add_launch(struct sweep *sweep, struct owner *owner, const struct launch *launch)
{
    int64_t ns = launch->work.end - launch->work.start;

    close_ranges_before(sweep, owner, launch->call_start);
    if (!sweep->in_detail) {
        exclude_straddled(sweep, owner, 0, launch);
        owner->kernel_ns += launch->kind == GS_KERNEL ? ns : 0;
        owner->total_ns += ns;
        return true;
    }
    for (const struct gs_open_range *open = owner->open.items;
         open && open < owner->open.items + owner->open.count; open++) {
        if (open->end >= launch->call_end &&
            !add_detail(&sweep->ranges[open->number], launch, sweep->query->arena))
            return false;
    }
    return true;
}

static bool sweep_block(struct sweep *sweep, size_t block)
{
    enum {
        START,
        DURATION,
        KIND,
        LANE,
        CALL_LANE,
        DELAY,
        WORK_DURATION,
        COLUMNS
    };
    static const enum gs_column columns[COLUMNS] = { GS_COL_START,        GS_COL_DURATION,
                                                     GS_COL_LABEL,        GS_COL_LANE,
                                                     GS_COL_CALL_LANE,    GS_COL_WORK_DELAY,
                                                     GS_COL_WORK_DURATION };
    const struct gs_table *launches = &sweep->query->input->launches;
    const struct gs_lane *lanes = sweep->query->trace->lanes.items;
    size_t rows = gs_table_block_rows(launches, block);
    int64_t values[COLUMNS][GS_BLOCK_ROWS];

    for (size_t c = 0; c < COLUMNS; c++)
        gs_table_read(launches, block, columns[c], values[c]);
    for (size_t i = 0; i < rows; i++) {
        int64_t now = values[START][i], work_start = now + values[DELAY][i];
        struct launch launch = { now,
                                 now + values[DURATION][i],
                                 (enum gs_kind)values[KIND][i],
                                 lanes[values[LANE][i]].stream_index,
                                 { work_start, work_start + values[WORK_DURATION][i] } };

        while (sweep->next_start <= now) {
            if (!open_next_range(sweep, now))
                return false;
        }
        if (gs_lane_passes(sweep->filter, values[LANE][i]) &&
            !add_launch(sweep,
                        &sweep->owners[gs_range_owner(sweep->filter, &lanes[values[CALL_LANE][i]])],
                        &launch))
            return false;
    }
    return true;
}

static int run_sweep(const struct gs_query *query, const struct gs_filter *filter,
                     struct gs_owned_work *ranges, size_t count, bool in_detail,
                     struct gs_error *err)
{
    const struct gs_table *table = &query->links->scopes, *launches = &query->input->launches;
    size_t owner_count = gs_range_owner_count(filter, query->trace);
    struct sweep sweep = { query,
                           filter,
                           ranges,
                           count,
                           0,
                           in_detail,
                           calloc(owner_count + 1, sizeof(*sweep.owners)),
                           gs_cursor_on(table, GS_COL_START),
                           gs_cursor_on(table, GS_COL_DURATION),
                           gs_cursor_on(table, GS_COL_LANE),
                           .furthest_end = INT64_MIN };
    bool ok = true;

    if (!sweep.owners)
        return gs_fail_memory(err);
    find_next_start(&sweep);
    for (size_t block = 0; ok && block < launches->header.block_count; block++) {
        /* With no range open, skip ahead to the next one. */
        if (sweep.furthest_end < gs_table_block_span(launches, block).start)
            block = gs_table_next_during(launches, block, sweep.next_start, INT64_MAX);
        ok = sweep_block(&sweep, block);
    }
    for (size_t i = 0; i < owner_count; i++) {
        close_ranges_before(&sweep, &sweep.owners[i], INT64_MAX);
        gs_vector_free(&sweep.owners[i].open);
    }
    free(sweep.owners);
    return ok ? 0 : gs_fail_memory(err);
}

int gs_total_owned_work(const struct gs_query *query, const struct gs_filter *filter,
                        struct gs_owned_work *ranges, size_t count, struct gs_error *err)
{
    return run_sweep(query, filter, ranges, count, false, err);
}

int gs_detail_owned_work(const struct gs_query *query, const struct gs_filter *filter,
                         struct gs_owned_work *ranges, size_t count, struct gs_error *err)
{
    return run_sweep(query, filter, ranges, count, true, err);
}
