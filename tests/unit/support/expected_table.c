#include "support/expected_table.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/testing.h"

size_t expected_add_column(struct expected_table *table, const char *name, enum gs_value_type type)
{
    size_t column = table->column_count++;
    struct gs_arena *arena = &table->arena;

    assert_true(column < EXPECTED_MAX_COLUMNS);
    table->columns[column] = (struct gs_scan_column){ gs_arena_text(arena, name), type };
    table->values[column].integers = gs_arena_new(arena, int64_t, table->rows + 1);
    table->values[column].reals = gs_arena_new(arena, double, table->rows + 1);
    table->values[column].texts = gs_arena_new(arena, struct gs_slice, table->rows + 1);
    assert_false(arena->failed);
    for (size_t row = 0; row < table->rows; row++) {
        table->values[column].integers[row] = GS_NONE;
        table->values[column].reals[row] = NAN;
    }
    return column;
}

static void take_value(struct expected_table *table, sqlite3_stmt *query, int column, size_t row)
{
    int type = sqlite3_column_type(query, column);

    if (type == SQLITE_INTEGER) {
        table->values[column].integers[row] = sqlite3_column_int64(query, column);
    } else if (type == SQLITE_FLOAT) {
        table->columns[column].type = GS_VALUE_REAL;
        table->values[column].reals[row] = sqlite3_column_double(query, column);
    } else if (type != SQLITE_NULL) {
        const char *data = sqlite3_column_blob(query, column);
        size_t size = (size_t)sqlite3_column_bytes(query, column);

        table->columns[column].type = type == SQLITE_TEXT ? GS_VALUE_TEXT : GS_VALUE_BLOB;
        table->values[column].texts[row] =
            (struct gs_slice){ gs_arena_copy(&table->arena, size ? data : "", size), size };
    }
}

void expected_from_query(struct expected_table *table, sqlite3 *db, const char *query)
{
    sqlite3_stmt *statement;

    *table = (struct expected_table){ 0 };
    assert_int_equal(sqlite3_prepare_v2(db, query, -1, &statement, NULL), SQLITE_OK);
    while (sqlite3_step(statement) == SQLITE_ROW)
        table->rows++;
    assert_int_equal(sqlite3_reset(statement), SQLITE_OK);
    for (int column = 0; column < sqlite3_column_count(statement); column++)
        expected_add_column(table, sqlite3_column_name(statement, column), GS_VALUE_INTEGER);
    for (size_t row = 0; sqlite3_step(statement) == SQLITE_ROW; row++) {
        for (int column = 0; column < sqlite3_column_count(statement); column++)
            take_value(table, statement, column, row);
    }
    sqlite3_finalize(statement);
}

static void write_rows(const struct expected_table *table, struct gs_parquet_writer *writer,
                       size_t first, size_t count)
{
    union gs_parquet_input inputs[EXPECTED_MAX_COLUMNS];
    struct gs_error err;

    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].type == GS_VALUE_INTEGER)
            inputs[i].integers = table->values[i].integers + first;
        else if (table->columns[i].type == GS_VALUE_REAL)
            inputs[i].reals = table->values[i].reals + first;
        else
            inputs[i].texts = table->values[i].texts + first;
    }
    assert_int_equal(gs_parquet_writer_add(writer, inputs, count, &err), 0);
}

struct gs_parquet_written expected_write(const struct expected_table *table, const char *folder,
                                         const char *name, size_t group_rows)
{
    struct gs_arena arena = { 0 };
    const char *path = gs_arena_printf(&arena, "%s/%s.parquet", folder, name);
    struct gs_parquet_layout layout = { path, table->columns, table->column_count, group_rows };
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    struct gs_parquet_writer *writer;
    struct gs_parquet_written written;
    struct gs_error err;
    uint64_t seed = table->rows;

    assert_true(fd >= 0);
    assert_int_equal(gs_parquet_writer_new(fd, &layout, &writer, &err), 0);
    for (size_t row = 0, count; row < table->rows; row += count) {
        count = gs_min_size(test_random(&seed) % 3000, table->rows - row);
        write_rows(table, writer, row, count);
    }
    assert_int_equal(gs_parquet_writer_finish(writer, &written, &err), 0);
    assert_int_equal(written.rows, table->rows);
    assert_int_equal(written.bytes, lseek(fd, 0, SEEK_END));
    gs_parquet_writer_free(writer);
    close(fd);
    gs_arena_free(&arena);
    return written;
}

static struct gs_cell expected_cell(const struct expected_table *table, size_t column, size_t row)
{
    return (struct gs_cell){ table->columns[column].name, table->columns[column].type,
                             table->values[column].integers[row], table->values[column].reals[row],
                             table->values[column].texts[row] };
}

static bool is_missing(struct gs_cell cell)
{
    if (cell.type == GS_VALUE_INTEGER)
        return cell.integer == GS_NONE;
    return cell.type == GS_VALUE_REAL ? isnan(cell.real) : !cell.bytes.data;
}

static bool is_same(struct gs_cell a, struct gs_cell b)
{
    if (is_missing(a) || is_missing(b))
        return is_missing(a) && is_missing(b);
    if (a.type != b.type)
        return false;
    if (a.type == GS_VALUE_INTEGER)
        return a.integer == b.integer;
    if (a.type == GS_VALUE_REAL)
        return a.real == b.real && !signbit(a.real) == !signbit(b.real);
    return a.bytes.size == b.bytes.size && memcmp(a.bytes.data, b.bytes.data, a.bytes.size) == 0;
}

