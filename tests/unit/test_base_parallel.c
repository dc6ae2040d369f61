#include "base/context.h"
#include "support/testing.h"

enum {
    TASKS = 5000,
    THREADS = 4
};

struct tally {
    size_t failing_task;
    atomic_int runs[TASKS];
    atomic_bool busy[THREADS];
};

static int count_run(void *user, size_t task, size_t worker, struct gs_error *err)
{
    struct tally *tally = user;

    if (worker >= THREADS || atomic_exchange(&tally->busy[worker], true))
        return gs_fail(err, "test.worker", "worker %zu is not free", worker);
    tally->runs[task]++;
    tally->busy[worker] = false;
    return task == tally->failing_task ? gs_fail(err, "test.task", "task %zu", task) : 0;
}

GS_TEST(every_task_runs_once_on_a_free_worker)
{
    for (size_t threads = 1; threads <= THREADS; threads++) {
        struct tally tally = { SIZE_MAX };
        struct gs_context context = { threads };
        struct gs_error err;

        assert_int_equal(gs_parallel_for(&context, NULL, 0, count_run, &tally, &err), 0);
        assert_int_equal(gs_parallel_for(&context, NULL, TASKS, count_run, &tally, &err), 0);
        for (size_t i = 0; i < TASKS; i++)
            assert_int_equal(tally.runs[i], 1);
    }
}

GS_TEST(a_failure_is_reported_and_stops_the_loop)
{
    for (size_t threads = 1; threads <= THREADS; threads++) {
        struct tally tally = { 7 };
        struct gs_context context = { threads };
        struct gs_error err;

        assert_int_equal(gs_parallel_for(&context, NULL, TASKS, count_run, &tally, &err), -1);
        assert_string_equal(err.message, "task 7");
        assert_true(threads > 1 || tally.runs[8] == 0);
    }
}

GS_TEST(cancelled_work_runs_nothing)
{
    atomic_bool cancelled = true;
    struct gs_context context = { THREADS, .cancelled = &cancelled };
    struct tally tally = { SIZE_MAX };
    struct gs_error err;

    assert_int_equal(gs_parallel_for(&context, NULL, TASKS, count_run, &tally, &err), -1);
    assert_string_equal(err.code, "cancelled");
    assert_int_equal(tally.runs[0], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_task_runs_once_on_a_free_worker),
        cmocka_unit_test(a_failure_is_reported_and_stops_the_loop),
        cmocka_unit_test(cancelled_work_runs_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
