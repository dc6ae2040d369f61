#include "trace/range_walk.h"

void gs_range_walk_begin(struct gs_range_walk *walk, const struct gs_table *ranges, int64_t from,
                         int64_t to)
{
    walk->ranges = ranges;
    walk->from = from;
    walk->to = to;
    gs_range_walk_load(walk, 0);
}

void gs_range_walk_load(struct gs_range_walk *walk, size_t block)
{
    walk->block = gs_table_next_during(walk->ranges, block, walk->from, walk->to);
    walk->rows = gs_table_block_rows(walk->ranges, walk->block);
    walk->at = 0;
    if (!walk->rows)
        return;
    gs_table_read(walk->ranges, walk->block, GS_COL_START, walk->start);
    gs_table_read(walk->ranges, walk->block, GS_COL_DURATION, walk->duration);
    gs_table_read(walk->ranges, walk->block, GS_COL_LABEL, walk->label);
    gs_table_read(walk->ranges, walk->block, GS_COL_LANE, walk->lane);
}
