/* The rows of `gaps`: the gaps, and the use of each stream and device. */
#include <math.h>

#include "query/common/event_ref.h"
#include "query/common/keys.h"
#include "query/gaps/gaps.h"

struct neighbour {
    const char *row_id, *name;
    int64_t timestamp_ns, stream_id, process_id;
};

struct gap_row {
    const char *key, *stable_key;
    int64_t process_id, rank, device_id, stream_id;
    int64_t start_ns, end_ns, duration_ns;
    const struct neighbour *prev, *next;
};

struct stream_row {
    const char *key, *stable_key;
    int64_t process_id, rank, device_id, stream_id;
    int64_t busy_ns, union_busy_ns, span_ns;
    double busy_ratio;
};

struct device_row {
    const char *key, *stable_key;
    int64_t process_id, rank, device_id, gpu_id;
    const char *gpu_name;
    int64_t shared;
    int64_t busy_ns, idle_ns, leading_idle_ns, trailing_idle_ns, span_ns;
    double busy_ratio;
};

#define NEIGHBOUR(member, type, help) GS_FIELD(struct neighbour, member, type, GS_ALWAYS, help)
static const struct gs_field neighbour_fields[] = {
    NEIGHBOUR(row_id, GS_TEXT, "The event"),
    NEIGHBOUR(name, GS_SYMBOL, "Its name"),
    NEIGHBOUR(timestamp_ns, GS_TIMESTAMP, "The edge of the gap that it touches"),
    NEIGHBOUR(stream_id, GS_INTEGER, "Its stream"),
    NEIGHBOUR(process_id, GS_INTEGER, "Its process"),
};
static const struct gs_shape neighbour_shape = GS_SHAPE(struct neighbour, neighbour_fields);

#define GAP(...) GS_FIELD(struct gap_row, __VA_ARGS__)
static const struct gs_field gap_fields[] = {
    GS_KEY_FIELDS(struct gap_row),
    GAP(process_id, GS_INTEGER, GS_OPTIONAL, "Process"),
    GS_RANK_FIELD(struct gap_row),
    GAP(device_id, GS_INTEGER, GS_OPTIONAL, "Device ordinal"),
    GAP(stream_id, GS_INTEGER, GS_OPTIONAL, "Stream"),
    GAP(start_ns, GS_TIMESTAMP, GS_ALWAYS, "Start, which may lie before the window"),
    GAP(end_ns, GS_TIMESTAMP, GS_ALWAYS, "End, which may lie after the window"),
    GAP(duration_ns, GS_DURATION, GS_ALWAYS, "Length"),
    GAP(prev, GS_OBJECT, GS_ALWAYS, "The work that ended last before it", &neighbour_shape),
    GAP(next, GS_OBJECT, GS_ALWAYS, "The work that closed it", &neighbour_shape),
};
const struct gs_shape gs_gap_row_shape = GS_SHAPE(struct gap_row, gap_fields);

const struct gs_view_column gs_gap_columns[] = {
    { "duration_ns", "Idle" },        { "start_ns", "Start" },
    { "device_id", "Device" },        { "stream_id", "Stream" },
    { "prev.name", "Previous work" }, { "next.name", "Next work" },
    { "next.row_id", "Next row" },    { "rank", "Rank" },
    { "process_id", "Process" },      { NULL },
};

#define STREAM(member, type, help) GS_FIELD(struct stream_row, member, type, GS_ALWAYS, help)
static const struct gs_field stream_fields[] = {
    GS_KEY_FIELDS(struct stream_row),
    STREAM(process_id, GS_INTEGER, "Process"),
    GS_RANK_FIELD(struct stream_row),
    STREAM(device_id, GS_INTEGER, "Device ordinal"),
    STREAM(stream_id, GS_INTEGER, "Stream"),
    STREAM(busy_ns, GS_DURATION, "Sum of its work's durations, cut to the window"),
    STREAM(union_busy_ns, GS_DURATION, "Time with any of that work running"),
    STREAM(span_ns, GS_DURATION, "The window, or the trace's span"),
    STREAM(busy_ratio, GS_RATIO, "union_busy_ns over span_ns"),
};
const struct gs_shape gs_stream_use_shape = GS_SHAPE(struct stream_row, stream_fields);

