#include "codec/parquet/convert.h"

#include <math.h>

static bool is_floating(const struct gs_parquet_field *field)
{
    return field->type == GS_PARQUET_FLOAT || field->type == GS_PARQUET_DOUBLE;
}

enum gs_value_type gs_parquet_value_type(const struct gs_parquet_field *field)
{
    if (is_floating(field) || (field->is_decimal && field->scale))
        return GS_VALUE_REAL;
    if (field->is_decimal || !gs_parquet_holds_bytes(field))
        return GS_VALUE_INTEGER;
    return field->is_text ? GS_VALUE_TEXT : GS_VALUE_BLOB;
}

void gs_parquet_set_missing(enum gs_value_type type, union gs_parquet_values *values, size_t count)
{
    if (type == GS_VALUE_INTEGER) {
        for (size_t i = 0; i < count; i++)
            values->integers[i] = GS_NONE;
    } else if (type == GS_VALUE_REAL) {
        for (size_t i = 0; i < count; i++)
            values->reals[i] = NAN;
    } else {
        for (size_t i = 0; i < count; i++)
            values->texts[i] = (struct gs_slice){ 0 };
    }
}

/* Wide decimals are big-endian two's complement. Spark stores unsigned 64-bit integers this way. */
static bool decimal_to_integer(struct gs_slice digits, int64_t *out)
{
    bool is_negative = digits.size && (uint8_t)digits.data[0] >= 0x80;
    uint64_t bits = is_negative ? UINT64_MAX : 0;

    for (size_t i = 0; i < digits.size; i++) {
        if (bits >> 56 != (is_negative ? 0xFF : 0))
            return false;
        bits = bits << 8 | (uint8_t)digits.data[i];
    }
    *out = (int64_t)bits;
    return digits.size && (!is_negative || *out < 0);
}

static double decimal_to_real(struct gs_slice digits)
{
    bool is_negative = digits.size && (uint8_t)digits.data[0] >= 0x80;
    long double value = is_negative ? -1 : 0;

    for (size_t i = 0; i < digits.size; i++)
        value = value * 256 + (uint8_t)digits.data[i];
    return (double)value;
}

static double number_at(const struct gs_parquet_field *field, const union gs_parquet_values *values,
                        size_t index)
{
    if (field->type == GS_PARQUET_FLOAT) {
        uint32_t bits = (uint32_t)values->words[index];
        float value;

        memcpy(&value, &bits, sizeof(value));
        return value;
    }
    if (gs_parquet_holds_bytes(field))
        return decimal_to_real(values->texts[index]);
    return field->is_unsigned ? (double)values->words[index] : (double)values->integers[index];
}

static void numbers_to_reals(const struct gs_parquet_field *field, union gs_parquet_values *values,
                             size_t count)
{
    if (field->type == GS_PARQUET_DOUBLE)
        return;

    double unit = field->is_decimal ? pow(10, field->scale) : 1;

    for (size_t i = 0; i < count; i++)
        values->reals[i] = number_at(field, values, i) / unit;
}

static size_t reals_to_integers(union gs_parquet_values *values, size_t count)
{
    size_t mistyped = 0;

    for (size_t i = 0; i < count; i++) {
        double real = values->reals[i];
        bool is_integral = fabs(real) < 0x1p63 && (double)(int64_t)real == real;

        values->integers[i] = is_integral ? (int64_t)real : GS_NONE;
        mistyped += !is_integral && !isnan(real); /* NaN is a missing value already */
    }
    return mistyped;
}

static size_t decimals_to_integers(union gs_parquet_values *values, size_t count)
{
    size_t mistyped = 0;

    for (size_t i = 0; i < count; i++) {
        int64_t integer = 0;
        bool fits = decimal_to_integer(values->texts[i], &integer);

        values->integers[i] = fits ? integer : GS_NONE;
        mistyped += !fits;
    }
    return mistyped;
}

size_t gs_parquet_convert(const struct gs_parquet_field *field, enum gs_value_type wanted,
                          union gs_parquet_values *values, size_t count)
{
    enum gs_value_type stored = gs_parquet_value_type(field);
    bool is_number = stored == GS_VALUE_INTEGER || stored == GS_VALUE_REAL;

    if (wanted == GS_VALUE_INTEGER && stored == GS_VALUE_INTEGER)
        return gs_parquet_holds_bytes(field) ? decimals_to_integers(values, count) : 0;
    if (is_number && (wanted == GS_VALUE_INTEGER || wanted == GS_VALUE_REAL)) {
        numbers_to_reals(field, values, count);
        return wanted == GS_VALUE_INTEGER ? reals_to_integers(values, count) : 0;
    }
    if (!is_number && (wanted == GS_VALUE_TEXT || wanted == GS_VALUE_BLOB))
        return 0;
    gs_parquet_set_missing(wanted, values, count);
    return count;
}
