/* Every reading of a counter, kept so that percentiles can be exact. Most counters take few
 * distinct values, and those are only counted. */
#ifndef GS_QUERY_METRICS_VALUES_H
#define GS_QUERY_METRICS_VALUES_H

#include "base/tuple_set.h"

enum {
    GS_PERCENTILES = 3 /* 50, 95, 99 */
};

/* A zeroed one is empty. */
struct gs_values {
    struct gs_tuple_map counts; /* of the first distinct values, by their bits */
    GS_VECTOR(double) others;
};

bool gs_values_add_slowly(struct gs_values *values, int64_t bits);

/* `bits` are those of a column, and not GS_NONE. False when memory runs out. */
static inline bool gs_values_add(struct gs_values *values, int64_t bits)
{
    /* Whole numbers differ only in their high bits, and the hash needs low ones. */
    int64_t key = (int64_t)__builtin_bswap64((uint64_t)bits);
    int64_t known = values->others.count ? -1 : gs_tuple_find_fixed(&values->counts.keys, &key, 1);

    if (known < 0)
        return gs_values_add_slowly(values, bits);
    values->counts.values.items[known]++;
    return true;
}

/* Nearest-rank: element ceil(p * n) of the n > 0 values, sorted. False when memory runs out. */
bool gs_values_percentiles(struct gs_values *values, int64_t n, double out[GS_PERCENTILES]);
void gs_values_free(struct gs_values *values);

#endif
