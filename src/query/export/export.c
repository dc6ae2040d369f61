#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "att/verbs/perfetto.h"
#include "base/text.h"
#include "query/common/duration_filter.h"
#include "query/common/name_filter.h"
#include "query/common/scan.h"
#include "query/export/format.h"
#include "query/export/place.h"
#include "query/export/quality.h"
#include "query/timeline_verbs.h"

struct row {
    const char *key, *path, *relation;
    int64_t rows, bytes;
};

#define ROW(member, type, help) GS_FIELD(struct row, member, type, GS_ALWAYS, help)
static const struct gs_field row_fields[] = {
    ROW(key, GS_TEXT, "Identifies the row"),
    ROW(path, GS_TEXT, "The file"),
    ROW(relation, GS_TEXT, "The table; \"events\" for a timeline"),
    ROW(rows, GS_QUANTITY, "Rows or events written"),
    ROW(bytes, GS_BYTES, "Size of the file, or of the table's part of it"),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

static const struct gs_view_column row_columns[] = {
    { "path", "Path" }, { "relation", "Relation" }, { "rows", "Rows" }, { "bytes", "Size" },
    { NULL },
};

struct data {
    int64_t count, total_matched;
    const char *format, *path;
    int64_t events, base_time_ns, extra_tracks;
    struct gs_list time_window_ns;
    const char *nvtx_scope;
    struct gs_list rows;
};

#define DATA(...) GS_FIELD(struct data, __VA_ARGS__)
static const struct gs_field data_fields[] = {
    GS_LIST_FIELDS(struct data),
    DATA(format, GS_TEXT, GS_ALWAYS, "The format written"),
    DATA(path, GS_TEXT, GS_ALWAYS, "The file or folder written"),
    DATA(events, GS_QUANTITY, GS_ALWAYS, "Events written"),
    DATA(base_time_ns, GS_INTEGER, GS_OPTIONAL, "Add it to a timeline's times to get the trace's"),
    DATA(extra_tracks, GS_QUANTITY, GS_OPTIONAL, "Tracks added for events that overlap"),
    DATA(time_window_ns, GS_INTEGERS, GS_OPTIONAL, "Start and end of the window"),
    DATA(nvtx_scope, GS_TEXT, GS_OPTIONAL, "The pattern of --nvtx"),
    DATA(rows, GS_OBJECTS, GS_ALWAYS, "What was written", &row_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct data, data_fields);

struct exporting {
    struct gs_query *query;
    const struct gs_export_format *format;
    struct gs_staging staging;
    struct gs_filter filter;
    struct gs_name_filter *names;
    struct gs_duration_filter durations;
    uint64_t *chosen[GS_KIND_COUNT];
    _Atomic int64_t chosen_count;
    struct gs_export_job job;
};

/* A block has words of its own, so workers share none. */
static bool choose_in_block(void *user, size_t worker, const struct gs_selection *selection)
{
    struct exporting *exporting = user;
    int64_t labels[GS_BLOCK_ROWS], durations[GS_BLOCK_ROWS], count = 0;

    (void)worker;
    gs_selection_read(selection, selection->table, GS_COL_DURATION, durations);
    if (exporting->names)
        gs_selection_read(selection, selection->table, GS_COL_LABEL, labels);
    for (size_t i = 0; i < selection->count; i++) {
        int64_t position = gs_selection_position(selection, i);

        if (!gs_duration_passes(exporting->durations, durations[i]) ||
            (exporting->names &&
             !gs_name_filter_passes(exporting->names, selection->kind, position, labels[i])))
            continue;
        exporting->chosen[selection->kind][position / 64] |= UINT64_C(1) << position % 64;
        count++;
    }
    exporting->chosen_count += count;
    return true;
}

static int choose(struct exporting *exporting, const struct gs_query *query,
                  struct gs_filter filter, unsigned kinds, struct gs_error *err)
{
    filter.kinds &= kinds;
    for (enum gs_kind kind = 0; kind < GS_KIND_COUNT; kind++) {
        if (!(filter.kinds & GS_KIND(kind)))
            continue;

        size_t words = (size_t)gs_position_limit(&exporting->job, kind) / 64 + 1;

        exporting->job.chosen[kind] = exporting->chosen[kind] = calloc(words, sizeof(uint64_t));
        if (!exporting->chosen[kind])
            return gs_fail_memory(err);
        if (gs_query_keep(query, exporting->chosen[kind], err))
            return -1;
    }
    return gs_scan_events(query, &filter, choose_in_block, exporting, err);
}

/* Only the events' part is sure to know ranks. */
static int64_t rank_of(const struct gs_trace *events, const struct gs_process *sampled)
{
    for (size_t i = 0; i < events->processes.count; i++) {
        const struct gs_process *process = &events->processes.items[i];

        if (process->host == sampled->host && process->pid == sampled->pid)
            return process->rank;
    }
    return sampled->rank;
}

/* Samples have lanes of their own, so the filter judges those again. */
static int choose_samples(struct exporting *exporting, struct gs_error *err)
{
    if (gs_query_need(exporting->query, GS_PART_SAMPLES, err))
        return -1;

    struct gs_query query = *exporting->query;
    struct gs_filter filter = exporting->filter;
    const struct gs_trace *samples = query.trace = exporting->job.samples = query.samples;
    bool *passes = gs_arena_new(query.arena, bool, samples->lanes.count);

    if (!passes)
        return gs_fail_memory(err);
    for (size_t i = 0; i < samples->lanes.count; i++) {
        const struct gs_process *process = gs_lane_process(samples, &samples->lanes.items[i]);

        passes[i] =
            (filter.pid == GS_NONE || filter.pid == process->pid) &&
            (filter.rank == GS_NONE || filter.rank == rank_of(exporting->job.trace, process));
    }
    filter.lane_passes = passes;
    return choose(exporting, &query, filter, GS_KIND(GS_CPU_SAMPLE), err);
}

static int choose_events(struct exporting *exporting, struct gs_error *err)
{
    struct gs_query *query = exporting->query;
    struct gs_filter *filter = &exporting->filter;

    if (gs_filter_parse(
            query, exporting->format->layout == GS_TIMELINE_FILE ? GS_NAMED_KINDS : GS_ALL_KINDS,
            filter, err) ||
        gs_duration_filter_parse(query->call, &exporting->durations, err) ||
        gs_name_filter_parse(query, filter->kinds, &exporting->names, err) ||
        (exporting->names &&
         gs_filter_narrow(filter, GS_NAMED_KINDS, "nsys.query.kind-name-filter-conflict", "--name",
                          err)) ||
        gs_query_need(query, GS_PART_LINKS, err))
        return -1;
    exporting->job =
        (struct gs_export_job){ query->trace, NULL, query->links, query->context, query->arena };
    if (choose(exporting, query, *filter, GS_NAMED_KINDS, err))
        return -1;

    int64_t named_count = exporting->chosen_count;

    if (filter->kinds & ~GS_NAMED_KINDS && choose_samples(exporting, err))
        return -1;
    exporting->job.header.sample_count = exporting->chosen_count - named_count;
    exporting->job.header.event_count = exporting->chosen_count;
    if (gs_filter_report(query, filter, exporting->chosen_count, err))
        return -1;
    return gs_pass_on_quality(query, &exporting->job, err);
}

static int check_place(const struct exporting *exporting, struct gs_error *err)
{
    return gs_check_export_place(&exporting->staging, exporting->query->input,
                                 exporting->format->layout == GS_TABLES_FOLDER, err);
}

static int write_draft(struct exporting *exporting, struct gs_error *err)
{
    struct gs_export_job *job = &exporting->job;
    bool is_folder = exporting->format->layout == GS_TABLES_FOLDER;

    job->draft = exporting->staging.draft;
    job->path = exporting->staging.path;
    job->is_gzipped = gs_ends_with(job->path, ".gz");
    if (is_folder && mkdir(job->draft, 0777) != 0)
        return gs_fail_unwritten(err, errno, job->path);
    if (exporting->format->write(job, err))
        return -1;
    return is_folder ? gs_mark_export_folder(job, err) : 0;
}

static void add_remarks(const struct exporting *exporting, struct gs_result *result)
{
    const struct gs_export_job *job = &exporting->job;

    if (job->header.base_time)
        gs_result_warn(result, "info", "times-moved",
                       gs_arena_printf(job->arena,
                                       "Viewers cannot take the trace's times as they are. Add "
                                       "%" PRId64 " ns to a written time to get the trace's.",
                                       job->header.base_time));
    if (job->guarded_texts)
        gs_result_add_quality(
            result, (struct gs_quality){ "info", "formula-guarded", NULL, job->guarded_texts,
                                         "Texts that a spreadsheet would evaluate got a leading "
                                         "apostrophe. Parquet and SQLite keep them as they are." });
}

static int answer(const struct exporting *exporting, struct gs_result *result, struct gs_error *err)
{
    const struct gs_export_job *job = &exporting->job;
    struct data *data = gs_shape_new(&data_shape, 1, job->arena);
    struct row *rows = gs_shape_new(&row_shape, job->written.count, job->arena);
    const char *slash = gs_ends_with(job->path, "/") ? "" : "/";

    if (!data || !rows)
        return gs_fail_memory(err);
    for (size_t i = 0; i < job->written.count; i++) {
        const struct gs_written *written = &job->written.items[i];

        rows[i] = (struct row){ gs_arena_printf(job->arena, "relation|%s", written->relation),
                                written->file ? gs_arena_printf(job->arena, "%s%s%s", job->path,
                                                                slash, written->file)
                                              : job->path,
                                written->relation, written->rows, written->bytes };
    }
    data->count = data->total_matched = (int64_t)job->written.count;
    data->format = exporting->format->name;
    data->path = job->path;
    data->events = job->header.event_count;
    if (exporting->format->layout == GS_TIMELINE_FILE) {
        data->base_time_ns = job->header.base_time;
        data->extra_tracks = job->extra_tracks;
    }
    if (exporting->query)
        data->time_window_ns = gs_filter_window(&exporting->filter, job->arena);
    data->nvtx_scope = exporting->filter.range_pattern;
    data->rows = (struct gs_list){ job->written.count, rows };
    result->data = data;
    gs_result_add_view(
        result, (struct gs_view){ GS_VIEW_TABLE, NULL, &row_shape, data->rows, row_columns });
    add_remarks(exporting, result);
    return 0;
}

static int write_thread_trace(struct exporting *exporting, const struct gs_att_query *query,
                              struct gs_error *err)
{
    struct gs_export_job *job = &exporting->job;
    struct gs_sink out;

    *job = (struct gs_export_job){ .arena = query->arena,
                                   .draft = exporting->staging.draft,
                                   .path = exporting->staging.path,
                                   .is_gzipped = gs_ends_with(exporting->staging.path, ".gz") };
    if (gs_export_open(job, NULL, &out, err))
        return -1;

    int rc = gs_att_write_perfetto(query, &out, &job->header.event_count, err);

    return gs_export_close(job, &out,
                           (struct gs_written){ NULL, "events", job->header.event_count }, rc, err);
}

static int export_thread_trace(const struct gs_call *call, struct gs_result *result,
                               struct exporting *exporting, struct gs_error *err)
{
    const struct gs_input unopened = { .paths = gs_call_paths(call), .path = gs_call_input(call) };
    struct gs_att_query *query;

    if (exporting->format->write != gs_export_perfetto) {
        gs_error_set(err, 0, GS_ERROR_USAGE, "a thread trace cannot be exported as %s",
                     exporting->format->name);
        return gs_hint(err,
                       "Use --to perfetto. For tables, give any att verb --format csv --limit 0.");
    }
    gs_query_name_contract(result);
    if (gs_att_refuse_flags(call,
                            "process, rank, device, all-devices, stream, nvtx, any-thread, name, "
                            "name-regex, duration",
                            err) ||
        gs_check_export_place(&exporting->staging, &unopened, false, err) ||
        gs_att_query_open(call, result, &query, err) || gs_staging_begin(&exporting->staging, err))
        return -1;

    bool failed = write_thread_trace(exporting, query, err) || answer(exporting, result, err) ||
                  gs_result_check(result, err) || gs_staging_publish(&exporting->staging, err);

    gs_staging_end(&exporting->staging);
    gs_vector_free(&exporting->job.written);
    return failed ? -1 : 0;
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    struct exporting *exporting = gs_arena_new(&result->arena, struct exporting, 1);

    if (!exporting)
        return gs_fail_memory(err);
    if (gs_choose_export_format(call, &exporting->format, err) ||
        gs_staging_plan(&exporting->staging, gs_call_text(call, "output"), &result->arena, err))
        return -1;
    if (gs_att_is_meant(call))
        return export_thread_trace(call, result, exporting, err);
    if (gs_query_open(call, result, &exporting->query, err) || check_place(exporting, err) ||
        choose_events(exporting, err) || gs_staging_begin(&exporting->staging, err))
        return -1;

    /* The result's check finds a damaged cache. The place may have changed while we wrote. */
    bool failed = write_draft(exporting, err) || answer(exporting, result, err) ||
                  gs_result_check(result, err) || check_place(exporting, err) ||
                  gs_staging_publish(&exporting->staging, err);

    gs_staging_end(&exporting->staging);
    gs_vector_free(&exporting->job.written);
    return failed ? -1 : 0;
}

static const struct gs_flag output_flag = { "output", "PATH",
                                            "The file to write; for parquet and csv, the folder. A "
                                            "timeline is compressed if it ends in .gz",
                                            .required = true, .letter = 'o' };
static const struct gs_flag format_flag = {
    "to-format", "FORMAT",
    GS_EXPORT_FORMAT_NAMES
    "; --to FORMAT means the same. Without it, the extension of PATH tells: .pftrace, "
    ".json, .parquet, .csv, .sqlite or .db"
};
static const struct gs_flag type_flag = {
    "type", "KINDS",
    "A comma list of the kinds that search takes, and for tables cpu_sample. For a thread "
    "trace: waves, instructions, states, markers and occupancy",
    "all"
};

static const struct gs_flag *const flags[] = { &output_flag,
                                               &format_flag,
                                               &type_flag,
                                               &gs_flag_name,
                                               &gs_flag_name_regex,
                                               &gs_flag_duration,
                                               &gs_flag_nvtx,
                                               &gs_flag_any_thread,
                                               &gs_flag_stream,
                                               GS_SCOPE_FLAGS,
                                               GS_ATT_PLACE_FLAGS,
                                               GS_ATT_CHOICE_FLAGS,
                                               NULL };

static const struct gs_example examples[] = {
    { "Ten milliseconds, to open in Perfetto's UI",
      "export trace.sqlite --to perfetto --from 10ms --to 20ms -o window.pftrace" },
    { "Every table, for pandas, DuckDB or Spark", "export trace.sqlite --to parquet -o tables" },
    { "The GPU work of the range \"step\", as Chrome trace JSON",
      "export trace.sqlite --type kernel,memcpy --nvtx step -o step.json" },
    { "The waves of a thread trace", "export ui_output --to perfetto -o waves.pftrace" },
    { NULL },
};

const struct gs_verb gs_verb_export = {
    .name = "export",
    .command = "nsys.export",
    .summary = "Write events as Perfetto, Chrome JSON, Parquet, CSV or SQLite",
    .description = "Writes the events that pass the filters, for a timeline viewer or as tables. "
                   "An event that touches the window is written whole. The output appears whole "
                   "or not at all, and holds no environment or program arguments.",
    .input = "TRACE",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS | GS_WRITES,
    .data_shape = &data_shape,
    .run = run,
};
