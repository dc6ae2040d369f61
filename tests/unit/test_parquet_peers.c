/* Our Parquet code against DuckDB and pyarrow, where PATH has them. SQLite works out the values. */
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "support/expected_table.h"
#include "support/testing.h"

/* The SQL here means the same to SQLite and to DuckDB. A column's name says its Parquet type. */
#define NUMBERS(count)                                                                            \
    "WITH RECURSIVE n(i) AS (SELECT CAST(0 AS BIGINT) UNION ALL SELECT i + 1 FROM n WHERE i + 1 " \
    "< " #count ") "

#define SAMPLE                                                                                   \
    NUMBERS(4000)                                                                                \
    "SELECT i * 1000 - 7000 AS i64_rising, i % 256 - 128 AS i8, "                                \
    "CASE WHEN i % 7 > 0 THEN i * 2654435761 % 4294967296 - 2147483648 END AS i32, "             \
    "4294967295 - i % 5 * 1000000000 AS u32, "                                                   \
    "(i % 3 - 1) * (9223372036854775807 - i * i) AS i64_extreme, "                               \
    "CASE WHEN i % 2000 > 1500 THEN i << 40 END AS i64_sparse, 42 AS i64_same, "                 \
    "CAST(NULL AS BIGINT) AS i64_null, CAST(NULL AS TEXT) AS text_null, "                        \
    "i % 9 - 4 AS u64, CASE WHEN i % 4 > 0 THEN 50 - i END AS wide, "                            \
    "CAST(i - 99 AS DOUBLE) / 100 AS cents, "                                                    \
    "CASE WHEN i % 11 > 0 THEN CAST(i % 5 = 0 OR i > 3000 AS INT) END AS flag, "                 \
    "CAST(i % 300 AS DOUBLE) / 4 AS f32, "                                                       \
    "CASE WHEN i % 3 > 0 THEN CAST(i AS DOUBLE) / -7 END AS f64, "                               \
    "CASE i % 13 WHEN 0 THEN NULL WHEN 1 THEN '' ELSE 'kernel_µ' || (i * i) END AS text_many, " \
    "'name' || (i % 20) AS text_few, CAST(CAST(100000 + i AS TEXT) AS BLOB) AS fixed FROM n"

#define DUCKDB_TYPES                                                                             \
    "SELECT [i8, 1] AS list, {'i32': 1, 'b': [i8]} AS \"group\", * REPLACE (i8::TINYINT AS i8, " \
    "i32::INT AS i32, u32::UINTEGER AS u32, flag::BOOL AS flag, f32::FLOAT AS f32, "             \
    "((u64::HUGEINT + (1::HUGEINT << 64)) % (1::HUGEINT << 64))::UBIGINT AS u64, "               \
    "wide::DECIMAL(20, 0) AS wide, cents::DECIMAL(9, 2) AS cents) FROM sample ORDER BY i64_rising"

struct fixture {
    char *folder;
    const char *source; /* an SQLite file, with the sample as its table t */
    struct expected_table table;
};

static int set_up(void **state)
{
    struct fixture *fixture = calloc(1, sizeof(*fixture));
    struct gs_arena arena = { 0 };
    sqlite3 *db;

    if (!fixture)
        return -1;
    fixture->folder = test_make_folder();

    const char *source = gs_arena_printf(&arena, "%s/source.sqlite", fixture->folder);

    assert_int_equal(sqlite3_open(source, &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, "CREATE TABLE t AS " SAMPLE, NULL, NULL, NULL), SQLITE_OK);
    expected_from_query(&fixture->table, db, "SELECT * FROM t ORDER BY rowid");
    fixture->source = gs_arena_text(&fixture->table.arena, source);
    sqlite3_close(db);
    gs_arena_free(&arena);
    *state = fixture;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;

    test_remove_folder(fixture->folder);
    gs_arena_free(&fixture->table.arena);
    free(fixture);
    return 0;
}

static bool succeeds(const char *const *arguments, bool is_quiet)
{
    posix_spawn_file_actions_t actions;
    int status = -1;
    pid_t child;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    if (is_quiet)
        posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    if (posix_spawnp(&child, arguments[0], &actions, NULL, (char *const *)arguments, environ) == 0)
        waitpid(child, &status, 0);
    posix_spawn_file_actions_destroy(&actions);
    return status == 0;
}

static void skip_unless(const char *what, const char *const *probe)
{
    if (!succeeds(probe, true)) {
        print_message("skipped: %s is not on PATH\n", what);
        skip();
    }
}

static void run_duckdb(const char *sql)
{
    skip_unless("duckdb", (const char *[]){ "duckdb", "-version", NULL });
    assert_true(succeeds((const char *[]){ "duckdb", "-bail", "-c", sql, NULL }, false));
}

static void skip_without_pyarrow(void)
{
    skip_unless("a python3 with pyarrow",
                (const char *[]){ "python3", "-c", "import pyarrow.parquet", NULL });
}

