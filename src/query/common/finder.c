#include "query/common/finder.h"

#include "query/common/scan.h"

const struct gs_flag gs_flag_event_order = {
    "sort", "KEYS", "A comma list of start, duration and name, each with :asc or :desc if wanted"
};

enum {
    BY_START,
    BY_DURATION,
    BY_NAME
};

static const struct gs_sort_option sort_options[] = {
    [BY_START] = { "start,time,start_ns" },
    [BY_DURATION] = { "duration,dur,duration_ns", true },
    [BY_NAME] = { "name" },
    { NULL },
};

struct worker {
    GS_WORKER_ALIGNED struct gs_ranking ranking;
};

struct search {
    struct gs_sort sort;
    const int64_t *name_ranks; /* by label; NULL unless sorting by name */
    struct worker *workers;
};

static bool search_block(void *user, size_t worker, const struct gs_selection *selection)
{
    const struct search *search = user;
    struct gs_ranking *ranking = &search->workers[worker].ranking;
    struct gs_cursor source_rows = gs_cursor_on(selection->table, GS_COL_ROW);
    int64_t start[GS_BLOCK_ROWS], duration[GS_BLOCK_ROWS], label[GS_BLOCK_ROWS];

    gs_selection_read(selection, selection->table, GS_COL_START, start);
    gs_selection_read(selection, selection->table, GS_COL_DURATION, duration);
    if (search->name_ranks)
        gs_selection_read(selection, selection->table, GS_COL_LABEL, label);
    for (size_t i = 0; i < selection->count; i++) {
        int64_t position = gs_selection_position(selection, i), record[GS_MOST_RANKED_VALUES];
        int64_t values[] = { start[i], duration[i],
                             search->name_ranks ? search->name_ranks[label[i]] : 0 };

        if (!gs_ranking_wants(ranking, gs_sort_value(values[search->sort.terms[0].option],
                                                     search->sort.terms[0].descending))) {
            ranking->offered++;
            continue;
        }

        int64_t *rest = gs_sort_values(&search->sort, values, record);

        *rest++ = gs_sort_tie(&search->sort, gs_cursor_get(&source_rows, position));
        *rest++ = selection->kind;
        *rest = position;
        gs_ranking_offer(ranking, record);
    }
    return !ranking->failed;
}

int gs_find_events(const struct gs_query *query, const struct gs_filter *filter,
                   struct gs_ranking *found, struct gs_error *err)
{
    struct search search = { 0 };

    *found = (struct gs_ranking){ 0 };
    if (gs_query_limit(query, &found->limit, err) ||
        gs_sort_parse(query, sort_options, &search.sort, err))
        return -1;
    found->width = search.sort.count + 3;
    if (gs_sort_uses(&search.sort, BY_NAME))
        search.name_ranks = gs_rank_labels(query->trace, query->arena);
    if (query->arena->failed ||
        !(search.workers = gs_worker_array(query->context, sizeof(*search.workers))))
        return gs_fail_memory(err);
    for (size_t i = 0; i < query->context->threads; i++)
        search.workers[i].ranking = *found;

    int rc = gs_scan_events(query, filter, search_block, &search, err);

    for (size_t i = 0; i < query->context->threads; i++)
        gs_ranking_absorb(found, &search.workers[i].ranking);
    free(search.workers);
    return gs_ranking_finish(found, query, err) ? -1 : rc;
}
