/* Files that are cut off or corrupt give their whole rows, each once, and own up to the rest. */
#include <string.h>

#include "support/sqlite_oracle.h"
#include "support/testing.h"

enum {
    PAGE_SIZE = 512,
    ROWS = 2000,
    INTERIOR = 5,
    LEAF = 13,
};

static const struct gs_scan_column columns[] = { { "a", GS_VALUE_INTEGER },
                                                 { "b", GS_VALUE_TEXT } };
static const struct oracle_query query = { "t", columns, GS_COUNT(columns) };

struct sample {
    struct oracle_file file;
    struct gs_buffer content;
    struct oracle_rows whole;
};

/* Every hundredth row has `long_bytes` in b. */
static struct sample create_sample(const char *settings, int rows, int long_bytes)
{
    struct sample sample = { oracle_create() };

    oracle_run(sample.file.writer,
               "PRAGMA page_size = %d; %s; CREATE TABLE t(a, b);"
               "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)"
               "INSERT INTO t SELECT i * i, printf('%%.*c<%%d>', 20 + (i %% 100 = 0) * %d, 'x', i) "
               "FROM n; CREATE TABLE late(a); INSERT INTO late VALUES(1)",
               PAGE_SIZE, settings, rows, long_bytes);
    sample.content = oracle_read_file(sample.file.path);
    sample.whole = oracle_select(sample.file.writer, &query);
    return sample;
}

static void remove_sample(struct sample *sample)
{
    gs_buffer_free(&sample->content);
    gs_vector_free(&sample->whole.list);
    oracle_remove(&sample->file);
}

static uint8_t *page_at(const struct sample *sample, int64_t number)
{
    return (uint8_t *)sample->content.data + (number - 1) * PAGE_SIZE;
}

static size_t u16_at(const uint8_t *at)
{
    return (size_t)at[0] << 8 | at[1];
}

/* Where an interior page names a child. Its key follows. */
static uint8_t *child_pointer(uint8_t *page, size_t index)
{
    assert_int_equal(page[0], INTERIOR);
    return page + u16_at(page + 12 + 2 * index);
}

static uint8_t *child_page(const struct sample *sample, uint8_t *page, size_t index)
{
    return page_at(sample, (int64_t)u16_at(child_pointer(page, index) + 2));
}

/* NULL if the copy is refused as corrupt. */
static struct gs_database *open_copy(const struct sample *sample, size_t size)
{
    struct gs_database *db;
    struct gs_error err;

    oracle_write_file(sample->file.copy_path, sample->content.data, size);
    if (gs_database_open_sqlite(sample->file.copy_path, &db, &err) == 0)
        return db;
    assert_string_equal(err.code, "input.corrupt");
    return NULL;
}

/* Checks that each row is an original and that a loss is counted. Returns how many there are. */
static size_t count_salvaged(const struct sample *sample, struct gs_database *db)
{
    struct oracle_rows rows = oracle_scan(db, &query, 1);
    size_t count = rows.list.count;

    for (size_t i = 0; i < count; i++) {
        const struct oracle_row *row = &rows.list.items[i];

        assert_in_range(row->number, 1, sample->whole.list.count);
        assert_int_equal(row->hash, sample->whole.list.items[row->number - 1].hash);
    }
    if (count < sample->whole.list.count && gs_database_has_table(db, "t"))
        assert_true(rows.losses.damaged_places > 0);
    if (count > 0)
        oracle_check_row(sample->file.writer, db, &query, rows.list.items[count - 1].number);
    gs_vector_free(&rows.list);
    return count;
}

static size_t count_lost(const struct sample *sample)
{
    struct gs_database *db = open_copy(sample, sample->content.size);

    assert_non_null(db);

    size_t count = count_salvaged(sample, db);

    gs_database_close(db);
    return sample->whole.list.count - count;
}

/* Each row ends in '>'. The root may keep stale copies of rows, and so is left out. */
static size_t count_row_ends(const struct sample *sample, size_t size)
{
    size_t count = 0;

    for (size_t at = (size_t)2 * PAGE_SIZE; at < size; at++) {
        const char *end = sample->content.data + at, *start = end - 1;

        while (*start >= '0' && *start <= '9')
            start--;
        count += *end == '>' && memcmp(start - 2, "xx<", 3) == 0;
    }
    return count;
}

GS_TEST(a_cut_at_any_byte_keeps_every_whole_row)
{
    struct sample sample = create_sample("PRAGMA secure_delete = ON", 150, 0);

    for (size_t size = 1; size < sample.content.size; size++) {
        struct gs_database *db = open_copy(&sample, size);

        assert_true(db || size < PAGE_SIZE);
        if (!db)
            continue;
        assert_int_equal(db->missing_bytes, sample.content.size - size);
        assert_int_equal(count_salvaged(&sample, db), count_row_ends(&sample, size));
        gs_database_close(db);
    }
    remove_sample(&sample);
}

GS_TEST(a_cut_through_a_deep_tree_with_overflow_gives_only_true_rows)
{
    static const char *const settings[] = { "", "PRAGMA encoding = 'UTF-16le'" };

    for (size_t i = 0; i < GS_COUNT(settings); i++) {
        struct sample sample = create_sample(settings[i], ROWS, 1500);
        size_t count = 0;

        for (size_t size = PAGE_SIZE; size < sample.content.size; size += 997) {
            struct gs_database *db = open_copy(&sample, size);
            size_t before = count;

            assert_non_null(db);
            count = count_salvaged(&sample, db);
            assert_true(count >= before);
            gs_database_close(db);
        }
        assert_true(count > ROWS * 9 / 10);
        remove_sample(&sample);
    }
}

