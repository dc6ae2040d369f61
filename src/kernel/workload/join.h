/* Lines up passes. A program is replayed for each, so the nth launch of a kernel with some grid in
 * one pass is its nth launch with that grid in another. */
#ifndef GS_KERNEL_WORKLOAD_JOIN_H
#define GS_KERNEL_WORKLOAD_JOIN_H

#include "kernel/workload/pass.h"

/* These return false when memory runs out. */

/* Orders the rows of a long file by process and dispatch. */
bool workload_sort_rows(struct workload_pass *pass);

/* Files with the same counters are the processes of one pass, and become one. */
bool workload_merge_processes(struct workload_reader *reader, workload_passes *passes);

/* Leaves the passes with the same dispatches in the same order, and drops those that hold too few
 * of them. The first pass is then the one that describes the dispatches. */
bool workload_join(struct workload_reader *reader, workload_passes *passes);

/* Gives the pass a row for each of the reference's, which is empty where it has none. */
bool workload_align(struct workload_reader *reader, const struct workload_pass *reference,
                    struct workload_pass *pass);

#endif
