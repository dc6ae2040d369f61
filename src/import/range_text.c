#include "import/range_text.h"

#include <string.h>

#include "base/cpu.h"

/* Inlined, so that each prefix compiles to a few compares: traces have millions of these texts. */
GS_ALWAYS_INLINE bool begins(struct gs_slice text, const char *prefix)
{
    return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

/* Takes the prefix and its number, if printing that number would give the same text back. */
GS_ALWAYS_INLINE int64_t take_number(struct gs_slice *text, const char *prefix)
{
    enum {
        MOST_DIGITS = 19
    };

    if (!begins(*text, prefix))
        return GS_NONE;

    size_t first = strlen(prefix), end = first;
    uint64_t number = 0;

    for (; end < text->size && text->data[end] >= '0' && text->data[end] <= '9'; end++)
        number = number * 10 + (uint64_t)(text->data[end] - '0');
    if (end == first || end - first > MOST_DIGITS || number > INT64_MAX ||
        (end < text->size && text->data[end] != ',') ||
        (end - first > 1 && text->data[first] == '0'))
        return GS_NONE;
    *text = (struct gs_slice){ text->data + end, text->size - end };
    return (int64_t)number;
}

struct gs_range_text gs_split_range_text(struct gs_slice text)
{
    for (size_t at = 1; at < text.size; at++) {
        const char *comma = memchr(text.data + at, ',', text.size - at);

        if (!comma)
            break;
        at = (size_t)(comma - text.data);

        struct gs_slice rest = { comma, text.size - at };
        struct gs_range_text parts = { .name = { text.data, at } };

        parts.sequence = take_number(&rest, ", seq = ");
        parts.operator_id = take_number(&rest, ", op_id = ");
        if (parts.sequence == GS_NONE && parts.operator_id == GS_NONE &&
            !begins(rest, ", sizes = ["))
            continue;
        if (rest.size)
            parts.detail = rest;
        return parts;
    }
    return (struct gs_range_text){ text, GS_NONE, GS_NONE };
}
