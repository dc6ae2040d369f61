/* Gathers the values of one column of a row group, and turns them into pages. */
#ifndef GS_CODEC_PARQUET_ENCODER_H
#define GS_CODEC_PARQUET_ENCODER_H

#include "base/string_set.h"
#include "codec/parquet/thrift.h"
#include "codec/parquet/writer.h"

/* Set `column` in a zeroed one. */
struct gs_parquet_encoder {
    const struct gs_scan_column *column;
    GS_VECTOR(uint8_t) present; /* 0 or 1 for each row */
    GS_VECTOR(uint64_t) words;  /* of the rows present: a number's bits, or a dictionary index */
    struct gs_string_set dictionary;
    struct gs_buffer repaired;
    uint64_t repaired_texts;
};

/* The pages of one chunk. A zeroed one is ready, and serves chunk after chunk. */
struct gs_parquet_encoded {
    struct gs_buffer bytes;
    struct gs_buffer page;
    struct gs_parquet_block compressed;
    struct ZSTD_CCtx_s *zstd;
    size_t size_before_compression;
};

static inline bool gs_parquet_is_number(enum gs_value_type type)
{
    return type == GS_VALUE_INTEGER || type == GS_VALUE_REAL;
}

int32_t gs_parquet_stored_type(enum gs_value_type type);

/* Adds `count` rows of the input, from `first` on. False when memory runs out. */
bool gs_parquet_encoder_add(struct gs_parquet_encoder *encoder, union gs_parquet_input input,
                            size_t first, size_t count);
/* Empties the encoder into `out`, and adds the ColumnChunk that describes those bytes at `offset`
 * to `metadata`. False when memory runs out. */
bool gs_parquet_encoder_flush(struct gs_parquet_encoder *encoder, uint64_t offset,
                              struct gs_parquet_encoded *out, struct gs_buffer *metadata);

void gs_parquet_encoder_free(struct gs_parquet_encoder *encoder);
void gs_parquet_encoded_free(struct gs_parquet_encoded *encoded);

#endif
