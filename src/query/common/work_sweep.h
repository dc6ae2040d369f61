/* Visits all kinds of GPU work together, in order of start. Time is cut into slices that run in
 * parallel; each also sees the earlier events that reach into it. */
#ifndef GS_QUERY_COMMON_WORK_SWEEP_H
#define GS_QUERY_COMMON_WORK_SWEEP_H

#include "query/common/filter.h"

enum {
    GS_MOST_SLICES = 64
}; /* each one revisits the long events */

/* Cuts the filter's window into slices of about equal work. Returns their number, at least one. */
size_t gs_slice_work(const struct gs_trace *trace, const struct gs_filter *filter,
                     struct gs_span slices[GS_MOST_SLICES]);

/* Consecutive events of one block: rows `first` to `end` of the arrays. */
struct gs_work_run {
    enum gs_kind kind;
    size_t block, first, end;
    const int64_t *start, *duration, *lane;
};

/* Gives every event that starts before the slice's end and ends at or after its start, along with
 * some that end earlier. Events that start together come by source row, then kind. */
void gs_sweep_work(const struct gs_trace *trace, struct gs_span slice,
                   void (*visit)(void *user, const struct gs_work_run *run), void *user);

/* Time covered by intervals that come in order of start. A zeroed one needs `edge` set. */
struct gs_cover {
    int64_t edge; /* the greatest end so far, and at least the slice's start */
    int64_t covered, sum;
};

static inline void gs_cover_add(struct gs_cover *cover, int64_t start, int64_t end)
{
    int64_t edge = gs_max(cover->edge, end);

    cover->sum += end - start;
    cover->covered += edge - gs_max(cover->edge, start);
    cover->edge = edge;
}

#endif
