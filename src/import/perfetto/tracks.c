#include "import/perfetto/tracks.h"

#include "base/text.h"
#include "import/perfetto/fields.h"

enum {
    MOST_ANCESTORS = 32 /* ends a loop of parents */
};

int64_t perfetto_track_index(struct perfetto_tracks *tracks, uint64_t uuid)
{
    int64_t key = (int64_t)uuid, index = gs_tuple_find_fixed(&tracks->uuids, &key, 1);
    struct perfetto_track fresh = { uuid,           GS_NONE,        GS_NONE,
                                    .pid = GS_NONE, .tid = GS_NONE, .multiplier = 1 };

    if (index >= 0)
        return index;
    return gs_vector_push(&tracks->all, fresh) ? gs_tuple_add(&tracks->uuids, &key) : -1;
}

static void set_text(struct perfetto_tracks *tracks, const char **text, struct gs_slice given)
{
    if (given.size && !(*text && gs_slice_is(given, *text)))
        *text = gs_arena_copy(&tracks->texts, given.data, given.size);
}

static void set_id(int64_t *id, struct gs_protobuf_field field)
{
    if (field.key)
        *id = (int64_t)field.value;
}

static void describe_counter(struct perfetto_tracks *tracks, struct perfetto_track *track,
                             struct gs_slice counter)
{
    static const char *const units[] = { NULL, "ns", "count", "bytes" };
    uint64_t unit = gs_protobuf_find(counter, COUNTER_UNIT).value;
    int64_t multiplier = (int64_t)gs_protobuf_find(counter, COUNTER_MULTIPLIER).value;

    if (unit && unit < GS_COUNT(units))
        track->unit = units[unit];
    else
        set_text(tracks, &track->unit, gs_protobuf_find(counter, COUNTER_UNIT_NAME).bytes);
    track->multiplier = multiplier ? multiplier : 1;
    track->is_incremental = gs_protobuf_find(counter, COUNTER_IS_INCREMENTAL).value;
}

bool perfetto_describe_track(struct perfetto_tracks *tracks, struct gs_slice descriptor)
{
    struct gs_protobuf_reader reader = gs_protobuf_read(descriptor);
    struct gs_protobuf_field field;
    uint64_t parent_uuid = gs_protobuf_find(descriptor, TRACK_PARENT).value;
    int64_t parent = parent_uuid ? perfetto_track_index(tracks, parent_uuid) : GS_NONE;
    int64_t index = perfetto_track_index(tracks, gs_protobuf_find(descriptor, TRACK_UUID).value);

    if (index < 0 || parent == -1)
        return false;

    struct perfetto_track *track = &tracks->all.items[index];

    track->parent = gs_or(parent, track->parent);
    while (gs_protobuf_next(&reader, &field)) {
        if (field.key == TRACK_NAME || field.key == TRACK_STATIC_NAME) {
            set_text(tracks, &track->name, field.bytes);
        } else if (field.key == TRACK_PROCESS) {
            track->process_track = index;
            set_id(&track->pid, gs_protobuf_find(field.bytes, OWNER_PID));
            set_text(tracks, &track->process_name,
                     gs_protobuf_find(field.bytes, PROCESS_NAME).bytes);
        } else if (field.key == TRACK_THREAD) {
            track->is_thread = true;
            set_id(&track->pid, gs_protobuf_find(field.bytes, OWNER_PID));
            set_id(&track->tid, gs_protobuf_find(field.bytes, THREAD_TID));
            set_text(tracks, &track->name, gs_protobuf_find(field.bytes, THREAD_NAME).bytes);
        } else if (field.key == TRACK_COUNTER) {
            describe_counter(tracks, track, field.bytes);
        }
    }
    return !tracks->texts.failed;
}

void perfetto_inherit_owners(struct perfetto_tracks *tracks)
{
    for (size_t i = 0; i < tracks->all.count; i++) {
        struct perfetto_track *track = &tracks->all.items[i];
        const struct perfetto_track *above = track;

        for (int depth = 0; depth < MOST_ANCESTORS && above->parent != GS_NONE; depth++) {
            above = &tracks->all.items[above->parent];
            track->pid = gs_or(track->pid, above->pid);
            track->tid = gs_or(track->tid, above->tid);
            track->process_track = gs_or(track->process_track, above->process_track);
        }
    }
}

void perfetto_tracks_free(struct perfetto_tracks *tracks)
{
    gs_tuple_set_free(&tracks->uuids);
    gs_vector_free(&tracks->all);
    gs_arena_free(&tracks->texts);
}
