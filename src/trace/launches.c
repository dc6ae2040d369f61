#include "trace/links.h"
#include "trace/store/table_writer.h"

#define LAUNCH_COLUMNS                                                             \
    (GS_COLUMN(START) | GS_COLUMN(DURATION) | GS_COLUMN(LABEL) | GS_COLUMN(LANE) | \
     GS_COLUMN(ROW) | GS_COLUMN(CALL_LANE) | GS_COLUMN(WORK_DELAY) | GS_COLUMN(WORK_DURATION))

enum {
    RUN_BLOCKS = 8
};

struct job {
    const struct gs_trace *trace;
    const struct gs_links *links;
    struct gs_table_writer *writer;
    enum gs_kind kind;
};

static int add_block(const struct job *job, size_t block, size_t worker, struct gs_error *err)
{
    const struct gs_table *work = &job->trace->events[job->kind],
                          *calls = job->links->is_projected ? work : &job->trace->events[GS_CALL];
    struct gs_cursor call_start = gs_cursor_on(calls, GS_COL_START);
    struct gs_cursor call_duration = gs_cursor_on(calls, GS_COL_DURATION);
    struct gs_cursor call_lane = gs_cursor_on(calls, GS_COL_LANE);
    struct gs_chunk_view call_of = gs_table_view(&job->links->of[job->kind], block, GS_COL_CALL);
    int64_t start[GS_BLOCK_ROWS], duration[GS_BLOCK_ROWS], kind[GS_BLOCK_ROWS], lane[GS_BLOCK_ROWS];
    int64_t tie[GS_BLOCK_ROWS], thread[GS_BLOCK_ROWS], delay[GS_BLOCK_ROWS],
        work_duration[GS_BLOCK_ROWS];
    struct gs_rows rows = { .columns = {
                                [GS_COL_START] = start,
                                [GS_COL_DURATION] = duration,
                                [GS_COL_LABEL] = kind,
                                [GS_COL_LANE] = lane,
                                [GS_COL_ROW] = tie,
                                [GS_COL_CALL_LANE] = thread,
                                [GS_COL_WORK_DELAY] = delay,
                                [GS_COL_WORK_DURATION] = work_duration,
                            } };
    size_t work_rows = gs_table_block_rows(work, block), count = 0;

    gs_table_read(work, block, GS_COL_START, delay);
    gs_table_read(work, block, GS_COL_DURATION, work_duration);
    gs_table_read(work, block, GS_COL_LANE, lane);
    for (size_t i = 0; i < work_rows; i++) {
        int64_t call = calls == work ? gs_position(block, i) : gs_chunk_value(&call_of, i);

        if (call == GS_NONE || gs_cursor_get(&call_start, call) == GS_NONE)
            continue;
        start[count] = gs_cursor_get(&call_start, call);
        duration[count] = gs_cursor_get(&call_duration, call);
        thread[count] = gs_cursor_get(&call_lane, call);
        kind[count] = job->kind;
        tie[count] = gs_position(block, i);
        lane[count] = lane[i];
        delay[count] = delay[i] - start[count];
        work_duration[count++] = work_duration[i];
    }
    return gs_table_add(job->writer, worker, &rows, 0, count, err);
}

static int add_run(void *user, size_t task, size_t worker, struct gs_error *err)
{
    for (size_t block = task * RUN_BLOCKS; block < (task + 1) * RUN_BLOCKS; block++) {
        if (add_block(user, block, worker, err))
            return -1;
    }
    return gs_table_end_run(((const struct job *)user)->writer, worker, err);
}

int gs_launches_build(const struct gs_trace *trace, const struct gs_links *links,
                      const struct gs_context *context, struct gs_part_writer *part,
                      struct gs_error *err)
{
    struct job job = { trace, links,
                       gs_table_writer_new(part, context, LAUNCH_COLUMNS, GS_BY_START) };
    int rc = job.writer ? 0 : gs_fail_memory(err);

    for (; !rc && job.kind < GS_WORK_KIND_COUNT; job.kind++) {
        size_t runs = (trace->events[job.kind].header.block_count + RUN_BLOCKS - 1) / RUN_BLOCKS;

        rc = gs_parallel_for(context, "Ordering work by launch", runs, add_run, &job, err);
    }
    if (!rc)
        rc = gs_table_finish(job.writer, GS_SECTION_LAUNCHES, NULL, err);
    gs_table_writer_free(job.writer);
    return rc;
}