#define DEVICE(member, type, help) GS_FIELD(struct device_row, member, type, GS_ALWAYS, help)
static const struct gs_field device_fields[] = {
    GS_KEY_FIELDS(struct device_row),
    DEVICE(process_id, GS_INTEGER, "Process"),
    GS_RANK_FIELD(struct device_row),
    DEVICE(device_id, GS_INTEGER, "Device ordinal"),
    DEVICE(gpu_id, GS_INTEGER, "The physical GPU; null if the trace does not tell"),
    DEVICE(gpu_name, GS_SYMBOL, "Its model"),
    GS_FIELD(struct device_row, shared, GS_BOOLEAN, GS_OPTIONAL,
             "Other processes' work on this GPU is included"),
    DEVICE(busy_ns, GS_DURATION, "Time with any work running"),
    DEVICE(idle_ns, GS_DURATION, "The rest of span_ns; null if damage may hide work"),
    DEVICE(leading_idle_ns, GS_DURATION,
           "The part of that before the GPU's first work in the trace"),
    DEVICE(trailing_idle_ns, GS_DURATION, "The part after its last"),
    DEVICE(span_ns, GS_DURATION, "The trace's span, cut to the window"),
    DEVICE(busy_ratio, GS_RATIO, "busy_ns over span_ns"),
};
const struct gs_shape gs_device_use_shape = GS_SHAPE(struct device_row, device_fields);

const struct gs_view_column gs_device_use_columns[] = {
    { "device_id", "Device" },
    { "rank", "Rank" },
    { "process_id", "Process" },
    { "busy_ns", "Busy" },
    { "busy_ratio", "Share" },
    { "idle_ns", "Idle" },
    { "leading_idle_ns", "At start" },
    { "trailing_idle_ns", "At end" },
    { "shared", "Shared" },
    { "gpu_name", "GPU" },
    { NULL },
};

static const struct neighbour *neighbour_of(const struct gs_trace *trace, int64_t packed,
                                            int64_t edge, struct gs_arena *arena)
{
    struct neighbour *neighbour = gs_arena_new(arena, struct neighbour, 1);
    struct gs_event event = gs_gap_event(trace, packed);
    const struct gs_lane *lane = gs_event_lane(trace, event);

    if (neighbour)
        *neighbour = (struct neighbour){ gs_event_row_id(arena, trace, event),
                                         gs_event_name(trace, event, arena), edge,
                                         lane->place.stream, gs_lane_process(trace, lane)->pid };
    return neighbour;
}

static struct gs_keys device_keys(const struct gs_trace *trace, const char *prefix, int64_t index,
                                  int64_t *pid, int64_t *rank, int64_t *ordinal)
{
    struct gs_keys keys = { 0 };

    gs_keys_text(&keys, "", prefix);
    if (index == GS_NONE)
        return keys;

    const struct gs_device *device = &trace->devices.items[index];

    *rank = trace->processes.items[device->process].rank;
    *pid = trace->processes.items[device->process].pid;
    *ordinal = device->ordinal;
    gs_keys_process(&keys, trace, device->process, device->ordinal);
    return keys;
}

static void fetch_gap(const void *source, size_t index, void *item, struct gs_arena *scratch)
{
    const struct gs_gap_search *search = source;
    const struct gs_trace *trace = search->query->trace;
    const struct gs_gap *gap =
        (const struct gs_gap *)gs_ranking_tail(&search->ranking, index, GS_GAP_VALUES);
    struct gap_row *row = item;
    struct gs_keys keys =
        device_keys(trace, "gap", gap->device, &row->process_id, &row->rank, &row->device_id);

    if (gap->stream != GS_NONE)
        row->stream_id = trace->streams.items[gap->stream].id;
    gs_keys_number(&keys, "stream:", row->stream_id);
    gs_keys_number(&keys, "@", gap->start);
    gs_keys_finish(&keys, scratch, &row->key, &row->stable_key);
    row->start_ns = gap->start;
    row->end_ns = gap->end;
    row->duration_ns = gap->end - gap->start;
    row->prev = neighbour_of(trace, gap->previous, gap->start, scratch);
    row->next = neighbour_of(trace, gap->next, gap->end, scratch);
}

