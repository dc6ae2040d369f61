/* The call chains of CPU samples and of CUDA calls. Each table has its own ids. */
#include "import/nsys/reader.h"
#include "trace/call_stacks.h"

struct frame_worker {
    GS_WORKER_ALIGNED struct gs_tuple_map labels;
};

struct frame_job {
    struct nsys_reader *reader;
    struct frame_worker *workers;
    enum gs_kind kind; /* whose stacks these are */
    int64_t excess;    /* of a chain's id over the id that its call has for it */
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
    int64_t label[GS_BATCH_ROWS], stack[GS_BATCH_ROWS];
    struct gs_rows rows = { batch->count,
                            {
                                [GS_COL_START] = stack,
                                [GS_COL_ROW] = batch->columns[5].integers,
                                [GS_COL_ADDRESS] = batch->columns[6].integers,
                                [GS_COL_LABEL] = label,
                            } };

    for (size_t i = 0; i < batch->count; i++) {
        int64_t id = batch->columns[4].integers[i];

        stack[i] =
            job->kind == GS_CALL ? gs_late_id(id < job->excess ? GS_NONE : id - job->excess) : id;
    }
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

static int read_table(struct nsys_reader *reader, const char *table, enum gs_kind kind,
                      int64_t excess, struct gs_error *err)
{
    static const struct gs_scan_column columns[] = {
        { "symbol" }, { "module" },     { "kernelMode" }, { "unresolved" },
        { "id" },     { "stackDepth" }, { "originalIP" },
    };
    struct frame_job job = { reader, gs_worker_array(reader->context, sizeof(*job.workers)), kind,
                             excess };
    struct gs_scan scan = {
        table, columns, GS_COUNT(columns), "Importing stacks", read_frames, end_frame_piece, &job
    };

    if (!job.workers)
        return gs_fail_memory(err);

    int rc = nsys_scan(reader, &scan, kind, err);

    for (size_t i = 0; i < reader->context->threads; i++)
        gs_tuple_map_free(&job.workers[i].labels);
    free(job.workers);
    return rc;
}

struct id_worker {
    GS_WORKER_ALIGNED struct gs_span ids;
};

static int widen_ids(void *user, size_t worker, const struct gs_batch *batch, struct gs_error *err)
{
    struct gs_span *ids = &((struct id_worker *)user)[worker].ids;
    const int64_t *values = batch->columns[0].integers;

    (void)err;
    for (size_t i = 0; i < batch->count; i++)
        *ids = gs_span_join(*ids, (struct gs_span){ values[i], values[i] });
    return 0;
}

/* The least and greatest value of a column. */
static int measure_ids(const struct nsys_reader *reader, const char *table, const char *column,
                       struct gs_span *ids, struct gs_error *err)
{
    struct id_worker *workers = gs_worker_array(reader->context, sizeof(*workers));
    struct gs_scan scan = { table, &(struct gs_scan_column){ column }, 1, .batch = widen_ids,
                            .user = workers };

    if (!workers)
        return gs_fail_memory(err);
    for (size_t i = 0; i < reader->context->threads; i++)
        workers[i].ids = GS_NO_SPAN;

    int rc = gs_database_scan(reader->db, reader->context, &scan, err);

    for (size_t i = 0; i < reader->context->threads; i++)
        *ids = gs_span_join(*ids, workers[i].ids);
    free(workers);
    return rc;
}

int nsys_read_stacks(struct nsys_reader *reader, struct gs_error *err)
{
    struct gs_span chains = GS_NO_SPAN, named = GS_NO_SPAN;

    if (measure_ids(reader, "CUDA_CALLCHAINS", "id", &chains, err) ||
        (chains.start == 1 &&
         measure_ids(reader, NSYS_CUPTI "RUNTIME", "callchainId", &named, err)))
        return -1;

    /* Exports of 2021 and 2022 number the chains from 1, but refer to them from 0. Elsewhere the
     * ids agree, and 0 means no chain. */
    bool is_shifted = named.start == 0 && named.end == chains.end - 1;

    if (read_table(reader, "CUDA_CALLCHAINS", GS_CALL, is_shifted, err))
        return -1;
    return read_table(reader, "SAMPLING_CALLCHAINS", GS_CPU_SAMPLE, 0, err);
}
