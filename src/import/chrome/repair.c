/* Kineto pastes names and arguments into its output without escaping them. */
#include "codec/json/skip.h"
#include "import/chrome/event.h"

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

/* Kineto writes the pid right after the name, which shows where the name ends. */
static void escape_name(struct gs_slice text, struct gs_json_place name, struct gs_buffer *out)
{
    struct gs_slice rest = { text.data + name.at + 1, text.size - name.at - 1 };
    struct gs_slice after = chrome_after(rest, "\"pid\":");

    if (!after.data)
        return;
    rest.size -= after.size + strlen("\"pid\":");
    rest = without_tail(rest, ", \t\r\n");
    if (!ends_with(rest, '"'))
        return;
    gs_buffer_add(out, text.data, name.at + 1);
    for (size_t i = 0; i + 1 < rest.size; i++) {
        if (rest.data[i] == '"' || rest.data[i] == '\\')
            gs_buffer_add_char(out, '\\');
        gs_buffer_add_char(out, rest.data[i]);
    }
    gs_buffer_add(out, rest.data + rest.size - 1, text.size - name.at - rest.size);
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
    /* The fault may have cut the value before it short. */
    for (size_t field = CHROME_CORRELATION; field < CHROME_FIELD_COUNT; field++) {
        struct gs_slice value = chrome_value(&event, (enum chrome_field)field);

        if (value.data && gs_json_skip_spaces(value.data + value.size, json.end) == json.at)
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
