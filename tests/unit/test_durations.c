#include "base/sort.h"
#include "query/stats/durations.h"
#include "support/testing.h"

enum {
    WORKERS = 3
};

enum spread {
    CONSTANT,
    TWO_VALUES,
    NARROW,
    UNIFORM,
    SKEWED,
    OUTLIERS,
    ON_EDGES,
    AROUND_32_BITS,
    ALL_LONG,
    SPREAD_COUNT
};

/* Not the product's table, so that a slip in that one shows. */
static const int64_t edges[GS_HISTOGRAM_BUCKETS] = {
    0,      10,     32,      100,     316,      1000,     3162,      10000,     31623,
    100000, 316228, 1000000, 3162278, 10000000, 31622776, 100000000, 316227766, 1000000000,
};

/* `usual` is below 2^32. */
static int64_t draw(uint64_t *seed, enum spread spread, int64_t usual)
{
    uint64_t dice = test_random(seed);

    switch (spread) {
    case CONSTANT:
        return usual;
    case TWO_VALUES:
        return dice % 20 ? 0 : UINT32_MAX;
    case NARROW:
        return usual + (int64_t)(dice % 100);
    case UNIFORM:
        return (uint32_t)dice;
    case SKEWED:
        return (int64_t)(dice >> test_random_between(seed, 28, 63));
    case OUTLIERS:
        return test_random_between(seed, 2000, dice % 150 ? 2300 : INT64_C(1) << 33);
    case ON_EDGES:
        return gs_max(0, edges[dice % GS_COUNT(edges)] + test_random_between(seed, -1, 1));
    case AROUND_32_BITS:
        return UINT32_MAX + test_random_between(seed, -2, 2);
    default:
        return test_random_between(seed, INT64_C(1) << 32, INT64_C(1) << 44);
    }
}

/* The first value that has at least that share of all values at or before it. */
static int64_t percentile(const int64_t *sorted, size_t count, size_t percent)
{
    size_t rank = 1;

    while (rank * 100 < count * percent)
        rank++;
    return sorted[rank - 1];
}

static void check_list(const struct gs_durations *list, int64_t *values, size_t count)
{
    int64_t histogram[GS_HISTOGRAM_BUCKETS] = { 0 }, expected[GS_HISTOGRAM_BUCKETS] = { 0 };
    struct gs_duration_summary summary;
    int64_t total = 0;

    qsort(values, count, sizeof(*values), gs_compare_integers);
    for (size_t i = 0, bucket = 0; i < count; i++) {
        while (bucket + 1 < GS_COUNT(edges) && values[i] >= edges[bucket + 1])
            bucket++;
        expected[bucket]++;
        total += values[i];
    }
    assert_true(gs_durations_summarise(list, &summary));
    assert_int_equal(summary.total, total);
    assert_int_equal(summary.least, values[0]);
    assert_int_equal(summary.most, values[count - 1]);
    assert_int_equal(summary.percentiles[0], percentile(values, count, 50));
    assert_int_equal(summary.percentiles[1], percentile(values, count, 95));
    assert_int_equal(summary.percentiles[2], percentile(values, count, 99));
    gs_durations_histogram(list, histogram);
    assert_memory_equal(histogram, expected, sizeof(expected));
}

static void check_spread(uint64_t *seed, enum spread spread, size_t count)
{
    struct gs_duration_pool pools[WORKERS] = { 0 };
    struct gs_durations lists[WORKERS] = { 0 }, all = { 0 };
    int64_t *values = calloc(count, sizeof(*values)), moved = 0;
    int64_t usual = (int64_t)(test_random(seed) >> test_random_between(seed, 32, 63));
    size_t workers = 1 + test_random(seed) % WORKERS;

    for (size_t i = 0; i < count; i++) {
        size_t worker = test_random(seed) % workers;

        values[i] = draw(seed, spread, usual);
        assert_true(gs_durations_add(&lists[worker], &pools[worker], values[i]));
    }
    for (size_t i = 0; i < WORKERS; i++)
        moved += gs_durations_move(&all, &lists[i]);
    assert_int_equal(moved, count);
    check_list(&all, values, count);
    for (size_t i = 0; i < WORKERS; i++)
        gs_duration_pool_free(&pools[i]);
    free(values);
}

GS_TEST(summaries_and_histograms_agree_with_sorting)
{
    uint64_t seed = 1;

    for (enum spread spread = 0; spread < SPREAD_COUNT; spread++) {
        for (size_t count = 1; count < 60000; count += count < 260 ? 1 : count / 2)
            check_spread(&seed, spread, count);
    }
}

GS_TEST(groups_that_share_a_large_pool_stay_apart)
{
    enum {
        GROUPS = 7,
        EACH = 100000
    };
    struct gs_duration_pool pool = { 0 };
    struct gs_durations lists[GROUPS] = { 0 };
    int64_t *values = calloc(GROUPS * EACH, sizeof(*values));
    uint64_t seed = 2;

    for (size_t i = 0; i < GROUPS * EACH; i++) {
        size_t group = i % GROUPS;
        int64_t *value = &values[group * EACH + i / GROUPS];

        *value = draw(&seed, (enum spread)group, 5000);
        assert_true(gs_durations_add(&lists[group], &pool, *value));
    }
    assert_true(pool.slabs.count > 3);
    for (size_t group = 0; group < GROUPS; group++) {
        struct gs_durations all = { 0 };

        assert_int_equal(gs_durations_move(&all, &lists[group]), EACH);
        check_list(&all, values + group * EACH, EACH);
    }
    gs_duration_pool_free(&pool);
    free(values);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(summaries_and_histograms_agree_with_sorting),
        cmocka_unit_test(groups_that_share_a_large_pool_stay_apart),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
