/* Nsight Compute's samples of warps, as PC samples. */
#ifndef GS_KERNEL_NCU_SAMPLES_H
#define GS_KERNEL_NCU_SAMPLES_H

#include "import/pc_samples/pc_samples.h"
#include "kernel/ncu/report.h"

/* Offsets count from each kernel's entry. A CSV page gives only a launch's total for each reason.
 */
int gs_ncu_read_samples(const char *path, struct gs_pc_reading *reading,
                        const struct gs_context *context, struct gs_error *err);

#endif
