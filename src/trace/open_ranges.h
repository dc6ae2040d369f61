/* The ranges that are open at one point of a sweep, with the one that ends soonest on top. Of two
 * that end together, the one that opened later is on top. A zeroed heap is empty. */
#ifndef GS_TRACE_OPEN_RANGES_H
#define GS_TRACE_OPEN_RANGES_H

#include "base/vector.h"

struct gs_open_range {
    int64_t end;
    int64_t number; /* grows in the order of opening */
    int64_t payload;
};

typedef GS_VECTOR(struct gs_open_range) gs_open_ranges;

static inline bool gs_closes_before(struct gs_open_range a, struct gs_open_range b)
{
    return a.end != b.end ? a.end < b.end : a.number > b.number;
}

/* False when memory runs out. */
bool gs_open_ranges_push(gs_open_ranges *heap, struct gs_open_range range);
struct gs_open_range gs_open_ranges_pop(gs_open_ranges *heap);

#endif
