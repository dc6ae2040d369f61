/* Watches threads through /proc, which needs no privilege and interrupts nothing. The scheduler's
 * totals tell exactly how long each was off a CPU, and a blocked thread's stack tells where. It
 * runs on a thread of its own, so that no wait is missed while the launcher is busy. */
#ifndef GS_RECORD_CPU_THREADS_H
#define GS_RECORD_CPU_THREADS_H

#include "base/buffer.h"
#include "record/backend.h"

enum cpu_sighting_type {
    CPU_SEEN_STACK, /* where the thread is blocked; a gs_raw_sample follows, if one could be had */
    CPU_SEEN_BLOCKED, /* at its last stack */
    CPU_SEEN_RUNNABLE,
    CPU_SEEN_TOTALS,
};

struct cpu_sighting {
    enum cpu_sighting_type type;
    uint32_t size; /* with what follows */
    int64_t pid, thread;
    int64_t time, duration;
    int64_t running, runnable, quanta; /* the totals within that duration */
};

struct cpu_watch_request {
    int64_t period;
    size_t stack_bytes;
    bool wants_waits, wants_totals;
};

struct cpu_threads;

/* Whether the kernel keeps those totals. */
bool cpu_threads_can_be_watched(void);
/* Begins with that process. NULL if memory or threads run out. */
struct cpu_threads *cpu_threads_new(const struct gs_recorder *recorder,
                                    struct cpu_watch_request request, int64_t pid);
/* Goes on with the processes that the recorder knows now. */
void cpu_threads_follow(struct cpu_threads *threads);
/* The sightings so far, to be freed; `failed` if some were dropped. Those of the process `ending`,
 * or of all for 0, are first brought up to date. It may be GS_NONE. */
struct gs_buffer cpu_threads_collect(struct cpu_threads *threads, int64_t ending);
void cpu_threads_free(struct cpu_threads *threads);

#endif
