#include "base/text.h"
#include "import/range_text.h"
#include "query/common/work_sweep.h"
#include "support/testing.h"
#include "trace/open_ranges.h"

enum {
    SLICE_NS = 400,
    MOST_OPEN = 300,
};

static void check_cover(uint64_t *seed, int64_t origin, int64_t longest_step, int64_t longest)
{
    struct gs_cover cover = { .edge = origin };
    int64_t running[SLICE_NS] = { 0 };

    for (int64_t start = test_random_between(seed, 0, 3); start < SLICE_NS;
         start += test_random_between(seed, 0, longest_step)) {
        int64_t end = gs_min(SLICE_NS, start + test_random_between(seed, 0, longest));
        int64_t covered = 0, sum = 0;

        gs_cover_add(&cover, origin + start, origin + end);
        for (int64_t ns = 0; ns < SLICE_NS; ns++) {
            running[ns] += start <= ns && ns < end;
            covered += running[ns] > 0;
            sum += running[ns];
        }
        assert_int_equal(cover.covered, covered);
        assert_int_equal(cover.sum, sum);
    }
}

GS_TEST(cover_agrees_with_a_count_of_each_nanosecond)
{
    static const int64_t origins[] = { 0, -SLICE_NS / 2, -GS_TIME_LIMIT, GS_TIME_LIMIT - SLICE_NS };
    uint64_t seed = 1;

    for (size_t i = 0; i < 1000; i++) {
        int64_t longest_step = test_random_between(&seed, 2, 60);

        check_cover(&seed, origins[i % GS_COUNT(origins)], longest_step,
                    test_random_between(&seed, 0, i % 3 ? 20 : SLICE_NS));
    }
}

/* The list is in the order of opening. */
static struct gs_open_range take_soonest(struct gs_open_range *list, size_t *count)
{
    size_t best = 0;

    for (size_t i = 1; i < *count; i++) {
        if (list[i].end <= list[best].end)
            best = i;
    }

    struct gs_open_range soonest = list[best];

    memmove(list + best, list + best + 1, (--*count - best) * sizeof(*list));
    return soonest;
}

GS_TEST(open_ranges_close_soonest_and_innermost_first)
{
    uint64_t seed = 2;

    for (size_t round = 0; round < 300; round++) {
        struct gs_open_range list[MOST_OPEN] = { 0 };
        int64_t spread = INT64_C(1) << round % 63, opened = 0;
        gs_open_ranges heap = { 0 };
        size_t count = 0;

        while (opened < MOST_OPEN || count) {
            if (opened < MOST_OPEN && (!count || test_random(&seed) % (2 + round % 5))) {
                int64_t end = test_random_between(&seed, -spread, spread);

                list[count] = (struct gs_open_range){ end, opened++, (int64_t)test_random(&seed) };
                assert_true(gs_open_ranges_push(&heap, list[count++]));
                continue;
            }

            struct gs_open_range expected = take_soonest(list, &count);
            struct gs_open_range closed = gs_open_ranges_pop(&heap);

            assert_memory_equal(&closed, &expected, sizeof(expected));
            assert_int_equal(heap.count, count);
        }
        gs_vector_free(&heap);
    }
}

GS_TEST(range_texts_split_into_their_parts)
{
    static const struct {
        const char *text, *name;
        int64_t sequence, operator_id;
        const char *detail;
    } cases[] = {
        { "aten::mm, seq = 5, op_id = 81, sizes = [[2, 3]]", "aten::mm", 5, 81,
          ", sizes = [[2, 3]]" },
        { "aten::mm, seq = 0", "aten::mm", 0, GS_NONE },
        { "aten::mm, op_id = 7", "aten::mm", GS_NONE, 7 },
        { "aten::mm, sizes = []", "aten::mm", GS_NONE, GS_NONE, ", sizes = []" },
        { "f<a, b>, op_id = 1, seq = 2", "f<a, b>", GS_NONE, 1, ", seq = 2" },
        { "a, seq = 9223372036854775807", "a", INT64_MAX, GS_NONE },
        { "a, seq = -1, op_id = 3", "a, seq = -1", GS_NONE, 3 },
    };
    static const char *const plain[] = {
        "",
        "step, part 2",
        ", seq = 5",
        "a, seq = ",
        "a, seq = 05",
        "a, seq = 5x",
        "a,seq = 5",
        "a, seq = 9223372036854775808",
    };

    for (size_t i = 0; i < GS_COUNT(cases); i++) {
        struct gs_range_text parts = gs_split_range_text(gs_slice_of(cases[i].text));

        assert_true(gs_slice_is(parts.name, cases[i].name));
        assert_int_equal(parts.sequence, cases[i].sequence);
        assert_int_equal(parts.operator_id, cases[i].operator_id);
        assert_true(cases[i].detail ? gs_slice_is(parts.detail, cases[i].detail)
                                    : !parts.detail.data);
    }
    for (size_t i = 0; i < GS_COUNT(plain); i++)
        assert_true(gs_slice_is(gs_split_range_text(gs_slice_of(plain[i])).name, plain[i]));
    assert_null(gs_split_range_text(gs_slice_of(NULL)).name.data);
}

/* Returns whether the text was split. */
static bool check_rejoined(const struct gs_buffer *text)
{
    /* With no terminator, the sanitizer sees a read past the end. */
    char *exact = memcpy(malloc(text->size), text->data, text->size);
    struct gs_range_text parts = gs_split_range_text((struct gs_slice){ exact, text->size });
    struct gs_buffer joined = { 0 };

    assert_true(parts.name.size > 0);
    gs_buffer_add(&joined, parts.name.data, parts.name.size);
    if (parts.sequence != GS_NONE)
        gs_buffer_printf(&joined, ", seq = %lld", (long long)parts.sequence);
    if (parts.operator_id != GS_NONE)
        gs_buffer_printf(&joined, ", op_id = %lld", (long long)parts.operator_id);
    if (parts.detail.data)
        gs_buffer_add(&joined, parts.detail.data, parts.detail.size);
    assert_string_equal(joined.data, text->data);
    gs_buffer_free(&joined);
    free(exact);
    return parts.name.size < text->size;
}

GS_TEST(the_parts_of_any_range_text_join_to_give_it_back)
{
    static const char *const pieces[] = {
        "aten::mm",
        ", seq = ",
        ", op_id = ",
        ", seq = 4",
        ", op_id = 12",
        ", sizes = [",
        ", seq",
        ",",
        " ",
        "0",
        "7",
        "-",
        "+",
        "9223372036854775807",
        "\xFF",
    };
    struct gs_buffer text = { 0 };
    size_t split = 0;
    uint64_t seed = 3;

    for (size_t round = 0; round < 50000; round++) {
        gs_buffer_clear(&text);
        for (size_t i = 0; i <= round % 7; i++)
            gs_buffer_add_text(&text, pieces[test_random(&seed) % GS_COUNT(pieces)]);
        split += check_rejoined(&text);
    }
    assert_in_range(split, 5000, 45000);
    gs_buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cover_agrees_with_a_count_of_each_nanosecond),
        cmocka_unit_test(open_ranges_close_soonest_and_innermost_first),
        cmocka_unit_test(range_texts_split_into_their_parts),
        cmocka_unit_test(the_parts_of_any_range_text_join_to_give_it_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
