#include "codec/protobuf_writer.h"

#include <string.h>

enum {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
    LONGEST_VARINT = 10,
};

static size_t encode(uint8_t *bytes, uint64_t value)
{
    size_t size = 0;

    for (; value >= 0x80; value >>= 7)
        bytes[size++] = (uint8_t)(value | 0x80);
    bytes[size] = (uint8_t)value;
    return size + 1;
}

static void put_key_and_number(struct gs_buffer *out, uint32_t field, unsigned wire,
                               uint64_t number)
{
    uint8_t bytes[2 * LONGEST_VARINT];
    size_t size = encode(bytes, (uint64_t)field << 3 | wire);

    gs_buffer_add(out, bytes, size + encode(bytes + size, number));
}

void gs_protobuf_put_varint(struct gs_buffer *out, uint32_t field, uint64_t value)
{
    put_key_and_number(out, field, WIRE_VARINT, value);
}

void gs_protobuf_put_fixed64(struct gs_buffer *out, uint32_t field, uint64_t value)
{
    uint8_t bytes[LONGEST_VARINT + sizeof(value)];
    size_t size = encode(bytes, (uint64_t)field << 3 | WIRE_FIXED64);

    for (size_t i = 0; i < sizeof(value); i++)
        bytes[size++] = (uint8_t)(value >> 8 * i);
    gs_buffer_add(out, bytes, size);
}

void gs_protobuf_put_text(struct gs_buffer *out, uint32_t field, const char *text)
{
    size_t size = strlen(text);

    put_key_and_number(out, field, WIRE_BYTES, size);
    gs_buffer_add(out, text, size);
}

/* One byte is left for the length. A longer one moves the content along. */
size_t gs_protobuf_open(struct gs_buffer *out, uint32_t field)
{
    put_key_and_number(out, field, WIRE_BYTES, 0);
    return out->size;
}

void gs_protobuf_close(struct gs_buffer *out, size_t opened)
{
    uint8_t length[LONGEST_VARINT];
    size_t content = out->size - opened, size = encode(length, content);

    if (out->failed || (size > 1 && !gs_buffer_extend(out, size - 1)))
        return;
    if (size > 1)
        memmove(out->data + opened + size - 1, out->data + opened, content);
    memcpy(out->data + opened - 1, length, size);
}
