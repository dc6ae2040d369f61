/* What a Parquet file's footer says of its columns and row groups. */
#ifndef GS_CODEC_PARQUET_FOOTER_H
#define GS_CODEC_PARQUET_FOOTER_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"
#include "codec/parquet/format.h"

/* A flat column: at the top of the schema, and neither a group nor repeated. */
struct gs_parquet_field {
    const char *name;
    size_t leaf; /* its place among a row group's chunks */
    enum gs_parquet_type type;
    size_t width; /* bytes in a value; 0 for BOOLEAN and BYTE_ARRAY */
    int scale;    /* of a decimal: the digits after its point */
    bool is_optional;
    bool is_unsigned;
    bool is_text;
    bool is_decimal;
};

/* One column of one row group. Nothing in it has been checked against the file. */
struct gs_parquet_chunk {
    int64_t offset;
    int64_t size;
    int64_t values;
    uint32_t encodings; /* a bit for each that is declared */
    int32_t codec;
    bool is_encrypted;
    bool is_in_another_file;
};

struct gs_parquet_row_group {
    int64_t first_row; /* from 0 */
    int64_t rows;
    size_t first_chunk;
    size_t chunk_count;
};

struct gs_parquet_footer {
    struct gs_arena names;
    size_t leaf_count; /* nested columns included */
    bool lacks_rows;   /* the file counts more rows than its row groups have */
    GS_VECTOR(struct gs_parquet_field) fields;
    GS_VECTOR(struct gs_parquet_row_group) groups;
    GS_VECTOR(struct gs_parquet_chunk) chunks;
};

struct gs_parquet_file {
    const char *path;
    int fd;
    uint64_t size;
};

/* Reads exactly `size` bytes; a file that is too short is GS_PARQUET_DAMAGED. */
int gs_parquet_read_at(const struct gs_parquet_file *file, void *data, size_t size, uint64_t offset,
                       struct gs_error *err);

/* Fills a zeroed footer. It is left zeroed on an error, and on GS_PARQUET_DAMAGED. */
int gs_parquet_footer_read(const struct gs_parquet_file *file, struct gs_parquet_footer *footer,
                           struct gs_error *err);
void gs_parquet_footer_free(struct gs_parquet_footer *footer);

/* Ignores case, but prefers an exact match. NULL if there is no such flat column. */
const struct gs_parquet_field *gs_parquet_find_field(const struct gs_parquet_footer *footer,
                                                     const char *name);
/* NULL if the row group's chunks do not match the schema. */
const struct gs_parquet_chunk *gs_parquet_find_chunk(const struct gs_parquet_footer *footer,
                                                     const struct gs_parquet_row_group *group,
                                                     const struct gs_parquet_field *field);

#endif
