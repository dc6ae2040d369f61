/* --bucket: slices of time of one width, numbered from an anchor in both directions. */
#ifndef GS_QUERY_COMMON_BUCKETS_H
#define GS_QUERY_COMMON_BUCKETS_H

#include "query/common/query.h"

enum {
    GS_MOST_BUCKETS = 4 << 20
};

struct gs_buckets {
    int64_t anchor, width; /* the width is GS_NONE without the flag */
};

/* Sets the width. */
int gs_buckets_parse(const struct gs_query *query, struct gs_buckets *buckets,
                     struct gs_error *err);
/* The error for an answer that would hold more than GS_MOST_BUCKETS. */
int gs_buckets_refuse(struct gs_error *err);

static inline int64_t gs_bucket_of(struct gs_buckets buckets, int64_t time)
{
    int64_t offset = time - buckets.anchor;

    return offset / buckets.width - (offset % buckets.width < 0);
}

static inline int64_t gs_bucket_start(struct gs_buckets buckets, int64_t bucket)
{
    return buckets.anchor + bucket * buckets.width;
}

#endif
