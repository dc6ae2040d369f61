#include "query/metrics/values.h"

#include "trace/model.h"

enum {
    MOST_COUNTED = 1024,
    /* Past this many splits the pivots are poor, and sorting is the quicker way. */
    MOST_SPLITS = 100,
};

struct counted {
    double value;
    int64_t count;
};

static struct counted counted_at(const struct gs_values *values, size_t i)
{
    uint64_t key = (uint64_t)*gs_tuple_at(&values->counts.keys, i);

    return (struct counted){ gs_column_to_real((int64_t)__builtin_bswap64(key)),
                             values->counts.values.items[i] };
}

static bool spell_out(struct gs_values *values)
{
    for (size_t i = 0; i < values->counts.keys.count; i++) {
        for (struct counted one = counted_at(values, i); one.count > 0; one.count--) {
            if (!gs_vector_push(&values->others, one.value))
                return false;
        }
    }
    gs_tuple_map_free(&values->counts);
    return true;
}

bool gs_values_add_slowly(struct gs_values *values, int64_t bits)
{
    if (values->counts.keys.count == MOST_COUNTED && !spell_out(values))
        return false;
    if (values->others.count)
        return gs_vector_push(&values->others, gs_column_to_real(bits));
    values->counts.keys.width = 1;
    return gs_tuple_map_at(&values->counts,
                           (int64_t[]){ (int64_t)__builtin_bswap64((uint64_t)bits) }, 1);
}

/* Also for `struct counted`, which starts with its value. */
static int compare_reals(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;

    return (x > y) - (x < y);
}

/* Moves the values below the pivot, or also those equal to it, to the front, and counts them. It
 * has no branch, since noisy readings would defeat the predictor. */
static size_t split(double *values, size_t count, double pivot, bool with_equal)
{
    size_t front = 0;

    for (size_t i = 0; i < count; i++) {
        double value = values[i];

        values[i] = values[front];
        values[front] = value;
        front += with_equal ? value <= pivot : value < pivot;
    }
    return front;
}

/* Puts the value of that rank in its sorted place, with none greater before it nor less after. */
static void select_rank(double *values, size_t count, size_t rank)
{
    for (int splits = 0; splits < MOST_SPLITS; splits++) {
        double a = values[count / 4], b = values[count / 2], c = values[count * 3 / 4];
        double pivot = fmax(fmin(a, b), fmin(fmax(a, b), c));
        size_t front = split(values, count, pivot, false);

        if (rank < front) {
            count = front;
            continue;
        }
        if (!front)
            front = split(values, count, pivot, true);
        if (rank < front)
            return;
        values += front;
        count -= front;
        rank -= front;
    }
    qsort(values, count, sizeof(*values), compare_reals);
}

bool gs_values_percentiles(struct gs_values *values, int64_t n, double out[GS_PERCENTILES])
{
    static const int64_t percents[GS_PERCENTILES] = { 50, 95, 99 };
    size_t distinct = values->counts.keys.count, placed = 0;
    struct counted *counted = calloc(distinct + 1, sizeof(*counted));

    if (!counted)
        return false;
    for (size_t i = 0; i < distinct; i++)
        counted[i] = counted_at(values, i);
    qsort(counted, distinct, sizeof(*counted), compare_reals);
    for (size_t p = 0; p < GS_PERCENTILES; p++) {
        int64_t rank = (n * percents[p] + 99) / 100 - 1;
        const struct counted *at = counted;

        if (distinct) {
            for (; rank >= at->count; at++)
                rank -= at->count;
            out[p] = at->value;
            continue;
        }
        select_rank(values->others.items + placed, (size_t)n - placed, (size_t)rank - placed);
        placed = (size_t)rank;
        out[p] = values->others.items[placed];
    }
    free(counted);
    return true;
}

void gs_values_free(struct gs_values *values)
{
    gs_tuple_map_free(&values->counts);
    gs_vector_free(&values->others);
}
