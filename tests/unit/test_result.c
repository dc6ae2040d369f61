/* Shapes, the resources of a result, and the checks on a call. */
#include <errno.h>
#include <string.h>

#include "result/verb.h"
#include "support/testing.h"

struct inner {
    int64_t id;
    double ratio;
};

struct outer {
    struct inner own;
    const struct inner *other;
    const char *name;
    int64_t flag;
    struct gs_list values;
};

static const struct gs_field inner_fields[] = {
    GS_FIELD(struct inner, id, GS_INTEGER, GS_ALWAYS, ""),
    GS_FIELD(struct inner, ratio, GS_RATIO, GS_ALWAYS, ""),
};
static const struct gs_shape inner_shape = GS_SHAPE(struct inner, inner_fields);

static const struct gs_field outer_fields[] = {
    GS_FIELD(struct outer, own, GS_INLINE, GS_ALWAYS, "", &inner_shape),
    GS_FIELD(struct outer, other, GS_OBJECT, GS_ALWAYS, "", &inner_shape),
    GS_FIELD(struct outer, name, GS_TEXT, GS_ALWAYS, ""),
    GS_FIELD(struct outer, flag, GS_BOOLEAN, GS_ALWAYS, ""),
    GS_FIELD(struct outer, values, GS_INTEGERS, GS_ALWAYS, ""),
};
static const struct gs_shape outer_shape = GS_SHAPE(struct outer, outer_fields);

GS_TEST(blank_fields_are_missing_but_empty_lists_are_not)
{
    static const char *const paths[] = { "id", "ratio", "other", "name", "flag", "values" };
    struct gs_arena arena = { 0 };
    struct outer item;

    gs_shape_blank(&outer_shape, &item);
    for (size_t i = 0; i < GS_COUNT(paths); i++) {
        const void *holder = NULL;
        const struct gs_field *field = gs_shape_find(&outer_shape, paths[i], &item, &holder);

        assert_true(gs_field_is_missing(field, holder));
    }
    item.values = gs_list_of_integers(&arena, NULL, 0);
    assert_false(gs_field_is_missing(&outer_fields[4], &item));
    gs_arena_free(&arena);
}

GS_TEST(paths_lead_through_objects)
{
    struct inner other = { 0 };
    struct outer item = { .other = &other };
    const void *holder = NULL;

    assert_ptr_equal(gs_shape_find(&outer_shape, "other.ratio", &item, &holder), &inner_fields[1]);
    assert_ptr_equal(holder, &other);
    item.other = NULL;
    assert_non_null(gs_shape_find(&outer_shape, "other.id", &item, &holder));
    assert_null(holder);
    assert_null(gs_shape_find(&outer_shape, "nam", &item, &holder));
    assert_null(gs_shape_find(&outer_shape, "name.id", &item, &holder));
}

struct resource {
    int *releases;
    int released_as;
    bool damaged;
};

static void release(void *object)
{
    struct resource *resource = object;

    resource->released_as = ++*resource->releases;
}

static int check(void *object, struct gs_error *err)
{
    return ((struct resource *)object)->damaged ? gs_fail(err, "test.damaged", "damaged") : 0;
}

GS_TEST(resources_are_checked_then_released_in_reverse)
{
    int releases = 0;
    struct resource first = { &releases }, second = { &releases };
    struct gs_result result;
    struct gs_error err;

    gs_result_init(&result);
    gs_result_keep(&result, (struct gs_result_resource){ &first, release }, &err);
    gs_result_keep(&result, (struct gs_result_resource){ &second, release, check }, &err);
    assert_int_equal(gs_result_check(&result, &err), 0);
    second.damaged = true;
    assert_int_equal(gs_result_check(&result, &err), -1);
    gs_result_free(&result);
    assert_int_equal(second.released_as, 1);
    assert_int_equal(first.released_as, 2);
}

static int attempts;

static int run_damaged_once(const struct gs_call *call, struct gs_result *result,
                            struct gs_error *err)
{
    result->span_ns = gs_call_integer(call, "limit");
    return attempts++ ? 0 : gs_fail(err, GS_ERROR_TRY_AGAIN, "damaged");
}

static const struct gs_flag limit = { "limit", "N", "", "50", .integer = true };
static const struct gs_flag all = { "all", NULL, "", .excludes = "limit" };
static const struct gs_flag *const flags[] = { &limit, &all, NULL };
static const struct gs_verb verb = { "list", "list", .input = "TRACE", .flags = flags,
                                     .run = run_damaged_once };

static void expect_refusal(const char *input, const struct gs_setting *settings, size_t count,
                           const char *message)
{
    struct gs_call call = {
        &verb, { 1 }, &input, input != NULL, .settings = settings, .setting_count = count
    };
    struct gs_result result;
    struct gs_error err;

    assert_int_equal(gs_verb_run(&call, &result, &err), -1);
    assert_string_equal(err.code, GS_ERROR_USAGE);
    assert_string_equal(err.message, message);
    gs_result_free(&result);
}

GS_TEST(calls_that_break_the_declaration_are_refused)
{
    const struct gs_setting settings[] = { { "all", "" }, { "limit", "1" }, { "limit", "x" } };

    expect_refusal(NULL, NULL, 0, "list needs a TRACE");
    expect_refusal("a", settings, 2, "--all cannot be used with --limit");
    expect_refusal("a", settings + 1, 2, "--limit is given twice");
    expect_refusal("a", settings + 2, 1, "--limit needs a whole number, not 'x'");
}

GS_TEST(a_damaged_cache_gets_a_second_run)
{
    struct gs_call call = { &verb, { 1 }, (const char *[]){ "a" }, 1 };
    struct gs_result result;
    struct gs_error err;

    attempts = 0;
    assert_int_equal(gs_verb_run(&call, &result, &err), 0);
    assert_int_equal(attempts, 2);
    assert_int_equal(result.span_ns, 50);
    gs_result_free(&result);
}

GS_TEST(wrapped_errors_keep_their_first_cause)
{
    struct gs_error err;

    gs_error_set(&err, ENOENT, "a.b", "cannot open %s", "x");
    gs_error_wrap(&err, "step %d", 2);
    assert_string_equal(err.message, "step 2: cannot open x: No such file or directory");
    assert_string_equal(err.cause, strerror(ENOENT));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blank_fields_are_missing_but_empty_lists_are_not),
        cmocka_unit_test(paths_lead_through_objects),
        cmocka_unit_test(resources_are_checked_then_released_in_reverse),
        cmocka_unit_test(calls_that_break_the_declaration_are_refused),
        cmocka_unit_test(a_damaged_cache_gets_a_second_run),
        cmocka_unit_test(wrapped_errors_keep_their_first_cause),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
