/* Turns what /proc shows of threads into samples of their waits, and into counters. */
#ifndef GS_RECORD_CPU_WAITS_H
#define GS_RECORD_CPU_WAITS_H

#include "record/cpu/images.h"
#include "record/cpu/threads.h"

/* Set the first two members of a zeroed one. */
struct cpu_waits {
    struct cpu_images *images;
    struct cpu_watch_request request;
    struct cpu_threads *threads;
    struct gs_tuple_map stacks; /* by thread: where it last was blocked */
    bool lacks_stacks, has_dropped;
};

void cpu_waits_attach(struct cpu_waits *waits, int64_t pid);
/* See cpu_threads_collect. */
void cpu_waits_write(struct cpu_waits *waits, int64_t ending);
/* Stops, and remarks on what is missing. */
void cpu_waits_finish(struct cpu_waits *waits);
void cpu_waits_free(struct cpu_waits *waits);

#endif
