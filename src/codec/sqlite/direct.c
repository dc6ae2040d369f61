#include "codec/sqlite/direct.h"

#include "codec/sqlite/short_rows.h"

enum {
    PIECE_BYTES = 8 << 20,
    /* With a batch, this stays in the second-level cache. It holds a page of any size. */
    READ_BYTES = 128 << 10,
    /* Tables that were written in turn have their pages mixed. Copying a few pages of another table
     * costs less than a further system call. */
    MOST_BYTES_READ_OVER = 8 << 10,
    /* A smaller table is read before the vector path could be set up. */
    LEAST_LEAVES_FOR_VECTORS = 8,
};

struct worker {
    GS_WORKER_ALIGNED struct gs_sqlite_batch out;
    uint8_t *pages;
    struct gs_sqlite_field *fields;
    struct gs_sqlite_short_rows *short_rows; /* may be NULL */
};

struct job {
    const struct gs_sqlite_table *table;
    const struct gs_scan *scan;
    struct gs_sqlite_selection selection;
    bool borrows_pages; /* a batch points into the pages, and must go out before they do */
    struct gs_sqlite_leaves leaves;
    size_t piece_leaves;
    size_t buffer_pages;
    struct worker *workers;
};

static void select_columns(struct job *job)
{
    struct gs_sqlite_selection *selection = &job->selection;

    for (size_t i = 0; i < job->scan->column_count; i++) {
        const struct gs_scan_column *wanted = &job->scan->columns[i];
        const struct gs_sqlite_column *column = gs_sqlite_find_column(job->table, wanted->name);

        if (!column)
            continue;

        size_t field = (size_t)(column - job->table->columns);

        selection->picks[selection->pick_count++] =
            (struct gs_sqlite_pick){ i, field, wanted->type, column };
        selection->field_count = gs_max_size(selection->field_count, field + 1);
        job->borrows_pages |= wanted->type == GS_VALUE_TEXT || wanted->type == GS_VALUE_BLOB;
    }
}

static int start_worker(struct job *job, size_t number, struct gs_error *err)
{
    struct worker *worker = &job->workers[number];
    size_t size = job->buffer_pages * job->selection.source->page_size + GS_SQLITE_PADDING;

    worker->pages = aligned_alloc(GS_SQLITE_PADDING, size);
    worker->fields = calloc(job->selection.field_count + 1, sizeof(*worker->fields));
    if (!worker->pages || !worker->fields)
        return gs_fail_memory(err);
    memset(worker->pages, 0, size);
    if (gs_sqlite_batch_start(&worker->out, job->scan, number, err))
        return -1;
    for (size_t i = 0; i < job->scan->column_count; i++) {
        if (!gs_sqlite_find_column(job->table, job->scan->columns[i].name))
            gs_sqlite_batch_blank(&worker->out, i);
    }
    if (job->leaves.list.count < LEAST_LEAVES_FOR_VECTORS)
        return 0;
    return gs_sqlite_short_rows_new(&job->selection, &worker->out, &worker->short_rows, err);
}

static void finish_worker(struct worker *worker, struct gs_scan_losses *losses)
{
    gs_sqlite_batch_finish(&worker->out, losses);
    free(worker->pages);
    free(worker->fields);
    free(worker->short_rows);
}

static int scan_leaf(const struct job *job, struct worker *worker, size_t index,
                     const uint8_t *data, size_t size, struct gs_error *err)
{
    const struct gs_sqlite_leaf *leaf = &job->leaves.list.items[index];
    struct gs_sqlite_cursor cursor = {
        .least = index > 0 ? leaf[-1].last_rowid + 1 : INT64_MIN,
        .most = leaf->last_rowid,
    };
    uint64_t damaged_before = worker->out.losses.damaged_places;

    /* Only a root may be empty. */
    if (!gs_sqlite_parse_page(job->selection.source, leaf->page, data, size, GS_SQLITE_LEAF,
                              &cursor.page) ||
        (cursor.page.cell_count == 0 && leaf->page != job->table->root_page)) {
        worker->out.losses.damaged_places++;
        return 0;
    }
    while (cursor.cell < cursor.page.cell_count) {
        bool taken = worker->short_rows && gs_sqlite_take_short_rows(worker->short_rows, &cursor);

        if (!taken &&
            gs_sqlite_take_row(&job->selection, &cursor, worker->fields, &worker->out, err))
            return -1;
        if (gs_sqlite_batch_is_full(&worker->out) && gs_sqlite_batch_flush(&worker->out, err))
            return -1;
    }
    if (worker->out.losses.damaged_places == damaged_before &&
        !gs_sqlite_page_adds_up(&cursor.page, cursor.cell_bytes))
        worker->out.losses.damaged_places++;
    return 0;
}

/* The end of the leaves from `first` on that one read of at most `room` pages should cover. */
static size_t end_of_read(const struct job *job, size_t first, size_t end, size_t room)
{
    const struct gs_sqlite_leaf *leaves = job->leaves.list.items;
    size_t longest_step = 1 + MOST_BYTES_READ_OVER / job->selection.source->page_size;
    size_t at = first + 1;

    while (at < end && leaves[at].page > leaves[at - 1].page &&
           leaves[at].page - leaves[at - 1].page <= longest_step &&
           leaves[at].page - leaves[first].page < room)
        at++;
    return at;
}

