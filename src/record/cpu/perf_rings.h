/* The kernel's perf events: one ring for each CPU, which a thread of ours empties. The rings hold
 * only milliseconds of stacks, and the launcher can be busy for longer with a file's DWARF. */
#ifndef GS_RECORD_CPU_PERF_RINGS_H
#define GS_RECORD_CPU_PERF_RINGS_H

#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/basics.h"

struct cpu_perf_request {
    int64_t period; /* between samples, in nanoseconds of CPU time; 0 for none */
    uint32_t stack_bytes;
    bool wants_switches;
};

/* One record. A gs_raw_sample follows a sample's head, and the kernel's body any other's. */
struct cpu_perf_item {
    uint32_t size; /* with what follows */
    uint16_t type, misc;
    int32_t pid, thread;
    int64_t cpu, time;
};

struct cpu_perf_totals {
    int64_t lost, throttled;
    int64_t cpu_time;    /* of all threads, in the kernel too; GS_NONE if unknown */
    bool samples_kernel; /* or else time there has no samples */
};

struct cpu_rings;

/* A descriptor, or -1 with errno. Where the kernel may not be watched, it sets exclude_kernel. */
int cpu_perf_open(struct perf_event_attr *attributes, pid_t pid, int cpu);

/* Takes all that could be refused. NULL with errno if it is. */
struct cpu_rings *cpu_rings_new(struct cpu_perf_request request);
/* Watches the process from its next exec on, with all that it starts. False with errno. */
bool cpu_rings_attach(struct cpu_rings *rings, pid_t pid);
/* Hands over the items up to that time, which has passed, in order. */
void cpu_rings_drain(struct cpu_rings *rings, int64_t until,
                     void (*take)(void *user, const struct cpu_perf_item *item), void *user);
struct cpu_perf_totals cpu_rings_totals(struct cpu_rings *rings);
void cpu_rings_free(struct cpu_rings *rings);

#endif
