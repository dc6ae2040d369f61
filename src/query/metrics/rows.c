/* The order and the keys of rows. They are few beside the samples, so they are sorted whole. */
#include "base/text.h"
#include "query/common/ranking.h"
#include "query/metrics/metrics.h"

struct order {
    size_t count;
    struct term {
        size_t offset;
        enum gs_type type;
        bool descending;
    } terms[GS_MOST_SORT_TERMS + 1];
};

/* Missing values go last either way. */
static int compare_by(const struct term *term, const void *a, const void *b)
{
    int missing, order;

    if (gs_type_is_text(term->type)) {
        const char *x = *(const char *const *)a, *y = *(const char *const *)b;

        missing = !x - !y;
        order = x && y ? strcmp(x, y) : 0;
    } else if (gs_type_is_real(term->type)) {
        double x = *(const double *)a, y = *(const double *)b;

        missing = !!isnan(x) - !!isnan(y);
        order = (x > y) - (x < y);
    } else {
        int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;

        missing = (x == GS_NONE) - (y == GS_NONE);
        order = gs_compare(x, y);
    }
    return missing ? missing : term->descending ? -order : order;
}

static int compare_rows(const void *a, const void *b, void *user)
{
    const struct order *order = user;
    const char *x = *(const char *const *)a, *y = *(const char *const *)b;

    for (const struct term *term = order->terms; term < order->terms + order->count; term++) {
        int result = compare_by(term, x + term->offset, y + term->offset);

        if (result)
            return result;
    }
    return (x > y) - (x < y);
}

static void add_term(struct order *order, const struct gs_shape *shape, const char *row,
                     const char *name, bool descending)
{
    const void *holder;
    const struct gs_field *field = gs_shape_find(shape, name, row, &holder);

    order->terms[order->count++] =
        (struct term){ (size_t)((const char *)holder - row) + field->offset, field->type,
                       descending };
}

int gs_metrics_set_rows(const struct gs_metrics *metrics, const struct gs_sort_field *fields,
                        const char *tie, const struct gs_shape *shape, struct gs_list rows,
                        struct gs_metrics_data *data, struct gs_error *err)
{
    struct gs_sort_option options[GS_MOST_SORT_TERMS + 1] = { 0 };
    size_t kept = gs_min_size(rows.count, metrics->limit);
    const char **sorted = gs_arena_new(metrics->query->arena, const char *, rows.count + 1);
    char *first = gs_shape_new(shape, kept + 1, metrics->query->arena);
    struct order order = { 0 };
    struct gs_sort sort;

    if (!sorted || !first)
        return gs_fail_memory(err);
    for (size_t i = 0; fields[i].names; i++)
        options[i] = (struct gs_sort_option){ fields[i].names, fields[i].descending };
    if (gs_sort_parse(metrics->query, options, &sort, err))
        return -1;
    for (size_t i = 0; i < sort.count; i++)
        add_term(&order, shape, first, fields[sort.terms[i].option].field,
                 sort.terms[i].descending);
    add_term(&order, shape, first, tie, false);
    for (size_t i = 0; i < rows.count; i++)
        sorted[i] = (const char *)rows.items + i * shape->size;
    qsort_r((void *)sorted, rows.count, sizeof(*sorted), compare_rows, &order);
    for (size_t i = 0; i < kept; i++)
        memcpy(first + i * shape->size, sorted[i], shape->size);
    data->rows = (struct gs_list){ kept, first };
    data->count = (int64_t)kept;
    data->total_matched = (int64_t)rows.count;
    return 0;
}

const char *gs_metrics_unique_key(struct gs_metrics *metrics, const char *plain, const char *full)
{
    struct gs_arena *arena = metrics->query->arena;
    const char *key = full ? plain : NULL;

    for (size_t n = 1; key && gs_string_find(&metrics->keys, gs_slice_of(key)) >= 0; n++)
        key = n == 1 ? full : gs_arena_printf(arena, "%s#%zu", full, n);
    if (key && gs_string_add(&metrics->keys, gs_slice_of(key)) >= 0)
        return key;
    arena->failed = true;
    return NULL;
}
