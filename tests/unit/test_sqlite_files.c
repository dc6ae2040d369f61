/* Unusual tables, files that are in use or no database at all, and real exports. */
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/sqlite_oracle.h"
#include "support/testing.h"

static const struct gs_scan_column columns[] = {
    { "a", GS_VALUE_INTEGER },
    { "end", GS_VALUE_TEXT },
    { "c", GS_VALUE_REAL },
};
static const struct oracle_query plain = { "t", columns, GS_COUNT(columns) };

static struct oracle_file create_plain(const char *settings)
{
    struct oracle_file file = oracle_create();

    oracle_run(file.writer,
               "%s; CREATE TABLE t(a, \"end\", c);"
               "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000)"
               "INSERT INTO t SELECT -i, 'row ' || i, i / 4.0 FROM n",
               settings);
    return file;
}

static void assert_error(const struct gs_error *err, const char *code, const char *path)
{
    assert_string_equal(err->code, code);
    assert_non_null(strstr(err->message, path));
    assert_true(err->cause[0] && err->hint[0]);
}

static void assert_refused(const char *path, const char *code)
{
    struct gs_database *db;
    struct gs_error err;

    assert_int_equal(gs_database_open_sqlite(path, &db, &err), -1);
    assert_error(&err, code, path);
}

static size_t check_table(sqlite3 *sql, const char *path, const char *table, bool by_position)
{
    const struct oracle_query query = { table, columns, GS_COUNT(columns), by_position };
    struct gs_database *db = oracle_open(path);
    size_t count = oracle_check_scan(sql, db, &query, 2);

    for (int64_t number = -1; number < 4000; number += number < 3 ? 1 : 999)
        oracle_check_row(sql, db, &query, number);
    gs_database_close(db);
    return count;
}

static void copy_file(const char *from, const char *to, const char *suffix)
{
    char source[1024], target[1024];

    (void)snprintf(source, sizeof(source), "%s%s", from, suffix);
    (void)snprintf(target, sizeof(target), "%s%s", to, suffix);

    struct gs_buffer content = oracle_read_file(source);

    oracle_write_file(target, content.data, content.size);
    gs_buffer_free(&content);
}

/* The name, size and times of everything in the folder. */
static struct gs_buffer list_folder(const char *folder)
{
    struct gs_buffer list = { 0 };
    struct stat status;
    glob_t found;

    gs_buffer_printf(&list, "%s/*", folder);
    assert_int_equal(glob(list.data, 0, NULL, &found), 0);
    for (size_t i = 0; i <= found.gl_pathc; i++) {
        const char *path = i < found.gl_pathc ? found.gl_pathv[i] : folder;

        assert_int_equal(stat(path, &status), 0);
        gs_buffer_printf(&list, "%s %lld %ld %ld\n", path, (long long)status.st_size,
                         status.st_mtim.tv_nsec, status.st_ctim.tv_nsec);
    }
    globfree(&found);
    return list;
}

GS_TEST(unusual_tables_read_like_any_other)
{
    struct oracle_file file = create_plain("");

    oracle_run(file.writer,
               "CREATE VIEW sorted AS SELECT * FROM t ORDER BY \"end\";"
               "CREATE TABLE keyed(a PRIMARY KEY, \"end\", c) WITHOUT ROWID;"
               "INSERT INTO keyed SELECT * FROM t; CREATE INDEX by_c ON keyed(c, \"end\");"
               "CREATE TABLE derived(a, c AS (a * 1.5), \"end\" AS ('x' || a) STORED);"
               "INSERT INTO derived SELECT a FROM t;"
               "CREATE TABLE \"odd \"\"'%%s\"(rowid, a, c DEFAULT (1 + 1));"
               "INSERT INTO \"odd \"\"'%%s\" SELECT 5, a, c FROM t");
    assert_int_equal(check_table(file.writer, file.path, "sorted", true), 3000);
    assert_int_equal(check_table(file.writer, file.path, "keyed", true), 3000);
    assert_int_equal(check_table(file.writer, file.path, "derived", false), 3000);
    assert_int_equal(check_table(file.writer, file.path, "odd \"'%s", false), 3000);
    oracle_remove(&file);
}

