/* Finds the stretches in which no GPU work ran, and how busy each stream and GPU was. */
#ifndef GS_QUERY_GAPS_FINDER_H
#define GS_QUERY_GAPS_FINDER_H

#include "query/common/filter.h"
#include "query/common/ranking.h"

enum gs_gap_scope {
    GS_GAPS_OF_DEVICE,
    GS_GAPS_OF_STREAM,
    GS_GAPS_OF_TRACE
};

enum gs_gap_order {
    GS_GAPS_BY_DURATION,
    GS_GAPS_BY_START,
    GS_GAPS_BY_DEVICE,
    GS_GAPS_BY_STREAM
};

/* What a ranked record ends with. The events are packed as position * GS_WORK_KIND_COUNT + kind. */
struct gs_gap {
    int64_t device, stream; /* indexes in the trace, GS_NONE beyond the scope */
    int64_t start, end;
    int64_t previous, next;
};

enum {
    GS_GAP_VALUES = sizeof(struct gs_gap) / sizeof(int64_t)
};

static inline struct gs_event gs_gap_event(const struct gs_trace *trace, int64_t packed)
{
    return gs_event_at(trace, (enum gs_kind)(packed % GS_WORK_KIND_COUNT),
                       packed / GS_WORK_KIND_COUNT);
}

struct gs_busy_time {
    int64_t covered, sum;
};

struct gs_gap_search {
    const struct gs_query *query;
    struct gs_filter filter;
    enum gs_gap_scope scope;
    int64_t shortest;
    struct gs_sort sort;
    struct gs_ranking ranking; /* set its limit */
    /* Results, cut to the window. A GPU's time is at its first device's index. */
    struct gs_busy_time *streams, *gpus;
};

int gs_find_gaps(struct gs_gap_search *search, struct gs_error *err);

/* The first start and last end of all the work on a device's GPU. */
struct gs_span gs_gpu_work(const struct gs_trace *trace, int64_t peer);

#endif
