/* Visits a trace's ranges in order, for sweeps that advance through another table beside them. */
#ifndef GS_TRACE_RANGE_WALK_H
#define GS_TRACE_RANGE_WALK_H

#include "trace/trace.h"

struct gs_range_walk {
    const struct gs_table *ranges;
    int64_t from, to;
    size_t block, at, rows; /* the current range is row `at` of the arrays */
    int64_t start[GS_BLOCK_ROWS], duration[GS_BLOCK_ROWS], label[GS_BLOCK_ROWS],
        lane[GS_BLOCK_ROWS];
};

/* Skips the blocks that have no range between `from` and `to`. */
void gs_range_walk_begin(struct gs_range_walk *walk, const struct gs_table *ranges, int64_t from,
                         int64_t to);
void gs_range_walk_load(struct gs_range_walk *walk, size_t block);

/* Whether there is a current range, and it starts no later than `time`. */
static inline bool gs_range_walk_reached(const struct gs_range_walk *walk, int64_t time)
{
    return walk->at < walk->rows && walk->start[walk->at] <= time;
}

static inline void gs_range_walk_next(struct gs_range_walk *walk)
{
    if (++walk->at == walk->rows)
        gs_range_walk_load(walk, walk->block + 1);
}

static inline int64_t gs_range_walk_position(const struct gs_range_walk *walk)
{
    return gs_position(walk->block, walk->at);
}

static inline int64_t gs_range_walk_end(const struct gs_range_walk *walk)
{
    return walk->start[walk->at] + walk->duration[walk->at];
}

#endif
