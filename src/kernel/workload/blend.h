/* Makes one description of each dispatch out of several passes'. Each function returns false when
 * memory runs out. */
#ifndef GS_KERNEL_WORKLOAD_BLEND_H
#define GS_KERNEL_WORKLOAD_BLEND_H

#include "kernel/workload/pass.h"

/* Gives the first pass the mean duration of all, or their median by number of counters. */
bool workload_blend_durations(workload_passes *passes, bool takes_median);

/* As upstream shows a long workload: dispatches and GPUs count from 0, and all start at 0. */
bool workload_renumber(struct workload_pass *pass);

/* With iteration multiplexing each dispatch has only some counters. It gets the others as the means
 * of its kernel's dispatches with the same grid. */
bool workload_fill_multiplexed(struct workload_reader *reader, struct workload_pass *pass);

#endif
