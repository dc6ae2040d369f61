/* Writes one flat Parquet file, front to back, so the descriptor may be a pipe. Pages are zstd with
 * a checksum, text has a dictionary, and each chunk has its least and greatest value. Memory is
 * that of one row group. */
#ifndef GS_CODEC_PARQUET_WRITER_H
#define GS_CODEC_PARQUET_WRITER_H

#include "codec/database.h"

struct gs_parquet_layout {
    const char *path;                     /* for messages */
    const struct gs_scan_column *columns; /* at least one; all can hold nulls */
    size_t column_count;
    size_t group_rows; /* the most in a row group; 0 for the default */
};

/* The values of one column, as its type says. Null is GS_NONE, NAN or a NULL slice. */
union gs_parquet_input {
    const int64_t *integers;
    const double *reals;
    const struct gs_slice *texts;
};

struct gs_parquet_written {
    uint64_t rows;
    uint64_t bytes;
    uint64_t repaired_texts; /* TEXT values that got U+FFFD for NUL, or for bytes not UTF-8 */
};

struct gs_parquet_writer;

/* What the layout points to must outlive the writer. The caller closes `fd`. */
int gs_parquet_writer_new(int fd, const struct gs_parquet_layout *layout,
                          struct gs_parquet_writer **out, struct gs_error *err);
/* Copies any number of rows, given as one input for each column. After a failure, only free. */
int gs_parquet_writer_add(struct gs_parquet_writer *writer, const union gs_parquet_input *inputs,
                          size_t rows, struct gs_error *err);
/* Writes the footer, without which the file cannot be read. `written` may be NULL. */
int gs_parquet_writer_finish(struct gs_parquet_writer *writer, struct gs_parquet_written *written,
                             struct gs_error *err);
void gs_parquet_writer_free(struct gs_parquet_writer *writer);

#endif
