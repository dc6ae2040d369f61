/* The CSV reader, on texts whose rows are known. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "codec/csv/csv.h"
#include "support/testing.h"

enum {
    MOST_ROWS = 20000
};

struct reading {
    struct gs_csv_scan scan;
    struct gs_error err;
    char *rows[MOST_ROWS]; /* "LINE:field|field", with ~ for a missing field */
    struct gs_buffer all;  /* those, each followed by a slash */
    enum gs_csv_number integer_result, real_result; /* of the last row's second field */
    int64_t integer;
    double real;
};

static int keep_row(void *user, size_t worker, const struct gs_csv_row *row, struct gs_error *err)
{
    struct reading *reading = user;
    struct gs_buffer text = { 0 };

    if (row->number >= MOST_ROWS || reading->rows[row->number])
        return gs_fail(err, "test", "an unexpected row number");
    gs_buffer_printf(&text, "%d", (int)row->line);
    for (size_t i = 0; i < row->header->count; i++) {
        struct gs_slice field = row->fields[i].data ? row->fields[i] : gs_slice_of("~");

        gs_buffer_add_char(&text, i ? '|' : ':');
        gs_buffer_add(&text, field.data, field.size);
    }
    reading->rows[row->number] = text.data;
    if (worker == 0 && row->header->count > 1) {
        reading->integer_result = gs_csv_integer(row, 1, &reading->integer);
        reading->real_result = gs_csv_real(row, 1, &reading->real);
    }
    return 0;
}

static int read_bytes(struct reading *reading, struct gs_slice bytes, size_t threads)
{
    char *folder = test_make_folder(), path[4096];
    struct gs_csv *csv;

    snprintf(path, sizeof(path), "%s/table.csv", folder);

    FILE *file = fopen(path, "wb");

    assert_non_null(file);
    assert_int_equal(fwrite(bytes.data, 1, bytes.size, file), bytes.size);
    assert_int_equal(fclose(file), 0);
    reading->scan.row = keep_row;
    reading->scan.user = reading;

    int rc = gs_csv_open(path, "a,b_c", &csv, &reading->err) ||
             gs_csv_scan(csv, &(struct gs_context){ threads }, &reading->scan, &reading->err);

    gs_csv_close(csv);
    test_remove_folder(folder);
    gs_buffer_clear(&reading->all);
    for (size_t i = 0; i < MOST_ROWS; i++) {
        if (reading->rows[i])
            gs_buffer_printf(&reading->all, "%s/", reading->rows[i]);
        free(reading->rows[i]);
        reading->rows[i] = NULL;
    }
    return rc;
}

static struct gs_csv_losses expect_bytes(struct gs_slice bytes, const char *rows)
{
    struct reading reading = { .scan.free_text = "text" };

    assert_int_equal(read_bytes(&reading, bytes, 1), 0);
    assert_string_equal(gs_buffer_text(&reading.all), rows);
    gs_buffer_free(&reading.all);
    return reading.scan.losses;
}

static struct gs_csv_losses expect(const char *text, const char *rows)
{
    return expect_bytes(gs_slice_of(text), rows);
}

static void expect_whole(const char *text, const char *rows)
{
    struct gs_csv_losses losses = expect(text, rows);

    assert_false(losses.misfits || losses.is_cut_off || losses.doubtful_line);
}

GS_TEST(quotes_hold_separators_line_ends_and_quotes)
{
    expect_whole("a,b\n\"x,y\",\"1\r\n2\"\n\"say \"\"hi\"\"\",\n\"\", z\n",
                 "2:x,y|1\r\n2/4:say \"hi\"|~/5:| z/");
}

GS_TEST(spreadsheet_dialects_read_alike)
{
    expect_whole("\xEF\xBB\xBF\"A\";b\r\n1;2\r3;4\n", "2:1|2/3:3|4/");
    expect_whole("x\tB C \n1\t2\n", "2:1|2/");
    expect_whole("sep=:\na:b\n1:2\n", "3:1|2/");
    expect_whole("My 5\" run, again\n\na,b\n1,2\n  \n,,\n\xEF\xBB\xBF"
                 "a,b\n3,4",
                 "4:1|2/8:3|4/");
    expect_whole("a, b\n1, \"x, y\"\n2, z\n", "2:1|x, y/3:2|z/");
    expect_whole("a,b,,\n1,2,,\n", "2:1|2/");
    expect_whole("a,b\n1,2,\n", "2:1|2/");
}

GS_TEST(utf16_becomes_utf8)
{
    static const char little[] = "\xFF\xFE"
                                 "a\0,\0b\0\n\0\xE9\0,\0\x3D\xD8\x00\xDE\x3D\xD8\n";
    static const char big[] = "\0a\0,\0b\0\n\x20\xAC\0,\0z\0\n";

    expect_bytes((struct gs_slice){ little, sizeof(little) },
                 "2:\xC3\xA9|\xF0\x9F\x98\x80" GS_REPLACEMENT_CHARACTER "/");
    expect_bytes((struct gs_slice){ big, sizeof(big) - 1 }, "2:\xE2\x82\xAC|z/");
}

