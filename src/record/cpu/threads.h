/* Watches threads through /proc, which needs no privilege and interrupts nothing. The scheduler's
 * totals tell exactly how long each was off a CPU, and a blocked thread's stack tells where. */
#ifndef GS_RECORD_CPU_THREADS_H
#define GS_RECORD_CPU_THREADS_H

#include "record/cpu/images.h"

struct cpu_thread;

typedef GS_VECTOR(struct cpu_thread) cpu_thread_list;

/* Set the first four members of a zeroed one. */
struct cpu_threads {
    struct cpu_images *images;
    size_t stack_bytes;
    bool wants_samples;  /* of the time off a CPU */
    bool wants_counters; /* in place of switches */

    cpu_thread_list known; /* sorted by id */
    struct gs_raw_sample *sample;
    bool lacks_stacks;
};

/* Whether the kernel keeps those totals. */
bool cpu_threads_can_be_watched(void);
void cpu_threads_poll(struct cpu_threads *threads);
void cpu_threads_end(struct cpu_threads *threads, const struct gs_recorded_process *process);
void cpu_threads_finish(struct cpu_threads *threads);
void cpu_threads_free(struct cpu_threads *threads);

#endif
