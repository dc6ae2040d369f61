#include "base/text.h"
#include "query/common/duration_filter.h"
#include "query/common/event_ref.h"
#include "query/common/name_filter.h"
#include "query/common/ranking.h"
#include "query/common/scan.h"
#include "query/timeline_verbs.h"

struct data {
    int64_t count, total_matched;
    struct gs_list time_window_ns;
    const char *nvtx_scope;
    struct gs_list rows;
};

#define DATA(...) GS_FIELD(struct data, __VA_ARGS__)
static const struct gs_field data_fields[] = {
    GS_LIST_FIELDS(struct data),
    DATA(time_window_ns, GS_INTEGERS, GS_OPTIONAL, "Start and end of the window"),
    DATA(nvtx_scope, GS_TEXT, GS_OPTIONAL, "The pattern of --nvtx"),
    DATA(rows, GS_OBJECTS, GS_ALWAYS, "The events", &gs_event_ref_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct data, data_fields);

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
    struct gs_query *query;
    struct gs_filter filter;
    struct gs_name_filter *names;
    struct gs_duration_filter durations;
    struct gs_sort sort;
    const int64_t *name_ranks; /* by label; NULL unless sorting by name */
    bool with_ranges;
    struct worker *workers;
    struct gs_ranking ranking; /* records end with the kind and the position */
};

static int parse(struct search *search, struct gs_error *err)
{
    struct gs_query *query = search->query;

    search->with_ranges = gs_call_has(query->call, "with-nvtx");
    if (gs_duration_filter_parse(query->call, &search->durations, err) ||
        gs_query_limit(query, &search->ranking.limit, err) ||
        gs_sort_parse(query, sort_options, &search->sort, err) ||
        gs_filter_parse(query, GS_NAMED_KINDS, &search->filter, err) ||
        gs_name_filter_parse(query, search->filter.kinds, &search->names, err))
        return -1;
    if (!search->filter.kinds_named)
        search->filter.kinds &= ~GS_MEASURED_KINDS;
    search->ranking.width = search->sort.count + 3;
    if (gs_sort_uses(&search->sort, BY_NAME))
        search->name_ranks = gs_rank_labels(query->trace, query->arena);
    return query->arena->failed ? gs_fail_memory(err) : 0;
}

