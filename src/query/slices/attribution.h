/* Adds up the GPU work that was launched inside each of a set of ranges. */
#ifndef GS_QUERY_SLICES_ATTRIBUTION_H
#define GS_QUERY_SLICES_ATTRIBUTION_H

#include "query/common/filter.h"

/* One stream's share of a range's work. */
struct gs_stream_work {
    struct gs_stream_work *next; /* in falling order, as new streams tend to have new ids */
    int64_t stream;              /* index in the trace */
    struct gs_span span;
    int64_t ns[GS_WORK_KIND_COUNT], count[GS_WORK_KIND_COUNT];
};

struct gs_owned_work {
    int64_t range; /* its position */
    int64_t kernel_ns, total_ns;
    struct gs_stream_work *streams;
};

/* Both take ranges in rising order of position, and need the launches part. Of the filter, they
 * heed its lanes and labels. */

/* Sets kernel_ns and total_ns, in time that does not grow with how deeply ranges nest. */
int gs_total_owned_work(const struct gs_query *query, const struct gs_filter *filter,
                        struct gs_owned_work *ranges, size_t count, struct gs_error *err);
/* Sets streams, in the query's arena. */
int gs_detail_owned_work(const struct gs_query *query, const struct gs_filter *filter,
                         struct gs_owned_work *ranges, size_t count, struct gs_error *err);

#endif
