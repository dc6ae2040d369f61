#include <inttypes.h>

#include "output/units.h"
#include "query/common/event_ref.h"
#include "query/timeline_verbs.h"

enum {
    MOST_AWAITED = 100
};

struct auxiliary {
    struct gs_list cpu_events, gpu_events, sync_events, graph_events, awaited_events;
    int64_t awaited_count;
};

struct row {
    const char *key, *row_id;
    int64_t correlation_found;
    const char *synthetic_id;
    int64_t process_id, correlation_id, launch_delay_ns;
    struct gs_list events;
    const struct auxiliary *auxiliary;
    bool exists;
};

struct data {
    int64_t count, total_matched;
    struct gs_list rows;
};

#define EVENTS(member, presence, help) \
    GS_FIELD(struct auxiliary, member, GS_OBJECTS, presence, help, &gs_event_ref_shape)
static const struct gs_field auxiliary_fields[] = {
    EVENTS(cpu_events, GS_ALWAYS, "The API calls"),
    EVENTS(gpu_events, GS_ALWAYS, "The kernels, copies and memsets"),
    EVENTS(sync_events, GS_ALWAYS, "The syncs"),
    EVENTS(graph_events, GS_ALWAYS, "The whole-graph replays"),
    EVENTS(awaited_events, GS_OPTIONAL,
           "The last 100 of the GPU work that ended while a sync waited for it"),
    GS_FIELD(struct auxiliary, awaited_count, GS_QUANTITY, GS_OPTIONAL, "All of that work"),
};
static const struct gs_shape auxiliary_shape = GS_SHAPE(struct auxiliary, auxiliary_fields);

