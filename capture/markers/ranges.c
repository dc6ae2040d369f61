#include "markers/ranges.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/calls.h"

enum {
    BUCKET_COUNT = 1024,
    WIDE_TEXT_BYTES = 4096, /* longer wide texts are cut */
};

/* Names are only ever added, and without a lock, which a fork could leave held. */
static struct name *_Atomic buckets[BUCKET_COUNT];
static uint32_t this_fork = 1;

static void count_fork(void)
{
    this_fork++;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}

static const char *to_utf8(const wchar_t *wide, char out[WIDE_TEXT_BYTES])
{
    static const unsigned char leads[] = { 0x00, 0xC0, 0xE0, 0xF0 };
    size_t size = 0;

    for (; *wide && size + 4 < WIDE_TEXT_BYTES; wide++) {
        uint32_t code = (uint32_t)*wide;

        if (code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
            code = 0xFFFD;

        int rest = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

        out[size++] = (char)(leads[rest] | code >> 6 * rest);
        while (rest--)
            out[size++] = (char)(0x80 | (code >> 6 * rest & 0x3F));
    }
    out[size] = 0;
    return out;
}

static const char *text_of(struct message message, char room[WIDE_TEXT_BYTES])
{
    if (message.type == REGISTERED_MESSAGE && message.registered)
        return message.registered->text;
    if (message.type == WIDE_MESSAGE && message.wide)
        return to_utf8(message.wide, room);
    return message.type == NARROW_MESSAGE ? message.text : NULL;
}

static struct name *find_or_add(const char *text)
{
    size_t size = strlen(text) + 1;
    uint32_t hash = 0;

    for (size_t i = 0; i < size; i++)
        hash = hash * 31 + (unsigned char)text[i];

    struct name *_Atomic *bucket = &buckets[hash % BUCKET_COUNT];
    struct name *first = atomic_load(bucket), *fresh = NULL;

    do {
        for (struct name *name = first; name; name = name->next) {
            if (strcmp(name->text, text) == 0) {
                free(fresh);
                return name;
            }
        }
        if (!fresh && !(fresh = calloc(1, sizeof(*fresh) + size)))
            return NULL;
        memcpy(fresh->text, text, size);
        fresh->id = gsc_new_id();
        fresh->next = first;
    } while (!atomic_compare_exchange_weak(bucket, &first, fresh));
    return fresh;
}

struct name *name_of(struct message message)
{
    char room[WIDE_TEXT_BYTES];
    struct gsc_thread *thread = gsc_enter();

    if (!thread)
        return NULL;

    const char *text = text_of(message, room);
    struct name *name = text ? find_or_add(text) : NULL;

    gsc_leave(thread);
    return name;
}

static void define_name(struct gsc_thread *thread, enum gs_rec_type type, int64_t number,
                        const char *text)
{
    struct gs_rec_name record = { { type }, number };

    gsc_define(thread, &record.head, sizeof(record), &text, 1);
}

void name_thread(int64_t thread_id, struct message message)
{
    char room[WIDE_TEXT_BYTES];
    struct gsc_thread *thread = gsc_enter();

    if (!thread)
        return;
    define_name(thread, GS_REC_THREAD, thread_id, text_of(message, room));
    gsc_leave(thread);
}

static uint32_t label_of_text(struct gsc_thread *thread, uint32_t domain, enum range_sort sort,
                              const char *text)
{
    static const unsigned flags[] = { GS_REC_PUSH_POP, GS_REC_START_END, GS_REC_MARK };

    return gsc_label(thread,
                     &(struct gsc_label){ GS_REC_KIND_RANGE, flags[sort], 0, domain, text });
}

/* Apart, so that other ranges need little of the program's stack. */
__attribute__((noinline)) static uint32_t label_of_wide(struct gsc_thread *thread, uint32_t domain,
                                                        enum range_sort sort, const wchar_t *wide)
{
    char room[WIDE_TEXT_BYTES];

    return label_of_text(thread, domain, sort, to_utf8(wide, room));
}

static uint32_t label_of_registered(struct gsc_thread *thread, uint32_t domain,
                                    enum range_sort sort, struct name *name)
{
    uint64_t known = atomic_load_explicit(&name->labels[sort], memory_order_relaxed);

    if (!known || known >> 32 != domain) {
        known = (uint64_t)domain << 32 | label_of_text(thread, domain, sort, name->text);
        atomic_store_explicit(&name->labels[sort], known, memory_order_relaxed);
    }
    return (uint32_t)known;
}

static inline uint32_t label_of(struct gsc_thread *thread, struct name *domain,
                                enum range_sort sort, struct message message)
{
    uint32_t id = domain ? domain->id : 0;

    if (domain && atomic_load_explicit(&domain->defined_in, memory_order_relaxed) != this_fork) {
        define_name(thread, GS_REC_DOMAIN, id, domain->text);
        atomic_store_explicit(&domain->defined_in, this_fork, memory_order_relaxed);
    }
    if (message.type == REGISTERED_MESSAGE && message.registered)
        return label_of_registered(thread, id, sort, message.registered);
    if (message.type == WIDE_MESSAGE && message.wide)
        return label_of_wide(thread, id, sort, message.wide);
    return label_of_text(thread, id, sort, message.type == NARROW_MESSAGE ? message.text : NULL);
}

void range_mark(struct name *domain, struct message message)
{
    struct gsc_thread *thread = gsc_capturing() ? gsc_enter() : NULL;

    if (!thread)
        return;
    gsc_event(thread, label_of(thread, domain, RANGE_MARK, message), range_time(), GS_REC_NONE,
              NULL);
    gsc_leave(thread);
}

/* The thread's innermost open event, of any track; or NULL. */
static inline struct gs_log_open_event *innermost(struct gsc_thread *thread)
{
    return thread->open_count ? gsc_open_at(thread, thread->open_count - 1) : NULL;
}

/* This and the next serve the usual range with a few stores, and give -1 for any other. */
static inline int try_push(uint32_t track, const char *text)
{
    uint32_t image;
    struct gsc_thread *thread = gsc_hold(&image);

    if (!thread)
        return -1;

    const struct gs_log_open_event *outer = innermost(thread);
    uint32_t label =
        gsc_known_label(&(struct gsc_label){ GS_REC_KIND_RANGE, GS_REC_PUSH_POP, .name = text });
    int depth = -1;

    if (label && (!outer || outer->track == track) &&
        gsc_try_begin_call(thread, track, label, 0, range_time()))
        depth = innermost(thread)->depth = outer ? outer->depth + 1 : 0;
    gsc_let_go(thread);
    return depth;
}

static inline int try_pop(uint32_t track)
{
    uint32_t image;
    struct gsc_thread *thread = gsc_hold(&image);

    if (!thread)
        return -1;

    int depth = thread->open_count ? innermost(thread)->depth : -1;

    if (depth >= 0 && !gsc_try_end_call(thread, track, range_time()))
        depth = -1;
    gsc_let_go(thread);
    return depth;
}

int range_push(struct name *domain, uint32_t track, struct message message)
{
    int depth = !domain && message.type == NARROW_MESSAGE ? try_push(track, message.text) : -1;
    struct gsc_thread *thread = depth < 0 ? gsc_enter() : NULL;

    if (!thread)
        return depth;
    depth =
        gsc_begin_by(thread, track, label_of(thread, domain, RANGE_PUSHED, message), range_time);
    gsc_leave(thread);
    return depth;
}

int range_pop(uint32_t track)
{
    int depth = try_pop(track);
    struct gsc_thread *thread = depth < 0 ? gsc_enter() : NULL;

    if (!thread)
        return depth;
    depth = gsc_end_at(thread, track, NULL, range_time());
    gsc_leave(thread);
    return depth;
}

uint64_t range_start(struct name *domain, struct message message)
{
    struct gsc_thread *thread = gsc_enter();

    if (!thread)
        return 0;

    uint64_t handle = gsc_start(thread, label_of(thread, domain, RANGE_STARTED, message));

    gsc_leave(thread);
    return handle;
}

void range_stop(uint64_t handle)
{
    struct gsc_thread *thread = handle ? gsc_enter() : NULL;

    if (!thread)
        return;
    gsc_stop(thread, handle);
    gsc_leave(thread);
}
