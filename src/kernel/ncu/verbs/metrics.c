#include "kernel/ncu/verbs/request.h"

struct row {
    const char *key, *launch_row_id, *counter_name;
    struct gs_member value;
    const char *unit, *value_type, *kernel_demangled;
};

#define ROW(...) GS_FIELD(struct row, __VA_ARGS__)
static const struct gs_field row_fields[] = {
    ROW(key, GS_TEXT, GS_ALWAYS, "launch:N|counter:NAME"),
    ROW(launch_row_id, GS_TEXT, GS_ALWAYS, "The launch"),
    ROW(counter_name, GS_TEXT, GS_ALWAYS, "The metric"),
    ROW(value, GS_VARIANT, GS_ALWAYS, "A number or a text"),
    ROW(unit, GS_TEXT, GS_OPTIONAL, "A base unit, such as ns or byte/s"),
    ROW(value_type, GS_TEXT, GS_ALWAYS, "double, uint64 or string"),
    ROW(kernel_demangled, GS_SYMBOL, GS_UNLISTED, "The kernel"),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

struct wide_row {
    const char *key, *row_id, *kernel_demangled;
    struct gs_list counters;
};

#define WIDE(...) GS_FIELD(struct wide_row, __VA_ARGS__)
static const struct gs_field wide_fields[] = {
    WIDE(key, GS_TEXT, GS_ALWAYS, "The same as row_id"),
    WIDE(row_id, GS_TEXT, GS_ALWAYS, "The launch"),
    WIDE(kernel_demangled, GS_SYMBOL, GS_ALWAYS, "The kernel"),
    WIDE(counters, GS_MEMBERS, GS_ALWAYS, "The value of each metric"),
};
static const struct gs_shape wide_row_shape = GS_SHAPE(struct wide_row, wide_fields);

struct auxiliary {
    const char *counter_glob, *kernel_glob;
};

static const struct gs_field auxiliary_fields[] = {
    GS_FIELD(struct auxiliary, counter_glob, GS_TEXT, GS_ALWAYS, "--counter"),
    GS_FIELD(struct auxiliary, kernel_glob, GS_TEXT, GS_OPTIONAL, "--kernel"),
};
static const struct gs_shape auxiliary_shape = GS_SHAPE(struct auxiliary, auxiliary_fields);

#define DATA_FIELDS(help, shape)                                        \
    NCU_VARIANT("format", "long or per_launch"), NCU_ROWS(help, shape), \
        NCU_AUXILIARY("The filters", &auxiliary_shape)
static const struct gs_field long_data[] = { DATA_FIELDS("By launch and metric", &row_shape) };
static const struct gs_field wide_data[] = { DATA_FIELDS("By launch", &wide_row_shape) };
static const struct gs_shape long_shape = GS_SHAPE(struct ncu_data, long_data);
static const struct gs_shape wide_shape = GS_SHAPE(struct ncu_data, wide_data);

struct match {
    size_t number;
    const struct gs_ncu_launch *launch;
    const struct gs_ncu_metric *metric;
};

typedef GS_VECTOR(struct match) matches;

static bool find_matches(const struct ncu_request *request, const char *const *globs,
                         matches *found)
{
    for (size_t i = 0; i < request->report->launches.count; i++) {
        const struct gs_ncu_launch *launch = &request->report->launches.items[i];
        size_t count = ncu_passes_kernel(request, launch) ? launch->metrics.count : 0;

        for (size_t j = 0; j < count; j++) {
            if (ncu_matches_any(globs, launch->metrics.items[j].name) &&
                !gs_vector_push(found, (struct match){ i, launch, &launch->metrics.items[j] }))
                return false;
        }
    }
    return true;
}

static void fetch_row(const void *source, size_t index, void *item, struct gs_arena *scratch)
{
    const struct match *match = (const struct match *)source + index;
    const struct gs_ncu_metric *metric = match->metric;

    *(struct row *)item = (struct row){
        gs_arena_printf(scratch, "launch:%zu|counter:%s", match->number, metric->name),
        ncu_row_id(scratch, "launch", match->number),
        metric->name,
        ncu_value_of(metric),
        metric->unit,
        metric->text         ? "string"
        : metric->is_integer ? "uint64"
                             : "double",
        match->launch->name,
    };
}

static struct gs_list wide_rows(const struct ncu_request *request, const matches *found)
{
    struct wide_row *rows =
        gs_shape_new(&wide_row_shape, request->report->launches.count, request->arena);
    struct gs_member *members = gs_arena_new(request->arena, struct gs_member, found->count + 1);
    size_t count = 0;

    for (size_t i = 0; rows && members && i < found->count; i++) {
        const struct match *match = &found->items[i];

        if (!i || match->number != match[-1].number) {
            const char *row_id = ncu_row_id(request->arena, "launch", match->number);

            rows[count++] =
                (struct wide_row){ row_id, row_id, match->launch->name, { 0, members + i } };
        }
        members[i] = ncu_value_of(match->metric);
        rows[count - 1].counters.count++;
    }
    return (struct gs_list){ count, rows };
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    static const struct gs_view_column columns[] = {
        { "launch_row_id", "Row" }, { "counter_name", "Metric" },     { "value", "Value" },
        { "unit", "Unit" },         { "kernel_demangled", "Kernel" }, { NULL },
    };
    static const struct gs_view_column wide_columns[] = {
        { "row_id", "Row" }, { "kernel_demangled", "Kernel" }, { "counters", "Metrics" }, { NULL }
    };
    struct auxiliary *filters = gs_shape_new(&auxiliary_shape, 1, &result->arena);
    struct ncu_request request;
    matches found = { 0 };
    const char **globs;

    if (ncu_open(call, result, &request, err) || ncu_counter_globs(&request, &globs, err))
        return -1;

    bool has_memory = find_matches(&request, globs, &found);

    if (gs_query_keep(&request.query, found.items, err) || !has_memory || !filters)
        return gs_fail_memory(err);
    *filters = (struct auxiliary){ gs_call_text(call, "counter"), gs_call_text(call, "kernel") };
    if (!gs_call_has(call, "per-launch"))
        return ncu_answer(&request,
                          (struct ncu_data){ "long",
                                             .rows = { found.count, NULL, fetch_row, found.items },
                                             .auxiliary = filters },
                          (struct gs_view){ GS_VIEW_TABLE, NULL, &row_shape, .columns = columns },
                          "metrics", err);
    result->data_shape = &wide_shape;
    return ncu_answer(
        &request,
        (struct ncu_data){ "per_launch", .rows = wide_rows(&request, &found),
                           .auxiliary = filters },
        (struct gs_view){ GS_VIEW_RECORDS, NULL, &wide_row_shape, .columns = wide_columns },
        "launches", err);
}

static const struct gs_flag *const flags[] = {
    &ncu_flag_counter,
    &ncu_flag_kernel,
    &(const struct gs_flag){ "per-launch", NULL, "One row for each launch, with all its values" },
    GS_LIMIT_FLAG("1000"),
    &gs_flag_strict,
    NULL,
};

static const struct gs_example examples[] = {
    { "The memory traffic of every launch", "ncu metrics profile.ncu-rep --counter 'dram__*'" },
    { "Launches side by side",
      "ncu metrics profile.ncu-rep --counter 'gpu__time*,launch__reg*' --per-launch" },
    { NULL },
};

static const struct gs_shape *const other_shapes[] = { &wide_shape, NULL };

const struct gs_verb gs_verb_ncu_metrics = {
    .name = "ncu metrics",
    .command = "ncu.metrics",
    .summary = "Chosen metrics of every launch",
    .description = "Values are in base units, whatever a CSV page scaled them to. The labels of "
                   "the details page become the names of their metrics.",
    .input = "REPORT",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &long_shape,
    .other_shapes = other_shapes,
    .run = run,
};
