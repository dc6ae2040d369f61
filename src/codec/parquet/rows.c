#include "codec/parquet/rows.h"

#include <inttypes.h>
#include <math.h>

#include "codec/parquet/column.h"
#include "codec/parquet/convert.h"

struct worker {
    GS_WORKER_ALIGNED struct gs_parquet_decompressor decompressor;
    struct gs_parquet_column *columns; /* one for each of the scan's, from the first piece on */
    struct gs_batch batch;
    int64_t row_numbers[GS_BATCH_ROWS];
    struct gs_scan_losses losses;
};

struct job {
    const struct gs_parquet_file *file;
    const struct gs_parquet_footer *footer;
    const struct gs_scan *scan;
    const struct gs_parquet_field *fields[GS_SCAN_MAX_COLUMNS]; /* NULL where the table has none */
    struct worker *workers;
};

static int prepare_worker(const struct job *job, struct worker *worker, struct gs_error *err)
{
    worker->columns = calloc(gs_max_size(job->scan->column_count, 1), sizeof(*worker->columns));
    if (!worker->columns)
        return gs_fail_memory(err);
    worker->batch.row_numbers = worker->row_numbers;
    for (size_t i = 0; i < job->scan->column_count; i++) {
        union gs_parquet_values *values = &worker->columns[i].values;
        enum gs_value_type type = job->scan->columns[i].type;

        gs_parquet_set_missing(type, values, GS_BATCH_ROWS);
        if (type == GS_VALUE_INTEGER)
            worker->batch.columns[i].integers = values->integers;
        else if (type == GS_VALUE_REAL)
            worker->batch.columns[i].reals = values->reals;
        else
            worker->batch.columns[i].texts = values->texts;
    }
    return 0;
}

/* Reads the rows from `row` to *end, which it chooses: a batch stays within one page of each
 * column, so that texts need no copy. After GS_PARQUET_DAMAGED, those rows are lost. */
static int read_batch(const struct job *job, struct worker *worker, int64_t row, int64_t *end,
                      struct gs_error *err)
{
    const struct gs_scan *scan = job->scan;
    uint64_t mistyped = 0;

    for (size_t i = 0; i < scan->column_count; i++) {
        if (job->fields[i])
            *end = gs_min(*end, gs_parquet_column_seek(&worker->columns[i], row));
    }
    worker->batch.count = (size_t)(*end - row);
    for (size_t i = 0; i < scan->column_count; i++) {
        struct gs_parquet_column *column = &worker->columns[i];
        int rc = job->fields[i] ? gs_parquet_column_read(column, row, worker->batch.count,
                                                         scan->columns[i].type, err)
                                : 0;

        if (rc) {
            *end = column->page_end;
            return rc;
        }
        mistyped += column->mistyped;
    }
    worker->losses.mistyped_values += mistyped;
    return 0;
}

static int deliver_rows(const struct job *job, const struct gs_parquet_row_group *group,
                        size_t worker_index, struct gs_error *err)
{
    struct worker *worker = &job->workers[worker_index];

    for (int64_t row = 0, end; row < group->rows; row = end) {
        end = gs_min(row + GS_BATCH_ROWS, group->rows);

        int rc = read_batch(job, worker, row, &end, err);
        int64_t first_number = group->first_row + row + 1;

        if (rc < 0)
            return -1;
        if (rc == GS_PARQUET_DAMAGED) {
            worker->losses.damaged_places++;
            continue;
        }
        for (int64_t i = 0; i < end - row; i++)
            worker->row_numbers[i] = first_number + i;
        if (job->scan->batch(job->scan->user, worker_index, &worker->batch, err))
            return -1;
    }
    return 0;
}

static int scan_group(void *user, size_t task, size_t worker_index, struct gs_error *err)
{
    const struct job *job = user;
    const struct gs_scan *scan = job->scan;
    struct worker *worker = &job->workers[worker_index];
    const struct gs_parquet_row_group *group = &job->footer->groups.items[task];
    struct gs_parquet_source source = { job->file, job->footer, group, &worker->decompressor };

    if (group->rows == 0)
        return 0;
    if (!worker->columns && prepare_worker(job, worker, err))
        return -1;
    for (size_t i = 0; i < scan->column_count; i++) {
        if (job->fields[i] &&
            gs_parquet_column_start(&worker->columns[i], &source, job->fields[i], err))
            return -1;
    }
    if (deliver_rows(job, group, worker_index, err))
        return -1;
    return scan->piece_done ? scan->piece_done(scan->user, worker_index, err) : 0;
}

