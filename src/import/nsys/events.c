#include "import/nsys/events.h"

#include <stdio.h>

#include "base/text.h"

enum {
    LANE_IDS = 4
};

/* Where each role's column is in a batch. */
struct job {
    struct nsys_reader *reader;
    const struct nsys_table *table;
    struct nsys_worker *workers;
    struct gs_scan_column columns[GS_SCAN_MAX_COLUMNS];
    size_t column_count;
    size_t start, end, correlation, text;
    size_t first_lane_id, lane_id_count, first_label_id, label_id_count, first_copied;
};

/* A remembered GPU lane carries these in its low bits. */
enum {
    LANE_CORRECTED = 1,
    LANE_OWNERLESS = 2,
    LANE_FLAG_BITS = 2
};

int64_t nsys_name(struct nsys_worker *worker, int64_t id, const char *fallback)
{
    struct gs_slice text = nsys_text(worker->reader, id);

    if (!text.data && id != GS_NONE && fallback)
        gs_tally_add(worker->tally, GS_NOTE_MISSING_NAME, worker->table->kind, GS_NONE, 1);
    return gs_builder_string(worker->reader->builder, text.data ? text : gs_slice_of(fallback));
}

void nsys_drop_no_id(struct nsys_worker *worker, enum gs_column column, int64_t *spare)
{
    const int64_t *ids = worker->rows.columns[column];

    for (size_t i = 0; i < worker->rows.count; i++)
        spare[i] = ids[i] == NSYS_NO_ID ? GS_NONE : ids[i];
    worker->rows.columns[column] = spare;
}

static int64_t resolve_label(void *user, const int64_t *ids)
{
    struct nsys_worker *worker = user;

    return gs_builder_label(worker->reader->builder, worker->table->label(worker, ids));
}

static int64_t resolve_host_lane(void *user, const int64_t *ids)
{
    const struct nsys_worker *worker = user;

    return nsys_host_lane(worker->reader, ids[0],
                          worker->table->kind == GS_RANGE ? gs_or(ids[1], 0) : GS_NONE);
}

/* Some exports say device 0 for the syncs of every GPU; the context tells the real one. */
static bool correct_device(const struct nsys_reader *reader, struct gs_place *place)
{
    int64_t device =
        gs_tuple_map_get(&reader->work_devices, (int64_t[]){ place->process, place->context });

    if (place->device != 0 || device == GS_NONE || device == 0)
        return false;
    place->device = device;
    return true;
}

static struct gs_place gpu_place(const int64_t *ids)
{
    struct gs_place place = gs_place_in(GS_NONE);

    place.global_id = ids[0];
    place.device = ids[1];
    place.context = ids[2];
    place.stream = ids[3] == NSYS_NO_ID ? GS_NONE : gs_or(ids[3], 0);
    return place;
}

static int64_t resolve_gpu_lane(void *user, const int64_t *ids)
{
    const struct nsys_worker *worker = user;
    struct gs_place place = gpu_place(ids);

    if (place.global_id == GS_NONE)
        return LANE_OWNERLESS;
    place.process = nsys_process(worker->reader, place.global_id);

    bool corrected = correct_device(worker->reader, &place);

    return gs_builder_lane(worker->reader->builder, place) << LANE_FLAG_BITS |
           (corrected ? LANE_CORRECTED : 0);
}

static int adopt_row(struct nsys_worker *worker, const int64_t *const *ids, size_t i,
                     struct gs_error *err)
{
    const int64_t *const *columns = worker->rows.columns;
    struct gs_place place = gpu_place((int64_t[]){ GS_NONE, ids[1][i], ids[2][i], ids[3][i] });

    if (nsys_guess_process(worker->reader, &place, columns[GS_COL_CORRELATION][i],
                           columns[GS_COL_START][i], &place.process, err))
        return -1;
    gs_tally_add(worker->tally,
                 place.process == GS_NONE ? GS_NOTE_PROCESS_UNKNOWN : GS_NOTE_PROCESS_GUESSED,
                 worker->table->kind, columns[GS_COL_ROW][i], 1);
    if (place.process == GS_NONE)
        place.process = nsys_process(worker->reader, GS_NONE);
    worker->lane[i] = gs_builder_lane(worker->reader->builder, place);
    return 0;
}

static int find_lanes(struct nsys_worker *worker, const int64_t *const *ids, struct gs_error *err)
{
    enum gs_kind kind = worker->table->kind;
    bool on_gpu = GS_KIND(kind) & GS_DEVICE_KINDS;

    if (!gs_memo_translate(&worker->lanes, ids, worker->rows.count,
                           on_gpu ? resolve_gpu_lane : resolve_host_lane, worker, worker->lane))
        return gs_fail_memory(err);
    for (size_t i = 0; on_gpu && i < worker->rows.count; i++) {
        int64_t flagged = worker->lane[i];

        worker->lane[i] >>= LANE_FLAG_BITS;
        if (GS_UNLIKELY(flagged & LANE_CORRECTED))
            gs_tally_add(worker->tally, GS_NOTE_SYNC_DEVICE_CORRECTED, kind,
                         worker->rows.columns[GS_COL_ROW][i], 1);
        if (GS_UNLIKELY(flagged & LANE_OWNERLESS) && adopt_row(worker, ids, i, err))
            return -1;
    }
    return 0;
}

