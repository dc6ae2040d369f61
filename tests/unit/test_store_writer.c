#include <stdlib.h>

#include "support/stored_table.h"
#include "support/testing.h"
#include "trace/model.h"

enum arrival {
    SORTED,
    NEARLY_SORTED,
    SEVERAL_RUNS,
    REVERSED,
    ONE_START,
    SHUFFLED,
    FAR_CLUSTERS, /* so far apart that a start and a row's index do not fit one word */
    ARRIVAL_COUNT
};

static int64_t start_of(uint64_t *seed, enum arrival arrival, int64_t i, int64_t count)
{
    switch (arrival) {
    case SORTED:
        return i * 10;
    case NEARLY_SORTED:
        return i * 10 - test_random_between(seed, 0, test_random(seed) % 9000 ? 40 : 50000);
    case SEVERAL_RUNS:
        return i % (count / 5 + 1) * 10;
    case REVERSED:
        return -i / 3;
    case ONE_START:
        return 1700000000000000000;
    case SHUFFLED:
        return test_random_between(seed, -count, count);
    default:
        return test_random_between(seed, -1, 1) * (GS_TIME_LIMIT - 100000) +
               test_random_between(seed, 0, 99999);
    }
}

static struct test_row *make_rows(uint64_t *seed, enum arrival arrival, size_t count)
{
    struct test_row *rows = calloc(count + 1, sizeof(*rows));

    assert_non_null(rows);
    for (int64_t i = 0; i < (int64_t)count; i++) {
        uint64_t dice = test_random(seed);

        rows[i] = (struct test_row){
            .start = start_of(seed, arrival, i, (int64_t)count),
            .duration = dice % 5000 ? (int64_t)(dice >> 61) : GS_LONGEST_EVENT,
            .lane = i / 10000,
            .row = arrival == REVERSED ? (int64_t)count - i : i,
            .correlation = dice % 7 ? i * 3 : GS_NONE,
            .work_duration = dice % 1000 ? GS_NONE : (int64_t)dice,
        };
    }
    return rows;
}

static void check_column(const struct gs_table *table, size_t block, enum gs_column column,
                         const struct test_row *expected)
{
    size_t count = gs_table_block_rows(table, block);
    struct gs_cursor cursor = gs_cursor_on(table, column);
    int64_t values[GS_BLOCK_ROWS];

    gs_table_read(table, block, column, values);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(values[i], test_row_value(&expected[i], column));
        if (i % 101 == 0 || i + 1 == count) {
            assert_int_equal(gs_table_get(table, gs_position(block, i), column), values[i]);
            assert_int_equal(gs_cursor_get(&cursor, gs_position(block, i)), values[i]);
        }
    }
}

static void check_span(const struct gs_table *table, size_t block, const struct test_row *expected)
{
    struct gs_span span = gs_table_block_span(table, block);
    int64_t last_end = INT64_MIN;

    for (size_t i = 0, count = gs_table_block_rows(table, block); i < count; i++)
        last_end = gs_max(last_end, expected[i].start + expected[i].duration);
    assert_int_equal(span.start, expected[0].start);
    assert_int_equal(span.end, last_end);
}

static void check_table(uint64_t *seed, enum arrival arrival, size_t count, struct test_plan plan)
{
    struct test_row *rows = make_rows(seed, arrival, count);
    struct test_store store = test_store_of(rows, count, plan);
    const struct gs_table *table = &store.table;
    size_t seen = 0;

    if (plan.order != GS_BY_BLOCK)
        test_sort_rows(rows, count, plan.order);
    assert_int_equal(table->header.row_count, count);
    for (size_t block = 0; block < table->header.block_count; block++) {
        size_t block_rows = gs_table_block_rows(table, block);

        assert_in_range(block_rows, 1, gs_min_size(GS_BLOCK_ROWS, count - seen));
        for (size_t i = 0; i < TEST_COLUMN_COUNT; i++)
            check_column(table, block, test_columns[i], rows + seen);
        check_column(table, block, block % 2 ? GS_COL_BYTES : GS_COL_LABEL, rows + seen);
        if (plan.order == GS_BY_BLOCK)
            assert_int_equal(seen, block * plan.batch_rows);
        else
            check_span(table, block, rows + seen);
        seen += block_rows;
    }
    assert_int_equal(seen, count);
    assert_int_equal(gs_table_get(table, GS_NONE, GS_COL_START), GS_NONE);
    assert_false(gs_part_is_damaged(store.part));
    test_store_free(&store);
    free(rows);
}

