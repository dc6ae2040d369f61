/* Reading bytes that cannot be trusted. A read past the end gives zeros and sets `failed`, so
 * callers check once, after several reads. */
#ifndef GS_CODEC_PARQUET_BYTES_H
#define GS_CODEC_PARQUET_BYTES_H

#include <string.h>

#include "base/buffer.h"
#include "base/vector.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Parquet's numbers are copied as stored");

struct gs_parquet_bytes {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
};

static inline size_t gs_parquet_left(const struct gs_parquet_bytes *in)
{
    return (size_t)(in->end - in->at);
}

static inline void gs_parquet_reject(struct gs_parquet_bytes *in)
{
    in->at = in->end;
    in->failed = true;
}

/* The next `size` bytes as an input of their own, which is empty and failed if there are fewer. */
static inline struct gs_parquet_bytes gs_parquet_take(struct gs_parquet_bytes *in, uint64_t size)
{
    if (size > gs_parquet_left(in)) {
        gs_parquet_reject(in);
        return *in;
    }
    in->at += size;
    return (struct gs_parquet_bytes){ in->at - size, in->at, in->failed };
}

/* A little-endian number of up to 8 bytes. */
static inline uint64_t gs_parquet_fixed(struct gs_parquet_bytes *in, size_t size)
{
    struct gs_parquet_bytes bytes = gs_parquet_take(in, size);
    uint64_t value = 0;

    if (!bytes.failed)
        memcpy(&value, bytes.at, size);
    return value;
}

static inline uint64_t gs_parquet_varint(struct gs_parquet_bytes *in)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 64 && in->at < in->end; shift += 7) {
        uint8_t byte = *in->at++;

        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return value;
    }
    gs_parquet_reject(in);
    return 0;
}

static inline int64_t gs_parquet_zigzag(struct gs_parquet_bytes *in)
{
    uint64_t value = gs_parquet_varint(in);

    return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}

static inline struct gs_slice gs_parquet_slice(struct gs_parquet_bytes bytes)
{
    return (struct gs_slice){ (const char *)bytes.at, gs_parquet_left(&bytes) };
}

static inline void gs_parquet_add_varint(struct gs_buffer *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        gs_buffer_add_char(out, (char)(value | 0x80));
    gs_buffer_add_char(out, (char)value);
}

enum {
    /* Zeros after the content of a block, which let bit unpacking load whole words. */
    GS_PARQUET_PADDING = 16
};

/* Memory that is used again for page after page. A zeroed block is empty; free() its `data`. */
struct gs_parquet_block {
    uint8_t *data;
    size_t capacity;
};

/* Room for `size` bytes, followed by padding; the old content is gone. NULL without memory. */
static inline uint8_t *gs_parquet_room(struct gs_parquet_block *block, size_t size)
{
    if (!block->data || size > block->capacity) {
        free(block->data);
        block->capacity = size + size / 8;
        block->data = malloc(block->capacity + GS_PARQUET_PADDING);
    }
    if (block->data)
        memset(block->data + size, 0, GS_PARQUET_PADDING);
    return block->data;
}

#endif
