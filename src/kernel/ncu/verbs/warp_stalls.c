#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "kernel/ncu/verbs/request.h"

enum {
    BY_REASON = 2 /* after lines and instructions */
};

struct row {
    const char *key, *reason;
    int64_t rel_address;
    const char *file;
    int64_t line, total_samples;
    double percentage;
    struct gs_list stalls;
    const char *offset, *top_reason;
};

#define ROW(...) GS_FIELD(struct row, __VA_ARGS__)
static const struct gs_field row_fields[] = {
    ROW(key, GS_TEXT, GS_ALWAYS, "The launch, then line:FILE:N, sass:0xOFFSET or reason:NAME"),
    ROW(reason, GS_TEXT, GS_OPTIONAL, "Why the warps waited; `selected` ones issued"),
    ROW(rel_address, GS_INTEGER, GS_OPTIONAL, "The instruction's offset in the kernel"),
    ROW(file, GS_TEXT, GS_OPTIONAL, "The source file"),
    ROW(line, GS_INTEGER, GS_OPTIONAL, "The line"),
    ROW(total_samples, GS_QUANTITY, GS_ALWAYS, "Samples"),
    ROW(percentage, GS_PERCENT, GS_ALWAYS, "Their share of the launch's"),
    ROW(stalls, GS_MEMBERS, GS_OPTIONAL, "Samples for each reason"),
    ROW(offset, GS_TEXT, GS_UNLISTED, "rel_address in hexadecimal"),
    ROW(top_reason, GS_TEXT, GS_UNLISTED, "The commonest reason"),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

struct auxiliary {
    int64_t total_samples, not_issued_samples, unattributed_samples, out_of_cubin_samples;
    struct gs_list per_reason_totals;
};

#define AUXILIARY(...) GS_FIELD(struct auxiliary, __VA_ARGS__)
static const struct gs_field auxiliary_fields[] = {
    AUXILIARY(total_samples, GS_QUANTITY, GS_ALWAYS, "All samples; null if none were taken"),
    AUXILIARY(not_issued_samples, GS_QUANTITY, GS_ALWAYS,
              "Those of cycles in which no warp issued"),
    AUXILIARY(unattributed_samples, GS_QUANTITY, GS_ALWAYS, "Those at instructions without a line"),
    AUXILIARY(out_of_cubin_samples, GS_QUANTITY, GS_ALWAYS, "Those before the kernel's entry"),
    AUXILIARY(per_reason_totals, GS_MEMBERS, GS_ALWAYS, "Samples for each reason"),
};
static const struct gs_shape auxiliary_shape = GS_SHAPE(struct auxiliary, auxiliary_fields);

static const struct gs_field data_fields[] = {
    NCU_VARIANT("axis", "line, sass or reason"),
    NCU_ROWS("Most samples first", &row_shape),
    NCU_AUXILIARY("The launch's totals", &auxiliary_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct ncu_data, data_fields);

struct job {
    struct ncu_request request;
    struct gs_ncu_stalls stalls;
    struct gs_ncu_places places;
    struct row all; /* the launch as a whole */
};

/* `values` has one for each reason. */
static struct row tally(const struct job *job, const double *values)
{
    struct gs_member *members =
        gs_arena_new(job->request.arena, struct gs_member, job->stalls.count + 1);
    struct row row = { .rel_address = GS_NONE, .line = GS_NONE, .stalls.items = members };
    int64_t most = 0;

    for (size_t i = 0; members && i < job->stalls.count; i++) {
        int64_t samples = gs_ncu_count(values[i]);

        if (samples <= 0)
            continue;
        members[row.stalls.count++] =
            (struct gs_member){ job->stalls.reasons[i], GS_INTEGER, samples };
        row.total_samples = gs_add_total(row.total_samples, samples);
        row.top_reason = samples > most ? job->stalls.reasons[i] : row.top_reason;
        most = gs_max(most, samples);
    }
    return row;
}

static size_t list_reasons(const struct job *job, struct row *rows)
{
    const struct gs_member *reasons = job->all.stalls.items;

    for (size_t i = 0; i < job->all.stalls.count; i++) {
        rows[i].key = gs_arena_printf(job->request.arena, "%s|reason:%s", job->request.row_id,
                                      reasons[i].name);
        rows[i].reason = reasons[i].name;
        rows[i].total_samples = reasons[i].integer;
    }
    return job->all.stalls.count;
}

static size_t list_places(const struct job *job, enum gs_ncu_axis axis, struct row *rows)
{
    size_t count = 0;

    for (size_t i = 0; i < job->places.count; i++) {
        const struct gs_ncu_place *place = &job->places.items[i];
        struct row row = tally(job, place->values);

        if (!row.total_samples || !ncu_passes_place(&job->request, place))
            continue;
        row.key = ncu_place_key(&job->request, place, axis);
        row.file = place->file;
        row.line = place->line;
        if (axis == GS_NCU_BY_INSTRUCTION) {
            row.rel_address = place->offsets[0];
            row.offset = gs_arena_printf(job->request.arena, "0x%04" PRIx64, row.rel_address);
        }
        rows[count++] = row;
    }
    return count;
}

static int compare_rows(const void *a, const void *b)
{
    const struct row *one = a, *other = b;
    int order = gs_compare(other->total_samples, one->total_samples);

    if (!order)
        order = gs_compare(one->rel_address, other->rel_address);
    return order ? order : strcmp(one->key, other->key);
}

static void total(struct job *job, struct auxiliary *auxiliary)
{
    double *values = gs_arena_new(job->request.arena, double, job->stalls.count + 1);

    if (!values)
        return;
    for (size_t i = 0; i < job->stalls.count; i++)
        values[i] = job->stalls.metrics[i]->number;
    job->all = tally(job, values);
    auxiliary->per_reason_totals = job->all.stalls;
    if (!job->stalls.count)
        return;
    auxiliary->total_samples = job->all.total_samples;
    auxiliary->not_issued_samples = gs_ncu_count(job->stalls.not_issued);
    if (!job->stalls.metrics[0]->instance_count)
        return;
    auxiliary->unattributed_samples = tally(job, job->places.lineless.values).total_samples;
    auxiliary->out_of_cubin_samples = tally(job, job->places.outside.values).total_samples;
}

static void explain(const struct job *job, size_t axis)
{
    if (!job->stalls.count)
        gs_result_warn(job->request.query.result, "warn", "no-stall-samples",
                       "The launch has no samples of its warps. Profile it with ncu --set full; "
                       "kernel analyze shows stalls that were counted in other ways.");
    else if (axis != BY_REASON)
        ncu_explain_places(&job->request, &job->places);
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    static const struct gs_view_column columns[] = {
        { "total_samples", "Samples" },
        { "percentage", "Share" },
        { "reason", "Reason" },
        { "top_reason", "Mostly" },
        { "offset", "Offset" },
        { "line", "Line" },
        { "file", "File" },
        { NULL },
    };
    struct job job = { 0 };
    size_t axis;

    if (ncu_open_launch(call, result, &job.request, err) ||
        ncu_choose_axis(call, "line, sass, reason", "ncu.command.unknown-warp-stalls-axis", &axis,
                        err))
        return -1;
    job.stalls = gs_ncu_find_stalls(job.request.launch, &result->arena);
    if (gs_ncu_find_places(job.request.launch, job.stalls.metrics, job.stalls.count,
                           axis == BY_REASON ? GS_NCU_BY_LINE : (enum gs_ncu_axis)axis,
                           &result->arena, &job.places, err))
        return -1;

    struct auxiliary *auxiliary = gs_shape_new(&auxiliary_shape, 1, &result->arena);
    struct row *rows =
        gs_shape_new(&row_shape, job.places.count + job.stalls.count, &result->arena);

    if (!auxiliary || !rows)
        return gs_fail_memory(err);
    total(&job, auxiliary);
    explain(&job, axis);

    size_t count = axis == BY_REASON ? list_reasons(&job, rows)
                                     : list_places(&job, (enum gs_ncu_axis)axis, rows);

    if (result->arena.failed)
        return gs_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        rows[i].percentage = job.all.total_samples > 0 ? 100 * (double)rows[i].total_samples /
                                                             (double)job.all.total_samples
                                                       : NAN;
    qsort(rows, count, sizeof(*rows), compare_rows);
    return ncu_answer(&job.request,
                      (struct ncu_data){ gs_call_text(call, "by"), .rows = { count, rows },
                                         .auxiliary = auxiliary },
                      (struct gs_view){ GS_VIEW_TABLE, NULL, &row_shape, .columns = columns },
                      "rows", err);
}

static const struct gs_flag *const flags[] = {
    &ncu_flag_row_id, &(const struct gs_flag){ "by", "AXIS", "line, sass or reason", "line" },
    &ncu_flag_file,   GS_LIMIT_FLAG("100"),
    &gs_flag_strict,  NULL,
};

static const struct gs_example examples[] = {
    { "Why warps waited", "ncu warp-stalls profile.ncu-rep --row-id launch:0 --by reason" },
    { "The lines at which they did",
      "ncu warp-stalls profile.ncu-rep --row-id launch:0 --limit 10" },
    { NULL },
};

const struct gs_verb gs_verb_ncu_warp_stalls = {
    .name = "ncu warp-stalls",
    .command = "ncu.warp-stalls",
    .summary = "Where and why the warps of a launch waited",
    .description = "Counts the samples of `ncu --set full`. A sample lies at the instruction that "
                   "waits, which follows the one that it waits for. Lines need -lineinfo.",
    .input = "REPORT",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .run = run,
};
