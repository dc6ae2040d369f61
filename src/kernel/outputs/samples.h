/* The PC samples that lie beside a workload's counters, as rows of its database. */
#ifndef GS_KERNEL_OUTPUTS_SAMPLES_H
#define GS_KERNEL_OUTPUTS_SAMPLES_H

#include "kernel/analysis.h"
#include "kernel/outputs/writer.h"

struct analysis_samples {
    struct analysis_writer *writer;
    const struct gs_analysis *analysis;
    const int64_t *kernel_ids; /* by the workload's kernels; 0 for one that is filtered out */
    struct gs_arena *arena;    /* lasts as long as the writer */
    struct gs_result *result;  /* learns of samples that are left out */
};

int analysis_write_samples(const struct analysis_samples *job, const struct gs_context *context,
                           struct gs_error *err);

#endif
