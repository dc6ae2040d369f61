#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/tuple_set.h"
#include "query/common/scan.h"
#include "query/timeline_verbs.h"

enum {
    MOST_CELLS = 4 << 20
};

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

/* A bucket in which events start or end. The buckets between two cells all have the same content,
 * so a long event costs no more than a short one. */
struct cell {
    int64_t bucket;
    int64_t ns[GS_WORK_KIND_COUNT], count[GS_WORK_KIND_COUNT];
    int64_t passing[GS_WORK_KIND_COUNT]; /* events that go on past it: first the change, then the
                                            number */
    int64_t first_row;
};

struct worker {
    GS_WORKER_ALIGNED struct gs_tuple_set buckets;
    GS_VECTOR(struct cell) cells;
};

struct timeline {
    struct gs_query *query;
    struct gs_filter filter;
    int64_t anchor, width;
    int64_t devices; /* with work */
    struct worker *workers;
    atomic_bool is_too_fine;
    GS_VECTOR(struct cell) cells;
    int64_t row_count;
};

static struct cell *cell_at(struct timeline *timeline, struct worker *worker, int64_t bucket)
{
    int64_t number = gs_tuple_add(&worker->buckets, &bucket);

    if (number > MOST_CELLS)
        timeline->is_too_fine = true;
    if (number < 0 || number > MOST_CELLS ||
        ((size_t)number == worker->cells.count &&
         !gs_vector_push(&worker->cells, (struct cell){ bucket })))
        return NULL;
    return &worker->cells.items[number];
}

static bool add_piece(struct timeline *timeline, struct worker *worker, enum gs_kind kind,
                      int64_t bucket, int64_t ns, int64_t count, int64_t passing)
{
    struct cell *cell = cell_at(timeline, worker, bucket);

    if (cell) {
        cell->ns[kind] += ns;
        cell->count[kind] += count;
        cell->passing[kind] += passing;
    }
    return cell != NULL;
}

/* An event that goes on past its first bucket counts as filling each later one, so the last gets a
 * correction for the part that it leaves. */
static bool add_tail(struct timeline *timeline, struct worker *worker, enum gs_kind kind,
                     int64_t first, int64_t end)
{
    int64_t last = (end - 1 - timeline->anchor) / timeline->width;

    return add_piece(timeline, worker, kind, first, 0, 0, 1) &&
           add_piece(timeline, worker, kind, last,
                     end - timeline->anchor - last * timeline->width - timeline->width, 0, -1);
}

static bool add_block(void *user, size_t worker_index, const struct gs_selection *selection)
{
    struct timeline *timeline = user;
    struct worker *worker = &timeline->workers[worker_index];
    int64_t start[GS_BLOCK_ROWS], duration[GS_BLOCK_ROWS];

    worker->buckets.width = 1;
    gs_selection_read(selection, selection->table, GS_COL_START, start);
    gs_selection_read(selection, selection->table, GS_COL_DURATION, duration);
    gs_selection_clip(selection, start, duration);
    for (size_t i = 0, count = selection->count; i < count;) {
        int64_t bucket = (start[i] - timeline->anchor) / timeline->width, ns = 0;
        int64_t edge = timeline->anchor + bucket * timeline->width + timeline->width;
        size_t first = i;

        for (; i < count && start[i] < edge; i++) {
            int64_t end = start[i] + duration[i];

            ns += gs_min(end, edge) - start[i];
            if (GS_UNLIKELY(end > edge) &&
                !add_tail(timeline, worker, selection->kind, bucket, end))
                return false;
        }
        if (!add_piece(timeline, worker, selection->kind, bucket, ns, (int64_t)(i - first), 0))
            return false;
    }
    return true;
}

static int compare_cells(const void *a, const void *b)
{
    return gs_compare(((const struct cell *)a)->bucket, ((const struct cell *)b)->bucket);
}

static void join_equal_cells(struct timeline *timeline)
{
    struct cell *cells = timeline->cells.items;
    size_t kept = 0;

    gs_vector_sort(&timeline->cells, compare_cells);
    for (size_t i = 0; i < timeline->cells.count; i++) {
        if (!kept || cells[kept - 1].bucket != cells[i].bucket) {
            cells[kept++] = cells[i];
            continue;
        }
        for (enum gs_kind kind = 0; kind < GS_WORK_KIND_COUNT; kind++) {
            cells[kept - 1].ns[kind] += cells[i].ns[kind];
            cells[kept - 1].count[kind] += cells[i].count[kind];
            cells[kept - 1].passing[kind] += cells[i].passing[kind];
        }
    }
    timeline->cells.count = kept;
}

/* Numbers the rows: each cell is one, and so is each bucket after it that some event passes
 * through. */