#define ROW(...) GS_FIELD(struct row, __VA_ARGS__)
static const struct gs_field row_fields[] = {
    ROW(key, GS_TEXT, GS_ALWAYS, "The row id"),
    ROW(row_id, GS_TEXT, GS_ALWAYS, "The event asked about"),
    ROW(correlation_found, GS_BOOLEAN, GS_ALWAYS,
        "Whether any event has its process and correlation id"),
    ROW(synthetic_id, GS_TEXT, GS_OPTIONAL,
        "Process, device, context and correlation id, in hexadecimal"),
    ROW(process_id, GS_INTEGER, GS_OPTIONAL, "Process"),
    ROW(correlation_id, GS_INTEGER, GS_OPTIONAL, "Correlation id"),
    ROW(launch_delay_ns, GS_DURATION, GS_OPTIONAL,
        "From the call's end to this, or its first, GPU work; 0 if that started sooner"),
    ROW(events, GS_OBJECTS, GS_ALWAYS, "All the events, by start", &gs_event_ref_shape),
    ROW(auxiliary, GS_OBJECT, GS_ALWAYS, "The same by kind", &auxiliary_shape),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

static const struct gs_field data_fields[] = {
    GS_LIST_FIELDS(struct data),
    GS_FIELD(struct data, rows, GS_OBJECTS, GS_ALWAYS, "One for each row id", &row_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct data, data_fields);

typedef GS_VECTOR(struct gs_event) events;

static int compare_events(const void *a, const void *b)
{
    const struct gs_event *x = a, *y = b;
    int order = gs_compare(gs_event_get(*x, GS_COL_START), gs_event_get(*y, GS_COL_START));

    if (!order)
        order = gs_compare(gs_event_get(*x, GS_COL_ROW), gs_event_get(*y, GS_COL_ROW));
    return order ? order : gs_compare(x->kind, y->kind);
}

static struct gs_list list_of(const struct gs_query *query, const struct gs_event *found,
                              size_t count, unsigned kinds)
{
    size_t kept = 0;

    for (size_t i = 0; i < count; i++)
        kept += (kinds & GS_KIND(found[i].kind)) != 0;

    struct gs_event_ref *refs = gs_shape_new(&gs_event_ref_shape, kept, query->arena), *next = refs;

    for (size_t i = 0; refs && i < count; i++) {
        if (kinds & GS_KIND(found[i].kind))
            gs_event_ref_fill(query, found[i], next++, query->arena);
    }
    return (struct gs_list){ kept, refs };
}

static bool gather(const struct gs_trace *trace, int64_t process, int64_t correlation,
                   events *found)
{
    for (enum gs_kind kind = 0; kind < GS_KIND_COUNT; kind++) {
        struct gs_event event = gs_event_at(trace, kind, GS_NONE);

        while (GS_KIND(kind) & GS_PRIMARY_KINDS &&
               (event.position = gs_table_find(event.table, GS_COL_CORRELATION, correlation,
                                               event.position)) != GS_NONE) {
            if (gs_event_lane(trace, event)->place.process == process &&
                !gs_vector_push(found, event))
                return false;
        }
    }
    gs_vector_sort(found, compare_events);

    size_t calls = 0;

    for (size_t i = 0; i < found->count; i++)
        calls += found->items[i].kind == GS_CALL;
    if (correlation == 0 && calls != 1)
        found->count = 0; /* 0 stands for "none", unless it picks out one call */
    return true;
}

/* What a sync waits for: its process's work on a device or one stream, launched before some call.
 */
struct wait {
    struct gs_place place;
    int64_t before_correlation;
};

/* An event stands for the work ahead of its latest recording, on that recording's stream. */
static void find_recording(const struct gs_trace *trace, const struct gs_table *table,
                           struct gs_event sync, struct wait *wait)
{
    struct gs_event recording = { table, GS_GPU_EVENT, GS_NONE };
    int64_t id = gs_event_get(sync, GS_COL_EVENT),
            process = gs_event_lane(trace, sync)->place.process;

    while ((recording.position = gs_table_find(table, GS_COL_EVENT, id, recording.position)) !=
           GS_NONE) {
        const struct gs_place *place = &gs_event_lane(trace, recording)->place;
        int64_t correlation = gs_event_get(recording, GS_COL_CORRELATION);

        if (place->process == process && correlation > wait->before_correlation &&
            correlation < gs_event_get(sync, GS_COL_CORRELATION))
            *wait = (struct wait){ *place, correlation };
    }
}

static bool describe_wait(const struct gs_trace *trace, struct gs_event sync, struct wait *wait)
{
    int64_t flags = gs_event_label(trace, sync)->flags;

    *wait = (struct wait){ gs_event_lane(trace, sync)->place, GS_NONE };
    if (flags & GS_LABEL_WAITS_FOR_EVENT) {
        find_recording(trace, &trace->events[GS_GPU_EVENT], sync, wait);
        find_recording(trace, &trace->set_aside[GS_GPU_EVENT], sync, wait);
    } else if (flags & (GS_LABEL_WAITS_FOR_DEVICE | GS_LABEL_WAITS_FOR_STREAM)) {
        wait->before_correlation = gs_event_get(sync, GS_COL_CORRELATION);
        if (flags & GS_LABEL_WAITS_FOR_DEVICE)
            wait->place.stream = GS_NONE;
    }
    return wait->before_correlation != GS_NONE;
}

static bool gather_awaited(const struct gs_trace *trace, enum gs_kind kind, struct gs_span during,
                           const struct wait *wait, events *found)
{
    const struct gs_table *table = &trace->events[kind];
    int64_t start[GS_BLOCK_ROWS], duration[GS_BLOCK_ROWS];

    for (size_t block = 0;
         (block = gs_table_next_during(table, block, during.start, during.end + 1)) <
         table->header.block_count;
         block++) {
        size_t rows = gs_table_block_rows(table, block);

        gs_table_read(table, block, GS_COL_START, start);
        gs_table_read(table, block, GS_COL_DURATION, duration);
        for (size_t i = 0; i < rows; i++) {
            if (start[i] + duration[i] <= during.start || start[i] + duration[i] > during.end)
                continue;

            struct gs_event event = { table, kind, gs_position(block, i) };
            const struct gs_place *place = &gs_event_lane(trace, event)->place;

            if (place->process == wait->place.process && place->device == wait->place.device &&
                place->stream == gs_or(wait->place.stream, place->stream) &&
                gs_event_get(event, GS_COL_CORRELATION) < wait->before_correlation &&
                !gs_vector_push(found, event))
                return false;
        }
    }
    return true;
}

static bool fill_awaited(const struct gs_query *query, struct gs_event sync,
                         struct auxiliary *auxiliary)
{
    struct gs_span during = { gs_event_get(sync, GS_COL_START), gs_event_end(sync) };
    struct wait wait;
    events found = { 0 };
    bool ok = true;

    if (!describe_wait(query->trace, sync, &wait))
        return true;
    for (enum gs_kind kind = 0; ok && kind < GS_WORK_KIND_COUNT; kind++)
        ok = gather_awaited(query->trace, kind, during, &wait, &found);
    gs_vector_sort(&found, compare_events);

    size_t shown = gs_min_size(found.count, MOST_AWAITED);

    auxiliary->awaited_count = (int64_t)found.count;
    auxiliary->awaited_events =
        list_of(query, shown ? found.items + found.count - shown : NULL, shown, GS_ALL_KINDS);
    gs_vector_free(&found);
    return ok;
}

static struct gs_event first_of(const events *found, unsigned kinds)
{
    for (size_t i = 0; i < found->count; i++) {
        if (kinds & GS_KIND(found->items[i].kind))
            return found->items[i];
    }
    return (struct gs_event){ .position = GS_NONE };
}

static void identify(const struct gs_query *query, struct gs_event seed, const events *found,
                     struct row *row)
{
    struct gs_event on_gpu =
        GS_KIND(seed.kind) & GS_DEVICE_KINDS ? seed : first_of(found, GS_DEVICE_KINDS);
    struct gs_event work =
        GS_KIND(seed.kind) & GS_WORK_KINDS ? seed : first_of(found, GS_WORK_KINDS);
    struct gs_event call = gs_event_at(query->trace, GS_CALL,
                                       gs_link_get(query->trace, query->links, work, GS_COL_CALL));

    row->process_id = gs_lane_process(query->trace, gs_event_lane(query->trace, seed))->pid;
    row->correlation_id = gs_event_get(seed, GS_COL_CORRELATION);
    if (gs_event_end(call) != GS_NONE)
        row->launch_delay_ns = gs_max(gs_event_get(work, GS_COL_START) - gs_event_end(call), 0);
    if (on_gpu.position == GS_NONE)
        return;

    const struct gs_place *place = &gs_event_lane(query->trace, on_gpu)->place;

    if (row->process_id != GS_NONE && place->device != GS_NONE && place->context != GS_NONE)
        row->synthetic_id =
            gs_arena_printf(query->arena, "p%" PRIx64 "-d%" PRIx64 "-c%" PRIx64 "-r%" PRIx64,
                            row->process_id, place->device, place->context, row->correlation_id);
}

static bool correlate(const struct gs_query *query, struct gs_wanted_row wanted, struct row *row,
                      struct auxiliary *auxiliary)
{
    const struct gs_trace *trace = query->trace;
    struct gs_event seed = gs_trace_find_row(trace, wanted.kind, wanted.row);
    events found = { 0 };
    bool ok = true;

    if (seed.position != GS_NONE && GS_KIND(seed.kind) & (GS_PRIMARY_KINDS | GS_KIND(GS_GPU_EVENT) |
                                                          GS_KIND(GS_OVERHEAD) | GS_MEASURED_KINDS))
        ok = gather(trace, gs_event_lane(trace, seed)->place.process,
                    gs_event_get(seed, GS_COL_CORRELATION), &found);
    row->key = row->row_id = gs_row_id(query->arena, query->trace, wanted.kind, wanted.row);
    row->exists = seed.position != GS_NONE;
    row->correlation_found = found.count > 0;
    row->events = list_of(query, found.items, found.count, GS_ALL_KINDS);
    row->auxiliary = auxiliary;
    auxiliary->cpu_events = list_of(query, found.items, found.count, GS_KIND(GS_CALL));
    auxiliary->gpu_events =
        list_of(query, found.items, found.count, GS_WORK_KINDS & ~GS_KIND(GS_GRAPH));
    auxiliary->sync_events = list_of(query, found.items, found.count, GS_KIND(GS_SYNC));
    auxiliary->graph_events = list_of(query, found.items, found.count, GS_KIND(GS_GRAPH));
    if (found.count)
        identify(query, seed, &found, row);
    if (ok && auxiliary->sync_events.count)
        ok = fill_awaited(query, first_of(&found, GS_KIND(GS_SYNC)), auxiliary);
    gs_vector_free(&found);
    return ok;
}

static void add_views(const struct gs_query *query, const struct row *row)
{
    const struct auxiliary *auxiliary = row->auxiliary;
    struct gs_view view = { GS_VIEW_TABLE, row->row_id, &gs_event_ref_shape, row->events,
                            gs_event_ref_columns };

    if (!row->correlation_found)
        view.footer =
            row->exists ? "It is tied to no API call or GPU work." : "There is no such event.";
    else if (!auxiliary->cpu_events.count)
        view.footer = "Its API call is not in the trace.";
    else if (row->launch_delay_ns > 0)
        view.footer = gs_arena_printf(query->arena, "The work started %s after the call ended.",
                                      gs_human_duration(row->launch_delay_ns).text);
    gs_result_add_view(query->result, view);
    if (auxiliary->awaited_count == GS_NONE)
        return;
    view.title = "GPU work that it waited for";
    view.items = auxiliary->awaited_events;
    view.footer = NULL;
    if (auxiliary->awaited_count > MOST_AWAITED)
        view.footer = gs_arena_printf(query->arena, "The last %d of %" PRId64 ".", MOST_AWAITED,
                                      auxiliary->awaited_count);
    else if (!auxiliary->awaited_count)
        view.footer = "None was still running.";
    gs_result_add_view(query->result, view);
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    struct data *data = gs_shape_new(&data_shape, 1, &result->arena);
    struct row *rows = gs_shape_new(&row_shape, call->operand_count, &result->arena);
    struct auxiliary *auxiliaries =
        gs_shape_new(&auxiliary_shape, call->operand_count, &result->arena);
    struct gs_wanted_row *wanted;
    struct gs_query *query;
    unsigned kinds = 0;

    if (!data || !rows || !auxiliaries)
        return gs_fail_memory(err);
    if (gs_query_open(call, result, &query, err) || gs_parse_row_ids(query, &wanted, err) ||
        gs_query_need(query, GS_PART_LINKS, err))
        return -1;
    for (size_t i = 0; i < call->operand_count; i++) {
        if (!correlate(query, wanted[i], &rows[i], &auxiliaries[i]))
            return gs_fail_memory(err);
        add_views(query, &rows[i]);
        kinds |= GS_KIND(wanted[i].kind) | (wanted[i].kind == GS_CALL ? GS_WORK_KINDS : 0);
    }
    data->count = data->total_matched = (int64_t)call->operand_count;
    data->rows = (struct gs_list){ call->operand_count, rows };
    result->data = data;
    return gs_query_add_quality(query, kinds, err);
}

static const struct gs_flag *const flags[] = { &gs_flag_strict, NULL };

static const struct gs_example examples[] = {
    { "The call that launched a kernel", "correlate trace.sqlite kernel:1" },
    { "What a sync waited for", "correlate trace.sqlite sync:1" },
    { NULL },
};

const struct gs_verb gs_verb_correlate = {
    .name = "correlate",
    .command = "nsys.correlate",
    .summary = "Follow an event between the host and the GPU",
    .description =
        "Gathers the API calls, GPU work and syncs that share an event's process and correlation "
        "id. For a sync it also lists the GPU work that ended while the host waited for it.",
    .input = "TRACE",
    .operand = "ROW_ID",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .run = run,
};
