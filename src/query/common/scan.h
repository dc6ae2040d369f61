/* Visits the events that pass a filter, a block at a time, on all threads. */
#ifndef GS_QUERY_COMMON_SCAN_H
#define GS_QUERY_COMMON_SCAN_H

#include "query/common/filter.h"

/* The rows of one block that pass. */
struct gs_selection {
    const struct gs_filter *filter;
    const struct gs_table *table;
    enum gs_kind kind;
    size_t block, count;
    bool is_whole;  /* every row passes, and `indexes` is not filled */
    bool is_inside; /* no row sticks out of the window */
    uint16_t indexes[GS_BLOCK_ROWS];
};

/* A worker gets the blocks of a kind in rising order. False means that memory ran out. */
typedef bool gs_selection_fn(void *user, size_t worker, const struct gs_selection *selection);

int gs_scan_events(const struct gs_query *query, const struct gs_filter *filter,
                   gs_selection_fn *visit, void *user, struct gs_error *err);

/* Reads the selected rows of a column, from their table or from one that runs beside it. */
void gs_selection_read(const struct gs_selection *selection, const struct gs_table *table,
                       enum gs_column column, int64_t *out);
/* Cuts the selected events to the window. */
void gs_selection_clip(const struct gs_selection *selection, int64_t *start, int64_t *duration);

static inline int64_t gs_selection_position(const struct gs_selection *selection, size_t i)
{
    return gs_position(selection->block, selection->is_whole ? i : selection->indexes[i]);
}

#endif
