#include "support/sqlite_oracle.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "support/testing.h"

enum {
    MOST_THREADS = 8
};

struct oracle_file oracle_create(void)
{
    struct oracle_file file = { .folder = test_make_folder() };

    assert_true(asprintf(&file.path, "%s/trace.sqlite", file.folder) > 0);
    assert_true(asprintf(&file.copy_path, "%s/copy ?a=b#%%20'.sqlite", file.folder) > 0);
    assert_int_equal(sqlite3_open(file.path, &file.writer), SQLITE_OK);
    return file;
}

void oracle_remove(struct oracle_file *file)
{
    assert_int_equal(sqlite3_close(file->writer), SQLITE_OK);
    test_remove_folder(file->folder);
    free(file->path);
    free(file->copy_path);
}

void oracle_run(sqlite3 *sql, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    char *text = sqlite3_vmprintf(format, arguments);

    va_end(arguments);
    if (sqlite3_exec(sql, text, NULL, NULL, NULL) != SQLITE_OK)
        fail_msg("%s: %s", text, sqlite3_errmsg(sql));
    sqlite3_free(text);
}

/* Frees the text. */
static sqlite3_stmt *prepare(sqlite3 *sql, char *text)
{
    sqlite3_stmt *statement;

    if (sqlite3_prepare_v2(sql, text, -1, &statement, NULL) != SQLITE_OK)
        fail_msg("%s: %s", text, sqlite3_errmsg(sql));
    sqlite3_free(text);
    return statement;
}

int64_t oracle_integer(sqlite3 *sql, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    sqlite3_stmt *statement = prepare(sql, sqlite3_vmprintf(format, arguments));

    va_end(arguments);
    assert_int_equal(sqlite3_step(statement), SQLITE_ROW);

    int64_t value = sqlite3_column_int64(statement, 0);

    sqlite3_finalize(statement);
    return value;
}

struct gs_buffer oracle_read_file(const char *path)
{
    struct gs_buffer content = { 0 };
    FILE *file = fopen(path, "rb");
    char block[4096];

    assert_non_null(file);
    for (size_t got = sizeof(block); got == sizeof(block);) {
        got = fread(block, 1, sizeof(block), file);
        gs_buffer_add(&content, block, got);
    }
    assert_int_equal(fclose(file), 0);
    return content;
}

