/* Finds where things end. */
#ifndef GS_CODEC_JSON_SKIP_H
#define GS_CODEC_JSON_SKIP_H

#include "codec/json/reader.h"

static inline bool gs_json_is_space(char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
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

#endif
