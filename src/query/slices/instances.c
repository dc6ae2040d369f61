/* `slices`, a row for each range. */
#include "query/common/event_ref.h"
#include "query/common/keys.h"
#include "query/slices/slices.h"

struct gs_slice_cpu {
    int64_t global_tid, start_ns, end_ns, duration_ns, nesting_depth;
};

struct stream_row {
    int64_t process_id, device_id, stream_id, start_ns, end_ns;
    int64_t kernel_ns, memcpy_ns, memset_ns, graph_ns;
    int64_t kernel_count, memcpy_count, memset_count, graph_count;
};

#define CPU(...) GS_FIELD(struct gs_slice_cpu, __VA_ARGS__)
static const struct gs_field cpu_fields[] = {
    CPU(global_tid, GS_INTEGER, GS_ALWAYS, "Packed machine, process and thread"),
    CPU(start_ns, GS_TIMESTAMP, GS_ALWAYS, "Start"),
    CPU(end_ns, GS_TIMESTAMP, GS_ALWAYS, "End"),
    CPU(duration_ns, GS_DURATION, GS_ALWAYS, "Length"),
    CPU(nesting_depth, GS_INTEGER, GS_OPTIONAL, "Ranges around it"),
};
static const struct gs_shape cpu_shape = GS_SHAPE(struct gs_slice_cpu, cpu_fields);

#define STREAM(member, type, help) GS_FIELD(struct stream_row, member, type, GS_ALWAYS, help)
static const struct gs_field stream_fields[] = {
    STREAM(process_id, GS_INTEGER, "Process"),
    STREAM(device_id, GS_INTEGER, "Device ordinal"),
    STREAM(stream_id, GS_INTEGER, "Stream"),
    STREAM(start_ns, GS_TIMESTAMP, "First start of the work"),
    STREAM(end_ns, GS_TIMESTAMP, "Last end of the work"),
    STREAM(kernel_ns, GS_DURATION, "Sum of the kernels"),
    STREAM(memcpy_ns, GS_DURATION, "Sum of the copies"),
    STREAM(memset_ns, GS_DURATION, "Sum of the memsets"),
    STREAM(graph_ns, GS_DURATION, "Sum of the whole-graph replays"),
    STREAM(kernel_count, GS_QUANTITY, "Kernels"),
    STREAM(memcpy_count, GS_QUANTITY, "Copies"),
    STREAM(memset_count, GS_QUANTITY, "Memsets"),
    STREAM(graph_count, GS_QUANTITY, "Whole-graph replays"),
};
static const struct gs_shape stream_shape = GS_SHAPE(struct stream_row, stream_fields);

#define ROW(member, type, ...) GS_FIELD(struct gs_slice_row, member, type, GS_OPTIONAL, __VA_ARGS__)
static const struct gs_field row_fields[] = {
    GS_KEY_FIELDS(struct gs_slice_row),
    GS_FIELD(struct gs_slice_row, process_id, GS_INTEGER, GS_ALWAYS, "Process"),
    GS_RANK_FIELD(struct gs_slice_row),
    ROW(row_id, GS_TEXT, "The range"),
    ROW(name, GS_SYMBOL, "Name"),
    ROW(path, GS_SYMBOL, "Names from the outermost range down"),
    ROW(unfinished, GS_BOOLEAN, "It has no end, and is drawn to the trace's or its thread's"),
    ROW(cpu, GS_OBJECT, "The range on its thread", &cpu_shape),
    ROW(gpu_attributed, GS_OBJECTS, "Its work on each stream", &stream_shape),
    ROW(attributed_kernel_ns, GS_DURATION, "Sum of its kernels"),
    ROW(attributed_memcpy_ns, GS_DURATION, "Sum of its copies"),
    ROW(attributed_memset_ns, GS_DURATION, "Sum of its memsets"),
    ROW(attributed_graph_ns, GS_DURATION, "Sum of its whole-graph replays"),
    ROW(attributed_kernel_count, GS_QUANTITY, "Kernels"),
    ROW(attributed_memcpy_count, GS_QUANTITY, "Copies"),
    ROW(attributed_memset_count, GS_QUANTITY, "Memsets"),
    ROW(attributed_graph_count, GS_QUANTITY, "Whole-graph replays"),
    ROW(instances, GS_QUANTITY, "Ranges in the group"),
    ROW(unfinished_instances, GS_QUANTITY, "Those with no end, which the percentiles leave out"),
    ROW(attributed_total_ns, GS_DURATION, "Sum of all the GPU work"),
    ROW(p50_ns, GS_REAL_DURATION, "Median of the ranges' GPU work, interpolated"),
    ROW(p99_ns, GS_REAL_DURATION, "99th percentile of the same"),
};
const struct gs_shape gs_slice_row_shape = GS_SHAPE(struct gs_slice_row, row_fields);