GS_TEST(views_that_cannot_be_read_are_errors_and_spare_the_rest)
{
    static const char *const views[] = { "endless", "huge", "broken" };
    struct oracle_file file = create_plain("");
    struct oracle_rows rows;
    struct gs_error err;

    oracle_run(file.writer, "CREATE VIEW endless AS WITH RECURSIVE n(a) AS "
                            "(SELECT 1 UNION ALL SELECT a FROM n) SELECT a FROM n;"
                            "CREATE VIEW huge AS SELECT sum(x.a) AS a FROM t x, t y, t z, t w;"
                            "CREATE VIEW broken AS SELECT a FROM gone");

    struct gs_database *db = oracle_open(file.path);

    for (size_t i = 0; i < GS_COUNT(views); i++) {
        const struct oracle_query query = { views[i], columns, 1 };

        assert_int_equal(oracle_try_scan(db, &query, 1, &rows, &err), -1);
        assert_error(&err, "input.unreadable", file.path);
    }
    assert_int_equal(oracle_check_scan(file.writer, db, &plain, 1), 3000);
    assert_int_equal(db->missing_bytes, 0);
    gs_database_close(db);
    oracle_remove(&file);
}

static void check_copy_leaves_no_trace(const struct oracle_file *file)
{
    assert_int_equal(chmod(file->copy_path, 0444) | chmod(file->folder, 0555), 0);

    struct gs_buffer before = list_folder(file->folder);

    assert_int_equal(check_table(file->writer, file->copy_path, "t", false), 3000);
    assert_int_equal(check_table(file->writer, file->copy_path, "v", true), 3000);

    struct gs_buffer after = list_folder(file->folder);

    assert_string_equal(after.data, before.data);
    assert_int_equal(chmod(file->folder, 0700), 0);
    gs_buffer_free(&before);
    gs_buffer_free(&after);
}

GS_TEST(a_log_in_a_read_only_folder_is_read_and_left_alone)
{
    struct oracle_file file = create_plain("PRAGMA journal_mode = WAL");

    oracle_run(file.writer, "CREATE VIEW v AS SELECT * FROM t");
    copy_file(file.path, file.copy_path, "");
    copy_file(file.path, file.copy_path, "-wal");
    check_copy_leaves_no_trace(&file);
    oracle_remove(&file);
}

GS_TEST(a_file_whose_log_has_gone_gets_no_new_one)
{
    struct oracle_file file = create_plain("PRAGMA journal_mode = WAL");

    oracle_run(file.writer, "CREATE VIEW v AS SELECT * FROM t; PRAGMA wal_checkpoint(TRUNCATE)");
    copy_file(file.path, file.copy_path, "");
    check_copy_leaves_no_trace(&file);
    oracle_remove(&file);
}

GS_TEST(the_log_is_found_through_a_symbolic_link)
{
    struct oracle_file file = create_plain("PRAGMA journal_mode = WAL");

    assert_int_equal(symlink(file.path, file.copy_path), 0);
    assert_int_equal(check_table(file.writer, file.copy_path, "t", false), 3000);
    oracle_remove(&file);
}

GS_TEST(a_write_lock_is_refused)
{
    struct oracle_file file = create_plain("");

    oracle_run(file.writer, "BEGIN EXCLUSIVE");
    assert_refused(file.path, "input.locked");
    oracle_run(file.writer, "COMMIT");
    assert_int_equal(check_table(file.writer, file.path, "t", false), 3000);
    oracle_remove(&file);
}

GS_TEST(a_hot_journal_is_refused_and_a_spent_one_is_not)
{
    struct oracle_file file = create_plain("PRAGMA journal_mode = PERSIST");

    assert_int_equal(check_table(file.writer, file.path, "t", false), 3000);
    oracle_run(file.writer, "BEGIN; UPDATE t SET a = 0");
    assert_int_equal(sqlite3_db_cacheflush(file.writer), SQLITE_OK);
    copy_file(file.path, file.copy_path, "");
    copy_file(file.path, file.copy_path, "-journal");
    assert_refused(file.copy_path, "input.locked");
    oracle_remove(&file);
}

GS_TEST(a_write_after_opening_voids_the_scan)
{
    static const char *const settings[] = { "", "PRAGMA journal_mode = WAL" };

    for (size_t i = 0; i < GS_COUNT(settings); i++) {
        struct oracle_file file = create_plain(settings[i]);
        struct gs_database *db = oracle_open(file.path);
        struct oracle_rows rows;
        struct gs_error err;

        oracle_run(file.writer, "UPDATE t SET a = -2999 WHERE a = -3000");
        assert_int_equal(oracle_try_scan(db, &plain, 1, &rows, &err), -1);
        assert_error(&err, "input.locked", file.path);
        gs_database_close(db);
        oracle_remove(&file);
    }
}

