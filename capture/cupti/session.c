/* The CUDA driver loads the library that CUDA_INJECTION64_PATH names while it initialises. This
 * starts CUPTI there, and has it flushed until the program ends. */
#include "cupti/session.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    FLUSH_PERIOD_MS = 100,
    LONGEST_FLUSH_MS = 30000,
};

enum request {
    FLUSH_ENDED,
    FLUSH_FOR_EXEC,
    FLUSH_FOR_EXIT
};

static _Atomic bool is_active;
static bool is_sampling;
static pid_t owner;

/* One thread does all flushing, so that an exit can give up on a CUPTI that is stuck. */
static struct {
    bool is_running;
    _Atomic enum request request;
    sem_t asked, answered;
} flusher;

void remark(enum gs_rec_weight weight, const char *code, int64_t count, const char *format, ...)
{
    struct gsc_thread *thread = gsc_enter();
    char message[1024];
    va_list arguments;

    if (!thread)
        return;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    gsc_remark(thread, weight, GS_REC_KIND_TEXT, code, count, message);
    gsc_leave(thread);
}

static void tell_launcher(enum gs_raw_cuda_state state)
{
    struct gsc_thread *thread = gsc_enter();
    struct gs_raw_cuda record = { { GS_RAW_CUDA }, state };

    if (!thread)
        return;
    gsc_define(thread, &record.head, sizeof(record), NULL, 0);
    gsc_leave(thread);
}

static bool wait_for(sem_t *semaphore, int milliseconds)
{
    struct timespec until;
    int rc;

    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += milliseconds % 1000 * 1000000L;
    until.tv_sec += milliseconds / 1000 + until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    while ((rc = sem_timedwait(semaphore, &until)) && errno == EINTR)
        continue;
    return rc == 0;
}

static void flush(enum request request)
{
    if (request != FLUSH_ENDED || !stalls_are_running())
        buffers_flush(request != FLUSH_ENDED);
    if (request != FLUSH_ENDED)
        tell_launcher(GS_CUDA_FLUSHED);
}

static void *keep_flushing(void *unused)
{
    enum request request;

    do {
        request = wait_for(&flusher.asked, FLUSH_PERIOD_MS) ? flusher.request : FLUSH_ENDED;
        flush(request);
        if (request != FLUSH_ENDED)
            sem_post(&flusher.answered);
    } while (request != FLUSH_FOR_EXIT);
    return unused;
}

static void start_flusher(void)
{
    sigset_t all, before;
    pthread_t thread;

    sem_init(&flusher.asked, 0, 0);
    sem_init(&flusher.answered, 0, 0);
    /* The program's signals must go to its own threads. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    flusher.is_running = pthread_create(&thread, NULL, keep_flushing, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (flusher.is_running) {
        pthread_setname_np(thread, "gpuscope-cupti");
        pthread_detach(thread);
    }
}

static void ask_for(enum request request)
{
    int saved = errno;

    if (!is_active || getpid() != owner)
        return;
    is_active = request != FLUSH_FOR_EXIT;
    stalls_end_all(); /* here, where a context is current */
    flusher.request = request;
    if (flusher.is_running) {
        sem_post(&flusher.asked);
        wait_for(&flusher.answered, LONGEST_FLUSH_MS);
    } else {
        flush(request);
    }
    errno = saved;
}

static void before_exit(void)
{
    ask_for(FLUSH_FOR_EXIT);
}

static void before_exec(void)
{
    ask_for(FLUSH_FOR_EXEC);
}

/* CUDA does not work in a forked child, and CUPTI's threads and locks are the parent's. */
static void after_fork(void)
{
    is_active = false;
}

static void take_resource(CUpti_CallbackId id, const CUpti_ResourceData *data)
{
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
        records_note_context(data->context);
        if (is_sampling)
            stalls_begin(data->context);
    } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
        stalls_end(data->context);
    } else if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
        instructions_keep_module(data->resourceDescriptor);
    } else if (data->resourceDescriptor) {
        graphs_take(id, data->resourceDescriptor);
    }
}

static void take_callback(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                          const void *data)
{
    int saved = errno;

    (void)user;
    if (!data || !atomic_load_explicit(&is_active, memory_order_relaxed))
        return;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        take_resource(id, data);
    else
        calls_take(domain, id, data);
    errno = saved;
}

static void enable_resource(CUpti_CallbackId id)
{
    cupti.EnableCallback(1, cupti.subscriber, CUPTI_CB_DOMAIN_RESOURCE, id);
}

static void start(void)
{
    tell_launcher(GS_CUDA_LOADED);
    if (!open_cupti(take_callback))
        return;
    gsc_load_unwinders();
    is_sampling = stalls_prepare();
    if (!buffers_enable(gsc_setting("cuda-whole-graphs"), is_sampling))
        return;
    owner = getpid();
    is_active = true;
    if (!calls_enable())
        remark(GS_REC_LOSS, "cupti-refused", GS_REC_NONE,
               "CUDA's API calls were not recorded: CUPTI would not call back.");
    graphs_enable();
    enable_resource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
    if (is_sampling) {
        enable_resource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
        enable_resource(CUPTI_CBID_RESOURCE_MODULE_LOADED);
    }
    tell_launcher(GS_CUDA_TRACING);
    start_flusher();
    pthread_atfork(NULL, NULL, after_fork);
    gsc_before_exec(before_exec);
    atexit(before_exit);
}

GSC_EXPORT int InitializeInjection(void);

/* It reports success whatever happens, so that the program runs on. */
int InitializeInjection(void)
{
    static atomic_flag has_run = ATOMIC_FLAG_INIT;
    int saved = errno;

    if (gsc_setting("cuda") && !atomic_flag_test_and_set(&has_run))
        start();
    errno = saved;
    return 1;
}
