#include "import/nsys/logs.h"

#include "base/text.h"

static const struct gs_remark_type untimed_readings = {
    "untimed-samples", GS_WARNING, "reading has", "readings have", "no possible time. Left out.",
};

static const struct gs_remark_type untimed_switches = {
    "untimed-switches",
    GS_WARNING,
    "thread switch has",
    "thread switches have",
    "no possible time. Left out.",
};

/* The columns of a scan. Those of the label follow. */
enum {
    START,
    END,
    VALUE,
    THREAD,
    CPU,
    FIRST_ID
};

struct worker {
    GS_WORKER_ALIGNED struct gs_tuple_map labels, lanes;
    struct gs_source_table totals;
    int64_t duration[GS_BATCH_ROWS], label[GS_BATCH_ROWS], lane[GS_BATCH_ROWS];
    int64_t value[GS_BATCH_ROWS];
};

struct job {
    struct nsys_reader *reader;
    const struct nsys_log *log;
    struct worker *workers;
};

static int64_t thread_lane(void *user, const int64_t *ids)
{
    return nsys_host_lane(user, ids[0], GS_NONE);
}

static bool translate(const struct job *job, struct worker *worker, const struct gs_batch *batch)
{
    const int64_t *ids[GS_MEMO_MAX_WIDTH];
    bool is_switch = job->log->log == GS_SWITCH_LOG;

    for (size_t i = 0; i < worker->labels.keys.width; i++)
        ids[i] = batch->columns[FIRST_ID + i].integers;
    for (size_t i = 0; i < batch->count; i++) {
        double value = batch->columns[VALUE].reals[i];

        worker->value[i] = is_switch && !isnan(value) ? value != 0 : gs_real_to_column(value);
    }
    return gs_memo_translate(&worker->labels, ids, batch->count, job->log->label, job->log->user,
                             worker->label) &&
           (!is_switch || gs_memo_translate(&worker->lanes, &batch->columns[THREAD].integers,
                                            batch->count, thread_lane, job->reader, worker->lane));
}

/* Works out durations from `first` on, and returns the first row whose time is impossible. */
static size_t time_rows(struct worker *worker, const struct gs_batch *batch, size_t first)
{
    struct gs_span span = { INT64_MAX, INT64_MIN };
    size_t i = first;

    for (; i < batch->count; i++) {
        int64_t start = batch->columns[START].integers[i];
        int64_t end = gs_or(batch->columns[END].integers[i], start);

        if (start <= -GS_TIME_LIMIT || end >= GS_TIME_LIMIT || end < start ||
            end - start > GS_LONGEST_EVENT)
            break;
        worker->duration[i] = end - start;
        span = (struct gs_span){ gs_min(span.start, start), gs_max(span.end, end) };
    }
    if (i > first)
        worker->totals.span = gs_span_join(worker->totals.span, span);
    worker->totals.event_count += (int64_t)(i - first);
    return i;
}

static int read_batch(void *user, size_t number, const struct gs_batch *batch, struct gs_error *err)
{
    const struct job *job = user;
    struct worker *worker = &job->workers[number];

    if (!translate(job, worker, batch))
        return gs_fail_memory(err);
    worker->totals.row_count += (int64_t)batch->count;
    for (size_t first = 0; first < batch->count;) {
        size_t end = time_rows(worker, batch, first);
        struct gs_rows rows = { end - first,
                                {
                                    [GS_COL_START] = batch->columns[START].integers + first,
                                    [GS_COL_DURATION] = worker->duration + first,
                                    [GS_COL_LABEL] = worker->label + first,
                                    [GS_COL_LANE] = worker->lane + first,
                                    [GS_COL_ROW] = batch->row_numbers + first,
                                    [GS_COL_VALUE] = worker->value + first,
                                    [GS_COL_CPU] = batch->columns[CPU].integers + first,
                                } };

        if (gs_builder_add_log(job->reader->builder, number, job->log->log, &rows, err))
            return -1;
        first = end + 1;
    }
    return 0;
}

static int end_piece(void *user, size_t worker, struct gs_error *err)
{
    return gs_builder_end_run(((const struct job *)user)->reader->builder, worker, err);
}

static void finish(const struct job *job)
{
    struct gs_builder *builder = job->reader->builder;
    struct gs_source_table table = { gs_builder_string(builder, gs_slice_of(job->log->table)),
                                     GS_NONE, 0, 0, GS_NO_SPAN };

    for (size_t i = 0; i < job->reader->context->threads; i++) {
        struct worker *worker = &job->workers[i];

        table.row_count += worker->totals.row_count;
        table.event_count += worker->totals.event_count;
        table.span = gs_span_join(table.span, worker->totals.span);
        gs_tuple_map_free(&worker->labels);
        gs_tuple_map_free(&worker->lanes);
    }
    gs_builder_add_table(builder, table);
    gs_builder_remark(builder,
                      job->log->log == GS_SWITCH_LOG ? &untimed_switches : &untimed_readings,
                      job->reader->visited_kind, table.row_count - table.event_count, 0, NULL);
    free(job->workers);
}

int nsys_read_log(struct nsys_reader *reader, const struct nsys_log *log, struct gs_error *err)
{
    struct gs_scan_column columns[FIRST_ID + GS_MEMO_MAX_WIDTH] = {
        [START] = { log->time_column },
        [END] = { "end" },
        [VALUE] = { log->value_column, GS_VALUE_REAL },
        [THREAD] = { "globalTid" },
        [CPU] = { "cpu" },
    };
    size_t ids = 0;

    if (!gs_database_has_table(reader->db, log->table))
        return 0;
    for (; ids < GS_MEMO_MAX_WIDTH && log->label_columns[ids]; ids++)
        columns[FIRST_ID + ids].name = log->label_columns[ids];

    struct job job = { reader, log, gs_worker_array(reader->context, sizeof(*job.workers)) };
    struct gs_scan scan = { log->table, columns, FIRST_ID + ids, "Importing samples", read_batch,
                            end_piece,  &job };

    if (!job.workers)
        return gs_fail_memory(err);
    for (size_t i = 0; i < reader->context->threads; i++) {
        job.workers[i].labels.keys.width = ids;
        job.workers[i].lanes.keys.width = 1;
        job.workers[i].totals.span = GS_NO_SPAN;
    }

    int rc = nsys_scan(reader, &scan, reader->visited_kind, err);

    finish(&job);
    return rc;
}
