/* The two sweeps over ranges that make a trace's links. */
#ifndef GS_TRACE_NESTING_H
#define GS_TRACE_NESTING_H

#include "trace/links.h"

/* Writes the ranges' links and the paths. */
int gs_nest_ranges(const struct gs_trace *trace, const struct gs_context *context,
                   struct gs_part_writer *part, struct gs_table *range_links, struct gs_error *err);

/* Writes the calls' links. */
int gs_enclose_calls(const struct gs_trace *trace, const struct gs_table *range_links,
                     const struct gs_context *context, struct gs_part_writer *part,
                     struct gs_table *call_links, struct gs_error *err);

#endif
