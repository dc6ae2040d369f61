/* Adds up events in buckets of time, in several series. A long event costs no more than a short
 * one, and empty buckets cost nothing. */
#ifndef GS_QUERY_COMMON_TIME_SUMS_H
#define GS_QUERY_COMMON_TIME_SUMS_H

#include "query/common/filter.h"

extern const struct gs_flag gs_flag_interval;

enum {
    GS_MOST_SERIES = 32
};

struct gs_time_sums {
    int64_t
        anchor; /* the start of a bucket, no later than any event once it is cut to the window */
    int64_t width;
    size_t series_count;
    const uint8_t *series_of_label; /* if NULL, an event's series is its kind */
    /* Results, which live as long as the query's. */
    int64_t count; /* of the buckets that some event reaches */
    const char *cells;
    size_t cell_count;
};

struct gs_bucket_sums {
    const char *key;
    int64_t start, end;
    int64_t ns[GS_MOST_SERIES], count[GS_MOST_SERIES];
};

/* Reads --interval. */
int gs_time_sums_parse_width(const struct gs_call *call, int64_t *width, struct gs_error *err);
int gs_time_sums_fill(const struct gs_query *query, const struct gs_filter *filter,
                      struct gs_time_sums *buckets, struct gs_error *err);
/* The index counts the buckets that are not empty, in time order. */
void gs_time_sums_get(const struct gs_time_sums *buckets, size_t index,
                      struct gs_bucket_sums *bucket, struct gs_arena *arena);

#endif
