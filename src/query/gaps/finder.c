/* Each slice finds the gaps inside it. Those that span slices, or reach past the window, are found
 * afterwards from what each slice saw first and last. A partition is a GPU, a stream or everything.
 */
#include "query/gaps/finder.h"

#include "query/common/work_sweep.h"

/* Where a lane's events count. The last index of each array takes what is filtered out. */
struct route {
    size_t partition, stream, gpu;
};

/* One partition within one slice. */
struct frontier {
    int64_t end, event; /* the greatest end so far, GS_NONE at first; and whose it is */
    int64_t first_start, first_event; /* of the first event, unless it began before the slice */
};

struct worker {
    GS_WORKER_ALIGNED struct gs_ranking ranking;
    struct gs_cover *streams, *gpus;
};

struct job {
    struct gs_gap_search *search;
    const struct gs_trace *trace;
    struct route *routes;
    size_t partition_count;
    struct gs_span *work; /* of each partition */
    struct gs_span slices[GS_MOST_SLICES];
    size_t slice_count;
    struct frontier *frontiers; /* of each slice, `stride` apart */
    size_t stride;
    struct worker *workers;
};

struct sweep {
    const struct job *job;
    struct gs_span slice;
    struct frontier *frontiers;
    struct gs_cover *streams, *gpus;
    struct gs_ranking *ranking; /* NULL outside the window, where only the frontiers matter */
};

struct gs_span gs_gpu_work(const struct gs_trace *trace, int64_t peer)
{
    struct gs_span work = GS_NO_SPAN;

    for (size_t i = (size_t)peer; i < trace->devices.count; i++) {
        if (trace->devices.items[i].peer == peer)
            work = gs_span_join(work, trace->devices.items[i].work);
    }
    return work;
}

/* Of the devices that share a GPU, a gap is listed under one that was asked for. */
static int64_t device_to_show(const struct job *job, int64_t device)
{
    const struct gs_device *devices = job->trace->devices.items;

    if (gs_device_passes(&job->search->filter, job->trace, &devices[device]))
        return device;
    for (size_t i = 0; i < job->trace->devices.count; i++) {
        if (devices[i].peer == devices[device].peer &&
            gs_device_passes(&job->search->filter, job->trace, &devices[i]))
            return (int64_t)i;
    }
    return device;
}

static void offer_gap(const struct job *job, struct gs_ranking *ranking,
                      const struct frontier *before, int64_t end, int64_t next)
{
    const struct gs_gap_search *search = job->search;
    int64_t values[] = { end - before->end, before->end, GS_NONE, GS_NONE };
    size_t first_option = search->sort.terms[0].option;

    if (end - before->end < search->shortest || before->end >= search->filter.to ||
        end <= search->filter.from)
        return;
    if (first_option <= GS_GAPS_BY_START &&
        !gs_ranking_wants(ranking,
                          gs_sort_value(values[first_option], search->sort.terms[0].descending))) {
        ranking->offered++;
        return;
    }

    const struct gs_lane *lane = gs_event_lane(job->trace, gs_gap_event(job->trace, next));
    struct gs_gap gap = { GS_NONE, GS_NONE, before->end, end, before->event, next };
    int64_t record[GS_MOST_RANKED_VALUES];

    if (lane->device_index == GS_NONE)
        return; /* only in a damaged cache */
    if (search->scope != GS_GAPS_OF_TRACE)
        gap.device = device_to_show(job, lane->device_index);
    if (search->scope == GS_GAPS_OF_STREAM)
        gap.stream = lane->stream_index;
    values[GS_GAPS_BY_DEVICE] =
        job->trace->devices.items[gs_or(gap.device, lane->device_index)].ordinal;
    values[GS_GAPS_BY_STREAM] = lane->place.stream;

    int64_t *rest = gs_sort_values(&search->sort, values, record);

    *rest++ = gs_sort_tie(&search->sort, gap.start);
    *(struct gs_gap *)rest = gap;
    gs_ranking_offer(ranking, record);
}

static void close_gap(const struct sweep *sweep, size_t partition, int64_t start, int64_t event)
{
    struct frontier *frontier = &sweep->frontiers[partition];

    if (frontier->end == GS_NONE && start >= sweep->slice.start)
        *frontier = (struct frontier){ GS_NONE, GS_NONE, start, event };
    else if (frontier->end != GS_NONE && sweep->ranking && partition < sweep->job->partition_count)
        offer_gap(sweep->job, sweep->ranking, frontier, start, event);
}

