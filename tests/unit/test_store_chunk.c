#include "support/testing.h"
#include "trace/store/table.h"

static void check_bounds(struct gs_chunk chunk, const int64_t *values, size_t count)
{
    int64_t least = GS_NONE, most = GS_NONE;
    bool has_missing = false;

    for (size_t i = 0; i < count; i++) {
        if (values[i] == GS_NONE) {
            has_missing = true;
            continue;
        }
        if (least == GS_NONE || values[i] < least)
            least = values[i];
        if (most == GS_NONE || values[i] > most)
            most = values[i];
    }
    assert_int_equal(chunk.least, least);
    assert_int_equal(chunk.most, most);
    assert_int_equal(chunk.has_missing, has_missing && least != GS_NONE);
}

/* Reads the chunk back whole, in part and value by value. Returns its width. */
static unsigned round_trip(uint64_t *seed, const int64_t *values, size_t count)
{
    struct gs_buffer bytes = { 0 };
    int64_t out[GS_BLOCK_ROWS + 1];

    gs_buffer_add_text(&bytes, "earlier!");

    struct gs_chunk chunk = gs_chunk_pack(values, count, &bytes);
    struct gs_chunk_view view = { bytes.data + chunk.offset, chunk.least, chunk.width,
                                  chunk.has_missing };
    size_t first = test_random(seed) % count, some = test_random(seed) % (count - first + 1);

    check_bounds(chunk, values, count);
    assert_memory_equal(bytes.data, "earlier!", 8);
    assert_int_equal(bytes.size % 8, 0);
    assert_in_range(bytes.size - 8, count * view.width, count * view.width + 7);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(gs_chunk_value(&view, i), values[i]);
    gs_chunk_unpack(&view, 0, count, out);
    assert_memory_equal(out, values, count * sizeof(*values));
    out[some] = 12345;
    gs_chunk_unpack(&view, first, some, out);
    assert_memory_equal(out, values + first, some * sizeof(*values));
    assert_int_equal(out[some], 12345);
    gs_buffer_free(&bytes);
    return view.width;
}

/* At least three values, of which two are `least` and `least + range`. */
static unsigned width_for(uint64_t *seed, size_t count, int64_t least, uint64_t range, bool missing)
{
    int64_t values[GS_BLOCK_ROWS], most = (int64_t)((uint64_t)least + range);
    size_t at = test_random(seed) % count;

    for (size_t i = 0; i < count; i++)
        values[i] = missing && test_random(seed) % 4 == 0 ? GS_NONE
                                                          : test_random_between(seed, least, most);
    values[at] = least;
    values[(at + 1) % count] = most;
    if (missing)
        values[(at + 2) % count] = GS_NONE;
    return round_trip(seed, values, count);
}

GS_TEST(values_take_the_fewest_bytes_and_read_back)
{
    static const struct {
        uint64_t range;
        unsigned width, width_with_missing;
    } cases[] = {
        { 0, 0, 1 },          { 1, 1, 1 },
        { 0xFE, 1, 1 },       { 0xFF, 1, 2 },
        { 0x100, 2, 2 },      { 0xFFFE, 2, 2 },
        { 0xFFFF, 2, 4 },     { 0x10000, 4, 4 },
        { 0x80000000, 4, 4 }, { 0xFFFFFFFE, 4, 4 },
        { 0xFFFFFFFF, 4, 8 }, { 0x100000000, 8, 8 },
        { INT64_MAX, 8, 8 },  { UINT64_MAX - 1, 8, 8 },
    };
    static const size_t counts[] = { 3, 4, 7, 8, 9, 31, 32, 33, 100, 4095, GS_BLOCK_ROWS };
    uint64_t seed = 1;

    for (size_t i = 0; i < GS_COUNT(cases); i++) {
        uint64_t range = cases[i].range;
        /* At the bottom of int64_t, around zero, and at its top. */
        const int64_t leasts[] = { -INT64_MAX, -(int64_t)(range / 2),
                                   (int64_t)((uint64_t)INT64_MAX - range) };

        for (size_t k = 0; k < GS_COUNT(counts) * GS_COUNT(leasts); k++) {
            size_t count = counts[k / GS_COUNT(leasts)];
            int64_t least = leasts[k % GS_COUNT(leasts)];

            assert_int_equal(width_for(&seed, count, least, range, false), cases[i].width);
            assert_int_equal(width_for(&seed, count, least, range, true),
                             cases[i].width_with_missing);
        }
    }
}

GS_TEST(a_constant_takes_no_space_but_one_exception_is_kept)
{
    static const int64_t constants[] = { GS_NONE, -INT64_MAX, -1, 0, INT64_MAX };
    int64_t values[40];
    uint64_t seed = 2;

    for (size_t k = 0; k < GS_COUNT(constants) * GS_COUNT(constants); k++) {
        int64_t usual = constants[k / GS_COUNT(constants)],
                odd = constants[k % GS_COUNT(constants)];

        for (size_t count = 1; count <= GS_COUNT(values); count++) {
            for (size_t at = 0; at < count; at++) {
                for (size_t i = 0; i < count; i++)
                    values[i] = i == at ? odd : usual;
                assert_int_equal(round_trip(&seed, values, count) == 0, usual == odd || count == 1);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_take_the_fewest_bytes_and_read_back),
        cmocka_unit_test(a_constant_takes_no_space_but_one_exception_is_kept),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
