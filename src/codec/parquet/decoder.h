/* Decodes the values of a page, nulls left out, a batch at a time. */
#ifndef GS_CODEC_PARQUET_DECODER_H
#define GS_CODEC_PARQUET_DECODER_H

#include "codec/database.h"
#include "codec/parquet/footer.h"
#include "codec/parquet/packing.h"

/* The decoder gives byte arrays as `texts` and all else as `words`: integers widened to 64 bits,
 * and floating-point numbers as their bits. */
union gs_parquet_values {
    uint64_t words[GS_BATCH_ROWS];
    int64_t integers[GS_BATCH_ROWS];
    double reals[GS_BATCH_ROWS];
    struct gs_slice texts[GS_BATCH_ROWS];
};

static inline bool gs_parquet_holds_bytes(const struct gs_parquet_field *field)
{
    return field->type == GS_PARQUET_INT96 || field->type >= GS_PARQUET_BYTE_ARRAY;
}

/* Set `field` in a zeroed one. Its inputs are padded blocks that outlive their use. */
struct gs_parquet_decoder {
    const struct gs_parquet_field *field;
    size_t dictionary_size;
    GS_VECTOR(uint64_t) dictionary_words;
    GS_VECTOR(struct gs_slice) dictionary_texts;

    int encoding;
    struct gs_parquet_bytes in;
    size_t booleans_taken;
    struct gs_parquet_runs runs;
    struct gs_parquet_deltas deltas; /* integers, or the lengths of byte arrays or suffixes */
    struct gs_parquet_deltas prefix_lengths;
    struct gs_buffer previous;       /* the byte array that the next prefix comes from */
    struct gs_parquet_block rebuilt; /* values that are not stored in one piece */
};

bool gs_parquet_encoding_is_supported(int encoding);

/* These three can return GS_PARQUET_DAMAGED. */
int gs_parquet_decoder_set_dictionary(struct gs_parquet_decoder *decoder,
                                      struct gs_parquet_bytes in, size_t count,
                                      struct gs_error *err);
int gs_parquet_decoder_start(struct gs_parquet_decoder *decoder, int encoding,
                             struct gs_parquet_bytes in, struct gs_error *err);
/* Takes 1 to GS_BATCH_ROWS values, which are valid until the next call. */
int gs_parquet_decode(struct gs_parquet_decoder *decoder, size_t count,
                      union gs_parquet_values *out, struct gs_error *err);

void gs_parquet_decoder_free(struct gs_parquet_decoder *decoder);

#endif
