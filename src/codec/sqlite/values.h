/* Turns stored values into batches and cells. The page scanner and the library both go through
 * here, so that they agree. */
#ifndef GS_CODEC_SQLITE_VALUES_H
#define GS_CODEC_SQLITE_VALUES_H

#include "codec/database.h"
#include "codec/sqlite/record.h"

/* One worker's batch while it is being filled. A zeroed one may be freed. */
struct gs_sqlite_batch {
    struct gs_batch batch;
    const struct gs_scan *scan;
    size_t worker;
    int64_t *row_numbers;
    void *columns[GS_SCAN_MAX_COLUMNS];
    struct gs_arena copies; /* bytes that must last until the batch is delivered */
    size_t copied_bytes;    /* kept up by whoever adds to `copies` */
    struct gs_scan_losses losses;
};

/* Each column has room for one row more than a batch, so that rows may be written in twos. */
int gs_sqlite_batch_start(struct gs_sqlite_batch *out, const struct gs_scan *scan, size_t worker,
                          struct gs_error *err);
/* Makes every row of a column missing. */
void gs_sqlite_batch_blank(struct gs_sqlite_batch *out, size_t column);
/* Delivers the rows, if there are any. */
int gs_sqlite_batch_flush(struct gs_sqlite_batch *out, struct gs_error *err);
int gs_sqlite_batch_end_piece(struct gs_sqlite_batch *out, struct gs_error *err);
/* Adds the batch's losses to `total`, and frees it. */
void gs_sqlite_batch_finish(struct gs_sqlite_batch *out, struct gs_scan_losses *total);

static inline bool gs_sqlite_batch_is_full(const struct gs_sqlite_batch *out)
{
    return out->batch.count == GS_BATCH_ROWS || out->copied_bytes > (size_t)1 << 20;
}

static inline bool gs_sqlite_is_whole(double real)
{
    return real >= -0x1p63 && real < 0x1p63 && (double)(int64_t)real == real;
}

/* Stores the value as the type that the scan asked for. Bytes are borrowed. */
static inline void gs_sqlite_batch_put(struct gs_sqlite_batch *out, size_t column, size_t row,
                                       struct gs_sqlite_value value)
{
    enum gs_value_type type = out->scan->columns[column].type;
    bool is_integer = value.kind == GS_SQLITE_INTEGER, is_real = value.kind == GS_SQLITE_REAL, fits;

    if (type == GS_VALUE_INTEGER) {
        int64_t *integers = out->columns[column];

        fits = is_integer || (is_real && gs_sqlite_is_whole(value.real));
        integers[row] = fits ? (is_real ? (int64_t)value.real : value.integer) : GS_NONE;
    } else if (type == GS_VALUE_REAL) {
        double *reals = out->columns[column];

        fits = is_integer || is_real;
        reals[row] = fits ? (is_real ? value.real : (double)value.integer) : NAN;
    } else {
        struct gs_slice *texts = out->columns[column];

        fits = value.kind == GS_SQLITE_TEXT || value.kind == GS_SQLITE_BLOB;
        texts[row] = fits ? value.bytes : (struct gs_slice){ NULL, 0 };
    }
    if (GS_UNLIKELY(!fits && value.kind != GS_SQLITE_NULL))
        out->losses.mistyped_values++;
}

/* The cells of one row while they are being gathered. */
struct gs_sqlite_cells {
    struct gs_arena *arena;
    struct gs_cell *items; /* with room for every column */
    size_t count;
};

/* Copies the value into the arena, unless it is null. The arena records a failure. */
void gs_sqlite_add_cell(struct gs_sqlite_cells *cells, const char *column,
                        struct gs_sqlite_value value);

#endif
