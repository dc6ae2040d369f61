#include "codec/parquet/packing.h"

#include "base/cpu.h"

enum {
    GROUP = 8, /* values that always fill whole bytes */
    MAX_WIDTH_IN_ONE_LOAD = 57,
    MAX_BLOCK_LENGTH = 1 << 24,
};

GS_ALWAYS_INLINE uint64_t unpack_one(const uint8_t *data, unsigned width, size_t index)
{
    size_t bit = index * width;
    uint64_t word;

    memcpy(&word, data + bit / 8, sizeof(word));
    word >>= bit % 8;
    if (width > MAX_WIDTH_IN_ONE_LOAD && bit % 8)
        word |= (uint64_t)data[bit / 8 + 8] << (64 - bit % 8);
    return width < 64 ? word & ((1ULL << width) - 1) : word;
}

GS_ALWAYS_INLINE void unpack_groups_of(const uint8_t *restrict data, unsigned width, size_t groups,
                                       uint64_t *restrict out)
{
    for (; groups; groups--, data += width, out += GROUP) {
#pragma GCC unroll 8
        for (size_t i = 0; i < GROUP; i++)
            out[i] = unpack_one(data, width, i);
    }
}

#define WIDTH_CASE(width)                           \
    case width:                                     \
        unpack_groups_of(data, width, groups, out); \
        break;
#define FOUR_WIDTH_CASES(base) \
    WIDTH_CASE((base) + 1) WIDTH_CASE((base) + 2) WIDTH_CASE((base) + 3) WIDTH_CASE((base) + 4)

/* A loop of its own for each common width makes every shift and mask a constant. */
static void unpack_groups(const uint8_t *data, unsigned width, size_t groups, uint64_t *out)
{
    switch (width) {
        FOUR_WIDTH_CASES(0)
        FOUR_WIDTH_CASES(4)
        FOUR_WIDTH_CASES(8)
        FOUR_WIDTH_CASES(12)
        FOUR_WIDTH_CASES(16)
        FOUR_WIDTH_CASES(20)
    default:
        unpack_groups_of(data, width, groups, out);
    }
}

void gs_parquet_unpack(const uint8_t *data, unsigned width, size_t first, size_t count,
                       uint64_t *out)
{
    size_t head = gs_min_size(count, (GROUP - first % GROUP) % GROUP);
    size_t groups = (count - head) / GROUP;

    for (size_t i = 0; i < head; i++)
        out[i] = unpack_one(data, width, first + i);
    unpack_groups(data + (first + head) / GROUP * width, width, groups, out + head);
    for (size_t i = head + groups * GROUP; i < count; i++)
        out[i] = unpack_one(data, width, first + i);
}

static bool start_run(struct gs_parquet_runs *runs)
{
    uint64_t header = gs_parquet_varint(&runs->in);
    size_t length = (uint32_t)(header >> 1);

    runs->position = 0;
    if (header & 1) {
        /* The last group need not be padded to its full size. */
        size_t size = gs_min_size(length * runs->width, gs_parquet_left(&runs->in));

        runs->packed = gs_parquet_take(&runs->in, size).at;
        runs->length = runs->width ? size * 8 / runs->width : length * GROUP;
        return !runs->in.failed;
    }
    runs->packed = NULL;
    runs->repeated = gs_parquet_fixed(&runs->in, (runs->width + 7) / 8);
    if (runs->repeated >> runs->width)
        gs_parquet_reject(&runs->in);
    runs->length = runs->in.failed ? 0 : length;
    return !runs->in.failed;
}

size_t gs_parquet_runs_next(struct gs_parquet_runs *runs, size_t most, uint64_t *out, bool *repeats)
{
    while (runs->position == runs->length) {
        if (!start_run(runs))
            return 0;
    }

    size_t count = gs_min_size(most, runs->length - runs->position);

    *repeats = !runs->packed;
    if (runs->packed)
        gs_parquet_unpack(runs->packed, runs->width, runs->position, count, out);
    else
        out[0] = runs->repeated;
    runs->position += count;
    return count;
}

bool gs_parquet_runs_read(struct gs_parquet_runs *runs, size_t count, uint64_t *out)
{
    while (count) {
        bool repeats;
        size_t taken = gs_parquet_runs_next(runs, count, out, &repeats);

        if (!taken)
            return false;
        for (size_t i = 1; repeats && i < taken; i++)
            out[i] = out[0];
        out += taken;
        count -= taken;
    }
    return true;
}

bool gs_parquet_deltas_start(struct gs_parquet_deltas *deltas, struct gs_parquet_bytes in)
{
    uint64_t block_length = gs_parquet_varint(&in);
    uint64_t miniblocks = gs_parquet_varint(&in);
    uint64_t count = gs_parquet_varint(&in);
    uint64_t first = (uint64_t)gs_parquet_zigzag(&in);

    if (in.failed || block_length > MAX_BLOCK_LENGTH || miniblocks == 0 ||
        miniblocks > block_length || block_length % (miniblocks * GROUP))
        return false;
    /* The first value is in the header, and acts as a miniblock of one delta that is zero. */
    *deltas = (struct gs_parquet_deltas){
        .in = in,
        .widths = { in.at, in.at },
        .miniblocks = miniblocks,
        .miniblock_length = block_length / miniblocks,
        .unreached = count ? count - 1 : 0,
        .last = first,
        .packed = in.at,
        .length = count ? 1 : 0,
    };
    return true;
}

static bool start_miniblock(struct gs_parquet_deltas *deltas)
{
    if (!gs_parquet_left(&deltas->widths)) {
        deltas->least_delta = (uint64_t)gs_parquet_zigzag(&deltas->in);
        deltas->widths = gs_parquet_take(&deltas->in, deltas->miniblocks);
    }

    unsigned width = (unsigned)gs_parquet_fixed(&deltas->widths, 1);
    size_t length = gs_min_size(deltas->miniblock_length, deltas->unreached);
    /* The last miniblock need not be padded to its full size. */
    size_t size = gs_min_size(deltas->miniblock_length / 8 * width, gs_parquet_left(&deltas->in));

    if (deltas->in.failed || length == 0 || width > 64 || length * width > size * 8)
        return false;
    deltas->packed = gs_parquet_take(&deltas->in, size).at;
    deltas->width = width;
    deltas->position = 0;
    deltas->length = length;
    deltas->unreached -= length;
    return true;
}

bool gs_parquet_deltas_read(struct gs_parquet_deltas *deltas, size_t count, uint64_t *out)
{
    while (count) {
        if (deltas->position == deltas->length && !start_miniblock(deltas))
            return false;

        size_t taken = gs_min_size(count, deltas->length - deltas->position);
        uint64_t last = deltas->last, least = deltas->least_delta;

        gs_parquet_unpack(deltas->packed, deltas->width, deltas->position, taken, out);
        for (size_t i = 0; i < taken; i++)
            out[i] = last += out[i] + least;
        deltas->last = last;
        deltas->position += taken;
        out += taken;
        count -= taken;
    }
    return true;
}

struct gs_parquet_bytes gs_parquet_deltas_rest(struct gs_parquet_deltas deltas)
{
    while (deltas.unreached && !deltas.in.failed) {
        if (!start_miniblock(&deltas))
            gs_parquet_reject(&deltas.in);
    }
    return deltas.in;
}
