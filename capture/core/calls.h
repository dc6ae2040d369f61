/* Calls are open events, as of gsc_begin, that a key tells apart. gsc_end ends them too. All but
 * gsc_begin_call serve hooks that must leave errno and the vector registers alone, so they are
 * inline and call nothing. */
#ifndef GS_CAPTURE_CORE_CALLS_H
#define GS_CAPTURE_CORE_CALLS_H

#include "core/state.h"

/* For letting go after a signal handler has jumped out of a hold. */
static inline struct gsc_thread *gsc_own_thread(void)
{
    return &gsc_self;
}

/* The id of the process; 0 until the thread has next been through gsc_enter. */
static inline uint32_t gsc_image_of(const struct gsc_thread *thread)
{
    uint32_t image = thread->image;

    return image && image == atomic_load_explicit(&gsc_image->id, memory_order_relaxed) ? image : 0;
}

/* This and the next are like gsc_enter and gsc_leave, for the functions of this file alone. */
static inline struct gsc_thread *gsc_hold(uint32_t *image)
{
    struct gsc_thread *thread = &gsc_self;

    if (thread->is_inside)
        return NULL;
    thread->is_inside = true;
    atomic_signal_fence(memory_order_seq_cst);
    *image = gsc_image_of(thread);
    /* After a fork these are the parent's. Forgetting them here spares the rest a check. */
    if (!*image) {
        thread->events = (struct gsc_writer){ 0 };
        thread->open_count = 0;
    }
    return thread;
}

static inline void gsc_let_go(struct gsc_thread *thread)
{
    atomic_signal_fence(memory_order_seq_cst);
    thread->is_inside = false;
}

/* Steps through the track's open calls, innermost first. `*cursor` starts at 0. It needs a hold, or
 * gsc_enter. */
static inline bool gsc_next_call(struct gsc_thread *thread, uint32_t track, size_t *cursor,
                                 uint32_t *key)
{
    size_t count = thread->open_count;

    while (*cursor < count) {
        const struct gs_log_open_event *event = gsc_open_at(thread, count - ++*cursor);

        if (event->track == track) {
            *key = event->key;
            return true;
        }
    }
    return false;
}

/* It needs gsc_enter. */
static inline void gsc_begin_call(struct gsc_thread *thread, uint32_t track, uint32_t label,
                                  uint32_t key)
{
    size_t count = thread->open_count;

    gsc_begin(thread, track, label);
    if (thread->open_count > count)
        gsc_open_at(thread, count)->key = key;
}

/* This and the next do nothing, and give false, where more than a few stores are needed. */
static inline bool gsc_try_begin_call(struct gsc_thread *thread, uint32_t track, uint32_t label,
                                      uint32_t key, int64_t now)
{
    size_t count = thread->open_count;

    if (!thread->events.ring || label & GS_LOG_TRIGGER_BIT ||
        count == GS_LOG_OPEN_EVENTS + thread->deep_capacity)
        return false;

    struct gs_log_open_event *place = gsc_open_at(thread, count);

    place->start = now;
    place->label = label;
    place->track = track;
    place->depth = 0; /* nobody asks for a call's */
    place->key = key;
    gsc_set_open_count(thread, count + 1);
    return true;
}

/* The track must have an open call. */
static inline bool gsc_try_end_call(struct gsc_thread *thread, uint32_t track, int64_t now)
{
    struct gsc_writer *writer = &thread->events;
    const struct gs_log_open_event *event = gsc_open_at(thread, thread->open_count - 1);
    bool is_wanted = gs_log_is_capturing(gsc_control) || event->start < gsc_control->last_held;
    size_t size = sizeof(struct gs_rec_event);

    if (event->track != track || event->label & GS_LOG_TRIGGER_BIT ||
        (is_wanted && writer->written + size > writer->calm_until))
        return false;
    gsc_set_open_count(thread, thread->open_count - 1);
    if (is_wanted) {
        void *record = writer->ring->records + (writer->written & (writer->ring->size - 1));

        gs_rec_pack_event(record, event->label, event->start, now, NULL);
        gsc_publish(writer, size);
    }
    return true;
}

#endif