enum {
    BY_START,
    BY_DURATION,
    BY_KERNEL,
    BY_TOTAL,
    BY_NAME
};

static const struct gs_sort_option sort_options[] = {
    [BY_START] = { "start,time,cpu_start" },
    [BY_DURATION] = { "cpu_duration,cpu_dur,duration,dur", true },
    [BY_KERNEL] = { "attributed_kernel,kernel,kernel_ns", true },
    [BY_TOTAL] = { "attributed_total,attributed,total", true },
    [BY_NAME] = { "name" },
    { NULL },
};

static int compare_positions(const void *a, const void *b)
{
    return gs_compare(((const struct gs_owned_work *)a)->range,
                      ((const struct gs_owned_work *)b)->range);
}

static void fill_work(const struct gs_trace *trace, const struct gs_stream_work *first,
                      struct gs_slice_row *row, struct gs_arena *arena)
{
    int64_t ns[GS_WORK_KIND_COUNT] = { 0 }, count[GS_WORK_KIND_COUNT] = { 0 };
    size_t stream_count = 0;

    for (const struct gs_stream_work *work = first; work; work = work->next)
        stream_count++;

    struct stream_row *streams = gs_shape_new(&stream_shape, stream_count, arena);
    size_t left = stream_count;

    for (const struct gs_stream_work *work = first; streams && work; work = work->next) {
        const struct gs_stream *stream = &trace->streams.items[work->stream];
        const struct gs_device *device = &trace->devices.items[stream->device];

        streams[--left] = (struct stream_row){ trace->processes.items[device->process].pid,
                                               device->ordinal,
                                               stream->id,
                                               work->span.start,
                                               work->span.end,
                                               work->ns[GS_KERNEL],
                                               work->ns[GS_MEMCPY],
                                               work->ns[GS_MEMSET],
                                               work->ns[GS_GRAPH],
                                               work->count[GS_KERNEL],
                                               work->count[GS_MEMCPY],
                                               work->count[GS_MEMSET],
                                               work->count[GS_GRAPH] };
        for (enum gs_kind kind = 0; kind < GS_WORK_KIND_COUNT; kind++) {
            ns[kind] += work->ns[kind];
            count[kind] += work->count[kind];
        }
    }
    row->gpu_attributed = (struct gs_list){ stream_count, streams };
    row->attributed_kernel_ns = ns[GS_KERNEL];
    row->attributed_memcpy_ns = ns[GS_MEMCPY];
    row->attributed_memset_ns = ns[GS_MEMSET];
    row->attributed_graph_ns = ns[GS_GRAPH];
    row->attributed_total_ns = ns[GS_KERNEL] + ns[GS_MEMCPY] + ns[GS_MEMSET] + ns[GS_GRAPH];
    row->attributed_kernel_count = count[GS_KERNEL];
    row->attributed_memcpy_count = count[GS_MEMCPY];
    row->attributed_memset_count = count[GS_MEMSET];
    row->attributed_graph_count = count[GS_GRAPH];
}

static void fill_keys(const struct gs_query *query, struct gs_event range, struct gs_slice_row *row,
                      struct gs_arena *arena)
{
    struct gs_keys keys = { 0 };

    gs_keys_text(&keys, "", "slice");
    gs_keys_process(&keys, query->trace, gs_event_lane(query->trace, range)->place.process,
                    GS_NONE);
    gs_buffer_printf(&keys.key, "|%s", row->name ? row->name : "");
    gs_buffer_printf(&keys.stable, "|%s",
                     gs_label_name(query->trace, gs_event_get(range, GS_COL_LABEL)));
    gs_key_add_number(&keys.key, "@", gs_event_get(range, GS_COL_START));
    gs_key_add_number(&keys.stable, "#",
                      gs_link_get(query->trace, query->links, range, GS_COL_OCCURRENCE));
    gs_keys_finish(&keys, arena, &row->key, &row->stable_key);
}

