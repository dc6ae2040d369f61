/* Lists the first events that pass a filter, in the order of --sort and up to --limit. */
#ifndef GS_QUERY_COMMON_FINDER_H
#define GS_QUERY_COMMON_FINDER_H

#include "query/common/filter.h"
#include "query/common/ranking.h"

extern const struct gs_flag gs_flag_event_order; /* --sort */

/* `found` lives as long as the result; its `offered` counts all that pass. */
int gs_find_events(const struct gs_query *query, const struct gs_filter *filter,
                   struct gs_ranking *found, struct gs_error *err);

static inline struct gs_event gs_found_event(const struct gs_trace *trace,
                                             const struct gs_ranking *found, size_t index)
{
    const int64_t *tail = gs_ranking_tail(found, index, 2);

    return gs_event_at(trace, (enum gs_kind)tail[0], tail[1]);
}

#endif
