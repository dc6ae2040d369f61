#include "base/text.h"

#include <ctype.h>
#include <strings.h>

bool gs_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool gs_ends_with(const char *text, const char *suffix)
{
    size_t size = strlen(text), suffix_size = strlen(suffix);

    return size >= suffix_size && strcmp(text + size - suffix_size, suffix) == 0;
}

static struct gs_slice trimmed(struct gs_slice text)
{
    while (text.size && text.data[0] == ' ') {
        text.data++;
        text.size--;
    }
    while (text.size && text.data[text.size - 1] == ' ')
        text.size--;
    return text;
}

struct gs_slice gs_without_suffix(struct gs_slice text, const char *suffix)
{
    size_t size = strlen(suffix);

    if (text.size > size && memcmp(text.data + text.size - size, suffix, size) == 0)
        text.size -= size;
    return text;
}

bool gs_next_item(struct gs_slice *list, char separator, struct gs_slice *item)
{
    if (!list->data)
        return false;

    const char *end = memchr(list->data, separator, list->size);
    size_t size = end ? (size_t)(end - list->data) : list->size;

    *item = trimmed((struct gs_slice){ list->data, size });
    *list = end ? (struct gs_slice){ end + 1, list->size - size - 1 } : (struct gs_slice){ 0 };
    return true;
}

bool gs_is_one_of(struct gs_slice word, const char *list)
{
    struct gs_slice rest = gs_slice_of(list), item;

    while (word.data && gs_next_item(&rest, ',', &item)) {
        if (item.size == word.size && strncasecmp(item.data, word.data, word.size) == 0)
            return true;
    }
    return false;
}

struct gs_slice gs_without_version(struct gs_slice name, size_t least_digits)
{
    size_t end = name.size;

    while (end > 0 && isdigit((unsigned char)name.data[end - 1]))
        end--;
    if (name.size - end >= least_digits && end > 2 && memcmp(name.data + end - 2, "_v", 2) == 0)
        name.size = end - 2;
    return name;
}

size_t gs_utf8_decode(const char *data, size_t size, uint32_t *code_point)
{
    static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
    const unsigned char *bytes = (const unsigned char *)data;

    if (!size)
        return 0;
    if (bytes[0] < 0x80) {
        *code_point = bytes[0];
        return 1;
    }

    size_t length = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
    uint32_t value = bytes[0] & (0x7FU >> length);

    if (bytes[0] < 0xC0 || bytes[0] > 0xF4 || length > size)
        return 0;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3F);
    }
    if (value < least[length] || value > 0x10FFFF || (value >= 0xD800 && value <= 0xDFFF))
        return 0;
    *code_point = value;
    return length;
}

static size_t clean_prefix(struct gs_slice text)
{
    size_t at = 0;

    while (at < text.size) {
        uint32_t code_point = 0;
        size_t length = gs_utf8_decode(text.data + at, text.size - at, &code_point);

        if (!code_point)
            break;
        at += length;
    }
    return at;
}

bool gs_utf8_is_clean(struct gs_slice text)
{
    return clean_prefix(text) == text.size;
}

void gs_utf8_repair(struct gs_buffer *out, struct gs_slice text)
{
    for (;;) {
        size_t clean = clean_prefix(text);

        gs_buffer_add(out, text.data, clean);
        if (clean == text.size)
            return;
        gs_buffer_add_text(out, GS_REPLACEMENT_CHARACTER);
        text.data += clean + 1;
        text.size -= clean + 1;
    }
}

static const char *next_character(const char *text)
{
    do
        text++;
    while ((*text & 0xC0) == 0x80);
    return text;
}

