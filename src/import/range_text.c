#include "import/range_text.h"

#include <ctype.h>

#include "base/text.h"

static bool begins(struct gs_slice text, const char *prefix)
{
    return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

/* Takes the prefix and its number, if printing that number would give the same text back. */
static int64_t take_number(struct gs_slice *text, const char *prefix)
{
    if (!begins(*text, prefix))
        return GS_NONE;

    size_t first = strlen(prefix), end = first;
    int64_t number;

    while (end < text->size && isdigit((unsigned char)text->data[end]))
        end++;
    if ((end < text->size && text->data[end] != ',') ||
        (end - first > 1 && text->data[first] == '0') ||
        !gs_parse_integer((struct gs_slice){ text->data + first, end - first }, &number))
        return GS_NONE;
    *text = (struct gs_slice){ text->data + end, text->size - end };
    return number;
}

struct gs_range_text gs_split_range_text(struct gs_slice text)
{
    for (size_t at = 1; at < text.size; at++) {
        if (text.data[at] != ',')
            continue;

        struct gs_slice rest = { text.data + at, text.size - at };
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
