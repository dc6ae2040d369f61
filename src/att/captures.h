/* Finds the thread traces that a path holds. */
#ifndef GS_ATT_CAPTURES_H
#define GS_ATT_CAPTURES_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

/* One shader engine's .att file. */
struct gs_att_stream {
    const char *name; /* in the capture's folder */
    int64_t se;       /* from the name, or GS_NONE */
};

/* One dispatch, decoded or raw. */
struct gs_att_capture {
    const char *folder;
    int64_t agent, dispatch; /* from the names, or GS_NONE */
    const struct gs_att_stream *streams;
    size_t stream_count; /* 0 for a UI directory */
};

typedef GS_VECTOR(struct gs_att_capture) gs_att_captures;

/* The path is a UI directory, a folder of .att files, one such file, or a folder that has those
 * below it. Captures are ordered by dispatch and agent, the decoded before the raw; there may be
 * none. The texts live in the arena, and the vector needs freeing either way. */
int gs_att_find_captures(const char *path, struct gs_arena *arena, gs_att_captures *captures,
                         struct gs_error *err);
/* Keeps those of that agent and dispatch, either of which may be GS_NONE. Raw streams give way to
 * their UI directory, unless `only_raw`. */
void gs_att_keep_captures(gs_att_captures *captures, int64_t agent, int64_t dispatch,
                          bool only_raw);

/* Whether the path has captures, and beside them no file that is named like a timeline. */
bool gs_att_is_thread_trace(const char *path);
/* Fails for such a path, naming the command that reads it. */
int gs_att_refuse_as_timeline(const char *path, struct gs_error *err);

#endif