static void fetch_row(const void *source, size_t index, void *item, struct gs_arena *scratch)
{
    const struct gs_slices *slices = source;
    const struct gs_query *query = slices->query;
    const struct gs_trace *trace = query->trace;
    struct gs_owned_work wanted = { *gs_ranking_tail(&slices->ranking, index, 1) };
    const struct gs_owned_work *work = bsearch(&wanted, slices->ranges.items, slices->ranges.count,
                                               sizeof(wanted), compare_positions);
    struct gs_event range = gs_scope_at(trace, query->links, wanted.range);
    const struct gs_lane *lane = gs_event_lane(trace, range);
    struct gs_slice_cpu *cpu = gs_arena_new(scratch, struct gs_slice_cpu, 1);
    struct gs_slice_row *row = item;

    if (!cpu || !work)
        return;
    *cpu = (struct gs_slice_cpu){ lane->place.global_id, gs_event_get(range, GS_COL_START),
                                  gs_event_end(range), gs_event_get(range, GS_COL_DURATION),
                                  gs_link_get(trace, query->links, range, GS_COL_DEPTH) };
    row->process_id = gs_lane_process(trace, lane)->pid;
    row->rank = gs_lane_process(trace, lane)->rank;
    row->row_id = gs_event_row_id(scratch, query->trace, range);
    row->name = gs_event_name(trace, range, scratch);
    row->unfinished = gs_event_label(trace, range)->flags & GS_LABEL_UNFINISHED ? 1 : GS_NONE;
    row->cpu = cpu;
    fill_keys(query, range, row, scratch);
    fill_work(trace, work->streams, row, scratch);
}

static int rank(struct gs_slices *slices, const struct gs_sort *sort, struct gs_error *err)
{
    const struct gs_query *query = slices->query;
    const struct gs_table *table = &query->links->scopes;
    const int64_t *name_ranks =
        gs_sort_uses(sort, BY_NAME) ? gs_rank_labels(query->trace, query->arena) : NULL;
    struct gs_cursor starts = gs_cursor_on(table, GS_COL_START),
                     durations = gs_cursor_on(table, GS_COL_DURATION);
    struct gs_cursor labels = gs_cursor_on(table, GS_COL_LABEL),
                     source_rows = gs_cursor_on(table, GS_COL_ROW);

    slices->ranking.width = sort->count + 3;
    for (size_t i = 0; i < slices->ranges.count; i++) {
        const struct gs_owned_work *work = &slices->ranges.items[i];
        int64_t values[] = { gs_cursor_get(&starts, work->range),
                             gs_cursor_get(&durations, work->range), work->kernel_ns,
                             work->total_ns,
                             name_ranks ? name_ranks[gs_cursor_get(&labels, work->range)] : 0 };
        int64_t record[GS_MOST_RANKED_VALUES], *rest = gs_sort_values(sort, values, record);

        *rest++ = values[BY_START];
        *rest++ = gs_sort_tie(sort, gs_cursor_get(&source_rows, work->range));
        *rest = work->range;
        gs_ranking_offer(&slices->ranking, record);
    }
    return gs_ranking_finish(&slices->ranking, query, err);
}

int gs_slice_instances(struct gs_slices *slices, struct gs_error *err)
{
    const struct gs_query *query = slices->query;
    struct gs_sort sort;

    if (gs_sort_parse(query, sort_options, &sort, err))
        return -1;
    if ((gs_sort_uses(&sort, BY_KERNEL) || gs_sort_uses(&sort, BY_TOTAL)) &&
        gs_total_owned_work(query, &slices->filter, slices->ranges.items, slices->ranges.count,
                            err))
        return -1;
    if (rank(slices, &sort, err))
        return -1;
    /* Only the ranges that are shown need their work stream by stream. */
    slices->ranges.count = slices->ranking.count;
    for (size_t i = 0; i < slices->ranges.count; i++)
        slices->ranges.items[i] =
            (struct gs_owned_work){ *gs_ranking_tail(&slices->ranking, i, 1) };
    gs_vector_sort(&slices->ranges, compare_positions);
    slices->rows = (struct gs_list){ slices->ranking.count, .fetch = fetch_row, .source = slices };
    return gs_detail_owned_work(query, &slices->filter, slices->ranges.items, slices->ranges.count,
                                err);
}
