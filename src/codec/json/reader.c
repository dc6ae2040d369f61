#include "codec/json/reader.h"

#include "codec/json/skip.h"

struct gs_json gs_json_of(struct gs_slice text)
{
    const char *start = text.data ? text.data : "";
    size_t mark = text.size >= 3 && memcmp(start, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;

    return (struct gs_json){ .at = start + mark, .end = start + text.size, .is_at_value = true };
}

static bool fail(struct gs_json *json, enum gs_json_state state)
{
    if (json->state == GS_JSON_OK)
        json->state = state;
    return false;
}

/* Moves to the next byte that is no space. */
static bool find_token(struct gs_json *json)
{
    if (json->state != GS_JSON_OK)
        return false;
    json->at = gs_json_skip_spaces(json->at, json->end);
    return json->at < json->end || fail(json, GS_JSON_CUT_OFF);
}

char gs_json_peek(struct gs_json *json)
{
    return json->is_at_value && find_token(json) ? *json->at : '\0';
}

static bool is_word_byte(char byte)
{
    return (byte >= '-' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') ||
           byte == '+' || byte == '_' || byte == '#' || byte == '(' || byte == ')';
}

static void skip_word(struct gs_json *json)
{
    while (json->at < json->end && is_word_byte(*json->at))
        json->at++;
    if (json->at == json->end && json->depth > 0)
        fail(json, GS_JSON_CUT_OFF); /* more digits may have followed */
}

struct gs_slice gs_json_value(struct gs_json *json)
{
    if (!json->is_at_value || !find_token(json))
        return (struct gs_slice){ 0 };

    const char *start = json->at;

    if (*start == '"')
        gs_json_skip_string(json);
    else if (*start == '{' || *start == '[')
        gs_json_skip_brackets(json);
    else if (is_word_byte(*start))
        skip_word(json);
    else if (*start != ',' && *start != '}')
        fail(json, GS_JSON_BROKEN);
    json->is_at_value = false;
    json->needs_comma = true;
    if (json->state != GS_JSON_OK || json->at == start)
        return (struct gs_slice){ 0 };
    return (struct gs_slice){ start, (size_t)(json->at - start) };
}

static bool enter(struct gs_json *json, char opener)
{
    if (gs_json_peek(json) != opener) {
        gs_json_value(json);
        return false;
    }
    if (json->depth == GS_JSON_MAX_DEPTH)
        return fail(json, GS_JSON_BROKEN);
    json->at++;
    json->depth++;
    json->is_at_value = json->needs_comma = false;
    return true;
}

bool gs_json_object(struct gs_json *json)
{
    return enter(json, '{');
}

bool gs_json_array(struct gs_json *json)
{
    return enter(json, '[');
}

static bool find_item(struct gs_json *json, char closer)
{
    if (json->is_at_value)
        gs_json_value(json);
    for (; find_token(json) && *json->at == ','; json->at++)
        json->needs_comma = false;
    if (json->state != GS_JSON_OK || json->depth == 0)
        return false;
    if (*json->at == closer) {
        json->at++;
        json->depth--;
        json->needs_comma = true;
        return false;
    }
    if (json->needs_comma || *json->at == '}' || *json->at == ']')
        return fail(json, GS_JSON_BROKEN);
    return true;
}

bool gs_json_element(struct gs_json *json)
{
    json->is_at_value = find_item(json, ']');
    return json->is_at_value;
}

bool gs_json_member(struct gs_json *json, struct gs_slice *key)
{
    if (!find_item(json, '}'))
        return false;

    const char *start = json->at;

    if (*start != '"')
        return fail(json, GS_JSON_BROKEN);
    gs_json_skip_string(json);
    *key = gs_json_unquoted((struct gs_slice){ start, (size_t)(json->at - start) });
    if (!find_token(json) || *json->at != ':')
        return fail(json, GS_JSON_BROKEN);
    json->at++;
    json->is_at_value = true;
    return true;
}

struct gs_slice gs_json_find(struct gs_slice object, const char *key)
{
    struct gs_json json = gs_json_of(object);
    struct gs_slice name;

    if (gs_json_object(&json)) {
        while (gs_json_member(&json, &name)) {
            if (gs_slice_is(name, key))
                return gs_json_value(&json);
        }
    }
    return (struct gs_slice){ 0 };
}
