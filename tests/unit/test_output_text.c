/* Single values: units, JSON scalars, display widths and shortened names. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "output/display.h"
#include "output/json.h"
#include "output/symbol.h"
#include "output/units.h"
#include "support/testing.h"

/* Frees the sink. */
static void expect(struct gs_sink *sink, const char *expected)
{
    gs_sink_char(sink, '\0');
    assert_string_equal(sink->data, expected);
    gs_sink_release(sink, sink);
}

GS_TEST(units_round_up_into_the_next_one)
{
    assert_string_equal(gs_human_duration(0).text, "0 ns");
    assert_string_equal(gs_human_duration(999).text, "999 ns");
    assert_string_equal(gs_human_duration(-1234567).text, "-1.23 ms");
    assert_string_equal(gs_human_duration(9996).text, "10.0 µs");
    assert_string_equal(gs_human_duration(99960).text, "100 µs");
    assert_string_equal(gs_human_duration(999600).text, "1.00 ms");
    assert_string_equal(gs_human_duration(INT64_MAX).text, "9,223,372,037 s");
    assert_string_equal(gs_human_duration(GS_NONE).text, "-");
    assert_string_equal(gs_human_bytes(1023).text, "1,023 B");
    assert_string_equal(gs_human_bytes(9LL << 29).text, "4.50 GiB");
    assert_string_equal(gs_human_count(-123456).text, "-123,456");
    assert_string_equal(gs_human_count(INT64_MAX).text, "9,223,372,036,854,775,807");
}

GS_TEST(json_strings_are_utf8_without_controls)
{
    struct gs_sink sink = { 0 };

    gs_json_put_text(&(struct gs_json_writer){ &sink },
                     "\"\\\n\x01\x7F\xC2\x9B é\xED\xA0\x80\xE2\x82");
    expect(&sink, "\"\\\"\\\\\\n\\u0001\\u007f\\u009b é\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD\"");
}

GS_TEST(json_numbers_are_short)
{
    /* The digits are those of Python's repr. */
    const double values[] = { 0.1,  100,    -0.0,    1.0 / 3, 0.1 + 0.2,
                              1e22, 5e-324, DBL_MAX, NAN,     INFINITY };
    struct gs_sink sink = { 0 };
    struct gs_json_writer json = { &sink };

    gs_json_open(&json, '[');
    for (size_t i = 0; i < GS_COUNT(values); i++)
        gs_json_put_real(&json, values[i]);
    gs_json_put_integer(&json, -INT64_MAX);
    gs_json_close(&json, ']');
    expect(&sink, "[0.1,100.0,-0.0,0.3333333333333333,0.30000000000000004,1e+22,5e-324,"
                  "1.7976931348623157e+308,null,null,-9223372036854775807]");
}

GS_TEST(json_doubles_read_back)
{
    uint64_t seed = 1;

    for (int i = 0; i < 5000; i++) {
        uint64_t bits = test_random(&seed);
        struct gs_sink sink = { 0 };
        double value;

        memcpy(&value, &bits, sizeof(value));
        gs_json_put_real(&(struct gs_json_writer){ &sink }, value);
        gs_sink_char(&sink, '\0');
        assert_true(!isfinite(value) || strtod(sink.data, NULL) == value);
        gs_sink_release(&sink, &sink);
    }
}

GS_TEST(terminal_text_is_harmless_and_measured)
{
    struct gs_sink sink = { 0 };
    struct gs_slice odd = gs_slice_of("\033]0;\a\xC2\x9B\xE2\x80\xAE\xFF\xE2\x80\xAC");

    gs_display_add(&sink, odd);
    expect(&sink, "\\x1b]0;\\x07\\u009b\\u202e\uFFFD\\u202c");
    assert_int_equal(gs_display_width(odd), 4 + 3 + 4 + 6 + 6 + 1 + 6);
    assert_int_equal(gs_display_width(gs_slice_of("µ漢e\u0301\U0001F680")), 1 + 2 + 1 + 2);
    gs_display_cut(&sink, gs_slice_of("漢字漢字"), 6);
    expect(&sink, "漢字…");
}

