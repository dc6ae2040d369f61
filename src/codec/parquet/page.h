/* Finding the pages of a column chunk, and reading one into memory. */
#ifndef GS_CODEC_PARQUET_PAGE_H
#define GS_CODEC_PARQUET_PAGE_H

#include "codec/parquet/compression.h"
#include "codec/parquet/footer.h"

struct gs_parquet_page {
    uint64_t offset; /* of the bytes after the header */
    int32_t type;
    int32_t size;
    int32_t stored_size;
    int32_t values; /* nulls included: in a flat column, the rows */
    int32_t encoding;
    int32_t definition_encoding;
    /* In version 2, levels come first and are not compressed. */
    int32_t repetition_size;
    int32_t definition_size;
    uint32_t crc;
    bool has_crc;
    bool is_compressed;
};

struct gs_parquet_pages {
    bool has_dictionary;
    struct gs_parquet_page dictionary;
    GS_VECTOR(struct gs_parquet_page) data;
};

/* Lists the pages whose place among the chunk's `rows` is known. Where a header is damaged, they
 * cover fewer rows. `scratch` is overwritten. */
int gs_parquet_list_pages(const struct gs_parquet_file *file, const struct gs_parquet_chunk *chunk,
                          int64_t rows, struct gs_parquet_block *scratch,
                          struct gs_parquet_pages *pages, struct gs_error *err);

/* Puts the page's `size` bytes in `out`, checked and decompressed; or GS_PARQUET_DAMAGED. */
int gs_parquet_read_page(const struct gs_parquet_file *file, const struct gs_parquet_page *page,
                         int codec, struct gs_parquet_decompressor *decompressor,
                         struct gs_parquet_block *out, struct gs_error *err);

#endif
