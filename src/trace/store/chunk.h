/* A chunk is one column of one block: each value's distance from the least, in the fewest whole
 * bytes that hold them all. A constant column takes no space, and any row can be read directly. */
#ifndef GS_TRACE_STORE_CHUNK_H
#define GS_TRACE_STORE_CHUNK_H

#include "base/buffer.h"

struct gs_chunk {
    int64_t least, most; /* of the values that are not missing; GS_NONE if there are none */
    uint64_t offset : 56;
    uint64_t width : 4;       /* 0, 1, 2, 4 or 8 */
    uint64_t has_missing : 4; /* stored as all ones */
};

/* Appends at least one value to `out`, padded to eight bytes; the offset is within `out`. */
struct gs_chunk gs_chunk_pack(const int64_t *values, size_t count, struct gs_buffer *out);

/* A chunk together with its bytes. */
struct gs_chunk_view {
    const void *data;
    int64_t least;
    unsigned width;
    bool has_missing;
};

void gs_chunk_unpack(const struct gs_chunk_view *view, size_t first, size_t count, int64_t *out);

static inline int64_t gs_chunk_value(const struct gs_chunk_view *view, size_t index)
{
    uint64_t distance;

    switch (view->width) {
    case 1:
        distance = ((const uint8_t *)view->data)[index];
        break;
    case 2:
        distance = ((const uint16_t *)view->data)[index];
        break;
    case 4:
        distance = ((const uint32_t *)view->data)[index];
        break;
    case 8:
        distance = ((const uint64_t *)view->data)[index];
        break;
    default:
        return view->least;
    }
    if (view->has_missing && distance == UINT64_MAX >> (64 - 8 * view->width))
        return GS_NONE;
    return (int64_t)((uint64_t)view->least + distance);
}

#endif
