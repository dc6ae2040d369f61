/* Ranks the kernels of the drawn tracks, by name or one by one, and gives the first a colour. */

#include "base/text.h"
#include "query/common/event_ref.h"
#include "query/common/scan.h"
#include "query/viz/figure.h"

/* Highlights are warm or dark, to stand out from the kinds of work. All print well on white. */
const char *const gs_viz_colors[GS_VIZ_COLORS] = {
    "#5b8fc9", "#62b58a", "#b3c45a", "#9a8fd1", /* kernel, memcpy, memset, graph */
    "#e8730c", "#c2185b", "#6a2c91", "#b58900", "#00695c", "#8d4b2b", "#1a237e", "#d32f2f",
};

/* The kernels of one name, or one kernel. Durations are cut to the window. */
struct candidate {
    int64_t scores[3]; /* by metric */
    int64_t label, position;
    const char *name;
};

typedef GS_VECTOR(struct candidate) candidates;

struct worker {
    GS_WORKER_ALIGNED candidates by_label;
    gs_viz_bars longest;
    int64_t least_kept_ns;
};

struct job {
    struct gs_viz_figure *figure;
    struct worker *workers;
    size_t most_instances;
    candidates names;
    gs_viz_bars longest;
    int64_t *name_of_label; /* the first label with its name, plus one; 0 if it was not met */
    int64_t totals[3];
};

static void add_scores(int64_t *sum, const int64_t *scores)
{
    sum[GS_VIZ_BY_TOTAL] += scores[GS_VIZ_BY_TOTAL];
    sum[GS_VIZ_BY_COUNT] += scores[GS_VIZ_BY_COUNT];
    sum[GS_VIZ_BY_LONGEST] = gs_max(sum[GS_VIZ_BY_LONGEST], scores[GS_VIZ_BY_LONGEST]);
}

static bool offer_instance(struct worker *worker, size_t most, struct gs_viz_bar kernel)
{
    if (!gs_vector_push(&worker->longest, kernel))
        return false;
    if (worker->longest.count / 4 >= most) {
        gs_viz_keep_longest(&worker->longest, most);
        kernel = worker->longest.items[most - 1];
        worker->least_kept_ns = kernel.span.end - kernel.span.start + 1; /* earlier ones win ties */
    }
    return true;
}

static bool add_block(void *user, size_t worker_index, const struct gs_selection *selection)
{
    const struct job *job = user;
    struct worker *worker = &job->workers[worker_index];
    int64_t start[GS_BLOCK_ROWS], duration[GS_BLOCK_ROWS], label[GS_BLOCK_ROWS];

    gs_selection_read(selection, selection->table, GS_COL_START, start);
    gs_selection_read(selection, selection->table, GS_COL_DURATION, duration);
    gs_selection_read(selection, selection->table, GS_COL_LABEL, label);
    gs_selection_clip(selection, start, duration);
    for (size_t i = 0; i < selection->count; i++) {
        if (!gs_vector_extend(&worker->by_label, (size_t)label[i] + 1))
            return false;
        add_scores(worker->by_label.items[label[i]].scores,
                   (int64_t[]){ duration[i], 1, duration[i] });
        /* With no start, equal kernels go by their position, which is the order of time. */
        if (job->most_instances && duration[i] >= worker->least_kept_ns &&
            !offer_instance(
                worker, job->most_instances,
                (struct gs_viz_bar){ 0, { 0, duration[i] }, gs_selection_position(selection, i) }))
            return false;
    }
    return true;
}

/* Several labels can have one name, which is then one string. */
static bool add_label(struct job *job, struct gs_tuple_set *names, int64_t label,
                      const int64_t *scores)
{
    const struct gs_trace *trace = job->figure->query->trace;
    int64_t number = gs_tuple_add(names, &gs_trace_label(trace, label)->name);

    if (number < 0 || !gs_vector_extend(&job->names, (size_t)number + 1))
        return false;

    struct candidate *name = &job->names.items[number];

    if (!name->name)
        *name = (struct candidate){ { 0 }, label, GS_NONE, gs_label_name(trace, label) };
    job->name_of_label[label] = name->label + 1;
    add_scores(name->scores, scores);
    add_scores(job->totals, scores);
    return true;
}

static bool merge_workers(struct job *job)
{
    const struct gs_query *query = job->figure->query;
    struct worker *end = job->workers + query->context->threads;
    struct gs_tuple_set names = { .width = 1 };
    bool ok = true;

    for (size_t label = 0; label < query->trace->label_count; label++) {
        for (const struct worker *worker = job->workers; ok && worker < end; worker++) {
            if (label < worker->by_label.count &&
                worker->by_label.items[label].scores[GS_VIZ_BY_COUNT])
                ok = add_label(job, &names, (int64_t)label, worker->by_label.items[label].scores);
        }
    }
    for (struct worker *worker = job->workers; worker < end; worker++) {
        for (size_t i = 0; ok && i < worker->longest.count; i++)
            ok = gs_vector_push(&job->longest, worker->longest.items[i]);
        gs_vector_free(&worker->longest);
        gs_vector_free(&worker->by_label);
    }
    gs_tuple_set_free(&names);
    gs_viz_keep_longest(&job->longest, job->most_instances);
    return ok;
}

