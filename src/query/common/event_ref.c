#include "query/common/event_ref.h"

#include "base/text.h"

#define CONTEXT(...) GS_FIELD(struct gs_range_context, __VA_ARGS__)
static const struct gs_field context_fields[] = {
    CONTEXT(range_id, GS_TEXT, GS_ALWAYS, "Row id of the range"),
    CONTEXT(name, GS_TEXT, GS_ALWAYS, "Its name"),
    CONTEXT(depth, GS_INTEGER, GS_ALWAYS, "Ranges around it in its thread and domain"),
    CONTEXT(iter_index, GS_INTEGER, GS_OPTIONAL, "Earlier ranges of its name, thread and domain"),
    CONTEXT(path, GS_SYMBOL, GS_OPTIONAL, "Names from the outermost range down to it"),
};
static const struct gs_shape context_shape = GS_SHAPE(struct gs_range_context, context_fields);

#define REF(...) GS_FIELD(struct gs_event_ref, __VA_ARGS__)
static const struct gs_field ref_fields[] = {
    REF(type, GS_TEXT, GS_ALWAYS, "Kind of event"),
    REF(key, GS_TEXT, GS_ALWAYS, "The row id"),
    REF(row_id, GS_TEXT, GS_ALWAYS, "KIND:N, N being the row's number in its source table"),
    REF(name, GS_SYMBOL, GS_OPTIONAL, "Name; demangled for a kernel"),
    REF(start_ns, GS_TIMESTAMP, GS_OPTIONAL, "Start"),
    REF(duration_ns, GS_DURATION, GS_OPTIONAL, "Length, not cut to any window"),
    REF(process_id, GS_INTEGER, GS_OPTIONAL, "Process"),
    REF(device_id, GS_INTEGER, GS_OPTIONAL, "Device ordinal within the process"),
    REF(stream_id, GS_INTEGER, GS_OPTIONAL, "Stream"),
    REF(global_tid, GS_INTEGER, GS_OPTIONAL, "Packed machine, process and thread"),
    REF(tid, GS_INTEGER, GS_OPTIONAL, "Thread"),
    REF(depth, GS_INTEGER, GS_OPTIONAL, "Ranges around this one"),
    REF(unfinished, GS_BOOLEAN, GS_OPTIONAL, "The range has no end, and is drawn to the trace's"),
    REF(nvtx_context, GS_OBJECT, GS_OPTIONAL, "Innermost range around the launch", &context_shape),
    REF(grid, GS_INTEGERS, GS_OPTIONAL, "Blocks in x, y and z"),
    REF(block, GS_INTEGERS, GS_OPTIONAL, "Threads of a block in x, y and z"),
    REF(registers_per_thread, GS_INTEGER, GS_OPTIONAL, "Registers of each thread"),
    REF(static_shared_memory, GS_BYTES, GS_OPTIONAL, "Static shared memory of each block"),
    REF(dynamic_shared_memory, GS_BYTES, GS_OPTIONAL, "Dynamic shared memory of each block"),
    REF(demangled_name, GS_SYMBOL, GS_OPTIONAL, "The kernel's full name"),
    REF(mangled_name, GS_SYMBOL, GS_OPTIONAL, "The kernel's symbol"),
    REF(bytes, GS_BYTES, GS_OPTIONAL, "Bytes copied or set"),
    REF(copy_kind, GS_INTEGER, GS_OPTIONAL, "Direction, as CUPTI numbers it"),
    REF(copy_kind_name, GS_TEXT, GS_OPTIONAL, "Direction in words"),
    REF(value, GS_INTEGER, GS_OPTIONAL, "Value that memory was set to"),
    REF(event_type, GS_INTEGER, GS_OPTIONAL, "NVTX event type"),
    REF(domain_id, GS_INTEGER, GS_OPTIONAL, "NVTX domain"),
};
const struct gs_shape gs_event_ref_shape = GS_SHAPE(struct gs_event_ref, ref_fields);

const struct gs_view_column gs_event_ref_columns[] = {
    { "row_id", "Row" },
    { "name", "Name" },
    { "start_ns", "Start" },
    { "duration_ns", "Duration" },
    { "nvtx_context.path", "Range" },
    { "process_id", "Process" },
    { "device_id", "Device" },
    { "stream_id", "Stream" },
    { "tid", "Thread" },
    { "bytes", "Bytes" },
    { "unfinished", "Unfinished" },
    { "grid", "Grid" },
    { "block", "Block" },
    { NULL },
};

const char *gs_row_id(struct gs_arena *arena, const struct gs_trace *trace, enum gs_kind kind,
                      int64_t row)
{
    char text[GS_ROW_ID_BYTES];

    return gs_arena_copy(arena, text, gs_spell_row_id(trace, kind, row, text));
}

const char *gs_event_row_id(struct gs_arena *arena, const struct gs_trace *trace,
                            struct gs_event event)
{
    return event.position == GS_NONE
               ? NULL
               : gs_row_id(arena, trace, event.kind, gs_event_get(event, GS_COL_ROW));
}

const char *gs_event_name(const struct gs_trace *trace, struct gs_event event,
                          struct gs_arena *arena)
{
    struct gs_buffer name = { 0 };

    if (event.kind != GS_RANGE)
        return gs_label_name(trace, gs_event_get(event, GS_COL_LABEL));
    gs_event_full_name(trace, event, &name);
    return gs_buffer_finish(&name, arena);
}

const char *gs_path_name(const struct gs_query *query, int64_t path, struct gs_arena *arena)
{
    struct gs_buffer text = { 0 };

    if (path == GS_NONE)
        return NULL;
    gs_path_text(query->trace, query->links, path, &text);
    return gs_buffer_finish(&text, arena);
}

