#include <unistd.h>

#include "support/stored_table.h"
#include "support/testing.h"

enum {
    ROWS = 1500,
    BLOCK_ROWS = 20,
    TAIL_BYTES = 256, /* holds the page checksums, the section list and the footer */
};

/* Sorted rows leave no replaced blocks behind, so a full read touches every page. */
static struct test_store make_store(struct test_row rows[ROWS])
{
    uint64_t seed = 1;

    for (int64_t i = 0; i < ROWS; i++)
        rows[i] = (struct test_row){ i * 1000,
                                     test_random_between(&seed, 0, 99999),
                                     i % 5,
                                     i,
                                     i % 3 ? i : GS_NONE,
                                     (int64_t)test_random(&seed) };
    return test_store_of(rows, ROWS, (struct test_plan){ GS_BY_START, 1, BLOCK_ROWS, true });
}

/* Reads in every way there is. A wrong value may be seen only once the part says it is damaged. */
static void read_everything(const struct gs_part *part, const struct test_row *rows)
{
    struct gs_table table = gs_table_open(part, TEST_SECTION);
    int64_t values[GS_BLOCK_ROWS];

    assert_true(table.header.row_count == ROWS || gs_part_is_damaged(part));
    for (size_t block = 0; block < table.header.block_count; block++) {
        const struct test_row *expected = rows + block * BLOCK_ROWS;
        enum gs_column column = test_columns[block % TEST_COLUMN_COUNT];
        bool right =
            gs_table_get(&table, gs_position(block, 3), GS_COL_ROW) == expected[3].row &&
            gs_table_find(&table, GS_COL_ROW, expected->row, GS_NONE) == gs_position(block, 0) &&
            gs_table_next_during(&table, block, expected->start, INT64_MAX) == block;

        gs_table_read(&table, block, column, values);
        for (size_t i = 0; i < BLOCK_ROWS; i++)
            right &= values[i] == test_row_value(&expected[i], column);
        assert_true(right || gs_part_is_damaged(part));
    }
}

static void flip(int fd, off_t offset, unsigned bit)
{
    uint8_t byte = 0;

    assert_int_equal(pread(fd, &byte, 1, offset), 1);
    byte ^= 1U << bit;
    assert_int_equal(pwrite(fd, &byte, 1, offset), 1);
}

static bool is_rejected(int fd, const struct test_row *rows)
{
    struct gs_part *part = gs_part_map(fd, TEST_IDENTITY);

    if (!part)
        return true;
    read_everything(part, rows);

    bool is_damaged = gs_part_is_damaged(part);

    gs_part_unmap(part);
    return is_damaged;
}

GS_TEST(a_flipped_bit_anywhere_is_noticed)
{
    struct test_row rows[ROWS];
    struct test_store store = make_store(rows);
    off_t size = lseek(store.fd, 0, SEEK_END);
    uint64_t seed = 2;

    assert_false(is_rejected(store.fd, rows));
    for (off_t at = 0; at < size;
         at += at < size - 2 * TAIL_BYTES ? test_random_between(&seed, 1, TAIL_BYTES) : 1) {
        unsigned bit = test_random(&seed) % 8;

        flip(store.fd, at, bit);
        assert_true(is_rejected(store.fd, rows));
        flip(store.fd, at, bit);
    }
    assert_false(is_rejected(store.fd, rows));
    test_store_free(&store);
}

GS_TEST(pages_that_change_places_are_noticed)
{
    struct test_row rows[ROWS];
    struct test_store store = make_store(rows);
    char pages[2][4096];

    assert_int_equal(pread(store.fd, pages, sizeof(pages), 0), sizeof(pages));
    assert_int_equal(pwrite(store.fd, pages[1], sizeof(*pages), 0), sizeof(*pages));
    assert_int_equal(pwrite(store.fd, pages[0], sizeof(*pages), sizeof(*pages)), sizeof(*pages));
    assert_true(is_rejected(store.fd, rows));
    test_store_free(&store);
}

GS_TEST(a_part_of_another_length_or_identity_does_not_map)
{
    struct test_row rows[ROWS];
    struct test_store store = make_store(rows);
    off_t whole = lseek(store.fd, 0, SEEK_END);

    assert_null(gs_part_map(store.fd, TEST_IDENTITY + 1));
    for (off_t size = whole + 64; size >= 0;
         size -= size > whole - TAIL_BYTES || size < TAIL_BYTES ? 1 : 61) {
        assert_int_equal(ftruncate(store.fd, size), 0);

        struct gs_part *part = gs_part_map(store.fd, TEST_IDENTITY);

        assert_int_equal(part != NULL, size == whole);
        gs_part_unmap(part);
    }
    test_store_free(&store);
}

GS_TEST(sections_read_back_once_the_part_is_finished)
{
    static const size_t sizes[] = { 1, 0, 4095, 4096, 4097, 8192, 10001 };
    struct test_store store = test_store_new();
    struct gs_part_writer *writer = gs_part_writer_new(store.fd, store.folder);
    uint8_t bytes[10100];
    struct gs_error err;
    uint64_t seed = 3;

    for (size_t i = 0; i < sizeof(bytes); i++)
        bytes[i] = (uint8_t)test_random(&seed);
    for (uint32_t id = 0; id < GS_COUNT(sizes); id++)
        assert_int_equal(gs_part_add_section(writer, id, bytes + id, sizes[id], &err), 0);
    assert_null(gs_part_map(store.fd, TEST_IDENTITY));
    assert_int_equal(gs_part_finish(writer, TEST_IDENTITY, &err), 0);
    gs_part_writer_free(writer);
    store.part = gs_part_map(store.fd, TEST_IDENTITY);
    assert_non_null(store.part);
    for (uint32_t id = 0; id < GS_COUNT(sizes); id++) {
        struct gs_extent extent = gs_part_section(store.part, id);

        assert_int_equal(extent.size, sizes[id]);
        assert_memory_equal(gs_part_bytes(store.part, extent.offset, extent.size), bytes + id,
                            sizes[id]);
    }
    assert_int_equal(gs_part_section(store.part, 99).size, 0);
    assert_false(gs_part_is_damaged(store.part));
    assert_null(gs_part_bytes(store.part, 8, UINT64_MAX));
    assert_null(gs_part_bytes(store.part, UINT64_MAX, 8));
    assert_true(gs_part_is_damaged(store.part));
    test_store_free(&store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flipped_bit_anywhere_is_noticed),
        cmocka_unit_test(pages_that_change_places_are_noticed),
        cmocka_unit_test(a_part_of_another_length_or_identity_does_not_map),
        cmocka_unit_test(sections_read_back_once_the_part_is_finished),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
