/* Lists a record's fields for `inspect`. */
#include "base/vector.h"
#include "codec/json/document.h"
#include "import/rocprof_json/record.h"

enum {
    DEEPEST_NESTING = 8
};

struct listing {
    struct gs_arena *arena;
    GS_VECTOR(struct gs_cell) cells;
    struct gs_buffer scratch;
};

static void add_plain(struct listing *listing, const char *name, struct gs_slice value)
{
    struct gs_cell cell = { name, GS_VALUE_INTEGER, gs_json_integer(value), gs_json_real(value) };
    bool has_fraction = memchr(value.data, '.', value.size);

    if (!gs_json_is_string(value) && has_fraction && isfinite(cell.real)) {
        cell.type = GS_VALUE_REAL;
    } else if (gs_json_is_string(value) || cell.integer == GS_NONE) {
        cell.type = GS_VALUE_TEXT;
        cell.bytes = gs_json_text(value, &listing->scratch);
        cell.bytes.data = gs_arena_copy(listing->arena, cell.bytes.data, cell.bytes.size);
        if (!cell.bytes.data)
            return;
    }
    listing->arena->failed |= !gs_vector_push(&listing->cells, cell);
}

static const char *join(struct listing *listing, const char *outer, struct gs_slice inner)
{
    struct gs_buffer name = { 0 };

    gs_buffer_printf(&name, "%s%s", outer, *outer ? "." : "");
    gs_utf8_repair(&name, inner);
    return gs_buffer_finish(&name, listing->arena);
}

static void add(struct listing *listing, const char *name, struct gs_slice value, int depth)
{
    struct gs_json json = gs_json_of(value);
    struct gs_slice key;

    if (!name || !value.size)
        return;
    if (depth == DEEPEST_NESTING || (*value.data != '{' && *value.data != '[')) {
        add_plain(listing, name, value);
    } else if (*value.data == '{') {
        for (gs_json_object(&json); gs_json_member(&json, &key);)
            add(listing, *name && gs_slice_is(key, "handle") ? name : join(listing, name, key),
                gs_json_value(&json), depth + 1);
    } else {
        gs_json_array(&json);
        for (size_t i = 0; gs_json_element(&json); i++) {
            struct gs_slice item = gs_json_value(&json);
            struct gs_slice argument = gs_json_unquoted(gs_json_find(item, "name"));

            /* A call's argument is an object of its type, name and value. */
            if (argument.size)
                add(listing, join(listing, name, argument), gs_json_find(item, "value"), depth + 1);
            else
                add(listing, gs_arena_printf(listing->arena, "%s[%zu]", name, i), item, depth + 1);
        }
    }
}

int v3_list_fields(struct gs_source *source, struct gs_record_place place, struct gs_arena *arena,
                   struct gs_cell **cells, size_t *count, struct gs_error *err)
{
    struct listing listing = { arena };
    struct gs_byte_stream stream;
    struct gs_json_document document;
    int rc = gs_stream_open(&stream, source->path, err);

    if (!rc)
        rc = gs_stream_skip_to(&stream, (uint64_t)place.origin, err);
    if (!rc) {
        gs_json_document_open(&document, &stream);
        add(&listing, "", gs_json_document_value(&document), 0);
        rc = gs_json_document_close(&document, err);
    }
    *count = listing.cells.count;
    *cells = gs_arena_new(arena, struct gs_cell, *count + 1);
    if (!rc && (arena->failed || listing.scratch.failed))
        rc = gs_fail_memory(err);
    if (!rc && *count)
        memcpy(*cells, listing.cells.items, *count * sizeof(**cells));
    gs_vector_free(&listing.cells);
    gs_buffer_free(&listing.scratch);
    gs_stream_close(&stream);
    return rc;
}
