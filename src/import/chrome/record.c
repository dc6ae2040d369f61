/* Every field of an event, read again from the file. */
#include "import/chrome/reader.h"

enum {
    FIRST_READ_BYTES = 64 << 10,
    LARGEST_RECORD = 4 << 20,
};

struct record {
    struct gs_arena *arena;
    struct gs_buffer scratch;
    GS_VECTOR(struct gs_cell) cells;
};

static bool add_cell(struct record *record, const char *prefix, struct gs_slice key,
                     struct gs_slice value)
{
    struct gs_buffer *scratch = &record->scratch;
    struct gs_cell cell = { .type = GS_VALUE_INTEGER, .integer = GS_NONE, .real = NAN };
    bool is_list = value.size && (value.data[0] == '[' || value.data[0] == '{');

    gs_buffer_clear(scratch);
    gs_buffer_add_text(scratch, prefix);
    gs_utf8_repair(scratch, key);
    cell.column = gs_arena_text(record->arena, gs_buffer_text(scratch));
    gs_buffer_clear(scratch);
    if (is_list) {
        chrome_add_tidily(scratch, value);
        value = (struct gs_slice){ scratch->data, scratch->size };
    } else if (!gs_json_is_string(value)) {
        cell.integer = gs_json_integer(value);
        /* A double would lose the last digits of a time, so long numbers stay text. */
        if (cell.integer == GS_NONE && value.size <= 15 && isfinite(gs_json_real(value)))
            cell = (struct gs_cell){ cell.column, GS_VALUE_REAL, GS_NONE, gs_json_real(value) };
    }

    struct gs_slice text = is_list ? value : gs_json_text(value, scratch);

    if (cell.type == GS_VALUE_INTEGER && cell.integer == GS_NONE && text.data) {
        cell.type = GS_VALUE_TEXT;
        cell.bytes =
            (struct gs_slice){ gs_arena_copy(record->arena, text.data, text.size), text.size };
    }
    return !scratch->failed && !record->arena->failed && gs_vector_push(&record->cells, cell);
}

static bool add_members(struct record *record, struct gs_json *json, const char *prefix)
{
    struct gs_slice key;

    if (!gs_json_object(json))
        return true;
    while (gs_json_member(json, &key)) {
        bool is_args = !*prefix && gs_slice_is(key, "args") && gs_json_peek(json) == '{';

        if (is_args ? !add_members(record, json, "args.")
                    : !add_cell(record, prefix, key, gs_json_value(json)))
            return false;
    }
    return true;
}

static int read_text(struct gs_byte_stream *stream, struct gs_buffer *text, struct gs_error *err)
{
    struct gs_json json;
    size_t wanted, got;

    do {
        wanted = gs_max_size(text->size, FIRST_READ_BYTES);

        char *room = gs_buffer_extend(text, wanted);

        if (!room)
            return gs_fail_memory(err);
        if (gs_stream_read(stream, room, wanted, &got, err))
            return -1;
        text->size -= wanted - got;
        json = gs_json_of((struct gs_slice){ text->data, text->size });
        gs_json_value(&json);
    } while (json.state == GS_JSON_CUT_OFF && got == wanted && text->size < LARGEST_RECORD);
    return 0;
}

static bool add_event(struct record *record, struct gs_slice text)
{
    struct gs_json json = gs_json_of(text);

    if (!add_members(record, &json, ""))
        return false;
    /* Of a repaired event, show what comes before the value with the fault. */
    if (json.state != GS_JSON_OK && record->cells.count)
        record->cells.count--;
    return true;
}

int chrome_read_record(struct gs_source *source, struct gs_record_place place,
                       struct gs_arena *arena, struct gs_cell **cells, size_t *count,
                       struct gs_error *err)
{
    struct record record = { arena };
    struct gs_buffer text = { 0 };
    struct gs_byte_stream stream;

    *count = 0;
    if (place.origin == GS_NONE)
        return 0;

    int rc = gs_stream_open(&stream, source->path, err) ||
                     gs_stream_skip_to(&stream, (uint64_t)place.origin, err) ||
                     read_text(&stream, &text, err)
                 ? -1
                 : 0;

    if (!rc && (!add_event(&record, (struct gs_slice){ text.data, text.size }) ||
                !(*cells = gs_arena_new(arena, struct gs_cell, record.cells.count + 1))))
        rc = gs_fail_memory(err);
    for (size_t i = 0; !rc && i < record.cells.count; i++)
        (*cells)[(*count)++] = record.cells.items[i];
    gs_stream_close(&stream);
    gs_buffer_free(&text);
    gs_buffer_free(&record.scratch);
    gs_vector_free(&record.cells);
    return rc;
}
