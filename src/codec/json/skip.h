/* Finds where things end. */
#ifndef GS_CODEC_JSON_SKIP_H
#define GS_CODEC_JSON_SKIP_H

#include "codec/json/reader.h"

static inline bool gs_json_is_space(char byte)
{
    const uint64_t spaces = UINT64_C(1) << ' ' | 1 << '\n' | 1 << '\r' | 1 << '\t';

    return (unsigned char)byte <= ' ' && (spaces >> byte & 1);
}

static inline const char *gs_json_skip_spaces(const char *at, const char *end)
{
    while (at < end && gs_json_is_space(*at))
        at++;
    return at;
}

/* These start at an opening quote or bracket, and move past its partner or set the state. */
void gs_json_skip_string(struct gs_json *json);
void gs_json_skip_brackets(struct gs_json *json);
/* Quicker, for an object that is not wanted. False, with nothing changed, if it has a bracket or an
 * escape inside, or lies near the end. */
bool gs_json_skip_flat_object(struct gs_json *json);

#endif
