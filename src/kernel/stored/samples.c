/* The PC samples of a database, which has them counted by instruction. */
#include "base/text.h"
#include "codec/json/reader.h"
#include "kernel/stored/contents.h"

struct sampling {
    struct stored_contents contents; /* first, so that a row's callback finds the rest */
    struct gs_pc_reading *reading;
    size_t only_workload;
};

static const struct gs_scan_column workload_columns[] = { { "workload_id" } };

static bool take_workload(struct stored_contents *contents, const struct gs_batch *batch,
                          size_t row)
{
    if (++contents->workload_count == ((struct sampling *)contents)->only_workload)
        contents->workload_id = batch->columns[0].integers[row];
    return true;
}

static const struct gs_scan_column kernel_columns[] = {
    { "kernel_uuid" },
    { "workload_id" },
    { "kernel_name", GS_VALUE_TEXT },
};

static bool take_kernel(struct stored_contents *contents, const struct gs_batch *batch, size_t row)
{
    if (((struct sampling *)contents)->only_workload &&
        batch->columns[1].integers[row] != contents->workload_id)
        return true;
    return gs_tuple_map_at(&contents->kernel_names, &batch->columns[0].integers[row],
                           (int64_t)contents->names.count) &&
           gs_vector_push(&contents->names,
                          stored_text(contents, batch->columns[2].texts[row], ""));
}

/* Hands over at most `*left` samples, and takes them off. */
static bool deliver(struct gs_pc_reading *reading, struct gs_pc_sample sample, int64_t count,
                    int64_t *left)
{
    sample.count = gs_min(count, *left);
    if (sample.count <= 0)
        return true;
    *left -= sample.count;
    reading->samples = gs_add_total(reading->samples, sample.count);
    return reading->take(reading->user, &sample);
}

enum {
    KERNEL,
    COUNT,
    OFFSET,
    ISSUED,
    SOURCE,
    INSTRUCTION,
    REASONS,
};

static const struct gs_scan_column sample_columns[] = {
    { "kernel_uuid" },
    { "count" },
    { "offset" },
    { "count_issue" },
    { "source", GS_VALUE_TEXT },
    { "instruction", GS_VALUE_TEXT },
    { "stall_reason", GS_VALUE_TEXT },
};

static bool take_sample(struct stored_contents *contents, const struct gs_batch *batch, size_t row)
{
    struct gs_pc_reading *reading = ((struct sampling *)contents)->reading;
    int64_t name = gs_tuple_map_get(&contents->kernel_names, &batch->columns[KERNEL].integers[row]);
    int64_t left = batch->columns[COUNT].integers[row];
    int64_t issued = batch->columns[ISSUED].integers[row];
    struct gs_json reasons = gs_json_of(batch->columns[REASONS].texts[row]);

    if (name == GS_NONE || (issued == GS_NONE) != (reading->method == GS_PC_HOST_TRAP))
        return true;

    struct gs_pc_sample sample = {
        GS_NONE,
        GS_NONE,
        GS_NONE,
        GS_NONE,
        .offset = batch->columns[OFFSET].integers[row],
        .instruction = batch->columns[INSTRUCTION].texts[row],
        .source = batch->columns[SOURCE].texts[row],
        .issued = issued == GS_NONE ? GS_NONE : 1,
        .kernel_start = GS_NONE,
        .kernel_name = gs_slice_of(contents->names.items[name]),
    };

    if (!deliver(reading, sample, gs_or(issued, left), &left))
        return false;
    sample.issued = 0;
    for (bool is_object = gs_json_object(&reasons);
         is_object && gs_json_member(&reasons, &sample.reason);) {
        if (!deliver(reading, sample, gs_json_integer(gs_json_value(&reasons)), &left))
            return false;
    }
    sample.reason = (struct gs_slice){ 0 };
    return deliver(reading, sample, left, &left);
}

int gs_stored_read_samples(const char *path, size_t only_workload, struct gs_pc_reading *reading,
                           const struct gs_context *context, struct gs_error *err)
{
    struct gs_arena arena = { 0 };
    struct sampling sampling = {
        { .context = context, .arena = &arena, .kernel_names.keys.width = 1 },
        reading,
        only_workload
    };
    struct stored_contents *contents = &sampling.contents;
    bool failed = gs_database_open_sqlite(path, &contents->db, err) ||
                  stored_scan(contents, "compute_workload", workload_columns,
                              GS_COUNT(workload_columns), take_workload, err) ||
                  stored_scan(contents, "compute_kernel", kernel_columns, GS_COUNT(kernel_columns),
                              take_kernel, err) ||
                  stored_scan(contents, "compute_pcsampling", sample_columns,
                              GS_COUNT(sample_columns), take_sample, err);

    reading->bad_records += (int64_t)contents->damaged_places;
    gs_database_close(contents->db);
    gs_tuple_map_free(&contents->kernel_names);
    free((void *)contents->names.items);
    gs_arena_free(&arena);
    return failed ? -1 : 0;
}
