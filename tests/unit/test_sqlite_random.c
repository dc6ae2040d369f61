/* Seeded random databases, read by our reader and by SELECT. */
#include <stdio.h>
#include <string.h>

#include "support/sqlite_oracle.h"
#include "support/testing.h"

enum {
    MOST_COLUMNS = 160,
    LONGEST_VALUE = 150000,
};

#define PICK(seed, choices) (choices)[test_random(seed) % GS_COUNT(choices)]

struct sample {
    uint64_t seed;
    struct oracle_file file;
    int64_t page_size;
    int64_t column_count;
    int64_t odd_percent; /* of values that are no integer */
    bool has_key;        /* c0 is a primary key */
    char noise[LONGEST_VALUE];
};

static bool one_in(struct sample *sample, uint64_t count)
{
    return test_random(&sample->seed) % count == 0;
}

static int64_t between(struct sample *sample, int64_t least, int64_t most)
{
    return test_random_between(&sample->seed, least, most);
}

/* Of any width, and often at the edge of one. */
static int64_t random_integer(struct sample *sample)
{
    int64_t shift = between(sample, 0, 63);

    if (one_in(sample, 4))
        return between(sample, -1, 2);
    if (one_in(sample, 4))
        return (one_in(sample, 2) ? INT64_MAX : INT64_MIN) >> shift;
    return (int64_t)test_random(&sample->seed) >> shift;
}

static int random_length(struct sample *sample)
{
    if (one_in(sample, 20 * (uint64_t)sample->column_count))
        return (int)between(sample, sample->page_size - 300, 2 * sample->page_size + 300);
    return (int)between(sample, 0, one_in(sample, 8) ? 300 : 60);
}

static void bind_value(struct sample *sample, sqlite3_stmt *insert, int place)
{
    static const double reals[] = { 0.5, -3, 1e18, 0x1p63, -0x1p63, 1e300, 0, 4096 };
    const char *bytes = sample->noise + between(sample, 0, 1000);

    if (one_in(sample, 8))
        sqlite3_bind_null(insert, place);
    else if (between(sample, 1, 100) > sample->odd_percent)
        sqlite3_bind_int64(insert, place, random_integer(sample));
    else if (one_in(sample, 3))
        sqlite3_bind_double(insert, place, PICK(&sample->seed, reals));
    else if (one_in(sample, 2))
        sqlite3_bind_text(insert, place, bytes, random_length(sample), SQLITE_STATIC);
    else
        sqlite3_bind_blob(insert, place, bytes, random_length(sample), SQLITE_STATIC);
}

static void insert_rows(struct sample *sample, int64_t count)
{
    struct gs_buffer text = { 0 };
    sqlite3_stmt *insert;
    bool scattered = one_in(sample, 3);

    gs_buffer_printf(&text, "REPLACE INTO t(%s", sample->has_key ? "c0" : "rowid, c0");
    for (int i = 1; i < sample->column_count; i++)
        gs_buffer_printf(&text, ", c%d", i);
    gs_buffer_add_text(&text, ") VALUES(?");
    for (int i = sample->has_key; i < sample->column_count; i++)
        gs_buffer_add_text(&text, ", ?");
    gs_buffer_add_char(&text, ')');
    assert_int_equal(sqlite3_prepare_v2(sample->file.writer, text.data, -1, &insert, NULL), 0);
    for (int64_t row = 0; row < count; row++) {
        sqlite3_bind_int64(insert, 1, scattered ? random_integer(sample) : row - 20);
        for (int place = 2; place <= sqlite3_bind_parameter_count(insert); place++)
            bind_value(sample, insert, place);
        assert_int_equal(sqlite3_step(insert), SQLITE_DONE);
        sqlite3_reset(insert);
    }
    sqlite3_finalize(insert);
    gs_buffer_free(&text);
}

static const char *random_type(struct sample *sample)
{
    static const char *const types[] = {
        "REAL", "TEXT", "BLOB", "", "NUMERIC", "DOUBLE PRECISION", "FLOATING POINT", "VARCHAR(9)",
    };

    return between(sample, 1, 100) > 2 * sample->odd_percent + 5 ? "INTEGER"
                                                                 : PICK(&sample->seed, types);
}

