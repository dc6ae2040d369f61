/* Named groups of metrics whose counters fit one pass. The names are rocprof-compute's. */
#ifndef GS_KERNEL_PROFILE_SETS_H
#define GS_KERNEL_PROFILE_SETS_H

#include "kernel/metrics/definitions.h"
#include "result/result.h"

extern const struct gs_shape gs_metric_sets_shape;

/* The ids of the set's metrics, as a comma list in the arena. */
int gs_metric_set_blocks(const struct gs_definitions *definitions, const char *name,
                         struct gs_arena *arena, const char **blocks, struct gs_error *err);
/* Makes the sets that this GPU has the answer. */
int gs_list_metric_sets(const struct gs_definitions *definitions, struct gs_result *result,
                        struct gs_error *err);

#endif