struct comparison {
    const struct expected_table *table;
    size_t first_column;
    size_t column_count;
    atomic_bool *was_seen;
    int64_t last_row[GS_MAX_THREADS];
    atomic_size_t rows;
    atomic_size_t wrong_rows;
    atomic_size_t pieces;
};

static bool is_row_right(const struct comparison *comparison, const struct gs_batch *batch,
                         size_t at)
{
    size_t row = (size_t)batch->row_numbers[at] - 1;

    if (row >= comparison->table->rows || atomic_exchange(&comparison->was_seen[row], true))
        return false;
    for (size_t i = 0; i < comparison->column_count; i++) {
        struct gs_cell wanted = expected_cell(comparison->table, comparison->first_column + i, row);
        struct gs_cell got = { .type = wanted.type };

        if (got.type == GS_VALUE_INTEGER)
            got.integer = batch->columns[i].integers[at];
        else if (got.type == GS_VALUE_REAL)
            got.real = batch->columns[i].reals[at];
        else
            got.bytes = batch->columns[i].texts[at];
        if (!is_same(got, wanted))
            return false;
    }
    return true;
}

static int compare_batch(void *user, size_t worker, const struct gs_batch *batch,
                         struct gs_error *err)
{
    struct comparison *comparison = user;

    if (batch->count == 0 || batch->count > GS_BATCH_ROWS)
        return gs_fail(err, "test", "a batch has %zu rows", batch->count);
    comparison->rows += batch->count;
    for (size_t at = 0; at < batch->count; at++) {
        if (batch->row_numbers[at] <= comparison->last_row[worker] ||
            !is_row_right(comparison, batch, at))
            comparison->wrong_rows++;
        comparison->last_row[worker] = batch->row_numbers[at];
    }
    return 0;
}

static int count_piece(void *user, size_t worker, struct gs_error *err)
{
    (void)worker, (void)err;
    ((struct comparison *)user)->pieces++;
    return 0;
}

struct scan_outcome expected_scan(const struct expected_table *table, const char *folder,
                                  const char *name, size_t first_column, size_t threads)
{
    size_t count = gs_min_size(table->column_count - first_column, GS_SCAN_MAX_COLUMNS);
    struct comparison comparison = { table, first_column, count,
                                     calloc(table->rows + 1, sizeof(atomic_bool)) };
    struct gs_scan scan = { name,        table->columns + first_column,
                            count,       .batch = compare_batch,
                            count_piece, &comparison };
    struct gs_context context = { threads };
    struct scan_outcome outcome = { 0 };
    struct gs_database *db;

    assert_non_null(comparison.was_seen);
    assert_int_equal(gs_database_open_parquet(folder, &db, &outcome.err), 0);
    assert_true(gs_database_has_table(db, name));
    outcome.rc = gs_database_scan(db, &context, &scan, &outcome.err);
    outcome.rows = comparison.rows;
    outcome.wrong_rows = comparison.wrong_rows;
    outcome.pieces = comparison.pieces;
    outcome.losses = scan.losses;
    gs_database_close(db);
    free(comparison.was_seen);
    return outcome;
}

static void assert_row(const struct expected_table *table, struct gs_database *db, const char *name,
                       int64_t number)
{
    bool exists = number >= 1 && (size_t)number <= table->rows;
    struct gs_arena arena = { 0 };
    struct gs_error err;
    struct gs_cell *cells;
    size_t count, at = 0;

    assert_int_equal(gs_database_read_row(db, name, number, &arena, &cells, &count, &err), 0);
    for (size_t column = 0; exists && column < table->column_count; column++) {
        struct gs_cell wanted = expected_cell(table, column, (size_t)number - 1);

        if (is_missing(wanted))
            continue;
        if (at == count || strcmp(cells[at].column, wanted.column) != 0 ||
            !is_same(cells[at], wanted))
            fail_msg("%s: %s differs in row %lld", name, wanted.column, (long long)number);
        at++;
    }
    assert_int_equal(at, count);
    gs_arena_free(&arena);
}

static void assert_scan(const struct expected_table *table, const char *folder, const char *name,
                        size_t first_column, size_t threads)
{
    struct scan_outcome got = expected_scan(table, folder, name, first_column, threads);

    if (got.rc || got.rows != table->rows || got.wrong_rows || got.losses.damaged_places ||
        got.losses.mistyped_values)
        fail_msg("%s/%s: %zu of %zu rows, %zu wrong, %zu damaged, %zu mistyped. %s", folder, name,
                 got.rows, table->rows, got.wrong_rows, (size_t)got.losses.damaged_places,
                 (size_t)got.losses.mistyped_values, got.err.message);
}

void expected_assert_equal(const struct expected_table *table, const char *folder, const char *name)
{
    int64_t rows = (int64_t)table->rows;
    const int64_t edges[] = { INT64_MIN, 0, 1, rows, rows + 1, INT64_MAX };
    uint64_t seed = 1;
    struct gs_database *db;
    struct gs_error err;

    for (size_t first = 0; first < table->column_count; first += GS_SCAN_MAX_COLUMNS) {
        assert_scan(table, folder, name, first, 1);
        assert_scan(table, folder, name, first, 3);
    }
    assert_int_equal(gs_database_open_parquet(folder, &db, &err), 0);
    for (size_t i = 0; i < table->column_count; i++)
        assert_true(gs_database_has_column(db, name, table->columns[i].name));
    for (size_t i = 0; i < GS_COUNT(edges); i++)
        assert_row(table, db, name, edges[i]);
    for (int i = 0; rows && i < 10; i++)
        assert_row(table, db, name, test_random_between(&seed, 1, rows));
    gs_database_close(db);
}
