/* CPU samples with their stacks, and the extent of the other sampled tables. */
#include "base/text.h"
#include "import/nsys/events.h"

static bool keep_state(void *user, const struct gs_batch *batch, size_t row)
{
    struct nsys_reader *reader = user;

    return gs_tuple_map_at(&reader->state_names, &batch->columns[0].integers[row],
                           gs_builder_string(reader->builder, batch->columns[1].texts[row]));
}

static struct gs_label sample_label(struct nsys_worker *worker, const int64_t *ids)
{
    struct gs_label label =
        gs_label_named(GS_CPU_SAMPLE, gs_tuple_map_get(&worker->reader->state_names, ids));

    label.code = ids[0];
    return label;
}

static void number_by_id(struct nsys_worker *worker)
{
    for (size_t i = 0; i < worker->rows.count; i++)
        worker->spare[0][i] =
            gs_or(worker->rows.columns[GS_COL_STACK][i], worker->rows.columns[GS_COL_ROW][i]);
    worker->rows.columns[GS_COL_ROW] = worker->spare[0];
}

static const struct nsys_table samples = {
    "COMPOSITE_EVENTS",
    GS_CPU_SAMPLE,
    GS_HAS_COMPOSITE_EVENTS,
    .time_column = "start",
    .label_columns = { "threadState" },
    .copied = { { "id", GS_COL_STACK }, { "cpu", GS_COL_CPU }, { "cpuCycles", GS_COL_VALUE } },
    .adjust = number_by_id,
    .label = sample_label,
};

struct frame_worker {
    GS_WORKER_ALIGNED struct gs_tuple_map labels;
};

struct frame_job {
    struct nsys_reader *reader;
    struct frame_worker *workers;
};

static int64_t frame_label(void *user, const int64_t *ids)
{
    struct nsys_reader *reader = user;

    return gs_builder_label(
        reader->builder,
        (struct gs_label){
            .kind = GS_NONE,
            .flags =
                (ids[2] > 0 ? GS_LABEL_KERNEL_MODE : 0) | (ids[3] > 0 ? GS_LABEL_UNRESOLVED : 0),
            .code = GS_NONE,
            .name = gs_builder_string(reader->builder, nsys_text(reader, ids[0])),
            .short_name = GS_NONE,
            .variant = gs_builder_string(reader->builder, nsys_text(reader, ids[1])),
        });
}

static int read_frames(void *user, size_t worker, const struct gs_batch *batch,
                       struct gs_error *err)
{
    const struct frame_job *job = user;
    const int64_t *ids[] = { batch->columns[0].integers, batch->columns[1].integers,
                             batch->columns[2].integers, batch->columns[3].integers };
    int64_t label[GS_BATCH_ROWS];
    struct gs_rows rows = { batch->count,
                            {
                                [GS_COL_START] = batch->columns[4].integers,
                                [GS_COL_ROW] = batch->columns[5].integers,
                                [GS_COL_ADDRESS] = batch->columns[6].integers,
                                [GS_COL_LABEL] = label,
                            } };

    job->workers[worker].labels.keys.width = GS_COUNT(ids);
    if (!gs_memo_translate(&job->workers[worker].labels, ids, batch->count, frame_label,
                           job->reader, label))
        return gs_fail_memory(err);
    return gs_builder_add_frames(job->reader->builder, worker, &rows, err);
}

static int end_frame_piece(void *user, size_t worker, struct gs_error *err)
{
    return gs_builder_end_run(((const struct frame_job *)user)->reader->builder, worker, err);
}

static int read_stacks(struct nsys_reader *reader, struct gs_error *err)
{
    static const struct gs_scan_column columns[] = {
        { "symbol" }, { "module" },     { "kernelMode" }, { "unresolved" },
        { "id" },     { "stackDepth" }, { "originalIP" },
    };
    struct frame_job job = { reader, gs_worker_array(reader->context, sizeof(*job.workers)) };
    struct gs_scan scan = {
        "SAMPLING_CALLCHAINS", columns, GS_COUNT(columns), "Importing stacks", read_frames,
        end_frame_piece,       &job
    };

    if (!job.workers)
        return gs_fail_memory(err);

    int rc = nsys_scan(reader, &scan, GS_CPU_SAMPLE, err);

    for (size_t i = 0; i < reader->context->threads; i++)
        gs_tuple_map_free(&job.workers[i].labels);
    free(job.workers);
    return rc;
}

static bool measure_row(void *user, const struct gs_batch *batch, size_t row)
{
    struct gs_source_table *table = user;
    int64_t start = batch->columns[0].integers[row];
    int64_t end = gs_max(batch->columns[1].integers[row], start);

    table->row_count++;
    if (start > -GS_TIME_LIMIT && end < GS_TIME_LIMIT) {
        table->event_count++;
        table->span = gs_span_join(table->span, (struct gs_span){ start, end });
    }
    return true;
}

static int measure(struct nsys_reader *reader, const char *name, const char *time_column,
                   struct gs_error *err)
{
    const struct gs_scan_column columns[] = { { time_column }, { "end" } };
    struct gs_source_table table = { gs_builder_string(reader->builder, gs_slice_of(name)), GS_NONE,
                                     0, 0, GS_NO_SPAN };
    int rc = nsys_visit(reader, name, columns, GS_COUNT(columns), measure_row, &table, err);

    gs_builder_add_table(reader->builder, table);
    return rc;
}

int nsys_read_samples(struct nsys_reader *reader, struct gs_error *err)
{
    static const struct gs_scan_column state[] = { { "id" }, { "name", GS_VALUE_TEXT } };

    reader->visited_kind = GS_CPU_SAMPLE;
    if (nsys_visit(reader, "ENUM_SAMPLING_THREAD_STATE", state, GS_COUNT(state), keep_state, reader,
                   err) ||
        nsys_read_table(reader, &samples, err) || read_stacks(reader, err) ||
        measure(reader, "SCHED_EVENTS", "start", err) ||
        measure(reader, "GPU_METRICS", "timestamp", err))
        return -1;
    return measure(reader, "NET_NIC_METRIC", "start", err);
}