GS_TEST(overflow_is_followed_only_for_a_wanted_column)
{
    const struct oracle_query first_only = { "t", columns, 1 };
    struct sample sample = create_sample("", ROWS, 1500);

    for (int64_t page = 2; page <= (int64_t)sample.content.size / PAGE_SIZE; page++) {
        uint8_t *data = page_at(&sample, page);

        if (data[0] == 0) /* an overflow page now leads to itself */
            memcpy(data, (uint8_t[]){ 0, 0, (uint8_t)(page >> 8), (uint8_t)page }, 4);
    }
    assert_int_equal(count_lost(&sample), ROWS / 100);

    struct gs_database *db = oracle_open(sample.file.copy_path);

    assert_int_equal(oracle_check_scan(sample.file.writer, db, &first_only, 1), ROWS);
    gs_database_close(db);
    remove_sample(&sample);
}

GS_TEST(a_wiped_leaf_costs_only_its_rows)
{
    struct sample sample = create_sample("", ROWS, 0);
    uint8_t saved[PAGE_SIZE];

    for (int64_t page = 3; page < (int64_t)sample.content.size / PAGE_SIZE; page++) {
        uint8_t *data = page_at(&sample, page);

        if (data[0] != LEAF)
            continue;
        memcpy(saved, data, PAGE_SIZE);
        memset(data, 0, PAGE_SIZE);
        assert_int_equal(count_lost(&sample), u16_at(saved + 3));
        memcpy(data, saved, PAGE_SIZE);
    }
    remove_sample(&sample);
}

GS_TEST(cycles_shared_children_and_bad_keys_cost_one_leaf)
{
    struct sample sample = create_sample("", ROWS, 0);
    uint8_t *root = page_at(&sample, 2), *parent = child_page(&sample, root, 0);
    uint8_t *pointer = child_pointer(parent, 3), saved[4];
    size_t leaf_rows = u16_at(child_page(&sample, parent, 3) + 3);
    const uint8_t *targets[] = {
        child_pointer(parent, 1),        child_pointer(parent, 9),
        child_pointer(root, 0),          (const uint8_t[]){ 0, 0, 0, 2 },
        (const uint8_t[]){ 0, 0, 0, 1 }, (const uint8_t[]){ 255, 255, 255, 255 },
    };

    memcpy(saved, pointer, 4);
    for (size_t i = 0; i < GS_COUNT(targets); i++) {
        memcpy(pointer, targets[i], 4);
        assert_int_equal(count_lost(&sample), leaf_rows);
    }
    memcpy(pointer, saved, 4);
    pointer[4] = 127;
    assert_int_equal(count_lost(&sample), leaf_rows);
    pointer[4] = 2;
    assert_int_equal(count_lost(&sample), leaf_rows);
    remove_sample(&sample);
}

GS_TEST(a_root_that_is_all_its_own_children_ends)
{
    struct sample sample = create_sample("", 300, 0);
    uint8_t *root = page_at(&sample, 2);

    for (size_t i = 0; i < u16_at(root + 3); i++)
        child_pointer(root, i)[3] = 2;
    root[11] = 2;
    assert_int_equal(count_lost(&sample), 300);
    remove_sample(&sample);
}

GS_TEST(a_damaged_definition_spares_other_tables_and_shows)
{
    static const char *const targets[] = { "TABLE late", "tablelate" };

    for (size_t i = 0; i < GS_COUNT(targets); i++) {
        struct sample sample = create_sample("", 300, 0);
        char *target = memmem(sample.content.data, PAGE_SIZE, targets[i], strlen(targets[i]));

        assert_non_null(target);
        *target = '(';

        struct gs_database *db = open_copy(&sample, sample.content.size);

        assert_non_null(db);
        assert_false(gs_database_has_column(db, "late", "a"));
        assert_true(db->missing_bytes > 0);
        assert_int_equal(count_salvaged(&sample, db), 300);
        gs_database_close(db);
        remove_sample(&sample);
    }
}

/* A changed value cannot be told from a true one, but a row that goes missing is counted. */
GS_TEST(random_damage_never_repeats_a_row_or_hides_a_loss)
{
    struct sample sample = create_sample("", ROWS, 1500);
    uint64_t seed = 1;

    for (int round = 0; round < 1500; round++) {
        uint8_t *page = page_at(&sample, test_random_between(&seed, 2, 150));
        uint8_t *byte = page + test_random_between(&seed, 0, round % 2 ? 20 : PAGE_SIZE - 1);
        uint8_t saved = *byte;

        *byte = (uint8_t)test_random(&seed);

        struct gs_database *db = open_copy(&sample, sample.content.size);
        struct oracle_rows rows = oracle_scan(db, &query, 1);

        assert_true(rows.list.count <= ROWS);
        if (rows.list.count < ROWS && rows.losses.damaged_places == 0)
            fail_msg("byte %d of a page of type %d", (int)(byte - page), page[0]);
        gs_vector_free(&rows.list);
        gs_database_close(db);
        *byte = saved;
    }
    remove_sample(&sample);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_at_any_byte_keeps_every_whole_row),
        cmocka_unit_test(a_cut_through_a_deep_tree_with_overflow_gives_only_true_rows),
        cmocka_unit_test(overflow_is_followed_only_for_a_wanted_column),
        cmocka_unit_test(a_wiped_leaf_costs_only_its_rows),
        cmocka_unit_test(cycles_shared_children_and_bad_keys_cost_one_leaf),
        cmocka_unit_test(a_root_that_is_all_its_own_children_ends),
        cmocka_unit_test(a_damaged_definition_spares_other_tables_and_shows),
        cmocka_unit_test(random_damage_never_repeats_a_row_or_hides_a_loss),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
