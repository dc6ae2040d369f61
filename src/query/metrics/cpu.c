#include "query/metrics/cpu.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "query/common/ranking.h"

enum {
    TID_BITS = 24
};

struct bucket {
    int64_t t_start_ns, t_end_ns;
    const char *key, *agg;
    double value;
    int64_t samples, on_cpu_ns;
};

#define SCOPE(...) GS_FIELD(struct gs_cpu_scope, __VA_ARGS__)
static const struct gs_field scope_fields[] = {
    SCOPE(group_by, GS_TEXT, GS_ALWAYS, "What a row stands for"),
    SCOPE(cpu_filter, GS_INTEGER, GS_OPTIONAL, "The value of --cpu"),
    SCOPE(tid_filter, GS_INTEGER, GS_OPTIONAL, "The value of --tid"),
};
const struct gs_shape gs_cpu_scope_shape = GS_SHAPE(struct gs_cpu_scope, scope_fields);

#define BUCKET(...) GS_FIELD(struct bucket, __VA_ARGS__)
static const struct gs_field bucket_fields[] = {
    BUCKET(t_start_ns, GS_TIMESTAMP, GS_ALWAYS, "Start of the bucket"),
    BUCKET(t_end_ns, GS_TIMESTAMP, GS_ALWAYS, "End of the bucket"),
    BUCKET(key, GS_SYMBOL, GS_ALWAYS, "The key of the row that it is part of"),
    BUCKET(agg, GS_TEXT, GS_ALWAYS, "Always sum"),
    BUCKET(value, GS_REAL, GS_ALWAYS, "Samples; nanoseconds for cpu-sched, and in a recording"),
    BUCKET(samples, GS_QUANTITY, GS_ALWAYS, "Samples, or the quanta that reach the bucket"),
    BUCKET(on_cpu_ns, GS_DURATION, GS_UNLISTED, "The value, for cpu-sched"),
};
const struct gs_shape gs_cpu_bucket_shape = GS_SHAPE(struct bucket, bucket_fields);

int64_t gs_global_tid(const struct gs_trace *trace, const struct gs_lane *lane)
{
    if (lane->place.global_id != GS_NONE || lane->place.thread == GS_NONE)
        return lane->place.global_id;
    return (int64_t)((uint64_t)gs_or(gs_lane_process(trace, lane)->pid, 0) << TID_BITS |
                     (uint64_t)lane->place.thread);
}

static int parse_axis(const struct gs_metrics *metrics, const char *const *axes, size_t *axis,
                      const char **name, struct gs_error *err)
{
    struct gs_suggestion suggestion = { gs_slice_of(
        gs_call_text(metrics->query->call, "group-by")) };
    const char *choices = "";
    char code[sizeof(err->code)];

    for (*axis = 0; axes[*axis]; ++*axis) {
        *name = gs_arena_copy(metrics->query->arena, axes[*axis], strcspn(axes[*axis], ","));
        if (!*name || !choices)
            return gs_fail_memory(err);
        if (!suggestion.typed.data || gs_is_one_of(suggestion.typed, axes[*axis]))
            return 0;
        gs_suggestion_offer(&suggestion, *name);
        choices =
            gs_arena_printf(metrics->query->arena, "%s%s%s", choices, *axis ? ", " : "", *name);
    }
    snprintf(code, sizeof(code), "nsys.query.metrics-%s-unknown-group-by", metrics->type_name);
    gs_error_set(err, 0, code, "--type %s cannot group by '%s'", metrics->type_name,
                 suggestion.typed.data);
    gs_hint_choices(err, suggestion.best, choices ? choices : "");
    return -1;
}

/* Ranks are found when events are imported, so the samples part may lack them. */
static int64_t rank_of(const struct gs_trace *events, const struct gs_process *sampled)
{
    for (size_t i = 0; sampled->rank == GS_NONE && i < events->processes.count; i++) {
        const struct gs_process *process = &events->processes.items[i];

        if (process->pid == sampled->pid && process->host == sampled->host)
            return process->rank;
    }
    return sampled->rank;
}

int gs_cpu_scope_parse(const struct gs_metrics *metrics, const char *const *axes, size_t *axis,
                       struct gs_cpu_scope *scope, struct gs_error *err)
{
    struct gs_query *query = metrics->query;

    if (parse_axis(metrics, axes, axis, &scope->group_by, err) ||
        gs_query_need(query, GS_PART_SAMPLES, err))
        return -1;

    const struct gs_trace *samples = query->samples;
    bool *passes = gs_arena_new(query->arena, bool, samples->lanes.count + 1);
    int64_t tid = gs_call_integer(query->call, "tid");

