/* What the categories of rocprofv3 and ROCm Systems Profiler mean, in any of their formats. */
#ifndef GS_IMPORT_ROCPD_CATEGORIES_H
#define GS_IMPORT_ROCPD_CATEGORIES_H

#include "trace/model.h"

struct gs_rocm_category {
    enum gs_kind kind;
    const char *api; /* of a GS_CALL */
    bool is_known;   /* the others are ranges */
};

/* Ignores case. The name may be missing. */
struct gs_rocm_category gs_rocm_category(struct gs_slice name);

/* Among the frames of sampled stacks stands one region that spans all of a thread's samples. */
bool gs_rocm_spans_samples(struct gs_slice region_name);

#endif
