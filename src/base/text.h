/* Text that came from a file or a command line. */
#ifndef GS_BASE_TEXT_H
#define GS_BASE_TEXT_H

#include <string.h>

#include "base/buffer.h"

#define GS_REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

static inline struct gs_slice gs_slice_of(const char *text)
{
    return (struct gs_slice){ text, text ? strlen(text) : 0 };
}

static inline bool gs_slice_is(struct gs_slice slice, const char *text)
{
    return slice.data && slice.size == strlen(text) && memcmp(slice.data, text, slice.size) == 0;
}

static inline bool gs_slice_contains(struct gs_slice slice, const char *text)
{
    return slice.size && memmem(slice.data, slice.size, text, strlen(text));
}

bool gs_starts_with(const char *text, const char *prefix);
bool gs_ends_with(const char *text, const char *suffix);

/* The text as it is, if it lacks the suffix or is nothing else. */
struct gs_slice gs_without_suffix(struct gs_slice text, const char *suffix);

/* Takes the next item of a list such as "a, b", without its spaces. False after the last one. */
bool gs_next_item(struct gs_slice *list, char separator, struct gs_slice *item);

/* Whether the word is in a comma list, ignoring case. */
bool gs_is_one_of(struct gs_slice word, const char *list);
/* Drops a final "_v" and number of at least that many digits, as in cudaMalloc_v3020. */
struct gs_slice gs_without_version(struct gs_slice name, size_t least_digits);

/* Decodes one character and returns its length, or 0 if the bytes are not UTF-8. */
size_t gs_utf8_decode(const char *data, size_t size, uint32_t *code_point);
/* True for UTF-8 without NUL bytes. */
bool gs_utf8_is_clean(struct gs_slice text);
/* Adds the text with U+FFFD for each NUL and each byte that is not UTF-8. */
void gs_utf8_repair(struct gs_buffer *out, struct gs_slice text);

/* Matches the whole text; only `*` and `?` are special. */
bool gs_glob_matches(const char *pattern, const char *text);

/* Spreadsheets evaluate a cell that starts so, but not after an apostrophe. */
bool gs_starts_formula(struct gs_slice text);

/* Adds the word so that a POSIX shell reads it back unchanged. */
void gs_shell_quote(struct gs_buffer *out, const char *word);
char *gs_shell_quoted(struct gs_arena *arena, const char *word);

/* Finds what a mistyped word meant: set `typed`, offer each candidate, then read `best`. */
struct gs_suggestion {
    struct gs_slice typed;
    const char *best; /* NULL while nothing is close */
    size_t distance;
};

void gs_suggestion_offer(struct gs_suggestion *suggestion, const char *candidate);

/* A whole decimal number with an optional sign. False for anything else, or on overflow. */
bool gs_parse_integer(struct gs_slice text, int64_t *value);
/* A time such as "8.2ms", exactly, cut to whole nanoseconds. Units: ns (default), us, µs, ms, s. */
bool gs_parse_time(struct gs_slice text, int64_t *ns);

#endif
