#include "query/pytorch/relatives.h"

#define LINK(member, help) GS_FIELD(struct gs_torch_link, member, GS_TEXT, GS_ALWAYS, help)
static const struct gs_field link_fields[] = {
    LINK(key, "Identifies the link"),
    LINK(from_row_id, "The parent, the step or the launching call"),
    LINK(to_row_id, "What it holds or launched"),
    LINK(kind, "nesting, step or correlation"),
    LINK(confidence, "What shows it: interval or correlation-id"),
};
const struct gs_shape gs_torch_link_shape = GS_SHAPE(struct gs_torch_link, link_fields);

static struct gs_event scope_in(const struct gs_query *query, struct gs_event event,
                                enum gs_column column)
{
    return gs_scope_at(query->trace, query->links,
                       gs_link_get(query->trace, query->links, event, column));
}

struct gs_event gs_torch_parent(const struct gs_query *query, struct gs_event event)
{
    if (event.kind == GS_PYTHON) {
        const struct gs_encloser *own = gs_event_encloser(query, event, GS_TRAIT_PYTHON);

        return gs_event_at(query->trace, GS_PYTHON,
                           own && own->to_outer ? gs_encloser_outer(own)->position : GS_NONE);
    }
    return scope_in(query, event, event.kind == GS_CALL ? GS_COL_RANGE : GS_COL_PARENT);
}

struct gs_event gs_torch_step(const struct gs_query *query, struct gs_event event)
{
    const struct gs_encloser *step = gs_event_encloser(query, event, GS_TRAIT_STEP);

    return gs_scope_at(query->trace, query->links, step ? step->position : GS_NONE);
}

struct gs_event gs_torch_launch(const struct gs_query *query, struct gs_event work)
{
    return gs_event_at(query->trace, GS_CALL,
                       gs_link_get(query->trace, query->links, work, GS_COL_CALL));
}

static int64_t position_among_scopes(const struct gs_query *query, struct gs_event event)
{
    int64_t row = gs_event_get(event, GS_COL_ROW), position = GS_NONE;

    do
        position = gs_table_find(&query->links->scopes, GS_COL_ROW, row, position);
    while (position != GS_NONE &&
           gs_scope_at(query->trace, query->links, position).kind != event.kind);
    return position;
}

/* Adds the events of the kind whose link in that column is `target`. */
static bool add_linked(const struct gs_query *query, enum gs_kind kind, enum gs_column column,
                       int64_t target, gs_torch_events *list)
{
    int64_t at = GS_NONE;

    while (target != GS_NONE &&
           (at = gs_table_find(&query->links->of[kind], column, target, at)) != GS_NONE) {
        if (!gs_vector_push(list, gs_event_at(query->trace, kind, at)))
            return false;
    }
    return true;
}

static bool add_inner_frames(const struct gs_query *query, struct gs_event event,
                             gs_torch_events *list)
{
    const struct gs_encloser *own = gs_event_encloser(query, event, GS_TRAIT_PYTHON);

    if (!own)
        return true;

    const gs_encloser_list *frames =
        &query->traits->frames[gs_event_lane(query->trace, event)->thread_index];

    for (const struct gs_encloser *frame = own + 1;
         frame < frames->items + frames->count && frame->span.start <= own->span.end; frame++) {
        if (gs_encloser_outer(frame) == own &&
            !gs_vector_push(list, gs_event_at(query->trace, GS_PYTHON, frame->position)))
            return false;
    }
    return true;
}

bool gs_torch_add_children(const struct gs_query *query, struct gs_event event,
                           gs_torch_events *list)
{
    if (!(GS_KIND(event.kind) & GS_SCOPE_KINDS))
        return event.kind != GS_PYTHON || add_inner_frames(query, event, list);

    int64_t scope = position_among_scopes(query, event);

    return add_linked(query, GS_RANGE, GS_COL_PARENT, scope, list) &&
           add_linked(query, GS_OPERATOR, GS_COL_PARENT, scope, list) &&
           add_linked(query, GS_CALL, GS_COL_RANGE, scope, list);
}

bool gs_torch_add_work(const struct gs_query *query, struct gs_event event, gs_torch_events *list)
{
    for (enum gs_kind kind = 0; event.kind == GS_CALL && kind < GS_WORK_KIND_COUNT; kind++) {
        if (!add_linked(query, kind, GS_COL_CALL, event.position, list))
            return false;
    }
    return true;
}

/* One event may be named by its place in two tables, so positions do not tell. */
static int compare_events(const void *a, const void *b)
{
    const struct gs_event *x = a, *y = b;
    int order = gs_compare(gs_event_get(*x, GS_COL_START), gs_event_get(*y, GS_COL_START));

    if (!order)
        order = gs_compare(gs_event_get(*x, GS_COL_ROW), gs_event_get(*y, GS_COL_ROW));
    return order ? order : gs_compare(x->kind, y->kind);
}

int gs_torch_settle(const struct gs_query *query, gs_torch_events *list, struct gs_error *err)
{
    size_t kept = 0;

    gs_vector_sort(list, compare_events);
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].position != GS_NONE &&
            (!kept || compare_events(&list->items[kept - 1], &list->items[i])))
            list->items[kept++] = list->items[i];
    }
    list->count = kept;
    return gs_query_keep(query, list->items, err);
}

static bool is_wanted(const gs_torch_events *list, const struct gs_event *end, struct gs_event from,
                      struct gs_event to)
{
    return from.position != GS_NONE && compare_events(&from, &to) &&
           (!end || !compare_events(end, &from) || !compare_events(end, &to)) &&
           bsearch(&from, list->items, list->count, sizeof(from), compare_events);
}

struct gs_list gs_torch_links(const struct gs_torch *torch, const gs_torch_events *list,
                              const struct gs_event *end)
{
    static const struct {
        const char *kind, *confidence;
        struct gs_event (*source_of)(const struct gs_query *query, struct gs_event event);
    } sorts[] = {
        { "nesting", "interval", gs_torch_parent },
        { "step", "interval", gs_torch_step },
        { "correlation", "correlation-id", gs_torch_launch },
    };
    struct gs_arena *arena = torch->query->arena;
    struct gs_torch_link *links =
        gs_shape_new(&gs_torch_link_shape, list->count * GS_COUNT(sorts), arena);
    size_t count = 0;

    for (size_t i = 0; links && i < list->count * GS_COUNT(sorts); i++) {
        size_t sort = i % GS_COUNT(sorts);
        struct gs_event to = list->items[i / GS_COUNT(sorts)];
        struct gs_event from = sorts[sort].source_of(torch->query, to);

        if (!is_wanted(list, end, from, to))
            continue;

        struct gs_torch_link link = { NULL, gs_torch_row_id(torch, from, arena),
                                      gs_torch_row_id(torch, to, arena), sorts[sort].kind,
                                      sorts[sort].confidence };

        if (link.from_row_id && link.to_row_id)
            link.key = gs_arena_printf(arena, "link|%s|%s|%s", link.kind, link.from_row_id,
                                       link.to_row_id);
        links[count++] = link;
    }
    return (struct gs_list){ count, links };
}
