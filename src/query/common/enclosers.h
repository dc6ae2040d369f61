/* The intervals of one owner, such as a thread, kept so that the innermost one around any stretch
 * of time is quick to find. Any thread may search. */
#ifndef GS_QUERY_COMMON_ENCLOSERS_H
#define GS_QUERY_COMMON_ENCLOSERS_H

#include "base/vector.h"
#include "trace/store/table.h"

struct gs_encloser {
    struct gs_span span;
    int64_t position;  /* of its event */
    uint32_t value;    /* the caller's */
    uint32_t to_outer; /* how many items back the one around it lies; 0 if there is none */
};

typedef GS_VECTOR(struct gs_encloser) gs_encloser_list;

/* Intervals must come by start, the longest first. NULL when memory runs out. */
struct gs_encloser *gs_enclosers_add(gs_encloser_list *list, struct gs_span span, int64_t position);
/* NULL if nothing encloses the span. */
const struct gs_encloser *gs_enclosers_find(const gs_encloser_list *list, struct gs_span span);

static inline const struct gs_encloser *gs_encloser_outer(const struct gs_encloser *inner)
{
    return inner->to_outer ? inner - inner->to_outer : NULL;
}

#endif
