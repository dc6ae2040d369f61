/* One pass over the window, a slice of time to a task, that yields every track's bars and bins. */
#include <pthread.h>

#include "query/common/work_sweep.h"
#include "query/viz/tally.h"

struct sweep {
    struct gs_viz_figure *figure;
    const struct gs_trace *trace;
    const int64_t *first_devices;
    struct gs_viz_tallies *workers;
    struct gs_span slices[GS_MOST_SLICES];
    size_t slice_count;
    struct gs_span *work; /* by slice, then device: its first start and greatest end */
    pthread_mutex_t lock; /* for the figure's bins */
};

/* The same as gs_viz_add_event, but quicker for a plain one. */
static void add_host_event(struct gs_viz_tallies *tallies, struct gs_viz_bar event)
{
    struct gs_viz_tally *tally = &tallies->of[event.track];
    int64_t start = event.span.start, duration = event.span.end - start;

    if (start < tally->edge || event.span.end >= tallies->bin_end ||
        duration >= tallies->figure->grain.least_bar_ns) {
        gs_viz_add_event(tallies, event, 0);
        return;
    }
    tally->edge = event.span.end;
    tally->busy_ns += duration;
    tally->bin.count++;
    tally->bin.busy_ns += duration;
    tally->bin.ns[0] += duration;
}

/* A range goes under each device that it launched on, or else on its process's own track. */
static void add_range(const struct sweep *sweep, struct gs_viz_tallies *tallies,
                      struct gs_viz_bar range, const struct gs_lane *lane, int64_t depth)
{
    int64_t first = (int64_t)sweep->figure->range_tracks[depth], process = lane->place.process;
    uint64_t devices = sweep->figure->scope_devices[range.position];

    if (!first)
        return;
    if (!devices) {
        range.track =
            first + gs_or(lane->device_index, (int64_t)sweep->trace->devices.count + process);
        add_host_event(tallies, range);
    }
    for (; devices; devices &= devices - 1) {
        range.track = first + sweep->first_devices[process] + __builtin_ctzll(devices);
        add_host_event(tallies, range);
    }
}

static void add_host_block(const struct sweep *sweep, struct gs_viz_tallies *tallies,
                           const struct gs_table *table, enum gs_kind kind, size_t block,
                           int64_t until)
{
    int64_t start[GS_BLOCK_ROWS], duration[GS_BLOCK_ROWS], lanes[GS_BLOCK_ROWS];
    int64_t depth[GS_BLOCK_ROWS], path[GS_BLOCK_ROWS];
    size_t rows = gs_table_block_rows(table, block);

    gs_table_read(table, block, GS_COL_START, start);
    gs_table_read(table, block, GS_COL_DURATION, duration);
    gs_table_read(table, block, GS_COL_LANE, lanes);
    if (kind == GS_RANGE) {
        gs_table_read(&sweep->figure->query->links->scope_links, block, GS_COL_DEPTH, depth);
        gs_table_read(&sweep->figure->query->links->scope_links, block, GS_COL_PATH, path);
    }
    for (size_t i = 0; i < rows && start[i] < until; i++) {
        const struct gs_lane *lane = &sweep->trace->lanes.items[lanes[i]];
        struct gs_viz_bar event = { (int64_t)gs_viz_calls_track(sweep->trace, lane->place.process),
                                    { start[i], start[i] + duration[i] },
                                    gs_position(block, i),
                                    (int)kind };

        if (kind == GS_CALL)
            add_host_event(tallies, event);
        else if (path[i] != GS_NONE && depth[i] != GS_NONE) /* a mark has no path */
            add_range(sweep, tallies, event, lane, depth[i]);
    }
}

static void add_host_table(const struct sweep *sweep, struct gs_viz_tallies *tallies,
                           const struct gs_table *table, enum gs_kind kind, struct gs_span slice)
{
    gs_viz_begin_slice(tallies, slice.start);
    for (size_t block = 0;; block++) {
        block = gs_table_next_during(table, block, slice.start, slice.end);
        if (block == table->header.block_count)
            break;
        add_host_block(sweep, tallies, table, kind, block, slice.end);
    }
    gs_viz_close_bins(tallies);
}

static bool hand_over_bins(struct gs_viz_figure *figure, gs_viz_bins *bins)
{
    bool ok = true;

    for (size_t i = 0; ok && i < bins->count; i++)
        ok = gs_vector_push(&figure->bins, bins->items[i]);
    bins->count = 0;
    return ok;
}

