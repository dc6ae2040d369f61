/* Bytes in use as time passes: the peak within a range, and the peak of each bucket. */
#ifndef GS_QUERY_MEMORY_LEVEL_H
#define GS_QUERY_MEMORY_LEVEL_H

#include "query/common/buckets.h"

/* The time asked about, half-open, and its buckets. */
struct gs_level_axis {
    struct gs_span range;
    struct gs_buckets buckets;
    int64_t first_bucket;
    size_t bucket_count;
};

struct gs_level_bucket {
    int64_t peak, end;
};

/* A step is the caller's number for a change. Bytes are GS_NONE until the first is known. */
struct gs_level {
    int64_t bytes, step; /* the latest before the range's end */
    int64_t start_bytes;
    int64_t peak, peak_time, peak_step; /* when it was first reached */
    struct gs_level_bucket *buckets;    /* room for the axis's, from the caller */
    size_t filled;
};

static inline struct gs_level gs_level_unknown(struct gs_level_bucket *buckets)
{
    return (struct gs_level){ GS_NONE, -1, GS_NONE, GS_NONE, GS_NONE, -1, buckets };
}

/* Times must not fall. */
void gs_level_set(struct gs_level *level, const struct gs_level_axis *axis, int64_t time,
                  int64_t bytes, int64_t step);
/* Holds the last value to the range's end, and raises every value by `offset`. */
void gs_level_finish(struct gs_level *level, const struct gs_level_axis *axis, int64_t offset);

#endif
