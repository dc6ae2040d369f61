#include "base/text.h"
#include "kernel/ncu/verbs/request.h"

struct row {
    const char *key;
    int64_t launch_count, range_count, graph_count, metric_count, rule_count, kernel_disasm_count;
};

#define ROW(...) GS_FIELD(struct row, __VA_ARGS__)
static const struct gs_field row_fields[] = {
    ROW(key, GS_TEXT, GS_ALWAYS, "totals"),
    ROW(launch_count, GS_QUANTITY, GS_ALWAYS, "Kernel launches"),
    ROW(range_count, GS_QUANTITY, GS_ALWAYS, "Ranges that were measured whole"),
    ROW(graph_count, GS_QUANTITY, GS_ALWAYS, "Graphs that were measured whole"),
    ROW(metric_count, GS_QUANTITY, GS_ALWAYS, "Metrics of all launches"),
    ROW(rule_count, GS_QUANTITY, GS_ALWAYS, "Findings of Nsight Compute's rules"),
    ROW(kernel_disasm_count, GS_QUANTITY, GS_ALWAYS, "Launches whose GPU binary is in the report"),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

static const struct gs_field version_fields[] = {
    GS_FIELD(struct gs_ncu_version, provider, GS_TEXT, GS_ALWAYS, "The software"),
    GS_FIELD(struct gs_ncu_version, version, GS_TEXT, GS_ALWAYS, "Its version"),
};
static const struct gs_shape version_shape = GS_SHAPE(struct gs_ncu_version, version_fields);

struct session {
    struct gs_list versions;
};

static const struct gs_field session_fields[] = {
    GS_FIELD(struct session, versions, GS_OBJECTS, GS_ALWAYS, "Of the tool and the driver",
             &version_shape),
};
static const struct gs_shape session_shape = GS_SHAPE(struct session, session_fields);

struct auxiliary {
    const struct session *session;
    const char *ncu_version, *format, *device_name;
};

#define AUXILIARY(...) GS_FIELD(struct auxiliary, __VA_ARGS__)
static const struct gs_field auxiliary_fields[] = {
    AUXILIARY(session, GS_OBJECT, GS_ALWAYS, "What made the report", &session_shape),
    AUXILIARY(ncu_version, GS_TEXT, GS_ALWAYS, "Nsight Compute's version"),
    AUXILIARY(format, GS_TEXT, GS_ALWAYS, "ncu-rep or ncu-csv"),
    AUXILIARY(device_name, GS_TEXT, GS_ALWAYS, "The GPU of the first launch"),
};
static const struct gs_shape auxiliary_shape = GS_SHAPE(struct auxiliary, auxiliary_fields);

static const struct gs_field data_fields[] = {
    NCU_ROWS("The one row of totals", &row_shape),
    NCU_AUXILIARY("The tool and the GPU", &auxiliary_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct ncu_data, data_fields);

static void describe(const struct gs_ncu_report *report, struct session *session,
                     struct auxiliary *auxiliary)
{
    const struct gs_ncu_metric *name =
        report->launches.count
            ? gs_ncu_metric(&report->launches.items[0], "device__attribute_display_name")
            : NULL;

    session->versions = (struct gs_list){ report->versions.count,
                                          report->versions.count ? (void *)report->versions.items
                                                                 : (void *)session };
    *auxiliary = (struct auxiliary){ session, NULL, report->kind, name ? name->text : NULL };
    for (size_t i = 0; i < report->versions.count; i++) {
        if (gs_starts_with(report->versions.items[i].provider, "Nsight Compute"))
            auxiliary->ncu_version = report->versions.items[i].version;
    }
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    static const struct gs_view_column about[] = { { "device_name", "GPU" },
                                                   { "ncu_version", "Nsight Compute" },
                                                   { "format", "Format" },
                                                   { NULL } };
    static const struct gs_view_column totals[] = {
        { "launch_count", "Launches" }, { "range_count", "Ranges" },  { "graph_count", "Graphs" },
        { "metric_count", "Metrics" },  { "rule_count", "Findings" }, { NULL },
    };
    struct row *row = gs_arena_new(&result->arena, struct row, 1);
    struct session *session = gs_arena_new(&result->arena, struct session, 1);
    struct auxiliary *auxiliary = gs_arena_new(&result->arena, struct auxiliary, 1);
    struct ncu_request request;

    if (!row || !session || !auxiliary)
        return gs_fail_memory(err);
    if (ncu_open(call, result, &request, err))
        return -1;

    const struct gs_ncu_report *report = request.report;

    *row = (struct row){ "totals", (int64_t)report->launches.count, (int64_t)report->ranges.count,
                         (int64_t)report->graphs.count };
    for (size_t i = 0; i < report->launches.count; i++) {
        row->metric_count += (int64_t)report->launches.items[i].metrics.count;
        row->rule_count += (int64_t)report->launches.items[i].rules.count;
        row->kernel_disasm_count += report->launches.items[i].binary.size > 0;
    }
    describe(report, session, auxiliary);
    gs_result_add_view(
        result,
        (struct gs_view){ GS_VIEW_RECORDS, NULL, &auxiliary_shape, { 1, auxiliary }, about });
    gs_query_suggest(&request.query, "What bounds each kernel", "kernel analyze", NULL);
    gs_query_suggest(&request.query, "The launches", "ncu launches", NULL);
    return ncu_answer(&request, (struct ncu_data){ .rows = { 1, row }, .auxiliary = auxiliary },
                      (struct gs_view){ GS_VIEW_RECORDS, NULL, &row_shape, .columns = totals },
                      "rows", err);
}

static const struct gs_flag *const flags[] = { &gs_flag_strict, NULL };

static const struct gs_example examples[] = {
    { "What a report holds", "ncu summary profile.ncu-rep" },
    { NULL },
};

const struct gs_verb gs_verb_ncu_summary = {
    .name = "ncu summary",
    .command = "ncu.summary",
    .summary = "What a Nsight Compute report holds",
    .description = "The ncu verbs read a .ncu-rep file, or what `ncu --csv` prints, without Nsight "
                   "Compute. For a verdict on each kernel, use kernel analyze.",
    .input = "REPORT",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .run = run,
};
