/* The dispatches of a workload that the filters leave, and their kernels in order of time. */
#ifndef GS_KERNEL_SELECTION_H
#define GS_KERNEL_SELECTION_H

#include "kernel/analysis.h"

/* Comma lists; NULL keeps all. */
struct gs_dispatch_filters {
    const char *gpus;
    const char *dispatches; /* positions, ranges "A:B" and "> N" */
    const char *kernels;    /* ranks among what the other two leave, or patterns of names */
};

/* Fills the analysis's dispatches and kernels. A filter that matches nothing is an error. */
int gs_select_dispatches(struct gs_analysis *analysis, struct gs_dispatch_filters filters,
                         struct gs_arena *arena, struct gs_error *err);

/* Demangled, and without the ending that code objects give it. */
const char *gs_kernel_display_name(const char *name, struct gs_arena *arena);

#endif
