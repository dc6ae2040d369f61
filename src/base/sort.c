#include "base/sort.h"

#include <stdlib.h>
#include <string.h>

enum {
    SHORTEST_RUN = 16
};

/* Returns the end of the run at `from`, having lengthened a short one by insertion. */
static size_t take_run(uint64_t *values, size_t from, size_t count)
{
    size_t end = from + 1;

    for (; end < count; end++) {
        uint64_t value = values[end];
        size_t at = end;

        if (values[at - 1] <= value)
            continue;
        if (end - from >= SHORTEST_RUN)
            break;
        for (; at > from && values[at - 1] > value; at--)
            values[at] = values[at - 1];
        values[at] = value;
    }
    return end;
}

static size_t first_above(const uint64_t *values, size_t low, size_t high, uint64_t value)
{
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (values[middle] <= value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct sorter {
    uint64_t *values;
    uint64_t *spare;
    size_t spare_count;
};

/* Moves only the part where the two runs overlap. */
static bool merge(struct sorter *sorter, size_t from, size_t middle, size_t end)
{
    uint64_t *values = sorter->values;
    size_t out = first_above(values, from, middle, values[middle]);
    size_t left = 0, left_count = middle - out, right = middle;

    if (!left_count)
        return true;
    if (left_count > sorter->spare_count) {
        free(sorter->spare);
        sorter->spare = malloc(left_count * sizeof(*values));
        sorter->spare_count = left_count;
        if (!sorter->spare)
            return false;
    }

    const uint64_t *spare = memcpy(sorter->spare, values + out, left_count * sizeof(*values));

    while (left < left_count && right < end) {
        uint64_t a = spare[left], b = values[right];
        bool take_right = b < a;

        values[out++] = take_right ? b : a;
        right += take_right;
        left += !take_right;
    }
    memcpy(values + out, spare + left, (left_count - left) * sizeof(*values));
    return true;
}

bool gs_sort_runs(uint64_t *values, size_t count)
{
    struct sorter sorter = { .values = values };
    size_t starts[65], depth = 0;
    bool ok = true;

    /* Runs merge like the bits of a counter, which keeps merges balanced and in cache. */
    for (size_t at = 0, runs = 1; ok && at < count; runs++) {
        starts[depth++] = at;
        at = take_run(values, at, count);
        for (size_t carry = runs; ok && depth > 1 && (carry % 2 == 0 || at == count); carry /= 2) {
            depth--;
            ok = merge(&sorter, starts[depth - 1], starts[depth], at);
        }
    }
    free(sorter.spare);
    return ok;
}

int gs_compare_integers(const void *a, const void *b)
{
    return gs_compare(*(const int64_t *)a, *(const int64_t *)b);
}
