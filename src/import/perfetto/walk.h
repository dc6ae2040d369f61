/* Goes through a file's track events, with what their sequences leave unsaid filled in: interned
 * texts, default tracks and clocks. Every walk over a file meets the same events. */
#ifndef GS_IMPORT_PERFETTO_WALK_H
#define GS_IMPORT_PERFETTO_WALK_H

#include "base/context.h"
#include "base/string_set.h"
#include "import/perfetto/clocks.h"
#include "import/perfetto/packets.h"
#include "import/perfetto/tracks.h"

/* What the walks over one file share. */
struct perfetto_file {
    const char *path;
    const struct gs_context *context;
    struct perfetto_tracks tracks;
    bool has_tracks;            /* a walk has met every descriptor */
    struct gs_string_set texts; /* the perfetto_keys first; categories; all that is interned */
};

/* It needs closing either way. */
int perfetto_file_open(struct perfetto_file *file, const char *path,
                       const struct gs_context *context, struct gs_error *err);
void perfetto_file_close(struct perfetto_file *file);

enum perfetto_event_type {
    PERFETTO_BEGIN = 1,
    PERFETTO_END,
    PERFETTO_INSTANT,
    PERFETTO_COUNTER,
};

/* Valid during its visit. */
struct perfetto_event {
    enum perfetto_event_type type;
    int64_t number; /* among the file's events, from 1 */
    int64_t slice;  /* how many began before it */
    size_t track;
    int64_t time;
    struct perfetto_writer writer;
    int64_t category; /* the first one's number among the texts */
    struct gs_slice name;
    bool has_annotations, has_flow;
    uint64_t flow;
    double value; /* NAN if it has none */
    struct gs_slice bytes;
};

struct perfetto_sequence {
    struct gs_tuple_map interned; /* from a table and an id to a number among the texts */
    uint64_t clock, track;        /* the defaults */
    int64_t losses;
    bool marks_first_packet; /* which old writers do not */
};

struct perfetto_walk {
    struct perfetto_file *file;
    struct perfetto_packets packets;
    struct perfetto_clocks clocks;
    struct gs_tuple_set sequence_ids;
    GS_VECTOR(struct perfetto_sequence) sequences;
    struct perfetto_sequence *sequence; /* of the last packet */
    int64_t event_count, slice_count;
    int64_t unread_packets; /* with timed data that is not read */
    int64_t losses;         /* that the writer owned up to */
    bool buffer_was_full;
};

/* 0 to go on, 1 to end the walk, or -1. */
typedef int perfetto_visit_fn(void *user, const struct perfetto_walk *walk,
                              const struct perfetto_event *event, struct gs_error *err);

/* Fills `walk`, which needs freeing either way. `stage` is for progress, and may be NULL. */
int perfetto_walk(struct perfetto_walk *walk, struct perfetto_file *file, const char *stage,
                  perfetto_visit_fn *visit, void *user, struct gs_error *err);
void perfetto_walk_free(struct perfetto_walk *walk);

/* The text's number, or GS_NONE. `table` is one of INTERNED_*. */
static inline int64_t perfetto_interned(const struct perfetto_walk *walk, int64_t table,
                                        uint64_t id)
{
    const struct gs_tuple_map *interned = &walk->sequence->interned;
    int64_t entry = gs_tuple_find_fixed(&interned->keys, (int64_t[]){ table, (int64_t)id }, 2);

    return entry < 0 ? GS_NONE : interned->values.items[entry];
}

static inline struct gs_slice perfetto_text(const struct perfetto_file *file, int64_t number)
{
    return number < 0 ? (struct gs_slice){ 0 } : gs_string_at(&file->texts, (size_t)number);
}

#endif
