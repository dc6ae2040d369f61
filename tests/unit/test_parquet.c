/* Our Parquet writer and reader against each other, on whole files and on damaged ones. */
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "codec/parquet/packing.h"
#include "codec/parquet/page.h"
#include "support/expected_table.h"
#include "support/testing.h"

struct fixture {
    char *folder;
    const char *path; /* of the table "t" */
    struct expected_table table;
};

static int set_up(void **state)
{
    struct fixture *fixture = calloc(1, sizeof(*fixture));

    if (!fixture)
        return -1;
    fixture->folder = test_make_folder();
    fixture->path = gs_arena_printf(&fixture->table.arena, "%s/t.parquet", fixture->folder);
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

static void add_random_column(struct expected_table *table, enum gs_value_type type,
                              uint64_t null_percent, uint64_t *seed)
{
    const char *name = gs_arena_printf(&table->arena, "c%zu", table->column_count);
    size_t column = expected_add_column(table, name, type);
    unsigned shift = (unsigned)test_random_between(seed, 0, 63);

    for (size_t row = 0; row < table->rows; row++) {
        uint64_t value = test_random(seed) >> shift;

        if (test_random(seed) % 100 < null_percent)
            continue;
        table->values[column].integers[row] = (int64_t)value;
        table->values[column].reals[row] = (double)(int64_t)value / -8;
        if (type == GS_VALUE_TEXT || type == GS_VALUE_BLOB)
            table->values[column].texts[row] = gs_slice_of(
                value ? gs_arena_printf(&table->arena, "µ%llx", (unsigned long long)value) : "");
    }
}

/* An integer, a real and a text column, with some nulls. */
static void write_sample(struct fixture *fixture, size_t rows, size_t group_rows)
{
    uint64_t seed = 7;

    fixture->table.rows = rows;
    add_random_column(&fixture->table, GS_VALUE_INTEGER, 10, &seed);
    add_random_column(&fixture->table, GS_VALUE_REAL, 10, &seed);
    add_random_column(&fixture->table, GS_VALUE_TEXT, 10, &seed);
    expected_write(&fixture->table, fixture->folder, "t", group_rows);
}

static struct scan_outcome scan(const struct fixture *fixture)
{
    return expected_scan(&fixture->table, fixture->folder, "t", 0, 1);
}

static void flip_bits(const char *path, uint64_t offset, uint8_t bits)
{
    int fd = open(path, O_RDWR | O_CLOEXEC);
    uint8_t byte;

    assert_int_equal(gs_file_read_at(fd, &byte, 1, offset), 1);
    byte ^= bits;
    assert_int_equal(gs_file_write_at(fd, &byte, 1, offset), 0);
    close(fd);
}

static uint64_t size_of(const char *path)
{
    struct gs_error err;
    uint64_t size = 0;
    int fd = -1;

    assert_int_equal(gs_file_open(path, &fd, &size, &err), 0);
    close(fd);
    return size;
}

/* A data page, or the dictionary for an index of -1. */
static struct gs_parquet_page find_page(const char *path, size_t group, const char *column,
                                        int index)
{
    struct gs_parquet_file file = { path };
    struct gs_parquet_footer footer = { 0 };
    struct gs_parquet_pages pages = { 0 };
    struct gs_parquet_block scratch = { 0 };
    struct gs_error err;

    assert_int_equal(gs_file_open(path, &file.fd, &file.size, &err), 0);
    assert_int_equal(gs_parquet_footer_read(&file, &footer, &err), 0);

    const struct gs_parquet_chunk *chunk = gs_parquet_find_chunk(
        &footer, &footer.groups.items[group], gs_parquet_find_field(&footer, column));

    assert_int_equal(gs_parquet_list_pages(&file, chunk, chunk->values, &scratch, &pages, &err), 0);

    struct gs_parquet_page page = index < 0 ? pages.dictionary : pages.data.items[index];

    gs_vector_free(&pages.data);
    free(scratch.data);
    gs_parquet_footer_free(&footer);
    close(file.fd);
    return page;
}

static void assert_lost(const struct fixture *fixture, size_t rows, size_t places)
{
    struct scan_outcome got = scan(fixture);

    assert_int_equal(got.rc, 0);
    assert_int_equal(got.wrong_rows, 0);
    assert_int_equal(got.rows, fixture->table.rows - rows);
    assert_int_equal(got.losses.damaged_places, places);
}

GS_TEST(unpacking_equals_taking_bits_one_by_one)
{
    uint8_t data[64 * 8 + GS_PARQUET_PADDING];
    uint64_t seed = 3, out[64];

    for (size_t i = 0; i < sizeof(data); i++)
        data[i] = (uint8_t)test_random(&seed);
    for (unsigned width = 0; width <= 64; width++) {
        for (size_t first = 0; first < 10; first++) {
            size_t count = test_random(&seed) % 54;

            gs_parquet_unpack(data, width, first, count, out);
            for (size_t i = 0; i < count; i++) {
                uint64_t wanted = 0;

                for (size_t bit = 0, at = (first + i) * width; bit < width; bit++, at++)
                    wanted |= (uint64_t)(data[at / 8] >> at % 8 & 1) << bit;
                assert_int_equal(out[i], wanted);
            }
        }
    }
}

GS_TEST(hadoop_lz4_blocks_are_joined)
{
    /* Each block is its two sizes, then an LZ4 token that announces literals. */
    static const uint8_t stored[] = "\0\0\0\3\0\0\0\4\x30xyz\0\0\0\2\0\0\0\3\x20uv";
    struct gs_parquet_bytes in = { stored, stored + sizeof(stored) - 1 };
    struct gs_parquet_decompressor unused = { 0 };
    struct gs_error err;
    uint8_t out[6];

    assert_int_equal(gs_parquet_decompress(&unused, GS_PARQUET_LZ4_HADOOP, in, out, 5, &err), 0);
    assert_memory_equal(out, "xyzuv", 5);
    assert_int_equal(gs_parquet_decompress(&unused, GS_PARQUET_LZ4_HADOOP, in, out, 6, &err),
                     GS_PARQUET_DAMAGED);
}

GS_TEST(random_tables_come_back_unchanged)
{
    static const size_t row_counts[] = { 0, 1, 7, 8, 9, 1023, 1024, 1025, 5000, 70000 };
    static const uint64_t null_percents[] = { 0, 0, 1, 50, 99, 100 };
    const struct fixture *fixture = *state;
    uint64_t seed = 11;

    for (size_t round = 0; round < 3 * GS_COUNT(row_counts); round++) {
        struct expected_table table = { .rows = row_counts[round / 3] };
        size_t group_rows = round % 3 ? test_random(&seed) % (table.rows + 1) : 0;

        for (int64_t n = test_random_between(&seed, 1, table.rows > 5000 ? 5 : 20); n; n--)
            add_random_column(&table, (enum gs_value_type)(test_random(&seed) % 4),
                              null_percents[test_random(&seed) % GS_COUNT(null_percents)], &seed);
        expected_write(&table, fixture->folder, "t", group_rows);
        expected_assert_equal(&table, fixture->folder, "t");
        gs_arena_free(&table.arena);
    }
}

GS_TEST(row_groups_are_the_pieces)
{
    write_sample(*state, 2500, 1000);
    assert_int_equal(scan(*state).pieces, 3);
}

GS_TEST(much_text_ends_a_row_group_early)
{
    enum {
        TEXT_BYTES = 20 << 10
    };
    struct fixture *fixture = *state;
    struct expected_table *table = &fixture->table;
    uint64_t seed = 5;

    table->rows = 4000;

    char *letters = gs_arena_new(&table->arena, char, TEXT_BYTES + table->rows);

    expected_add_column(table, "text", GS_VALUE_TEXT);
    for (size_t i = 0; i < TEXT_BYTES + table->rows; i++)
        letters[i] = (char)test_random_between(&seed, 'a', 'z');
    for (size_t row = 0; row < table->rows; row++)
        table->values[0].texts[row] = (struct gs_slice){ letters + row, TEXT_BYTES };
    expected_write(table, fixture->folder, "t", 0);
    assert_lost(fixture, 0, 0);
    assert_true(scan(fixture).pieces > 1);
}

GS_TEST(text_is_made_utf8_and_blobs_are_kept)
{
    struct fixture *fixture = *state;
    struct expected_table *table = &fixture->table;

    table->rows = 2;
    expected_add_column(table, "text", GS_VALUE_TEXT);
    expected_add_column(table, "blob", GS_VALUE_BLOB);
    for (size_t i = 0; i < 4; i++)
        table->values[i / 2].texts[i % 2] = gs_slice_of("x\xFF");
    assert_int_equal(expected_write(table, fixture->folder, "t", 0).repaired_texts, 2);
    for (size_t row = 0; row < 2; row++)
        table->values[0].texts[row] = gs_slice_of("x" GS_REPLACEMENT_CHARACTER);
    expected_assert_equal(table, fixture->folder, "t");
}

GS_TEST(wrong_types_and_absent_columns_read_as_missing)
{
    struct fixture *fixture = *state;
    struct expected_table stored, wanted;
    sqlite3 *db;

    assert_int_equal(sqlite3_open(":memory:", &db), SQLITE_OK);
    expected_from_query(
        &stored, db,
        "SELECT 4.0 AS a, 3 AS b, 'x' AS c, 5 AS d UNION ALL "
        "VALUES (4.5, NULL, NULL, 6), (1e19, -1, '7', NULL), (NULL, 0, NULL, NULL)");
    expected_from_query(&wanted, db,
                        "SELECT 4 AS A, 3.0 AS B, NULL AS c UNION ALL "
                        "VALUES (NULL, NULL, NULL), (NULL, -1.0, NULL), (NULL, 0.0, NULL)");
    expected_add_column(&wanted, "d", GS_VALUE_TEXT);
    expected_add_column(&wanted, "absent", GS_VALUE_REAL);
    expected_write(&stored, fixture->folder, "t", 0);

    struct scan_outcome got = expected_scan(&wanted, fixture->folder, "T", 0, 1);

    assert_int_equal(got.rows, 4);
    assert_int_equal(got.wrong_rows, 0);
    assert_int_equal(got.losses.mistyped_values, 6);
    gs_arena_free(&stored.arena);
    gs_arena_free(&wanted.arena);
    sqlite3_close(db);
}

GS_TEST(a_damaged_page_loses_only_its_rows)
{
    struct fixture *fixture = *state;
    struct gs_database *db;
    struct gs_cell *cells;
    struct gs_error err;
    size_t count;

    write_sample(fixture, 80000, 70000);

    struct gs_parquet_page page = find_page(fixture->path, 0, "c1", 1);
    struct gs_arena *arena = &fixture->table.arena;

    flip_bits(fixture->path, page.offset + (uint64_t)page.stored_size / 2, 1);
    assert_lost(fixture, (size_t)page.values, 1);
    assert_int_equal(gs_database_open_parquet(fixture->folder, &db, &err), 0);
    assert_int_equal(gs_database_read_row(db, "t", 69000, arena, &cells, &count, &err), 0);
    assert_true(count > 0);
    assert_int_equal(gs_database_read_row(db, "t", 40000, arena, &cells, &count, &err), -1);
    assert_string_equal(err.code, "input.damaged");
    gs_database_close(db);
}

GS_TEST(a_damaged_dictionary_or_header_loses_only_its_row_group)
{
    struct fixture *fixture = *state;

    write_sample(fixture, 2500, 1000);
    flip_bits(fixture->path, find_page(fixture->path, 1, "c2", -1).offset + 20, 0x10);
    assert_lost(fixture, 1000, 1);
    flip_bits(fixture->path, GS_PARQUET_MAGIC_BYTES, 0xFF);
    assert_lost(fixture, 2000, 2);
}

GS_TEST(a_file_cut_anywhere_is_one_damaged_place)
{
    struct fixture *fixture = *state;

    write_sample(fixture, 20, 10);
    for (uint64_t size = size_of(fixture->path); size-- > 0;) {
        assert_int_equal(truncate(fixture->path, (off_t)size), 0);
        assert_lost(fixture, 20, 1);
    }
}

GS_TEST(every_flipped_bit_is_harmless_or_counted)
{
    struct fixture *fixture = *state;

    write_sample(fixture, 30, 10);

    struct gs_parquet_page last = find_page(fixture->path, 2, "c2", 0);
    uint64_t footer_offset = last.offset + (uint64_t)last.stored_size;

    for (uint64_t bit = 0, end = size_of(fixture->path) * 8; bit < end; bit++) {
        flip_bits(fixture->path, bit / 8, (uint8_t)(1 << bit % 8));

        struct scan_outcome got = scan(fixture);

        if (got.rc) {
            assert_string_equal(got.err.code, GS_PARQUET_UNSUPPORTED);
        } else {
            assert_true(got.rows == 30 || (got.rows < 30 && got.losses.damaged_places));
            /* A footer has no checksum, so a changed name or type passes for the truth. */
            assert_true(bit / 8 >= footer_offset || (got.wrong_rows == 0 && got.rows >= 20));
        }
        flip_bits(fixture->path, bit / 8, (uint8_t)(1 << bit % 8));
    }
}

GS_TEST(encryption_is_an_error_that_names_the_file)
{
    struct fixture *fixture = *state;

    write_sample(fixture, 10, 0);
    flip_bits(fixture->path, size_of(fixture->path) - 1, '1' ^ 'E');

    struct scan_outcome got = scan(fixture);

    assert_int_equal(got.rc, -1);
    assert_non_null(strstr(got.err.message, "t.parquet is encrypted"));
    assert_true(got.err.hint[0]);
}

GS_TEST(only_visible_parquet_files_are_tables)
{
    struct fixture *fixture = *state;
    struct gs_arena *arena = &fixture->table.arena;
    static const char *const names[] = { "b.parquet", "._b.parquet", "notes.txt", "a.parquet" };
    struct gs_database *db;
    struct gs_error err;

    for (size_t i = 0; i < GS_COUNT(names); i++)
        close(creat(gs_arena_printf(arena, "%s/%s", fixture->folder, names[i]), 0600));
    assert_int_equal(gs_database_open_parquet(fixture->folder, &db, &err), 0);
    assert_int_equal(gs_database_table_count(db), 2);
    assert_string_equal(gs_database_table_name(db, 0), "a");
    assert_string_equal(gs_database_table_name(db, 1), "b");
    assert_false(gs_database_has_column(db, "a", "start"));
    gs_database_close(db);
    assert_int_equal(gs_database_open_parquet(fixture->path, &db, &err), -1);
    assert_string_equal(err.code, "input.not-found");
}

GS_TEST(a_failed_write_names_the_file)
{
    struct fixture *fixture = *state;
    const struct gs_scan_column column = { "a", GS_VALUE_INTEGER };
    struct gs_parquet_layout layout = { fixture->path, &column, 1 };
    int read_only = open(fixture->path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    struct gs_parquet_writer *writer;
    struct gs_error err;

    assert_int_equal(gs_parquet_writer_new(read_only, &layout, &writer, &err), -1);
    assert_non_null(strstr(err.message, fixture->path));
    close(read_only);
}

#define WITH_FIXTURE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unpacking_equals_taking_bits_one_by_one),
        cmocka_unit_test(hadoop_lz4_blocks_are_joined),
        WITH_FIXTURE(random_tables_come_back_unchanged),
        WITH_FIXTURE(row_groups_are_the_pieces),
        WITH_FIXTURE(much_text_ends_a_row_group_early),
        WITH_FIXTURE(text_is_made_utf8_and_blobs_are_kept),
        WITH_FIXTURE(wrong_types_and_absent_columns_read_as_missing),
        WITH_FIXTURE(a_damaged_page_loses_only_its_rows),
        WITH_FIXTURE(a_damaged_dictionary_or_header_loses_only_its_row_group),
        WITH_FIXTURE(a_file_cut_anywhere_is_one_damaged_place),
        WITH_FIXTURE(every_flipped_bit_is_harmless_or_counted),
        WITH_FIXTURE(encryption_is_an_error_that_names_the_file),
        WITH_FIXTURE(only_visible_parquet_files_are_tables),
        WITH_FIXTURE(a_failed_write_names_the_file),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
