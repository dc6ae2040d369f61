/* Workers take turns to read a piece, then split and deliver its rows side by side. */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

#include "codec/csv/masks.h"
#include "codec/csv/reader.h"

enum {
    PIECE_BYTES = 4 << 20
};

struct worker {
    GS_WORKER_ALIGNED struct csv_piece piece;
    GS_VECTOR(struct gs_slice) fields;
    GS_VECTOR(char) scratch;
    struct gs_csv_losses losses;
    size_t longest_last_field;
    bool has_fitting_row;
};

struct run {
    struct gs_csv *csv;
    const struct gs_context *context;
    struct gs_csv_scan *scan;
    size_t free_column;
    struct worker *workers;
    pthread_mutex_t lock; /* of the reader, and of what follows */
    int64_t piece_count, failed_piece;
    struct gs_error *err;
};

static void count_misfit(const struct csv_dialect *dialect, struct gs_csv_losses *losses,
                         int64_t line, size_t count)
{
    size_t width = count == dialect->layout.width ? dialect->header.count : dialect->layout.width;

    if (losses->misfits++)
        return;
    losses->misfit_line = line;
    if (count)
        snprintf(losses->misfit_reason, sizeof(losses->misfit_reason),
                 "line %" PRId64 " has %zu field%s, but the header has %zu", line, count,
                 count == 1 ? "" : "s", width);
    else
        snprintf(losses->misfit_reason, sizeof(losses->misfit_reason),
                 "line %" PRId64 " has a stray or unclosed quote", line);
}

/* Fills the worker's fields, and returns their count as csv_split does. */
static size_t split(const struct run *run, struct worker *worker, struct csv_extent extent)
{
    const struct csv_layout *layout = &run->csv->dialect.layout;
    struct gs_slice record = { worker->piece.text.data + extent.offset, extent.size };
    size_t count = csv_split(record, layout, worker->scratch.items, worker->fields.items);

    if (run->scan->least_fields && count >= run->scan->least_fields) {
        while (count < layout->width)
            worker->fields.items[count++] = (struct gs_slice){ 0 };
    }
    if (count || run->free_column == GS_CSV_NO_COLUMN ||
        !csv_split_around(record, layout, run->free_column, worker->scratch.items,
                          worker->fields.items))
        return count;
    worker->losses.repaired_quotes++;
    return layout->width;
}

/* Columns beyond the header's names must be empty. */
static bool fits(const struct csv_dialect *dialect, const struct gs_slice *fields, size_t count)
{
    if (count != dialect->layout.width)
        return false;
    for (size_t column = dialect->header.count; column < count; column++) {
        if (gs_csv_trimmed(fields[column]).size)
            return false;
    }
    return true;
}

static struct gs_csv_row row_at(const struct run *run, const struct worker *worker, size_t index)
{
    return (struct gs_csv_row){ &run->csv->dialect.header, worker->fields.items,
                                worker->piece.first_number + (int64_t)index,
                                worker->piece.rows.items[index].line };
}

static int deliver(const struct run *run, struct worker *worker, struct gs_csv_row row,
                   struct gs_error *err)
{
    worker->has_fitting_row = true;
    return run->scan->row(run->scan->user, (size_t)(worker - run->workers), &row, err);
}

static bool is_wanted(const struct run *run, const struct csv_piece *piece, size_t index)
{
    return !run->scan->only_row || run->scan->only_row == piece->first_number + (int64_t)index;
}

static int end_piece(const struct run *run, const struct worker *worker, struct gs_error *err)
{
    const struct gs_csv_scan *scan = run->scan;

    return scan->piece_done ? scan->piece_done(scan->user, (size_t)(worker - run->workers), err)
                            : 0;
}

static int deliver_piece(const struct run *run, struct worker *worker, struct gs_error *err)
{
    const struct csv_dialect *dialect = &run->csv->dialect;
    const struct csv_piece *piece = &worker->piece;
    size_t width = dialect->layout.width;

    if (!gs_vector_reserve(&worker->fields, width) ||
        !gs_vector_reserve(&worker->scratch, piece->longest + CSV_BLOCK))
        return gs_fail_memory(err);
    for (size_t i = 0; i < piece->rows.count - piece->is_unended; i++) {
        if (!is_wanted(run, piece, i))
            continue;

        size_t count = split(run, worker, piece->rows.items[i]);

        if (!fits(dialect, worker->fields.items, count)) {
            count_misfit(dialect, &worker->losses, piece->rows.items[i].line, count);
            continue;
        }
        worker->longest_last_field =
            gs_max_size(worker->longest_last_field, worker->fields.items[width - 1].size);
        if (deliver(run, worker, row_at(run, worker, i), err))
            return -1;
    }
    return end_piece(run, worker, err);
}

