#ifndef GS_BASE_SORT_H
#define GS_BASE_SORT_H

#include "base/basics.h"

/* Sorts by merging the runs that are already in order, so nearly sorted input costs little and
 * sorted input needs no memory. False when memory runs out. */
bool gs_sort_runs(uint64_t *values, size_t count);

/* For qsort over int64_t. */
int gs_compare_integers(const void *a, const void *b);

#endif