static void number_rows(struct timeline *timeline)
{
    struct cell *cells = timeline->cells.items;

    for (size_t i = 0; i < timeline->cells.count; i++) {
        bool is_passed = false;

        for (enum gs_kind kind = 0; kind < GS_WORK_KIND_COUNT; kind++) {
            cells[i].passing[kind] += i ? cells[i - 1].passing[kind] : 0;
            is_passed |= cells[i].passing[kind] > 0;
        }
        cells[i].first_row = timeline->row_count;
        timeline->row_count +=
            is_passed && i + 1 < timeline->cells.count ? cells[i + 1].bucket - cells[i].bucket : 1;
    }
}

static int fill_cells(struct timeline *timeline, struct gs_error *err)
{
    const struct gs_context *context = timeline->query->context;

    timeline->workers = gs_worker_array(context, sizeof(*timeline->workers));
    if (!timeline->workers)
        return gs_fail_memory(err);

    int rc = gs_scan_events(timeline->query, &timeline->filter, add_block, timeline, err);

    for (struct worker *worker = timeline->workers; worker < timeline->workers + context->threads;
         worker++) {
        for (size_t i = 0; !rc && i < worker->cells.count; i++)
            rc = gs_vector_push(&timeline->cells, worker->cells.items[i]) ? 0 : gs_fail_memory(err);
        gs_vector_free(&worker->cells);
        gs_tuple_set_free(&worker->buckets);
    }
    free(timeline->workers);
    if (gs_query_keep(timeline->query, timeline->cells.items, err))
        return -1;
    join_equal_cells(timeline);
    if (timeline->is_too_fine || timeline->cells.count > MOST_CELLS) {
        gs_error_set(err, 0, "nsys.query.timeline-interval-too-small",
                     "events start or end in over %d buckets of this width", MOST_CELLS);
        return gs_hint(err, "Give a wider --interval, or a window with --from and --to.");
    }
    number_rows(timeline);
    return rc;
}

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
    const struct cell *cell = timeline->cells.items;

    for (size_t count = timeline->cells.count; count > 1; count -= count / 2)
        cell += cell[count / 2].first_row <= (int64_t)index ? count / 2 : 0;

    int64_t past = (int64_t)index - cell->first_row, ns[GS_WORK_KIND_COUNT],
            count[GS_WORK_KIND_COUNT];
    int64_t start = timeline->anchor + (cell->bucket + past) * timeline->width,
            end = start + timeline->width;
    const struct cell *before = past ? cell : cell > timeline->cells.items ? cell - 1 : NULL;
    int64_t total_ns = 0, total_count = 0;

    for (enum gs_kind kind = 0; kind < GS_WORK_KIND_COUNT; kind++) {
        int64_t entering = before ? before->passing[kind] : 0;

        ns[kind] = (int64_t)((uint64_t)entering * (uint64_t)timeline->width +
                             (uint64_t)(past ? 0 : cell->ns[kind]));
        count[kind] = entering + (past ? 0 : cell->count[kind]);
        total_ns += ns[kind];
        total_count += count[kind];
    }
    *(struct row *)item = (struct row){
        gs_arena_printf(scratch, "bucket|%" PRId64 "..%" PRId64, start, end),
        start,
        end,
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
        bar((double)total_ns / (double)timeline->width / (double)gs_max(timeline->devices, 1))
    };
}

static int parse(struct timeline *timeline, struct gs_error *err)
{
    const struct gs_trace *trace = timeline->query->trace;
    const char *interval = gs_call_text(timeline->query->call, "interval");

    if (!gs_parse_time(gs_slice_of(interval), &timeline->width) || timeline->width <= 0 ||
        timeline->width > GS_LONGEST_EVENT) {
        gs_error_set(err, 0, "nsys.command.invalid-interval",
                     "--interval '%s' is not a length between 1 ns and 100 days", interval);
        return gs_hint(err, "Write a length such as 10ms. The units are ns, us, ms and s.");
    }
    if (gs_filter_parse(timeline->query, GS_WORK_KINDS, &timeline->filter, err))
        return -1;
    for (size_t i = 0; i < trace->devices.count; i++)
        timeline->devices += trace->devices.items[i].work.start != GS_NONE &&
                             gs_device_passes(&timeline->filter, trace, &trace->devices.items[i]);
    timeline->anchor =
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
        fill_cells(timeline, err))
        return -1;
    data->interval_ns = timeline->width;
    data->total_matched = timeline->row_count;
    data->rows = (struct gs_list){ gs_min_size(limit, (size_t)timeline->row_count),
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

static const struct gs_flag interval_flag = { "interval", "TIME", "Width of a bucket, such as 10ms",
                                              .required = true };
static const struct gs_flag type_flag = { "type", "KINDS",
                                          "A comma list of kernel, memcpy, memset and graph",
                                          "all" };

static const struct gs_flag *const flags[] = { &interval_flag,        &type_flag,
                                               GS_LIMIT_FLAG("1000"), &gs_flag_nvtx,
                                               &gs_flag_any_thread,   &gs_flag_stream,
                                               GS_SCOPE_FLAGS,        NULL };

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
