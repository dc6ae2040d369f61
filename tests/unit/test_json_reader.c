#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "codec/json/reader.h"
#include "support/testing.h"

/* Writes what the reader finds as compact JSON, with ? for a missing value. */
static void rewrite(struct gs_json *json, struct gs_buffer *out)
{
    char first = gs_json_peek(json);
    struct gs_slice key;

    if (first == '{' && gs_json_object(json)) {
        gs_buffer_add_char(out, '{');
        for (size_t i = 0; gs_json_member(json, &key); i++) {
            gs_buffer_printf(out, "%s%.*s:", i ? "," : "", (int)key.size, key.data);
            rewrite(json, out);
        }
        gs_buffer_add_char(out, '}');
    } else if (first == '[' && gs_json_array(json)) {
        gs_buffer_add_char(out, '[');
        for (size_t i = 0; gs_json_element(json); i++) {
            gs_buffer_add_text(out, i ? "," : "");
            rewrite(json, out);
        }
        gs_buffer_add_char(out, ']');
    } else {
        struct gs_slice value = gs_json_value(json);

        gs_buffer_add(out, value.data ? value.data : "?", value.data ? value.size : 1);
    }
}

static void check_reading(const char *text, const char *expected, enum gs_json_state state)
{
    struct gs_json json = gs_json_of(gs_slice_of(text));
    struct gs_buffer out = { 0 };

    rewrite(&json, &out);
    if (expected)
        assert_string_equal(gs_buffer_text(&out), expected);
    assert_int_equal(json.state, state);
    gs_buffer_free(&out);
}

GS_TEST(what_real_programs_write_is_read)
{
    check_reading(" { \"a\" : [ 1 , \"x\\\"\" ] ,\r\n\t\"b\":{ } }", "{a:[1,\"x\\\"\"],b:{}}",
                  GS_JSON_OK);
    check_reading("\xEF\xBB\xBF[N/A,-inf,nan(ind),1e+5,]", "[N/A,-inf,nan(ind),1e+5]", GS_JSON_OK);
    check_reading("{,\"a\": ,\"b\":\"\x01\n\xFF\",,\"c\":}", "{a:?,b:\"\x01\n\xFF\",c:?}",
                  GS_JSON_OK);
    check_reading("12", "12", GS_JSON_OK);
}

GS_TEST(damage_is_told_from_an_early_end)
{
    static const char whole[] = "{\"a\": [1, {\"b\": \"c\\\\\"}], \"d\": 25}";
    char text[2 * GS_JSON_MAX_DEPTH] = "";

    for (size_t size = 0; size < strlen(whole); size++) {
        snprintf(text, sizeof(text), "%.*s", (int)size, whole);
        check_reading(text, NULL, GS_JSON_CUT_OFF);
    }
    check_reading("{\"d\": 25", "{d:?}", GS_JSON_CUT_OFF);
    check_reading("{\"a\":\"f(\"x\")\"}", NULL, GS_JSON_BROKEN);
    check_reading("{\"a\" 1}", NULL, GS_JSON_BROKEN);
    check_reading("[1 2]", NULL, GS_JSON_BROKEN);
    check_reading("[1}", NULL, GS_JSON_BROKEN);
    memset(text, '[', sizeof(text) - 1);
    check_reading(text, NULL, GS_JSON_BROKEN);
}

static void add_random_value(struct gs_buffer *out, uint64_t *seed, int depth)
{
    static const char *const bits[] = { "a", "\\\\", "\\\"", "]", "{", " ", "abcdefghijklmnop" };
    uint64_t choice = test_random(seed) % (depth ? 4 : 2), count = test_random(seed) % 7;

    if (choice == 0) {
        gs_buffer_printf(out, "%" PRIu64, count);
    } else if (choice == 1) {
        gs_buffer_add_char(out, '"');
        for (size_t i = 0; i < count * count; i++)
            gs_buffer_add_text(out, bits[test_random(seed) % GS_COUNT(bits)]);
        gs_buffer_add_char(out, '"');
    } else {
        gs_buffer_add_char(out, choice == 2 ? '[' : '{');
        for (size_t i = 0; i < count; i++) {
            gs_buffer_printf(out, "%s%s", i ? ", " : "", choice == 2 ? "" : "\"k\":");
            add_random_value(out, seed, depth - 1);
        }
        gs_buffer_add_char(out, choice == 2 ? ']' : '}');
    }
}

