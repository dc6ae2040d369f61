#include "query/common/ranking.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"

static int refuse_key(const struct gs_query *query, const struct gs_sort_option *options,
                      struct gs_slice name, struct gs_error *err)
{
    struct gs_suggestion suggestion = { name };
    struct gs_buffer known = { 0 };
    char code[sizeof(err->code)];

    for (const struct gs_sort_option *option = options; option->names; option++) {
        const char *first = gs_arena_copy(query->arena, option->names, strcspn(option->names, ","));

        if (first) {
            gs_buffer_printf(&known, "%s%s", known.size ? ", " : "", first);
            gs_suggestion_offer(&suggestion, first);
        }
    }
    snprintf(code, sizeof(code), "nsys.query.%s-sort-invalid", query->call->verb->name);
    gs_error_set(err, 0, code, "%s cannot sort by '%.*s'", query->call->verb->name, (int)name.size,
                 name.data);
    gs_hint_choices(err, suggestion.best, gs_buffer_text(&known));
    gs_buffer_free(&known);
    return -1;
}

/* Strips the direction from a term. It gives -1 for descending, 1 for ascending and 0 for neither.
 */
static bool take_direction(struct gs_slice *term, int *direction)
{
    struct gs_slice rest = *term;

    *direction = !term->size ? 0 : term->data[0] == '-' ? -1 : term->data[0] == '+';
    if (*direction)
        rest = (struct gs_slice){ rest.data + 1, rest.size - 1 };
    gs_next_item(&rest, ':', term);
    if (!rest.data)
        return term->size > 0;
    if (*direction)
        return false;
    *direction = gs_is_one_of(rest, "desc") ? -1 : gs_is_one_of(rest, "asc");
    return *direction && term->size > 0;
}

int gs_sort_parse(const struct gs_query *query, const struct gs_sort_option *options,
                  struct gs_sort *sort, struct gs_error *err)
{
    const char *text = gs_call_text(query->call, "sort");
    struct gs_slice terms = gs_slice_of(text), term;

    *sort = (struct gs_sort){ !text, { { 0, options[0].descending } } };
    while (gs_next_item(&terms, ',', &term)) {
        size_t option = 0;
        int direction;

        if (!take_direction(&term, &direction)) {
            gs_error_set(err, 0, "nsys.command.invalid-sort", "cannot understand --sort '%s'",
                         text);
            return gs_hint(err, "Write a comma list of KEY, KEY:asc, KEY:desc, +KEY or -KEY.");
        }
        while (options[option].names && !gs_is_one_of(term, options[option].names))
            option++;
        if (!options[option].names)
            return refuse_key(query, options, term, err);
        if (gs_sort_uses(sort, option))
            continue;
        sort->terms[sort->count].option = option;
        sort->terms[sort->count++].descending =
            direction ? direction < 0 : options[option].descending;
    }
    return 0;
}

bool gs_sort_uses(const struct gs_sort *sort, size_t option)
{
    for (size_t i = 0; i < sort->count; i++) {
        if (sort->terms[i].option == option)
            return true;
    }
    return false;
}

int64_t gs_sortable_real(double value)
{
    int64_t bits;

    memcpy(&bits, &value, sizeof(bits));
    return isnan(value) ? GS_NONE : bits;
}

static int compare_texts(const void *a, const void *b, void *user)
{
    const char *const *texts = user;

    return strcmp(texts[*(const size_t *)a], texts[*(const size_t *)b]);
}

int64_t *gs_rank_texts(const char *const *texts, size_t count, struct gs_arena *arena)
{
    int64_t *ranks = gs_arena_new(arena, int64_t, count);
    size_t *order = gs_arena_new(arena, size_t, count), present = 0;

    if (!ranks || !order)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        ranks[i] = GS_NONE;
        if (texts[i])
            order[present++] = i;
    }
    qsort_r(order, present, sizeof(*order), compare_texts, (void *)texts);
    for (size_t i = 0; i < present; i++)
        ranks[order[i]] = i && strcmp(texts[order[i - 1]], texts[order[i]]) == 0
                              ? ranks[order[i - 1]]
                              : (int64_t)i;
    return ranks;
}

int64_t *gs_rank_labels(const struct gs_trace *trace, struct gs_arena *arena)
{
    const char **names = gs_arena_new(arena, const char *, trace->label_count);

    for (size_t i = 0; names && i < trace->label_count; i++)
        names[i] = gs_label_name(trace, (int64_t)i);
    return names ? gs_rank_texts(names, trace->label_count, arena) : NULL;
}

static int compare_records(const void *a, const void *b, void *user)
{
    const int64_t *x = a, *y = b;

    for (size_t i = 0; i < *(const size_t *)user; i++) {
        if (x[i] != y[i])
            return x[i] < y[i] ? -1 : 1;
    }
    return 0;
}

static void sort_and_cut(struct gs_ranking *ranking)
{
    if (ranking->count)
        qsort_r(ranking->values.items, ranking->count, ranking->width * sizeof(int64_t),
                compare_records, &ranking->width);
    ranking->is_full = ranking->count >= ranking->limit;
    ranking->count = gs_min_size(ranking->count, ranking->limit);
}

void gs_ranking_offer(struct gs_ranking *ranking, const int64_t *record)
{
    size_t width = ranking->width;

    ranking->offered++;
    if (ranking->is_full &&
        compare_records(record, gs_ranking_at(ranking, ranking->limit - 1), &width) >= 0)
        return;
    if (!gs_vector_reserve(&ranking->values, (ranking->count + 1) * width)) {
        ranking->failed = true;
        return;
    }
    memcpy(ranking->values.items + ranking->count++ * width, record, width * sizeof(*record));
    if (ranking->count / 2 >= ranking->limit && ranking->count >= 256)
        sort_and_cut(ranking);
}

void gs_ranking_absorb(struct gs_ranking *ranking, struct gs_ranking *other)
{
    int64_t offered = ranking->offered + other->offered;

    for (size_t i = 0; i < other->count; i++)
        gs_ranking_offer(ranking, gs_ranking_at(other, i));
    ranking->offered = offered;
    ranking->failed |= other->failed;
    gs_vector_free(&other->values);
}

int gs_ranking_finish(struct gs_ranking *ranking, const struct gs_query *query,
                      struct gs_error *err)
{
    if (gs_query_keep(query, ranking->values.items, err))
        return -1;
    if (ranking->failed)
        return gs_fail_memory(err);
    sort_and_cut(ranking);
    return 0;
}
