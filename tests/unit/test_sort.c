#include <float.h>
#include <math.h>
#include <string.h>

#include "base/sort.h"
#include "query/common/ranking.h"
#include "support/testing.h"

enum pattern {
    RISING,
    FALLING,
    JITTERED,
    SAWTOOTH,
    RISING_THEN_FALLING,
    FEW_DISTINCT,
    RANDOM,
    PATTERN_COUNT
};

static uint64_t value_at(uint64_t *seed, enum pattern pattern, size_t i, size_t count)
{
    switch (pattern) {
    case RISING:
        return i / 2;
    case FALLING:
        return UINT64_MAX - i;
    case JITTERED:
        return i + test_random(seed) % (test_random(seed) % 100 ? 8 : count);
    case SAWTOOTH:
        return i % (count / 7 + 1);
    case RISING_THEN_FALLING:
        return gs_min_size(i, count - i);
    case FEW_DISTINCT:
        return test_random(seed) % 3 - 1;
    default:
        return test_random(seed);
    }
}

static int compare_unsigned(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

    return (x > y) - (x < y);
}

static void check_sort(uint64_t *seed, enum pattern pattern, size_t count)
{
    uint64_t *values = malloc(count * sizeof(*values)), *sorted = malloc(count * sizeof(*sorted));

    for (size_t i = 0; i < count; i++)
        values[i] = sorted[i] = value_at(seed, pattern, i, count);
    qsort(sorted, count, sizeof(*sorted), compare_unsigned);
    assert_true(gs_sort_runs(values, count));
    assert_memory_equal(values, sorted, count * sizeof(*values));
    free(values);
    free(sorted);
}

GS_TEST(merging_runs_sorts_as_qsort_does)
{
    uint64_t seed = 1;

    assert_true(gs_sort_runs(NULL, 0));
    for (enum pattern pattern = 0; pattern < PATTERN_COUNT; pattern++) {
        for (size_t count = 1; count < 100000; count += count < 300 ? 1 : count)
            check_sort(&seed, pattern, count);
    }
}

GS_TEST(integers_compare_without_overflow)
{
    static const int64_t rising[] = { INT64_MIN, -(INT64_C(1) << 32), -1,       0,
                                      1,         INT64_C(1) << 32,    INT64_MAX };

    for (size_t i = 0; i < GS_COUNT(rising); i++) {
        for (size_t k = 0; k < GS_COUNT(rising); k++)
            assert_int_equal(gs_compare_integers(&rising[i], &rising[k]), (i > k) - (i < k));
    }
}

enum {
    RECORDS = 3000,
    WIDTH = 3,
    WORKERS = 3,
};

static int compare_records(const void *a, const void *b)
{
    const int64_t *x = a, *y = b;
    size_t i = 0;

    while (i + 1 < WIDTH && x[i] == y[i])
        i++;
    return gs_compare(x[i], y[i]);
}

static void check_ranking(uint64_t *seed, enum pattern pattern, size_t count, size_t limit)
{
    int64_t records[RECORDS][WIDTH];
    struct gs_ranking rankings[WORKERS];
    size_t workers = 1 + test_random(seed) % WORKERS;
    struct gs_result result = { 0 };
    struct gs_query query = { .result = &result };
    struct gs_error err;

    for (size_t i = 0; i < WORKERS; i++)
        rankings[i] = (struct gs_ranking){ .width = WIDTH, .limit = limit };
    for (size_t i = 0; i < count; i++) {
        struct gs_ranking *ranking = &rankings[test_random(seed) % workers];

        records[i][0] = (int64_t)value_at(seed, pattern, i, count);
        records[i][1] = test_random_between(seed, -2, 2);
        records[i][2] = test_random_between(seed, -50, 50);
        if (i % 2 || gs_ranking_wants(ranking, records[i][0]))
            gs_ranking_offer(ranking, records[i]);
        else
            ranking->offered++;
    }
    for (size_t i = 1; i < WORKERS; i++)
        gs_ranking_absorb(rankings, &rankings[i]);
    assert_int_equal(gs_ranking_finish(rankings, &query, &err), 0);
    qsort(records, count, sizeof(*records), compare_records);
    assert_int_equal(rankings->offered, count);
    assert_int_equal(rankings->count, gs_min_size(count, limit));
    for (size_t i = 0; i < rankings->count; i++) {
        assert_memory_equal(gs_ranking_at(rankings, i), records[i], sizeof(*records));
        assert_memory_equal(gs_ranking_tail(rankings, i, 1), &records[i][2], sizeof(int64_t));
    }
    gs_result_free(&result);
}

GS_TEST(a_ranking_keeps_the_head_of_a_full_sort)
{
    static const size_t limits[] = { 1, 2, 50, 127, 128, 129, 256, 1000, RECORDS, SIZE_MAX };
    static const size_t counts[] = { 0, 1, 255, 256, 257, 1000, RECORDS };
    uint64_t seed = 2;

    for (enum pattern pattern = 0; pattern < PATTERN_COUNT; pattern++) {
        for (size_t i = 0; i < GS_COUNT(limits) * GS_COUNT(counts); i++)
            check_ranking(&seed, pattern, counts[i % GS_COUNT(counts)],
                          limits[i / GS_COUNT(counts)]);
    }
}

