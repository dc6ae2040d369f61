#include "base/text.h"
#include "query/common/event_ref.h"
#include "query/common/finder.h"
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

struct search {
    struct gs_query *query;
    struct gs_filter filter;
    bool with_ranges;
    struct gs_ranking ranking;
};

static int find(struct search *search, struct gs_error *err)
{
    struct gs_query *query = search->query;

    search->with_ranges = gs_call_has(query->call, "with-nvtx");
    if (gs_filter_parse(query, GS_NAMED_KINDS, &search->filter, err) ||
        gs_filter_parse_names_and_lengths(query, &search->filter, err))
        return -1;
    if (!search->filter.kinds_named)
        search->filter.kinds &= ~GS_MEASURED_KINDS;
    return gs_find_events(query, &search->filter, &search->ranking, err);
}

static struct gs_event found_event(const struct search *search, size_t index)
{
    return gs_found_event(search->query->trace, &search->ranking, index);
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
    if (gs_query_open(call, result, &search->query, err) || find(search, err))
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
static const struct gs_flag with_ranges_flag = {
    "with-nvtx", NULL, "Add the innermost range around each event's launch"
};

static const struct gs_flag *const flags[] = { &type_flag,           &gs_flag_name,
                                               &gs_flag_name_regex,  &gs_flag_duration,
                                               &gs_flag_event_order, GS_LIMIT_FLAG("100"),
                                               &with_ranges_flag,    &gs_flag_nvtx,
                                               &gs_flag_any_thread,  &gs_flag_step,
                                               &gs_flag_is_comm,     &gs_flag_stream,
                                               GS_SCOPE_FLAGS,       NULL };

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