bool gs_glob_matches(const char *pattern, const char *text)
{
    const char *after_star = NULL, *retry = NULL;

    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*pattern == '?') {
            pattern++;
            text = next_character(text);
        } else if (*pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = retry = next_character(retry);
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

bool gs_starts_formula(struct gs_slice text)
{
    size_t at = 0;

    while (at < text.size && text.data[at] && strchr(" \t\r\n", text.data[at]))
        at++;
    return at < text.size && text.data[at] && strchr("=+-@", text.data[at]);
}

void gs_shell_quote(struct gs_buffer *out, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+.,/:@%";

    if (*word && word[strspn(word, plain)] == '\0') {
        gs_buffer_add_text(out, word);
        return;
    }
    gs_buffer_add_char(out, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            gs_buffer_add_text(out, "'\\''");
        else
            gs_buffer_add_char(out, *word);
    }
    gs_buffer_add_char(out, '\'');
}

char *gs_shell_quoted(struct gs_arena *arena, const char *word)
{
    struct gs_buffer quoted = { 0 };

    gs_shell_quote(&quoted, word);
    return gs_buffer_finish(&quoted, arena);
}

enum {
    LONGEST_WORD = 40
};

/* Insertions, deletions, changes and swaps of neighbours, ignoring case. */
static size_t edit_distance(struct gs_slice a, struct gs_slice b)
{
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];

    for (size_t i = 0; i <= a.size; i++) {
        for (size_t j = 0; j <= b.size; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            bool differs =
                tolower((unsigned char)a.data[i - 1]) != tolower((unsigned char)b.data[j - 1]);

            cost[i][j] = gs_min_size(gs_min_size(cost[i - 1][j], cost[i][j - 1]) + 1,
                                     cost[i - 1][j - 1] + differs);
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                cost[i][j] = gs_min_size(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a.size][b.size];
}

void gs_suggestion_offer(struct gs_suggestion *suggestion, const char *candidate)
{
    struct gs_slice typed = suggestion->typed, word = gs_slice_of(candidate);

    if (!typed.size || typed.size > LONGEST_WORD || word.size > LONGEST_WORD)
        return;

    size_t allowed = 1 + typed.size / 5;
    bool is_prefix = typed.size >= 3 && strncasecmp(candidate, typed.data, typed.size) == 0;
    size_t distance = edit_distance(typed, word);

    if (is_prefix)
        distance = gs_min_size(distance, allowed);
    if (distance <= allowed && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

static bool take_sign(struct gs_slice *text)
{
    bool negative = text->size && text->data[0] == '-';

    if (negative || (text->size && text->data[0] == '+')) {
        text->data++;
        text->size--;
    }
    return negative;
}

static bool append_digit(int64_t *value, int digit)
{
    return !__builtin_mul_overflow(*value, 10, value) &&
           !__builtin_add_overflow(*value, digit, value);
}

bool gs_parse_integer(struct gs_slice text, int64_t *value)
{
    bool negative = take_sign(&text);
    int64_t magnitude = 0;

    for (size_t i = 0; i < text.size; i++) {
        if (!isdigit((unsigned char)text.data[i]) || !append_digit(&magnitude, text.data[i] - '0'))
            return false;
    }
    *value = negative ? -magnitude : magnitude;
    return text.size > 0;
}

/* Removes the unit and returns how many decimals it has in nanoseconds. */
static int take_time_unit(struct gs_slice *text)
{
    static const struct {
        const char *name;
        int decimals;
    } units[] = { { "ns", 0 }, { "us", 3 }, { "µs", 3 }, { "μs", 3 }, { "ms", 6 }, { "s", 9 } };

    for (size_t i = 0; i < GS_COUNT(units); i++) {
        size_t size = strlen(units[i].name);

        if (text->size >= size &&
            strncasecmp(text->data + text->size - size, units[i].name, size) == 0) {
            text->size -= size;
            return units[i].decimals;
        }
    }
    return 0;
}

bool gs_parse_time(struct gs_slice text, int64_t *ns)
{
    text = trimmed(text);

    bool negative = take_sign(&text), in_fraction = false, has_digit = false;
    int decimals = take_time_unit(&text);
    int64_t magnitude = 0;

    text = trimmed(text);
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];

        if (c == '.' && !in_fraction) {
            in_fraction = true;
            continue;
        }
        if (!isdigit((unsigned char)c))
            return false;
        has_digit = true;
        if (in_fraction && decimals == 0)
            continue;
        decimals -= in_fraction;
        if (!append_digit(&magnitude, c - '0'))
            return false;
    }
    for (; decimals > 0; decimals--) {
        if (!append_digit(&magnitude, 0))
            return false;
    }
    *ns = negative ? -magnitude : magnitude;
    return has_digit;
}
