/* Samples and switches from perf events. The kernel also tells of every mapping, fork and exec. */
#ifndef GS_RECORD_CPU_PERF_H
#define GS_RECORD_CPU_PERF_H

#include "record/cpu/images.h"
#include "record/cpu/perf_rings.h"

struct cpu_task {
    int64_t pid, parent_pid;
    int64_t thread_count;
    int64_t exec_time; /* 0 before one */
    char name[16];
    struct cpu_space space;
};

/* Set the first four members of a zeroed one. */
struct cpu_perf {
    struct cpu_images *images;
    struct cpu_perf_request request;
    struct cpu_rings *rings;
    bool has_chosen_ranks; /* then only the processes that log are wanted */
    GS_VECTOR(struct cpu_task) tasks;
    int64_t sampled_time;
    bool has_begun;
};

/* Writes what happened up to that time, which has passed. */
void cpu_perf_drain(struct cpu_perf *perf, int64_t until);
/* Stops, and remarks on what was lost. */
void cpu_perf_finish(struct cpu_perf *perf);
void cpu_perf_free(struct cpu_perf *perf);

#endif