GS_TEST(wrapping_breaks_long_words_but_not_paths)
{
    struct gs_sink sink = { 0 };

    gs_display_prose(&sink, "one two three four 20 /a/path/that/is/longer/than/a/line end\n\nmore",
                     2, 23);
    expect(&sink, "one two three four 20\n  /a/path/that/is/longer/than/a/line\n  end\n\n  more\n");
    gs_display_wrap(&sink, gs_slice_of("漢字漢字漢字漢字漢字漢字"), 0, 21);
    expect(&sink, "漢字漢字漢字漢字漢字\n漢字\n");
}

static void expect_shortened(const char *name, size_t width, const char *expected)
{
    struct gs_sink sink = { 0 };

    gs_symbol_shorten(&sink, gs_slice_of(name), width);
    expect(&sink, expected);
}

GS_TEST(names_shorten_in_steps)
{
    const char *name = "void at::kernel<(int)4, at::Add<vec<float>>>(int, char *)";

    expect_shortened(name, 57, name);
    expect_shortened(name, 56, "at::kernel<(int)4, at::Add<vec<float>>>(int, char *)");
    expect_shortened(name, 51, "at::kernel<(int)4, at::Add<vec<float>>>");
    expect_shortened(name, 38, "at::kernel<4, at::Add<vec<float>>>");
    expect_shortened(name, 33, "kernel<4, Add<vec<float>>>");
    expect_shortened(name, 25, "kernel<4, Add<vec<…>>>");
    expect_shortened(name, 21, "kernel<4, Add<…>>");
    expect_shortened(name, 16, "kernel<…>");
    expect_shortened(name, 5, "kern…");
    expect_shortened("(anonymous namespace)::fill(int)", 10, "fill");
    expect_shortened("void run<copy(It &)::[lambda() (instance 1)], 2>(int)", 20, "run<copy, 2>");
}

GS_TEST(paths_keep_their_leaf_and_prose_its_start)
{
    expect_shortened("epoch/step/forward", 17, "…/step/forward");
    expect_shortened("epoch/step/forward", 13, "…/forward");
    expect_shortened("epoch/step/forward", 7, "…/forw…");
    expect_shortened("epoch/read\\/write", 14, "…/read\\/write");
    expect_shortened("load the batch (warm-up)", 18, "load the batch (w…");
}

GS_TEST(any_name_fits_any_width)
{
    static const char *const pieces[] = { "<",  ">",  "(",    ")",    "::",    "/",
                                          "\\", " ",  ",",    "a",    "void ", "4",
                                          "[",  "漢", "\033", "\xE2", "\u0301" };
    uint64_t seed = 2;

    for (int i = 0; i < 20000; i++) {
        struct gs_sink name = { 0 }, out = { 0 };
        size_t width = test_random(&seed) % 30;

        for (size_t left = test_random(&seed) % 40; left; left--)
            gs_sink_text(&name, pieces[test_random(&seed) % GS_COUNT(pieces)]);
        gs_symbol_shorten(&out, gs_sink_content(&name), width);

        struct gs_slice shown = gs_sink_content(&out);

        assert_true(gs_display_width(shown) <= width);
        assert_true(gs_utf8_is_clean(shown));
        assert_null(memchr(shown.data, '\033', shown.size));
        gs_sink_release(&name, &name);
        gs_sink_release(&out, &out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(units_round_up_into_the_next_one),
        cmocka_unit_test(json_strings_are_utf8_without_controls),
        cmocka_unit_test(json_numbers_are_short),
        cmocka_unit_test(json_doubles_read_back),
        cmocka_unit_test(terminal_text_is_harmless_and_measured),
        cmocka_unit_test(wrapping_breaks_long_words_but_not_paths),
        cmocka_unit_test(names_shorten_in_steps),
        cmocka_unit_test(paths_keep_their_leaf_and_prose_its_start),
        cmocka_unit_test(any_name_fits_any_width),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