struct gs_list gs_gap_rows(const struct gs_gap_search *search)
{
    return (struct gs_list){ search->ranking.count, .fetch = fetch_gap, .source = search };
}

static struct gs_span observed(const struct gs_gap_search *search)
{
    return search->filter.has_window ? (struct gs_span){ search->filter.from, search->filter.to }
                                     : search->query->span;
}

static double ratio(int64_t part, int64_t whole)
{
    return whole > 0 ? (double)part / (double)whole : NAN;
}

struct gs_list gs_stream_use_rows(const struct gs_gap_search *search)
{
    const struct gs_trace *trace = search->query->trace;
    const struct gs_filter *filter = &search->filter;
    struct gs_arena *arena = search->query->arena;
    struct stream_row *rows = gs_shape_new(&gs_stream_use_shape, trace->streams.count, arena),
                      *row = rows;

    for (size_t i = 0; rows && i < trace->streams.count; i++) {
        const struct gs_stream *stream = &trace->streams.items[i];

        if (stream->work.start == GS_NONE || stream->id != gs_or(filter->stream, stream->id) ||
            !gs_device_passes(filter, trace, &trace->devices.items[stream->device]) ||
            (filter->has_window && !search->streams[i].sum))
            continue;

        struct gs_keys keys = device_keys(trace, "stream", stream->device, &row->process_id,
                                          &row->rank, &row->device_id);

        gs_keys_number(&keys, "stream:", stream->id);
        gs_keys_finish(&keys, arena, &row->key, &row->stable_key);
        row->stream_id = stream->id;
        row->busy_ns = search->streams[i].sum;
        row->union_busy_ns = search->streams[i].covered;
        row->span_ns = observed(search).end - observed(search).start;
        row->busy_ratio = ratio(row->union_busy_ns, row->span_ns);
        row++;
    }
    return (struct gs_list){ (size_t)(row - rows), rows };
}

static bool is_shared(const struct gs_trace *trace, const struct gs_device *device)
{
    for (const struct gs_device *other = trace->devices.items;
         other < trace->devices.items + trace->devices.count; other++) {
        if (other != device && other->peer == device->peer && other->work.start != GS_NONE)
            return true;
    }
    return false;
}

static void fill_idle(struct device_row *row, struct gs_span span, struct gs_span work)
{
    row->idle_ns = row->span_ns - row->busy_ns;
    row->leading_idle_ns = gs_max(gs_min(work.start, span.end) - span.start, 0);
    row->trailing_idle_ns = gs_max(span.end - gs_max(work.end, span.start), 0);
    row->busy_ratio = ratio(row->busy_ns, row->span_ns);
}

struct gs_list gs_device_use_rows(const struct gs_gap_search *search)
{
    const struct gs_trace *trace = search->query->trace;
    struct gs_arena *arena = search->query->arena;
    struct device_row *rows = gs_shape_new(&gs_device_use_shape, trace->devices.count, arena),
                      *row = rows;
    struct gs_span span = gs_filter_span(search->query, &search->filter);
    bool is_whole = !gs_query_may_lack(search->query, GS_WORK_KINDS);

    for (size_t i = 0; rows && i < trace->devices.count; i++) {
        const struct gs_device *device = &trace->devices.items[i];

        if (device->work.start == GS_NONE || !gs_device_passes(&search->filter, trace, device))
            continue;

        struct gs_keys keys =
            device_keys(trace, "device", (int64_t)i, &row->process_id, &row->rank, &row->device_id);
        struct gs_span work = gs_gpu_work(trace, device->peer);

        gs_keys_finish(&keys, arena, &row->key, &row->stable_key);
        row->gpu_id = gs_device_gpu_id(trace, device);
        row->gpu_name = gs_trace_string(trace, device->name);
        row->shared = is_shared(trace, device) ? 1 : GS_NONE;
        row->span_ns = span.end - span.start;
        row->busy_ns = search->gpus[device->peer].covered;
        if (is_whole)
            fill_idle(row, span, work);
        row++;
    }
    return (struct gs_list){ (size_t)(row - rows), rows };
}
