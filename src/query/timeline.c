#include <math.h>

#include "query/common/time_sums.h"
#include "query/timeline_verbs.h"

struct row {
    const char *key;
    int64_t start_ns, end_ns, total_ns, kernel_ns, memcpy_ns, memset_ns, graph_ns;
    int64_t count, kernel_count, memcpy_count, memset_count, graph_count;
    const char *bar;
};

struct data {
    int64_t interval_ns, count, total_matched;
    struct gs_list time_window_ns;
    const char *nvtx_scope;
    struct gs_list rows;
};

#define ROW(member, type, help) GS_FIELD(struct row, member, type, GS_ALWAYS, help)
static const struct gs_field row_fields[] = {
    ROW(key, GS_TEXT, "Identifies the row"),
    ROW(start_ns, GS_TIMESTAMP, "Start of the bucket"),
    ROW(end_ns, GS_TIMESTAMP, "End of the bucket"),
    ROW(total_ns, GS_DURATION, "Sum of the GPU work inside it, which can pass its width"),
    ROW(kernel_ns, GS_DURATION, "The kernels' part"),
    ROW(memcpy_ns, GS_DURATION, "The copies' part"),
    ROW(memset_ns, GS_DURATION, "The memsets' part"),
    ROW(graph_ns, GS_DURATION, "The whole-graph replays' part"),
    ROW(count, GS_QUANTITY, "Events that reach it"),
    ROW(kernel_count, GS_QUANTITY, "Kernels among them"),
    ROW(memcpy_count, GS_QUANTITY, "Copies among them"),
    ROW(memset_count, GS_QUANTITY, "Memsets among them"),
    ROW(graph_count, GS_QUANTITY, "Whole-graph replays among them"),
    GS_FIELD(struct row, bar, GS_TEXT, GS_UNLISTED, "total_ns against the width on every device"),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

#define DATA(...) GS_FIELD(struct data, __VA_ARGS__)
static const struct gs_field data_fields[] = {
    DATA(interval_ns, GS_DURATION, GS_ALWAYS, "Width of a bucket"),
    GS_LIST_FIELDS(struct data),
    DATA(time_window_ns, GS_INTEGERS, GS_OPTIONAL, "Start and end of the window"),
    DATA(nvtx_scope, GS_TEXT, GS_OPTIONAL, "The pattern of --nvtx"),
    DATA(rows, GS_OBJECTS, GS_ALWAYS, "The buckets that are not empty, in time order", &row_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct data, data_fields);

struct timeline {
    struct gs_query *query;
    struct gs_filter filter;
    struct gs_time_sums buckets;
    int64_t devices; /* with work */
};

static const char *bar(double load)
{
    static const char full[] = "####################";
    enum {
        STEPS = sizeof(full) - 1
    };
    size_t steps = load >= 1 ? STEPS : (size_t)lround(fmax(load, 0) * STEPS);

    return steps ? full + STEPS - steps : ".";
}

static void fetch_row(const void *source, size_t index, void *item, struct gs_arena *scratch)
{
    const struct timeline *timeline = source;
    struct gs_bucket_sums bucket;
    const int64_t *ns = bucket.ns, *count = bucket.count;
    int64_t total_ns = 0, total_count = 0;

    gs_time_sums_get(&timeline->buckets, index, &bucket, scratch);
    for (enum gs_kind kind = 0; kind < GS_WORK_KIND_COUNT; kind++) {
        total_ns += ns[kind];
        total_count += count[kind];
    }
    *(struct row *)item = (struct row){ bucket.key,
                                        bucket.start,
                                        bucket.end,
                                        total_ns,
                                        ns[GS_KERNEL],
                                        ns[GS_MEMCPY],
                                        ns[GS_MEMSET],
                                        ns[GS_GRAPH],
                                        total_count,
                                        count[GS_KERNEL],
                                        count[GS_MEMCPY],
                                        count[GS_MEMSET],
                                        count[GS_GRAPH],
                                        bar((double)total_ns / (double)timeline->buckets.width /
                                            (double)gs_max(timeline->devices, 1)) };
}

static int parse(struct timeline *timeline, struct gs_error *err)
{
    const struct gs_trace *trace = timeline->query->trace;

    if (gs_time_sums_parse_width(timeline->query->call, &timeline->buckets.width, err) ||
        gs_filter_parse(timeline->query, GS_WORK_KINDS, &timeline->filter, err) ||
        gs_filter_parse_names_and_lengths(timeline->query, &timeline->filter, err))
        return -1;
    for (size_t i = 0; i < trace->devices.count; i++)
        timeline->devices += trace->devices.items[i].work.start != GS_NONE &&
                             gs_device_passes(&timeline->filter, trace, &trace->devices.items[i]);
    timeline->buckets.series_count = GS_WORK_KIND_COUNT;
    timeline->buckets.anchor =
        timeline->filter.has_window ? timeline->filter.from : timeline->query->span.start;
    return 0;
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    static const struct gs_view_column columns[] = {
        { "start_ns", "Start" },       { "total_ns", "GPU sum" },     { "bar", "Load" },
        { "count", "Events" },         { "kernel_ns", "In kernels" }, { "memcpy_ns", "In copies" },
        { "memset_ns", "In memsets" }, { "graph_ns", "In graphs" },   { NULL },
    };
    struct data *data = gs_shape_new(&data_shape, 1, &result->arena);
    struct timeline *timeline = gs_arena_new(&result->arena, struct timeline, 1);
    size_t limit;

    if (!data || !timeline)
        return gs_fail_memory(err);
    if (gs_query_open(call, result, &timeline->query, err) ||
        gs_query_limit(timeline->query, &limit, err) || parse(timeline, err) ||
        gs_time_sums_fill(timeline->query, &timeline->filter, &timeline->buckets, err))
        return -1;
    data->interval_ns = timeline->buckets.width;
    data->total_matched = timeline->buckets.count;
    data->rows = (struct gs_list){ gs_min_size(limit, (size_t)timeline->buckets.count),
                                   .fetch = fetch_row, .source = timeline };
    data->count = (int64_t)data->rows.count;
    data->time_window_ns = gs_filter_window(&timeline->filter, &result->arena);
    data->nvtx_scope = timeline->filter.range_pattern;
    result->data = data;
    gs_result_add_view(result, (struct gs_view){ GS_VIEW_TABLE,
                                                 "GPU work by time; empty buckets are left out",
                                                 &row_shape, data->rows, columns,
                                                 gs_query_footer(timeline->query, data->count,
                                                                 data->total_matched, "buckets") });
    return gs_filter_report(timeline->query, &timeline->filter, GS_NONE, err);
}

static const struct gs_flag type_flag = { "type", "KINDS",
                                          "A comma list of kernel, memcpy, memset and graph",
                                          "all" };

static const struct gs_flag *const flags[] = { &gs_flag_interval,
                                               &type_flag,
                                               GS_LIMIT_FLAG("1000"),
                                               &gs_flag_nvtx,
                                               &gs_flag_any_thread,
                                               &gs_flag_name,
                                               &gs_flag_name_regex,
                                               &gs_flag_duration,
                                               &gs_flag_step,
                                               &gs_flag_is_comm,
                                               &gs_flag_stream,
                                               GS_SCOPE_FLAGS,
                                               NULL };

static const struct gs_example examples[] = {
    { "GPU work in each 100 ms", "timeline trace.sqlite --interval 100ms" },
    { "Copies in the first 20 ms, finely",
      "timeline trace.sqlite --interval 500us --type memcpy --from 0s --to 20ms" },
    { NULL },
};

const struct gs_verb gs_verb_timeline = {
    .name = "timeline",
    .command = "nsys.timeline",
    .summary = "GPU work over time, in buckets of one width",
    .description = "Cuts GPU work to the window and then to buckets, which start at the window's "
                   "start or the trace's. An event counts in every bucket that it reaches. Times "
                   "are sums, so overlapping work can pass a bucket's width.",
    .input = "TRACE",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .run = run,
};
