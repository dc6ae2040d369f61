#include "query/gaps/gaps.h"

#include "base/text.h"
#include "output/units.h"
#include "query/timeline_verbs.h"

struct auxiliary {
    struct gs_list streams, devices;
};

struct data {
    int64_t min_ns;
    const char *scope;
    int64_t count, total_matched;
    struct gs_list time_window_ns, rows;
    const struct auxiliary *auxiliary;
};

static const struct gs_field auxiliary_fields[] = {
    GS_FIELD(struct auxiliary, streams, GS_OBJECTS, GS_ALWAYS, "Each stream with work",
             &gs_stream_use_shape),
    GS_FIELD(struct auxiliary, devices, GS_OBJECTS, GS_ALWAYS, "Each device with work",
             &gs_device_use_shape),
};
static const struct gs_shape auxiliary_shape = GS_SHAPE(struct auxiliary, auxiliary_fields);

#define DATA(...) GS_FIELD(struct data, __VA_ARGS__)
static const struct gs_field data_fields[] = {
    DATA(min_ns, GS_DURATION, GS_ALWAYS, "The shortest gap that counts"),
    DATA(scope, GS_TEXT, GS_ALWAYS, "device, stream or trace"),
    GS_LIST_FIELDS(struct data),
    DATA(time_window_ns, GS_INTEGERS, GS_OPTIONAL, "Start and end of the window"),
    DATA(rows, GS_OBJECTS, GS_ALWAYS, "The gaps", &gs_gap_row_shape),
    DATA(auxiliary, GS_OBJECT, GS_ALWAYS, "Busy and idle time", &auxiliary_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct data, data_fields);

static const char *const scope_names[] = { "device", "stream", "trace" };

static const struct gs_sort_option sort_options[] = {
    [GS_GAPS_BY_DURATION] = { "duration,dur,gap,gap_ns,duration_ns", true },
    [GS_GAPS_BY_START] = { "start,time,start_ns" },
    [GS_GAPS_BY_DEVICE] = { "device,dev,device_id" },
    [GS_GAPS_BY_STREAM] = { "stream,stream_id" },
    { NULL },
};

static int parse_scope(const struct gs_call *call, struct gs_gap_search *search,
                       struct gs_error *err)
{
    struct gs_suggestion suggestion = { gs_slice_of(gs_call_text(call, "scope")) };

    for (search->scope = 0; search->scope < GS_COUNT(scope_names); search->scope++) {
        if (gs_is_one_of(suggestion.typed, scope_names[search->scope]))
            return 0;
        gs_suggestion_offer(&suggestion, scope_names[search->scope]);
    }
    gs_error_set(err, 0, "nsys.command.invalid-scope", "gaps has no --scope '%s'",
                 suggestion.typed.data);
    gs_hint_choices(err, suggestion.best, "device, stream, trace");
    return -1;
}

static int check_scope(const struct gs_call *call, const struct gs_gap_search *search,
                       struct gs_error *err)
{
    if (search->scope != GS_GAPS_OF_STREAM &&
        (gs_call_has(call, "stream") || gs_sort_uses(&search->sort, GS_GAPS_BY_STREAM))) {
        gs_error_set(err, 0, "nsys.query.gaps-stream-scope-required",
                     "gaps of a %s belong to no stream", scope_names[search->scope]);
        return gs_hint(err, "Use --scope stream to filter or sort by stream.");
    }
    if (search->scope == GS_GAPS_OF_TRACE &&
        (gs_call_has(call, "device") || gs_sort_uses(&search->sort, GS_GAPS_BY_DEVICE))) {
        gs_error_set(err, 0, "nsys.query.gaps-device-scope-conflict",
                     "gaps of a trace belong to no device");
        return gs_hint(err, "Use --scope device to filter or sort by device.");
    }
    return 0;
}

/* Two processes that both say "device 0" may or may not be on one GPU. */
static void note_unknown_sharing(const struct gs_gap_search *search)
{
    const struct gs_trace *trace = search->query->trace;
    const struct gs_device *devices = trace->devices.items;
    int64_t doubtful = 0;

    for (size_t i = 0; i < trace->devices.count; i++) {
        bool has_twin = false;

        for (size_t j = 0; devices[i].gpu == GS_NONE && devices[i].work.start != GS_NONE &&
                           j < trace->devices.count;
             j++)
            has_twin |= j != i && devices[j].ordinal == devices[i].ordinal &&
                        devices[j].work.start != GS_NONE &&
                        trace->processes.items[devices[j].process].host ==
                            trace->processes.items[devices[i].process].host;
        doubtful += has_twin;
    }
    if (doubtful)
        gs_result_add_quality(
            search->query->result,
            (struct gs_quality){
                "info", "gpu-sharing-unknown", NULL, doubtful,
                "Several processes use the same device ordinal, and the trace does not tell "
                "whether they share a GPU. Each is taken to have its own." });
}

int gs_gaps_answer(struct gs_query *query, struct gs_gap_search **out, struct gs_error *err)
{
    struct gs_gap_search *search = gs_arena_new(query->arena, struct gs_gap_search, 1);
    const char *shortest = gs_call_text(query->call, "min-duration");

    if (!search)
        return gs_fail_memory(err);
    *out = search;
    search->query = query;
    if (!gs_parse_time(gs_slice_of(shortest), &search->shortest) || search->shortest <= 0 ||
        search->shortest >= GS_TIME_LIMIT) {
        gs_error_set(err, 0, "nsys.command.invalid-duration",
                     "--min-duration '%s' is not a length of 1 ns or more", shortest);
        return gs_hint(err, "Write a length such as 50us. The units are ns, us, ms and s.");
    }
    if (parse_scope(query->call, search, err) ||
        gs_query_limit(query, &search->ranking.limit, err) ||
        gs_sort_parse(query, sort_options, &search->sort, err) ||
        check_scope(query->call, search, err) ||
        gs_filter_parse(query, GS_WORK_KINDS, &search->filter, err))
        return -1;
    if (search->scope == GS_GAPS_OF_DEVICE)
        note_unknown_sharing(search);
    return gs_find_gaps(search, err);
}

static void add_views(const struct gs_query *query, const struct gs_gap_search *search,
                      const struct data *data)
{
    static const struct gs_view_column stream_columns[] = {
        { "stream_id", "Stream" },
        { "device_id", "Device" },
        { "rank", "Rank" },
        { "process_id", "Process" },
        { "union_busy_ns", "Busy" },
        { "busy_ratio", "Share" },
        { NULL },
    };
    const char *title = gs_arena_printf(query->arena, "Gaps of %s or more, by %s",
                                        gs_human_duration(data->min_ns).text, data->scope);

    gs_result_add_view(
        query->result,
        (struct gs_view){ GS_VIEW_TABLE, title, &gs_gap_row_shape, data->rows, gs_gap_columns,
                          gs_query_footer(query, data->count, data->total_matched, "gaps") });
    if (search->scope == GS_GAPS_OF_STREAM && data->auxiliary->streams.count)
        gs_result_add_view(query->result,
                           (struct gs_view){ GS_VIEW_TABLE, "Streams", &gs_stream_use_shape,
                                             data->auxiliary->streams, stream_columns });
    else if (data->auxiliary->devices.count)
        gs_result_add_view(query->result,
                           (struct gs_view){ GS_VIEW_TABLE, "Devices", &gs_device_use_shape,
                                             data->auxiliary->devices, gs_device_use_columns });
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    struct data *data = gs_shape_new(&data_shape, 1, &result->arena);
    struct auxiliary *auxiliary = gs_shape_new(&auxiliary_shape, 1, &result->arena);
    struct gs_gap_search *search;
    struct gs_query *query;

    if (!data || !auxiliary)
        return gs_fail_memory(err);
    if (gs_query_open(call, result, &query, err) || gs_gaps_answer(query, &search, err))
        return -1;
    *auxiliary = (struct auxiliary){ gs_stream_use_rows(search), gs_device_use_rows(search) };
    *data = (struct data){ search->shortest,
                           scope_names[search->scope],
                           (int64_t)search->ranking.count,
                           search->ranking.offered,
                           gs_filter_window(&search->filter, query->arena),
                           gs_gap_rows(search),
                           auxiliary };
    result->data = data;
    add_views(query, search, data);
    gs_suggest_gap(search);
    return gs_filter_report(query, &search->filter, data->total_matched, err);
}

void gs_suggest_gap(const struct gs_gap_search *search)
{
    const struct gs_trace *trace = search->query->trace;
    struct gs_buffer arguments = { 0 };

    if (!search->ranking.count)
        return;

    const struct gs_gap *gap =
        (const struct gs_gap *)gs_ranking_tail(&search->ranking, 0, GS_GAP_VALUES);
    const struct gs_process *process =
        gs_lane_process(trace, gs_event_lane(trace, gs_gap_event(trace, gap->next)));
    bool is_one_of_several =
        trace->facts.active_process_count > 1 && search->scope != GS_GAPS_OF_TRACE;

    gs_buffer_printf(&arguments, "--type runtime,osrt,nvtx%s%s --from @%lld --to @%lld",
                     gs_trace_has(trace, GS_HAS_OPERATORS) ? ",op" : "",
                     gs_trace_has(trace, GS_HAS_MPI) ? ",mpi" : "", (long long)gap->start,
                     (long long)gap->end);
    if (is_one_of_several && process->pid_is_shared && process->rank != GS_NONE)
        gs_buffer_printf(&arguments, " --rank %lld", (long long)process->rank);
    else if (is_one_of_several && process->pid != GS_NONE)
        gs_buffer_printf(&arguments, " --process %lld", (long long)process->pid);
    gs_query_suggest(search->query, "What the host did during the first gap listed", "stats",
                     gs_buffer_finish(&arguments, search->query->arena));
}

static const struct gs_flag scope_flag = {
    "scope", "SCOPE", "What must be idle: device, stream, or trace for every GPU at once", "device"
};
static const struct gs_flag shortest_flag = { "min-duration", "TIME",
                                              "The shortest gap that counts", "1ms" };
static const struct gs_flag sort_flag = {
    "sort", "KEYS",
    "A comma list of duration, start, device and stream, each with :asc or :desc if wanted"
};

static const struct gs_flag *const flags[] = {
    &scope_flag,     &shortest_flag, &sort_flag, GS_LIMIT_FLAG("100"),
    &gs_flag_stream, GS_SCOPE_FLAGS, NULL
};

static const struct gs_example examples[] = {
    { "The ten longest idle stretches", "gaps trace.sqlite --limit 10" },
    { "Short bubbles within each stream, in time order",
      "gaps trace.sqlite --scope stream --min-duration 50us --sort start" },
    { NULL },
};

const struct gs_verb gs_verb_gaps = {
    .name = "gaps",
    .command = "nsys.gaps",
    .summary = "When the GPU was idle, and between which work",
    .description = "Lists the stretches between kernels, copies, memsets and graph replays in "
                   "which none ran. A window selects gaps and does not cut them. Idle time before "
                   "the first work and after the last is given for each device.",
    .input = "TRACE",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .run = run,
};