static void add_run(void *user, const struct gs_work_run *run)
{
    const struct sweep sweep = *(const struct sweep *)user;
    const struct route *routes = sweep.job->routes;
    const int64_t *starts = run->start, *durations = run->duration, *lanes = run->lane;
    int64_t shortest = sweep.job->search->shortest;
    int64_t event = gs_position(run->block, run->first) * GS_WORK_KIND_COUNT + run->kind;

    struct route coming = routes[lanes[run->first]];

    for (size_t i = run->first, last = run->end - 1; i <= last; i++, event += GS_WORK_KIND_COUNT) {
        struct route route = coming;
        struct frontier *frontier = &sweep.frontiers[route.partition];
        int64_t start = starts[i], end = start + durations[i];

        /* Loaded ahead of the stores below, which it would otherwise have to wait for. */
        coming = routes[lanes[gs_min_size(i + 1, last)]];
        if (GS_UNLIKELY(end < sweep.slice.start))
            continue;
        if (GS_UNLIKELY(frontier->end <= start - shortest))
            close_gap(user, route.partition, start, event);
        /* A mask, because whether overlapping work ends last cannot be predicted. */
        frontier->event ^= (frontier->event ^ event) & -(int64_t)(end > frontier->end);
        frontier->end = gs_max(frontier->end, end);
        start = gs_max(start, sweep.slice.start);
        end = gs_min(end, sweep.slice.end);
        gs_cover_add(&sweep.streams[route.stream], start, end);
        gs_cover_add(&sweep.gpus[route.gpu], start, end);
    }
}

static void sweep(const struct job *job, struct gs_span slice, struct frontier *frontiers,
                  struct worker *worker, struct gs_ranking *ranking)
{
    struct sweep state = { job, slice, frontiers, worker->streams, worker->gpus, ranking };

    for (size_t i = 0; i <= job->trace->streams.count; i++)
        worker->streams[i].edge = slice.start;
    for (size_t i = 0; i <= job->trace->devices.count; i++)
        worker->gpus[i].edge = slice.start;
    for (size_t i = 0; i <= job->partition_count; i++)
        frontiers[i] = (struct frontier){ GS_NONE, GS_NONE, GS_NONE, GS_NONE };
    gs_sweep_work(job->trace, slice, add_run, &state);
}

static int sweep_slice(void *user, size_t task, size_t worker_index, struct gs_error *err)
{
    const struct job *job = user;
    struct worker *worker = &job->workers[worker_index];

    sweep(job, job->slices[task], job->frontiers + task * job->stride, worker, &worker->ranking);
    return worker->ranking.failed ? gs_fail_memory(err) : 0;
}

static int64_t doubled(int64_t step)
{
    return step < GS_TIME_LIMIT / 2 ? step * 2 : step;
}

/* Gives `carried` the last event before the window, for each partition that a gap may enter it on.
 */
static void look_back(const struct job *job, struct frontier *carried, struct frontier *seen)
{
    int64_t from = job->search->filter.from;

    for (int64_t edge = from, step = job->search->shortest; edge > -GS_TIME_LIMIT;
         step = doubled(step)) {
        bool is_wanted = false;

        for (size_t i = 0; i < job->partition_count; i++) {
            const struct frontier *first = &job->frontiers[i];
            bool is_busy_at_start = first->end != GS_NONE && first->first_event == GS_NONE;

            is_wanted |= carried[i].end == GS_NONE && !is_busy_at_start &&
                         job->work[i].start < edge && job->work[i].end >= from;
        }
        if (!is_wanted)
            return;

        struct gs_span slice = { gs_max(edge - step, -GS_TIME_LIMIT), edge };

        sweep(job, slice, seen, job->workers, NULL);
        for (size_t i = 0; i < job->partition_count; i++) {
            if (carried[i].end == GS_NONE && seen[i].end < from)
                carried[i] = seen[i];
        }
        edge = slice.start;
    }
}

static void join_slice(const struct job *job, struct frontier *carried, const struct frontier *seen)
{
    for (size_t i = 0; i < job->partition_count; i++) {
        if (carried[i].end != GS_NONE && seen[i].first_event != GS_NONE)
            offer_gap(job, &job->search->ranking, &carried[i], seen[i].first_start,
                      seen[i].first_event);
        if (seen[i].end != GS_NONE)
            carried[i] = seen[i];
    }
}

/* Finds the ends of the gaps that are still open when the window closes. */
static void look_ahead(const struct job *job, struct frontier *carried, struct frontier *seen)
{
    int64_t to = job->search->filter.to;

    for (int64_t edge = to, step = job->search->shortest; edge < GS_TIME_LIMIT;
         step = doubled(step)) {
        bool is_wanted = false;

        for (size_t i = 0; i < job->partition_count; i++)
            is_wanted |=
                carried[i].end != GS_NONE && carried[i].end < to && job->work[i].end >= edge;
        if (!is_wanted)
            return;

        struct gs_span slice = { edge, gs_min(edge + step, GS_TIME_LIMIT) };

        sweep(job, slice, seen, job->workers, NULL);
        join_slice(job, carried, seen);
        edge = slice.end;
    }
}