static struct test_plan random_plan(uint64_t *seed, enum gs_order order, size_t workers)
{
    static const size_t batches[] = { 1, 37, 1000, GS_BLOCK_ROWS, 5000, 50000 };
    size_t batch_rows = batches[test_random(seed) % GS_COUNT(batches)];

    return (struct test_plan){ order, workers, batch_rows,
                               batch_rows > 1 && test_random(seed) % 2 };
}

GS_TEST(tables_of_about_one_block_come_back_in_order)
{
    static const size_t counts[] = { 0, 1, 2, 50, 4095, GS_BLOCK_ROWS, 4097 };
    uint64_t seed = 1;

    for (enum arrival arrival = 0; arrival < ARRIVAL_COUNT; arrival++) {
        for (size_t i = 0; i < 2 * GS_COUNT(counts); i++) {
            enum gs_order order = i % 2 ? GS_LONGEST_FIRST : GS_BY_START;

            check_table(&seed, arrival, counts[i / 2], random_plan(&seed, order, 1 + i / 2 % 4));
        }
    }
}

GS_TEST(every_arrival_gives_the_same_table_on_any_number_of_workers)
{
    uint64_t seed = 2;

    for (enum arrival arrival = 0; arrival < ARRIVAL_COUNT; arrival++) {
        for (size_t workers = 1; workers <= 4; workers++) {
            size_t count = (size_t)test_random_between(&seed, 9000, 45000);

            check_table(&seed, arrival, count, random_plan(&seed, GS_BY_START, workers));
            check_table(&seed, arrival, count, random_plan(&seed, GS_LONGEST_FIRST, workers));
        }
    }
}

GS_TEST(large_tables_merge_in_many_partitions)
{
    uint64_t seed = 3;

    check_table(&seed, SHUFFLED, 300000, (struct test_plan){ GS_LONGEST_FIRST, 3, 7000 });
    check_table(&seed, SEVERAL_RUNS, 280000, (struct test_plan){ GS_BY_START, 1, 1000 });
    check_table(&seed, NEARLY_SORTED, 280000, (struct test_plan){ GS_BY_START, 4, 30000, true });
    check_table(&seed, ONE_START, 140000, (struct test_plan){ GS_LONGEST_FIRST, 2, 999 });
}

GS_TEST(a_cluster_of_thousands_of_blocks_merges)
{
    uint64_t seed = 4;

    check_table(&seed, SHUFFLED, 10000, (struct test_plan){ GS_BY_START, 2, 2, true });
}

GS_TEST(blocks_that_are_put_keep_their_numbers)
{
    uint64_t seed = 5;

    for (size_t workers = 1; workers <= 4; workers++)
        check_table(&seed, SHUFFLED, 20000,
                    (struct test_plan){ GS_BY_BLOCK, workers, workers % 2 ? GS_BLOCK_ROWS : 99 });
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_of_about_one_block_come_back_in_order),
        cmocka_unit_test(every_arrival_gives_the_same_table_on_any_number_of_workers),
        cmocka_unit_test(large_tables_merge_in_many_partitions),
        cmocka_unit_test(a_cluster_of_thousands_of_blocks_merges),
        cmocka_unit_test(blocks_that_are_put_keep_their_numbers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