static int scan(struct job *job, struct gs_error *err)
{
    const struct gs_query *query = job->figure->query;
    const struct gs_viz_track *tracks = job->figure->tracks.items;
    struct gs_filter filter = job->figure->filter;
    bool *passes = gs_arena_new(query->arena, bool, query->trace->lanes.count + 1);

    job->workers = passes ? gs_worker_array(query->context, sizeof(*job->workers)) : NULL;
    if (!job->workers)
        return gs_fail_memory(err);
    for (size_t i = 0; i < query->trace->lanes.count; i++) {
        const struct gs_lane *lane = &query->trace->lanes.items[i];

        passes[i] = lane->stream_index != GS_NONE &&
                    (tracks[lane->stream_index].is_drawn ||
                     tracks[gs_viz_summary_track(query->trace, lane->device_index)].is_drawn);
    }
    filter.kinds = GS_KIND(GS_KERNEL);
    filter.lane_passes = passes;

    int rc = gs_scan_events(query, &filter, add_block, job, err);

    if (!merge_workers(job) && !rc)
        rc = gs_fail_memory(err);
    free(job->workers);
    return rc;
}

static int compare_names(const void *a, const void *b, void *metric)
{
    const struct candidate *left = a, *right = b;
    enum gs_viz_metric by = *(const enum gs_viz_metric *)metric;
    int order = gs_compare(right->scores[by], left->scores[by]);

    return order ? order : strcmp(left->name, right->name);
}

static struct candidate instance_at(const struct job *job, size_t index)
{
    const struct gs_trace *trace = job->figure->query->trace;
    const struct gs_viz_bar *kernel = &job->longest.items[index];
    int64_t label = gs_table_get(&trace->events[GS_KERNEL], kernel->position, GS_COL_LABEL);

    return (struct candidate){ { kernel->span.end, 1, kernel->span.end },
                               label,
                               kernel->position,
                               gs_label_name(trace, label) };
}

static bool add_highlight(const struct job *job, size_t spec, size_t index, struct candidate chosen)
{
    static const char *const metrics[] = { "total_duration_ns", "instance_count",
                                           "max_duration_ns" };
    struct gs_viz_figure *figure = job->figure;
    const struct gs_query *query = figure->query;
    const struct gs_viz_ranking *ranking = &figure->request.rankings[spec];
    const char *scope = ranking->by_instance ? "instance" : "name";
    const char *label =
        gs_trace_string(query->trace, gs_trace_label(query->trace, chosen.label)->short_name);
    int64_t number = (int64_t)figure->highlights.count;
    struct gs_viz_highlight highlight = {
        .key = gs_arena_printf(query->arena, "kernel-highlight|%s|spec:%zu|rank:%zu", scope, spec,
                               index + 1),
        .rank = (int64_t)index + 1,
        .color = gs_viz_colors[gs_viz_kernel_color(number)],
        .label = label ? label : chosen.name,
        .full_name = chosen.name,
        .scope = scope,
        .metric = metrics[ranking->metric],
        .score = chosen.scores[ranking->metric],
        .score_total =
            ranking->metric == GS_VIZ_BY_LONGEST ? GS_NONE : job->totals[ranking->metric],
        .total_duration_ns = chosen.scores[GS_VIZ_BY_TOTAL],
        .instance_count = chosen.scores[GS_VIZ_BY_COUNT],
        .max_duration_ns = chosen.scores[GS_VIZ_BY_LONGEST],
        .position = chosen.position,
    };

    if (ranking->by_instance) {
        highlight.row_id = gs_event_row_id(query->arena, query->trace,
                                           gs_event_at(query->trace, GS_KERNEL, chosen.position));
        if (!gs_tuple_map_at(&figure->kernel_highlights, &chosen.position, number))
            return false;
    } else if (!figure->label_highlights[chosen.label]) {
        figure->label_highlights[chosen.label] = (int32_t)number + 1;
    }
    return gs_vector_push(&figure->highlights, highlight);
}

static bool apply_ranking(struct job *job, size_t spec)
{
    struct gs_viz_ranking *ranking = &job->figure->request.rankings[spec];
    size_t count = ranking->by_instance ? job->longest.count : job->names.count;

    if (!ranking->by_instance && count)
        qsort_r(job->names.items, count, sizeof(*job->names.items), compare_names,
                &ranking->metric);
    for (size_t i = 0; i < gs_min_size(count, (size_t)ranking->top); i++) {
        if (!add_highlight(job, spec, i,
                           ranking->by_instance ? instance_at(job, i) : job->names.items[i]))
            return false;
    }
    return true;
}

int gs_viz_rank_kernels(struct gs_viz_figure *figure, struct gs_error *err)
{
    const struct gs_viz_request *request = &figure->request;
    size_t labels = figure->query->trace->label_count;
    struct job job = { figure };

    if (!request->ranking_count)
        return 0;
    figure->kernel_highlights.keys.width = 1;
    figure->label_highlights = gs_arena_new(figure->query->arena, int32_t, labels + 1);
    job.name_of_label = gs_arena_new(figure->query->arena, int64_t, labels + 1);
    if (!figure->label_highlights || !job.name_of_label)
        return gs_fail_memory(err);
    for (size_t i = 0; i < request->ranking_count; i++) {
        if (request->rankings[i].by_instance)
            job.most_instances = gs_max_size(job.most_instances, (size_t)request->rankings[i].top);
    }

    int rc = scan(&job, err);

    for (size_t i = 0; !rc && i < request->ranking_count; i++)
        rc = apply_ranking(&job, i) ? 0 : gs_fail_memory(err);
    for (size_t i = 0; i < labels; i++) {
        if (job.name_of_label[i])
            figure->label_highlights[i] = figure->label_highlights[job.name_of_label[i] - 1];
    }
    gs_vector_free(&job.names);
    gs_vector_free(&job.longest);
    return rc;
}

int64_t gs_viz_highlight_of(const struct gs_viz_figure *figure, int64_t position, int64_t label)
{
    int64_t known = gs_tuple_find_fixed(&figure->kernel_highlights.keys, &position, 1);

    if (known >= 0)
        return figure->kernel_highlights.values.items[known];
    return figure->label_highlights ? figure->label_highlights[label] - 1 : -1;
}
