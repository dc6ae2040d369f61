/* The CPU's own counters, summed over the program and all that it starts. */
#ifndef GS_RECORD_CPU_COUNTERS_H
#define GS_RECORD_CPU_COUNTERS_H

#include "record/backend.h"

#define CPU_COUNTER_NAMES \
    "cycles, instructions, cache-references, cache-misses, branches, branch-misses, page-faults"

struct cpu_counter {
    const struct cpu_counter_type *type;
    int fd;
    uint64_t count, enabled_ns, running_ns; /* as last read */
};

/* A zeroed one counts nothing. */
struct cpu_counters {
    GS_VECTOR(struct cpu_counter) items;
    int64_t read_at;
    bool were_shared; /* there were more than the CPU has, so they took turns */
};

/* Reads the list of --cpu-counters. */
int cpu_counters_choose(struct cpu_counters *counters, const char *list, struct gs_error *err);
/* Remarks on those that cannot be had. */
void cpu_counters_attach(struct cpu_counters *counters, struct gs_recorder *recorder, pid_t pid);
/* Writes their rates since the last time, if that is long enough ago or `is_last`. */
void cpu_counters_poll(struct cpu_counters *counters, struct gs_recorder *recorder, bool is_last);
void cpu_counters_free(struct cpu_counters *counters);
/* 0 if hardware counters can be had, or else an errno value. */
int cpu_counters_probe(void);

#endif
