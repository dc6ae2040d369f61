#include <inttypes.h>
#include <stdio.h>

#include "codec/json/picker.h"
#include "codec/json/skip.h"
#include "support/testing.h"

enum {
    FIELD_COUNT = 4
};

static const struct gs_json_choice choices[] = { { "a", 1 }, { "b", 2 }, { "a", 3, true } };

/* Each sort that the picker measures in its own way, with near misses of those. */
static const char *const values[] = {
    "1",
    "-12.5",
    "1E+9",
    "null",
    "N/A",
    "123456789012345678901234567890123456789",
    "\"\"",
    "\"]\"",
    "\"a\\\"b\\\\\"",
    "\"a string that takes more than two looks to find its end, as kernels' do\"",
    "[]",
    "[1, 2]",
    "[[1], [], [2, 3]]",
    "[[[1]], 2]",
    "[\"a\", \"\"]",
    "[\"]\", \"[\"]",
    "[\"a\\\"\"]",
    "[[\"a\"], 1]",
    "[\"a\" , 1]",
    "{\"a\": [1]}",
    "{}",
    "[[100000, 200000], [300000, 400000], [500000, 600000], [700000, 800000]]",
};

GS_TEST(values_are_found_in_known_and_new_layouts)
{
    static const char *const gaps[] = { "", " ", "\n                                    " };
    struct gs_json_picker picker = { choices, GS_COUNT(choices), "args" };
    struct gs_json_place places[FIELD_COUNT];
    uint64_t seed = 1;
    char text[1024];

    for (int i = 0; i < 50000; i++) {
        const char *gap = gaps[test_random(&seed) % GS_COUNT(gaps)], *wanted[FIELD_COUNT];
        /* The many other keys make it forget now and then. */
        uint64_t other = test_random(&seed) % (i % 8 ? 2 : 500);

        for (size_t field = 0; field < FIELD_COUNT; field++)
            wanted[field] = values[test_random(&seed) % GS_COUNT(values)];

        int size = snprintf(text, sizeof(text),
                            "{%s\"a\":%s%s,\"x%" PRIu64 "\":%s,\"args\":{\"a\":%s%s},\"b\":%s}",
                            gap, gap, wanted[1], other, wanted[0], wanted[3], gap, wanted[2]);
        size_t more = test_random(&seed) % 300;
        struct gs_json json = gs_json_of((struct gs_slice){ text, (size_t)size + more });

        memset(text + size, ',', more);
        assert_int_equal(gs_json_pick(&picker, &json, places), 0xE);
        assert_ptr_equal(json.at, text + size);
        for (size_t field = 1; field < FIELD_COUNT; field++)
            assert_true(gs_slice_is(
                (struct gs_slice){ text + places[field].at, places[field].size }, wanted[field]));
    }
    gs_json_picker_free(&picker);
}

GS_TEST(quick_numbers_are_those_that_were_printed)
{
    uint64_t seed = 1;
    char text[64];

    for (int i = 0; i < 20000; i++) {
        int64_t number = (int64_t)(test_random(&seed) >> (1 + i % 63));
        int size = snprintf(text, sizeof(text), "1234567:%" PRId64, number);
        struct gs_json_place place = { 8, (uint32_t)size - 8 };

        assert_int_equal(gs_json_picked_integer(text, place), number);
        assert_int_equal(gs_json_picked_microseconds(text, place),
                         number <= INT64_MAX / 1000 ? number * 1000 : GS_NONE);
        size = snprintf(text, sizeof(text), "1234567:%" PRId64 ".%03" PRId64, number / 1000,
                        number % 1000);
        place.size = (uint32_t)size - 8;
        assert_int_equal(gs_json_picked_microseconds(text, place), number);
        text[test_random_between(&seed, 8, size - 1)] = ':';
        assert_int_equal(gs_json_picked_microseconds(text, place), GS_NONE);
    }
}

GS_TEST(only_a_flat_object_is_skipped_quickly)
{
    static const char *const objects[] = {
        "{\"a\": \"more than one look's worth of text\", \"b\": 1}",
        "{\"a\": \"}\"}",
        "{\"a\": {}}",
        "{\"a\": \"\\\"}\"}",
        "{\"a\": 1]",
    };
    char text[256];

    for (size_t i = 0; i < GS_COUNT(objects); i++) {
        snprintf(text, sizeof(text), "%-200s", objects[i]);

        struct gs_json json = gs_json_of(gs_slice_of(text));

        assert_int_equal(gs_json_skip_flat_object(&json), i == 0);
        assert_ptr_equal(json.at, text + (i == 0 ? strlen(objects[i]) : 0));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_found_in_known_and_new_layouts),
        cmocka_unit_test(quick_numbers_are_those_that_were_printed),
        cmocka_unit_test(only_a_flat_object_is_skipped_quickly),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