GS_TEST(what_is_no_database_gets_a_clear_error)
{
    struct oracle_file file = create_plain("");
    struct gs_buffer content = oracle_read_file(file.path);

    assert_refused(file.copy_path, "input.not-found");
    oracle_write_file(file.copy_path, "", 0);
    assert_refused(file.copy_path, "input.empty");
    oracle_write_file(file.copy_path, content.data + 1, content.size - 1);
    assert_refused(file.copy_path, "input.corrupt");
    content.data[17] = 3; /* the page size */
    oracle_write_file(file.copy_path, content.data, content.size);
    assert_refused(file.copy_path, "input.corrupt");
    gs_buffer_free(&content);
    oracle_remove(&file);
}

/* Asks for each column as the type it declares, a scan's worth at a time. */
static size_t check_real_table(sqlite3 *sql, struct gs_database *db, const char *table)
{
    struct gs_scan_column wanted[GS_SCAN_MAX_COLUMNS];
    struct oracle_query query = { table, wanted };
    char *text = sqlite3_mprintf("SELECT * FROM \"%w\"", table);
    sqlite3_stmt *all;
    size_t rows = 0;

    assert_int_equal(sqlite3_prepare_v2(sql, text, -1, &all, NULL), SQLITE_OK);
    for (int i = 0, count = sqlite3_column_count(all); i < count; i++) {
        const char *type = sqlite3_column_decltype(all, i);
        struct gs_scan_column *column = &wanted[query.column_count++];

        *column = (struct gs_scan_column){ sqlite3_column_name(all, i), GS_VALUE_TEXT };
        if (type && strstr(type, "INT"))
            column->type = GS_VALUE_INTEGER;
        else if (type && strstr(type, "REAL"))
            column->type = GS_VALUE_REAL;
        if (query.column_count == GS_SCAN_MAX_COLUMNS || i == count - 1) {
            rows = oracle_check_scan(sql, db, &query, 2);
            query.column_count = 0;
        }
    }
    oracle_check_row(sql, db, &query, (int64_t)rows / 2 + 1);
    sqlite3_finalize(all);
    sqlite3_free(text);
    return rows;
}

static void check_real_export(const char *path)
{
    char *uri = sqlite3_mprintf("file:%s?immutable=1", path);
    struct gs_database *db = oracle_open(path);
    size_t rows = 0;
    sqlite3 *sql;

    assert_int_equal(sqlite3_open_v2(uri, &sql, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL), 0);
    assert_int_equal(gs_database_table_count(db),
                     oracle_integer(sql, "SELECT count(*) FROM sqlite_master WHERE type IN "
                                         "('table', 'view') AND name NOT GLOB 'sqlite_*'"));
    for (size_t i = 0; i < gs_database_table_count(db); i++)
        rows += check_real_table(sql, db, gs_database_table_name(db, i));
    assert_true(rows > 0);
    assert_int_equal(db->missing_bytes, 0);
    gs_database_close(db);
    sqlite3_close(sql);
    sqlite3_free(uri);
}

GS_TEST(every_table_of_the_real_exports_equals_select)
{
    glob_t found;

    if (glob("../shared/data/nsys/*.sqlite", 0, NULL, &found) != 0) {
        print_message("../shared/data/nsys is absent\n");
        skip();
    }
    for (size_t i = 0; i < found.gl_pathc; i++)
        check_real_export(found.gl_pathv[i]);
    globfree(&found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unusual_tables_read_like_any_other),
        cmocka_unit_test(views_that_cannot_be_read_are_errors_and_spare_the_rest),
        cmocka_unit_test(a_log_in_a_read_only_folder_is_read_and_left_alone),
        cmocka_unit_test(a_file_whose_log_has_gone_gets_no_new_one),
        cmocka_unit_test(the_log_is_found_through_a_symbolic_link),
        cmocka_unit_test(a_write_lock_is_refused),
        cmocka_unit_test(a_hot_journal_is_refused_and_a_spent_one_is_not),
        cmocka_unit_test(a_write_after_opening_voids_the_scan),
        cmocka_unit_test(what_is_no_database_gets_a_clear_error),
        cmocka_unit_test(every_table_of_the_real_exports_equals_select),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
