/* `slices --aggregate`, a row for each process's ranges of one name or path. */
#include <math.h>

#include "base/sort.h"
#include "base/tuple_set.h"
#include "query/common/event_ref.h"
#include "query/common/keys.h"
#include "query/slices/slices.h"

enum {
    BY_TOTAL,
    BY_INSTANCES,
    BY_MEDIAN,
    BY_TAIL,
    BY_NAME,
    BY_PATH
};

static const struct gs_sort_option sort_options[] = {
    [BY_TOTAL] = { "total,sum,total_ns,attributed_total", true },
    [BY_INSTANCES] = { "instances,count", true },
    [BY_MEDIAN] = { "p50,typical,p50_ns", true },
    [BY_TAIL] = { "p99,tail,p99_ns", true },
    [BY_NAME] = { "name,scope" },
    [BY_PATH] = { "path" },
    { NULL },
};

struct group {
    int64_t process, name, path; /* the path is GS_NONE when grouping by name */
    int64_t instances, total_ns;
    GS_VECTOR(uint64_t) finished; /* each one's work */
};

struct aggregation {
    const struct gs_slices *slices;
    struct gs_tuple_set keys; /* process, name and path */
    GS_VECTOR(struct group) groups;
};

static bool collect(struct aggregation *aggregation, bool by_path)
{
    const struct gs_slices *slices = aggregation->slices;
    const struct gs_trace *trace = slices->query->trace;
    struct gs_cursor labels = gs_cursor_on(&slices->query->links->scopes, GS_COL_LABEL),
                     lanes = gs_cursor_on(&slices->query->links->scopes, GS_COL_LANE);
    struct gs_cursor paths = gs_cursor_on(&slices->query->links->scope_links, GS_COL_PATH);

    for (size_t i = 0; i < slices->ranges.count; i++) {
        const struct gs_owned_work *work = &slices->ranges.items[i];
        const struct gs_label *label = gs_trace_label(trace, gs_cursor_get(&labels, work->range));
        struct group fresh = {
            trace->lanes.items[gs_cursor_get(&lanes, work->range)].place.process, label->name,
            by_path
                ? gs_links_path(slices->query->links, gs_cursor_get(&paths, work->range))->namesake
                : GS_NONE
        };
        int64_t number =
            gs_tuple_add(&aggregation->keys, (int64_t[]){ fresh.process, fresh.name, fresh.path });

        if (number < 0 || ((size_t)number >= aggregation->groups.count &&
                           !gs_vector_push(&aggregation->groups, fresh)))
            return false;

        struct group *group = &aggregation->groups.items[number];

        group->instances++;
        group->total_ns = gs_add_total(group->total_ns, work->total_ns);
        if (!(label->flags & GS_LABEL_UNFINISHED) &&
            !gs_vector_push(&group->finished, (uint64_t)work->total_ns))
            return false;
    }
    return true;
}

static double interpolate(const uint64_t *sorted, size_t count, size_t percent)
{
    if (!count)
        return NAN;

    size_t below = (count - 1) * percent / 100, hundredths = (count - 1) * percent % 100;

    return (double)sorted[below] +
           (hundredths ? (double)(sorted[below + 1] - sorted[below]) * (double)hundredths / 100
                       : 0);
}

static bool make_rows(const struct aggregation *aggregation, struct gs_slice_row *rows)
{
    const struct gs_query *query = aggregation->slices->query;

    for (size_t i = 0; i < aggregation->groups.count; i++) {
        const struct group *group = &aggregation->groups.items[i];
        struct gs_slice_row *row = &rows[i];
        struct gs_keys keys = { 0 };

        if (!gs_sort_runs(group->finished.items, group->finished.count))
            return false;
        row->rank = query->trace->processes.items[group->process].rank;
        row->process_id = query->trace->processes.items[group->process].pid;
        row->name = gs_trace_string(query->trace, group->name);
        row->path = gs_path_name(query, group->path, query->arena);
        row->instances = group->instances;
        if ((size_t)group->instances > group->finished.count)
            row->unfinished_instances = group->instances - (int64_t)group->finished.count;
        row->attributed_total_ns = group->total_ns;
        row->p50_ns = interpolate(group->finished.items, group->finished.count, 50);
        row->p99_ns = interpolate(group->finished.items, group->finished.count, 99);
        gs_keys_text(&keys, "", "scope");
        gs_keys_process(&keys, query->trace, group->process, GS_NONE);
        gs_keys_text(&keys, row->path ? "path:" : "", row->path ? row->path : row->name);
        gs_keys_finish(&keys, query->arena, &row->key, &row->stable_key);
    }
    return !query->arena->failed;
}

static int rank(struct gs_slices *slices, const struct gs_sort *sort,
                const struct gs_slice_row *rows, size_t count, struct gs_error *err)
{
    struct gs_arena *arena = slices->query->arena;
    const char **texts = gs_arena_new(arena, const char *, 2 * count);

    for (size_t i = 0; texts && i < count; i++) {
        texts[i] = rows[i].name;
        texts[count + i] = rows[i].path;
    }

    const int64_t *ranks = texts ? gs_rank_texts(texts, 2 * count, arena) : NULL;

    if (!ranks)
        return gs_fail_memory(err);
    slices->ranking.width = sort->count + 4;
    for (size_t i = 0; i < count; i++) {
        int64_t values[] = {
            rows[i].attributed_total_ns,      rows[i].instances, gs_sortable_real(rows[i].p50_ns),
            gs_sortable_real(rows[i].p99_ns), ranks[i],          ranks[count + i]
        };
        int64_t record[GS_MOST_RANKED_VALUES], *rest = gs_sort_values(sort, values, record);

        *rest++ = gs_sort_tie(sort, values[BY_PATH]);
        *rest++ = rows[i].process_id;
        *rest++ = values[BY_NAME];
        *rest = (int64_t)i;
        gs_ranking_offer(&slices->ranking, record);
    }
    if (gs_ranking_finish(&slices->ranking, slices->query, err))
        return -1;

    struct gs_slice_row *shown = gs_shape_new(&gs_slice_row_shape, slices->ranking.count, arena);

    for (size_t i = 0; shown && i < slices->ranking.count; i++)
        shown[i] = rows[*gs_ranking_tail(&slices->ranking, i, 1)];
    slices->rows = (struct gs_list){ slices->ranking.count, shown };
    return 0;
}

int gs_slice_aggregates(struct gs_slices *slices, bool by_path, struct gs_error *err)
{
    struct aggregation aggregation = { slices, .keys.width = 3 };
    struct gs_sort sort;

    if (gs_sort_parse(slices->query, sort_options, &sort, err) ||
        gs_total_owned_work(slices->query, &slices->filter, slices->ranges.items,
                            slices->ranges.count, err))
        return -1;

    struct gs_slice_row *rows =
        collect(&aggregation, by_path)
            ? gs_shape_new(&gs_slice_row_shape, aggregation.groups.count, slices->query->arena)
            : NULL;
    int rc = rows && make_rows(&aggregation, rows)
                 ? rank(slices, &sort, rows, aggregation.groups.count, err)
                 : gs_fail_memory(err);

    for (size_t i = 0; i < aggregation.groups.count; i++)
        gs_vector_free(&aggregation.groups.items[i].finished);
    gs_vector_free(&aggregation.groups);
    gs_tuple_set_free(&aggregation.keys);

    return rc;
}
