/* The flag --duration. */
#ifndef GS_QUERY_COMMON_DURATION_FILTER_H
#define GS_QUERY_COMMON_DURATION_FILTER_H

#include "query/common/query.h"

extern const struct gs_flag gs_flag_duration;

/* Both bounds pass. */
struct gs_duration_filter {
    int64_t shortest, longest;
};

/* Without the flag, every length passes. */
int gs_duration_filter_parse(const struct gs_call *call, struct gs_duration_filter *filter,
                             struct gs_error *err);

static inline bool gs_duration_passes(struct gs_duration_filter filter, int64_t duration)
{
    return duration >= filter.shortest && duration <= filter.longest;
}

#endif
