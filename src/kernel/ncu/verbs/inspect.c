#include "kernel/ncu/verbs/request.h"

struct metric {
    const char *name, *unit;
    struct gs_member value;
};

static const struct gs_field metric_fields[] = {
    GS_FIELD(struct metric, name, GS_TEXT, GS_ALWAYS, "As Nsight Compute names it"),
    GS_FIELD(struct metric, unit, GS_TEXT, GS_ALWAYS, "A base unit, such as ns or byte/s"),
    GS_FIELD(struct metric, value, GS_VARIANT, GS_ALWAYS, "A number or a text"),
};
static const struct gs_shape metric_shape = GS_SHAPE(struct metric, metric_fields);

#define RULE(...) GS_FIELD(struct gs_ncu_rule, __VA_ARGS__)
static const struct gs_field rule_fields[] = {
    RULE(id, GS_TEXT, GS_ALWAYS, "The rule"),
    RULE(section, GS_TEXT, GS_ALWAYS, "The section that it belongs to"),
    RULE(type, GS_TEXT, GS_ALWAYS, "info, warning, error or optimization"),
    RULE(text, GS_TEXT, GS_ALWAYS, "The finding, in Nsight Compute's words"),
    RULE(speedup_pct, GS_PERCENT, GS_OPTIONAL, "The gain that it estimates"),
};
static const struct gs_shape rule_shape = GS_SHAPE(struct gs_ncu_rule, rule_fields);

struct row {
    const char *type, *key, *row_id, *reason;
    struct ncu_identity identity;
    int64_t cubin_load_base, metric_count, rule_count, has_disasm;
    struct gs_list metrics, rules;
};

#define ROW(...) GS_FIELD(struct row, __VA_ARGS__)
static const struct gs_field row_fields[] = {
    ROW(type, GS_TEXT, GS_ALWAYS, "launch or not_found"),
    ROW(key, GS_TEXT, GS_ALWAYS, "The same as row_id"),
    ROW(row_id, GS_TEXT, GS_ALWAYS, "As it was asked for"),
    ROW(reason, GS_TEXT, GS_OPTIONAL, "Why it was not found"),
    ROW(identity, GS_INLINE, GS_ALWAYS, "The launch", &ncu_identity_shape),
    ROW(cubin_load_base, GS_INTEGER, GS_OPTIONAL, "The address of its first instruction"),
    ROW(metric_count, GS_QUANTITY, GS_OPTIONAL, "Its metrics"),
    ROW(rule_count, GS_QUANTITY, GS_OPTIONAL, "Its findings"),
    ROW(has_disasm, GS_BOOLEAN, GS_OPTIONAL, "Whether its GPU binary is in the report"),
    ROW(metrics, GS_OBJECTS, GS_OPTIONAL, "Every metric, by name", &metric_shape),
    ROW(rules, GS_OBJECTS, GS_OPTIONAL, "The findings of Nsight Compute's rules", &rule_shape),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

static const struct gs_field data_fields[] = { NCU_ROWS("One for each id, in order", &row_shape) };
static const struct gs_shape data_shape = GS_SHAPE(struct ncu_data, data_fields);

static void fetch_metric(const void *source, size_t index, void *item, struct gs_arena *scratch)
{
    const struct gs_ncu_metric *metric = (const struct gs_ncu_metric *)source + index;

    (void)scratch;
    *(struct metric *)item = (struct metric){ metric->name, metric->unit, ncu_value_of(metric) };
}

static void fetch_rule(const void *source, size_t index, void *item, struct gs_arena *scratch)
{
    (void)scratch;
    *(struct gs_ncu_rule *)item = ((const struct gs_ncu_rule *)source)[index];
}

static void fill_row(const struct ncu_request *request, const char *row_id, struct row *row)
{
    int64_t number = ncu_launch_number(row_id);

    row->key = row->row_id = row_id;
    if (number == GS_NONE || (size_t)number >= request->report->launches.count) {
        row->type = "not_found";
        row->reason = gs_arena_printf(request->arena, "the report has %zu launches, from launch:0",
                                      request->report->launches.count);
        return;
    }

    const struct gs_ncu_launch *launch = &request->report->launches.items[number];

    row->type = "launch";
    ncu_identify(launch, &row->identity);
    row->cubin_load_base = launch->entry;
    row->metric_count = (int64_t)launch->metrics.count;
    row->rule_count = (int64_t)launch->rules.count;
    row->has_disasm = launch->binary.size > 0;
    row->metrics =
        (struct gs_list){ launch->metrics.count, NULL, fetch_metric, launch->metrics.items };
    row->rules = (struct gs_list){ launch->rules.count, NULL, fetch_rule, launch->rules.items };
}

static void add_views(struct gs_result *result, const struct row *row)
{
    static const struct gs_view_column metric_columns[] = {
        { "name", "Metric" }, { "value", "Value" }, { "unit", "Unit" }, { NULL }
    };
    static const struct gs_view_column rule_columns[] = {
        { "id", "Rule" }, { "speedup_pct", "Estimated gain" }, { "text", "Finding" }, { NULL }
    };

    if (row->rules.count)
        gs_result_add_view(
            result, (struct gs_view){ GS_VIEW_RECORDS,
                                      gs_arena_printf(&result->arena, "Findings of %s", row->key),
                                      &rule_shape, row->rules, rule_columns });
    if (row->metrics.count)
        gs_result_add_view(
            result, (struct gs_view){ GS_VIEW_TABLE,
                                      gs_arena_printf(&result->arena, "Metrics of %s", row->key),
                                      &metric_shape, row->metrics, metric_columns });
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    static const struct gs_view_column columns[] = {
        { "row_id", "Row" },
        { "reason", "Not found" },
        { "kernel_demangled", "Kernel" },
        { "grid_size", "Grid" },
        { "block_size", "Block" },
        { "nvtx_ranges", "Ranges" },
        { NULL },
    };
    struct row *rows = gs_shape_new(&row_shape, call->setting_count, &result->arena);
    struct ncu_request request;
    size_t count = 0;

    if (!rows)
        return gs_fail_memory(err);
    if (ncu_open(call, result, &request, err))
        return -1;
    for (const char *row_id; (row_id = gs_call_text_at(call, "row-id", count)); count++)
        fill_row(&request, row_id, &rows[count]);
    if (ncu_answer(&request, (struct ncu_data){ .rows = { count, rows } },
                   (struct gs_view){ GS_VIEW_RECORDS, NULL, &row_shape, .columns = columns },
                   "launches", err))
        return -1;
    for (size_t i = 0; i < count; i++)
        add_views(result, &rows[i]);
    return 0;
}

static const struct gs_flag *const flags[] = {
    &(const struct gs_flag){ "row-id", "ID", "A launch, such as launch:0", .required = true,
                             .repeatable = true },
    &gs_flag_strict,
    NULL,
};

static const struct gs_example examples[] = {
    { "All that is known of the first launch", "ncu inspect profile.ncu-rep --row-id launch:0" },
    { NULL },
};

const struct gs_verb gs_verb_ncu_inspect = {
    .name = "ncu inspect",
    .command = "ncu.inspect",
    .summary = "Every metric of a launch, and Nsight Compute's findings",
    .input = "REPORT",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .run = run,
};
