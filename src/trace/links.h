/* What is worked out once from the events: how ranges nest, which ranges enclose each call, and
 * which call launched each piece of GPU work. */
#ifndef GS_TRACE_LINKS_H
#define GS_TRACE_LINKS_H

#include "base/context.h"
#include "trace/trace.h"

enum {
    GS_DEEPEST_RANGE = 255
};

/* The names from an outermost range down to one inside it, within a process and domain. */
struct gs_path {
    int64_t parent, name;
    int64_t process, domain;
    int64_t namesake; /* the first path with the same names, in any process or domain */
};

enum gs_links_section {
    GS_SECTION_PATHS,
    GS_SECTION_LINK_NOTES,
    GS_SECTION_LAUNCHES,
    GS_SECTION_SCOPES,
    GS_SECTION_SCOPE_LINKS,
    GS_SECTION_LINKS, /* plus the kind, as is the next */
    GS_SECTION_ENCLOSURES = GS_SECTION_LINKS + GS_KIND_COUNT,
};

struct gs_links {
    const struct gs_part *part;
    /* What can own work: the ranges and operators, in one table. PARENT and RANGE are positions in
     * it. A trace that has neither has its GPU ranges here, and is `projected`: work then belongs
     * to what encloses it on its stream, not to what encloses its call. */
    struct gs_table scopes, scope_links;
    bool is_projected;
    /* Each runs beside the events of its kind, position for position. The scopes' kinds have
     * PARENT, DEPTH, PATH, ITERATION and OCCURRENCE. Calls have RANGE, PATH and their BORROWED
     * forms, and launched kinds have those of their CALL. */
    struct gs_table of[GS_KIND_COUNT];
    struct gs_extent paths;
    size_t path_count;
    GS_ARRAY(struct gs_note) notes;
};

int gs_links_build(const struct gs_trace *trace, const struct gs_context *context,
                   struct gs_part_writer *part, struct gs_error *err);
/* False if the part is damaged. */
bool gs_links_load(struct gs_links *links, const struct gs_trace *trace,
                   const struct gs_part *part);

/* Whether the trace has anything that can own work, and the calls to tie it with. */
bool gs_can_attribute(const struct gs_trace *trace);
/* The position may be GS_NONE. */
struct gs_event gs_scope_at(const struct gs_trace *trace, const struct gs_links *links,
                            int64_t position);

const struct gs_path *gs_links_path(const struct gs_links *links, int64_t path);
/* Adds the names joined by "/", with a backslash before each "/" and "\" inside one. */
void gs_path_text(const struct gs_trace *trace, const struct gs_links *links, int64_t path,
                  struct gs_buffer *out);

/* GS_NONE for a record that was set aside. */
int64_t gs_link_get(const struct gs_trace *trace, const struct gs_links *links,
                    struct gs_event event, enum gs_column column);

/* A part with one table, GS_SECTION_LAUNCHES: all linked GPU work in the order of its launching.
 * START, DURATION and CALL_LANE are the call's, LANE is the work's and LABEL holds its kind. In a
 * projected trace all work stands in for its own call. */
int gs_launches_build(const struct gs_trace *trace, const struct gs_links *links,
                      const struct gs_context *context, struct gs_part_writer *part,
                      struct gs_error *err);

#endif
