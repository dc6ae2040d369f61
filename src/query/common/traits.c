#include "query/common/traits.h"

#include "base/text.h"

/* When and where something happened. The lane is GS_NONE for work whose launch is unknown. */
struct moment {
    struct gs_span span;
    int64_t lane;
};

struct calls {
    struct gs_cursor starts, durations, lanes;
};

static struct calls calls_of(const struct gs_trace *trace)
{
    const struct gs_table *table = &trace->events[GS_CALL];

    return (struct calls){ gs_cursor_on(table, GS_COL_START), gs_cursor_on(table, GS_COL_DURATION),
                           gs_cursor_on(table, GS_COL_LANE) };
}

static struct moment moment_of_call(struct calls *calls, int64_t call)
{
    if (call == GS_NONE)
        return (struct moment){ GS_NO_SPAN, GS_NONE };

    int64_t start = gs_cursor_get(&calls->starts, call);

    return (struct moment){ { start, start + gs_cursor_get(&calls->durations, call) },
                            gs_cursor_get(&calls->lanes, call) };
}

static bool goes_by_launch(const struct gs_query *query, enum gs_kind kind, enum gs_trait trait)
{
    return GS_KIND(kind) & GS_DEVICE_KINDS &&
           !(trait == GS_TRAIT_STEP && query->links->is_projected);
}

static const struct gs_encloser *step_at(const struct gs_query *query, struct moment moment)
{
    const struct gs_lane *lane = &query->trace->lanes.items[moment.lane];
    int64_t owner = query->links->is_projected ? lane->stream_index : lane->place.process;

    return owner == GS_NONE
               ? NULL
               : gs_enclosers_find(&query->traits->steps[owner],
                                   (struct gs_span){ moment.span.start, moment.span.start + 1 });
}

static const struct gs_encloser *frame_at(const struct gs_query *query, struct moment moment,
                                          struct gs_event event)
{
    int64_t thread = query->trace->lanes.items[moment.lane].thread_index;
    const struct gs_encloser *frame =
        thread == GS_NONE ? NULL : gs_enclosers_find(&query->traits->frames[thread], moment.span);

    /* A frame can have inner ones with the same times. */
    while (event.kind == GS_PYTHON && frame && frame->position > event.position)
        frame = gs_encloser_outer(frame);
    return frame;
}

static const struct gs_encloser *encloser_at(const struct gs_query *query, enum gs_trait trait,
                                             struct moment moment, struct gs_event event)
{
    if (moment.lane == GS_NONE)
        return NULL;
    return trait == GS_TRAIT_STEP ? step_at(query, moment) : frame_at(query, moment, event);
}

static int64_t value_of(const struct gs_query *query, enum gs_trait trait,
                        const struct gs_encloser *encloser)
{
    if (!encloser)
        return GS_NONE;
    return trait == GS_TRAIT_STEP ? query->traits->step_of_label[encloser->value] : encloser->value;
}

static struct gs_event selected(const struct gs_selection *selection, size_t i)
{
    return (struct gs_event){ selection->table, selection->kind,
                              gs_selection_position(selection, i) };
}

static void read_enclosers(const struct gs_query *query, const struct gs_selection *selection,
                           enum gs_trait trait, int64_t *out)
{
    int64_t start[GS_BLOCK_ROWS], duration[GS_BLOCK_ROWS];
    bool by_launch = goes_by_launch(query, selection->kind, trait);
    struct calls calls = calls_of(query->trace);

    if (by_launch) {
        gs_selection_read(selection, &query->links->of[selection->kind], GS_COL_CALL, out);
    } else {
        gs_selection_read(selection, selection->table, GS_COL_START, start);
        gs_selection_read(selection, selection->table, GS_COL_DURATION, duration);
        gs_selection_read(selection, selection->table, GS_COL_LANE, out);
    }
    for (size_t i = 0; i < selection->count; i++) {
        struct moment moment =
            by_launch ? moment_of_call(&calls, out[i])
                      : (struct moment){ { start[i], start[i] + duration[i] }, out[i] };

        out[i] = value_of(query, trait, encloser_at(query, trait, moment, selected(selection, i)));
    }
}

