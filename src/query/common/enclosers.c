#include "query/common/enclosers.h"

static const struct gs_encloser *first_to_reach(const struct gs_encloser *item, int64_t end)
{
    while (item && item->span.end < end)
        item = gs_encloser_outer(item);
    return item;
}

struct gs_encloser *gs_enclosers_add(gs_encloser_list *list, struct gs_span span, int64_t position)
{
    if (list->count == UINT32_MAX || !gs_vector_push(list, (struct gs_encloser){ span, position }))
        return NULL;

    struct gs_encloser *fresh = &list->items[list->count - 1];
    const struct gs_encloser *outer = list->count > 1 ? first_to_reach(fresh - 1, span.end) : NULL;

    fresh->to_outer = outer ? (uint32_t)(fresh - outer) : 0;
    return fresh;
}

const struct gs_encloser *gs_enclosers_find(const gs_encloser_list *list, struct gs_span span)
{
    const struct gs_encloser *last = list->items;

    if (!list->count || last->span.start > span.start)
        return NULL;
    for (size_t count = list->count; count > 1; count -= count / 2)
        last += last[count / 2].span.start <= span.start ? count / 2 : 0;
    return first_to_reach(last, span.end);
}
