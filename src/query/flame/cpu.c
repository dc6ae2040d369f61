/* CPU weight: samples, or else the time of Python frames, operators and calls. */
#include "base/sort.h"
#include "output/units.h"
#include "query/common/name_filter.h"
#include "query/flame/stacking.h"
#include "trace/range_walk.h"

#define TIMED_KINDS (FLAME_HOST_KINDS | GS_KIND(GS_CALL))

struct sampling {
    struct flame_stacking *stacking;
    const struct gs_trace *samples;
    struct flame_sweep *sweep;
    int64_t *twins;  /* by the samples' lane: a lane of the same thread among the events */
    int64_t period;  /* of samples that have no duration; GS_NONE to count them all */
    int64_t guessed; /* samples that were weighed by the period */
    int64_t shallow, taken;
};

/* The median time from one sample of a thread to its next, or GS_NONE. */
static int find_period(const struct gs_trace *samples, int64_t *period, struct gs_error *err)
{
    int64_t *latest = malloc((samples->lanes.count + 1) * sizeof(*latest));
    GS_VECTOR(uint64_t) gaps = { 0 };
    struct gs_range_walk walk;
    bool ok = latest;

    for (size_t i = 0; ok && i < samples->lanes.count; i++)
        latest[i] = INT64_MAX;
    for (gs_range_walk_begin(&walk, &samples->events[GS_CPU_SAMPLE], INT64_MIN, INT64_MAX);
         ok && gs_range_walk_reached(&walk, INT64_MAX); gs_range_walk_next(&walk)) {
        int64_t *before = &latest[walk.lane[walk.at]], time = walk.start[walk.at];

        ok = time <= *before || gs_vector_push(&gaps, (uint64_t)(time - *before));
        *before = time;
    }
    ok = ok && gs_sort_runs(gaps.items, gaps.count);
    *period = ok && gaps.count ? (int64_t)gaps.items[(gaps.count - 1) / 2] : GS_NONE;
    gs_vector_free(&gaps);
    free(latest);
    return ok ? 0 : gs_fail_memory(err);
}

static void name_thread(const struct gs_trace *trace, size_t lane, int64_t key[3])
{
    const struct gs_process *process = gs_lane_process(trace, &trace->lanes.items[lane]);

    key[0] = process->host;
    key[1] = process->pid;
    key[2] = trace->lanes.items[lane].place.thread;
}

static bool find_twins(struct sampling *sampling)
{
    const struct gs_trace *events = sampling->stacking->query->trace, *samples = sampling->samples;
    struct gs_tuple_map lanes = { .keys.width = 3 };
    int64_t key[3];
    bool ok = (sampling->twins = calloc(samples->lanes.count + 1, sizeof(int64_t)));

    for (size_t lane = 0; ok && lane < events->lanes.count; lane++) {
        name_thread(events, lane, key);
        ok = key[2] == GS_NONE || events->lanes.items[lane].thread_index == GS_NONE ||
             gs_tuple_map_at(&lanes, key, (int64_t)lane);
    }
    for (size_t lane = 0; ok && lane < samples->lanes.count; lane++) {
        name_thread(samples, lane, key);
        sampling->twins[lane] = gs_tuple_map_get(&lanes, key);
    }
    gs_tuple_map_free(&lanes);
    return ok;
}

/* Whether the stack that was read ends in a profiler's remark, such as "[waiting for a CPU]". */
static bool is_marked(const struct flame_stacking *stacking)
{
    const struct gs_trace *samples = stacking->query->samples;
    const struct gs_label *leaf =
        gs_trace_label(samples, stacking->stack.count ? stacking->stack.items[0] : GS_NONE);

    return leaf->name != GS_NONE && leaf->name == leaf->variant;
}

static void add_sample(struct sampling *sampling, const struct gs_range_walk *walk, int64_t stack)
{
    struct flame_stacking *stacking = sampling->stacking;
    int64_t lane = walk->lane[walk->at], twin = sampling->twins[lane], time = walk->start[walk->at];
    const struct gs_trace *owner = twin == GS_NONE ? sampling->samples : stacking->query->trace;

    if (!gs_process_passes(&stacking->filter,
                           gs_lane_process(owner, &owner->lanes.items[gs_or(twin, lane)])))
        return;

    struct flame_context context =
        twin == GS_NONE ? (struct flame_context){ flame_add_group(stacking, owner, lane) }
                        : flame_sweep_to(sampling->sweep, twin, (struct gs_span){ time, time });
    int64_t weight = sampling->period == GS_NONE ? 1 : walk->duration[walk->at];

    if (stacking->filter.range_pattern && !context.is_in_range)
        return;
    sampling->guessed += !weight;
    gs_tree_add(stacking->tree, flame_add_sample(stacking, context.node, stack), GS_CURRENT,
                weight ? weight : sampling->period);
    sampling->shallow += stacking->stack.count < 2 && !is_marked(stacking);
    sampling->taken++;
}

