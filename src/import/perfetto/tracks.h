/* What descriptors say of tracks. They may repeat, and may follow their events. */
#ifndef GS_IMPORT_PERFETTO_TRACKS_H
#define GS_IMPORT_PERFETTO_TRACKS_H

#include "base/arena.h"
#include "base/tuple_set.h"

struct perfetto_track {
    uint64_t uuid;
    int64_t parent; /* an index, as is the next */
    int64_t process_track;
    const char *name; /* NULL if none was given, as are the other texts */
    const char *process_name;
    int64_t pid, tid;
    bool is_thread; /* rather than a track that lies under one */
    /* Of a counter. */
    const char *unit;
    int64_t multiplier;
    bool is_incremental;
};

/* Set `uuids.width` to 1 in a zeroed one. */
struct perfetto_tracks {
    struct gs_tuple_set uuids;
    GS_VECTOR(struct perfetto_track) all;
    struct gs_arena texts;
};

/* The index of the track, which is added if it is new. -1 when memory runs out. */
int64_t perfetto_track_index(struct perfetto_tracks *tracks, uint64_t uuid);
/* False when memory runs out. */
bool perfetto_describe_track(struct perfetto_tracks *tracks, struct gs_slice descriptor);
/* Once all are described, gives each the pid, tid and process track of its ancestors. */
void perfetto_inherit_owners(struct perfetto_tracks *tracks);
void perfetto_tracks_free(struct perfetto_tracks *tracks);

#endif
