/* Turns passes that are lined up into the workload's dispatches and tables. */
#ifndef GS_KERNEL_WORKLOAD_TABLES_H
#define GS_KERNEL_WORKLOAD_TABLES_H

#include "kernel/workload/pass.h"

/* The joined table has the counters of the first `joined` passes, and the first pass's rows. The
 * workload takes over the values. False when memory runs out. */
bool workload_make_tables(struct workload_reader *reader, workload_passes *passes, size_t joined);

#endif
