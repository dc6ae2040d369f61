#include "codec/sqlite/values.h"

#include <stdlib.h>

enum {
    CACHE_LINE_BYTES = 64
};

/* The extra line holds the spare row, and keeps a row's values out of each other's cache sets. */
static size_t column_bytes(enum gs_value_type type)
{
    bool is_number = type == GS_VALUE_INTEGER || type == GS_VALUE_REAL;

    return GS_BATCH_ROWS * (is_number ? sizeof(int64_t) : sizeof(struct gs_slice)) +
           CACHE_LINE_BYTES;
}

int gs_sqlite_batch_start(struct gs_sqlite_batch *out, const struct gs_scan *scan, size_t worker,
                          struct gs_error *err)
{
    size_t size = column_bytes(GS_VALUE_INTEGER);

    for (size_t i = 0; i < scan->column_count; i++)
        size += column_bytes(scan->columns[i].type);
    *out = (struct gs_sqlite_batch){ .scan = scan, .worker = worker };
    out->row_numbers = aligned_alloc(CACHE_LINE_BYTES, size);
    if (!out->row_numbers)
        return gs_fail_memory(err);
    out->batch.row_numbers = out->row_numbers;

    char *next = (char *)out->row_numbers + column_bytes(GS_VALUE_INTEGER);

    for (size_t i = 0; i < scan->column_count; i++) {
        out->columns[i] = next;
        out->batch.columns[i].integers = out->columns[i]; /* sets the whole union */
        next += column_bytes(scan->columns[i].type);
    }
    return 0;
}

void gs_sqlite_batch_blank(struct gs_sqlite_batch *out, size_t column)
{
    for (size_t row = 0; row < GS_BATCH_ROWS; row++)
        gs_sqlite_batch_put(out, column, row, (struct gs_sqlite_value){ GS_SQLITE_NULL });
}

int gs_sqlite_batch_flush(struct gs_sqlite_batch *out, struct gs_error *err)
{
    int rc = 0;

    if (out->batch.count > 0)
        rc = out->scan->batch(out->scan->user, out->worker, &out->batch, err);
    out->batch.count = 0;
    out->copied_bytes = 0;
    gs_arena_reset(&out->copies);
    return rc;
}

int gs_sqlite_batch_end_piece(struct gs_sqlite_batch *out, struct gs_error *err)
{
    if (gs_sqlite_batch_flush(out, err))
        return -1;
    return out->scan->piece_done ? out->scan->piece_done(out->scan->user, out->worker, err) : 0;
}

void gs_sqlite_batch_finish(struct gs_sqlite_batch *out, struct gs_scan_losses *total)
{
    total->damaged_places += out->losses.damaged_places;
    total->mistyped_values += out->losses.mistyped_values;
    free(out->row_numbers);
    gs_arena_free(&out->copies);
}

void gs_sqlite_add_cell(struct gs_sqlite_cells *cells, const char *column,
                        struct gs_sqlite_value value)
{
    static const enum gs_value_type types[] = {
        [GS_SQLITE_INTEGER] = GS_VALUE_INTEGER,
        [GS_SQLITE_REAL] = GS_VALUE_REAL,
        [GS_SQLITE_TEXT] = GS_VALUE_TEXT,
        [GS_SQLITE_BLOB] = GS_VALUE_BLOB,
    };

    if (value.kind == GS_SQLITE_NULL)
        return;
    cells->items[cells->count++] = (struct gs_cell){
        .column = gs_arena_text(cells->arena, column),
        .type = types[value.kind],
        .integer = value.integer,
        .real = value.real,
        .bytes = { gs_arena_copy(cells->arena, value.bytes.data, value.bytes.size),
                   value.bytes.size },
    };
}
