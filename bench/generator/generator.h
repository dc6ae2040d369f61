/* The parts of generate-trace, which writes SQLite files shaped like Nsight Systems exports. */
#ifndef GS_BENCH_GENERATOR_H
#define GS_BENCH_GENERATOR_H

#include <sqlite3.h>

#include "base/error.h"

/* Runs statements formatted by sqlite3_mprintf, so %Q and %w quote text and names. */
int run_sql(sqlite3 *db, struct gs_error *err, const char *format, ...);
int prepare_sql(sqlite3 *db, sqlite3_stmt **statement, struct gs_error *err, const char *format,
                ...);
#define fail_sql(db, err) gs_fail(err, "sqlite", "%s", sqlite3_errmsg(db))

/* Fills an empty database with a simulated training run of exactly `kernels` kernels. */
int write_simulation(sqlite3 *db, int64_t kernels, uint64_t seed, struct gs_error *err);

/* Fills an empty database with as many copies of an export's events, one after another in time, as
 * it takes to reach `kernels`. With `shuffle`, each event table's rows are in a seeded order. */
int write_tiles(sqlite3 *db, const char *source, int64_t kernels, bool shuffle, uint64_t seed,
                struct gs_error *err);

/* SplitMix64, which gives the same numbers on every platform. */
static inline uint64_t next_random(uint64_t *state)
{
    uint64_t z = *state += 0x9E3779B97F4A7C15U;

    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9U;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBU;
    return z ^ (z >> 31);
}

/* From `low` to `high`, both included. */
static inline int64_t random_between(uint64_t *state, int64_t low, int64_t high)
{
    return low + (int64_t)(next_random(state) % (uint64_t)(high - low + 1));
}

static inline bool one_in(uint64_t *state, uint64_t chances)
{
    return next_random(state) % chances == 0;
}

#endif
