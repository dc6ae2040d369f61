/* The text of source lines, from the copies that came with the trace. */
#ifndef GS_ATT_ANALYSIS_SOURCES_H
#define GS_ATT_ANALYSIS_SOURCES_H

#include "att/analysis/code.h"
#include "base/string_set.h"

struct gs_att_source_file {
    const char *path;
    const char **lines; /* NULL without a copy */
    size_t line_count;
};

/* Set the first two members of a zeroed one. */
struct gs_att_sources {
    const struct gs_att_trace *trace;
    struct gs_arena *arena; /* is marked when memory runs out */
    struct gs_string_set paths;
    GS_VECTOR(struct gs_att_source_file) files; /* those that were asked for */
};

/* The number of the file in `files`; -1 when memory runs out. */
int64_t gs_att_source_file(struct gs_att_sources *sources, struct gs_slice path);
/* With tabs as spaces. NULL if there is no such line. */
const char *gs_att_source_text(const struct gs_att_sources *sources, int64_t file, int64_t line);
void gs_att_sources_free(struct gs_att_sources *sources);

#endif
