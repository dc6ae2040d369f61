#include "support/stored_table.h"
#include "support/testing.h"
#include "trace/call_index.h"

/* Processes 1 and 17 share a finder's memory of its last place, and most others have no calls. */
static const int64_t process_of_lane[] = { 0, 1, 17, 1 };

/* Lane 3 is a second thread of lane 1's process, and makes only nested calls. */
enum {
    CALLING_LANES = 3
};

struct traffic {
    size_t count;
    int64_t first_id, distinct_ids;
    size_t most_inner_calls; /* one after another, inside a call of the same id */
    bool ids_rise;
    bool high_halves_vary;
};

struct calls {
    struct test_row *rows;
    size_t count;
    struct test_store store;
    int64_t *positions;
};

static int64_t draw_id(uint64_t *seed, const struct traffic *traffic, size_t number)
{
    uint64_t step = traffic->ids_rise ? number / 2 : test_random(seed);
    int64_t high_half = traffic->high_halves_vary ? test_random_between(seed, 0, 2) << 32 : 0;

    if (test_random(seed) % 20 == 0)
        return GS_NONE;
    return traffic->first_id + (int64_t)(step % (uint64_t)traffic->distinct_ids) + high_half;
}

static struct calls make_calls(uint64_t *seed, const struct traffic *traffic)
{
    struct calls calls = { calloc(traffic->count + 1, sizeof(*calls.rows)), traffic->count };
    struct test_plan plan = { GS_BY_START, 2, calls.count % 2 ? 50 : GS_BLOCK_ROWS, true };

    assert_non_null(calls.rows);
    for (size_t i = 0; i < calls.count;) {
        int64_t start = (int64_t)i * 100, id = draw_id(seed, traffic, i);
        int64_t lane = test_random_between(seed, 0, CALLING_LANES - 1);
        size_t inner = test_random(seed) % (traffic->most_inner_calls + 1);

        for (size_t k = 0; k <= inner && i < calls.count; k++, i++)
            calls.rows[i] = (struct test_row){ start + 10 * (int64_t)k, k ? 5 : 50,
                                               k && lane == 1 ? 3 : lane, (int64_t)i, id };
    }
    calls.store = test_store_of(calls.rows, calls.count, plan);
    calls.positions = test_positions(&calls.store.table);
    return calls;
}

static bool matches(const struct test_row *call, int64_t process, int64_t id)
{
    return id != GS_NONE && call->correlation == id && process_of_lane[call->lane] == process;
}

static int64_t scan_for_call(const struct calls *calls, int64_t process, int64_t id, int64_t start)
{
    const struct test_row *rows = calls->rows;
    size_t count = 0, latest = 0;

    for (size_t i = 0; i < calls->count; i++) {
        if (matches(&rows[i], process, id) && (count++ == 0 || rows[i].start <= start))
            latest = i;
    }
    if (count == 0 || (count > 1 && id == 0))
        return GS_NONE;
    for (size_t i = 0; i < latest; i++) {
        if (matches(&rows[i], process, id) &&
            rows[i].start + rows[i].duration >= rows[latest].start + rows[latest].duration)
            return calls->positions[i];
    }
    return calls->positions[latest];
}

/* Asks mostly about the next call, as linking does, but also jumps about and asks in vain. */
static void check_lookups(uint64_t *seed, const struct calls *calls, struct gs_id_filter *filter)
{
    struct gs_call_index index;
    struct gs_error err;
    size_t at = 0;

    assert_int_equal(
        gs_call_index_build(&index, &calls->store.table, process_of_lane, filter, &err), 0);

    struct gs_call_finder finder = gs_call_finder_on(&index);

    for (size_t i = 0; i < 1000; i++) {
        at = (test_random(seed) % 4 ? at + 1 : test_random(seed)) % (calls->count + 1);

        const struct test_row *near = &calls->rows[at];
        int64_t process = i % 9 ? process_of_lane[near->lane] : test_random_between(seed, 0, 19);
        int64_t id = i % 11 ? near->correlation : gs_or(near->correlation, 0) + (INT64_C(1) << 40);
        int64_t start = near->start + test_random_between(seed, -1, i % 2 ? 1 : 300);

        if (!filter || id % 3 == 0)
            assert_int_equal(gs_find_call(&finder, process, id, start),
                             scan_for_call(calls, process, id, start));
    }
    assert_int_equal(gs_find_call(&finder, GS_NONE, calls->rows[0].correlation, 0), GS_NONE);
    gs_call_index_free(&index);
}

static void check_traffic(uint64_t seed, struct traffic traffic)
{
    static const size_t counts[] = { 0, 1, 2, 7, 301, 5000 };

    for (size_t k = 0; k < GS_COUNT(counts); k++) {
        traffic.count = counts[k];

        struct calls calls = make_calls(&seed, &traffic);
        struct gs_id_filter *filter = calloc(1, sizeof(*filter));

        for (size_t i = 0; i < calls.count; i++) {
            if (calls.rows[i].correlation % 3 == 0)
                gs_id_filter_add(filter, calls.rows[i].correlation);
        }
        check_lookups(&seed, &calls, NULL);
        check_lookups(&seed, &calls, filter);
        free(filter);
        test_store_free(&calls.store);
        free(calls.rows);
        free(calls.positions);
    }
}

GS_TEST(an_id_leads_to_the_call_of_its_own_process)
{
    check_traffic(1, (struct traffic){ .first_id = 1, .distinct_ids = 9999, .ids_rise = true });
    check_traffic(2, (struct traffic){ .first_id = 1, .distinct_ids = UINT32_MAX });
}

GS_TEST(ids_may_pass_32_bits_or_be_negative)
{
    check_traffic(
        3, (struct traffic){ .first_id = UINT32_MAX - 99, .distinct_ids = 9999, .ids_rise = true });
    check_traffic(4, (struct traffic){ .first_id = -500, .distinct_ids = 1000 });
}

GS_TEST(a_reused_id_leads_to_the_last_call_begun_but_zero_leads_nowhere)
{
    check_traffic(5, (struct traffic){ .first_id = 0, .distinct_ids = 5 });
    check_traffic(6, (struct traffic){ .first_id = 0, .distinct_ids = 100, .ids_rise = true });
}

GS_TEST(of_nested_calls_the_outer_one_launches)
{
    check_traffic(7, (struct traffic){ .first_id = 1, .distinct_ids = 40, .most_inner_calls = 1 });
}

GS_TEST(the_outer_call_launches_past_several_inner_ones)
{
    check_traffic(8, (struct traffic){ .first_id = 1, .distinct_ids = 40, .most_inner_calls = 3 });
}

GS_TEST(ids_that_differ_only_in_their_high_half_stay_apart)
{
    check_traffic(9,
                  (struct traffic){ .first_id = 0, .distinct_ids = 40, .high_halves_vary = true });
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_id_leads_to_the_call_of_its_own_process),
        cmocka_unit_test(ids_may_pass_32_bits_or_be_negative),
        cmocka_unit_test(a_reused_id_leads_to_the_last_call_begun_but_zero_leads_nowhere),
        cmocka_unit_test(of_nested_calls_the_outer_one_launches),
        cmocka_unit_test(the_outer_call_launches_past_several_inner_ones),
        cmocka_unit_test(ids_that_differ_only_in_their_high_half_stay_apart),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