static void create_table(struct sample *sample)
{
    static const char *const keys[][2] = {
        { "INTEGER NOT NULL PRIMARY KEY", "" },
        { "INTEGER PRIMARY KEY DESC", "" },      /* not the rowid */
        { "integer", ", PRIMARY KEY(c0 DESC)" }, /* the rowid after all */
        { "INT PRIMARY KEY", "" },
        { "INTEGER PRIMARY KEY AUTOINCREMENT", "" },
    };
    const char *const *key = PICK(&sample->seed, keys);
    struct gs_buffer text = { 0 };

    sample->has_key = one_in(sample, 2);
    gs_buffer_printf(&text, "CREATE TABLE t(c0 %s", sample->has_key ? key[0] : random_type(sample));
    for (int i = 1; i < sample->column_count; i++)
        gs_buffer_printf(&text, ", -- not (a, column)\n c%d %s", i, random_type(sample));
    oracle_run(sample->file.writer, "%s%s)", text.data, sample->has_key ? key[1] : "");
    gs_buffer_free(&text);
}

static void add_column(struct sample *sample)
{
    static const char *const defaults[] = {
        "NULL",    "7",    "-300", "+5",      "007",   "'word'", "''",
        "'it''s'", "'12'", "2.5",  "x'00ff'", "0x10",  "\"{}\"", "\"true\"",
        "\"3\"",   "0.0",  "-0.0", "12.0",    "'Inf'",
    };
    const char *type = one_in(sample, 3) ? "TEXT" : random_type(sample);

    if (one_in(sample, 3))
        oracle_run(sample->file.writer, "ALTER TABLE t ADD c%d %s", (int)sample->column_count,
                   type);
    else
        oracle_run(sample->file.writer, "ALTER TABLE t ADD c%d %s DEFAULT %s",
                   (int)sample->column_count, type, PICK(&sample->seed, defaults));
    sample->column_count++;
}

static void write_sample(struct sample *sample, const char *settings)
{
    static const int64_t widths[] = { 1, 2, 5, 8, 15, 28, 31, 32, 33, 40, 63, 64, 65, 150 };
    static const int64_t odd_percents[] = { 0, 0, 1, 5, 50 };
    sqlite3 *sql = sample->file.writer;
    int reserved = one_in(sample, 3) ? (int)between(sample, 1, 32) : 0;

    for (size_t i = 0; i < sizeof(sample->noise); i++)
        sample->noise[i] = (char)test_random(&sample->seed);
    sample->page_size = 512 << between(sample, 0, 7);
    sample->column_count = PICK(&sample->seed, widths);
    sample->odd_percent = PICK(&sample->seed, odd_percents);
    oracle_run(sql, "PRAGMA page_size = %d", (int)sample->page_size);
    sqlite3_file_control(sql, "main", SQLITE_FCNTL_RESERVE_BYTES, &reserved);
    oracle_run(sql, "PRAGMA auto_vacuum = %d; PRAGMA synchronous = OFF; %s; BEGIN",
               (int)between(sample, 0, 2), settings);
    create_table(sample);
    insert_rows(sample, between(sample, 0, (20000 + 3 * sample->page_size) / sample->column_count));
    for (int64_t changes = between(sample, 0, 4); changes > 0; changes--) {
        if (one_in(sample, 2))
            add_column(sample);
        else
            oracle_run(sql, "DELETE FROM t WHERE rowid / %d %% 3 = 0",
                       (int)between(sample, 1, 500));
        insert_rows(sample, between(sample, 0, 200));
    }
    oracle_run(sql, "COMMIT");
}

