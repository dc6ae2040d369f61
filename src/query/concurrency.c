#include "query/common/keys.h"
#include "query/common/work_sweep.h"
#include "query/timeline_verbs.h"
#include "trace/open_ranges.h"

struct measures {
    int64_t sum_busy_ns, union_busy_ns, overlap_ns, max_concurrency;
};

struct stream_row {
    int64_t stream_id;
    struct measures measures;
};

struct compute_vs_copy {
    int64_t compute_union_ns, copy_union_ns, compute_copy_overlap_ns;
};

struct row {
    const char *key, *stable_key;
    int64_t process_id, rank, device_id, gpu_id;
    struct measures measures;
    int64_t span_ns;
    double utilization;
    const struct compute_vs_copy *compute_vs_copy;
    struct gs_list streams;
};

struct data {
    int64_t count, total_matched;
    struct gs_list time_window_ns, rows;
};

#define MEASURE(member, type, help) GS_FIELD(struct measures, member, type, GS_ALWAYS, help)
static const struct gs_field measures_fields[] = {
    MEASURE(sum_busy_ns, GS_DURATION, "Sum of the work's durations"),
    MEASURE(union_busy_ns, GS_DURATION, "Time with any work running"),
    MEASURE(overlap_ns, GS_DURATION, "The sum less the union; time three deep counts twice"),
    MEASURE(max_concurrency, GS_QUANTITY, "Most events running at once"),
};
static const struct gs_shape measures_shape = GS_SHAPE(struct measures, measures_fields);

static const struct gs_field stream_fields[] = {
    GS_FIELD(struct stream_row, stream_id, GS_INTEGER, GS_ALWAYS, "Stream"),
    GS_FIELD(struct stream_row, measures, GS_INLINE, GS_ALWAYS, "Of the stream", &measures_shape),
};
static const struct gs_shape stream_shape = GS_SHAPE(struct stream_row, stream_fields);

#define VERSUS(member, help) GS_FIELD(struct compute_vs_copy, member, GS_DURATION, GS_ALWAYS, help)
static const struct gs_field versus_fields[] = {
    VERSUS(compute_union_ns, "Time with a kernel or graph running"),
    VERSUS(copy_union_ns, "Time with a copy or memset running"),
    VERSUS(compute_copy_overlap_ns, "Time with both"),
};
static const struct gs_shape versus_shape = GS_SHAPE(struct compute_vs_copy, versus_fields);

