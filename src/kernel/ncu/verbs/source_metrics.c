#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "kernel/ncu/verbs/request.h"

struct span {
    int64_t start, end;
};

static const struct gs_field span_fields[] = {
    GS_FIELD(struct span, start, GS_INTEGER, GS_ALWAYS, "The lowest"),
    GS_FIELD(struct span, end, GS_INTEGER, GS_ALWAYS, "The highest"),
};
static const struct gs_shape span_shape = GS_SHAPE(struct span, span_fields);

struct row {
    const char *key, *launch_row_id, *file;
    int64_t line, address;
    const struct ncu_line *source;
    struct gs_list sass_addresses;
    const struct span *sass_address_range;
    int64_t line_count, sass_count;
    struct gs_list counters, counter_coverage;
    const char *offset;
    double rank; /* ascending */
    size_t order;
};

#define ROW(...) GS_FIELD(struct row, __VA_ARGS__)
static const struct gs_field row_fields[] = {
    ROW(key, GS_TEXT, GS_ALWAYS, "The launch, then line:FILE:N, sass:0xOFFSET or file:FILE"),
    ROW(launch_row_id, GS_TEXT, GS_ALWAYS, "The launch"),
    ROW(file, GS_TEXT, GS_OPTIONAL, "The source file"),
    ROW(line, GS_INTEGER, GS_OPTIONAL, "The line"),
    ROW(address, GS_INTEGER, GS_OPTIONAL, "The instruction's offset in the kernel"),
    ROW(source, GS_OBJECT, GS_OPTIONAL, "The instruction's line", &ncu_line_shape),
    ROW(sass_addresses, GS_INTEGERS, GS_OPTIONAL, "The offsets of the line's instructions"),
    ROW(sass_address_range, GS_OBJECT, GS_OPTIONAL, "Their bounds", &span_shape),
    ROW(line_count, GS_QUANTITY, GS_OPTIONAL, "The file's lines that have a value"),
    ROW(sass_count, GS_QUANTITY, GS_OPTIONAL, "The instructions that have one"),
    ROW(counters, GS_MEMBERS, GS_ALWAYS, "The sum of each metric; null where it does not apply"),
    ROW(counter_coverage, GS_MEMBERS, GS_ALWAYS, "The instructions in each sum"),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

struct skipped {
    const char *name, *reason;
};

static const struct gs_field skipped_fields[] = {
    GS_FIELD(struct skipped, name, GS_TEXT, GS_ALWAYS, "The metric"),
    GS_FIELD(struct skipped, reason, GS_TEXT, GS_ALWAYS,
             "not-a-source-counter or non-additive-rollup"),
};
static const struct gs_shape skipped_shape = GS_SHAPE(struct skipped, skipped_fields);

struct auxiliary {
    const char *row_id, *kernel_demangled, *counter_glob;
    struct gs_list matched_counters, skipped_counters;
    struct gs_list unattributed_sass_counter_totals, out_of_cubin_counter_totals;
    int64_t unattributed_sass_count, out_of_cubin_instance_count;
    struct gs_list warnings;
};

#define AUXILIARY(...) GS_FIELD(struct auxiliary, __VA_ARGS__)
static const struct gs_field auxiliary_fields[] = {
    AUXILIARY(row_id, GS_TEXT, GS_ALWAYS, "The launch"),
    AUXILIARY(kernel_demangled, GS_SYMBOL, GS_ALWAYS, "The kernel"),
    AUXILIARY(counter_glob, GS_TEXT, GS_ALWAYS, "--counter"),
    AUXILIARY(matched_counters, GS_TEXTS, GS_ALWAYS, "The metrics in the rows"),
    AUXILIARY(skipped_counters, GS_OBJECTS, GS_ALWAYS, "Others that match", &skipped_shape),
    AUXILIARY(unattributed_sass_counter_totals, GS_MEMBERS, GS_ALWAYS,
              "Sums over the instructions without a line"),
    AUXILIARY(out_of_cubin_counter_totals, GS_MEMBERS, GS_ALWAYS,
              "Sums over those before the kernel's entry"),
    AUXILIARY(unattributed_sass_count, GS_QUANTITY, GS_ALWAYS, "Instructions without a line"),
    AUXILIARY(out_of_cubin_instance_count, GS_QUANTITY, GS_ALWAYS, "Those before the entry"),
    AUXILIARY(warnings, GS_TEXTS, GS_ALWAYS, "Why rows or lines are missing"),
};
static const struct gs_shape auxiliary_shape = GS_SHAPE(struct auxiliary, auxiliary_fields);

static const struct gs_field data_fields[] = {
    NCU_VARIANT("axis", "line, sass or file"),
    NCU_ROWS("By --sort, else by the first metric, falling", &row_shape),
    NCU_AUXILIARY("The metrics, and what has no line", &auxiliary_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct ncu_data, data_fields);

struct job {
    struct ncu_request request;
    enum gs_ncu_axis axis;
    const struct gs_ncu_metric **metrics;
    size_t metric_count, sort_metric; /* the count, to sort by place */
    bool is_ascending;
    struct auxiliary *auxiliary;
};

/* Averages, shares and codes mean nothing once they are added. */
static bool is_additive(const struct gs_ncu_metric *metric)
{
    static const char *const others[] = { "*avg*",  "*pct*",  "*.ratio",     "*.min", "*.max",
                                          "*_type", "*_nway", "*per_second", NULL };

    return !isnan(metric->number) && !ncu_matches_any(others, metric->name);
}

static int choose_metrics(struct job *job, struct gs_error *err)
{
    const struct gs_ncu_launch *launch = job->request.launch;
    struct gs_arena *arena = job->request.arena;
    const char **names = gs_arena_new(arena, const char *, launch->metrics.count + 1), **globs;
    struct skipped *skipped = gs_shape_new(&skipped_shape, launch->metrics.count, arena);
    size_t skipped_count = 0;

    job->metrics = gs_arena_new(arena, const struct gs_ncu_metric *, launch->metrics.count + 1);
    if (ncu_counter_globs(&job->request, &globs, err))
        return -1;
    for (size_t i = 0; i < launch->metrics.count; i++) {
        const struct gs_ncu_metric *metric = &launch->metrics.items[i];

        if (!ncu_matches_any(globs, metric->name))
            continue;
        if (!metric->instance_count) {
            skipped[skipped_count++] = (struct skipped){ metric->name, "not-a-source-counter" };
        } else if (job->axis != GS_NCU_BY_INSTRUCTION && !is_additive(metric)) {
            skipped[skipped_count++] = (struct skipped){ metric->name, "non-additive-rollup" };
        } else {
            names[job->metric_count] = metric->name;
            job->metrics[job->metric_count++] = metric;
        }
    }
    job->auxiliary->matched_counters = (struct gs_list){ job->metric_count, (const void *)names };
    job->auxiliary->skipped_counters = (struct gs_list){ skipped_count, skipped };
    return 0;
}

static int choose_order(struct job *job, struct gs_error *err)
{
    const char *typed = gs_call_text(job->request.query.call, "sort");
    struct gs_slice name =
        gs_without_suffix(gs_without_suffix(gs_slice_of(typed), ":asc"), ":desc");

    if (!typed || !job->metric_count)
        return 0;
    while (job->sort_metric < job->metric_count &&
           !gs_slice_is(name, job->metrics[job->sort_metric]->name))
        job->sort_metric++;
    job->is_ascending = job->sort_metric == job->metric_count ? !gs_ends_with(typed, ":desc")
                                                              : gs_ends_with(typed, ":asc");
    if (job->sort_metric < job->metric_count || gs_is_one_of(name, "line,file,address"))
        return 0;
    gs_error_set(err, 0, "ncu.command.invalid-sort", "--sort cannot be '%s'", typed);
    return gs_hint(err,
                   "Give line, file, address or one of the metrics, such as %s, and after it "
                   ":asc or :desc if you like.",
                   job->metrics[0]->name);
}

/* With `is_sparse`, only the sums that exist and mean something. */
static struct gs_list sums_of(const struct job *job, const struct gs_ncu_place *place,
                              bool is_sparse)
{
    struct gs_member *members =
        gs_arena_new(job->request.arena, struct gs_member, job->metric_count + 1);
    size_t count = 0;

    for (size_t i = 0; members && i < job->metric_count; i++) {
        if (!is_sparse || (place->coverage[i] && is_additive(job->metrics[i])))
            members[count++] = ncu_value_of(
                &(struct gs_ncu_metric){ job->metrics[i]->name, .number = place->values[i] });
    }
    return (struct gs_list){ count, members };
}

static void fill_row(const struct job *job, const struct gs_ncu_place *place, struct row *row)
{
    struct gs_arena *arena = job->request.arena;
    struct gs_member *coverage = gs_arena_new(arena, struct gs_member, job->metric_count + 1);
    struct ncu_line *source = gs_arena_new(arena, struct ncu_line, 1);
    struct span *span = gs_arena_new(arena, struct span, 1);

    if (!coverage || !source || !span)
        return;
    for (size_t i = 0; i < job->metric_count; i++)
        coverage[i] = (struct gs_member){ job->metrics[i]->name, GS_INTEGER, place->coverage[i] };
    *source = (struct ncu_line){ place->file, place->line };
    *span = (struct span){ place->offsets[0], place->offsets[place->offset_count - 1] };
    row->key = ncu_place_key(&job->request, place, job->axis);
    row->launch_row_id = job->request.row_id;
    row->counters = sums_of(job, place, false);
    row->counter_coverage = (struct gs_list){ job->metric_count, coverage };
    if (job->axis == GS_NCU_BY_INSTRUCTION) {
        row->address = span->start;
        row->offset = gs_arena_printf(arena, "0x%04" PRIx64, span->start);
        row->source = place->file ? source : NULL;
        return;
    }
    row->file = place->file;
    row->line = place->line;
    row->sass_count = (int64_t)place->offset_count;
    if (job->axis == GS_NCU_BY_FILE) {
        row->line_count = (int64_t)place->line_count;
    } else {
        row->sass_addresses = (struct gs_list){ place->offset_count, place->offsets };
        row->sass_address_range = span;
    }
}

static int compare_rows(const void *a, const void *b)
{
    const struct row *one = a, *other = b;

    return one->rank != other->rank ? (one->rank > other->rank) - (one->rank < other->rank)
                                    : gs_compare((int64_t)one->order, (int64_t)other->order);
}

static struct gs_list list_rows(const struct job *job, const struct gs_ncu_places *places)
{
    struct row *rows = gs_shape_new(&row_shape, places->count, job->request.arena);
    size_t count = 0;

    for (size_t i = 0; rows && i < places->count; i++) {
        const struct gs_ncu_place *place = &places->items[i];
        size_t order = job->axis == GS_NCU_BY_INSTRUCTION ? (size_t)place->offsets[0] : i;
        double value =
            job->sort_metric < job->metric_count ? place->values[job->sort_metric] : (double)order;

        if (!ncu_passes_place(&job->request, place))
            continue;
        fill_row(job, place, &rows[count]);
        rows[count].order = order;
        rows[count++].rank = isnan(value) ? INFINITY : job->is_ascending ? value : -value;
    }
    if (count)
        qsort(rows, count, sizeof(*rows), compare_rows);
    return (struct gs_list){ count, rows };
}

static void describe(const struct job *job, const struct gs_ncu_places *places)
{
    struct auxiliary *auxiliary = job->auxiliary;
    const char **warning = gs_arena_new(job->request.arena, const char *, 1);

    auxiliary->row_id = job->request.row_id;
    auxiliary->kernel_demangled = job->request.launch->name;
    auxiliary->counter_glob = gs_call_text(job->request.query.call, "counter");
    auxiliary->unattributed_sass_counter_totals = sums_of(job, &places->lineless, true);
    auxiliary->out_of_cubin_counter_totals = sums_of(job, &places->outside, true);
    auxiliary->unattributed_sass_count = (int64_t)places->lineless.offset_count;
    auxiliary->out_of_cubin_instance_count = (int64_t)places->outside.offset_count;
    if (!warning)
        return;
    *warning = ncu_explain_places(&job->request, places);
    auxiliary->warnings = (struct gs_list){ *warning != NULL, (const void *)warning };
}

/* People get a column for each metric. */
struct shown {
    const char *offset, *file;
    int64_t line;
    struct gs_member values[];
};

static void fetch_shown(const void *source, size_t index, void *item, struct gs_arena *scratch)
{
    const struct row *row = (const struct row *)source + index;
    struct shown *shown = item;

    (void)scratch;
    shown->offset = row->offset;
    shown->file = row->source ? row->source->file : row->file;
    shown->line = row->source ? row->source->line : row->line;
    memcpy(shown->values, row->counters.items, row->counters.count * sizeof(*shown->values));
}

static struct gs_view view_of(const struct job *job, struct gs_list rows)
{
    static const struct gs_field place_fields[] = {
        { "Offset", offsetof(struct shown, offset), GS_TEXT },
        { "Line", offsetof(struct shown, line), GS_INTEGER },
        { "File", offsetof(struct shown, file), GS_TEXT },
    };
    size_t count = job->metric_count;
    struct gs_shape *shape = gs_arena_new(job->request.arena, struct gs_shape, 1);
    struct gs_field *fields =
        gs_arena_new(job->request.arena, struct gs_field, count + GS_COUNT(place_fields));

    if (!shape || !fields)
        return (struct gs_view){ 0 };
    for (size_t i = 0; i < count; i++) {
        const char *name = job->metrics[i]->name;

        fields[i] = (struct gs_field){
            name + (gs_starts_with(name, GS_NCU_STALL_SAMPLES) ? strlen(GS_NCU_STALL_SAMPLES) : 0),
            sizeof(struct shown) + i * sizeof(struct gs_member), GS_VARIANT
        };
    }
    memcpy(fields + count, place_fields, sizeof(place_fields));
    *shape = (struct gs_shape){ sizeof(struct shown) + count * sizeof(struct gs_member), fields,
                                count + GS_COUNT(place_fields) };
    return (struct gs_view){ GS_VIEW_TABLE, NULL, shape, { 0, NULL, fetch_shown, rows.items } };
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    struct job job = { .auxiliary = gs_shape_new(&auxiliary_shape, 1, &result->arena) };
    struct gs_ncu_places places;
    size_t axis;

    if (!job.auxiliary)
        return gs_fail_memory(err);
    if (ncu_open_launch(call, result, &job.request, err) ||
        ncu_choose_axis(call, "line, sass, file", "ncu.command.unknown-source-metrics-axis", &axis,
                        err))
        return -1;
    job.axis = (enum gs_ncu_axis)axis;
    if (gs_call_has(call, "line") && (!gs_call_has(call, "file") || job.axis == GS_NCU_BY_FILE))
        return gs_fail(err, "ncu.command.source-metrics-line-without-file",
                       "--line needs --file, and --by line or --by sass");
    if (choose_metrics(&job, err) || choose_order(&job, err) ||
        gs_ncu_find_places(job.request.launch, job.metrics, job.metric_count, job.axis,
                           &result->arena, &places, err))
        return -1;
    describe(&job, &places);

    struct gs_list rows = list_rows(&job, &places);

    return ncu_answer(
        &job.request,
        (struct ncu_data){ gs_call_text(call, "by"), .rows = rows, .auxiliary = job.auxiliary },
        view_of(&job, rows), "rows", err);
}

static const struct gs_flag *const flags[] = {
    &ncu_flag_row_id,
    &ncu_flag_counter,
    &(const struct gs_flag){ "by", "AXIS", "line, sass or file", "line" },
    &ncu_flag_file,
    &(const struct gs_flag){ "line", "N", "Only this line of --file", .integer = true },
    &(const struct gs_flag){ "sort", "KEY", "A metric, line, file or address; then :asc or :desc" },
    GS_LIMIT_FLAG("100"),
    &gs_flag_strict,
    NULL,
};

static const struct gs_example examples[] = {
    { "The lines that execute the most instructions",
      "ncu source-metrics profile.ncu-rep --row-id launch:0 --counter inst_executed --limit 10" },
    { NULL },
};

const struct gs_verb gs_verb_ncu_source_metrics = {
    .name = "ncu source-metrics",
    .command = "ncu.source-metrics",
    .summary = "A launch's counters by source line or instruction",
    .description = "Adds up the metrics that `ncu --set full` keeps for each instruction. Lines "
                   "need -lineinfo.",
    .input = "REPORT",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .run = run,
};
