#include "codec/csv/masks.h"
#include "codec/csv/records.h"

/* Bit i is the parity of bits 0 to i. */
static inline uint64_t running_parity(uint64_t bits)
{
    for (int shift = 1; shift < 64; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

static inline struct gs_slice unquoted(const char *start, const char *end)
{
    if (GS_UNLIKELY(start == end))
        return (struct gs_slice){ 0 };

    size_t quotes = *start == '"';

    return (struct gs_slice){ start + quotes, (size_t)(end - start) - 2 * quotes };
}

/* Splits the usual record, whose quotes only enclose whole fields. 0 for any other. */
GS_ALWAYS_INLINE size_t split_plain_loop(struct gs_slice record, const struct csv_layout *layout,
                                         struct gs_slice *fields, csv_match_fn *match)
{
    const size_t width = layout->width;
    const char *start = record.data;
    uint64_t inside = 0, after_separator = 1, after_closing = 0;
    size_t count = 0;

    for (size_t at = 0; at <= record.size; at += CSV_BLOCK) {
        const char *block = record.data + at;
        uint64_t valid = csv_first_bits(record.size - at), quotes = match(block, '"') & valid;

        /* Most of a file is the inside of long names. */
        if (inside >> 63 && !quotes)
            continue;
        inside = running_parity(quotes) ^ (0 - (inside >> 63));

        /* The record's end counts as a separator. */
        uint64_t separators = ((match(block, layout->separator) & valid) | (valid + 1)) & ~inside;
        uint64_t closing = quotes & ~inside;

        if ((quotes & inside & ~(separators << 1 | after_separator)) |
            ((closing << 1 | after_closing) & ~separators))
            return 0;
        after_separator = separators >> 63;
        after_closing = closing >> 63;
        for (; separators; separators &= separators - 1, count++) {
            const char *end = block + __builtin_ctzll(separators);

            if (count < width)
                fields[count] = unquoted(start, end);
            start = end + 1;
        }
    }
    return inside >> 63 ? 0 : count;
}

GS_TARGET_AVX2 static size_t
split_plain_avx2(struct gs_slice record, const struct csv_layout *layout, struct gs_slice *fields)
{
    return split_plain_loop(record, layout, fields, csv_match_avx2);
}

static const char *skip_spaces(const char *at, const char *end)
{
    while (at < end && *at == ' ')
        at++;
    return at;
}

/* Reads the field at `at`, and returns the separator or end after it; NULL for a stray quote. */
static const char *take_field(const char *at, const char *end, const struct csv_layout *layout,
                              char **scratch, struct gs_slice *field)
{
    const char *first = skip_spaces(at, end);

    if (first == end || *first != '"') {
        first = at = layout->is_spaced ? first : at;
        while (at < end && *at != layout->separator) {
            if (*at++ == '"')
                return NULL;
        }
        *field = (struct gs_slice){ at > first ? first : NULL, (size_t)(at - first) };
        return at;
    }
    field->data = *scratch;
    for (at = first + 1;; *(*scratch)++ = *at++) {
        if (at == end)
            return NULL;
        if (*at == '"' && (++at == end || *at != '"'))
            break;
    }
    field->size = (size_t)(*scratch - field->data);
    at = skip_spaces(at, end);
    return at == end || *at == layout->separator ? at : NULL;
}

size_t csv_split(struct gs_slice record, const struct csv_layout *layout, char *scratch,
                 struct gs_slice *fields)
{
    const char *end = record.data + record.size;
    size_t count = 0;

    if (!layout->is_spaced)
        count = gs_cpu_has_avx2() ? split_plain_avx2(record, layout, fields)
                                  : split_plain_loop(record, layout, fields, csv_match_portable);
    if (count)
        return count;
    for (const char *at = record.data;; at++) {
        struct gs_slice field;

        if (!(at = take_field(at, end, layout, &scratch, &field)))
            return 0;
        if (count < layout->width)
            fields[count] = field;
        count++;
        if (at == end)
            return count;
    }
}

/* The last separator that is outside quotes, seen from the end; or NULL. */
static const char *last_separator(const char *start, const char *end, char separator)
{
    for (bool is_quoted = false; end > start;) {
        is_quoted ^= *--end == '"';
        if (*end == separator && !is_quoted)
            return end;
    }
    return NULL;
}

bool csv_split_around(struct gs_slice record, const struct csv_layout *layout, size_t column,
                      char *scratch, struct gs_slice *fields)
{
    const char *start = record.data, *end = start + record.size;

    for (size_t i = 0; i < column; i++, start++) {
        if (!(start = take_field(start, end, layout, &scratch, &fields[i])) || start == end)
            return false;
    }
    for (size_t i = layout->width - 1; i > column; i--) {
        const char *separator = last_separator(start, end, layout->separator);

        if (!separator || take_field(separator + 1, end, layout, &scratch, &fields[i]) != end)
            return false;
        end = separator;
    }
    start = skip_spaces(start, end);
    if (end - start < 2 || *start != '"' || end[-1] != '"')
        return false;
    fields[column] = unquoted(start, end);
    return true;
}