static void assert_all_files_equal(const struct fixture *fixture, size_t count)
{
    struct gs_database *db;
    struct gs_error err;

    assert_int_equal(gs_database_open_parquet(fixture->folder, &db, &err), 0);
    assert_int_equal(gs_database_table_count(db), count);
    for (size_t i = 0; i < count; i++) {
        const char *name = gs_database_table_name(db, i);

        expected_assert_equal(&fixture->table, fixture->folder, name);
        assert_false(gs_database_has_column(db, name, "list"));
        assert_false(gs_database_has_column(db, name, "b"));
    }
    gs_database_close(db);
}

GS_TEST(files_from_duckdb_are_read)
{
    static const char *const codecs[] = { "uncompressed", "snappy", "gzip", "zstd", "lz4_raw" };
    struct fixture *fixture = *state;
    struct gs_buffer sql = { 0 };

    gs_buffer_add_text(&sql, "CREATE TABLE sample AS " SAMPLE ";");
    for (size_t i = 0; i < 2 * GS_COUNT(codecs); i++)
        gs_buffer_printf(&sql,
                         "COPY (%s) TO '%s/%s_%zu.parquet' "
                         "(COMPRESSION %s, PARQUET_VERSION V%zu, ROW_GROUP_SIZE 2048);",
                         DUCKDB_TYPES, fixture->folder, codecs[i / 2], i % 2 + 1, codecs[i / 2],
                         i % 2 + 1);
    run_duckdb(gs_buffer_finish(&sql, &fixture->table.arena));
    assert_all_files_equal(fixture, 2 * GS_COUNT(codecs));
}

GS_TEST(files_from_pyarrow_are_read_and_brotli_is_refused)
{
    struct fixture *fixture = *state;

    skip_without_pyarrow();
    assert_true(succeeds((const char *[]){ "python3", "tests/unit/support/write_parquet.py",
                                           fixture->source, fixture->folder, NULL },
                         false));
    assert_all_files_equal(fixture, 50);

    const char *refused = gs_arena_printf(&fixture->table.arena, "%s/refused", fixture->folder);
    struct scan_outcome got = expected_scan(&fixture->table, refused, "t", 0, 1);

    assert_int_equal(got.rc, -1);
    assert_non_null(strstr(got.err.message, "refused/t.parquet is compressed with Brotli"));
    assert_non_null(strstr(got.err.hint, "zstd"));
}

GS_TEST(duckdb_reads_our_files_and_their_bounds)
{
    struct fixture *fixture = *state;
    const char *path = gs_arena_printf(&fixture->table.arena, "%s/t.parquet", fixture->folder);

    expected_write(&fixture->table, fixture->folder, "t", 1500);
    run_duckdb(gs_arena_printf(
        &fixture->table.arena,
        "CREATE TABLE ours AS FROM '%s'; CREATE TABLE chunks AS FROM parquet_metadata('%s'); %s",
        path, path,
        "CREATE TABLE sample AS " SAMPLE ";"
        "CREATE MACRO check_that(holds, what) AS CASE WHEN holds THEN 1 ELSE error(what) END;"
        "SELECT check_that(count(*) = 4000, 'count') FROM ours;"
        "SELECT check_that(count(*) = 0, 'values') FROM "
        "(SELECT * REPLACE (NULL::BIGINT AS text_null) FROM sample EXCEPT ALL FROM ours);"
        "CREATE MACRO bounds(name) AS (SELECT [stats_min_value, stats_max_value, "
        "stats_null_count::TEXT] FROM chunks WHERE row_group_id = 0 AND path_in_schema = name);"
        "CREATE MACRO summary(c) AS [min(c)::TEXT, max(c)::TEXT, (count(*) - count(c))::TEXT];"
        "SELECT check_that(bounds('i32') = summary(i32) AND bounds('cents') = summary(cents) AND "
        "bounds('text_many') = summary(text_many), 'bounds') FROM (FROM ours LIMIT 1500);"));
}

GS_TEST(pyarrow_verifies_our_checksums_and_writes_the_same_table_back)
{
    static const char script[] =
        "import sys, pyarrow.parquet as pq\n"
        "table = pq.read_table(sys.argv[1] + '/t.parquet', page_checksum_verification=True)\n"
        "table.validate(full=True)\n"
        "pq.write_table(table, sys.argv[1] + '/back.parquet')\n"
        "assert pq.read_table(sys.argv[1] + '/empty.parquet').schema == table.schema\n";
    struct fixture *fixture = *state;
    struct expected_table empty = fixture->table;

    skip_without_pyarrow();
    empty.rows = 0;
    expected_write(&empty, fixture->folder, "empty", 0);
    expected_write(&fixture->table, fixture->folder, "t", 1500);
    assert_true(
        succeeds((const char *[]){ "python3", "-c", script, fixture->folder, NULL }, false));
    expected_assert_equal(&fixture->table, fixture->folder, "back");
}

#define WITH_FIXTURE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_FIXTURE(files_from_duckdb_are_read),
        WITH_FIXTURE(files_from_pyarrow_are_read_and_brotli_is_refused),
        WITH_FIXTURE(duckdb_reads_our_files_and_their_bounds),
        WITH_FIXTURE(pyarrow_verifies_our_checksums_and_writes_the_same_table_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