static void check_query(struct sample *sample, struct gs_database *db)
{
    struct gs_scan_column columns[GS_SCAN_MAX_COLUMNS];
    struct oracle_query query = { "T", columns, (size_t)between(sample, 0, GS_SCAN_MAX_COLUMNS) };
    char names[GS_SCAN_MAX_COLUMNS][24];
    int64_t last = between(sample, 0, 1) ? sample->column_count : between(sample, 0, MOST_COLUMNS);

    for (size_t i = 0; i < query.column_count; i++) {
        int64_t number = between(sample, 0, last);

        (void)snprintf(names[i], sizeof(names[i]), "C%d", (int)number);
        columns[i].name = names[i];
        columns[i].type = one_in(sample, 4) ? between(sample, 0, GS_VALUE_BLOB) : GS_VALUE_INTEGER;
        assert_int_equal(gs_database_has_column(db, "t", names[i]), number < sample->column_count);
    }

    size_t count = oracle_check_scan(sample->file.writer, db, &query, between(sample, 1, 4));

    oracle_check_row(sample->file.writer, db, &query, random_integer(sample));
    for (int i = 0; i < 8 && count > 0; i++)
        oracle_check_row(sample->file.writer, db, &query,
                         oracle_integer(sample->file.writer,
                                        "SELECT rowid FROM t LIMIT 1 OFFSET %d",
                                        (int)between(sample, 0, (int64_t)count - 1)));
}

static void check_samples(uint64_t count, const char *settings)
{
    static struct sample sample;

    for (uint64_t seed = 1; seed <= count; seed++) {
        sample.seed = seed;
        sample.file = oracle_create();
        write_sample(&sample, settings);

        struct gs_database *db = oracle_open(sample.file.path);

        assert_int_equal(db->missing_bytes, 0);
        assert_int_equal(gs_database_table_count(db), 1);
        for (int i = 0; i < 3; i++)
            check_query(&sample, db);
        gs_database_close(db);
        oracle_remove(&sample.file);
    }
}

GS_TEST(pages_give_what_select_gives)
{
    check_samples(100, "");
}

GS_TEST(a_write_ahead_log_gives_what_select_gives)
{
    check_samples(15, "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0");
}

GS_TEST(utf16_gives_what_select_gives)
{
    check_samples(15, "PRAGMA encoding = 'UTF-16be'");
}

GS_TEST(records_of_every_size_around_overflow_are_whole)
{
    const struct gs_scan_column columns[] = { { "a", GS_VALUE_TEXT }, { "b", GS_VALUE_INTEGER } };
    const struct oracle_query query = { "t", columns, GS_COUNT(columns) };
    struct oracle_file file = oracle_create();

    oracle_run(file.writer,
               "PRAGMA page_size = 512; CREATE TABLE t(a, b);"
               "WITH n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 1700)"
               "INSERT INTO t SELECT substr(hex(zeroblob(i)) || i, -i), i %% 3 * 999 FROM n");

    struct gs_database *db = oracle_open(file.path);

    assert_int_equal(oracle_check_scan(file.writer, db, &query, 1), 1701);
    gs_database_close(db);
    oracle_remove(&file);
}

GS_TEST(pieces_do_not_depend_on_the_threads)
{
    const struct gs_scan_column columns[] = { { "a", GS_VALUE_INTEGER }, { "b", GS_VALUE_TEXT } };
    const struct oracle_query query = { "t", columns, GS_COUNT(columns) };
    struct oracle_file file = oracle_create();

    /* Twenty rows to a page make 20 MiB. */
    oracle_run(file.writer, "CREATE TABLE t(a, b, c, d, e);"
                            "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 102400)"
                            "INSERT INTO t SELECT i * i, 'n' || i, zeroblob(57), zeroblob(57), "
                            "zeroblob(57 + i %% 2) FROM n");

    struct gs_database *db = oracle_open(file.path);

    for (size_t threads = 1; threads <= 8; threads *= 2) {
        struct oracle_rows rows = oracle_scan(db, &query, threads);

        assert_int_equal(rows.pieces, 3);
        gs_vector_free(&rows.list);
        assert_int_equal(oracle_check_scan(file.writer, db, &query, threads), 102400);
    }
    gs_database_close(db);
    oracle_remove(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pages_give_what_select_gives),
        cmocka_unit_test(a_write_ahead_log_gives_what_select_gives),
        cmocka_unit_test(utf16_gives_what_select_gives),
        cmocka_unit_test(records_of_every_size_around_overflow_are_whole),
        cmocka_unit_test(pieces_do_not_depend_on_the_threads),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