GS_TEST(a_row_that_does_not_fit_costs_only_itself)
{
    struct gs_csv_losses losses = expect("a,b,c\n1,2,3\n4,5\n6,7,8,9\n1,1,1\n", "2:1|2|3/5:1|1|1/");

    assert_int_equal(losses.misfits, 2);
    assert_string_equal(losses.misfit_reason, "line 3 has 2 fields, but the header has 3");
    assert_int_equal(expect("a,b\n\"x\",\"cut\n\"y\",\"z\"\n", "3:y|z/").misfit_line, 2);
    assert_int_equal(expect("a,b\nx,\"cut\ny,z\n", "3:y|z/").misfit_line, 2);
    assert_int_equal(expect("a,b\n1,2,\n3,\n4,5,\n", "2:1|2/4:4|5/").misfit_line, 3);
}

GS_TEST(a_table_whose_rows_all_misfit_is_refused)
{
    struct reading reading = { 0 };

    assert_int_not_equal(read_bytes(&reading, gs_slice_of("a,b,c\n1,2\n3,4\n"), 1), 0);
    assert_non_null(strstr(reading.err.message, "line 2 has 2 fields, but the header has 3"));
    assert_int_not_equal(read_bytes(&reading, gs_slice_of("x,y\n1,2\n"), 1), 0);
    assert_string_equal(reading.err.code, "input.no-header");
}

GS_TEST(free_text_may_hold_bare_quotes)
{
    assert_int_equal(
        expect("a,text,b\n\"x\",\"say \"hi\"\",1\n\"y\",\"{\"k\", \"5\"\"}\",\"2,3\"\n",
               "2:x|say \"hi\"|1/3:y|{\"k\", \"5\"\"}|2,3/")
            .repaired_quotes,
        2);
}

GS_TEST(a_cut_last_row_is_never_misread)
{
    assert_int_equal(expect("a,b\n1,234\n5", "2:1|234/").cut_line, 3);
    assert_int_equal(expect("a,b\n1,234\n5,", "2:1|234/").cut_line, 3);
    assert_int_equal(expect("a,b\n1,234\n5,\"67", "2:1|234/").cut_line, 3);
    assert_int_equal(expect("a,b\n1,234\n5,67", "2:1|234/3:5|~/").doubtful_line, 3);
    expect_whole("a,b\n1,234\n5,678", "2:1|234/3:5|678/");
    expect_whole("a,b\n1,234\n5,\"6\"", "2:1|234/3:5|6/");
}

GS_TEST(integers_are_exact_or_refused)
{
    static const struct {
        const char *table;
        enum gs_csv_number result;
        int64_t value;
    } cases[] = {
        { "a,b\nx,9223372036854775807\n", GS_CSV_NUMBER, INT64_MAX },
        { "a,b\nx,1700000000000000001\n", GS_CSV_NUMBER, 1700000000000000001 },
        { "a,b\nx, -12.00 \n", GS_CSV_NUMBER, -12 },
        { "a,b\nx,\"1,234,567\"\n", GS_CSV_NUMBER, 1234567 },
        { "a,b\nx,1.550151853029637E+15\n", GS_CSV_NUMBER, 1550151853029637 },
        { "a,b\nx,\"=\"\"123\"\"\"\n", GS_CSV_NUMBER, 123 },
        { "a;b\n1.234.567;1.000\n", GS_CSV_NUMBER, 1000 },
        { "a;b\n0.5;1.000\n", GS_CSV_NUMBER, 1 },
        { "a;b\nx;1\xC2\xA0"
          "234,0\n",
          GS_CSV_NUMBER, 1234 },
        { "a;b\nx;1.000\n", GS_CSV_INVALID, GS_NONE },
        { "a,b\nx,1.7E+15\n", GS_CSV_ROUNDED, GS_NONE },
        { "a;b\nx;1,55015E+15\n", GS_CSV_ROUNDED, GS_NONE },
        { "a,b\nx,9223372036854775808\n", GS_CSV_INVALID, GS_NONE },
        { "a,b\nx,12.5\n", GS_CSV_INVALID, GS_NONE },
        { "a,b\nx,12:4\n", GS_CSV_INVALID, GS_NONE },
        { "a,b\nx,1 2\n", GS_CSV_INVALID, GS_NONE },
        { "a,b\nx,NaN\n", GS_CSV_MISSING, GS_NONE },
        { "a,b\nx,\n", GS_CSV_MISSING, GS_NONE },
    };
    struct reading reading = { 0 };

    for (size_t i = 0; i < GS_COUNT(cases); i++) {
        assert_int_equal(read_bytes(&reading, gs_slice_of(cases[i].table), 1), 0);
        assert_int_equal(reading.integer_result, cases[i].result);
        assert_int_equal(reading.integer, cases[i].value);
    }
    gs_buffer_free(&reading.all);
}

