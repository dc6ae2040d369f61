#include "import/rocpd/id_table.h"
#include "support/testing.h"

enum {
    IDS = 6000,
    MOST_ROWS = 700
};

static const struct gs_context context = { .threads = 3 };

/* What plain arrays say of the id FIRST_ID + i. */
struct reference {
    int64_t least[IDS], sum[IDS];
};

static const int64_t first_ids[] = { 1, -IDS / 2, INT64_C(1) << 32, INT64_MAX - IDS + 1 };

/* Rows that count up, that skip, or that are in no order; all may repeat earlier ids. */
static void add_rows(struct gs_id_table *table, struct reference *reference, int64_t first_id,
                     uint64_t *seed)
{
    int64_t ids[MOST_ROWS], values[MOST_ROWS], ones[MOST_ROWS];
    int64_t at = test_random_between(seed, 0, IDS - 1), style = test_random_between(seed, 0, 2);
    size_t wanted = (size_t)test_random_between(seed, 0, MOST_ROWS), count = 0;

    for (; count < wanted && at < IDS; count++) {
        ids[count] = first_id + at;
        values[count] = test_random_between(seed, 0, INT64_C(1) << 12 * (style + 1));
        ones[count] = 1;
        reference->least[at] = gs_min(gs_or(reference->least[at], INT64_MAX), values[count]);
        reference->sum[at] = gs_or(reference->sum[at], 0) + 1;
        at = style == 2 ? test_random_between(seed, 0, IDS - 1)
                        : at + test_random_between(seed, 1, 1 + 3 * style);
    }
    assert_true(gs_id_table_add(table, test_random(seed) % context.threads, ids,
                                (const int64_t *[]){ values, NULL, ones }, count));
}

static void check(const struct gs_id_table *table, const struct reference *reference,
                  int64_t first_id)
{
    static int64_t ids[IDS], least[IDS], missing[IDS], sum[IDS];
    size_t present = 0;

    for (size_t i = 0; i < IDS; i++) {
        ids[i] = first_id + (int64_t)i;
        present += reference->sum[i] != GS_NONE;
        assert_int_equal(gs_id_table_get(table, ids[i], 0), reference->least[i]);
    }
    assert_int_equal(gs_id_table_read(table, ids, IDS, (int64_t *[]){ least, missing, sum }, 3),
                     present);
    assert_memory_equal(least, reference->least, sizeof(least));
    assert_memory_equal(sum, reference->sum, sizeof(sum));
    for (size_t i = 0; i < IDS; i++)
        assert_int_equal(missing[i], GS_NONE);
}

GS_TEST(look_ups_equal_plain_arrays)
{
    static struct reference reference;

    for (uint64_t round = 0; round < 120; round++) {
        struct gs_id_table table = { .sums_last_column = true };
        int64_t first_id = first_ids[round % GS_COUNT(first_ids)];
        uint64_t seed = round;

        for (size_t i = 0; i < IDS; i++)
            reference.least[i] = reference.sum[i] = GS_NONE;
        assert_true(gs_id_table_start(&table, 3, &context));
        for (uint64_t batch = 0; batch < round % 15; batch++)
            add_rows(&table, &reference, first_id, &seed);
        assert_true(gs_id_table_finish(&table));
        check(&table, &reference, first_id);
        gs_id_table_free(&table);
    }
}

GS_TEST(a_missing_id_finds_nothing_and_texts_come_back)
{
    struct gs_id_table table = { 0 };
    int64_t found;

    assert_int_equal(gs_id_table_get(&table, 1, 0), GS_NONE);
    assert_true(gs_id_table_start(&table, 1, &context));

    const int64_t ids[] = { GS_NONE, 4, 5 };
    const int64_t texts[] = {
        gs_id_table_keep_text(&table, 0, (struct gs_slice){ "lost", 4 }),
        gs_id_table_keep_text(&table, 2, (struct gs_slice){ "four!", 4 }),
        gs_id_table_keep_text(&table, 1, (struct gs_slice){ 0 }),
    };

    assert_true(gs_id_table_add(&table, 1, ids, (const int64_t *[]){ texts }, GS_COUNT(ids)));
    assert_true(gs_id_table_finish(&table));
    assert_int_equal(gs_id_table_read(&table, ids, 1, (int64_t *[]){ &found }, 1), 0);
    assert_string_equal(gs_id_table_text(&table, 4, 0).data, "four");
    assert_null(gs_id_table_text(&table, 5, 0).data);
    gs_id_table_free(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(look_ups_equal_plain_arrays),
        cmocka_unit_test(a_missing_id_finds_nothing_and_texts_come_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