static int read_batch(void *user, size_t worker_index, const struct gs_batch *batch,
                      struct gs_error *err)
{
    const struct job *job = user;
    const struct nsys_table *table = job->table;
    struct nsys_worker *worker = &job->workers[worker_index];
    const int64_t *lane_ids[LANE_IDS];

    worker->rows =
        (struct gs_rows){ batch->count,
                          {
                              [GS_COL_START] = batch->columns[job->start].integers,
                              [GS_COL_LABEL] = worker->label,
                              [GS_COL_LANE] = worker->lane,
                              [GS_COL_ROW] = batch->row_numbers,
                              [GS_COL_CORRELATION] = batch->columns[job->correlation].integers,
                          } };
    worker->ends = batch->columns[job->end].integers;
    worker->texts = table->text_column ? batch->columns[job->text].texts : NULL;
    for (size_t i = 0; i < job->lane_id_count; i++)
        lane_ids[i] = batch->columns[job->first_lane_id + i].integers;
    for (size_t i = 0; i < job->label_id_count; i++)
        worker->label_ids[i] = batch->columns[job->first_label_id + i].integers;
    for (size_t i = job->first_copied; i < job->column_count; i++)
        worker->rows.columns[table->copied[i - job->first_copied].column] =
            batch->columns[i].integers;

    if (find_lanes(worker, lane_ids, err))
        return -1;
    if (table->adjust)
        table->adjust(worker);
    if (!gs_memo_translate(&worker->labels, worker->label_ids, batch->count, resolve_label, worker,
                           worker->label))
        return gs_fail_memory(err);
    return gs_builder_add(job->reader->builder, worker_index, table->kind, &worker->rows,
                          worker->ends, err);
}

static int end_piece(void *user, size_t worker, struct gs_error *err)
{
    return gs_builder_end_run(((const struct job *)user)->reader->builder, worker, err);
}

static size_t want(struct job *job, const char *name, enum gs_value_type type)
{
    job->columns[job->column_count] = (struct gs_scan_column){ name, type };
    return job->column_count++;
}

static size_t want_all(struct job *job, const char *const *names, size_t most)
{
    size_t count = 0;

    for (; count < most && names[count]; count++)
        want(job, names[count], GS_VALUE_INTEGER);
    return count;
}

static void plan_columns(struct job *job)
{
    static const char *const gpu_ids[LANE_IDS] = { "globalPid", "deviceId", "contextId",
                                                   "streamId" };
    static const char *const host_ids[] = { "globalTid", "domainId" };
    const struct nsys_table *table = job->table;

    job->start = want(job, table->time_column ? table->time_column : "start", GS_VALUE_INTEGER);
    job->end = table->time_column ? job->start : want(job, "end", GS_VALUE_INTEGER);
    job->correlation = want(job, "correlationId", GS_VALUE_INTEGER);
    if (table->text_column)
        job->text = want(job, table->text_column, GS_VALUE_TEXT);
    job->first_lane_id = job->column_count;
    job->lane_id_count = GS_KIND(table->kind) & GS_DEVICE_KINDS
                             ? want_all(job, gpu_ids, LANE_IDS)
                             : want_all(job, host_ids, table->kind == GS_RANGE ? 2 : 1);
    job->first_label_id = job->column_count;
    job->label_id_count = want_all(job, table->label_columns, NSYS_LABEL_IDS);
    job->first_copied = job->column_count;
    for (size_t i = 0; i < NSYS_COPIED_COLUMNS && table->copied[i].name; i++)
        want(job, table->copied[i].name, GS_VALUE_INTEGER);
}

int nsys_read_table(struct nsys_reader *reader, const struct nsys_table *table,
                    struct gs_error *err)
{
    if (!gs_database_has_table(reader->db, table->name))
        return 0;

    struct job job = { reader, table, gs_worker_array(reader->context, sizeof(*job.workers)) };
    char stage[96];

    if (!job.workers)
        return gs_fail_memory(err);
    plan_columns(&job);
    for (size_t i = 0; i < reader->context->threads; i++) {
        struct nsys_worker *worker = &job.workers[i];

        worker->reader = reader;
        worker->table = table;
        worker->tally = gs_builder_tally(reader->builder, i);
        worker->labels.keys.width = job.label_id_count;
        worker->lanes.keys.width = job.lane_id_count;
        worker->finder = gs_call_finder_on(&reader->sync_calls);
    }
    snprintf(stage, sizeof(stage), "Importing %s events", gs_kinds[table->kind].name);
    gs_builder_facts(reader->builder)->capabilities |= INT64_C(1) << table->capability;
    gs_builder_name_table(reader->builder, table->kind, table->name);

    struct gs_scan scan = { table->name, job.columns, job.column_count, stage, read_batch,
                            end_piece,   &job };
    int rc = nsys_scan(reader, &scan, table->kind, err);

    for (size_t i = 0; i < reader->context->threads; i++) {
        gs_tuple_map_free(&job.workers[i].labels);
        gs_tuple_map_free(&job.workers[i].lanes);
        gs_string_memo_free(&job.workers[i].strings);
    }
    free(job.workers);
    return rc;
}
