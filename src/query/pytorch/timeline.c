#include "query/common/time_sums.h"
#include "query/pytorch/dialect.h"

struct row {
    const char *key;
    int64_t start_ns, end_ns, cpu_ns, gpu_ns, comm_ns, gpu_comm_ns, event_count;
    struct gs_list by_type_ns;
};

#define ROW(member, type, help) GS_FIELD(struct row, member, type, GS_ALWAYS, help)
static const struct gs_field row_fields[] = {
    ROW(key, GS_TEXT, "Identifies the row"),
    ROW(start_ns, GS_TIMESTAMP, "Start of the bucket"),
    ROW(end_ns, GS_TIMESTAMP, "End of the bucket"),
    ROW(cpu_ns, GS_DURATION, "Sum of the host's events inside it; nested ones each count"),
    ROW(gpu_ns, GS_DURATION, "Sum of the GPU work inside it"),
    ROW(comm_ns, GS_DURATION, "The part of both that is communication"),
    ROW(gpu_comm_ns, GS_DURATION, "The part of gpu_ns that is"),
    ROW(event_count, GS_QUANTITY, "Events that reach it"),
    ROW(by_type_ns, GS_MEMBERS, "The sum of each type that reaches it"),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

static const struct gs_field auxiliary_fields[] = {
    GS_TORCH_SCOPE_FIELDS,
    GS_TORCH_AUXILIARY(interval_ns, GS_DURATION, GS_ALWAYS, "Width of a bucket"),
};
static const struct gs_shape auxiliary_shape =
    GS_SHAPE(struct gs_torch_auxiliary, auxiliary_fields);

static const struct gs_field data_fields[] = {
    GS_TORCH_DATA_FIELDS("The buckets that are not empty, in time order", &row_shape,
                         &auxiliary_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct gs_torch_data, data_fields);

struct timeline {
    struct gs_time_sums buckets;
    /* By type, then by whether it is communication. 0 if no label is both, else a series plus one.
     */
    uint8_t series[GS_TORCH_TYPE_COUNT][2];
};

_Static_assert(2 * GS_TORCH_TYPE_COUNT <= GS_MOST_SERIES, "each pair can have a series");

/* NULL when memory runs out. */
static const uint8_t *number_series(const struct gs_torch *torch, struct timeline *timeline)
{
    const struct gs_query *query = torch->query;
    uint8_t *series_of_label = gs_arena_new(query->arena, uint8_t, query->trace->label_count);

    for (size_t label = 0; series_of_label && label < query->trace->label_count; label++) {
        if (torch->type_of_label[label] == GS_TORCH_TYPE_COUNT)
            continue;

        bool is_comm = query->traits->comm_of_label[label] != GS_NOT_COMM;
        uint8_t *series = &timeline->series[torch->type_of_label[label]][is_comm];

        if (!*series)
            *series = (uint8_t)++timeline->buckets.series_count;
        series_of_label[label] = *series - 1;
    }
    return series_of_label;
}

static void fetch_row(const void *source, size_t index, void *item, struct gs_arena *scratch)
{
    const struct timeline *timeline = source;
    struct gs_member *by_type = gs_arena_new(scratch, struct gs_member, GS_TORCH_TYPE_COUNT);
    struct row *row = item;
    struct gs_bucket_sums bucket;

    gs_time_sums_get(&timeline->buckets, index, &bucket, scratch);
    *row = (struct row){ bucket.key, bucket.start, bucket.end, .by_type_ns.items = by_type };
    for (enum gs_torch_type type = 0; by_type && type < GS_TORCH_TYPE_COUNT; type++) {
        size_t other = timeline->series[type][false], comm = timeline->series[type][true];
        int64_t comm_ns = comm ? bucket.ns[comm - 1] : 0;
        int64_t ns = comm_ns + (other ? bucket.ns[other - 1] : 0);
        int64_t count = (comm ? bucket.count[comm - 1] : 0) + (other ? bucket.count[other - 1] : 0);
        bool is_work = GS_KIND(gs_torch_types[type].kind) & GS_WORK_KINDS;

        *(is_work ? &row->gpu_ns : &row->cpu_ns) += ns;
        row->comm_ns += comm_ns;
        row->gpu_comm_ns += is_work ? comm_ns : 0;
        row->event_count += count;
        if (count)
            by_type[row->by_type_ns.count++] =
                (struct gs_member){ gs_torch_types[type].name, GS_INTEGER, ns };
    }
}

static int answer(struct gs_torch *torch, struct gs_error *err)
{
    static const struct gs_view_column columns[] = {
        { "start_ns", "Start" },  { "gpu_ns", "GPU sum" },     { "gpu_comm_ns", "In collectives" },
        { "cpu_ns", "Host sum" }, { "event_count", "Events" }, { NULL },
    };
    const struct gs_query *query = torch->query;
    struct timeline *timeline = gs_arena_new(query->arena, struct timeline, 1);
    size_t limit;

    if (!timeline || !(timeline->buckets.series_of_label = number_series(torch, timeline)))
        return gs_fail_memory(err);

    struct gs_time_sums *buckets = &timeline->buckets;

    buckets->anchor = query->span.start;
    if (gs_query_limit(query, &limit, err) ||
        gs_time_sums_parse_width(query->call, &buckets->width, err) ||
        gs_time_sums_fill(query, &torch->filter, buckets, err))
        return -1;

    struct gs_list rows = { gs_min_size(limit, (size_t)buckets->count), .fetch = fetch_row,
                            .source = timeline };
    struct gs_view table = { GS_VIEW_TABLE, "Events by time; empty buckets are left out",
                             &row_shape, rows, columns };

    return gs_torch_answer(torch, table, buckets->count, "buckets",
                           (struct gs_torch_auxiliary){ .interval_ns = buckets->width }, err);
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    return gs_torch_run(call, result, answer, err);
}

static const struct gs_flag *const flags[] = { &gs_flag_interval, GS_LIMIT_FLAG("1000"),
                                               GS_TORCH_EVENT_FLAGS, NULL };

static const struct gs_example examples[] = {
    { "Host, GPU and communication time in each 10 ms",
      "pytorch timeline trace.json --interval 10ms" },
    { NULL },
};

const struct gs_verb gs_verb_pytorch_timeline = {
    .name = "pytorch timeline",
    .command = "pytorch.timeline",
    .summary = "Host, GPU and communication time, in buckets of one width",
    .description = "Cuts events to the window and then to buckets, which count from the trace's "
                   "start. Times are sums, so nested and overlapping events can pass a bucket's "
                   "width.",
    .input = "TRACE",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .run = run,
};