/* A last row without a line end is judged against all the others, so it comes after them. */
static int deliver_unended(const struct run *run, struct worker *worker, struct gs_error *err)
{
    const struct gs_csv *csv = run->csv;
    size_t index = worker->piece.rows.count - 1, width = csv->dialect.layout.width, longest = 0;
    struct csv_extent extent = worker->piece.rows.items[index];
    struct gs_csv_losses *losses = &run->scan->losses;
    struct gs_slice *last = &worker->fields.items[width - 1];

    if (!is_wanted(run, &worker->piece, index))
        return 0;
    for (size_t i = 0; i < run->context->threads; i++)
        longest = gs_max_size(longest, run->workers[i].longest_last_field);

    char final = worker->piece.text.data[extent.offset + extent.size - 1];
    size_t count = split(run, worker, extent);
    bool needs_last_field = longest || (csv->row_count == 1 && width == csv->dialect.header.count);

    if (losses->is_cut_off || count < width ||
        (run->scan->least_fields
             ? final != '"' && final != csv->dialect.layout.separator && !last->data
             : final == csv->dialect.layout.separator && needs_last_field)) {
        losses->is_cut_off = true;
        losses->cut_line = extent.line;
        return 0;
    }
    if (!fits(&csv->dialect, worker->fields.items, count)) {
        count_misfit(&csv->dialect, &worker->losses, extent.line, count);
        return 0;
    }

    struct gs_csv_row row = row_at(run, worker, index);

    row.is_unended = final != '"' && final != csv->dialect.layout.separator;
    losses->unended_line = row.is_unended ? extent.line : 0;
    if (row.is_unended && last->size < longest) {
        losses->doubtful_line = extent.line;
        row.withheld = *last;
        *last = (struct gs_slice){ 0 };
    }
    return deliver(run, worker, row, err) ? -1 : end_piece(run, worker, err);
}

static int read_piece(struct run *run, struct worker *worker, struct gs_error *err)
{
    const struct gs_csv_scan *scan = run->scan;
    const struct gs_byte_stream *stream = &run->csv->stream;

    if (run->context->cancelled && *run->context->cancelled)
        return gs_fail(err, "cancelled", "the work was cancelled");
    if (scan->stage)
        gs_progress(run->context, scan->stage, stream->file_offset, stream->file_size);
    return csv_read_piece(run->csv, scan->piece_bytes ? scan->piece_bytes : PIECE_BYTES,
                          &worker->piece, err);
}

static bool has_work(const struct run *run)
{
    int64_t only_row = run->scan->only_row;

    return !run->failed_piece && csv_has_more(run->csv) &&
           (!only_row || run->csv->row_count < only_row);
}

/* Failures go to the run, which keeps that of the earliest piece. */
static int work(void *user, size_t task, size_t worker_index, struct gs_error *err)
{
    struct run *run = user;
    struct worker *worker = &run->workers[worker_index];

    (void)task;
    pthread_mutex_lock(&run->lock);
    while (has_work(run)) {
        int64_t piece = ++run->piece_count;
        int rc = read_piece(run, worker, err);

        if (!rc) {
            pthread_mutex_unlock(&run->lock);
            rc = deliver_piece(run, worker, err);
            pthread_mutex_lock(&run->lock);
        }
        if (rc && (!run->failed_piece || piece < run->failed_piece)) {
            run->failed_piece = piece;
            *run->err = *err;
        }
    }
    pthread_mutex_unlock(&run->lock);
    return 0;
}

static void merge_losses(struct gs_csv_losses *into, const struct gs_csv_losses *from)
{
    if (from->misfits && (!into->misfits || from->misfit_line < into->misfit_line)) {
        into->misfit_line = from->misfit_line;
        memcpy(into->misfit_reason, from->misfit_reason, sizeof(into->misfit_reason));
    }
    into->misfits += from->misfits;
    into->repaired_quotes += from->repaired_quotes;
}

static int finish(const struct run *run, struct gs_error *err)
{
    struct gs_csv_losses *losses = &run->scan->losses;
    bool has_fitting_row = false;

    losses->is_cut_off = run->csv->stream.is_cut_off || run->csv->stream.is_damaged;
    for (struct worker *worker = run->workers; worker < run->workers + run->context->threads;
         worker++) {
        if (worker->piece.is_unended && deliver_unended(run, worker, err))
            return -1;
        merge_losses(losses, &worker->losses);
        has_fitting_row |= worker->has_fitting_row;
    }
    run->scan->last_number = run->csv->row_count;
    if (has_fitting_row || !losses->misfits || run->scan->only_row)
        return 0;
    gs_error_set(err, 0, "input.corrupt", "no row of %s fits its header: %s", run->csv->stream.path,
                 losses->misfit_reason);
    return gs_hint(err, "Make the header name exactly the fields that the rows have, or write the "
                        "file again.");
}

int gs_csv_scan(struct gs_csv *csv, const struct gs_context *context, struct gs_csv_scan *scan,
                struct gs_error *err)
{
    struct run run = {
        csv,
        context,
        scan,
        gs_csv_column(&csv->dialect.header, scan->free_text),
        gs_worker_array(context, sizeof(struct worker)),
        PTHREAD_MUTEX_INITIALIZER,
        .err = err,
    };

    scan->losses = (struct gs_csv_losses){ 0 };
    if (!run.workers)
        return gs_fail_memory(err);

    size_t tasks = csv->is_at_end ? 1 : context->threads;
    int rc = gs_parallel_for(context, NULL, tasks, work, &run, err) || run.failed_piece
                 ? -1
                 : finish(&run, err);

    for (size_t i = 0; i < context->threads; i++) {
        gs_buffer_free(&run.workers[i].piece.text);
        gs_vector_free(&run.workers[i].piece.rows);
        gs_vector_free(&run.workers[i].fields);
        gs_vector_free(&run.workers[i].scratch);
    }
    free(run.workers);
    pthread_mutex_destroy(&run.lock);
    return rc;
}
