/* The category and arguments of a drawn event. */
#include <inttypes.h>

#include "export/drawing.h"

const char *gs_category(enum gs_kind kind)
{
    static const char *const categories[GS_KIND_COUNT] = {
        [GS_MEMCPY] = "gpu_memcpy",     [GS_MEMSET] = "gpu_memset", [GS_GRAPH] = "gpu_graph",
        [GS_SYNC] = "cuda_sync",        [GS_CALL] = "cuda_runtime", [GS_OS_CALL] = "os_runtime",
        [GS_RANGE] = "user_annotation",
    };

    return categories[kind] ? categories[kind] : gs_kinds[kind].name;
}

static const struct {
    const char *name;
    enum gs_column column;
    enum gs_argument_type type;
} plain_columns[] = {
    { "correlation", GS_COL_CORRELATION },
    { "grid", GS_COL_GRID_X, GS_ARGUMENT_TRIPLE },
    { "block", GS_COL_BLOCK_X, GS_ARGUMENT_TRIPLE },
    { "registers per thread", GS_COL_REGISTERS },
    { "dynamic shared memory", GS_COL_DYNAMIC_SHARED },
    { "bytes", GS_COL_BYTES },
    { "value", GS_COL_VALUE },
    { "source memory", GS_COL_SOURCE_MEMORY },
    { "target memory", GS_COL_TARGET_MEMORY },
    { "graph id", GS_COL_GRAPH },
    { "graph node id", GS_COL_GRAPH_NODE },
    { "graph exec id", GS_COL_GRAPH_EXEC },
    { "original id", GS_COL_ORIGINAL },
    { "event id", GS_COL_EVENT },
    { "event sync id", GS_COL_EVENT_SYNC },
};

/* Every name is offered for every event, in one order, which is what numbers them. */
struct listing {
    struct gs_drawn *event;
    size_t offered;
};

static void offer(struct listing *listing, bool is_present, struct gs_argument argument)
{
    argument.name_number = listing->offered++;
    if (is_present && argument.name_number < GS_MOST_ARGUMENTS)
        listing->event->arguments[listing->event->argument_count++] = argument;
}

static void offer_integer(struct listing *listing, const char *name, int64_t value)
{
    offer(listing, value != GS_NONE, (struct gs_argument){ name, .values = { value } });
}

static void offer_flag(struct listing *listing, const char *name, bool is_set)
{
    offer(listing, is_set, (struct gs_argument){ name, .type = GS_ARGUMENT_TRUE });
}

static void offer_string(struct listing *listing, const char *name, const struct gs_trace *trace,
                         int64_t string)
{
    const char *text = gs_trace_string(trace, string);

    offer(listing, text, (struct gs_argument){ name, 0, GS_ARGUMENT_STRING, { string }, text });
}

static void offer_columns(struct listing *listing, struct gs_event_reader *reader)
{
    for (size_t i = 0; i < GS_COUNT(plain_columns); i++) {
        struct gs_argument argument = { plain_columns[i].name, .type = plain_columns[i].type };
        /* Old exports give calls to the C library a correlation id of 0, which ties to nothing. */
        bool is_present =
            reader->kind != GS_OS_CALL || plain_columns[i].column != GS_COL_CORRELATION;

        for (unsigned axis = 0; axis < (argument.type == GS_ARGUMENT_TRIPLE ? 3 : 1); axis++) {
            argument.values[axis] = gs_reader_get(reader, plain_columns[i].column + axis);
            is_present &= argument.values[axis] != GS_NONE;
        }
        offer(listing, is_present, argument);
    }
    offer_integer(listing, "shared memory",
                  gs_add_total(gs_reader_get(reader, GS_COL_STATIC_SHARED),
                               gs_reader_get(reader, GS_COL_DYNAMIC_SHARED)));
}

void gs_list_arguments(const struct gs_trace *trace, struct gs_event_reader *reader,
                       const struct gs_lane *lane, struct gs_drawn *event)
{
    const struct gs_label *label = gs_trace_label(trace, gs_reader_get(reader, GS_COL_LABEL));
    const struct gs_process *process = gs_lane_process(trace, lane);
    bool has_short_name = reader->kind == GS_KERNEL && label->short_name != label->name;
    struct listing listing = { event };

    event->argument_count = 0;
    snprintf(reader->row_id, sizeof(reader->row_id), "%s:%" PRId64, gs_kinds[reader->kind].name,
             gs_reader_get(reader, GS_COL_ROW));
    offer(&listing, true,
          (struct gs_argument){ "row_id", .type = GS_ARGUMENT_TEXT, .text = reader->row_id });
    offer_integer(&listing, "pid", process->pid);
    offer_integer(&listing, "process index",
                  process->pid_is_shared == 1 ? lane->place.process : GS_NONE);
    offer_integer(&listing, "tid", lane->place.thread);
    offer_integer(&listing, "domain", lane->place.domain);
    offer_integer(&listing, "device", lane->place.device);
    offer_integer(&listing, "context", lane->place.context);
    offer_integer(&listing, "stream", lane->place.stream);
    offer_columns(&listing, reader);
    offer_integer(&listing, "code", label->code);
    offer_flag(&listing, "start_end", label->flags & GS_LABEL_START_END);
    offer_flag(&listing, "unfinished", label->flags & GS_LABEL_UNFINISHED);
    offer_string(&listing, "short name", trace, has_short_name ? label->short_name : GS_NONE);
    offer_string(&listing, "mangled name", trace, label->variant);
}
