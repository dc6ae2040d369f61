#include "query/pytorch/event.h"

#include <inttypes.h>

#include "base/text.h"

#define REF(...) GS_FIELD(struct gs_torch_ref, __VA_ARGS__)
static const struct gs_field ref_fields[] = {
    REF(key, GS_TEXT, GS_ALWAYS, "The row id"),
    REF(row_id, GS_TEXT, GS_ALWAYS,
        "TYPE:N, N being the record's number in its source; TYPE:N@FILE among several"),
    REF(type, GS_TEXT, GS_ALWAYS, "Type of event"),
    REF(name, GS_SYMBOL, GS_ALWAYS, "Name; demangled for a kernel"),
    REF(start_ns, GS_TIMESTAMP, GS_ALWAYS, "Start"),
    REF(duration_ns, GS_DURATION, GS_ALWAYS, "Length, not cut to any window"),
    GS_RANK_FIELD(struct gs_torch_ref),
    REF(device_id, GS_INTEGER, GS_OPTIONAL, "Device ordinal within the process"),
    REF(stream_id, GS_INTEGER, GS_OPTIONAL, "Stream"),
    REF(step, GS_INTEGER, GS_OPTIONAL, "The step in which it began, or was launched"),
    REF(is_comm, GS_BOOLEAN, GS_OPTIONAL, "It is communication"),
    REF(external_id, GS_INTEGER, GS_OPTIONAL, "PyTorch's number of an operator call"),
    REF(correlation_id, GS_INTEGER, GS_OPTIONAL, "Ties a call to its GPU work, within the process"),
    REF(comm_kind, GS_TEXT, GS_OPTIONAL, "The sort of communication, such as all_reduce"),
    REF(bytes, GS_BYTES, GS_OPTIONAL, "Bytes copied, set, sent or allocated; negative if freed"),
    REF(shape, GS_TEXT, GS_OPTIONAL,
        "Input shapes of the operator, or of the one that launched it"),
    REF(unfinished, GS_BOOLEAN, GS_OPTIONAL, "It has no end, and is drawn to the trace's"),
};
const struct gs_shape gs_torch_ref_shape = GS_SHAPE(struct gs_torch_ref, ref_fields);

const struct gs_view_column gs_torch_ref_columns[] = {
    { "row_id", "Row" },           { "name", "Name" },        { "start_ns", "Start" },
    { "duration_ns", "Duration" }, { "rank", "Rank" },        { "step", "Step" },
    { "comm_kind", "Collective" }, { "device_id", "Device" }, { "stream_id", "Stream" },
    { "bytes", "Bytes" },          { "shape", "Shapes" },     { NULL },
};

/* Kinds that the family lacks keep their own names. */
static struct gs_torch_type_info type_of(const struct gs_torch *torch, struct gs_event event)
{
    enum gs_torch_type type = torch->type_of_label[gs_event_get(event, GS_COL_LABEL)];
    const char *own = gs_kinds[event.kind].name;

    return type == GS_TORCH_TYPE_COUNT ? (struct gs_torch_type_info){ own, own, event.kind }
                                       : gs_torch_types[type];
}

const char *gs_torch_row_id(const struct gs_torch *torch, struct gs_event event,
                            struct gs_arena *arena)
{
    char plain[GS_ROW_ID_BYTES];

    if (event.position == GS_NONE)
        return NULL;
    gs_spell_row_id(torch->query->trace, event.kind, gs_event_get(event, GS_COL_ROW), plain);
    return gs_arena_printf(arena, "%s%s", type_of(torch, event).prefix,
                           plain + strcspn(plain, ":"));
}

void gs_torch_ref_fill(const struct gs_torch *torch, struct gs_event event,
                       struct gs_torch_ref *ref, struct gs_arena *arena)
{
    const struct gs_query *query = torch->query;
    const struct gs_lane *lane = gs_event_lane(query->trace, event);
    int64_t flags = gs_event_label(query->trace, event)->flags;
    int64_t comm = gs_event_trait(query, event, GS_TRAIT_COMM);
    struct gs_slice shapes =
        gs_shapes_in(query->trace, gs_event_trait(query, event, GS_TRAIT_SHAPE));

