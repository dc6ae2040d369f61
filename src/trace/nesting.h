/* The sweeps over scopes that make a trace's links. Each takes the links made so far. */
#ifndef GS_TRACE_NESTING_H
#define GS_TRACE_NESTING_H

#include "trace/links.h"

#define GS_SCOPE_LINKS                                                               \
    (GS_COLUMN(PARENT) | GS_COLUMN(DEPTH) | GS_COLUMN(PATH) | GS_COLUMN(ITERATION) | \
     GS_COLUMN(OCCURRENCE))

enum {
    GS_SCOPE_LINK_COUNT = 5
};

/* The kind whose own table serves as the scopes, or GS_KIND_COUNT if two must be merged. */
enum gs_kind gs_sole_scope_kind(const struct gs_trace *trace);
int gs_merge_scopes(const struct gs_trace *trace, const struct gs_context *context,
                    struct gs_part_writer *part, struct gs_table *scopes, struct gs_error *err);

/* Writes the scopes' links, as the section, and the paths. */
int gs_nest_ranges(const struct gs_trace *trace, struct gs_links *links, uint32_t section,
                   const struct gs_context *context, struct gs_part_writer *part,
                   struct gs_error *err);
/* Writes the links of one of the merged kinds. */
int gs_split_scope_links(const struct gs_trace *trace, const struct gs_links *links,
                         enum gs_kind kind, const struct gs_context *context,
                         struct gs_part_writer *part, struct gs_error *err);

/* Finds the innermost scope around each event of the kind. That is all the links of a call. */
int gs_enclose(const struct gs_trace *trace, const struct gs_links *links, enum gs_kind kind,
               const struct gs_context *context, struct gs_part_writer *part,
               struct gs_table *enclosures, struct gs_error *err);

#endif
