/* Allocations and frees, from a capture with --cuda-memory-usage. */
#include "import/allocations.h"
#include "import/labels.h"
#include "import/nsys/reader.h"

#define TABLE "CUDA_GPU_MEMORY_USAGE_EVENTS"

struct job {
    struct nsys_reader *reader;
    int64_t labels[2]; /* an allocation's, and a free's */
    struct gs_allocations allocations;
};

static bool hold(void *user, const struct gs_batch *batch, size_t row)
{
    struct job *job = user;
    int64_t memory = batch->columns[5].integers[row];
    int64_t correlation = batch->columns[7].integers[row];
    bool is_free = batch->columns[6].integers[row] == 1;
    bool is_on_host = memory == GS_MEMORY_PAGEABLE || memory == GS_MEMORY_PINNED;
    struct gs_allocation allocation = {
        .row = batch->row_numbers[row],
        .origin = GS_NONE,
        .start = batch->columns[0].integers[row],
        .end = batch->columns[0].integers[row],
        .correlation = correlation ? correlation : GS_NONE,
        .label = job->labels[is_free],
        .is_free = is_free,
        .process = nsys_process(job->reader, batch->columns[1].integers[row]),
        .thread = GS_NONE,
        .device = is_on_host ? GS_NONE : batch->columns[2].integers[row],
        .address = batch->columns[3].integers[row],
        .bytes = batch->columns[4].integers[row],
        .scratch_queue = GS_NONE,
    };

    return gs_vector_push(&job->allocations.held, allocation);
}

int nsys_read_allocations(struct nsys_reader *reader, struct gs_emitter *emitter,
                          struct gs_error *err)
{
    static const struct gs_scan_column columns[] = {
        { "start" },   { "globalPid" },           { "deviceId" },      { "address" }, { "bytes" },
        { "memKind" }, { "memoryOperationType" }, { "correlationId" },
    };
    struct job job = { reader };

    if (!gs_database_has_table(reader->db, TABLE))
        return 0;
    for (size_t i = 0; i < GS_COUNT(job.labels); i++)
        job.labels[i] = gs_builder_label(reader->builder, gs_alloc_label(reader->builder, i, NULL));
    gs_builder_name_table(reader->builder, GS_ALLOC, TABLE);
    reader->visited_kind = GS_ALLOC;

    int rc = nsys_visit(reader, TABLE, columns, GS_COUNT(columns), hold, &job, err);

    reader->visited_kind = GS_KIND_COUNT;
    gs_emit_allocations(&job.allocations, emitter);
    return rc;
}
