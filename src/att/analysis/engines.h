/* What covers whole shader engines: their clocks, and the lives of all their waves. */
#ifndef GS_ATT_ANALYSIS_ENGINES_H
#define GS_ATT_ANALYSIS_ENGINES_H

#include "att/analysis/scope.h"
#include "base/arena.h"

enum {
    GS_ATT_MOST_ENGINES = UINT8_MAX + 1
};

struct gs_att_clocks {
    double shader_hz; /* NAN if it is not known */
    /* Added to an engine's cycles, they give the clock of the one that started first. */
    int64_t offsets[GS_ATT_MOST_ENGINES];
    bool is_present[GS_ATT_MOST_ENGINES];
    size_t engine_count;
    bool is_aligned; /* else all offsets are 0 */
};

void gs_att_find_clocks(const struct gs_att_trace *trace, struct gs_att_clocks *clocks);

/* Of any wave, traced or not, on its engine's own clock. */
struct gs_att_life {
    int64_t start, end;
    struct gs_att_place place;
    uint32_t kernel;
};

struct gs_att_lives {
    GS_VECTOR(struct gs_att_life) list; /* those of one slot are in order */
    int64_t unstarted, unended;         /* taken to reach the engine's first or last record */
};

/* For the scope's places, whatever its window. False when memory runs out; the list needs freeing
 * either way. */
bool gs_att_find_lives(const struct gs_att_scope *scope, struct gs_att_lives *lives);

/* NULL if the trace does not name it. */
const struct gs_att_kernel *gs_att_kernel_with_id(const struct gs_att_trace *trace, int64_t id);
/* Demangled; "unknown" where there is none. */
const char *gs_att_kernel_name(const struct gs_att_trace *trace, int64_t id,
                               struct gs_arena *arena);

#endif
