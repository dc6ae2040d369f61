#include "query/slices/slices.h"

#include "base/text.h"
#include "query/common/traits.h"
#include "query/timeline_verbs.h"
#include "trace/range_walk.h"

struct data {
    const char *attribution, *view, *group_by, *name, *name_regex;
    int64_t count, total_matched;
    struct gs_list time_window_ns, rows;
};

#define DATA(...) GS_FIELD(struct data, __VA_ARGS__)
static const struct gs_field data_fields[] = {
    DATA(attribution, GS_TEXT, GS_ALWAYS, "How work is tied to ranges: correlation"),
    DATA(view, GS_TEXT, GS_ALWAYS, "instance or aggregate"),
    DATA(group_by, GS_TEXT, GS_OPTIONAL, "name or path"),
    DATA(name, GS_TEXT, GS_OPTIONAL, "The pattern of --name"),
    DATA(name_regex, GS_TEXT, GS_OPTIONAL, "The pattern of --name-regex"),
    GS_LIST_FIELDS(struct data),
    DATA(time_window_ns, GS_INTEGERS, GS_OPTIONAL, "Start and end of the window"),
    DATA(rows, GS_OBJECTS, GS_ALWAYS, "The ranges, or their groups", &gs_slice_row_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct data, data_fields);

static int parse_grouping(const struct gs_call *call, bool *by_path, struct gs_error *err)
{
    struct gs_slice word = gs_slice_of(gs_call_text(call, "group-by"));

    *by_path = gs_is_one_of(word, "path");
    if (!*by_path && !gs_is_one_of(word, "name")) {
        gs_error_set(err, 0, "nsys.command.invalid-group-by", "slices cannot group by '%s'",
                     word.data);
        gs_hint_choices(err, NULL, "name, path");
        return -1;
    }
    if (!*by_path || gs_call_has(call, "aggregate"))
        return 0;
    gs_error_set(err, 0, "nsys.command.slices-group-by-needs-aggregate",
                 "--group-by path needs --aggregate");
    return gs_hint(err, "Add --aggregate.");
}

int gs_slices_need_evidence(struct gs_query *query, struct gs_error *err)
{
    const struct gs_trace *trace = query->trace;

    if (gs_need_attribution(query, GS_SLICES_LACK_EVIDENCE, "slices", err))
        return -1;
    if (gs_trace_has(trace, GS_HAS_KERNELS) || gs_trace_has(trace, GS_HAS_MEMCPY) ||
        gs_trace_has(trace, GS_HAS_MEMSET) || gs_trace_has(trace, GS_HAS_GRAPH_TRACE))
        return gs_query_need(query, GS_PART_LAUNCHES, err);
    gs_error_set(err, 0, GS_SLICES_LACK_EVIDENCE, "slices needs GPU work, and %s has none",
                 query->input->source_path);
    return gs_hint(
        err, "Record the GPU's kernels too. For the ranges' own times, use stats --type nvtx,op.");
}

/* --device chooses among GPU work, and also leaves out the processes that lack that device. */
static bool *choose_processes(const struct gs_slices *slices)
{
    const struct gs_trace *trace = slices->query->trace;
    const struct gs_filter *filter = &slices->filter;
    bool *chosen = gs_arena_new(slices->query->arena, bool, trace->processes.count), any = false;

    for (size_t i = 0; chosen && filter->device != GS_NONE && i < trace->devices.count; i++) {
        if (gs_device_passes(filter, trace, &trace->devices.items[i]))
            any = chosen[trace->devices.items[i].process] = true;
    }
    for (size_t i = 0; chosen && !any && i < trace->processes.count; i++)
        chosen[i] = gs_process_passes(filter, &trace->processes.items[i]);
    return chosen;
}

static bool is_in_step(const struct gs_slices *slices, int64_t position)
{
    const struct gs_query *query = slices->query;

    return !slices->filter.step ||
           gs_event_trait(query, gs_scope_at(query->trace, query->links, position),
                          GS_TRAIT_STEP) == *slices->filter.step;
}

int gs_slices_choose(struct gs_slices *slices, const bool *label_passes, struct gs_error *err)
{
    const struct gs_trace *trace = slices->query->trace;
    const bool *processes = choose_processes(slices);
    struct gs_name_filter *names;
    struct gs_range_walk walk;
    bool ok = processes != NULL;

    if (gs_name_filter_parse(slices->query, GS_OWNING_KINDS, &names, err))
        return -1;
    gs_range_walk_begin(&walk, &slices->query->links->scopes, slices->filter.from,
                        slices->filter.to);
    for (; ok && gs_range_walk_reached(&walk, INT64_MAX); gs_range_walk_next(&walk)) {
        int64_t label = walk.label[walk.at], position = gs_range_walk_position(&walk);

        if ((!label_passes || label_passes[label]) &&
            gs_in_window(&slices->filter, walk.start[walk.at], gs_range_walk_end(&walk)) &&
            processes[trace->lanes.items[walk.lane[walk.at]].place.process] &&
            !(gs_trace_label(trace, label)->flags & GS_LABEL_MARK) &&
            gs_name_filter_passes_in(names, walk.ranges, position, label) &&
            is_in_step(slices, position))
            ok = gs_vector_push(&slices->ranges, (struct gs_owned_work){ position });
    }
    if (gs_query_keep(slices->query, slices->ranges.items, err))
        return -1;
    return ok ? 0 : gs_fail_memory(err);
}

static const struct gs_view_column *columns_for(bool aggregate, bool by_path)
{
    static const struct gs_view_column instance[] = {
        { "row_id", "Row" },
        { "name", "Range" },
        { "cpu.start_ns", "Start" },
        { "cpu.duration_ns", "On host" },
        { "attributed_total_ns", "GPU sum" },
        { "attributed_kernel_count", "Kernels" },
        { "unfinished", "Unfinished" },
        { "rank", "Rank" },
        { "process_id", "Process" },
        { "attributed_kernel_ns", "In kernels" },
        { "attributed_memcpy_ns", "In copies" },
        { NULL },
    };
#define GROUP_COLUMNS                                                                      \
    { "rank", "Rank" }, { "process_id", "Process" }, { "attributed_total_ns", "GPU sum" }, \
        { "instances", "Ranges" }, { "p50_ns", "Median" }, { "p99_ns", "p99" },            \
        { "unfinished_instances", "Unfinished" },                                          \
    {                                                                                      \
        NULL                                                                               \
    }
    static const struct gs_view_column named[] = { { "name", "Range" }, GROUP_COLUMNS };
    static const struct gs_view_column pathed[] = { { "path", "Range" }, GROUP_COLUMNS };

    return !aggregate ? instance : by_path ? pathed : named;
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    struct data *data = gs_shape_new(&data_shape, 1, &result->arena);
    struct gs_slices *slices = gs_arena_new(&result->arena, struct gs_slices, 1);
    bool aggregate = gs_call_has(call, "aggregate"), by_path;

    if (!data || !slices)
        return gs_fail_memory(err);
    if (gs_query_open(call, result, &slices->query, err) || parse_grouping(call, &by_path, err) ||
        gs_query_limit(slices->query, &slices->ranking.limit, err) ||
        gs_filter_parse(slices->query, GS_WORK_KINDS, &slices->filter, err) ||
        gs_slices_need_evidence(slices->query, err) || gs_slices_choose(slices, NULL, err) ||
        (aggregate ? gs_slice_aggregates(slices, by_path, err) : gs_slice_instances(slices, err)))
        return -1;
    *data = (struct data){
        .attribution = "correlation",
        .view = aggregate ? "aggregate" : "instance",
        .group_by = !aggregate ? NULL
                    : by_path  ? "path"
                               : "name",
        .name = gs_call_text(call, "name"),
        .name_regex = gs_call_text(call, "name-regex"),
        .count = (int64_t)slices->rows.count,
        .total_matched = slices->ranking.offered,
        .time_window_ns = gs_filter_window(&slices->filter, &result->arena),
        .rows = slices->rows,
    };
    result->data = data;
    gs_result_add_view(
        result, (struct gs_view){ GS_VIEW_TABLE,
                                  "GPU work by the ranges that launched it, nested ranges included",
                                  &gs_slice_row_shape, data->rows, columns_for(aggregate, by_path),
                                  gs_query_footer(slices->query, data->count, data->total_matched,
                                                  aggregate ? "groups" : "ranges") });
    return gs_filter_report(slices->query, &slices->filter, data->total_matched, err);
}

static const struct gs_flag aggregate_flag = { "aggregate", NULL,
                                               "Give a row for each name, not for each range" };
static const struct gs_flag group_flag = { "group-by", "AXIS", "With --aggregate: name or path",
                                           "name" };
static const struct gs_flag sort_flag = {
    "sort", "KEYS",
    "A comma list of start, cpu_duration, attributed_kernel, attributed_total and name; with "
    "--aggregate, of total, instances, p50, p99, name and path"
};

static const struct gs_flag *const flags[] = {
    &gs_flag_name,    &gs_flag_name_regex,  &aggregate_flag,     &group_flag,
    &sort_flag,       GS_LIMIT_FLAG("100"), &gs_flag_any_thread, &gs_flag_step,
    &gs_flag_is_comm, &gs_flag_stream,      GS_SCOPE_FLAGS,      NULL
};

static const struct gs_example examples[] = {
    { "GPU time of each phase of the program", "slices trace.sqlite --aggregate --group-by path" },
    { "The five ranges that launched the most kernel time",
      "slices trace.sqlite --sort attributed_kernel --limit 5" },
    { NULL },
};

const struct gs_verb gs_verb_slices = {
    .name = "slices",
    .command = "nsys.slices",
    .summary = "Ranges and operators with the GPU work that they launched",
    .description =
        "Work belongs to the ranges around its launching call, on that call's thread, "
        "however late it runs. A range that touches the window is listed with all its "
        "work. --step chooses among the ranges; --device, --stream and --is-comm among the work.",
    .input = "TRACE",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .run = run,
};
