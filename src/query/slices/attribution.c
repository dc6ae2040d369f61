#include "query/slices/attribution.h"

#include "base/cpu.h"
#include "query/common/scan.h"
#include "trace/open_ranges.h"

struct launch {
    int64_t call_start, call_end;
    enum gs_kind kind;
    int64_t stream;
    struct gs_span work;
    int64_t call_lane;
};

/* Launches whose work passes a test that the launches part cannot answer. */
struct chosen {
    GS_WORKER_ALIGNED GS_VECTOR(struct launch) launches;
};

struct choosing {
    const struct gs_query *query;
    struct chosen *workers;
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

GS_ALWAYS_INLINE bool add_launch(struct sweep *sweep, struct owner *owner,
                                 const struct launch *launch)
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

GS_ALWAYS_INLINE bool pass_launch(struct sweep *sweep, const struct launch *launch)
{
    const struct gs_lane *lane = &sweep->query->trace->lanes.items[launch->call_lane];

    while (sweep->next_start <= launch->call_start) {
        if (!open_next_range(sweep, launch->call_start))
            return false;
    }
    return add_launch(sweep, &sweep->owners[gs_range_owner(sweep->filter, lane)], launch);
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
                                 { work_start, work_start + values[WORK_DURATION][i] },
                                 values[CALL_LANE][i] };

        if (gs_lane_passes(sweep->filter, values[LANE][i]) && !pass_launch(sweep, &launch))
            return false;
    }
    return true;
}

static int sweep_all(struct sweep *sweep, struct gs_error *err)
{
    const struct gs_table *launches = &sweep->query->input->launches;

    for (size_t block = 0; block < launches->header.block_count; block++) {
        /* With no range open, skip ahead to the next one. */
        if (sweep->furthest_end < gs_table_block_span(launches, block).start)
            block = gs_table_next_during(launches, block, sweep->next_start, INT64_MAX);
        if (!sweep_block(sweep, block))
            return gs_fail_memory(err);
    }
    return 0;
}

static bool choose_launches(void *user, size_t worker, const struct gs_selection *selection)
{
    const struct choosing *choosing = user;
    const struct gs_trace *trace = choosing->query->trace;
    const struct gs_links *links = choosing->query->links;

    for (size_t i = 0; i < selection->count; i++) {
        struct gs_event work =
            gs_event_at(trace, selection->kind, gs_selection_position(selection, i));
        struct gs_event call =
            links->is_projected
                ? work
                : gs_event_at(trace, GS_CALL, gs_link_get(trace, links, work, GS_COL_CALL));
        struct launch launch = { gs_event_get(call, GS_COL_START),
                                 gs_event_end(call),
                                 work.kind,
                                 gs_event_lane(trace, work)->stream_index,
                                 { gs_event_get(work, GS_COL_START), gs_event_end(work) },
                                 gs_event_get(call, GS_COL_LANE) };

        if (call.position != GS_NONE &&
            !gs_vector_push(&choosing->workers[worker].launches, launch))
            return false;
    }
    return true;
}

static int compare_launches(const void *a, const void *b)
{
    return gs_compare(((const struct launch *)a)->call_start,
                      ((const struct launch *)b)->call_start);
}

static int sweep_chosen(struct sweep *sweep, struct gs_error *err)
{
    const struct gs_query *query = sweep->query;
    struct gs_filter work = { GS_WORK_KINDS, .from = -GS_TIME_LIMIT, .to = GS_TIME_LIMIT,
                              .lane_passes = sweep->filter->lane_passes,
                              .label_passes = sweep->filter->label_passes };
    struct choosing choosing = { query, gs_worker_array(query->context, sizeof(struct chosen)) };
    struct chosen *all = choosing.workers;

    if (!all)
        return gs_fail_memory(err);

    int rc = gs_scan_events(query, &work, choose_launches, &choosing, err);

    for (struct chosen *other = all + 1; other < all + query->context->threads; other++) {
        for (size_t i = 0; !rc && i < other->launches.count; i++)
            rc = gs_vector_push(&all->launches, other->launches.items[i]) ? 0 : gs_fail_memory(err);
        gs_vector_free(&other->launches);
    }
    gs_vector_sort(&all->launches, compare_launches);
    for (size_t i = 0; !rc && i < all->launches.count; i++)
        rc = pass_launch(sweep, &all->launches.items[i]) ? 0 : gs_fail_memory(err);
    gs_vector_free(&all->launches);
    free(all);
    return rc;
}

static int run_sweep(const struct gs_query *query, const struct gs_filter *filter,
                     struct gs_owned_work *ranges, size_t count, bool in_detail,
                     struct gs_error *err)
{
    const struct gs_table *table = &query->links->scopes;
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

    if (!sweep.owners)
        return gs_fail_memory(err);
    find_next_start(&sweep);

    int rc = filter->label_passes ? sweep_chosen(&sweep, err) : sweep_all(&sweep, err);

    for (size_t i = 0; i < owner_count; i++) {
        close_ranges_before(&sweep, &sweep.owners[i], INT64_MAX);
        gs_vector_free(&sweep.owners[i].open);
    }
    free(sweep.owners);
    return rc;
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
