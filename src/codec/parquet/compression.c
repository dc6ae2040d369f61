#include "codec/parquet/compression.h"

#include <isa-l/igzip_lib.h>
#include <lz4.h>
#include <snappy-c.h>
#include <zstd.h>

static const struct {
    const char *name;
    uint32_t greatest_ratio; /* that its format allows; 0 if we cannot read it */
} codecs[] = {
    [GS_PARQUET_UNCOMPRESSED] = { "no codec", 1 }, [GS_PARQUET_SNAPPY] = { "snappy", 22 },
    [GS_PARQUET_GZIP] = { "gzip", 1032 },          [GS_PARQUET_LZO] = { "LZO", 0 },
    [GS_PARQUET_BROTLI] = { "Brotli", 0 },         [GS_PARQUET_LZ4_HADOOP] = { "LZ4", 255 },
    [GS_PARQUET_ZSTD] = { "zstd", 32768 },         [GS_PARQUET_LZ4_RAW] = { "LZ4", 255 },
};

bool gs_parquet_codec_is_supported(int codec)
{
    return (size_t)codec < GS_COUNT(codecs) && codecs[codec].greatest_ratio;
}

const char *gs_parquet_codec_name(int codec)
{
    return (size_t)codec < GS_COUNT(codecs) ? codecs[codec].name : "an unknown codec";
}

uint64_t gs_parquet_expansion_limit(int codec, size_t stored_size)
{
    return (size_t)codec < GS_COUNT(codecs) ? (uint64_t)stored_size * codecs[codec].greatest_ratio
                                            : 0;
}

static bool expand_snappy(struct gs_slice in, uint8_t *out, size_t size)
{
    size_t got = size;

    return snappy_uncompress(in.data, in.size, (char *)out, &got) == SNAPPY_OK && got == size;
}

static bool expand_lz4(struct gs_slice in, uint8_t *out, size_t size)
{
    return LZ4_decompress_safe(in.data, (char *)out, (int)in.size, (int)size) == (int)size;
}

/* Hadoop puts two big-endian sizes, expanded and stored, before each LZ4 block. */
static bool expand_lz4_hadoop(struct gs_parquet_bytes in, uint8_t *out, size_t size)
{
    while (size) {
        size_t expanded = __builtin_bswap32((uint32_t)gs_parquet_fixed(&in, 4));
        size_t stored = __builtin_bswap32((uint32_t)gs_parquet_fixed(&in, 4));
        struct gs_slice block = gs_parquet_slice(gs_parquet_take(&in, stored));

        if (in.failed || expanded > size || !expand_lz4(block, out, expanded))
            return false;
        out += expanded;
        size -= expanded;
    }
    return true;
}

/* A page may hold several gzip members. */
static bool expand_gzip(struct inflate_state *state, struct gs_parquet_bytes in, uint8_t *out,
                        size_t size)
{
    while (size) {
        isal_inflate_init(state);
        state->crc_flag = ISAL_GZIP;
        state->next_in = (uint8_t *)in.at;
        state->avail_in = (uint32_t)gs_parquet_left(&in);
        state->next_out = out;
        state->avail_out = (uint32_t)size;
        if (isal_inflate(state) != ISAL_DECOMP_OK || state->block_state != ISAL_BLOCK_FINISH ||
            state->avail_in >= gs_parquet_left(&in))
            return false;
        in.at = in.end - state->avail_in;
        out = state->next_out;
        size = state->avail_out;
    }
    return true;
}

static bool expand(struct gs_parquet_decompressor *state, int codec, struct gs_parquet_bytes in,
                   uint8_t *out, size_t size)
{
    struct gs_slice stored = gs_parquet_slice(in);

    switch (codec) {
    case GS_PARQUET_SNAPPY:
        return expand_snappy(stored, out, size);
    case GS_PARQUET_GZIP:
        return expand_gzip(state->gzip, in, out, size);
    case GS_PARQUET_ZSTD:
        return ZSTD_decompressDCtx(state->zstd, out, size, stored.data, stored.size) == size;
    case GS_PARQUET_LZ4_HADOOP: /* old Arrow releases wrote bare blocks under this number */
        return expand_lz4_hadoop(in, out, size) || expand_lz4(stored, out, size);
    case GS_PARQUET_LZ4_RAW:
        return expand_lz4(stored, out, size);
    default:
        return false;
    }
}

int gs_parquet_decompress(struct gs_parquet_decompressor *state, int codec,
                          struct gs_parquet_bytes in, uint8_t *out, size_t size,
                          struct gs_error *err)
{
    if (codec == GS_PARQUET_ZSTD && !state->zstd) {
        state->zstd = ZSTD_createDCtx();
        if (!state->zstd)
            return gs_fail_memory(err);
    }
    if (codec == GS_PARQUET_GZIP && !state->gzip) {
        state->gzip = calloc(1, sizeof(*state->gzip));
        if (!state->gzip)
            return gs_fail_memory(err);
    }
    /* The values of a page of nulls may be stored as no bytes at all, which no codec accepts. */
    return size == 0 || expand(state, codec, in, out, size) ? 0 : GS_PARQUET_DAMAGED;
}

void gs_parquet_decompressor_free(struct gs_parquet_decompressor *state)
{
    free(state->stored.data);
    ZSTD_freeDCtx(state->zstd);
    free(state->gzip);
}