#define ROW(...) GS_FIELD(struct row, __VA_ARGS__)
static const struct gs_field row_fields[] = {
    GS_KEY_FIELDS(struct row),
    ROW(process_id, GS_INTEGER, GS_ALWAYS, "Process"),
    GS_RANK_FIELD(struct row),
    ROW(device_id, GS_INTEGER, GS_ALWAYS, "Device ordinal"),
    ROW(gpu_id, GS_INTEGER, GS_OPTIONAL, "The physical GPU, where the trace tells"),
    ROW(measures, GS_INLINE, GS_ALWAYS, "Of the device", &measures_shape),
    ROW(span_ns, GS_DURATION, GS_ALWAYS, "From the first start to the last end"),
    ROW(utilization, GS_RATIO, GS_ALWAYS, "union_busy_ns over span_ns"),
    ROW(compute_vs_copy, GS_OBJECT, GS_ALWAYS, "How far copies hide behind compute", &versus_shape),
    ROW(streams, GS_OBJECTS, GS_ALWAYS, "Each stream with work", &stream_shape),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

static const struct gs_field data_fields[] = {
    GS_LIST_FIELDS(struct data),
    GS_FIELD(struct data, time_window_ns, GS_INTEGERS, GS_OPTIONAL, "Start and end of the window"),
    GS_FIELD(struct data, rows, GS_OBJECTS, GS_ALWAYS, "Each process's devices with work",
             &row_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct data, data_fields);

/* A stream or a device within one slice. */
struct track {
    struct gs_cover all, by_class[2]; /* compute, then copies; for devices */
    int64_t first_start;
    size_t deepest;
    gs_open_ranges running; /* empty while the one event that ends at `all.edge` is all there is */
};

struct job {
    const struct gs_trace *trace;
    const struct gs_filter *filter;
    struct gs_span slices[GS_MOST_SLICES];
    size_t slice_count, track_count;
    struct track *tracks; /* for each slice: the streams, then the devices */
};

struct sweep {
    const struct job *job;
    struct gs_span slice;
    struct track *streams, *devices;
    bool failed;
};

static bool deepen(struct track *track, int64_t start, int64_t end)
{
    gs_open_ranges *running = &track->running;

    if (!running->count && !gs_open_ranges_push(running, (struct gs_open_range){ track->all.edge }))
        return false;
    while (running->items[0].end <= start)
        gs_open_ranges_pop(running);
    track->deepest = gs_max_size(track->deepest, running->count + 1);
    return gs_open_ranges_push(running, (struct gs_open_range){ end });
}

static inline bool add_to(struct track *track, int64_t start, int64_t end)
{
    if (start < track->all.edge) {
        if (!deepen(track, start, end))
            return false;
    } else {
        track->running.count = 0;
    }
    gs_cover_add(&track->all, start, end);
    return true;
}

static void add_run(void *user, const struct gs_work_run *run)
{
    struct sweep *sweep = user;
    bool is_copy = run->kind == GS_MEMCPY || run->kind == GS_MEMSET;

    for (size_t i = run->first; i < run->end; i++) {
        const struct gs_lane *lane = &sweep->job->trace->lanes.items[run->lane[i]];
        int64_t start = gs_max(run->start[i], sweep->slice.start);
        int64_t end = gs_min(run->start[i] + run->duration[i], sweep->slice.end);

        if (end <= start || !gs_lane_passes(sweep->job->filter, run->lane[i]))
            continue;

        struct track *device = &sweep->devices[lane->device_index];

        device->first_start = gs_min(device->first_start, start);
        gs_cover_add(&device->by_class[is_copy], start, end);
        if (!add_to(&sweep->streams[lane->stream_index], start, end) || !add_to(device, start, end))
            sweep->failed = true;
    }
}

static int sweep_slice(void *user, size_t task, size_t worker, struct gs_error *err)
{
    const struct job *job = user;
    struct track *tracks = job->tracks + task * job->track_count;
    struct sweep sweep = { job, job->slices[task], tracks, tracks + job->trace->streams.count };
    struct gs_cover empty = { sweep.slice.start };

    (void)worker;
    for (size_t i = 0; i < job->track_count; i++)
        tracks[i] = (struct track){ empty, { empty, empty }, INT64_MAX, 1 };
    gs_sweep_work(job->trace, sweep.slice, add_run, &sweep);
    for (size_t i = 0; i < job->track_count; i++)
        gs_vector_free(&tracks[i].running);
    return sweep.failed ? gs_fail_memory(err) : 0;
}

static struct track over_slices(const struct job *job, size_t index)
{
    struct track whole = { .first_start = INT64_MAX };

    for (size_t slice = 0; slice < job->slice_count; slice++) {
        const struct track *part = &job->tracks[slice * job->track_count + index];

        if (!part->all.sum)
            continue;
        whole.all = (struct gs_cover){ part->all.edge, whole.all.covered + part->all.covered,
                                       whole.all.sum + part->all.sum };
        whole.by_class[0].covered += part->by_class[0].covered;
        whole.by_class[1].covered += part->by_class[1].covered;
        whole.first_start = gs_min(whole.first_start, part->first_start);
        whole.deepest = gs_max_size(whole.deepest, part->deepest);
    }
    return whole;
}

static struct measures measures_of(const struct track *track)
{
    return (struct measures){ track->all.sum, track->all.covered,
                              track->all.sum - track->all.covered, (int64_t)track->deepest };
}

static struct gs_list stream_rows(const struct job *job, size_t device, struct gs_arena *arena)
{
    const struct gs_trace *trace = job->trace;
    size_t first = 0, end, count = 0;

    while (trace->streams.items[first].device != (int64_t)device)
        first++;
    for (end = first;
         end < trace->streams.count && trace->streams.items[end].device == (int64_t)device;)
        end++;

    struct stream_row *rows = gs_shape_new(&stream_shape, end - first, arena);

    for (size_t i = first; rows && i < end; i++) {
        struct track stream = over_slices(job, i);

        if (stream.all.sum)
            rows[count++] = (struct stream_row){ trace->streams.items[i].id, measures_of(&stream) };
    }
    return (struct gs_list){ count, rows };
}

static void fill_row(const struct job *job, size_t index, const struct track *track,
                     struct row *row, struct gs_arena *arena)
{
    const struct gs_trace *trace = job->trace;
    const struct gs_device *device = &trace->devices.items[index];
    struct compute_vs_copy *versus = gs_arena_new(arena, struct compute_vs_copy, 1);
    int64_t compute = track->by_class[0].covered, copy = track->by_class[1].covered;
    struct gs_keys keys = { 0 };

    gs_keys_text(&keys, "", "concurrency");
    gs_keys_process(&keys, trace, device->process, device->ordinal);
    gs_keys_finish(&keys, arena, &row->key, &row->stable_key);
    row->rank = trace->processes.items[device->process].rank;
    row->process_id = trace->processes.items[device->process].pid;
    row->device_id = device->ordinal;
    row->gpu_id = gs_device_gpu_id(trace, device);
    row->measures = measures_of(track);
    row->span_ns = track->all.edge - track->first_start;
    row->utilization = (double)track->all.covered / (double)row->span_ns;
    if (versus)
        *versus = (struct compute_vs_copy){ compute, copy, compute + copy - track->all.covered };
    row->compute_vs_copy = versus;
    row->streams = stream_rows(job, index, arena);
}

static void add_views(const struct gs_query *query, const struct data *data)
{
    static const struct gs_view_column device_columns[] = {
        { "rank", "Rank" },
        { "process_id", "Process" },
        { "device_id", "Device" },
        { "union_busy_ns", "Busy" },
        { "utilization", "Share" },
        { "sum_busy_ns", "Sum" },
        { "overlap_ns", "Overlap" },
        { "max_concurrency", "At once" },
        { "compute_vs_copy.compute_union_ns", "Compute" },
        { "compute_vs_copy.copy_union_ns", "Copy" },
        { "compute_vs_copy.compute_copy_overlap_ns", "Both" },

        { NULL },
    };
    static const struct gs_view_column stream_columns[] = {
        { "stream_id", "Stream" },   { "union_busy_ns", "Busy" },      { "sum_busy_ns", "Sum" },
        { "overlap_ns", "Overlap" }, { "max_concurrency", "At once" }, { NULL },
    };
    const struct row *rows = data->rows.items;

    gs_result_add_view(
        query->result,
        (struct gs_view){ GS_VIEW_TABLE,
                          "Devices; the share is of the time from their first work to their last",
                          &row_shape, data->rows, device_columns,
                          gs_query_footer(query, data->count, data->total_matched, "devices") });
    for (size_t i = 0; i < data->rows.count; i++) {
        struct gs_buffer title = { 0 };

        gs_buffer_add_text(&title, "Streams");
        if (rows[i].device_id != GS_NONE && rows[i].process_id != GS_NONE)
            gs_buffer_printf(&title, " of device %lld in process %lld",
                             (long long)rows[i].device_id, (long long)rows[i].process_id);
        if (rows[i].rank != GS_NONE)
            gs_buffer_printf(&title, ", rank %lld", (long long)rows[i].rank);
        gs_result_add_view(query->result,
                           (struct gs_view){ GS_VIEW_TABLE, gs_buffer_finish(&title, query->arena),
                                             &stream_shape, rows[i].streams, stream_columns });
    }
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    struct data *data = gs_shape_new(&data_shape, 1, &result->arena);
    struct gs_query *query;
    struct gs_filter filter;
    size_t limit;

    if (gs_query_open(call, result, &query, err) || gs_query_limit(query, &limit, err) ||
        gs_filter_parse(query, GS_WORK_KINDS, &filter, err))
        return -1;

    const struct gs_trace *trace = query->trace;
    struct job job = { trace, &filter, .track_count = trace->streams.count + trace->devices.count };
    struct row *rows = gs_shape_new(&row_shape, trace->devices.count, query->arena);

    job.slice_count = gs_slice_work(trace, &filter, job.slices);
    job.track_count++; /* an unused one keeps the slices of two workers off one cache line */
    job.tracks = gs_arena_new(query->arena, struct track, job.slice_count * job.track_count);
    if (!data || !rows || !job.tracks)
        return gs_fail_memory(err);
    if (gs_parallel_for(query->context, NULL, job.slice_count, sweep_slice, &job, err))
        return -1;
    data->total_matched = 0;
    data->rows.items = rows;
    for (size_t i = 0; i < trace->devices.count; i++) {
        struct track device = over_slices(&job, trace->streams.count + i);

        if (device.all.sum && (size_t)data->total_matched++ < limit)
            fill_row(&job, i, &device, &rows[data->rows.count++], query->arena);
    }
    data->count = (int64_t)data->rows.count;
    data->time_window_ns = gs_filter_window(&filter, query->arena);
    result->data = data;
    add_views(query, data);
    return gs_filter_report(query, &filter, data->total_matched, err);
}

static const struct gs_flag *const flags[] = { GS_LIMIT_FLAG("100"), GS_SCOPE_FLAGS, NULL };

static const struct gs_example examples[] = {
    { "Overlap on every device", "concurrency trace.sqlite" },
    { "The same for the first 100 ms", "concurrency trace.sqlite --from 0s --to 100ms" },
    { NULL },
};

const struct gs_verb gs_verb_concurrency = {
    .name = "concurrency",
    .command = "nsys.concurrency",
    .summary = "How far GPU work overlaps, by device and stream",
    .description = "Compares the sum of GPU work with the time that any was running, and tells how "
                   "much copying was hidden behind compute. Work is cut to the window.",
    .input = "TRACE",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .run = run,
};
