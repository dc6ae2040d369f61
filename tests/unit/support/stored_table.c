#include "support/stored_table.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/testing.h"

const enum gs_column test_columns[TEST_COLUMN_COUNT] = {
    GS_COL_START, GS_COL_DURATION,    GS_COL_LANE,
    GS_COL_ROW,   GS_COL_CORRELATION, GS_COL_WORK_DURATION,
};

int64_t test_row_value(const struct test_row *row, enum gs_column column)
{
    switch (column) {
    case GS_COL_START:
        return row->start;
    case GS_COL_DURATION:
        return row->duration;
    case GS_COL_LANE:
        return row->lane;
    case GS_COL_ROW:
        return row->row;
    case GS_COL_CORRELATION:
        return row->correlation;
    case GS_COL_WORK_DURATION:
        return row->work_duration;
    default:
        return GS_NONE;
    }
}

static int compare_rows(const void *a, const void *b, void *order)
{
    const struct test_row *x = a, *y = b;

    if (x->start != y->start)
        return x->start < y->start ? -1 : 1;
    if (*(const enum gs_order *)order == GS_LONGEST_FIRST && x->duration != y->duration)
        return x->duration > y->duration ? -1 : 1;
    return gs_compare(x->row, y->row);
}

void test_sort_rows(struct test_row *rows, size_t count, enum gs_order order)
{
    qsort_r(rows, count, sizeof(*rows), compare_rows, &order);
}

struct feed {
    struct gs_table_writer *writer;
    struct gs_rows rows;
    struct test_plan plan;
};

static int feed_batch(const struct feed *feed, size_t worker, size_t batch, struct gs_error *err)
{
    size_t first = batch * feed->plan.batch_rows;
    struct gs_rows block = { gs_min_size(feed->plan.batch_rows, feed->rows.count - first) };

    if (feed->plan.order == GS_BY_BLOCK) {
        for (size_t i = 0; i < TEST_COLUMN_COUNT; i++)
            block.columns[test_columns[i]] = feed->rows.columns[test_columns[i]] + first;
        return gs_table_put_block(feed->writer, worker, batch, &block, err);
    }
    if (gs_table_add(feed->writer, worker, &feed->rows, first, block.count, err))
        return -1;
    return feed->plan.ends_runs ? gs_table_end_run(feed->writer, worker, err) : 0;
}

/* The task is the writer's worker, so each gets the same rows whichever thread runs it. */
static int feed_worker(void *user, size_t task, size_t thread, struct gs_error *err)
{
    const struct feed *feed = user;

    (void)thread;
    for (size_t batch = task; batch * feed->plan.batch_rows < feed->rows.count;
         batch += feed->plan.workers) {
        if (feed_batch(feed, task, batch, err))
            return -1;
    }
    return 0;
}

static void write_table(struct gs_part_writer *part, const struct test_row *rows, size_t count,
                        struct test_plan plan)
{
    struct gs_context context = { plan.workers };
    struct feed feed = { .rows.count = count, .plan = plan };
    int64_t *values = malloc((count * TEST_COLUMN_COUNT + 1) * sizeof(*values));
    /* An ordered table also stores a column that it is never given. */
    uint64_t columns = plan.order == GS_BY_BLOCK ? 0 : GS_COLUMN(BYTES);
    struct gs_table view;
    struct gs_error err;

    assert_non_null(values);
    for (size_t i = 0; i < TEST_COLUMN_COUNT; i++) {
        for (size_t row = 0; row < count; row++)
            values[i * count + row] = test_row_value(&rows[row], test_columns[i]);
        feed.rows.columns[test_columns[i]] = values + i * count;
        columns |= UINT64_C(1) << test_columns[i];
    }
    feed.writer = gs_table_writer_new(part, &context, columns, plan.order);
    assert_non_null(feed.writer);
    assert_int_equal(gs_parallel_for(&context, NULL, plan.workers, feed_worker, &feed, &err), 0);
    assert_int_equal(gs_table_finish(feed.writer, TEST_SECTION, &view, &err), 0);
    assert_int_equal(view.header.row_count, count);
    gs_table_writer_free(feed.writer);
    free(values);
}

struct test_store test_store_new(void)
{
    struct test_store store = { test_make_folder() };
    char *path = NULL;

    assert_true(asprintf(&path, "%s/part", store.folder) > 0);
    store.fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    assert_true(store.fd >= 0);
    free(path);
    return store;
}

struct test_store test_store_of(const struct test_row *rows, size_t count, struct test_plan plan)
{
    struct test_store store = test_store_new();
    struct gs_part_writer *writer = gs_part_writer_new(store.fd, store.folder);
    struct gs_error err;

    assert_non_null(writer);
    write_table(writer, rows, count, plan);
    assert_int_equal(gs_part_finish(writer, TEST_IDENTITY, &err), 0);
    gs_part_writer_free(writer);
    store.part = gs_part_map(store.fd, TEST_IDENTITY);
    assert_non_null(store.part);
    store.table = gs_table_open(store.part, TEST_SECTION);
    return store;
}

void test_store_free(struct test_store *store)
{
    gs_part_unmap(store->part);
    close(store->fd);
    test_remove_folder(store->folder);
}

int64_t *test_positions(const struct gs_table *table)
{
    int64_t *positions = calloc(table->header.row_count + 1, sizeof(*positions));
    size_t count = 0;

    assert_non_null(positions);
    for (size_t block = 0; block < table->header.block_count; block++) {
        size_t rows = gs_table_block_rows(table, block);

        assert_in_range(rows, 1, gs_min_size(GS_BLOCK_ROWS, table->header.row_count - count));
        for (size_t i = 0; i < rows; i++)
            positions[count++] = gs_position(block, i);
    }
    assert_int_equal(count, table->header.row_count);
    return positions;
}
