/* --sort and --limit: keeps the first rows of an order without holding the rest. */
#ifndef GS_QUERY_COMMON_RANKING_H
#define GS_QUERY_COMMON_RANKING_H

#include "query/common/query.h"

enum {
    GS_MOST_SORT_TERMS = 16,
    GS_MOST_RANKED_VALUES = GS_MOST_SORT_TERMS + 12
};

struct gs_sort_option {
    const char *names; /* separated by commas; NULL ends a list of options */
    bool descending;   /* unless the user says otherwise */
};

struct gs_sort {
    size_t count;
    struct {
        size_t option;
        bool descending;
    } terms[GS_MOST_SORT_TERMS];
};

/* Without --sort, the order is that of the first option. */
int gs_sort_parse(const struct gs_query *query, const struct gs_sort_option *options,
                  struct gs_sort *sort, struct gs_error *err);
bool gs_sort_uses(const struct gs_sort *sort, size_t option);

/* An integer that sorts ascending in the wanted place; missing values go last. */
static inline int64_t gs_sort_value(int64_t value, bool descending)
{
    return value == GS_NONE ? INT64_MAX : descending ? -value : value;
}

/* An integer in the same order as a double that is not negative; GS_NONE for NAN. */
int64_t gs_sortable_real(double value);

/* Writes a sort value for each term, from `values`, which is indexed by option. Returns the next
 * place. */
static inline int64_t *gs_sort_values(const struct gs_sort *sort, const int64_t *values,
                                      int64_t *record)
{
    for (size_t i = 0; i < sort->count; i++)
        *record++ = gs_sort_value(values[sort->terms[i].option], sort->terms[i].descending);
    return record;
}

/* Tie-breaks follow the direction of the last term. */
static inline int64_t gs_sort_tie(const struct gs_sort *sort, int64_t value)
{
    return gs_sort_value(value, sort->terms[sort->count - 1].descending);
}

/* The place of each text in their sorted order; equal texts share one, and NULL has GS_NONE. */
int64_t *gs_rank_texts(const char *const *texts, size_t count, struct gs_arena *arena);
/* The same for the names of a trace's labels. */
int64_t *gs_rank_labels(const struct gs_trace *trace, struct gs_arena *arena);

/* Records of `width` integers, compared in order. Set `width` and `limit` in a zeroed one. */
struct gs_ranking {
    size_t width, limit;
    int64_t offered;
    size_t count;
    GS_VECTOR(int64_t) values;
    bool is_full; /* record `limit - 1` is the worst that can still matter */
    bool failed;  /* memory ran out */
};

/* Whether a record that starts with `first` could be kept. If not, count it in `offered` and skip
 * it. */
static inline bool gs_ranking_wants(const struct gs_ranking *ranking, int64_t first)
{
    return !ranking->is_full ||
           first <= ranking->values.items[(ranking->limit - 1) * ranking->width];
}

void gs_ranking_offer(struct gs_ranking *ranking, const int64_t *record);
/* Takes over another ranking's records, and frees it. */
void gs_ranking_absorb(struct gs_ranking *ranking, struct gs_ranking *other);
/* Sorts the records, cuts them to the limit, and has the result free them. */
int gs_ranking_finish(struct gs_ranking *ranking, const struct gs_query *query,
                      struct gs_error *err);

static inline const int64_t *gs_ranking_at(const struct gs_ranking *ranking, size_t index)
{
    return ranking->values.items + index * ranking->width;
}

/* The last `count` values of a record, where callers keep what it stands for. */
static inline const int64_t *gs_ranking_tail(const struct gs_ranking *ranking, size_t index,
                                             size_t count)
{
    return gs_ranking_at(ranking, index + 1) - count;
}

#endif
