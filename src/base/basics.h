/* What every file uses: the missing value, slices and a few arithmetic helpers. */
#ifndef GS_BASE_BASICS_H
#define GS_BASE_BASICS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An integer that is not known. It is null in every source, column and result. */
#define GS_NONE INT64_MIN

#define GS_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define GS_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define GS_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Borrowed bytes with no terminator. `data` is NULL for a missing value. */
struct gs_slice {
    const char *data;
    size_t size;
};

static inline int64_t gs_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t gs_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline size_t gs_min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t gs_max_size(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline int gs_compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static inline int64_t gs_or(int64_t value, int64_t fallback)
{
    return value == GS_NONE ? fallback : value;
}

/* For values from a file that are checked afterwards. */
static inline int64_t gs_wrapping_add(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

/* The sum of two totals that are not negative; GS_NONE once it no longer fits. */
static inline int64_t gs_add_total(int64_t total, int64_t amount)
{
    uint64_t sum = (uint64_t)total + (uint64_t)amount;

    return (total | amount | (int64_t)sum) < 0 ? GS_NONE : (int64_t)sum;
}

#endif