static int sweep_slice(void *user, size_t task, size_t worker, struct gs_error *err)
{
    struct sweep *sweep = user;
    struct gs_viz_figure *figure = sweep->figure;
    struct gs_viz_tallies *tallies = &sweep->workers[worker];
    struct gs_span slice = sweep->slices[task];
    size_t devices = sweep->trace->devices.count;

    if (!tallies->figure && !gs_viz_tallies_init(tallies, figure))
        return gs_fail_memory(err);
    gs_viz_begin_slice(tallies, slice.start);
    gs_viz_add_work(tallies, slice);
    gs_viz_close_bins(tallies);
    for (size_t i = 0; i < devices; i++) {
        const struct gs_viz_tally *summary =
            &tallies->of[gs_viz_summary_track(sweep->trace, (int64_t)i)];

        sweep->work[task * devices + i] = (struct gs_span){ summary->first_start, summary->edge };
    }
    if (gs_viz_asks_for(&figure->request, GS_VIZ_SPEC_CALLS))
        add_host_table(sweep, tallies, &sweep->trace->events[GS_CALL], GS_CALL, slice);
    if (figure->scope_devices)
        add_host_table(sweep, tallies, &figure->query->links->scopes, GS_RANGE, slice);
    /* Bins are large. Handed over now, they touch fresh memory once, and not on one thread. */
    pthread_mutex_lock(&sweep->lock);
    tallies->failed |= !hand_over_bins(figure, &tallies->bins);
    pthread_mutex_unlock(&sweep->lock);
    return tallies->failed ? gs_fail_memory(err) : 0;
}

/* The gaps that cross a slice's edge or the window's. As for `gaps`, the time before a device's
 * first work and after its last is none. */
static void add_outer_gaps(const struct sweep *sweep, struct gs_viz_tallies *tallies, size_t device)
{
    struct gs_span all = sweep->trace->devices.items[device].work, window = sweep->figure->window;
    size_t track = gs_viz_summary_track(sweep->trace, (int64_t)device);
    int64_t edge = gs_max(all.start, window.start);

    if (all.start == GS_NONE)
        return;
    for (size_t i = 0; i < sweep->slice_count; i++) {
        struct gs_span work = sweep->work[i * sweep->trace->devices.count + device];

        if (work.start != GS_NONE) {
            gs_viz_add_gap(tallies, track, (struct gs_span){ edge, work.start });
            edge = gs_max(edge, work.end);
        }
    }
    gs_viz_add_gap(tallies, track, (struct gs_span){ edge, gs_min(all.end, window.end) });
}

/* Moves the rest into the figure, and frees the tallies. */
static bool hand_over(struct gs_viz_figure *figure, struct gs_viz_tallies *tallies)
{
    bool ok = !tallies->failed && hand_over_bins(figure, &tallies->bins);

    for (size_t i = 0; ok && i < tallies->bars.count; i++)
        ok = gs_vector_push(&figure->bars, tallies->bars.items[i]);
    for (size_t i = 0; tallies->of && i < figure->tracks.count; i++)
        figure->tracks.items[i].busy_ns += tallies->of[i].busy_ns;
    gs_vector_free(&tallies->bars);
    gs_vector_free(&tallies->bins);
    free(tallies->of);
    free(tallies->routes);
    return ok;
}

int gs_viz_sweep(struct gs_viz_figure *figure, struct gs_error *err)
{
    const struct gs_query *query = figure->query;
    struct sweep sweep = { figure, query->trace, gs_viz_first_devices(query),
                           .lock = PTHREAD_MUTEX_INITIALIZER };
    struct gs_viz_tallies between = { figure };

    sweep.slice_count = gs_slice_work(query->trace, &figure->filter, sweep.slices);
    sweep.work = gs_arena_new(query->arena, struct gs_span,
                              sweep.slice_count * query->trace->devices.count + 1);
    if (!sweep.first_devices || !sweep.work)
        return gs_fail_memory(err);
    sweep.workers = gs_worker_array(query->context, sizeof(*sweep.workers));
    if (!sweep.workers)
        return gs_fail_memory(err);
    figure->bars.count = figure->bins.count = 0;
    for (size_t i = 0; i < figure->tracks.count; i++)
        figure->tracks.items[i].busy_ns = 0;

    int rc = gs_parallel_for(query->context, NULL, sweep.slice_count, sweep_slice, &sweep, err);

    for (size_t i = 0; !rc && i < query->trace->devices.count; i++)
        add_outer_gaps(&sweep, &between, i);

    bool ok = hand_over(figure, &between);

    for (size_t i = 0; i < query->context->threads; i++)
        ok &= hand_over(figure, &sweep.workers[i]);
    free(sweep.workers);
    gs_viz_join_bins(&figure->bins);
    return rc || ok ? rc : gs_fail_memory(err);
}
