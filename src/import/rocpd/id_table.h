/* Columns of a source's table, held in memory and found by id. They are packed as the store packs
 * its blocks, so ids that count up and values that change little take a byte or two a row. */
#ifndef GS_IMPORT_ROCPD_ID_TABLE_H
#define GS_IMPORT_ROCPD_ID_TABLE_H

#include "base/context.h"
#include "base/vector.h"
#include "trace/store/chunk.h"

enum {
    GS_ID_TABLE_MAX_WIDTH = 8
};

struct gs_id_block {
    int64_t least, most;
    size_t count;
    bool is_ordered; /* its ids rise strictly */
    struct gs_chunk_view ids, columns[GS_ID_TABLE_MAX_WIDTH];
};

typedef GS_VECTOR(struct gs_id_block) gs_id_blocks;

/* A zeroed one is empty, and may be read and freed. */
struct gs_id_table {
    size_t width;
    /* Of several rows with one id the least is kept. With this, its last column is their sum. */
    bool sums_last_column;
    size_t worker_count;
    struct gs_id_worker *workers;
    gs_id_blocks blocks;
};

/* The three steps of filling it. Each returns false when memory runs out. Workers may add rows in
 * parallel and in any order; a NULL column is missing in every row. */
bool gs_id_table_start(struct gs_id_table *table, size_t width, const struct gs_context *context);
bool gs_id_table_add(struct gs_id_table *table, size_t worker, const int64_t *ids,
                     const int64_t *const *columns, size_t count);
bool gs_id_table_finish(struct gs_id_table *table);
void gs_id_table_free(struct gs_id_table *table);

/* Keeps a copy of a text, and returns the value that stands for it in a column. A lack of memory
 * shows in the worker's next gs_id_table_add. */
int64_t gs_id_table_keep_text(struct gs_id_table *table, size_t worker, struct gs_slice text);
/* The text of the id's row in such a column. It is terminated, or else missing. */
struct gs_slice gs_id_table_text(const struct gs_id_table *table, int64_t id, size_t column);

/* GS_NONE if no row has the id. */
int64_t gs_id_table_get(const struct gs_id_table *table, int64_t id, size_t column);
/* The same for many ids and the first `width` columns, but those whose `out` is NULL. Returns how
 * many of the ids have a row. */
size_t gs_id_table_read(const struct gs_id_table *table, const int64_t *ids, size_t count,
                        int64_t *const *out, size_t width);

#endif
