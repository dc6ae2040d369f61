/* The tables of call chains. */
#include "import/nsys/reader.h"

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

int nsys_read_stacks(struct nsys_reader *reader, struct gs_error *err)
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
