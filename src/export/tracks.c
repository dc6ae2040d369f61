#include "export/tracks.h"

#include <inttypes.h>

#include "export/relations.h"

enum {
    DEEPEST_STACK = 250, /* some viewers keep a depth in a byte */
    LAYERS_TRIED = 32, /* of the first ones, then of the rest in turn; it bounds an event's cost */
};

enum gs_track_role gs_track_role_of(enum gs_kind kind)
{
    if (kind == GS_GPU_RANGE)
        return GS_TRACK_RANGES;
    if (GS_KIND(kind) & GS_WORK_KINDS)
        return GS_TRACK_WORK;
    return GS_KIND(kind) & GS_DEVICE_KINDS ? GS_TRACK_WAITS : GS_TRACK_THREAD;
}

static bool has_room(struct gs_track *track, struct gs_span span)
{
    size_t *depth = &track->open_ends.count;

    while (*depth && track->open_ends.items[*depth - 1] <= span.start)
        --*depth;
    return !*depth || (track->role != GS_TRACK_WORK && *depth < DEEPEST_STACK &&
                       span.end <= track->open_ends.items[*depth - 1]);
}

/* The layer, or the number of layers if a new one is needed. */
static size_t find_room(struct gs_track_family *family, struct gs_span span)
{
    size_t first = gs_min_size(family->layers.count, LAYERS_TRIED);
    size_t rest = family->layers.count - first;

    for (size_t i = 0; i < first + gs_min_size(rest, LAYERS_TRIED); i++) {
        size_t layer = i < first || !rest ? i : first + family->hand++ % rest;

        if (has_room(&family->layers.items[layer], span))
            return layer;
    }
    return family->layers.count;
}

const struct gs_track *gs_tracks_place(struct gs_tracks *tracks, enum gs_track_role role,
                                       const struct gs_lane *lane, int64_t label,
                                       struct gs_span span)
{
    bool is_counter = role == GS_TRACK_COUNTER, of_thread = role == GS_TRACK_THREAD;
    int64_t key[GS_TRACK_KEY_WIDTH] = {
        role, lane->place.process, of_thread ? 0 : lane->place.device,
        of_thread || is_counter ? lane->place.thread : lane->place.stream, is_counter ? label : 0
    };
    int64_t index = gs_tuple_add(&tracks->keys, key);

    if (index < 0 || !gs_vector_extend(&tracks->families, (size_t)index + 1))
        return NULL;

    struct gs_track_family *family = &tracks->families.items[index];
    size_t layer = is_counter ? 0 : find_room(family, span);

    if (layer == family->layers.count &&
        !gs_vector_push(&family->layers,
                        (struct gs_track){ tracks->count++, role, lane, label, layer }))
        return NULL;

    struct gs_track *track = &family->layers.items[layer];

    return is_counter || gs_vector_push(&track->open_ends, span.end) ? track : NULL;
}

void gs_tracks_free(struct gs_tracks *tracks)
{
    for (size_t i = 0; i < tracks->families.count; i++) {
        struct gs_track_family *family = &tracks->families.items[i];

        for (size_t layer = 0; layer < family->layers.count; layer++)
            gs_vector_free(&family->layers.items[layer].open_ends);
        gs_vector_free(&family->layers);
    }
    gs_vector_free(&tracks->families);
    gs_tuple_set_free(&tracks->keys);
}

/* Viewers take 0 for the kernel's idle task. */
static bool is_usable(int64_t id)
{
    return id > 0 && id < GS_MADE_UP_ID;
}

int64_t gs_shown_pid(const struct gs_trace *trace, int64_t process)
{
    const struct gs_process *facts = &trace->processes.items[process];

    return is_usable(facts->pid) && facts->pid_is_shared != 1 ? facts->pid
                                                              : GS_MADE_UP_ID + facts->pid_order;
}

int64_t gs_shown_tid(const struct gs_track *track)
{
    const struct gs_place *place = &track->lane->place;
    int64_t id = track->role == GS_TRACK_THREAD ? place->thread : place->stream;

    return is_usable(id) && !track->layer && track->role <= GS_TRACK_WORK
               ? id
               : GS_MADE_UP_ID + track->number;
}

void gs_name_process(const struct gs_trace *trace, int64_t process, struct gs_buffer *out)
{
    const struct gs_process *facts = &trace->processes.items[process];
    const char *name = gs_without_folder(gs_trace_string(trace, facts->name));

    gs_buffer_add_text(out, name && *name ? name : "process");
    if (facts->rank != GS_NONE)
        gs_buffer_printf(out, " (rank %" PRId64 ")", facts->rank);
}

static void add_numbered(struct gs_buffer *out, const char *what, int64_t number)
{
    if (number == GS_NONE)
        gs_buffer_printf(out, "no %s", what);
    else
        gs_buffer_printf(out, "%s %" PRId64, what, number);
}

void gs_name_device(const struct gs_lane *lane, struct gs_buffer *out)
{
    add_numbered(out, "GPU", lane->place.device);
}

static void name_counter(const struct gs_trace *trace, const struct gs_track *track,
                         struct gs_buffer *out)
{
    const char *unit = gs_trace_string(trace, gs_trace_label(trace, track->label)->variant);

    gs_buffer_add_text(out, gs_label_name(trace, track->label));
    if (unit && *unit)
        gs_buffer_printf(out, " (%s)", unit);
    if (track->lane->place.thread != GS_NONE)
        add_numbered(out, " of thread", track->lane->place.thread);
}

void gs_name_track(const struct gs_trace *trace, const struct gs_track *track,
                   struct gs_buffer *out)
{
    if (track->role == GS_TRACK_COUNTER)
        name_counter(trace, track, out);
    else if (track->role == GS_TRACK_THREAD)
        add_numbered(out, "thread", track->lane->place.thread);
    else
        add_numbered(out, "stream", track->lane->place.stream);
    if (track->role == GS_TRACK_WAITS)
        gs_buffer_add_text(out, " syncs");
    if (track->role == GS_TRACK_RANGES)
        gs_buffer_add_text(out, " ranges");
    if (track->layer)
        gs_buffer_printf(out, " (%zu)", track->layer + 1);
}
