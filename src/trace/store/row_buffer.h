/* Unpacked rows on their way into a table, and the order that tables keep. */
#ifndef GS_TRACE_STORE_ROW_BUFFER_H
#define GS_TRACE_STORE_ROW_BUFFER_H

#include "trace/store/table.h"

enum gs_order {
    GS_BY_START,      /* then by source row */
    GS_LONGEST_FIRST, /* by start, then the longest, then source row: parents precede children */
    GS_BY_BLOCK,      /* block for block beside another table */
};

struct gs_sort_key {
    int64_t start, shortness, row;
};

static inline struct gs_sort_key gs_sort_key(enum gs_order order, int64_t start, int64_t duration,
                                             int64_t row)
{
    return (struct gs_sort_key){ start, order == GS_LONGEST_FIRST ? ~duration : 0, row };
}

static inline int gs_compare_keys(struct gs_sort_key a, struct gs_sort_key b)
{
    if (a.start != b.start)
        return a.start < b.start ? -1 : 1;
    return a.shortness != b.shortness ? gs_compare(a.shortness, b.shortness)
                                      : gs_compare(a.row, b.row);
}

/* Set `stored` and `order` in a zeroed one. It must store start, duration and row. */
struct gs_row_buffer {
    uint64_t stored;
    enum gs_order order;
    size_t count, capacity;
    int64_t *columns[GS_COLUMN_COUNT];
    uint64_t *scratch;
};

/* These return false when memory runs out. */
bool gs_row_buffer_reserve(struct gs_row_buffer *buffer, size_t capacity);
bool gs_row_buffer_sort(struct gs_row_buffer *buffer);

/* Appends `count` of the rows, from `first` on, for which there must be room. */
void gs_row_buffer_append(struct gs_row_buffer *buffer, const struct gs_rows *rows, size_t first,
                          size_t count);
bool gs_row_buffer_is_sorted(const struct gs_row_buffer *buffer);
struct gs_rows gs_row_buffer_rows(const struct gs_row_buffer *buffer, size_t first, size_t count);
void gs_row_buffer_free(struct gs_row_buffer *buffer);

#endif
