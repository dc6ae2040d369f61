/* The back end for the CPU: the names of all stacks, sampling, scheduling and counters. */
#ifndef GS_RECORD_CPU_CPU_H
#define GS_RECORD_CPU_CPU_H

#include "record/backend.h"

extern const struct gs_backend gs_cpu_backend;

extern const struct gs_flag gs_sample_flag, gs_frequency_flag, gs_sampler_flag, gs_stack_bytes_flag,
    gs_cpu_counters_flag;
#define GS_CPU_FLAGS                                                             \
    &gs_sample_flag, &gs_frequency_flag, &gs_sampler_flag, &gs_stack_bytes_flag, \
        &gs_cpu_counters_flag

/* doctor.c */

bool cpu_examine(gs_checks *checks, struct gs_arena *arena);
/* What to do about that errno value from perf events. */
const char *cpu_perf_remedy(int number);

#endif
