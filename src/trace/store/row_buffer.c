#include "trace/store/row_buffer.h"

#include <stdlib.h>
#include <string.h>

#include "base/sort.h"

bool gs_row_buffer_reserve(struct gs_row_buffer *buffer, size_t capacity)
{
    if (capacity <= buffer->capacity)
        return true;
    for (uint64_t left = buffer->stored; left;) {
        int64_t **column = &buffer->columns[gs_take_column(&left)];
        int64_t *grown = realloc(*column, capacity * sizeof(*grown));

        if (!grown)
            return false;
        *column = grown;
    }
    free(buffer->scratch);
    buffer->scratch = NULL;
    buffer->capacity = capacity;
    return true;
}

void gs_row_buffer_append(struct gs_row_buffer *buffer, const struct gs_rows *rows, size_t first,
                          size_t count)
{
    for (uint64_t left = buffer->stored; left;) {
        enum gs_column column = gs_take_column(&left);
        int64_t *out = buffer->columns[column] + buffer->count;

        if (rows->columns[column]) {
            memcpy(out, rows->columns[column] + first, count * sizeof(*out));
        } else {
            for (size_t i = 0; i < count; i++)
                out[i] = GS_NONE;
        }
    }
    buffer->count += count;
}

static struct gs_sort_key key_at(const struct gs_row_buffer *buffer, size_t index)
{
    return gs_sort_key(buffer->order, buffer->columns[GS_COL_START][index],
                       buffer->columns[GS_COL_DURATION][index], buffer->columns[GS_COL_ROW][index]);
}

bool gs_row_buffer_is_sorted(const struct gs_row_buffer *buffer)
{
    const int64_t *start = buffer->columns[GS_COL_START];

    for (size_t i = 1; i < buffer->count; i++) {
        if (start[i - 1] >= start[i] &&
            gs_compare_keys(key_at(buffer, i - 1), key_at(buffer, i)) > 0)
            return false;
    }
    return true;
}

struct tie_breaker {
    const struct gs_row_buffer *buffer;
    uint64_t index_mask;
};

static int compare_tied(const void *a, const void *b, void *user)
{
    const struct tie_breaker *ties = user;

    return gs_compare_keys(key_at(ties->buffer, *(const uint64_t *)a & ties->index_mask),
                           key_at(ties->buffer, *(const uint64_t *)b & ties->index_mask));
}

/* Sorts words that hold a row's start (its high bits, if not all fit) above the row's index. */
static bool find_order(const struct gs_row_buffer *buffer, uint64_t *order)
{
    const int64_t *start = buffer->columns[GS_COL_START];
    size_t count = buffer->count;
    int64_t least = INT64_MAX, most = INT64_MIN;

    for (size_t i = 0; i < count; i++) {
        least = gs_min(least, start[i]);
        most = gs_max(most, start[i]);
    }

    int index_bits = 64 - __builtin_clzll(count);
    int spare_bits = __builtin_clzll(((uint64_t)most - (uint64_t)least) | 1);
    int dropped_bits = index_bits > spare_bits ? index_bits - spare_bits : 0;
    struct tie_breaker ties = { buffer, (UINT64_C(1) << index_bits) - 1 };

    for (size_t i = 0; i < count; i++)
        order[i] = ((uint64_t)start[i] - (uint64_t)least) >> dropped_bits << index_bits | i;
    if (!gs_sort_runs(order, count))
        return false;
    for (size_t from = 0, end = 1; from < count; from = end++) {
        while (end < count && (order[end] ^ order[from]) <= ties.index_mask)
            end++;
        if (end - from > 1)
            qsort_r(order + from, end - from, sizeof(*order), compare_tied, &ties);
    }
    for (size_t i = 0; i < count; i++)
        order[i] &= ties.index_mask;
    return true;
}

bool gs_row_buffer_sort(struct gs_row_buffer *buffer)
{
    size_t count = buffer->count;

    if (count < 2 || gs_row_buffer_is_sorted(buffer))
        return true;
    if (!buffer->scratch)
        buffer->scratch = malloc(2 * buffer->capacity * sizeof(*buffer->scratch));
    if (!buffer->scratch || !find_order(buffer, buffer->scratch))
        return false;

    const uint64_t *order = buffer->scratch;
    int64_t *sorted = (int64_t *)buffer->scratch + buffer->capacity;

    for (uint64_t left = buffer->stored; left;) {
        int64_t *values = buffer->columns[gs_take_column(&left)];

        if (memcmp(values, values + 1, (count - 1) * sizeof(*values)) == 0)
            continue;
        for (size_t i = 0; i < count; i++)
            sorted[i] = values[order[i]];
        memcpy(values, sorted, count * sizeof(*values));
    }
    return true;
}

struct gs_rows gs_row_buffer_rows(const struct gs_row_buffer *buffer, size_t first, size_t count)
{
    struct gs_rows rows = { .count = count };

    for (uint64_t left = buffer->stored; left;) {
        enum gs_column column = gs_take_column(&left);

        rows.columns[column] = buffer->columns[column] + first;
    }
    return rows;
}

void gs_row_buffer_free(struct gs_row_buffer *buffer)
{
    for (size_t column = 0; column < GS_COLUMN_COUNT; column++)
        free(buffer->columns[column]);
    free(buffer->scratch);
    *buffer = (struct gs_row_buffer){ .stored = buffer->stored, .order = buffer->order };
}
