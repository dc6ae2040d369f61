/* The ids in a trace that filters take: devices, processes and ranges. */
#ifndef GS_QUERY_TRACE_MAP_H
#define GS_QUERY_TRACE_MAP_H

#include "query/common/query.h"

struct gs_trace_map;

extern const struct gs_shape gs_trace_map_shape;

/* The map lives as long as the result. */
int gs_trace_map_make(struct gs_query *query, const struct gs_trace_map **out,
                      struct gs_error *err);
void gs_trace_map_add_views(const struct gs_query *query, const struct gs_trace_map *map);

#endif
