#include "trace/store/chunk.h"

#include <string.h>

#include "base/cpu.h"

GS_ALWAYS_INLINE void find_bounds_loop(const int64_t *values, size_t count, struct gs_chunk *chunk)
{
    int64_t least = INT64_MAX, most = INT64_MIN;

    for (size_t i = 0; i < count; i++) {
        least = gs_min(least, values[i]);
        most = gs_max(most, values[i]);
    }
    if (least == GS_NONE) {
        chunk->has_missing = 1;
        least = most;
        for (size_t i = 0; i < count; i++)
            least = gs_min(least, values[i] == GS_NONE ? INT64_MAX : values[i]);
    }
    chunk->least = least;
    chunk->most = most;
}
GS_VECTORISED(find_bounds, (const int64_t *values, size_t count, struct gs_chunk *chunk),
              (values, count, chunk))

#define NARROW(type)                                                                              \
    do {                                                                                          \
        for (size_t i = 0; i < count; i++)                                                        \
            ((type *)out)[i] =                                                                    \
                (type)(marks && values[i] == GS_NONE ? UINT64_MAX : (uint64_t)values[i] - least); \
    } while (0)

GS_ALWAYS_INLINE void narrow_to(const int64_t *restrict values, size_t count, uint64_t least,
                                unsigned width, bool marks, void *restrict out)
{
    if (width == 1)
        NARROW(uint8_t);
    else if (width == 2)
        NARROW(uint16_t);
    else if (width == 4)
        NARROW(uint32_t);
    else
        NARROW(uint64_t);
}

GS_ALWAYS_INLINE void narrow_loop(const int64_t *values, size_t count, struct gs_chunk chunk,
                                  void *out)
{
    if (chunk.has_missing)
        narrow_to(values, count, (uint64_t)chunk.least, chunk.width, true, out);
    else
        narrow_to(values, count, (uint64_t)chunk.least, chunk.width, false, out);
}
GS_VECTORISED(narrow, (const int64_t *values, size_t count, struct gs_chunk chunk, void *out),
              (values, count, chunk, out))

struct gs_chunk gs_chunk_pack(const int64_t *values, size_t count, struct gs_buffer *out)
{
    struct gs_chunk chunk = { .least = values[0], .most = values[0] };

    if (memcmp(values, values + 1, (count - 1) * sizeof(*values)) == 0)
        return chunk;
    find_bounds(values, count, &chunk);

    uint64_t codes = (uint64_t)chunk.most - (uint64_t)chunk.least + chunk.has_missing;

    chunk.width = codes <= UINT8_MAX ? 1 : codes <= UINT16_MAX ? 2 : codes <= UINT32_MAX ? 4 : 8;
    chunk.offset = out->size;

    size_t size = (count * chunk.width + 7) / 8 * 8;
    char *room = gs_buffer_extend(out, size);

    if (!room)
        return chunk;
    memset(room + size - 8, 0, 8);
    narrow(values, count, chunk, room);
    return chunk;
}

#define WIDEN(type)                                                                              \
    do {                                                                                         \
        const type *restrict packed = (const type *)view->data + first;                          \
        for (size_t i = 0; i < count; i++)                                                       \
            out[i] =                                                                             \
                marks && packed[i] == (type)UINT64_MAX ? GS_NONE : (int64_t)(least + packed[i]); \
    } while (0)

GS_ALWAYS_INLINE void widen_from(const struct gs_chunk_view *view, size_t first, size_t count,
                                 bool marks, int64_t *restrict out)
{
    uint64_t least = (uint64_t)view->least;

    if (view->width == 1)
        WIDEN(uint8_t);
    else if (view->width == 2)
        WIDEN(uint16_t);
    else if (view->width == 4)
        WIDEN(uint32_t);
    else
        WIDEN(uint64_t);
}

GS_ALWAYS_INLINE void widen_loop(const struct gs_chunk_view *view, size_t first, size_t count,
                                 int64_t *out)
{
    int64_t least = view->least;

    if (view->width == 0) {
        for (size_t i = 0; i < count; i++)
            out[i] = least;
    } else if (view->has_missing) {
        widen_from(view, first, count, true, out);
    } else {
        widen_from(view, first, count, false, out);
    }
}
GS_VECTORISED(widen, (const struct gs_chunk_view *view, size_t first, size_t count, int64_t *out),
              (view, first, count, out))

void gs_chunk_unpack(const struct gs_chunk_view *view, size_t first, size_t count, int64_t *out)
{
    widen(view, first, count, out);
}
