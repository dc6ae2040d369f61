/* SQTT markers: the scopes and points that instrumented waves sent, named from .sqtt_funcmap. */
#ifndef GS_ATT_ANALYSIS_MARKERS_H
#define GS_ATT_ANALYSIS_MARKERS_H

#include "att/analysis/scope.h"
#include "base/arena.h"

#define GS_ATT_NO_MARKER SIZE_MAX

struct gs_att_marker {
    struct gs_att_place place;
    uint32_t value;                        /* as it was sent */
    int64_t id;                            /* GS_NONE in a trace without names */
    const struct gs_att_marker_name *name; /* or NULL */
    int64_t start, end;
    size_t parent; /* an earlier one, or GS_ATT_NO_MARKER */
    uint32_t depth;
    bool is_scope;
    bool is_unclosed; /* then its end is its start */
};

struct gs_att_markers {
    GS_VECTOR(struct gs_att_marker) list; /* by engine, then start */
    int64_t stray_exits, unknown_ids, unclosed;
};

/* For the scope's places and wave, whatever its window. False when memory runs out; the list needs
 * freeing either way. */
bool gs_att_find_markers(const struct gs_att_scope *scope, struct gs_att_markers *markers);

/* Its demangled name, "#7", or a raw value such as "0x1e". */
const char *gs_att_marker_label(const struct gs_att_trace *trace,
                                const struct gs_att_marker *marker, struct gs_arena *arena);
/* "function", "user", "point", "scope" for one without a name, or "raw". */
const char *gs_att_marker_kind(const struct gs_att_marker *marker);

#endif
