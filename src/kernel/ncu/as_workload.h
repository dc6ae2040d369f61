/* A Nsight Compute report as a workload, so that every kernel verb reads it. */
#ifndef GS_KERNEL_NCU_AS_WORKLOAD_H
#define GS_KERNEL_NCU_AS_WORKLOAD_H

#include "kernel/workload/workload.h"

#define GS_NCU_ARCH "nvidia"

/* Fills a workload that has only its path. Each launch is a dispatch, and each metric a counter,
 * with '_' for the dots of its name. */
int gs_ncu_fill_workload(struct gs_workload *workload, const struct gs_context *context,
                         struct gs_error *err);

#endif
