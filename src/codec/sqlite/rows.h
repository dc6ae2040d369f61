/* Decodes the rows of leaf pages into batches. */
#ifndef GS_CODEC_SQLITE_ROWS_H
#define GS_CODEC_SQLITE_ROWS_H

#include "codec/sqlite/btree.h"
#include "codec/sqlite/table.h"
#include "codec/sqlite/values.h"

/* A column of the scan that the table has. */
struct gs_sqlite_pick {
    size_t output; /* its place in the scan */
    size_t field;  /* its place in a record */
    enum gs_value_type type;
    const struct gs_sqlite_column *column;
};

/* What a scan takes from each row. */
struct gs_sqlite_selection {
    const struct gs_sqlite_source *source;
    struct gs_sqlite_pick picks[GS_SCAN_MAX_COLUMNS];
    size_t pick_count;
    size_t field_count; /* up to the last one that is picked */
};

/* A place in a leaf, and the rowids that the rest of it may have. */
struct gs_sqlite_cursor {
    struct gs_sqlite_page page;
    size_t cell;
    size_t cell_bytes; /* of the rows taken so far */
    int64_t least, most;
};

/* Adds the row at the cursor to the batch, or counts it as damaged, and moves on. `fields` is
 * scratch space for the selection's field count. */
int gs_sqlite_take_row(const struct gs_sqlite_selection *selection, struct gs_sqlite_cursor *cursor,
                       struct gs_sqlite_field *fields, struct gs_sqlite_batch *out,
                       struct gs_error *err);

/* Adds every column of the row, or none if it is damaged. */
int gs_sqlite_row_cells(const struct gs_sqlite_source *source, const struct gs_sqlite_table *table,
                        const struct gs_sqlite_row *row, struct gs_sqlite_cells *cells,
                        struct gs_error *err);

#endif
