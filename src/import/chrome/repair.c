/* Kineto pastes names and arguments into its output without escaping them. */
#include <ctype.h>

#include "codec/json/skip.h"
#include "import/chrome/event.h"

enum {
    FARTHEST_NEXT_KEY = 128
};

static struct gs_slice without_tail(struct gs_slice text, const char *bytes)
{
    while (text.size && text.data[text.size - 1] && strchr(bytes, text.data[text.size - 1]))
        text.size--;
    return text;
}

static bool ends_with(struct gs_slice text, char byte)
{
    return text.size && text.data[text.size - 1] == byte;
}

/* Whether the quote is followed by another of the event's own members. */
static bool ends_name(const char *quote, const char *end)
{
    struct gs_json json = { quote + 1, end, .depth = 1, .needs_comma = true };
    struct gs_slice key;

    json.end = json.at + gs_min_size((size_t)(end - json.at), FARTHEST_NEXT_KEY);
    return gs_json_member(&json, &key) && gs_is_one_of(key, "pid,tid,ph,cat,ts,dur,args");
}

static void escape_name(struct gs_slice text, struct gs_json_place name, struct gs_buffer *out)
{
    const char *at = text.data + name.at + 1, *end = text.data + text.size;

    gs_buffer_add(out, text.data, name.at + 1);
    for (; at < end && !(*at == '"' && ends_name(at, end)); at++) {
        if (*at == '"' || *at == '\\')
            gs_buffer_add_char(out, '\\');
        gs_buffer_add_char(out, *at);
    }
    gs_buffer_add(out, at, (size_t)(end - at));
}

/* The fault may have cut the value before it short, as in "5" disk" or 1,024. */
static bool touches_fault(struct gs_slice value, const struct gs_json *json)
{
    const char *after = value.data + value.size;

    return gs_json_skip_spaces(after, json->end) == json->at ||
           (after + 1 == json->at && json->at < json->end && isdigit((unsigned char)*json->at));
}

/* True if the event is whole, or has all its times and fails only inside its closed args. */
static bool is_usable(struct gs_json_picker *picker, struct gs_slice text,
                      struct chrome_picks *picks)
{
    struct gs_json json = { text.data, text.data + text.size, .is_at_value = true };
    struct chrome_event event = { text, picks };

    picks->fields = gs_json_pick(picker, &json, picks->places);
    if (json.state == GS_JSON_OK)
        return json.at == json.end;
    for (size_t field = CHROME_CORRELATION; field < CHROME_FIELD_COUNT; field++) {
        struct gs_slice value = chrome_value(&event, (enum chrome_field)field);

        if (value.data && touches_fault(value, &json))
            picks->fields &= ~(UINT64_C(1) << field);
    }
    return json.depth == 2 && chrome_has(&event, CHROME_NAME) && chrome_has(&event, CHROME_TID) &&
           chrome_has(&event, CHROME_TIME) && chrome_has(&event, CHROME_DURATION) &&
           ends_with(without_tail((struct gs_slice){ text.data, text.size - 1 }, " \t\r\n"), '}');
}

bool chrome_repair(struct gs_json_picker *picker, struct gs_slice *text, struct gs_buffer *memory,
                   struct chrome_picks *picks)
{
    *text = without_tail(*text, ", \t\r\n");
    if (!ends_with(*text, '}') || text->data[0] != '{')
        return false;
    if (is_usable(picker, *text, picks))
        return true;
    if (!gs_json_is_string(chrome_value(&(struct chrome_event){ *text, picks }, CHROME_NAME)))
        return false;
    gs_buffer_clear(memory);
    escape_name(*text, picks->places[CHROME_NAME], memory);
    *text = (struct gs_slice){ memory->data, memory->size };
    return memory->size && !memory->failed && is_usable(picker, *text, picks);
}
