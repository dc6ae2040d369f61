/* The rows of one Parquet file, on the terms of codec/database.h. */
#ifndef GS_CODEC_PARQUET_ROWS_H
#define GS_CODEC_PARQUET_ROWS_H

#include "codec/database.h"
#include "codec/parquet/footer.h"

/* Each row group is a piece. */
int gs_parquet_scan(const struct gs_parquet_file *file, const struct gs_parquet_footer *footer,
                    const struct gs_context *context, struct gs_scan *scan, struct gs_error *err);

/* A cell in a damaged page is an error, because leaving it out would pass it off as null. */
int gs_parquet_read_row(const struct gs_parquet_file *file, const struct gs_parquet_footer *footer,
                        int64_t row_number, struct gs_arena *arena, struct gs_cell **cells,
                        size_t *count, struct gs_error *err);

#endif
