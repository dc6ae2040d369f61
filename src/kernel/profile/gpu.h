/* The GPU to be profiled, as far as it must be known before the program runs. */
#ifndef GS_KERNEL_PROFILE_GPU_H
#define GS_KERNEL_PROFILE_GPU_H

#include "base/arena.h"
#include "base/error.h"

/* What is not known is NULL or GS_NONE. */
struct gs_target_gpu {
    const char *arch;   /* such as "gfx942" */
    const char *series; /* such as "MI300" */
    const char *model;  /* as rocprof-compute names it; the series where the chip is not known */
    size_t xcds, channels_per_xcd;
    bool xcds_are_assumed;
    int64_t memory_mhz;
    const char *compute_partition, *memory_partition;
};

/* The first Instinct GPU that the driver lists, or the first of `arch`, which need not be there. */
int gs_find_target_gpu(const char *arch, struct gs_arena *arena, struct gs_target_gpu *gpu,
                       struct gs_error *err);
/* NULL for a PCI id that is not known. */
const char *gs_instinct_model(int64_t chip);

#endif