static struct gs_list triple(struct gs_event event, enum gs_column x, struct gs_arena *arena)
{
    int64_t values[] = { gs_event_get(event, x), gs_event_get(event, x + 1),
                         gs_event_get(event, x + 2) };

    return values[0] == GS_NONE ? (struct gs_list){ 0 }
                                : gs_list_of_integers(arena, values, GS_COUNT(values));
}

static void fill_by_kind(const struct gs_query *query, struct gs_event event,
                         struct gs_event_ref *ref, struct gs_arena *arena)
{
    const struct gs_label *label = gs_event_label(query->trace, event);

    switch (event.kind) {
    case GS_KERNEL:
        ref->grid = triple(event, GS_COL_GRID_X, arena);
        ref->block = triple(event, GS_COL_BLOCK_X, arena);
        ref->registers_per_thread = gs_event_get(event, GS_COL_REGISTERS);
        ref->static_shared_memory = gs_event_get(event, GS_COL_STATIC_SHARED);
        ref->dynamic_shared_memory = gs_event_get(event, GS_COL_DYNAMIC_SHARED);
        ref->demangled_name = ref->name;
        ref->mangled_name = gs_trace_string(query->trace, label->variant);
        break;
    case GS_MEMCPY:
        ref->copy_kind = label->code;
        ref->copy_kind_name = ref->name;
        break;
    case GS_MEMSET:
        ref->value = gs_event_get(event, GS_COL_VALUE);
        break;
    case GS_RANGE:
        ref->event_type = label->code;
        ref->unfinished = label->flags & GS_LABEL_UNFINISHED ? 1 : GS_NONE;
        if (query->links)
            ref->depth = gs_link_get(query->trace, query->links, event, GS_COL_DEPTH);
        break;
    default:
        break;
    }
}

void gs_event_ref_fill(const struct gs_query *query, struct gs_event event,
                       struct gs_event_ref *ref, struct gs_arena *arena)
{
    const struct gs_trace *trace = event.kind == GS_CPU_SAMPLE ? query->samples : query->trace;
    const struct gs_lane *lane = gs_event_lane(trace, event);

    ref->type = gs_kinds[event.kind].name;
    ref->key = ref->row_id = gs_event_row_id(arena, query->trace, event);
    ref->start_ns = gs_event_get(event, GS_COL_START);
    ref->process_id = gs_lane_process(trace, lane)->pid;
    ref->device_id = lane->place.device;
    ref->stream_id = lane->place.stream;
    ref->global_tid = lane->place.thread == GS_NONE ? GS_NONE : lane->place.global_id;
    ref->tid = lane->place.thread;
    ref->domain_id = lane->place.domain;
    if (event.kind == GS_CPU_SAMPLE)
        return;
    ref->name = gs_event_name(trace, event, arena);
    ref->duration_ns = gs_event_get(event, GS_COL_DURATION);
    ref->bytes = gs_event_get(event, GS_COL_BYTES);
    fill_by_kind(query, event, ref, arena);
}

const struct gs_range_context *gs_range_context_of(const struct gs_query *query,
                                                   struct gs_event event, struct gs_arena *arena)
{
    const struct gs_trace *trace = query->trace;
    const struct gs_links *links = query->links;
    struct gs_event range =
        gs_event_at(trace, GS_RANGE, gs_link_get(trace, links, event, GS_COL_RANGE));

    if (range.position == GS_NONE && gs_call_has(query->call, "any-thread"))
        range.position = gs_link_get(trace, links, event, GS_COL_BORROWED_RANGE);

    struct gs_range_context *context =
        range.position == GS_NONE ? NULL : gs_arena_new(arena, struct gs_range_context, 1);

    if (context)
        *context = (struct gs_range_context){
            gs_event_row_id(arena, query->trace, range),
            gs_event_name(trace, range, arena),
            gs_link_get(trace, links, range, GS_COL_DEPTH),
            gs_link_get(trace, links, range, GS_COL_ITERATION),
            gs_path_name(query, gs_link_get(trace, links, range, GS_COL_PATH), arena),
        };
    return context;
}

int gs_parse_row_ids(const struct gs_call *call, struct gs_arena *arena,
                     struct gs_wanted_row **rows, struct gs_error *err)
{
    *rows = gs_arena_new(arena, struct gs_wanted_row, call->operand_count);
    if (!*rows)
        return gs_fail_memory(err);
    for (size_t i = 0; i < call->operand_count; i++) {
        struct gs_slice number = gs_slice_of(call->operands[i]), word;
        struct gs_wanted_row *row = &(*rows)[i];

        gs_next_item(&number, ':', &word);
        row->kind = gs_kind_find(word);
        if (row->kind != GS_KIND_COUNT && gs_parse_integer(number, &row->row))
            continue;

        struct gs_suggestion suggestion = { word };

        for (enum gs_kind kind = 0; row->kind == GS_KIND_COUNT && kind < GS_KIND_COUNT; kind++)
            gs_suggestion_offer(&suggestion, gs_kinds[kind].name);
        gs_error_set(err, 0, "nsys.command.invalid-row-id", "'%s' is not a row id",
                     call->operands[i]);
        if (suggestion.best)
            return gs_hint(err, "Did you mean '%s'? A row id is KIND:N, such as kernel:12.",
                           suggestion.best);
        return gs_hint(err, "A row id is KIND:N, such as kernel:12. `gpuscope search` lists them.");
    }
    return 0;
}