static bool search_block(void *user, size_t worker, const struct gs_selection *selection)
{
    const struct search *search = user;
    struct gs_ranking *ranking = &search->workers[worker].ranking;
    struct gs_cursor source_rows = gs_cursor_on(selection->table, GS_COL_ROW);
    int64_t start[GS_BLOCK_ROWS], duration[GS_BLOCK_ROWS], label[GS_BLOCK_ROWS];

    gs_selection_read(selection, selection->table, GS_COL_START, start);
    gs_selection_read(selection, selection->table, GS_COL_DURATION, duration);
    gs_selection_read(selection, selection->table, GS_COL_LABEL, label);
    for (size_t i = 0; i < selection->count; i++) {
        int64_t position = gs_selection_position(selection, i), record[GS_MOST_RANKED_VALUES];

        if (!gs_duration_passes(search->durations, duration[i]) ||
            (search->names &&
             !gs_name_filter_passes(search->names, selection->kind, position, label[i])))
            continue;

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

static int find(struct search *search, struct gs_error *err)
{
    const struct gs_context *context = search->query->context;

    search->workers = gs_worker_array(context, sizeof(*search->workers));
    if (!search->workers)
        return gs_fail_memory(err);
    for (size_t i = 0; i < context->threads; i++)
        search->workers[i].ranking = search->ranking;

    int rc = gs_scan_events(search->query, &search->filter, search_block, search, err);

    for (size_t i = 0; i < context->threads; i++)
        gs_ranking_absorb(&search->ranking, &search->workers[i].ranking);
    free(search->workers);
    return gs_ranking_finish(&search->ranking, search->query, err) ? -1 : rc;
}

static struct gs_event found_event(const struct search *search, size_t index)
{
    const int64_t *found = gs_ranking_tail(&search->ranking, index, 2);

    return gs_event_at(search->query->trace, (enum gs_kind)found[0], found[1]);
}

static void fetch_row(const void *source, size_t index, void *item, struct gs_arena *scratch)
{
    const struct search *search = source;
    struct gs_event event = found_event(search, index);
    struct gs_event_ref *row = item;

    gs_event_ref_fill(search->query, event, row, scratch);
    if (search->with_ranges)
        row->nvtx_context = gs_range_context_of(search->query, event, scratch);
}

/* `stats` shows short names, but a kernel matches by its whole signature. */
static void suggest_wider_name(const struct gs_query *query)
{
    const char *glob = gs_call_text(query->call, "name");

    if (!glob || (glob[0] == '*' && gs_ends_with(glob, "*")))
        return;

    const char *wider = gs_arena_printf(query->arena, "%s%s%s", glob[0] == '*' ? "" : "*", glob,
                                        gs_ends_with(glob, "*") ? "" : "*");
    const char *quoted = wider ? gs_shell_quoted(query->arena, wider) : NULL;

    if (quoted)
        gs_query_suggest(query, "--name matches a whole name; this matches part of one", "search",
                         gs_arena_printf(query->arena, "--name %s", quoted));
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    struct data *data = gs_shape_new(&data_shape, 1, &result->arena);
    struct search *search = gs_arena_new(&result->arena, struct search, 1);

    if (!data || !search)
        return gs_fail_memory(err);
    if (gs_query_open(call, result, &search->query, err) || parse(search, err) || find(search, err))
        return -1;

    struct gs_query *query = search->query;
    bool needs_links = search->with_ranges;

    for (size_t i = 0; i < search->ranking.count; i++)
        needs_links |= (GS_KIND(found_event(search, i).kind) & GS_OWNING_KINDS) != 0;
    if (needs_links && gs_query_need(query, GS_PART_LINKS, err))
        return -1;
    data->count = (int64_t)search->ranking.count;
    data->total_matched = search->ranking.offered;
    data->time_window_ns = gs_filter_window(&search->filter, query->arena);
    data->nvtx_scope = search->filter.range_pattern;
    data->rows = (struct gs_list){ search->ranking.count, .fetch = fetch_row, .source = search };
    result->data = data;
    gs_result_add_view(result, (struct gs_view){ GS_VIEW_TABLE, NULL, &gs_event_ref_shape,
                                                 data->rows, gs_event_ref_columns,
                                                 gs_query_footer(query, data->count,
                                                                 data->total_matched, "events") });
    if (!data->count)
        suggest_wider_name(query);
    else
        gs_query_suggest(query, "All that is known of the first event", "inspect",
                         gs_event_row_id(query->arena, query->trace, found_event(search, 0)));
    return gs_filter_report(query, &search->filter, data->total_matched, err);
}

static const struct gs_flag type_flag = {
    "type", "KINDS",
    "A comma list of kernel, memcpy, memset, graph, sync, cuda_event, runtime, osrt, nvtx, op, "
    "python, mpi, gpu_range, graph_node, graph_event and overhead; and of alloc and counter, which "
    "all leaves out",
    "all"
};
static const struct gs_flag sort_flag = {
    "sort", "KEYS", "A comma list of start, duration and name, each with :asc or :desc if wanted"
};
static const struct gs_flag with_ranges_flag = {
    "with-nvtx", NULL, "Add the innermost range around each event's launch"
};

static const struct gs_flag *const flags[] = {
    &type_flag,          &gs_flag_name,        &gs_flag_name_regex, &gs_flag_duration,
    &sort_flag,          GS_LIMIT_FLAG("100"), &with_ranges_flag,   &gs_flag_nvtx,
    &gs_flag_any_thread, &gs_flag_stream,      GS_SCOPE_FLAGS,      NULL
};

static const struct gs_example examples[] = {
    { "The five longest kernels, with their ranges",
      "search trace.sqlite --type kernel --sort duration --limit 5 --with-nvtx" },
    { "Allocations that took over 10 microseconds",
      "search trace.sqlite --type runtime --name 'cudaMalloc*' --duration '>10us'" },
    { NULL },
};

const struct gs_verb gs_verb_search = {
    .name = "search",
    .command = "nsys.search",
    .summary = "List single events by kind, name, length and time",
    .description =
        "Finds events and gives their row ids, which inspect and correlate take. Kernels match by "
        "their demangled name. An event that touches the window is listed whole.",
    .input = "TRACE",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .run = run,
};