GS_TEST(missing_values_sort_last_in_both_directions)
{
    static const int64_t rising[] = { 1 - INT64_MAX, -1, 0, 1, INT64_MAX - 1 };

    for (size_t i = 0; i < GS_COUNT(rising); i++) {
        assert_true(gs_sort_value(rising[i], false) < gs_sort_value(GS_NONE, false));
        assert_true(gs_sort_value(rising[i], true) < gs_sort_value(GS_NONE, true));
        for (size_t k = 0; k < i; k++) {
            assert_true(gs_sort_value(rising[k], false) < gs_sort_value(rising[i], false));
            assert_true(gs_sort_value(rising[k], true) > gs_sort_value(rising[i], true));
        }
    }
}

GS_TEST(reals_keep_their_order_as_integers)
{
    static const double rising[] = { 0, DBL_TRUE_MIN,    DBL_MIN, 0.5,
                                     1, 1 + DBL_EPSILON, DBL_MAX, INFINITY };

    assert_int_equal(gs_sortable_real(NAN), GS_NONE);
    assert_int_not_equal(gs_sortable_real(0), GS_NONE);
    for (size_t i = 1; i < GS_COUNT(rising); i++)
        assert_true(gs_sortable_real(rising[i - 1]) < gs_sortable_real(rising[i]));
}

GS_TEST(a_text_ranks_after_all_that_are_less)
{
    static const char *const words[] = { NULL, "", "a", "ab", "b", "B", "z", "\xC3\xA9" };
    const char *texts[60] = { 0 };
    uint64_t seed = 3;

    for (size_t count = 0; count <= GS_COUNT(texts); count++) {
        struct gs_arena arena = { 0 };

        for (size_t i = 0; i < count; i++)
            texts[i] = gs_arena_text(&arena, words[test_random(&seed) % GS_COUNT(words)]);

        const int64_t *ranks = gs_rank_texts(texts, count, &arena);

        assert_non_null(ranks);
        for (size_t i = 0; i < count; i++) {
            int64_t less = texts[i] ? 0 : GS_NONE;

            for (size_t k = 0; texts[i] && k < count; k++)
                less += texts[k] && strcmp(texts[k], texts[i]) < 0;
            assert_int_equal(ranks[i], less);
        }
        gs_arena_free(&arena);
    }
}

/* The terms as text such as "-0+2", or else the error's code. */
static void check_terms(const char *given, const char *expected)
{
    static const struct gs_sort_option options[] = {
        { "total,sum", true }, { "name" }, { "count", true }, { NULL }
    };
    static const struct gs_flag *const flags[] = { NULL };
    static const struct gs_verb verb = { .name = "stats", .flags = flags };
    struct gs_setting setting = { "sort", given };
    struct gs_call call = { &verb, .settings = &setting, .setting_count = given != NULL };
    struct gs_arena arena = { 0 };
    struct gs_query query = { &call, .arena = &arena };
    char terms[2 * GS_MOST_SORT_TERMS + 1] = "";
    struct gs_sort sort;
    struct gs_error err;
    int rc = gs_sort_parse(&query, options, &sort, &err);

    for (size_t i = 0; !rc && i < sort.count; i++) {
        terms[2 * i] = sort.terms[i].descending ? '-' : '+';
        terms[2 * i + 1] = (char)('0' + sort.terms[i].option);
    }
    assert_string_equal(rc ? err.code : terms, expected);
    gs_arena_free(&arena);
}

GS_TEST(sort_terms_are_understood_or_refused)
{
    static const char *const malformed[] = { "",     "-",       "name,",    "name:",
                                             ":asc", "name:up", "-name:asc" };

    check_terms(NULL, "-0");
    check_terms("name", "+1");
    check_terms("count, SUM", "-2-0");
    check_terms("+total,-name", "+0-1");
    check_terms("name:desc,count:asc", "-1+2");
    check_terms("total,name,+sum", "-0+1");
    check_terms("name,size", "nsys.query.stats-sort-invalid");
    for (size_t i = 0; i < GS_COUNT(malformed); i++)
        check_terms(malformed[i], "nsys.command.invalid-sort");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merging_runs_sorts_as_qsort_does),
        cmocka_unit_test(integers_compare_without_overflow),
        cmocka_unit_test(a_ranking_keeps_the_head_of_a_full_sort),
        cmocka_unit_test(missing_values_sort_last_in_both_directions),
        cmocka_unit_test(reals_keep_their_order_as_integers),
        cmocka_unit_test(a_text_ranks_after_all_that_are_less),
        cmocka_unit_test(sort_terms_are_understood_or_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
