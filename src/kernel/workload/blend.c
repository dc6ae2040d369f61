#include "kernel/workload/blend.h"

#include <math.h>

#include "base/sort.h"
#include "base/tuple_set.h"

static double mean_of(const struct workload_timing *timings, size_t count)
{
    double total = 0;
    size_t known = 0;

    for (size_t i = 0; i < count; i++) {
        if (!isnan(timings[i].duration_ns)) {
            total += timings[i].duration_ns;
            known++;
        }
    }
    return known ? total / (double)known : NAN;
}

bool workload_blend_durations(workload_passes *passes, bool takes_median)
{
    struct workload_timing *timings = calloc(passes->count, sizeof(*timings));

    for (size_t row = 0; timings && row < passes->items[0].rows.count; row++) {
        for (size_t i = 0; i < passes->count; i++) {
            const struct workload_row *own = &passes->items[i].rows.items[row];

            timings[i] = (struct workload_timing){ own->duration_ns, gs_max_size(own->weight, 1) };
        }
        passes->items[0].rows.items[row].duration_ns = takes_median
                                                           ? workload_median(timings, passes->count)
                                                           : mean_of(timings, passes->count);
    }

    bool is_done = timings;

    free(timings);
    return is_done;
}

bool workload_renumber(struct workload_pass *pass)
{
    struct gs_tuple_set gpus = { .width = 1 };
    bool is_done = true;

    for (size_t i = 0; is_done && i < pass->rows.count; i++)
        is_done = gs_tuple_add(&gpus, &pass->rows.items[i].gpu) >= 0;
    if (is_done && gpus.count)
        qsort(gpus.values.items, gpus.count, sizeof(int64_t), gs_compare_integers);
    for (size_t i = 0; is_done && i < pass->rows.count; i++) {
        struct workload_row *row = &pass->rows.items[i];
        const int64_t *rank =
            bsearch(&row->gpu, gpus.values.items, gpus.count, sizeof(int64_t), gs_compare_integers);

        row->id = (int64_t)i;
        row->gpu = row->gpu == GS_NONE ? GS_NONE : rank - gpus.values.items;
        row->start_ns = 0;
    }
    gs_tuple_set_free(&gpus);
    return is_done;
}

struct mean {
    double total;
    size_t count;
};

static int64_t fill_column(double *values, const size_t *groups, size_t count, struct mean *means)
{
    int64_t filled = 0;

    for (size_t row = 0; row < count; row++)
        means[groups[row]] = (struct mean){ 0 };
    for (size_t row = 0; row < count; row++) {
        if (!isnan(values[row])) {
            means[groups[row]].total += values[row];
            means[groups[row]].count++;
        }
    }
    for (size_t row = 0; row < count; row++) {
        const struct mean *mean = &means[groups[row]];

        if (isnan(values[row]) && mean->count) {
            values[row] = mean->total / (double)mean->count;
            filled++;
        }
    }
    return filled;
}

bool workload_fill_multiplexed(struct workload_reader *reader, struct workload_pass *pass)
{
    size_t count = pass->rows.count, *groups = calloc(count + 1, sizeof(*groups));
    struct mean *means = calloc(count + 1, sizeof(*means));
    struct gs_tuple_set keys = { .width = 2 };
    bool is_done = groups && means;
    int64_t filled = 0;

    for (size_t i = 0; is_done && i < count; i++) {
        const struct workload_row *row = &pass->rows.items[i];
        int64_t group =
            gs_tuple_add(&keys, (int64_t[]){ row->kernel, row->properties[WORKLOAD_GRID] });

        groups[i] = (size_t)group;
        is_done = group >= 0;
    }
    for (size_t i = 0; is_done && i < pass->columns.count; i++)
        filled += fill_column(pass->columns.items[i].values, groups, count, means);
    if (filled)
        workload_note(reader, "warn", "counters-imputed", filled,
                      "Counters were multiplexed over iterations. A dispatch takes those it lacks "
                      "from the mean of its kernel's launches with the same grid");
    gs_tuple_set_free(&keys);
    free(groups);
    free(means);
    return is_done;
}
