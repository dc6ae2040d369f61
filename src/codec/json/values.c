/* Turns values as they are written into text and numbers. */
#include <math.h>
#include <stdlib.h>

#include "codec/json/reader.h"

enum {
    LONGEST_REAL = 400,
    LARGEST_EXPONENT = 100000,
};

static int hex_digit(char byte)
{
    if (byte >= '0' && byte <= '9')
        return byte - '0';
    return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'f' ? (byte | 0x20) - 'a' + 10 : -1;
}

/* The number in an escape such as \u00e9, or -1. */
static int32_t code_unit(const char *at, const char *end)
{
    int32_t unit = 0;

    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return -1;
    for (size_t i = 2; i < 6; i++) {
        if (hex_digit(at[i]) < 0)
            return -1;
        unit = unit * 16 + hex_digit(at[i]);
    }
    return unit;
}

static void add_character(struct gs_buffer *out, int32_t code)
{
    static const unsigned char leads[] = { 0x00, 0xC0, 0xE0, 0xF0 };
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

    gs_buffer_add_char(out, (char)(leads[more] | code >> 6 * more));
    while (more-- > 0)
        gs_buffer_add_char(out, (char)(0x80 | (code >> 6 * more & 0x3F)));
}

/* Returns the length of the escape, or 0 if it is none. */
static size_t add_escape(struct gs_buffer *out, const char *at, const char *end)
{
    static const char written[] = "\"\\/bfnrt", meant[] = "\"\\/\b\f\n\r\t";
    const char *simple = end - at >= 2 ? memchr(written, at[1], sizeof(written) - 1) : NULL;
    int32_t first = code_unit(at, end);

    if (simple) {
        gs_buffer_add_char(out, meant[simple - written]);
        return 2;
    }
    if (first < 0)
        return 0;

    int32_t second = code_unit(at + 6, end);

    if ((first & ~0x3FF) == 0xD800 && (second & ~0x3FF) == 0xDC00) {
        add_character(out, 0x10000 + ((first & 0x3FF) << 10 | (second & 0x3FF)));
        return 12;
    }
    add_character(out, (first & ~0x7FF) == 0xD800 ? 0xFFFD : first);
    return 6;
}

struct gs_slice gs_json_text(struct gs_slice value, struct gs_buffer *scratch)
{
    if (!gs_json_is_string(value))
        return gs_slice_is(value, "null") ? (struct gs_slice){ 0 } : value;

    struct gs_slice text = gs_json_unquoted(value);
    const char *at = text.data, *end = at + text.size, *escape = memchr(at, '\\', text.size);

    if (!escape)
        return text;
    gs_buffer_clear(scratch);
    for (; escape; escape = memchr(at, '\\', (size_t)(end - at))) {
        gs_buffer_add(scratch, at, (size_t)(escape - at));
        at = escape + add_escape(scratch, escape, end);
        if (at == escape)
            return text;
    }
    gs_buffer_add(scratch, at, (size_t)(end - at));
    return scratch->failed ? (struct gs_slice){ 0 }
                           : (struct gs_slice){ scratch->data, scratch->size };
}

/* The number 0.DIGITS times ten to the `magnitude`. A point may stand among the digits. */
struct decimal {
    bool is_negative;
    const char *digits, *end;
    int64_t magnitude;
};

static const char *skip_digits(const char *at, const char *end)
{
    while (at < end && *at >= '0' && *at <= '9')
        at++;
    return at;
}

static bool split_decimal(struct gs_slice text, struct decimal *number)
{
    if (text.size == 0)
        return false;

    const char *end = text.data + text.size;
    const char *digits = text.data + (text.data[0] == '-' || text.data[0] == '+');
    const char *point = skip_digits(digits, end);
    bool has_point = point < end && *point == '.';
    const char *last = has_point ? skip_digits(point + 1, end) : point;
    int64_t exponent = 0;

    if (last - digits == has_point)
        return false;
    if (last < end &&
        ((*last | 0x20) != 'e' ||
         !gs_parse_integer((struct gs_slice){ last + 1, (size_t)(end - last - 1) }, &exponent)))
        return false;
    exponent = gs_max(-LARGEST_EXPONENT, gs_min(exponent, LARGEST_EXPONENT));
    *number = (struct decimal){ text.data[0] == '-', digits, last, point - digits + exponent };
    return true;
}

struct whole {
    uint64_t size;
    bool is_negative, is_rounded;
};

/* The number times ten to the `shift`, with halves rounded away from zero. */
static bool to_whole(struct gs_slice value, int64_t shift, struct whole *whole)
{
    struct decimal number;

    if (!split_decimal(gs_json_unquoted(value), &number))
        return false;

    int64_t wanted = number.magnitude + shift;
    uint64_t size = 0;
    bool overflows = false, is_rounded = false;

    for (const char *at = number.digits; at < number.end; at++) {
        if (*at == '.')
            continue;
        if (wanted > 0) {
            overflows |= __builtin_mul_overflow(size, 10, &size);
            overflows |= __builtin_add_overflow(size, *at - '0', &size);
        } else {
            is_rounded |= *at != '0';
            overflows |= __builtin_add_overflow(size, wanted == 0 && *at >= '5', &size);
        }
        wanted--;
    }
    for (; wanted > 0 && size && !overflows; wanted--)
        overflows = __builtin_mul_overflow(size, 10, &size);
    *whole = (struct whole){ size, number.is_negative, is_rounded };
    return !overflows;
}

static int64_t to_signed(struct whole whole)
{
    if (whole.size > INT64_MAX)
        return GS_NONE;
    return whole.is_negative ? -(int64_t)whole.size : (int64_t)whole.size;
}

/* Nearly all numbers are a few plain digits. */
static bool read_plain(struct gs_slice text, int64_t *number)
{
    uint64_t sum = 0;

    if (text.size == 0 || text.size > 18)
        return false;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] < '0' || text.data[i] > '9')
            return false;
        sum = sum * 10 + (uint64_t)(text.data[i] - '0');
    }
    *number = (int64_t)sum;
    return true;
}

int64_t gs_json_integer(struct gs_slice value)
{
    struct whole whole;
    int64_t number;

    if (read_plain(value, &number))
        return number;
    return to_whole(value, 0, &whole) && !whole.is_rounded ? to_signed(whole) : GS_NONE;
}

int64_t gs_json_bits(struct gs_slice value)
{
    struct gs_slice text = gs_json_unquoted(value);
    struct whole whole = { 0 };

    if (text.size > 2 && text.data[0] == '0' && (text.data[1] | 0x20) == 'x') {
        for (size_t i = 2; i < text.size; i++) {
            if (hex_digit(text.data[i]) < 0 || whole.size >> 60)
                return GS_NONE;
            whole.size = whole.size << 4 | (uint64_t)hex_digit(text.data[i]);
        }
    } else if (!to_whole(value, 0, &whole) || whole.is_rounded) {
        return GS_NONE;
    }
    return whole.is_negative ? to_signed(whole) : (int64_t)whole.size;
}

int64_t gs_json_microseconds(struct gs_slice value)
{
    struct whole whole;

    return to_whole(value, 3, &whole) ? to_signed(whole) : GS_NONE;
}

double gs_json_real(struct gs_slice value)
{
    struct gs_slice text = gs_json_unquoted(value);
    struct decimal number;
    char copy[LONGEST_REAL + 1];

    if (text.size > LONGEST_REAL ||
        !(split_decimal(text, &number) || gs_is_one_of(text, "inf,-inf,infinity,-infinity")))
        return NAN;
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return strtod(copy, NULL);
}