GS_TEST(reals_equal_what_strtod_reads)
{
    static const char *const formats[] = { "a,b\nx,%.6f\n", "a,b\nx,%.8e\n", "a,b\nx,%.17g\n" };
    struct reading reading = { 0 };
    uint64_t seed = 1;
    char table[128];

    for (size_t i = 0; i < 300; i++) {
        double value = ldexp((double)(int64_t)test_random(&seed), -(int)(i % 100));

        snprintf(table, sizeof(table), formats[i % GS_COUNT(formats)], value);
        assert_int_equal(read_bytes(&reading, gs_slice_of(table), 1), 0);
        assert_true(reading.real == strtod(table + 6, NULL));
    }
    assert_int_equal(read_bytes(&reading, gs_slice_of("a,b\nx,1e999\n"), 1), 0);
    assert_int_equal(reading.real_result, GS_CSV_INVALID);
    gs_buffer_free(&reading.all);
}

/* Writes a random field to the table, and as `keep_row` spells it. Returns its line ends. */
static int add_random_field(uint64_t *seed, struct gs_buffer *table, struct gs_buffer *expected)
{
    const char *letters = test_random(seed) % 8 ? "abc,01" : "ab, \"\n";
    bool is_quoted = test_random(seed) % 2;
    int lines = 0;

    gs_buffer_add_text(table, is_quoted ? "\"x" : "x");
    gs_buffer_add_char(expected, 'x');
    for (uint64_t left = test_random(seed) % (test_random(seed) % 4 ? 8 : 200); left; left--) {
        char c = letters[test_random(seed) % (is_quoted ? 6 : 2)];

        gs_buffer_add(table, (char[]){ c, c }, c == '"' ? 2 : 1);
        gs_buffer_add_char(expected, c);
        lines += c == '\n';
    }
    gs_buffer_add_text(table, is_quoted ? "\"" : "");
    return lines;
}

static void check_random_table(uint64_t seed, size_t columns, size_t rows)
{
    static const char *const line_ends[] = { "\n", "\r\n", "\r" };
    struct gs_buffer table = { 0 }, expected = { 0 };
    int line = 2;

    gs_buffer_add_char(&table, 'a');
    for (size_t column = 1; column < columns; column++)
        gs_buffer_printf(&table, ",a_counter_with_a_long_name_%zu", column);
    gs_buffer_add_char(&table, '\n');
    for (size_t row = 0; row < rows; row++, line++) {
        gs_buffer_printf(&expected, "%d:", line);
        for (size_t column = 1; column <= columns; column++) {
            line += add_random_field(&seed, &table, &expected);
            gs_buffer_add_text(&table, column < columns ? "," : line_ends[test_random(&seed) % 3]);
            gs_buffer_add_char(&expected, column < columns ? '|' : '/');
        }
    }
    for (size_t threads = 1; threads <= 4; threads++) {
        struct reading reading = { .scan.piece_bytes = (threads - 1) * 333 };

        assert_int_equal(read_bytes(&reading, (struct gs_slice){ table.data, table.size }, threads),
                         0);
        assert_true(strcmp(gs_buffer_text(&reading.all), expected.data) == 0);
        assert_int_equal(reading.scan.last_number, rows);
        gs_buffer_free(&reading.all);
    }
    gs_buffer_free(&table);
    gs_buffer_free(&expected);
}

GS_TEST(random_tables_read_back_whatever_the_pieces_and_threads)
{
    check_random_table(1, 5, 12000);
    check_random_table(2, 12000, 5);
}

GS_TEST(one_row_can_be_read_alone)
{
    struct reading reading = { .scan.only_row = 2 };

    assert_int_equal(read_bytes(&reading, gs_slice_of("a,b\n1,2\n\n3,4\n5,6\n"), 1), 0);
    assert_string_equal(gs_buffer_text(&reading.all), "4:3|4/");
    gs_buffer_free(&reading.all);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quotes_hold_separators_line_ends_and_quotes),
        cmocka_unit_test(spreadsheet_dialects_read_alike),
        cmocka_unit_test(utf16_becomes_utf8),
        cmocka_unit_test(a_row_that_does_not_fit_costs_only_itself),
        cmocka_unit_test(a_table_whose_rows_all_misfit_is_refused),
        cmocka_unit_test(free_text_may_hold_bare_quotes),
        cmocka_unit_test(a_cut_last_row_is_never_misread),
        cmocka_unit_test(integers_are_exact_or_refused),
        cmocka_unit_test(reals_equal_what_strtod_reads),
        cmocka_unit_test(random_tables_read_back_whatever_the_pieces_and_threads),
        cmocka_unit_test(one_row_can_be_read_alone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
