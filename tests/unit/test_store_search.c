#include <stdlib.h>

#include "support/stored_table.h"
#include "support/testing.h"

struct sample {
    struct test_row *rows;
    size_t count;
    struct test_store store;
    int64_t *positions;
};

/* Short blocks give several groups from few rows. */
static const struct {
    size_t rows, block_rows;
} sizes[] = {
    { 1, 1 }, { 300, 1 }, { 640, 10 }, { 641, 10 }, { 6000, 23 }, { 13000, GS_BLOCK_ROWS }
};

static struct sample make_sample(uint64_t *seed, size_t count, size_t block_rows)
{
    struct sample sample = { calloc(count, sizeof(*sample.rows)), count };
    int64_t start = -5000;

    assert_non_null(sample.rows);
    for (size_t i = 0; i < count; i++) {
        uint64_t dice = test_random(seed);

        start += test_random_between(seed, 0, dice % 50 ? 3 : 500);
        sample.rows[i] = (struct test_row){
            .start = start,
            .duration = test_random_between(seed, 0, dice % 701 ? 5 : 20000),
            .lane = (int64_t)(i / 100 % 7),
            .row = (int64_t)i,
            .correlation = dice % 3 ? (int64_t)i - test_random_between(seed, 0, 60) : GS_NONE,
            .work_duration = dice % 199 ? GS_NONE : test_random_between(seed, -3, 3),
        };
    }
    sample.store =
        test_store_of(sample.rows, count, (struct test_plan){ GS_BY_START, 2, block_rows, true });
    sample.positions = test_positions(&sample.store.table);
    return sample;
}

static void free_sample(struct sample *sample)
{
    assert_false(gs_part_is_damaged(sample->store.part));
    test_store_free(&sample->store);
    free(sample->rows);
    free(sample->positions);
}

/* Follows the matches from row `first` to the end of the table. */
static void check_find(const struct sample *sample, enum gs_column column, int64_t value,
                       size_t first)
{
    int64_t after = first ? sample->positions[first - 1] : GS_NONE;

    for (size_t i = first; i < sample->count; i++) {
        if (value != GS_NONE && test_row_value(&sample->rows[i], column) == value) {
            after = gs_table_find(&sample->store.table, column, value, after);
            assert_int_equal(after, sample->positions[i]);
        }
    }
    assert_int_equal(gs_table_find(&sample->store.table, column, value, after), GS_NONE);
}

GS_TEST(find_gives_what_a_linear_scan_does)
{
    uint64_t seed = 1;

    for (size_t i = 0; i < GS_COUNT(sizes); i++) {
        struct sample sample = make_sample(&seed, sizes[i].rows, sizes[i].block_rows);

        for (size_t k = 0; k < 120; k++) {
            enum gs_column column = test_columns[k % TEST_COLUMN_COUNT];
            int64_t value = test_row_value(&sample.rows[test_random(&seed) % sample.count], column);

            if (test_random(&seed) % 2)
                value = gs_or(value, 0) + test_random_between(&seed, -3, 3);
            check_find(&sample, column, value,
                       test_random(&seed) % 2 ? 0 : test_random(&seed) % (sample.count + 1));
        }
        check_find(&sample, GS_COL_BYTES, 0, 0);
        check_find(&sample, GS_COL_LABEL, 0, 0);
        free_sample(&sample);
    }
}

/* A block is due if some row starts before `to` and some row ends at or after `from`. */
static void check_during(const struct sample *sample, int64_t from, int64_t to)
{
    const struct gs_table *table = &sample->store.table;
    size_t next = 0;

    for (size_t i = 0, block = 0; i < sample->count; block++) {
        bool starts_before = false, ends_after = false;

        for (; i < sample->count && (size_t)sample->positions[i] / GS_BLOCK_ROWS == block; i++) {
            starts_before |= sample->rows[i].start < to;
            ends_after |= sample->rows[i].start + sample->rows[i].duration >= from;
        }
        if (starts_before && ends_after) {
            assert_int_equal(gs_table_next_during(table, next, from, to), block);
            next = block + 1;
        }
    }
    assert_int_equal(gs_table_next_during(table, next, from, to), table->header.block_count);
}

GS_TEST(a_window_visits_the_blocks_that_reach_into_it_and_no_others)
{
    uint64_t seed = 2;

    for (size_t i = 0; i < GS_COUNT(sizes); i++) {
        struct sample sample = make_sample(&seed, sizes[i].rows, sizes[i].block_rows);

        for (size_t k = 0; k < 400; k++) {
            const struct test_row *row = &sample.rows[test_random(&seed) % sample.count];
            int64_t edge =
                row->start + (k % 2 ? row->duration : 0) + test_random_between(&seed, -1, 1);
            int64_t length = test_random_between(&seed, 1, k % 3 ? 10 : 30000);

            check_during(&sample, edge, edge + length);
            check_during(&sample, edge - length, edge);
        }
        check_during(&sample, INT64_MIN, INT64_MAX);
        check_during(&sample, INT64_MIN, sample.rows[0].start);
        check_during(&sample, INT64_MAX - 1, INT64_MAX);
        free_sample(&sample);
    }
}

GS_TEST(an_empty_table_has_nothing_to_find)
{
    struct gs_table table = { 0 };

    assert_int_equal(gs_table_find(&table, GS_COL_START, 0, GS_NONE), GS_NONE);
    assert_int_equal(gs_table_next_during(&table, 0, INT64_MIN, INT64_MAX), 0);
    assert_int_equal(gs_table_get(&table, 0, GS_COL_START), GS_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(find_gives_what_a_linear_scan_does),
        cmocka_unit_test(a_window_visits_the_blocks_that_reach_into_it_and_no_others),
        cmocka_unit_test(an_empty_table_has_nothing_to_find),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