static void finish_worker(struct worker *worker, struct gs_scan *scan)
{
    scan->losses.damaged_places += worker->losses.damaged_places;
    scan->losses.mistyped_values += worker->losses.mistyped_values;
    for (size_t i = 0; worker->columns && i < scan->column_count; i++)
        gs_parquet_column_free(&worker->columns[i]);
    free(worker->columns);
    gs_parquet_decompressor_free(&worker->decompressor);
}

int gs_parquet_scan(const struct gs_parquet_file *file, const struct gs_parquet_footer *footer,
                    const struct gs_context *context, struct gs_scan *scan, struct gs_error *err)
{
    struct job job = { file, footer, scan };

    if (scan->column_count > GS_SCAN_MAX_COLUMNS)
        return gs_fail(err, "internal", "a scan of %s asks for too many columns", file->path);
    for (size_t i = 0; i < scan->column_count; i++)
        job.fields[i] = gs_parquet_find_field(footer, scan->columns[i].name);
    job.workers = gs_worker_array(context, sizeof(*job.workers));
    if (!job.workers)
        return gs_fail_memory(err);

    int rc = gs_parallel_for(context, scan->stage, footer->groups.count, scan_group, &job, err);

    for (size_t i = 0; i < context->threads; i++)
        finish_worker(&job.workers[i], scan);
    free(job.workers);
    return rc;
}

static const struct gs_parquet_row_group *find_group(const struct gs_parquet_footer *footer,
                                                     int64_t row_number)
{
    for (size_t i = 0; i < footer->groups.count; i++) {
        const struct gs_parquet_row_group *group = &footer->groups.items[i];

        if (row_number > group->first_row && row_number - group->first_row <= group->rows)
            return group;
    }
    return NULL;
}

/* Adds the first value that the column has read, unless it is missing. */
static void add_cell(const struct gs_parquet_column *column, struct gs_arena *arena,
                     struct gs_cell *cells, size_t *count)
{
    const struct gs_parquet_field *field = column->decoder.field;
    const union gs_parquet_values *values = &column->values;
    struct gs_cell cell = { .type = gs_parquet_value_type(field) };

    if (column->nulls || column->mistyped ||
        (cell.type == GS_VALUE_REAL && isnan(values->reals[0])))
        return;
    cell.column = gs_arena_text(arena, field->name);
    if (cell.type == GS_VALUE_INTEGER) {
        cell.integer = values->integers[0];
    } else if (cell.type == GS_VALUE_REAL) {
        cell.real = values->reals[0];
    } else {
        cell.bytes.size = values->texts[0].size;
        cell.bytes.data = gs_arena_copy(arena, values->texts[0].data, cell.bytes.size);
    }
    cells[(*count)++] = cell;
}

static int read_cells(const struct gs_parquet_source *source, int64_t row, struct gs_arena *arena,
                      struct gs_cell *cells, size_t *count, struct gs_error *err)
{
    struct gs_parquet_column column = { 0 };
    int rc = 0;

    for (size_t i = 0; !rc && i < source->footer->fields.count; i++) {
        const struct gs_parquet_field *field = &source->footer->fields.items[i];

        rc = gs_parquet_column_start(&column, source, field, err);
        if (rc)
            break;
        gs_parquet_column_seek(&column, row);
        rc = gs_parquet_column_read(&column, row, 1, gs_parquet_value_type(field), err);
        if (!rc)
            add_cell(&column, arena, cells, count);
    }
    gs_parquet_column_free(&column);
    return rc;
}

int gs_parquet_read_row(const struct gs_parquet_file *file, const struct gs_parquet_footer *footer,
                        int64_t row_number, struct gs_arena *arena, struct gs_cell **cells,
                        size_t *count, struct gs_error *err)
{
    struct gs_parquet_decompressor decompressor = { 0 };
    struct gs_parquet_source source = { file, footer, find_group(footer, row_number),
                                        &decompressor };
    size_t found = 0;

    if (!source.group || footer->fields.count == 0)
        return 0;

    struct gs_cell *row = gs_arena_new(arena, struct gs_cell, footer->fields.count);

    if (!row)
        return gs_fail_memory(err);

    int rc = read_cells(&source, row_number - 1 - source.group->first_row, arena, row, &found, err);

    gs_parquet_decompressor_free(&decompressor);
    if (rc == GS_PARQUET_DAMAGED) {
        gs_error_set(err, 0, "input.damaged", "row %" PRId64 " of %s is damaged", row_number,
                     file->path);
        return gs_hint(err, "Copy or export the file again.");
    }
    if (rc || arena->failed)
        return rc ? rc : gs_fail_memory(err);
    *cells = row;
    *count = found;
    return 0;
}
