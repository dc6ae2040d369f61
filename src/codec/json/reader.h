/* Pulls values out of JSON in memory, as real programs write it. It accepts a byte order mark, bare
 * words such as N/A and nan, missing values, spare commas, and any bytes in strings.
 *
 *     struct gs_json json = gs_json_of(text);
 *
 *     if (gs_json_object(&json)) {
 *         while (gs_json_member(&json, &key)) {
 *             if (gs_slice_is(key, "pid"))
 *                 pid = gs_json_integer(gs_json_value(&json));
 *         }
 *     }
 *
 * A value that is not asked for is skipped. Once `state` is not GS_JSON_OK every call finds
 * nothing, so it can be checked once, at the end. */
#ifndef GS_CODEC_JSON_READER_H
#define GS_CODEC_JSON_READER_H

#include "base/text.h"

enum {
    GS_JSON_MAX_DEPTH = 64 /* of what is entered; any depth can be skipped */
};

enum gs_json_state {
    GS_JSON_OK,
    GS_JSON_CUT_OFF, /* the text ends inside a value */
    GS_JSON_BROKEN,
};

struct gs_json {
    const char *at, *end;
    enum gs_json_state state;
    unsigned depth;
    bool is_at_value; /* and nobody has read it yet */
    bool needs_comma;
};

struct gs_json gs_json_of(struct gs_slice text);

/* The first byte of the next value, such as '{'; 0 if there is none. */
char gs_json_peek(struct gs_json *json);
/* These enter the next value. If it has another type they skip it, and return false. */
bool gs_json_object(struct gs_json *json);
bool gs_json_array(struct gs_json *json);
/* These move to the next value of what was entered, or leave it and return false. A key comes as it
 * is written, without its quotes. */
bool gs_json_member(struct gs_json *json, struct gs_slice *key);
bool gs_json_element(struct gs_json *json);
/* The next value as it is written, with its quotes or brackets. Its data is NULL if it is missing
 * or not whole. Within brackets, only their balance and the ends of strings are checked. */
struct gs_slice gs_json_value(struct gs_json *json);

/* The value of an object's first member of that name; its data is NULL if there is none. */
struct gs_slice gs_json_find(struct gs_slice object, const char *key);

/* The rest convert what gs_json_value gives. Numbers may stand in quotes. */

static inline bool gs_json_is_string(struct gs_slice value)
{
    return value.data && value.size >= 2 && value.data[0] == '"';
}

static inline struct gs_slice gs_json_unquoted(struct gs_slice value)
{
    return gs_json_is_string(value) ? (struct gs_slice){ value.data + 1, value.size - 2 } : value;
}

/* A string without quotes and escapes, or any other value as it is written. Its data is NULL for
 * null, or when memory runs out (see scratch->failed). The bytes may not be UTF-8, and may lie in
 * `scratch`, which is cleared first. A string with an invalid escape was never escaped, as with a
 * Windows path, so it keeps all its backslashes. */
struct gs_slice gs_json_text(struct gs_slice value, struct gs_buffer *scratch);

/* Exact; GS_NONE unless it is a whole number that fits. "2.0" and "1e3" are whole. */
int64_t gs_json_integer(struct gs_slice value);
/* The same, but it also reads hexadecimal after "0x", and keeps the bits of numbers from 2^63 to
 * 2^64 - 1. For addresses, masks and handles. */
int64_t gs_json_bits(struct gs_slice value);
/* Decimal microseconds, to the nearest nanosecond and never through a double; or GS_NONE. */
int64_t gs_json_microseconds(struct gs_slice value);
/* NaN unless it is a number or an infinity. */
double gs_json_real(struct gs_slice value);

#endif
