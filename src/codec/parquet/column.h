/* Reads one column of one row group, forwards. Only the pages that hold wanted rows are read, and
 * one at a time is in memory, beside the dictionary. */
#ifndef GS_CODEC_PARQUET_COLUMN_H
#define GS_CODEC_PARQUET_COLUMN_H

#include "codec/parquet/decoder.h"
#include "codec/parquet/page.h"

/* A zeroed one is ready to start, and it can be started again. Rows count from the group's first.
 */
struct gs_parquet_column {
    /* What the last read gave. */
    union gs_parquet_values values;
    size_t nulls;
    size_t mistyped;

    const struct gs_parquet_file *file;
    const struct gs_parquet_chunk *chunk;
    struct gs_parquet_decompressor *decompressor;
    int64_t rows;
    struct gs_parquet_pages pages;

    size_t pages_entered;
    int64_t next_row; /* that the decoder would give */
    int64_t page_end;
    bool is_page_read;
    bool is_decoder_started;
    bool is_dictionary_read;
    struct gs_parquet_block page_bytes;
    struct gs_parquet_block dictionary_bytes;
    struct gs_parquet_runs levels;
    struct gs_parquet_bytes encoded;
    struct gs_parquet_decoder decoder;
};

/* What the columns of one row group, read by one thread, share. */
struct gs_parquet_source {
    const struct gs_parquet_file *file;
    const struct gs_parquet_footer *footer;
    const struct gs_parquet_row_group *group;
    struct gs_parquet_decompressor *decompressor;
};

int gs_parquet_column_start(struct gs_parquet_column *column,
                            const struct gs_parquet_source *source,
                            const struct gs_parquet_field *field, struct gs_error *err);

/* Moves on to the page that holds the row, and returns the first row after that page. */
int64_t gs_parquet_column_seek(struct gs_parquet_column *column, int64_t row);

/* Reads 1 to GS_BATCH_ROWS rows of the page that was sought, none of them before an earlier read.
 * After GS_PARQUET_DAMAGED, the rest of the page is lost: seek to its end. */
int gs_parquet_column_read(struct gs_parquet_column *column, int64_t row, size_t count,
                           enum gs_value_type type, struct gs_error *err);

void gs_parquet_column_free(struct gs_parquet_column *column);

#endif
