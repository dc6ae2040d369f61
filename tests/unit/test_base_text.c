#include <fnmatch.h>
#include <stdio.h>

#include "base/text.h"
#include "support/testing.h"

static int64_t time_of(const char *text)
{
    int64_t ns = 0;

    return gs_parse_time(gs_slice_of(text), &ns) ? ns : GS_NONE;
}

static void random_word(uint64_t *seed, const char *letters, char word[static 9])
{
    size_t size = test_random(seed) % 9;

    for (size_t i = 0; i < size; i++)
        word[i] = letters[test_random(seed) % strlen(letters)];
    word[size] = '\0';
}

GS_TEST(time_literals_are_exact)
{
    assert_int_equal(time_of("8.2ms"), 8200000);
    assert_int_equal(time_of("-185S"), -185000000000);
    assert_int_equal(time_of("+1.000000001s"), 1000000001);
    assert_int_equal(time_of("1.2349 µs"), 1234);
    assert_int_equal(time_of(".5us"), 500);
    assert_int_equal(time_of("-7.9"), -7);
    assert_int_equal(time_of("9223372036.854775807s"), INT64_MAX);
}

GS_TEST(malformed_numbers_are_refused)
{
    static const char *const bad[] = { "",
                                       "ms",
                                       "-",
                                       ".",
                                       "1e3",
                                       "1m",
                                       "1.2.3",
                                       "--1",
                                       "1 2",
                                       "9223372036.854775808s",
                                       "9223372036854775808" };
    int64_t value = 0;

    for (size_t i = 0; i < GS_COUNT(bad); i++) {
        assert_false(gs_parse_time(gs_slice_of(bad[i]), &value));
        assert_false(gs_parse_integer(gs_slice_of(bad[i]), &value));
    }
    assert_true(gs_parse_integer(gs_slice_of("-42"), &value));
    assert_int_equal(value, -42);
}

GS_TEST(globs_agree_with_fnmatch)
{
    uint64_t seed = 1;
    char pattern[9], text[9];

    for (int i = 0; i < 50000; i++) {
        random_word(&seed, "ab*?", pattern);
        random_word(&seed, "aab*", text);
        assert_int_equal(gs_glob_matches(pattern, text), fnmatch(pattern, text, 0) == 0);
    }
    assert_true(gs_glob_matches("[?]", "[漢]"));
    assert_false(gs_glob_matches("*??", "漢"));
}

GS_TEST(repair_replaces_each_bad_byte)
{
    /* A NUL, an overlong slash, a surrogate, a value past U+10FFFF and a cut-off character. */
    static const char bad[] = "é\0|\xC0\xAF|\xED\xA0\x80|\xF4\x90\x80\x80|\U0010FFFF\xE2\x82";
    struct gs_slice text = { bad, sizeof(bad) - 1 };
    struct gs_buffer out = { 0 };

    assert_false(gs_utf8_is_clean(text));
    gs_utf8_repair(&out, text);
    assert_string_equal(out.data,
                        "é\uFFFD|\uFFFD\uFFFD|\uFFFD\uFFFD\uFFFD|\uFFFD\uFFFD\uFFFD\uFFFD|"
                        "\U0010FFFF\uFFFD\uFFFD");
    assert_true(gs_utf8_is_clean(gs_slice_of(out.data)));
    gs_buffer_free(&out);
}

GS_TEST(a_shell_reads_quoted_words_back)
{
    struct gs_buffer command = { 0 }, expected = { 0 };
    uint64_t seed = 2;
    char word[9], printed[8192];

    gs_buffer_add_text(&command, "printf '[%s]'");
    for (int i = 0; i < 500; i++) {
        random_word(&seed, "z-/ '\"\\$`*~#;\n", word);
        gs_buffer_add_char(&command, ' ');
        gs_shell_quote(&command, word);
        gs_buffer_printf(&expected, "[%s]", word);
    }

    FILE *shell = popen(command.data, "r"); /* NOLINT(cert-env33-c): the shell is the reference */

    assert_non_null(shell);
    printed[fread(printed, 1, sizeof(printed) - 1, shell)] = '\0';
    assert_int_equal(pclose(shell), 0);
    assert_string_equal(printed, gs_buffer_text(&expected));
    gs_buffer_free(&command);
    gs_buffer_free(&expected);
}

static const char *suggest(const char *typed)
{
    static const char *const verbs[] = { "search", "stats", "slices", "concurrency" };
    struct gs_suggestion suggestion = { gs_slice_of(typed) };

    for (size_t i = 0; i < GS_COUNT(verbs); i++)
        gs_suggestion_offer(&suggestion, verbs[i]);
    return suggestion.best;
}

GS_TEST(suggestions_are_close_or_absent)
{
    assert_string_equal(suggest("stast"), "stats");
    assert_string_equal(suggest("SEARCH"), "search");
    assert_string_equal(suggest("conc"), "concurrency");
    assert_null(suggest("banana"));
    assert_null(suggest(""));
}

GS_TEST(lists_keep_empty_items)
{
    static const char *const expected[] = { "a", "b c", "", "" };
    struct gs_slice list = gs_slice_of("a, b c ,,"), item;

    for (size_t i = 0; i < GS_COUNT(expected); i++) {
        assert_true(gs_next_item(&list, ',', &item));
        assert_true(gs_slice_is(item, expected[i]));
    }
    assert_false(gs_next_item(&list, ',', &item));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(time_literals_are_exact),
        cmocka_unit_test(malformed_numbers_are_refused),
        cmocka_unit_test(globs_agree_with_fnmatch),
        cmocka_unit_test(repair_replaces_each_bad_byte),
        cmocka_unit_test(a_shell_reads_quoted_words_back),
        cmocka_unit_test(suggestions_are_close_or_absent),
        cmocka_unit_test(lists_keep_empty_items),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
