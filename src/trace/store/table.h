/* A mapped table: blocks of up to GS_BLOCK_ROWS rows, each with the bounds of every column. Groups
 * of blocks have bounds too, so a search for a time or an id skips nearly all of a large table. */
#ifndef GS_TRACE_STORE_TABLE_H
#define GS_TRACE_STORE_TABLE_H

#include "trace/store/chunk.h"
#include "trace/store/columns.h"
#include "trace/store/part.h"

enum {
    GS_BLOCK_ROWS = 4096,
    GS_GROUP_BLOCKS = 64,
};

/* A stretch of time from `start` to `end`; both GS_NONE if there is none. */
struct gs_span {
    int64_t start, end;
};

#define GS_NO_SPAN ((struct gs_span){ GS_NONE, GS_NONE })

static inline struct gs_span gs_span_join(struct gs_span a, struct gs_span b)
{
    if (a.start == GS_NONE || b.start == GS_NONE)
        return a.start == GS_NONE ? b : a;
    return (struct gs_span){ gs_min(a.start, b.start), gs_max(a.end, b.end) };
}

/* Describes a block, or bounds a group of them. */
struct gs_block {
    uint64_t rows;
    int64_t last_end; /* the greatest start plus duration */
    struct gs_chunk chunks[];
};

struct gs_table_header {
    uint64_t columns; /* the set that the table stores; the others read as GS_NONE */
    uint64_t row_count, block_count;
    uint64_t directory; /* offset of the blocks' descriptions, which the groups' follow */
};

/* A zeroed table is empty. */
struct gs_table {
    const struct gs_part *part;
    struct gs_table_header header;
};

struct gs_table gs_table_open(const struct gs_part *part, uint32_t section);

static inline size_t gs_block_size(uint64_t columns)
{
    return sizeof(struct gs_block) +
           (size_t)__builtin_popcountll(columns) * sizeof(struct gs_chunk);
}

static inline size_t gs_column_slot(uint64_t columns, enum gs_column column)
{
    return (size_t)__builtin_popcountll(columns & ((UINT64_C(1) << column) - 1));
}

/* A row's position grows with the table's order, but is not dense: blocks may be short. */
static inline int64_t gs_position(size_t block, size_t index)
{
    return (int64_t)(block * GS_BLOCK_ROWS + index);
}

size_t gs_table_block_rows(const struct gs_table *table, size_t block);
/* From the block's first start to its last end. */
struct gs_span gs_table_block_span(const struct gs_table *table, size_t block);
/* The bounds and packing of one column of a block. */
struct gs_chunk gs_table_chunk(const struct gs_table *table, size_t block, enum gs_column column);
struct gs_chunk_view gs_table_view(const struct gs_table *table, size_t block,
                                   enum gs_column column);
/* Fills `out`, which has room for GS_BLOCK_ROWS values. */
void gs_table_read(const struct gs_table *table, size_t block, enum gs_column column, int64_t *out);
/* GS_NONE for a position of GS_NONE. */
int64_t gs_table_get(const struct gs_table *table, int64_t position, enum gs_column column);

/* The first block from `block` on that may hold a row with start < to and end >= from; else the
 * number of blocks. The table must be ordered by start. */
size_t gs_table_next_during(const struct gs_table *table, size_t block, int64_t from, int64_t to);
/* The first position after `after` (GS_NONE: from the top) whose column has the value, or GS_NONE.
 */
int64_t gs_table_find(const struct gs_table *table, enum gs_column column, int64_t value,
                      int64_t after);

/* Reads single values quickly when their positions lie close together. */
struct gs_cursor {
    const struct gs_table *table;
    enum gs_column column;
    size_t block;
    struct gs_chunk_view view;
};

static inline struct gs_cursor gs_cursor_on(const struct gs_table *table, enum gs_column column)
{
    return (struct gs_cursor){ table, column, SIZE_MAX };
}

static inline int64_t gs_cursor_get(struct gs_cursor *cursor, int64_t position)
{
    size_t block = (size_t)position / GS_BLOCK_ROWS;

    if (block != cursor->block) {
        cursor->view = gs_table_view(cursor->table, block, cursor->column);
        cursor->block = block;
    }
    return gs_chunk_value(&cursor->view, (size_t)position % GS_BLOCK_ROWS);
}

#endif
