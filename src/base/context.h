/* How a piece of work may run: its threads, its progress and its cancellation. */
#ifndef GS_BASE_CONTEXT_H
#define GS_BASE_CONTEXT_H

#include <stdatomic.h>

#include "base/error.h"

enum {
    GS_MAX_THREADS = 256
};

struct gs_context {
    size_t threads; /* 1 to GS_MAX_THREADS */
    /* Optional, and called by one thread at a time. A NULL stage means that the work is over. */
    void (*progress)(void *user, const char *stage, uint64_t done, uint64_t total);
    void *progress_user;
    const atomic_bool *cancelled; /* optional; checked between tasks */
};

/* The cores this process may use, capped where more threads stop paying. */
size_t gs_default_threads(void);

void gs_progress(const struct gs_context *context, const char *stage, uint64_t done,
                 uint64_t total);

/* One task of a parallel loop. `worker` is below context->threads, and no two tasks run on one
 * worker at once, so it can index state that needs no lock. */
typedef int gs_task_fn(void *user, size_t task, size_t worker, struct gs_error *err);

/* Runs tasks 0 to count - 1, handing them out in order, and stops at the first failure.
 * `stage` names the work in progress reports; NULL reports nothing. */
int gs_parallel_for(const struct gs_context *context, const char *stage, size_t count,
                    gs_task_fn *run, void *user, struct gs_error *err);

/* Zeroed state for each worker, `size` being a multiple of a cache line (see GS_WORKER_ALIGNED) so
 * that workers share none. Release it with free(). */
void *gs_worker_array(const struct gs_context *context, size_t size);
#define GS_WORKER_ALIGNED _Alignas(128)

int64_t gs_monotonic_ns(void);

#endif
