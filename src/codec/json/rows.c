#include "codec/json/rows.h"

#include "codec/json/bytes.h"
#include "codec/json/skip.h"

enum {
    WORD_DIGITS = 8,
    SAFE_DIGITS = 18
};

/* One to eight digits, on a little-endian host. */
GS_ALWAYS_INLINE int64_t digits_at(const char *at, unsigned count)
{
    uint64_t word;

    memcpy(&word, at, sizeof(word));
    word = (word << (-8 * count & 63)) & 0x0F0F0F0F0F0F0F0F;
    word = (word * (10 << 8 | 1) >> 8) & 0x00FF00FF00FF00FF;
    word = (word * (100 << 16 | 1) >> 16) & 0x0000FFFF0000FFFF;
    return (int64_t)(word * (UINT64_C(10000) << 32 | 1) >> 32);
}

/* Reads ",[1,2,3]" and returns its length; 0 for anything else. It has no branch on the data. */
GS_ALWAYS_INLINE size_t read_tight_row(const char *at, size_t width, int64_t *values,
                                       struct gs_byte_tests tests)
{
    uint64_t others = ~(uint64_t)tests.within(at, '0', '9') & ~UINT64_C(3);
    uint64_t strangers = others & ~(uint64_t)tests.equal(at, ',');
    unsigned start = 2, lengths = 0;

    for (size_t i = 0; i < width; i++) {
        unsigned end = (unsigned)__builtin_ctzll(others);

        values[i] = digits_at(at + start, end - start);
        lengths |= end - start - 1;
        others &= others - 1;
        start = end + 1;
    }

    unsigned closer = (unsigned)__builtin_ctzll(strangers);

    return lengths < WORD_DIGITS && closer == start - 1 && closer < GS_SIGHT && at[closer] == ']' &&
                   memcmp(at, ",[", 2) == 0
               ? start
               : 0;
}

GS_ALWAYS_INLINE size_t read_tight_rows(struct gs_json *json, size_t width, int64_t *values,
                                        size_t most, struct gs_byte_tests tests)
{
    const char *at = json->at, *end = json->end;
    size_t count = 0;

    for (size_t size; count < most && end - at >= 2 * (ptrdiff_t)GS_SIGHT &&
                      (size = read_tight_row(at, width, values + count * width, tests));
         count++)
        at += size;
    json->at = at;
    return count;
}

/* The common widths get loops of their own. */
GS_ALWAYS_INLINE size_t read_tight(struct gs_json *json, size_t width, int64_t *values, size_t most,
                                   struct gs_byte_tests tests)
{
    if (width == 2)
        return read_tight_rows(json, 2, values, most, tests);
    if (width == 5)
        return read_tight_rows(json, 5, values, most, tests);
    return width <= GS_SIGHT / 2 ? read_tight_rows(json, width, values, most, tests) : 0;
}

GS_TARGET_AVX2 static size_t read_tight_avx2(struct gs_json *json, size_t width, int64_t *values,
                                             size_t most)
{
    return read_tight(json, width, values, most, GS_AVX2_TESTS);
}

/* The same with spaces and longer numbers. False, with the cursor unmoved, for anything else. */
static bool read_plain_row(struct gs_json *json, size_t width, int64_t *values)
{
    const char *end = json->end, *at = gs_json_skip_spaces(json->at, end);

    if (at == end || *at != ',')
        return false;
    at = gs_json_skip_spaces(at + 1, end);
    for (size_t i = 0; i < width; i++) {
        if (at == end || *at != (i ? ',' : '['))
            return false;

        const char *first = at = gs_json_skip_spaces(at + 1, end);
        int64_t value = 0;

        for (; at < end && *at >= '0' && *at <= '9' && at - first < SAFE_DIGITS; at++)
            value = value * 10 + (*at - '0');
        if (at == first)
            return false;
        values[i] = value;
        at = gs_json_skip_spaces(at, end);
    }
    if (at == end || *at != ']')
        return false;
    json->at = at + 1;
    return true;
}

static bool read_any_row(struct gs_json *json, size_t width, int64_t *values)
{
    if (!gs_json_element(json))
        return false;
    for (size_t i = 0; i < width; i++)
        values[i] = GS_NONE;
    if (gs_json_array(json)) {
        for (size_t i = 0; gs_json_element(json); i++) {
            if (i < width)
                values[i] = gs_json_integer(gs_json_value(json));
        }
    }
    return json->state == GS_JSON_OK;
}

size_t gs_json_integer_rows(struct gs_json *json, size_t width, int64_t *values, size_t most)
{
    size_t count = 0;

    for (; count < most; count++) {
        bool follows_row = json->state == GS_JSON_OK && json->needs_comma && !json->is_at_value;

        if (follows_row && json->end - json->at > 1 && json->at[1] == '[')
            count += gs_cpu_has_avx2()
                         ? read_tight_avx2(json, width, values + count * width, most - count)
                         : read_tight(json, width, values + count * width, most - count,
                                      GS_PORTABLE_TESTS);
        if (count == most ||
            !((follows_row && read_plain_row(json, width, values + count * width)) ||
              read_any_row(json, width, values + count * width)))
            break;
    }
    return count;
}
