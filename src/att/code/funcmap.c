/* .sqtt_funcmap, the text that names a code object's markers: a row such as "F:3:name@file:12". */
#include "att/code/object.h"
#include "base/text.h"
#include "base/tuple_set.h"

/* Takes what comes before the separator, or all that is left. */
static struct gs_slice take_until(struct gs_slice *rest, char separator)
{
    const char *at = rest->size ? memchr(rest->data, separator, rest->size) : NULL;
    struct gs_slice taken = { rest->data, at ? (size_t)(at - rest->data) : rest->size };

    *rest = at ? (struct gs_slice){ at + 1, rest->size - taken.size - 1 } : (struct gs_slice){ 0 };
    return taken;
}

static int64_t number_of(struct gs_slice text)
{
    int64_t value;

    return gs_parse_integer(text, &value) && value >= 0 && value <= UINT32_MAX ? value : GS_NONE;
}

/* Of "a=1;b=2". 0 if it has no such key. */
static int64_t setting_of(struct gs_slice settings, const char *key)
{
    while (settings.size) {
        struct gs_slice value = take_until(&settings, ';');

        if (gs_slice_is(take_until(&value, '='), key))
            return gs_or(number_of(value), 0);
    }
    return 0;
}

/* Takes the next row, and gives its letter; 0 if it has none. */
static char take_row(struct gs_slice *table, struct gs_slice *row)
{
    *row = take_until(table, '\n');

    struct gs_slice letter = take_until(row, ':');

    return letter.size == 1 ? letter.data[0] : 0;
}

/* These rows may stand after the markers that they describe. */
static int64_t read_settings(struct gs_slice table, struct gs_tuple_map *payloads)
{
    int64_t clock_bits = 0;

    for (struct gs_slice row; table.size;) {
        char letter = take_row(&table, &row);

        if (letter == 'M') {
            clock_bits = setting_of(row, "shader_clock_bits");
        } else if (letter == 'R') {
            int64_t id = number_of(take_until(&row, ':'));

            gs_tuple_map_at(payloads, &id, setting_of(row, "extra_payload_count"));
        }
    }
    return clock_bits;
}

int64_t gs_att_add_marker_names(const struct gs_att_object *object, struct gs_att_builder *builder)
{
    struct gs_slice section = object->funcmap, table = take_until(&section, '\0');
    struct gs_tuple_map payloads = { .keys.width = 1 };
    int64_t clock_bits = read_settings(table, &payloads), count = 0;

    for (struct gs_slice row; table.size;) {
        char letter = take_row(&table, &row);

        if (!letter || !strchr("FUPK", letter))
            continue;

        int64_t id = letter == 'K' ? 0 : number_of(take_until(&row, ':'));
        /* A user's name is free text, and has no place. */
        struct gs_slice name = take_until(&row, letter == 'U' ? '\n' : '@');

        if (id == GS_NONE || !name.size)
            continue;
        gs_att_add(builder, GS_ATT_MARKER_NAMES,
                   &(struct gs_att_marker_name){
                       object->id, id, letter, gs_or(gs_tuple_map_get(&payloads, &id), 0),
                       clock_bits, gs_att_add_text(builder, name), gs_att_add_text(builder, row) },
                   1);
        count++;
    }
    gs_tuple_map_free(&payloads);
    return count;
}
