/* The codecs that Parquet pages are compressed with. */
#ifndef GS_CODEC_PARQUET_COMPRESSION_H
#define GS_CODEC_PARQUET_COMPRESSION_H

#include "base/error.h"
#include "codec/parquet/bytes.h"
#include "codec/parquet/format.h"

/* For one thread. A zeroed one is ready to use. */
struct gs_parquet_decompressor {
    struct gs_parquet_block stored; /* for callers, to read compressed bytes into */
    struct ZSTD_DCtx_s *zstd;
    struct inflate_state *gzip;
};

bool gs_parquet_codec_is_supported(int codec);
const char *gs_parquet_codec_name(int codec);
/* The most that `stored_size` bytes can expand to. */
uint64_t gs_parquet_expansion_limit(int codec, size_t stored_size);

/* Fills all of `out`, or returns GS_PARQUET_DAMAGED. Both sizes are at most GS_PARQUET_MAX_BYTES.
 */
int gs_parquet_decompress(struct gs_parquet_decompressor *state, int codec,
                          struct gs_parquet_bytes in, uint8_t *out, size_t size,
                          struct gs_error *err);
void gs_parquet_decompressor_free(struct gs_parquet_decompressor *state);

#endif
