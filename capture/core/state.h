/* What the files of the core library share, and calls.h with them. */
#ifndef GS_CAPTURE_CORE_STATE_H
#define GS_CAPTURE_CORE_STATE_H

#include <signal.h>

#include "core/capture.h"

enum {
    GSC_SPARE_RINGS = 200
};

/* The writer's side of a ring. */
struct gsc_writer {
    struct gs_log_ring *ring; /* NULL until there is one */
    uint64_t written;
    uint64_t calm_until;  /* up to here, the launcher's progress need not be looked at */
    uint64_t given_up_at; /* the launcher's position when waiting last failed, plus one */
};

/* What a forked child must not inherit. It lies in memory that a fork zeroes. */
struct gsc_image {
    _Atomic uint32_t id; /* 0 until the process has its log */
    _Atomic bool is_locked;
    bool has_failed;
    _Atomic bool wants_capture;
    int64_t pid;
    _Atomic int64_t last_correlation;
    struct gsc_writer definitions;
    size_t spare_count;
    struct gs_log_ring *spare[GSC_SPARE_RINGS]; /* of threads that have ended */
};

struct gsc_thread {
    bool is_inside;
    uint32_t image; /* the one that the rest belongs to */
    int saved_errno, *errno_address;
    struct gsc_writer events, samples;
    bool has_failed;
    /* The open events that the ring has no place for. */
    struct gs_log_open_event *deep;
    size_t deep_capacity, open_count;
};

/* process.c */

GSC_EXPORT extern struct gs_log_control *gsc_control; /* NULL in a process that is not recorded */
GSC_EXPORT extern struct gsc_image *gsc_image;

/* The launcher's settings, even if this rank is left out. NULL outside a recording. */
const char *gsc_all_settings(void);
/* Gives the process its log, if it has none. */
bool gsc_begin_image(void);
/* Signals wait meanwhile: a handler that jumped away would leave the lock held. */
void gsc_lock(sigset_t *former);
void gsc_unlock(const sigset_t *former);
/* gsc_define, for who holds the lock. */
void gsc_define_locked(const struct gs_rec_head *head, size_t size, const char *const *texts,
                       size_t text_count);

/* threads.c */

GSC_EXPORT extern GSC_THREAD_LOCAL struct gsc_thread gsc_self;

/* Gives the thread its log. False if it cannot have one. */
bool gsc_open_events(struct gsc_thread *thread);

/* events.c */

void gsc_note_beginning(struct gs_log_open_event *place, uint32_t label);
/* Logs the event if any of it was wanted. */
void gsc_log_ending(struct gsc_thread *thread, struct gs_log_open_event event, int64_t end,
                    const struct gs_rec_fields *fields);
/* Logs the events that an ending thread leaves open. */
void gsc_abandon_events(struct gsc_thread *thread);

static inline struct gs_log_open_event *gsc_open_at(const struct gsc_thread *thread, size_t index)
{
    return index < GS_LOG_OPEN_EVENTS ? &thread->events.ring->open[index]
                                      : &thread->deep[index - GS_LOG_OPEN_EVENTS];
}

static inline void gsc_set_open_count(struct gsc_thread *thread, size_t count)
{
    thread->open_count = count;
    atomic_signal_fence(memory_order_release);
    thread->events.ring->open_count = (uint32_t)count;
}

/* ring.c */

/* NULL if the disk has no room. */
struct gs_log_ring *gsc_ring_new(enum gs_log_role role, uint32_t process, int64_t rank);
void gsc_writer_attach(struct gsc_writer *writer, struct gs_log_ring *ring);
void *gsc_reserve_slowly(struct gsc_writer *writer, size_t size, bool may_wait);
void gsc_count_loss(void);
void gsc_pause(long ns);

/* Room for one record. NULL, with the loss counted, if there is none. */
static inline void *gsc_reserve(struct gsc_writer *writer, size_t size, bool may_wait)
{
    if (__builtin_expect(writer->written + size > writer->calm_until, 0))
        return gsc_reserve_slowly(writer, size, may_wait);
    return writer->ring->records + (writer->written & (writer->ring->size - 1));
}

static inline void gsc_publish(struct gsc_writer *writer, size_t size)
{
    writer->written += size;
    atomic_store_explicit(&writer->ring->written, writer->written, memory_order_release);
}

#endif
