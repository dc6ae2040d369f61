/* Deals events out to tracks. A viewer draws a track as a stack, so an event that overlaps another
 * without nesting in it goes to an extra track of the same thread or stream. */
#ifndef GS_EXPORT_TRACKS_H
#define GS_EXPORT_TRACKS_H

#include "base/tuple_set.h"
#include "trace/trace.h"

/* A pid or tid from here on is made up, for a track that has no number of its own. */
#define GS_MADE_UP_ID (INT64_C(1) << 30)

enum gs_track_role {
    GS_TRACK_THREAD,
    GS_TRACK_WORK,    /* of a stream. Here nothing nests, since no kernel is part of another */
    GS_TRACK_WAITS,   /* a stream's syncs and events, which are no work */
    GS_TRACK_RANGES,  /* drawn over a stream's work */
    GS_TRACK_COUNTER, /* the values of one counter, which need no room */
};

struct gs_track {
    int64_t number; /* from 0, in order of first use */
    enum gs_track_role role;
    const struct gs_lane *lane; /* of its first event */
    int64_t label;              /* of its first event too */
    size_t layer;               /* 0, or which extra track it is */
    GS_VECTOR(int64_t) open_ends;
};

struct gs_track_family {
    GS_VECTOR(struct gs_track) layers;
    size_t hand; /* where the search among many layers goes on */
};

/* Set `keys.width` to GS_TRACK_KEY_WIDTH in a zeroed one. */
struct gs_tracks {
    struct gs_tuple_set keys;
    GS_VECTOR(struct gs_track_family) families;
    int64_t count;
};

enum {
    GS_TRACK_KEY_WIDTH = 5
};

enum gs_track_role gs_track_role_of(enum gs_kind kind);

/* Events must come in order of start. Valid until the next call; NULL when memory runs out. */
const struct gs_track *gs_tracks_place(struct gs_tracks *tracks, enum gs_track_role role,
                                       const struct gs_lane *lane, int64_t label,
                                       struct gs_span span);
void gs_tracks_free(struct gs_tracks *tracks);

static inline bool gs_track_is_on_device(const struct gs_track *track)
{
    return track->role == GS_TRACK_COUNTER ? track->lane->place.device != GS_NONE
                                           : track->role != GS_TRACK_THREAD;
}

/* The real number where a viewer can use it, else one that is made up. */
int64_t gs_shown_pid(const struct gs_trace *trace, int64_t process);
int64_t gs_shown_tid(const struct gs_track *track);

/* These add a name, such as "python3", "GPU 0" and "stream 7 (2)". */
void gs_name_process(const struct gs_trace *trace, int64_t process, struct gs_buffer *out);
void gs_name_device(const struct gs_lane *lane, struct gs_buffer *out);
void gs_name_track(const struct gs_trace *trace, const struct gs_track *track,
                   struct gs_buffer *out);

#endif
