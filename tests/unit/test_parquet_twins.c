/* Parquet folders that pyarrow made of real exports, against those exports read by libsqlite3. */
#include <unistd.h>

#include "base/text.h"
#include "support/expected_table.h"
#include "support/testing.h"

#define DATA "../shared/data/nsys/"

/* The twins have U+FFFD for bytes that were not UTF-8; NUL bytes stayed. */
static struct gs_slice repaired(struct gs_arena *arena, struct gs_slice text)
{
    struct gs_buffer out = { 0 };

    for (size_t at = 0; at < text.size;) {
        uint32_t code_point;
        size_t size =
            text.data[at] ? gs_utf8_decode(text.data + at, text.size - at, &code_point) : 1;

        if (size)
            gs_buffer_add(&out, text.data + at, size);
        else
            gs_buffer_add_text(&out, GS_REPLACEMENT_CHARACTER);
        at += gs_max_size(size, 1);
    }
    text.size = out.size;
    text.data = gs_buffer_finish(&out, arena);
    return text;
}

static void repair_texts(struct expected_table *table)
{
    for (size_t column = 0; column < table->column_count; column++) {
        struct gs_slice *texts = table->values[column].texts;

        for (size_t row = 0; row < table->rows; row++) {
            if (table->columns[column].type == GS_VALUE_TEXT && texts[row].data)
                texts[row] = repaired(&table->arena, texts[row]);
        }
    }
}

static void assert_twins(const char *export)
{
    struct gs_arena arena = { 0 };
    struct gs_database *db;
    struct gs_error err;
    sqlite3 *twin;
    size_t rows = 0;

    if (access(DATA, R_OK) != 0) {
        print_message("skipped: %s is absent\n", DATA);
        skip();
    }

    const char *folder = gs_arena_printf(&arena, DATA "%s_pqtdir", export);
    const char *uri = gs_arena_printf(&arena, "file:" DATA "%s.sqlite?immutable=1", export);

    assert_int_equal(sqlite3_open_v2(uri, &twin, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL), 0);
    assert_int_equal(gs_database_open_parquet(folder, &db, &err), 0);
    for (size_t i = 0; i < gs_database_table_count(db); i++) {
        const char *name = gs_database_table_name(db, i);
        struct expected_table table;

        expected_from_query(&table, twin,
                            gs_arena_printf(&arena, "SELECT * FROM \"%s\" ORDER BY rowid", name));
        repair_texts(&table);
        expected_assert_equal(&table, folder, name);
        rows += table.rows;
        gs_arena_free(&table.arena);
    }

    struct expected_table names;

    expected_from_query(&names, twin, "SELECT name FROM sqlite_master WHERE type = 'table'");
    assert_int_equal(gs_database_table_count(db), names.rows);
    assert_true(rows > 1000);
    gs_arena_free(&names.arena);
    gs_database_close(db);
    sqlite3_close(twin);
    gs_arena_free(&arena);
}

GS_TEST(snappy_and_dictionaries)
{
    assert_twins("h100_2proc_nccl_before_2026.2");
}

GS_TEST(zstd_and_dictionaries)
{
    assert_twins("t4_cupy_nvtx_sampling_2025.3");
}

GS_TEST(small_version_2_pages_and_empty_tables)
{
    assert_twins("a100_saxpy_mpi_rank0_2022.2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(snappy_and_dictionaries),
        cmocka_unit_test(zstd_and_dictionaries),
        cmocka_unit_test(small_version_2_pages_and_empty_tables),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