static void route_lanes(struct job *job, const bool *gpu_is_asked)
{
    const struct gs_trace *trace = job->trace;
    const struct gs_gap_search *search = job->search;

    for (size_t i = 0; i <= job->partition_count; i++)
        job->work[i] = GS_NO_SPAN;
    for (size_t i = 0; i < trace->lanes.count; i++) {
        const struct gs_lane *lane = &trace->lanes.items[i];
        struct route *route = &job->routes[i];

        *route = (struct route){ job->partition_count, trace->streams.count, trace->devices.count };
        if (lane->device_index == GS_NONE)
            continue;

        size_t gpu = (size_t)trace->devices.items[lane->device_index].peer;

        if (gpu_is_asked[gpu])
            route->gpu = gpu;
        if (gs_lane_passes(&search->filter, (int64_t)i)) {
            route->stream = (size_t)lane->stream_index;
            route->partition = search->scope == GS_GAPS_OF_STREAM ? route->stream : 0;
        }
        if (search->scope == GS_GAPS_OF_DEVICE)
            route->partition = route->gpu;
        job->work[route->partition] = gs_span_join(job->work[route->partition],
                                                   trace->streams.items[lane->stream_index].work);
    }
}

static bool prepare(struct job *job)
{
    enum {
        PADDING = 4
    }; /* keeps what two workers write off one cache line */
    struct gs_gap_search *search = job->search;
    const struct gs_trace *trace = job->trace;
    struct gs_arena *arena = search->query->arena;
    bool *gpu_is_asked = gs_arena_new(arena, bool, trace->devices.count);

    job->partition_count = search->scope == GS_GAPS_OF_TRACE    ? 1
                           : search->scope == GS_GAPS_OF_STREAM ? trace->streams.count
                                                                : trace->devices.count;
    job->slice_count = gs_slice_work(trace, &search->filter, job->slices);
    job->stride = job->partition_count + 1 + PADDING;
    job->frontiers = gs_arena_new(arena, struct frontier, (job->slice_count + 2) * job->stride);
    job->routes = gs_arena_new(arena, struct route, trace->lanes.count);
    job->work = gs_arena_new(arena, struct gs_span, job->partition_count + 1);
    search->streams = gs_arena_new(arena, struct gs_busy_time, trace->streams.count);
    search->gpus = gs_arena_new(arena, struct gs_busy_time, trace->devices.count);
    for (size_t i = 0; i < search->query->context->threads; i++) {
        job->workers[i].ranking = search->ranking;
        job->workers[i].streams =
            gs_arena_new(arena, struct gs_cover, trace->streams.count + 1 + PADDING);
        job->workers[i].gpus =
            gs_arena_new(arena, struct gs_cover, trace->devices.count + 1 + PADDING);
    }
    if (arena->failed)
        return false;
    for (size_t i = 0; i < trace->devices.count; i++)
        gpu_is_asked[trace->devices.items[i].peer] |=
            gs_device_passes(&search->filter, trace, &trace->devices.items[i]);
    route_lanes(job, gpu_is_asked);
    return true;
}

static void add_busy_times(struct gs_busy_time *totals, const struct gs_cover *covers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        totals[i].covered += covers[i].covered;
        totals[i].sum += covers[i].sum;
    }
}

static void join_slices(const struct job *job)
{
    struct frontier *carried = job->frontiers + job->slice_count * job->stride,
                    *spare = carried + job->stride;

    /* First, because looking outside the window adds to the workers' times. */
    for (size_t i = 0; i < job->search->query->context->threads; i++) {
        add_busy_times(job->search->streams, job->workers[i].streams, job->trace->streams.count);
        add_busy_times(job->search->gpus, job->workers[i].gpus, job->trace->devices.count);
    }
    for (size_t i = 0; i < job->partition_count; i++)
        carried[i].end = GS_NONE;
    look_back(job, carried, spare);
    for (size_t slice = 0; slice < job->slice_count; slice++)
        join_slice(job, carried, job->frontiers + slice * job->stride);
    look_ahead(job, carried, spare);
}

int gs_find_gaps(struct gs_gap_search *search, struct gs_error *err)
{
    const struct gs_context *context = search->query->context;
    struct job job = { search, search->query->trace,
                       .workers = gs_worker_array(context, sizeof(*job.workers)) };

    if (!job.workers)
        return gs_fail_memory(err);
    search->ranking.width = search->sort.count + 1 + GS_GAP_VALUES;

    int rc = prepare(&job) ? gs_parallel_for(context, NULL, job.slice_count, sweep_slice, &job, err)
                           : gs_fail_memory(err);

    if (!rc)
        join_slices(&job);
    for (size_t i = 0; i < context->threads; i++)
        gs_ranking_absorb(&search->ranking, &job.workers[i].ranking);
    free(job.workers);
    return gs_ranking_finish(&search->ranking, search->query, err) ? -1 : rc;
}
