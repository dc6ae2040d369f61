/* Parquet's packed integers. Every input must be followed by GS_PARQUET_PADDING readable bytes. */
#ifndef GS_CODEC_PARQUET_PACKING_H
#define GS_CODEC_PARQUET_PACKING_H

#include "codec/parquet/bytes.h"

/* Takes `count` values of `width` bits (0 to 64), starting with value number `first`. */
void gs_parquet_unpack(const uint8_t *data, unsigned width, size_t first, size_t count,
                       uint64_t *out);

/* The hybrid encoding: runs that repeat one value, and runs that are bit-packed. Set `in` and
 * `width` (0 to 32) in a zeroed one. */
struct gs_parquet_runs {
    struct gs_parquet_bytes in;
    unsigned width;
    const uint8_t *packed; /* NULL in a run that repeats */
    uint64_t repeated;
    size_t position;
    size_t length;
};

/* Takes up to `most` values of one run and returns how many; 0 if the input is damaged or over.
 * Where the run `repeats`, only out[0] is set. */
size_t gs_parquet_runs_next(struct gs_parquet_runs *runs, size_t most, uint64_t *out,
                            bool *repeats);
bool gs_parquet_runs_read(struct gs_parquet_runs *runs, size_t count, uint64_t *out);

/* DELTA_BINARY_PACKED. Sums wrap, so 32-bit values are the low halves of those returned. */
struct gs_parquet_deltas {
    struct gs_parquet_bytes in;
    struct gs_parquet_bytes widths; /* of the block's miniblocks that are still to come */
    size_t miniblocks;              /* in a block */
    size_t miniblock_length;
    uint64_t unreached; /* values after the current miniblock */
    uint64_t least_delta;
    uint64_t last;
    const uint8_t *packed;
    unsigned width;
    size_t position;
    size_t length;
};

bool gs_parquet_deltas_start(struct gs_parquet_deltas *deltas, struct gs_parquet_bytes in);
bool gs_parquet_deltas_read(struct gs_parquet_deltas *deltas, size_t count, uint64_t *out);
/* What follows the last value; failed if that cannot be found. */
struct gs_parquet_bytes gs_parquet_deltas_rest(struct gs_parquet_deltas deltas);

#endif