void oracle_write_file(const char *path, const void *data, size_t size)
{
    (void)remove(path); /* some file systems flush a file that is emptied and written again */

    FILE *file = fopen(path, "wb");

    assert_non_null(file);
    assert_int_equal(fwrite(data, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

struct gs_database *oracle_open(const char *path)
{
    struct gs_database *db = NULL;
    struct gs_error err;

    if (gs_database_open_sqlite(path, &db, &err))
        fail_msg("%s", err.message);
    return db;
}

static uint64_t hash_integer(uint64_t hash, int64_t value)
{
    return gs_hash_bytes(&value, sizeof(value), hash);
}

static uint64_t hash_real(uint64_t hash, double value)
{
    return isnan(value) ? hash_integer(hash, GS_NONE) : gs_hash_bytes(&value, sizeof(value), hash);
}

static uint64_t hash_text(uint64_t hash, struct gs_slice text)
{
    return text.data ? gs_hash_bytes(text.data, text.size, hash) : hash_integer(hash, GS_NONE);
}

static struct gs_slice bytes_at(sqlite3_stmt *statement, int column)
{
    const char *data = sqlite3_column_type(statement, column) == SQLITE_TEXT
                           ? (const char *)sqlite3_column_text(statement, column)
                           : sqlite3_column_blob(statement, column);

    return (struct gs_slice){ data ? data : "", (size_t)sqlite3_column_bytes(statement, column) };
}

static uint64_t hash_selected(uint64_t hash, sqlite3_stmt *statement, int column,
                              enum gs_value_type wanted, struct gs_scan_losses *losses)
{
    int type = sqlite3_column_type(statement, column);

    if (type == SQLITE_INTEGER || type == SQLITE_FLOAT) {
        double real = sqlite3_column_double(statement, column);
        bool whole = floor(real) == real && real >= (double)INT64_MIN && real < -(double)INT64_MIN;

        if (wanted == GS_VALUE_REAL)
            return hash_real(hash, real);
        if (wanted == GS_VALUE_INTEGER && (type == SQLITE_INTEGER || whole))
            return hash_integer(hash, sqlite3_column_int64(statement, column));
    } else if (type != SQLITE_NULL && (wanted == GS_VALUE_TEXT || wanted == GS_VALUE_BLOB)) {
        return hash_text(hash, bytes_at(statement, column));
    }
    losses->mistyped_values += type != SQLITE_NULL;
    return hash_integer(hash, GS_NONE);
}

/* The place of a column after the leading rowid, or 0. */
static int place_of(sqlite3_stmt *statement, const char *name)
{
    for (int i = 1; i < sqlite3_column_count(statement); i++) {
        if (sqlite3_stricmp(sqlite3_column_name(statement, i), name) == 0)
            return i;
    }
    return 0;
}

struct oracle_rows oracle_select(sqlite3 *sql, const struct oracle_query *query)
{
    sqlite3_stmt *select =
        prepare(sql, sqlite3_mprintf("SELECT %s, * FROM \"%w\" NOT INDEXED",
                                     query->by_position ? "0" : "_rowid_", query->table));
    struct oracle_rows rows = { 0 };
    int places[GS_SCAN_MAX_COLUMNS] = { 0 };

    for (size_t i = 0; i < query->column_count; i++)
        places[i] = place_of(select, query->columns[i].name);
    while (sqlite3_step(select) == SQLITE_ROW) {
        struct oracle_row row = { query->by_position ? (int64_t)rows.list.count + 1
                                                     : sqlite3_column_int64(select, 0) };

        for (size_t i = 0; i < query->column_count; i++) {
            enum gs_value_type type = query->columns[i].type;

            row.hash = places[i] ? hash_selected(row.hash, select, places[i], type, &rows.losses)
                                 : hash_integer(row.hash, GS_NONE);
        }
        assert_true(gs_vector_push(&rows.list, row));
    }
    assert_int_equal(sqlite3_finalize(select), SQLITE_OK);
    return rows;
}

struct collector {
    const struct oracle_query *query;
    struct oracle_rows workers[MOST_THREADS];
};

static uint64_t hash_scanned(const struct oracle_query *query, const struct gs_batch *batch,
                             size_t row)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < query->column_count; i++) {
        if (query->columns[i].type == GS_VALUE_INTEGER)
            hash = hash_integer(hash, batch->columns[i].integers[row]);
        else if (query->columns[i].type == GS_VALUE_REAL)
            hash = hash_real(hash, batch->columns[i].reals[row]);
        else
            hash = hash_text(hash, batch->columns[i].texts[row]);
    }
    return hash;
}

/* It runs on other threads, where an assertion cannot. */
static int collect(void *user, size_t worker, const struct gs_batch *batch, struct gs_error *err)
{
    struct collector *collector = user;
    struct oracle_rows *rows = &collector->workers[worker];

    if (batch->count < 1 || batch->count > GS_BATCH_ROWS)
        return gs_fail(err, "test", "a batch has %zu rows", batch->count);
    for (size_t i = 0; i < batch->count; i++) {
        struct oracle_row row = { batch->row_numbers[i], hash_scanned(collector->query, batch, i) };

        if (rows->list.count > 0 && row.number <= rows->list.items[rows->list.count - 1].number)
            return gs_fail(err, "test", "a row is repeated or out of order");
        if (!gs_vector_push(&rows->list, row))
            return gs_fail_memory(err);
    }
    return 0;
}

static int count_piece(void *user, size_t worker, struct gs_error *err)
{
    (void)err;
    ((struct collector *)user)->workers[worker].pieces++;
    return 0;
}

static int compare_rows(const void *a, const void *b)
{
    return gs_compare(((const struct oracle_row *)a)->number,
                      ((const struct oracle_row *)b)->number);
}

int oracle_try_scan(struct gs_database *db, const struct oracle_query *query, size_t threads,
                    struct oracle_rows *rows, struct gs_error *err)
{
    const struct gs_context context = { .threads = threads };
    struct collector collector = { query };
    struct gs_scan scan = {
        query->table, query->columns, query->column_count, NULL, collect, count_piece, &collector,
    };

    assert_in_range(threads, 1, MOST_THREADS);

    int rc = gs_database_scan(db, &context, &scan, err);

    *rows = (struct oracle_rows){ .losses = scan.losses };
    for (size_t i = 0; i < threads; i++) {
        struct oracle_rows *part = &collector.workers[i];

        for (size_t row = 0; rc == 0 && row < part->list.count; row++)
            assert_true(gs_vector_push(&rows->list, part->list.items[row]));
        rows->pieces += part->pieces;
        gs_vector_free(&part->list);
    }
    gs_vector_sort(&rows->list, compare_rows);
    return rc;
}

struct oracle_rows oracle_scan(struct gs_database *db, const struct oracle_query *query,
                               size_t threads)
{
    struct oracle_rows rows;
    struct gs_error err;

    if (oracle_try_scan(db, query, threads, &rows, &err))
        fail_msg("%s", err.message);
    return rows;
}

size_t oracle_check_scan(sqlite3 *sql, struct gs_database *db, const struct oracle_query *query,
                         size_t threads)
{
    struct oracle_rows expected = oracle_select(sql, query), got = oracle_scan(db, query, threads);
    size_t count = expected.list.count;

    assert_int_equal(got.list.count, count);
    for (size_t i = 0; i < count && i < got.list.count; i++) {
        assert_int_equal(got.list.items[i].number, expected.list.items[i].number);
        if (got.list.items[i].hash != expected.list.items[i].hash)
            fail_msg("row %lld of %s differs", (long long)got.list.items[i].number, query->table);
    }
    assert_int_equal(got.losses.damaged_places, 0);
    assert_int_equal(got.losses.mistyped_values, expected.losses.mistyped_values);
    gs_vector_free(&expected.list);
    gs_vector_free(&got.list);
    return count;
}

static void check_cell(const struct gs_cell *cell, sqlite3_stmt *select, int column)
{
    int type = sqlite3_column_type(select, column);

    assert_string_equal(cell->column, sqlite3_column_name(select, column));
    if (type == SQLITE_INTEGER) {
        assert_int_equal(cell->type, GS_VALUE_INTEGER);
        assert_int_equal(cell->integer, sqlite3_column_int64(select, column));
    } else if (type == SQLITE_FLOAT) {
        assert_int_equal(cell->type, GS_VALUE_REAL);
        assert_true(cell->real == sqlite3_column_double(select, column));
    } else {
        assert_int_equal(cell->type, type == SQLITE_TEXT ? GS_VALUE_TEXT : GS_VALUE_BLOB);
        assert_int_equal(hash_text(0, cell->bytes), hash_text(0, bytes_at(select, column)));
    }
}

void oracle_check_row(sqlite3 *sql, struct gs_database *db, const struct oracle_query *query,
                      int64_t number)
{
    const char *format = query->by_position
                             ? "SELECT * FROM \"%w\" NOT INDEXED LIMIT 1 OFFSET %lld-1"
                             : "SELECT * FROM \"%w\" WHERE _rowid_ = %lld";
    sqlite3_stmt *select = prepare(sql, sqlite3_mprintf(format, query->table, (long long)number));
    bool exists = sqlite3_step(select) == SQLITE_ROW && (number > 0 || !query->by_position);
    struct gs_arena arena = { 0 };
    struct gs_cell *cells;
    struct gs_error err;
    size_t count, checked = 0;

    if (gs_database_read_row(db, query->table, number, &arena, &cells, &count, &err))
        fail_msg("%s", err.message);
    for (int i = 0; exists && i < sqlite3_column_count(select); i++) {
        if (sqlite3_column_type(select, i) == SQLITE_NULL)
            continue;
        assert_true(checked < count);
        check_cell(&cells[checked++], select, i);
    }
    assert_int_equal(checked, count);
    sqlite3_finalize(select);
    gs_arena_free(&arena);
}
