/* Sees the GIL through its two condition variables, which lie in Python's `_PyRuntime` and are made
 * in this order. A thread waits on the first, and signals the second once it has the GIL. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <string.h>

#include "python/python.h"

static const char *_Atomic runtime; /* of the first Python, whether or not it is known */
static bool is_known;
static pthread_cond_t *_Atomic released, *_Atomic taken;
static GSC_THREAD_LOCAL int64_t waiting_since;

/* Another injected library may come next. An older glibc's dlsym finds the functions for an older
 * kind of condition variable. */
static void *next_function(const char *name)
{
    void *next = dlsym(RTLD_NEXT, name);

#ifdef __x86_64__
    if (next == dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5"))
        next = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
#endif
    return next;
}

static __typeof__(pthread_cond_init) *_Atomic next_init;
static __typeof__(pthread_cond_signal) *_Atomic next_signal;
static __typeof__(pthread_cond_timedwait) *_Atomic next_wait;

/* Other libraries' constructors may need them sooner. */
__attribute__((constructor)) static void find_next_functions(void)
{
    next_init = (__typeof__(pthread_cond_init) *)next_function("pthread_cond_init");
    next_signal = (__typeof__(pthread_cond_signal) *)next_function("pthread_cond_signal");
    next_wait = (__typeof__(pthread_cond_timedwait) *)next_function("pthread_cond_timedwait");
}

/* Python asks for this clock. The test spares most other callers the lock
 * that dladdr takes. */
static bool may_be_of_gil(const pthread_condattr_t *attributes)
{
    clockid_t clock;

    return attributes && !pthread_condattr_getclock(attributes, &clock) &&
           clock == CLOCK_MONOTONIC && gsc_setting("python");
}

static void look_for_python(const pthread_cond_t *condition)
{
    struct link_map *module;
    Dl_info place;
    void *library;

    if (!dladdr1(condition, &place, (void **)&module, RTLD_DL_LINKMAP) || !place.dli_sname ||
        strcmp(place.dli_sname, "_PyRuntime") != 0)
        return;
    /* The handle is kept, so that the functions stay. */
    library = dlopen(*module->l_name ? module->l_name : NULL, RTLD_LAZY | RTLD_NOLOAD);
    is_known = library && gsp_bind(library);
    runtime = place.dli_saddr;
    if (is_known)
        released = (pthread_cond_t *)condition;
}

static void note_condition(pthread_cond_t *condition)
{
    enum {
        GIL_BYTES = 256
    };

    if (!runtime)
        look_for_python(condition);
    if (!is_known)
        return;
    /* A forked child makes the GIL anew, and so does a second Py_Initialize. */
    if (condition == released && !gsp.Py_IsInitialized())
        gsp_watch_runtime();
    else if (!taken && (uintptr_t)condition - (uintptr_t)released - 1 < GIL_BYTES)
        taken = condition;
}

static void log_wait(void)
{
    struct gsc_thread *thread = gsc_capturing() ? gsc_enter() : NULL;
    static const struct gsc_label label = { GS_REC_KIND_OS_CALL, .name = "GIL wait" };

    if (thread) {
        gsc_event(thread, gsc_label(thread, &label), waiting_since, gsc_now(), NULL);
        gsc_leave(thread);
    }
    waiting_since = 0;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

GSC_EXPORT int pthread_cond_init(pthread_cond_t *condition, const pthread_condattr_t *attributes)
{
    int saved_errno = errno;

    if (!next_init)
        find_next_functions();
    if (may_be_of_gil(attributes))
        note_condition(condition);
    errno = saved_errno;
    return next_init(condition, attributes);
}

GSC_EXPORT int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                      const struct timespec *deadline)
{
    if (!next_wait)
        find_next_functions();
    if (condition == released && !waiting_since)
        waiting_since = gsc_now();
    return next_wait(condition, mutex, deadline);
}

GSC_EXPORT int pthread_cond_signal(pthread_cond_t *condition)
{
    if (!next_signal)
        find_next_functions();
    if (condition == taken) {
        if (waiting_since)
            log_wait();
        gsp_took_gil();
    }
    return next_signal(condition);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
