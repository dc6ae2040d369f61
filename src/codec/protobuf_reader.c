#include "codec/protobuf_reader.h"

#define TOP_BITS UINT64_C(0x8080808080808080)

enum {
    LONGEST_VARINT = 10
};

/* Closes the gaps between the low seven bits of eight bytes. */
static uint64_t squeeze(uint64_t word)
{
    word = (word & 0x007F007F007F007F) | (word & 0x7F007F007F007F00) >> 1;
    word = (word & 0x00003FFF00003FFF) | (word & 0x3FFF00003FFF0000) >> 2;
    return (word & 0x000000000FFFFFFF) | (word & 0x0FFFFFFF00000000) >> 4;
}

struct gs_varint gs_protobuf_long_varint(const uint8_t *at, const uint8_t *end)
{
    size_t limit = gs_min_size((size_t)(end - at), LONGEST_VARINT), size = 0;
    uint64_t sum = 0;

    if (limit >= sizeof(sum)) {
        memcpy(&sum, at, sizeof(sum));

        uint64_t last_bytes = ~sum & TOP_BITS;

        if (last_bytes)
            return (struct gs_varint){ squeeze(sum & (last_bytes ^ (last_bytes - 1))),
                                       (size_t)__builtin_ctzll(last_bytes) / 8 + 1 };
        sum = squeeze(sum);
        size = sizeof(sum);
    }
    for (; size < limit; size++) {
        sum |= (uint64_t)(at[size] & 0x7F) << 7 * size;
        if (at[size] < 0x80)
            return (struct gs_varint){ sum, size + 1 };
    }
    return (struct gs_varint){ 0 };
}

struct gs_protobuf_field gs_protobuf_find(struct gs_slice message, uint64_t key)
{
    struct gs_protobuf_reader reader = gs_protobuf_read(message);
    struct gs_protobuf_field field, found = { 0 };

    while (gs_protobuf_next(&reader, &field)) {
        if (field.key == key)
            found = field;
    }
    return found;
}
