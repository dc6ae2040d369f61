/* Logs events. One that has begun waits in its log's head, where the launcher finds it if the
 * process dies, so each costs one record. */
#include <sys/mman.h>

#include "core/state.h"

static bool has_log(struct gsc_thread *thread)
{
    return __builtin_expect(thread->events.ring != NULL, 1) || gsc_open_events(thread);
}

static inline void log_event(struct gsc_thread *thread, uint32_t label, int64_t start, int64_t end,
                             const struct gs_rec_fields *fields)
{
    size_t size = gs_rec_event_size(fields);
    struct gs_rec_event *record = gsc_reserve(&thread->events, size, true);

    if (record) {
        gs_rec_pack_event(record, label, start, end, fields);
        gsc_publish(&thread->events, size);
    }
}

void gsc_event(struct gsc_thread *thread, uint32_t label, int64_t start, int64_t end,
               const struct gs_rec_fields *fields)
{
    has_log(thread); /* without one, the loss is counted below */
    log_event(thread, label, start, end, fields);
}

static inline void note_beginning(struct gs_log_open_event *place, uint32_t label, int64_t now)
{
    place->start = now;
    atomic_signal_fence(memory_order_release);
    place->label = label;
    if (label & GS_LOG_TRIGGER_BIT)
        gs_log_trigger(gsc_control, true, place->start);
}

void gsc_note_beginning(struct gs_log_open_event *place, uint32_t label)
{
    note_beginning(place, label, gsc_now());
}

static inline void log_ending(struct gsc_thread *thread, struct gs_log_open_event event,
                              int64_t end, const struct gs_rec_fields *fields)
{
    if (gs_log_is_capturing(gsc_control) || event.start < atomic_load(&gsc_control->last_held))
        log_event(thread, event.label, event.start, end, fields);
    if (event.label & GS_LOG_TRIGGER_BIT)
        gs_log_trigger(gsc_control, false, end == GS_REC_NONE ? gsc_now() : end);
}

void gsc_log_ending(struct gsc_thread *thread, struct gs_log_open_event event, int64_t end,
                    const struct gs_rec_fields *fields)
{
    has_log(thread);
    log_ending(thread, event, end, fields);
}

__attribute__((noinline)) static bool deepen(struct gsc_thread *thread)
{
    size_t bytes = thread->deep_capacity * sizeof(*thread->deep);
    size_t capacity = thread->deep ? thread->deep_capacity * 2 : 4096;
    size_t wanted = capacity * sizeof(*thread->deep);
    void *deep = thread->deep ? mremap(thread->deep, bytes, wanted, MREMAP_MAYMOVE)
                              : mmap(NULL, wanted, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (deep == MAP_FAILED)
        return false;
    thread->deep = deep;
    thread->deep_capacity = capacity;
    return true;
}

/* The place of the track's innermost event, plus one. */
static inline size_t find_track(const struct gsc_thread *thread, uint32_t track)
{
    size_t count = thread->open_count;

    while (count && gsc_open_at(thread, count - 1)->track != track)
        count--;
    return count;
}

int gsc_begin_by(struct gsc_thread *thread, uint32_t track, uint32_t label, int64_t (*clock)(void))
{
    if (!has_log(thread) ||
        (thread->open_count == GS_LOG_OPEN_EVENTS + thread->deep_capacity && !deepen(thread))) {
        gsc_count_loss();
        return 0;
    }

    size_t outer = find_track(thread, track);
    struct gs_log_open_event *place = gsc_open_at(thread, thread->open_count);

    place->track = track;
    place->depth = outer ? gsc_open_at(thread, outer - 1)->depth + 1 : 0;
    note_beginning(place, label, clock());
    gsc_set_open_count(thread, thread->open_count + 1);
    return place->depth;
}

int gsc_begin(struct gsc_thread *thread, uint32_t track, uint32_t label)
{
    return gsc_begin_by(thread, track, label, gsc_now);
}

int gsc_end_at(struct gsc_thread *thread, uint32_t track, const struct gs_rec_fields *fields,
               int64_t end)
{
    size_t next = find_track(thread, track);

    if (!next)
        return -1;

    struct gs_log_open_event event = *gsc_open_at(thread, next - 1);

    for (; next < thread->open_count; next++)
        *gsc_open_at(thread, next - 1) = *gsc_open_at(thread, next);
    gsc_set_open_count(thread, thread->open_count - 1);
    log_ending(thread, event, end, fields);
    return event.depth;
}

int gsc_end(struct gsc_thread *thread, uint32_t track, const struct gs_rec_fields *fields)
{
    return gsc_end_at(thread, track, fields, gsc_now());
}

void gsc_abandon_events(struct gsc_thread *thread)
{
    struct gs_rec_fields fields = { 0 };

    gs_rec_set(&fields, GS_REC_ABANDONED, gsc_now());
    while (thread->open_count) {
        struct gs_log_open_event event = *gsc_open_at(thread, thread->open_count - 1);

        gsc_set_open_count(thread, thread->open_count - 1);
        log_ending(thread, event, GS_REC_NONE, &fields);
    }
    if (thread->deep)
        munmap(thread->deep, thread->deep_capacity * sizeof(*thread->deep));
    thread->deep = NULL;
    thread->deep_capacity = 0;
}