GS_TEST(a_skipped_value_ends_where_it_was_written_to)
{
    struct gs_buffer text = { 0 };
    uint64_t seed = 1;

    for (int i = 0; i < 5000; i++) {
        gs_buffer_clear(&text);
        add_random_value(&text, &seed, 3);

        size_t size = text.size;
        struct gs_json cut = gs_json_of((struct gs_slice){ text.data, size - 1 });

        assert_null(gs_json_value(&cut).data);
        assert_int_equal(cut.state, GS_JSON_CUT_OFF);
        gs_buffer_add_text(&text, ",\"a\"b]}");

        struct gs_json json = gs_json_of((struct gs_slice){ text.data, text.size });

        assert_int_equal(gs_json_value(&json).size, size);
    }
    gs_buffer_free(&text);
}

GS_TEST(members_are_found_by_name)
{
    struct gs_slice object = gs_slice_of("{\"a\":{\"b\":1},\"b\":[2]}");

    assert_true(gs_slice_is(gs_json_find(object, "b"), "[2]"));
    assert_null(gs_json_find(object, "c").data);
    assert_null(gs_json_find(gs_slice_of(NULL), "c").data);
}

GS_TEST(strings_lose_their_escapes)
{
    static const char *const cases[][2] = {
        { "\"a\\n\\\"\\\\\\/\"", "a\n\"\\/" },
        { "\"\\u0041\\u00e9\\u20AC\\ud83d\\ude00\"", "A\xC3\xA9\xE2\x82\xAC\xF0\x9F\x98\x80" },
        { "\"\\ud83dx\"", GS_REPLACEMENT_CHARACTER "x" },
        { "\"C:\\temp\\users\\new\"", "C:\\temp\\users\\new" },
        { "\"\"", "" },
        { "N/A", "N/A" },
    };
    struct gs_buffer scratch = { 0 };

    for (size_t i = 0; i < GS_COUNT(cases); i++)
        assert_true(gs_slice_is(gs_json_text(gs_slice_of(cases[i][0]), &scratch), cases[i][1]));
    assert_null(gs_json_text(gs_slice_of("null"), &scratch).data);
    gs_buffer_free(&scratch);
}

GS_TEST(numbers_are_exact)
{
    static const struct {
        const char *text;
        int64_t integer, ns;
    } cases[] = {
        { "0", 0, 0 },
        { "\"-12\"", -12, -12000 },
        { "2.0", 2, 2000 },
        { "1.5E+3", 1500, 1500000 },
        { "1700000000000000.001", GS_NONE, 1700000000000000001 },
        { "0.29999999999", GS_NONE, 300 },
        { "0.0004", GS_NONE, 0 },
        { "5e-4", GS_NONE, 1 },
        { "5e-5", GS_NONE, 0 },
        { "9223372036854775807", INT64_MAX, GS_NONE },
        { "9223372036854775808", GS_NONE, GS_NONE },
        { "1e999999999999", GS_NONE, GS_NONE },
        { "", GS_NONE, GS_NONE },
        { ".", GS_NONE, GS_NONE },
        { "1e", GS_NONE, GS_NONE },
        { "N/A", GS_NONE, GS_NONE },
    };

    for (size_t i = 0; i < GS_COUNT(cases); i++) {
        assert_int_equal(gs_json_integer(gs_slice_of(cases[i].text)), cases[i].integer);
        assert_int_equal(gs_json_microseconds(gs_slice_of(cases[i].text)), cases[i].ns);
    }
    assert_int_equal(gs_json_bits(gs_slice_of("18446744073709551615")), -1);
    assert_int_equal(gs_json_bits(gs_slice_of("18446744073709551616")), GS_NONE);
    assert_int_equal(gs_json_bits(gs_slice_of("\"0x7fAB\"")), 0x7FAB);
    assert_true(gs_json_real(gs_slice_of("-2.5e-1")) == -0.25);
    assert_true(gs_json_real(gs_slice_of("-Infinity")) == -INFINITY);
    assert_true(isnan(gs_json_real(gs_slice_of("N/A"))));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_real_programs_write_is_read),
        cmocka_unit_test(damage_is_told_from_an_early_end),
        cmocka_unit_test(a_skipped_value_ends_where_it_was_written_to),
        cmocka_unit_test(members_are_found_by_name),
        cmocka_unit_test(strings_lose_their_escapes),
        cmocka_unit_test(numbers_are_exact),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
