#include "output/json.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "codec/json/reader.h"
#include "output/display.h"
#include "output/fields.h"

static void new_line(struct gs_json_writer *json)
{
    if (json->indented) {
        gs_sink_char(json->sink, '\n');
        gs_sink_spaces(json->sink, json->depth * 2);
    }
}

static void begin_value(struct gs_json_writer *json)
{
    if (!json->after_key && json->depth) {
        if (json->needs_comma)
            gs_sink_char(json->sink, ',');
        new_line(json);
    }
    json->after_key = false;
    json->needs_comma = true;
}

void gs_json_open(struct gs_json_writer *json, char bracket)
{
    begin_value(json);
    gs_sink_char(json->sink, bracket);
    json->depth++;
    json->needs_comma = false;
}

void gs_json_close(struct gs_json_writer *json, char bracket)
{
    json->depth--;
    if (json->needs_comma)
        new_line(json);
    gs_sink_char(json->sink, bracket);
    json->needs_comma = true;
}

/* Writes the first character of `text` and returns its length. */
static size_t add_special(struct gs_sink *sink, const char *text)
{
    static const char raw[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
    const char *short_form = strchr(raw, *text);
    uint32_t code_point = 0;
    size_t length = gs_utf8_decode(text, strnlen(text, 4), &code_point);
    char escape[16];

    if (!length) {
        gs_sink_text(sink, GS_REPLACEMENT_CHARACTER);
        return 1;
    }
    if (short_form) {
        gs_sink_char(sink, '\\');
        gs_sink_char(sink, letters[short_form - raw]);
    } else if (gs_is_control(code_point)) {
        snprintf(escape, sizeof(escape), "\\u%04x", code_point);
        gs_sink_text(sink, escape);
    } else {
        gs_sink_add(sink, text, length);
    }
    return length;
}

static bool is_plain(unsigned char c)
{
    return c >= ' ' && c < 0x7F && c != '"' && c != '\\';
}

static void add_string(struct gs_sink *sink, const char *text)
{
    gs_sink_char(sink, '"');
    while (*text) {
        size_t plain = 0;

        while (is_plain((unsigned char)text[plain]))
            plain++;
        gs_sink_add(sink, text, plain);
        text += plain;
        if (*text)
            text += add_special(sink, text);
    }
    gs_sink_char(sink, '"');
}

static void end_key(struct gs_json_writer *json)
{
    gs_sink_char(json->sink, ':');
    if (json->indented)
        gs_sink_char(json->sink, ' ');
    json->after_key = true;
}

void gs_json_put_key(struct gs_json_writer *json, const char *name)
{
    begin_value(json);
    add_string(json->sink, name);
    end_key(json);
}

/* Other than a variant's, a field's name is a C identifier, so it needs no escapes. */
static void put_field_name(struct gs_json_writer *json, const struct gs_field *field)
{
    if (field->type == GS_VARIANT) {
        gs_json_put_key(json, field->name);
        return;
    }
    begin_value(json);
    gs_sink_char(json->sink, '"');
    gs_sink_text(json->sink, field->name);
    gs_sink_char(json->sink, '"');
    end_key(json);
}

static void put_word(struct gs_json_writer *json, const char *word)
{
    begin_value(json);
    gs_sink_text(json->sink, word);
}

void gs_json_put_text(struct gs_json_writer *json, const char *text)
{
    begin_value(json);
    if (text)
        add_string(json->sink, text);
    else
        gs_sink_text(json->sink, "null");
}

void gs_json_put_integer(struct gs_json_writer *json, int64_t value)
{
    begin_value(json);
    if (value != GS_NONE)
        gs_sink_integer(json->sink, value);
    else
        gs_sink_text(json->sink, "null");
}

void gs_json_put_boolean(struct gs_json_writer *json, int64_t value)
{
    if (value == GS_NONE)
        put_word(json, "null");
    else
        put_word(json, value ? "true" : "false");
}

void gs_json_put_real(struct gs_json_writer *json, double value)
{
    char text[32];

    if (!isfinite(value)) {
        put_word(json, "null");
        return;
    }
    /* %g drops trailing zeros, so DBL_DIG digits also find every shorter form of a normal value. */
    for (int digits = isnormal(value) ? DBL_DIG : 1; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof(text), "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    put_word(json, text);
    if (!strpbrk(text, ".e"))
        gs_sink_text(json->sink, ".0");
}

void gs_json_put_member(struct gs_json_writer *json, const char *name, const char *text)
{
    gs_json_put_key(json, name);
    gs_json_put_text(json, text);
}

void gs_json_put_string(struct gs_json_writer *json, struct gs_slice quoted)
{
    struct gs_buffer scratch = { 0 }, terminated = { 0 };
    struct gs_slice text = gs_json_text(quoted, &scratch);

    if (text.size)
        gs_buffer_add(&terminated, text.data, text.size);
    gs_json_put_text(json, gs_buffer_text(&terminated));
    if (scratch.failed || terminated.failed)
        gs_sink_fail_memory(json->sink);
    gs_buffer_free(&scratch);
    gs_buffer_free(&terminated);
}

static void copy_value(struct gs_json_writer *json, struct gs_json *from)
{
    char first = gs_json_peek(from);
    struct gs_slice text;

    if (first == '{') {
        gs_json_open(json, '{');
        for (gs_json_object(from); gs_json_member(from, &text); copy_value(json, from)) {
            begin_value(json);
            gs_sink_add(json->sink, text.data - 1, text.size + 2); /* with its quotes */
            end_key(json);
        }
        gs_json_close(json, '}');
    } else if (first == '[') {
        gs_json_open(json, '[');
        for (gs_json_array(from); gs_json_element(from);)
            copy_value(json, from);
        gs_json_close(json, ']');
    } else {
        text = gs_json_value(from);
        text = text.data ? text : gs_slice_of("null");
        begin_value(json);
        gs_sink_add(json->sink, text.data, text.size);
    }
}

void gs_json_put_json(struct gs_json_writer *json, const char *text)
{
    struct gs_json from = gs_json_of(gs_slice_of(text ? text : "null"));

    copy_value(json, &from);
}

static void put_members(struct gs_json_writer *json, const struct gs_list *list)
{
    const struct gs_member *members = list->items;

    gs_json_open(json, '{');
    for (size_t i = 0; i < list->count; i++) {
        struct gs_field field = gs_member_field(&members[i]);

        gs_json_put_key(json, field.name);
        gs_json_put_field(json, &field, &members[i]);
    }
    gs_json_close(json, '}');
}

static void put_scalars(struct gs_json_writer *json, enum gs_type type, const struct gs_list *list)
{
    gs_json_open(json, '[');
    for (size_t i = 0; i < list->count; i++) {
        if (type == GS_INTEGERS)
            gs_json_put_integer(json, ((const int64_t *)list->items)[i]);
        else
            gs_json_put_text(json, ((const char *const *)list->items)[i]);
    }
    gs_json_close(json, ']');
}

void gs_json_put_field(struct gs_json_writer *json, const struct gs_field *field, const void *item)
{
    struct gs_field present;

    if (field->type == GS_VARIANT) {
        present = gs_variant_field(field, item);
        field = &present;
    }

    const void *value = gs_field_value(field, item);

    if (gs_type_is_integer(field->type))
        gs_json_put_integer(json, *(const int64_t *)value);
    else if (gs_type_is_real(field->type))
        gs_json_put_real(json, *(const double *)value);
    else if (field->type == GS_JSON)
        gs_json_put_json(json, *(const char *const *)value);
    else if (gs_type_is_text(field->type))
        gs_json_put_text(json, *(const char *const *)value);
    else if (field->type == GS_BOOLEAN)
        gs_json_put_boolean(json, *(const int64_t *)value);
    else if (gs_field_is_missing(field, item))
        put_word(json, "null");
    else if (gs_type_is_struct(field->type))
        gs_json_put_struct(json, field->shape, gs_field_struct(field, item));
    else if (field->type == GS_OBJECTS)
        gs_json_put_structs(json, field->shape, value);
    else if (field->type == GS_MEMBERS)
        put_members(json, value);
    else
        put_scalars(json, field->type, value);
}

static void put_fields(struct gs_json_writer *json, const struct gs_shape *shape, const void *item)
{
    for (size_t i = 0; i < shape->field_count; i++) {
        const struct gs_field *field = &shape->fields[i];

        if (field->presence == GS_UNLISTED)
            continue;
        if (field->type == GS_INLINE) {
            put_fields(json, field->shape, gs_field_value(field, item));
        } else if (field->presence == GS_ALWAYS || !gs_field_is_missing(field, item)) {
            put_field_name(json, field);
            gs_json_put_field(json, field, item);
        }
    }
}

void gs_json_put_struct(struct gs_json_writer *json, const struct gs_shape *shape, const void *item)
{
    if (!item) {
        put_word(json, "null");
        return;
    }
    gs_json_open(json, '{');
    put_fields(json, shape, item);
    gs_json_close(json, '}');
}

void gs_json_put_structs(struct gs_json_writer *json, const struct gs_shape *shape,
                         const struct gs_list *list)
{
    struct gs_walk walk = { list, shape, json->sink };

    gs_json_open(json, '[');
    while (gs_walk_next(&walk))
        gs_json_put_struct(json, shape, walk.item);
    gs_json_close(json, ']');
}