static void read_shapes(const struct gs_query *query, const struct gs_selection *selection,
                        int64_t *out)
{
    struct gs_cursor details = gs_cursor_on(&query->links->scopes, GS_COL_DETAIL);

    if (GS_KIND(selection->kind) & GS_SCOPE_KINDS) {
        gs_selection_read(selection, selection->table, GS_COL_DETAIL, out);
        return;
    }
    gs_selection_read(selection, &query->links->of[selection->kind], GS_COL_RANGE, out);
    for (size_t i = 0; i < selection->count; i++)
        out[i] = out[i] == GS_NONE ? GS_NONE : gs_cursor_get(&details, out[i]);
}

void gs_selection_read_trait(const struct gs_query *query, const struct gs_selection *selection,
                             enum gs_trait trait, int64_t *out)
{
    if (trait == GS_TRAIT_SHAPE) {
        read_shapes(query, selection, out);
    } else if (trait != GS_TRAIT_COMM) {
        read_enclosers(query, selection, trait, out);
    } else {
        gs_selection_read(selection, selection->table, GS_COL_LABEL, out);
        for (size_t i = 0; i < selection->count; i++)
            out[i] = query->traits->comm_of_label[out[i]]
                         ? gs_event_trait(query, selected(selection, i), trait)
                         : GS_NONE;
    }
}

const struct gs_encloser *gs_event_encloser(const struct gs_query *query, struct gs_event event,
                                            enum gs_trait trait)
{
    struct calls calls = calls_of(query->trace);
    struct moment moment = { { gs_event_get(event, GS_COL_START), gs_event_end(event) },
                             gs_event_get(event, GS_COL_LANE) };

    if (goes_by_launch(query, event.kind, trait))
        moment =
            moment_of_call(&calls, gs_link_get(query->trace, query->links, event, GS_COL_CALL));
    return moment.span.end == GS_NONE ? NULL : encloser_at(query, trait, moment, event);
}

int64_t gs_event_trait(const struct gs_query *query, struct gs_event event, enum gs_trait trait)
{
    const struct gs_links *links = query->links;

    if (trait == GS_TRAIT_COMM) {
        enum gs_comm_kind kind =
            gs_comm_of_event(query->trace, links, query->traits->comm_of_label, event);

        return kind == GS_NOT_COMM ? GS_NONE : (int64_t)kind;
    }
    if (trait != GS_TRAIT_SHAPE)
        return value_of(query, trait, gs_event_encloser(query, event, trait));
    if (GS_KIND(event.kind) & GS_SCOPE_KINDS)
        return gs_event_get(event, GS_COL_DETAIL);
    return gs_table_get(&links->scopes, gs_link_get(query->trace, links, event, GS_COL_RANGE),
                        GS_COL_DETAIL);
}

struct gs_slice gs_shapes_in(const struct gs_trace *trace, int64_t shape)
{
    static const char in_range[] = ", sizes = [";
    const char *text = gs_trace_string(trace, shape);

    if (!text || text[0] == '[')
        return gs_slice_of(text);
    text = strstr(text, in_range);
    if (!text)
        return (struct gs_slice){ 0 };
    text += strlen(in_range) - 1;

    size_t size = 1;

    for (int64_t depth = 1; text[size] && depth; size++)
        depth += (text[size] == '[') - (text[size] == ']');
    return (struct gs_slice){ text, size };
}

int64_t gs_python_context(const struct gs_query *query, int64_t path)
{
    return path == GS_NONE ? GS_NONE : gs_tuple_at(&query->traits->python_paths, (size_t)path)[1];
}

static const char *join_frames(const struct gs_query *query, int64_t path, bool outermost_first,
                               struct gs_arena *arena)
{
    GS_VECTOR(int64_t) names = { 0 };
    struct gs_buffer text = { 0 };

    if (path == GS_NONE)
        return NULL;
    for (; path != GS_NONE; path = gs_tuple_at(&query->traits->python_paths, (size_t)path)[0])
        text.failed |= !gs_vector_push(&names, gs_python_context(query, path));
    for (size_t i = 0; i < names.count; i++) {
        const char *name =
            gs_trace_string(query->trace, names.items[outermost_first ? names.count - 1 - i : i]);

        if (i)
            gs_buffer_add_text(&text, outermost_first ? " > " : " < ");
        gs_buffer_add_text(&text, name ? name : "");
    }
    gs_vector_free(&names);
    return gs_buffer_finish(&text, arena);
}

const char *gs_python_path(const struct gs_query *query, int64_t path, struct gs_arena *arena)
{
    return join_frames(query, path, true, arena);
}

const char *gs_python_callers(const struct gs_query *query, int64_t path, struct gs_arena *arena)
{
    return join_frames(query, path, false, arena);
}