    if (!passes)
        return gs_fail_memory(err);
    for (size_t i = 0; i < samples->lanes.count; i++) {
        const struct gs_lane *lane = &samples->lanes.items[i];
        struct gs_process process = *gs_lane_process(samples, lane);

        process.rank = rank_of(query->trace, &process);
        passes[i] =
            gs_process_passes(&metrics->filter, &process) &&
            (tid == GS_NONE || tid == lane->place.thread || tid == gs_global_tid(samples, lane));
    }
    scope->cpu_filter = gs_call_integer(query->call, "cpu");
    scope->tid_filter = tid;
    scope->lane_passes = passes;
    return 0;
}

const char *gs_numbered_key(struct gs_arena *arena, const char *prefix, int64_t number)
{
    return number == GS_NONE ? gs_arena_printf(arena, "%sunknown", prefix)
                             : gs_arena_printf(arena, "%s%" PRId64, prefix, number);
}

const char *gs_key_on_host(struct gs_metrics *metrics, const char *plain, int64_t host)
{
    return gs_metrics_unique_key(
        metrics, plain,
        plain ? gs_arena_printf(metrics->query->arena, "%s|host:%" PRId64, plain, host) : NULL);
}

int gs_cpu_buckets_add(struct gs_cpu_buckets *buckets, int64_t number, int64_t group, int64_t value,
                       struct gs_error *err)
{
    buckets->places.width = 2;

    int64_t cell = gs_tuple_add(&buckets->places, (int64_t[]){ number, group });

    if (cell >= GS_MOST_BUCKETS)
        return gs_buckets_refuse(err);
    if (cell < 0 || !gs_vector_extend(&buckets->cells, (size_t)cell + 1))
        return gs_fail_memory(err);
    buckets->cells.items[cell].value = gs_add_total(buckets->cells.items[cell].value, value);
    buckets->cells.items[cell].samples++;
    return 0;
}

int gs_cpu_buckets_list(const struct gs_metrics *metrics, const struct gs_cpu_buckets *buckets,
                        const char *const *keys, size_t key_count, struct gs_metrics_data *data,
                        struct gs_list *out, struct gs_error *err)
{
    const int64_t *key_ranks = gs_rank_texts(keys, key_count, metrics->query->arena);
    bool is_sched = metrics->type == GS_METRICS_SCHED;
    struct gs_ranking ranking = { 4, metrics->limit };

    if (!key_ranks)
        return gs_fail_memory(err);
    for (size_t i = 0; i < buckets->cells.count; i++) {
        const int64_t *place = gs_tuple_at(&buckets->places, i);

        if (keys[place[1]])
            gs_ranking_offer(&ranking,
                             (int64_t[]){ place[0], is_sched ? 0 : -buckets->cells.items[i].value,
                                          key_ranks[place[1]], (int64_t)i });
    }
    if (gs_ranking_finish(&ranking, metrics->query, err))
        return -1;

    struct bucket *rows = gs_shape_new(&gs_cpu_bucket_shape, ranking.count, metrics->query->arena);

    if (!rows)
        return gs_fail_memory(err);
    for (size_t i = 0; i < ranking.count; i++) {
        size_t number = (size_t)*gs_ranking_tail(&ranking, i, 1);
        const int64_t *place = gs_tuple_at(&buckets->places, number);
        struct gs_cpu_cell cell = buckets->cells.items[number];
        int64_t start = gs_bucket_start(metrics->buckets, place[0]);

        rows[i] = (struct bucket){ start,
                                   start + metrics->buckets.width,
                                   keys[place[1]],
                                   "sum",
                                   cell.value == GS_NONE ? NAN : (double)cell.value,
                                   cell.samples,
                                   is_sched ? cell.value : GS_NONE };
    }
    *out = (struct gs_list){ ranking.count, rows };
    data->count = (int64_t)ranking.count;
    data->total_matched = ranking.offered;
    metrics->query->result->series_path = "auxiliary.cpu_buckets";
    return 0;
}

void gs_cpu_buckets_free(struct gs_cpu_buckets *buckets)
{
    gs_tuple_set_free(&buckets->places);
    gs_vector_free(&buckets->cells);
}

void gs_cpu_add_view(const struct gs_metrics *metrics, const struct gs_metrics_data *data,
                     struct gs_list buckets, struct gs_view view)
{
    static const struct gs_view_column samples[] = {
        { "t_start_ns", "Start" }, { "samples", "Samples" }, { "key", "Key" }, { NULL }
    };
    static const struct gs_view_column quanta[] = {
        { "t_start_ns", "Start" }, { "key", "Key" }, { "on_cpu_ns", "On CPU" },
        { "samples", "Quanta" },   { NULL },
    };
    bool by_time = gs_metrics_are_bucketed(metrics);
    const char *cut = gs_query_footer(metrics->query, data->count, data->total_matched,
                                      by_time ? "buckets" : "rows");

    if (by_time)
        view = (struct gs_view){ GS_VIEW_TABLE, view.title, &gs_cpu_bucket_shape, buckets,
                                 metrics->type == GS_METRICS_SCHED ? quanta : samples };
    view.footer = cut;
    gs_result_add_view(metrics->query->result, view);
}