/* Scans leaves from `*next` on until the buffer is full. */
static int scan_buffer(const struct job *job, struct worker *worker, size_t *next, size_t end,
                       struct gs_error *err)
{
    const struct gs_sqlite_source *source = job->selection.source;
    const struct gs_sqlite_leaf *leaves = job->leaves.list.items;
    size_t page_size = source->page_size;

    for (size_t used = 0; used < job->buffer_pages && *next < end;) {
        size_t last = end_of_read(job, *next, end, job->buffer_pages - used) - 1, got;
        uint32_t first_page = leaves[*next].page;
        size_t pages = leaves[last].page - first_page + 1;
        uint8_t *data = worker->pages + used * page_size;

        if (gs_sqlite_source_read(source, first_page, data, pages * page_size, &got, err))
            return -1;
        for (; *next <= last; ++*next) {
            size_t offset = (leaves[*next].page - first_page) * page_size;
            size_t size = got > offset ? gs_min_size(got - offset, page_size) : 0;

            if (scan_leaf(job, worker, *next, data + offset, size, err))
                return -1;
        }
        used += pages;
    }
    return job->borrows_pages ? gs_sqlite_batch_flush(&worker->out, err) : 0;
}

static int scan_piece(void *user, size_t piece, size_t number, struct gs_error *err)
{
    struct job *job = user;
    struct worker *worker = &job->workers[number];
    size_t first = piece * job->piece_leaves;
    size_t end = gs_min_size(first + job->piece_leaves, job->leaves.list.count);

    if (!worker->pages && start_worker(job, number, err))
        return -1;
    for (size_t at = first; at < end;) {
        if (scan_buffer(job, worker, &at, end, err))
            return -1;
    }
    return gs_sqlite_batch_end_piece(&worker->out, err);
}

static int scan_pieces(struct job *job, const struct gs_context *context,
                       struct gs_scan_losses *losses, struct gs_error *err)
{
    size_t page_size = job->selection.source->page_size, leaves = job->leaves.list.count;

    job->piece_leaves = PIECE_BYTES / page_size;
    job->buffer_pages = gs_min_size(READ_BYTES / page_size, leaves);
    job->workers = gs_worker_array(context, sizeof(*job->workers));
    if (!job->workers)
        return gs_fail_memory(err);

    size_t pieces = (leaves + job->piece_leaves - 1) / job->piece_leaves;
    int rc = gs_parallel_for(context, job->scan->stage, pieces, scan_piece, job, err);

    for (size_t i = 0; i < context->threads; i++)
        finish_worker(&job->workers[i], losses);
    free(job->workers);
    return rc;
}

int gs_sqlite_direct_scan(const struct gs_sqlite_source *source,
                          const struct gs_sqlite_table *table, const struct gs_context *context,
                          struct gs_scan *scan, struct gs_error *err)
{
    struct job job = { .table = table, .scan = scan, .selection.source = source };
    int rc =
        gs_sqlite_find_leaves(source, table->root_page, INT64_MIN, INT64_MAX, &job.leaves, err);

    select_columns(&job);
    scan->losses.damaged_places += job.leaves.damaged_places;
    if (rc == 0)
        rc = scan_pieces(&job, context, &scan->losses, err);
    gs_vector_free(&job.leaves.list);
    return rc;
}

static int read_row_in_leaf(const struct gs_sqlite_source *source,
                            const struct gs_sqlite_table *table, uint32_t leaf, int64_t rowid,
                            struct gs_sqlite_cells *cells, struct gs_error *err)
{
    uint8_t *data = calloc(1, source->page_size + GS_SQLITE_PADDING);
    struct gs_sqlite_page page;
    struct gs_sqlite_row row;
    size_t got;

    if (!data)
        return gs_fail_memory(err);

    int rc = gs_sqlite_source_read(source, leaf, data, source->page_size, &got, err);

    if (rc == 0 && gs_sqlite_parse_page(source, leaf, data, got, GS_SQLITE_LEAF, &page)) {
        /* Cell by cell, because damage would mislead a binary search. */
        for (size_t i = 0; i < page.cell_count && cells->count == 0 && rc == 0; i++) {
            if (gs_sqlite_leaf_row(&page, i, &row) && row.rowid == rowid)
                rc = gs_sqlite_row_cells(source, table, &row, cells, err);
        }
    }
    free(data);
    return rc;
}

int gs_sqlite_direct_row(const struct gs_sqlite_source *source, const struct gs_sqlite_table *table,
                         int64_t rowid, struct gs_sqlite_cells *cells, struct gs_error *err)
{
    struct gs_sqlite_leaves leaves = { 0 };
    int rc = gs_sqlite_find_leaves(source, table->root_page, rowid, rowid, &leaves, err);

    if (rc == 0 && leaves.list.count > 0)
        rc = read_row_in_leaf(source, table, leaves.list.items[0].page, rowid, cells, err);
    gs_vector_free(&leaves.list);
    return rc;
}
