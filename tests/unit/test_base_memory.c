/* Arenas, buffers and sets. */
#include <stdalign.h>
#include <stdio.h>

#include "base/string_set.h"
#include "base/text.h"
#include "base/tuple_set.h"
#include "support/testing.h"

enum {
    KEYS = 10000
};

GS_TEST(arena_blocks_are_zeroed_aligned_and_apart)
{
    struct gs_arena arena = { 0 };
    unsigned char *blocks[200];
    size_t sizes[GS_COUNT(blocks)];
    uint64_t seed = 1;

    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < GS_COUNT(blocks); i++) {
            sizes[i] = 1 + test_random(&seed) % (i % 50 ? 300 : 100000);
            blocks[i] = gs_arena_array(&arena, sizes[i], 1);
            assert_int_equal((uintptr_t)blocks[i] % alignof(max_align_t), 0);
            assert_int_equal(blocks[i][0] | blocks[i][sizes[i] - 1], 0);
            memset(blocks[i], (int)i + 1, sizes[i]);
        }
        for (size_t i = 0; i < GS_COUNT(blocks); i++)
            assert_true(blocks[i][0] == i + 1 && blocks[i][sizes[i] - 1] == i + 1);
        gs_arena_reset(&arena);
    }
    gs_arena_free(&arena);
}

GS_TEST(overflowing_sizes_fail_and_are_remembered)
{
    struct gs_arena arena = { 0 };
    struct gs_buffer buffer = { 0 };

    assert_null(gs_arena_array(&arena, SIZE_MAX / 2 + 2, 2));
    assert_true(arena.failed);
    gs_arena_free(&arena);
    gs_buffer_add_text(&buffer, "abc");
    assert_null(gs_buffer_extend(&buffer, SIZE_MAX - 2));
    assert_null(gs_buffer_finish(&buffer, &arena));
    assert_true(arena.failed);
}

GS_TEST(formatted_text_may_be_any_length)
{
    struct gs_arena arena = { 0 };
    char expected[300];

    for (int width = 250; width < 260; width++) {
        struct gs_buffer buffer = { 0 };

        snprintf(expected, sizeof(expected), "%*d", width, 7);
        gs_buffer_printf(&buffer, "%*d", width, 7);
        assert_string_equal(gs_buffer_finish(&buffer, &arena), expected);
        assert_string_equal(gs_arena_printf(&arena, "%*d", width, 7), expected);
    }
    gs_arena_free(&arena);
}

GS_TEST(sets_number_keys_by_first_appearance)
{
    static int64_t numbers[KEYS]; /* each plus one */
    struct gs_string_set strings = { 0 };
    struct gs_tuple_set tuples = { .width = 2 };
    int64_t distinct = 0;
    uint64_t seed = 2;

    for (int i = 0; i < 3 * KEYS; i++) {
        int key = (int)(test_random(&seed) % KEYS);
        const int64_t tuple[] = { (int64_t)(key / 100) << 40, -(key % 100) };
        char text[16];

        snprintf(text, sizeof(text), "%.0d", key); /* empty for 0 */
        assert_int_equal(gs_string_find(&strings, gs_slice_of(text)), numbers[key] - 1);
        assert_int_equal(gs_tuple_find_fixed(&tuples, tuple, 2), numbers[key] - 1);
        if (!numbers[key])
            numbers[key] = ++distinct;
        assert_int_equal(gs_string_add(&strings, gs_slice_of(text)), numbers[key] - 1);
        assert_int_equal(gs_tuple_add(&tuples, tuple), numbers[key] - 1);
        assert_string_equal(gs_string_at(&strings, (size_t)numbers[key] - 1).data, text);
        assert_memory_equal(gs_tuple_at(&tuples, (size_t)numbers[key] - 1), tuple, sizeof(tuple));
    }
    gs_string_set_free(&strings);
    gs_tuple_set_free(&tuples);
}

GS_TEST(maps_keep_a_value_for_each_key)
{
    struct gs_tuple_map map = { .keys.width = 1 };

    for (int64_t i = 0; i < 1000; i++)
        *gs_tuple_map_at(&map, &(int64_t){ i % 100 }, 5) += 1;
    assert_int_equal(gs_tuple_map_get(&map, &(int64_t){ 99 }), 15);
    assert_int_equal(gs_tuple_map_get(&map, &(int64_t){ 100 }), GS_NONE);
    gs_tuple_map_free(&map);
}

GS_TEST(totals_that_overflow_become_unknown)
{
    assert_int_equal(gs_add_total(INT64_MAX - 1, 1), INT64_MAX);
    assert_int_equal(gs_add_total(INT64_MAX, 1), GS_NONE);
    assert_int_equal(gs_add_total(GS_NONE, 1), GS_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arena_blocks_are_zeroed_aligned_and_apart),
        cmocka_unit_test(overflowing_sizes_fail_and_are_remembered),
        cmocka_unit_test(formatted_text_may_be_any_length),
        cmocka_unit_test(sets_number_keys_by_first_appearance),
        cmocka_unit_test(maps_keep_a_value_for_each_key),
        cmocka_unit_test(totals_that_overflow_become_unknown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
