#include "import/rocpd/categories.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"

/* A pattern that ends in "*" is a prefix. The first match counts. */
static const struct {
    const char *pattern;
    enum gs_kind kind;
    const char *api;
} categories[] = {
    { "hip*", GS_CALL, "hip" },
    { "hsa*", GS_CALL, "hsa" },
    { "rccl*", GS_CALL, "rccl" },
    { "rocdecode*", GS_CALL, "rocdecode" },
    { "rocjpeg*", GS_CALL, "rocjpeg" },
    { "rocshmem*", GS_CALL, "rocshmem" },
    { "vaapi", GS_CALL, "vaapi" },
    { "marker_control*", GS_CALL, "roctx" },
    { "marker_name*", GS_CALL, "roctx" },
    { "marker*", GS_RANGE },
    { "user", GS_RANGE },
    { "host", GS_RANGE },
    { "kokkos", GS_RANGE },
    { "ompt*", GS_RANGE },
    { "python", GS_PYTHON },
    { "mpi", GS_MPI },
    { "pthread", GS_OS_CALL },
    { "numa", GS_OS_CALL },
    { "kfd*", GS_OS_CALL },
    { "page_migration", GS_OS_CALL },
    { "timer_sampling", GS_CPU_SAMPLE },
    { "overflow_sampling", GS_CPU_SAMPLE },
    { "sampling", GS_CPU_SAMPLE },
    { "kernel_dispatch", GS_KERNEL },
    { "memory_copy", GS_MEMCPY },
    { "memory_allocat*", GS_ALLOC },
    { "scratch_memory", GS_ALLOC },
};

static bool matches(struct gs_slice name, const char *pattern)
{
    size_t size = strcspn(pattern, "*");

    return name.data && (pattern[size] ? name.size >= size : name.size == size) &&
           strncasecmp(name.data, pattern, size) == 0;
}

struct gs_rocm_category gs_rocm_category(struct gs_slice name)
{
    size_t prefix = matches(name, "rocm_*") ? strlen("rocm_") : 0;

    if (prefix)
        name = (struct gs_slice){ name.data + prefix, name.size - prefix };
    for (size_t i = 0; i < GS_COUNT(categories); i++) {
        if (matches(name, categories[i].pattern))
            return (struct gs_rocm_category){ categories[i].kind, categories[i].api, true };
    }
    return (struct gs_rocm_category){ GS_RANGE };
}

bool gs_rocm_spans_samples(struct gs_slice region_name)
{
    /* The profiler's name stands in the brackets. */
    return gs_slice_contains(region_name, "samples [") &&
           region_name.data[region_name.size - 1] == ']';
}