static void report(const struct sampling *sampling)
{
    const struct gs_query *query = sampling->stacking->query;

    if (sampling->guessed)
        gs_result_add_quality(
            query->result,
            (struct gs_quality){
                "warn", "sample-time-estimated", "cpu_sample", sampling->guessed,
                gs_arena_printf(query->arena,
                                "CPU time is an estimate: each sample stands for %s, the median "
                                "time between two of a thread. --cpu-from events uses measured "
                                "times.",
                                gs_human_duration(sampling->period).text) });
    if (sampling->shallow)
        gs_result_add_quality(
            query->result,
            (struct gs_quality){
                "info", "samples-without-callers", "cpu_sample", sampling->shallow,
                gs_arena_printf(query->arena,
                                "%s of %s CPU samples were recorded without their callers, so "
                                "outer functions look narrower than they are.",
                                gs_human_count(sampling->shallow).text,
                                gs_human_count(sampling->taken).text) });
}

static int weigh_samples(struct flame_stacking *stacking, struct gs_name_filter *ranges,
                         int64_t period, struct gs_error *err)
{
    const struct gs_filter *filter = &stacking->filter;
    struct sampling sampling = { stacking, stacking->query->samples, .period = period };
    const struct gs_table *table = &sampling.samples->events[GS_CPU_SAMPLE];
    struct gs_cursor stacks = gs_cursor_on(table, GS_COL_STACK);
    struct gs_range_walk walk;
    int rc = flame_labels_begin(&stacking->samples, sampling.samples) && find_twins(&sampling)
                 ? flame_sweep_new(stacking, FLAME_HOST_KINDS, ranges, &sampling.sweep, err)
                 : gs_fail_memory(err);

    for (gs_range_walk_begin(&walk, table, filter->from, filter->to);
         !rc && gs_range_walk_reached(&walk, filter->to - 1); gs_range_walk_next(&walk)) {
        if (walk.start[walk.at] >= filter->from)
            add_sample(&sampling, &walk, gs_cursor_get(&stacks, gs_range_walk_position(&walk)));
    }
    report(&sampling);
    flame_sweep_free(sampling.sweep);
    free(sampling.twins);
    stacking->filter.kinds |= GS_KIND(GS_CPU_SAMPLE);
    return rc;
}

static int weigh_events(struct flame_stacking *stacking, struct gs_name_filter *ranges,
                        struct gs_error *err)
{
    struct flame_sweep *sweep;
    int rc = flame_sweep_new(stacking, TIMED_KINDS, ranges, &sweep, err);

    if (!rc)
        flame_sweep_weigh(sweep);
    flame_sweep_free(sweep);
    stacking->filter.kinds |= TIMED_KINDS;
    return rc;
}

static bool has_timed_events(const struct gs_trace *trace)
{
    for (enum gs_kind kind = 0; kind < GS_KIND_COUNT; kind++) {
        if (TIMED_KINDS & GS_KIND(kind) && kind != GS_RANGE && trace->events[kind].header.row_count)
            return true;
    }
    return false;
}

static int fail_without_cpu(const struct gs_query *query, enum flame_cpu_source source,
                            struct gs_error *err)
{
    static const char *const lacks[] = {
        [FLAME_CPU_AUTO] = "no CPU samples, Python frames, operators or API calls",
        [FLAME_CPU_SAMPLES] = "too few CPU samples",
        [FLAME_CPU_EVENTS] = "no Python frames, operators or API calls",
    };

    gs_error_set(err, 0, "flame.no-cpu-weight", "%s has %s", query->input->source_path,
                 lacks[source]);
    return gs_hint(err,
                   "Record samples with `gpuscope record`, `nsys profile --sample=process-tree` "
                   "or `rocprof-sys-sample`; calls with `rocprofv3 --runtime-trace`; or Python "
                   "frames with PyTorch's profiler and with_stack=True.");
}

int flame_weigh_cpu(struct flame_stacking *stacking, enum flame_cpu_source source, bool in_time,
                    struct gs_error *err)
{
    struct gs_query *query = stacking->query;
    struct gs_name_filter *ranges;
    int64_t period = GS_NONE;

    if (gs_name_filter_new(query, stacking->filter.range_pattern, NULL, GS_SCOPE_KINDS, &ranges,
                           err) ||
        (source != FLAME_CPU_EVENTS && gs_query_need(query, GS_PART_SAMPLES, err)))
        return -1;

    bool has_samples =
        source != FLAME_CPU_EVENTS && query->samples->events[GS_CPU_SAMPLE].header.row_count;

    if (has_samples && gs_samples_are_weighed(query->samples))
        return weigh_samples(stacking, ranges, 0, err);
    if (has_samples && in_time && find_period(query->samples, &period, err))
        return -1;
    if (has_samples && !in_time)
        stacking->tree->unit = GS_UNIT_SAMPLES;
    if (has_samples && (!in_time || period != GS_NONE))
        return weigh_samples(stacking, ranges, period, err);
    if (source != FLAME_CPU_SAMPLES && has_timed_events(query->trace))
        return weigh_events(stacking, ranges, err);
    return fail_without_cpu(query, has_samples ? FLAME_CPU_SAMPLES : source, err);
}
