#include "trace/open_ranges.h"

bool gs_open_ranges_push(gs_open_ranges *heap, struct gs_open_range range)
{
    if (!gs_vector_push(heap, range))
        return false;

    size_t at = heap->count - 1;

    for (; at > 0 && gs_closes_before(range, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = range;
    return true;
}

struct gs_open_range gs_open_ranges_pop(gs_open_ranges *heap)
{
    struct gs_open_range *items = heap->items, top = items[0], last = items[--heap->count];
    size_t at = 0;

    for (size_t child = 1; child < heap->count; child = 2 * at + 1) {
        child += child + 1 < heap->count && gs_closes_before(items[child + 1], items[child]);
        if (!gs_closes_before(items[child], last))
            break;
        items[at] = items[child];
        at = child;
    }
    items[at] = last;
    return top;
}
