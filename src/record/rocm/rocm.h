/* AMD GPUs are recorded by the user's rocprofv3, which the program is run under. Its files go in
 * NAME.rocprof/ beside the launcher's part, and are read with it as one run. */
#ifndef GS_RECORD_ROCM_ROCM_H
#define GS_RECORD_ROCM_ROCM_H

#include "record/backend.h"

extern const struct gs_backend gs_rocm_backend;

enum {
    GS_ROCM_FLAG_COUNT = 13
};

extern const struct gs_flag gs_rocm_flags[GS_ROCM_FLAG_COUNT];

#define GS_ROCM_FLAGS                                                                              \
    &gs_rocm_flags[0], &gs_rocm_flags[1], &gs_rocm_flags[2], &gs_rocm_flags[3], &gs_rocm_flags[4], \
        &gs_rocm_flags[5], &gs_rocm_flags[6], &gs_rocm_flags[7], &gs_rocm_flags[8],                \
        &gs_rocm_flags[9], &gs_rocm_flags[10], &gs_rocm_flags[11], &gs_rocm_flags[12]

#endif
