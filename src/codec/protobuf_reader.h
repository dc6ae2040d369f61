/* Walks the fields of a protobuf message in memory. Nothing is copied. */
#ifndef GS_CODEC_PROTOBUF_READER_H
#define GS_CODEC_PROTOBUF_READER_H

#include <string.h>

#include "base/basics.h"

enum gs_wire_type {
    GS_WIRE_VARINT = 0,
    GS_WIRE_FIXED64 = 1,
    GS_WIRE_BYTES = 2, /* a text, a message or a packed list */
    GS_WIRE_FIXED32 = 5,
};

/* A field's number with its wire type, so that one of an unexpected type matches no case. */
#define GS_VARINT_FIELD(number) ((number) << 3 | GS_WIRE_VARINT)
#define GS_FIXED64_FIELD(number) ((number) << 3 | GS_WIRE_FIXED64)
#define GS_BYTES_FIELD(number) ((number) << 3 | GS_WIRE_BYTES)

struct gs_protobuf_field {
    uint64_t key;
    uint64_t value;        /* for GS_WIRE_BYTES, the size */
    struct gs_slice bytes; /* only set for GS_WIRE_BYTES */
};

struct gs_protobuf_reader {
    const uint8_t *at, *end;
    bool failed; /* it stopped at something that is no whole field */
};

static inline struct gs_protobuf_reader gs_protobuf_read(struct gs_slice message)
{
    const uint8_t *start = (const uint8_t *)message.data;

    return (struct gs_protobuf_reader){ start, message.size ? start + message.size : start };
}

struct gs_varint {
    uint64_t value;
    size_t size; /* 0 if it is cut short or too long */
};

struct gs_varint gs_protobuf_long_varint(const uint8_t *at, const uint8_t *end);

/* Sets `failed` and gives 0 if there is none. */
__attribute__((always_inline)) static inline uint64_t
gs_protobuf_varint(struct gs_protobuf_reader *reader)
{
    const uint8_t *at = reader->at;

    if (!GS_UNLIKELY(at == reader->end || at[0] >= 0x80))
        return *reader->at++; /* NOLINT(clang-analyzer-core.NullDereference): it is not the end */
    if (reader->end - at >= 2 && at[1] < 0x80) {
        reader->at += 2;
        return (at[0] & 0x7FU) | (uint64_t)at[1] << 7;
    }

    struct gs_varint varint = gs_protobuf_long_varint(at, reader->end);

    reader->at += varint.size;
    if (!varint.size)
        reader->failed = true;
    return varint.value;
}

/* Takes `size` bytes. NULL, with `failed` set, if fewer are left. */
static inline const uint8_t *gs_protobuf_take(struct gs_protobuf_reader *reader, uint64_t size)
{
    if (GS_UNLIKELY(size > (uint64_t)(reader->end - reader->at))) {
        reader->failed = true;
        return NULL;
    }
    reader->at += size;
    return reader->at - size;
}

/* A little-endian number of up to eight bytes. */
static inline uint64_t gs_protobuf_fixed(struct gs_protobuf_reader *reader, size_t size)
{
    const uint8_t *bytes = gs_protobuf_take(reader, size);
    uint64_t value = 0;

    if (bytes)
        memcpy(&value, bytes, size);
    return value;
}

/* False at the end of the message, or with `failed` set. */
__attribute__((always_inline)) static inline bool
gs_protobuf_next(struct gs_protobuf_reader *reader, struct gs_protobuf_field *field)
{
    if (reader->at == reader->end)
        return false;
    *field = (struct gs_protobuf_field){ gs_protobuf_varint(reader) };
    if ((field->key & 7) == GS_WIRE_VARINT) {
        field->value = gs_protobuf_varint(reader);
    } else if ((field->key & 7) == GS_WIRE_BYTES) {
        field->value = gs_protobuf_varint(reader);
        field->bytes.data = (const char *)gs_protobuf_take(reader, field->value);
        field->bytes.size = field->value;
    } else if ((field->key & 7) == GS_WIRE_FIXED64) {
        field->value = gs_protobuf_fixed(reader, 8);
    } else {
        reader->failed |= (field->key & 7) != GS_WIRE_FIXED32;
        field->value = gs_protobuf_fixed(reader, 4);
    }
    if (GS_UNLIKELY(field->key < 8))
        reader->failed = true;
    return !reader->failed;
}

static inline double gs_protobuf_double(uint64_t bits)
{
    double value;

    memcpy(&value, &bits, sizeof(value));
    return value;
}

/* The last field with that key. If there is none, its key and value are 0 and its bytes missing. */
struct gs_protobuf_field gs_protobuf_find(struct gs_slice message, uint64_t key);

#endif