    ref->key = ref->row_id = gs_torch_row_id(torch, event, arena);
    ref->type = type_of(torch, event).name;
    ref->name = gs_event_name(query->trace, event, arena);
    ref->start_ns = gs_event_get(event, GS_COL_START);
    ref->duration_ns = gs_event_get(event, GS_COL_DURATION);
    ref->rank = gs_lane_process(query->trace, lane)->rank;
    ref->device_id = lane->place.device;
    ref->stream_id = lane->place.stream;
    ref->step = gs_event_trait(query, event, GS_TRAIT_STEP);
    ref->external_id = gs_event_get(event, GS_COL_OPERATOR);
    ref->correlation_id = gs_event_get(event, GS_COL_CORRELATION);
    ref->bytes = gs_event_get(event, GS_COL_BYTES);
    ref->shape = gs_arena_copy(arena, shapes.data, shapes.size);
    ref->unfinished = flags & GS_LABEL_UNFINISHED ? 1 : GS_NONE;
    if (flags & GS_LABEL_FREE && ref->bytes != GS_NONE)
        ref->bytes = -ref->bytes;
    if (comm != GS_NONE) {
        ref->is_comm = 1;
        ref->comm_kind = gs_comm_kind_name((enum gs_comm_kind)comm);
    }
}

const struct gs_torch_ref *gs_torch_ref_of(const struct gs_torch *torch, struct gs_event event)
{
    struct gs_arena *arena = torch->query->arena;
    struct gs_torch_ref *ref =
        event.position == GS_NONE ? NULL : gs_shape_new(&gs_torch_ref_shape, 1, arena);

    if (ref)
        gs_torch_ref_fill(torch, event, ref, arena);
    return ref;
}

struct listed {
    const struct gs_torch *torch;
    const struct gs_event *events;
};

static void fetch_ref(const void *source, size_t index, void *item, struct gs_arena *scratch)
{
    const struct listed *listed = source;

    gs_torch_ref_fill(listed->torch, listed->events[index], item, scratch);
}

struct gs_list gs_torch_refs(const struct gs_torch *torch, const struct gs_event *events,
                             size_t count)
{
    struct listed *listed = gs_arena_new(torch->query->arena, struct listed, 1);

    if (!listed)
        return (struct gs_list){ 0 };
    *listed = (struct listed){ torch, events };
    return (struct gs_list){ count, .fetch = fetch_ref, .source = listed };
}

struct gs_event gs_torch_find(const struct gs_torch *torch, const char *row_id)
{
    const struct gs_query *query = torch->query;
    struct gs_wanted_row wanted;
    struct gs_error fault;

    if (gs_parse_row_id(query->trace, row_id, &wanted, &fault)) {
        gs_result_warn(query->result, "warn", "invalid-row-id",
                       gs_arena_printf(query->arena, "%s. %s", fault.message, fault.hint));
        return gs_event_at(query->trace, GS_KERNEL, GS_NONE);
    }

    struct gs_event event = gs_trace_find_row(query->trace, wanted.kind, wanted.row);

    return event.table == &query->trace->events[event.kind]
               ? event
               : gs_event_at(query->trace, wanted.kind, GS_NONE);
}

const char *gs_torch_process_segment(const struct gs_trace *trace, const struct gs_process *process,
                                     bool names_rank, struct gs_arena *arena)
{
    size_t namesakes = 0;

    if (trace->facts.active_process_count < 2)
        return "";
    for (size_t i = 0; i < trace->processes.count; i++)
        namesakes += trace->processes.items[i].order != GS_NONE &&
                     trace->processes.items[i].rank == process->rank;
    if (process->rank == GS_NONE || namesakes > 1)
        return gs_arena_printf(arena, "|proc:%" PRId64, process->order);
    return names_rank ? "" : gs_arena_printf(arena, "|rank:%" PRId64, process->rank);
}
