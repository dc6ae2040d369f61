/* Finds an event again by its number, and lists its track and annotations. */
#include <inttypes.h>

#include "base/text.h"
#include "import/perfetto/reader.h"

enum {
    DEEPEST_NESTING = 16
};

struct listing {
    struct gs_arena *arena;
    GS_VECTOR(struct gs_cell) cells;
    struct gs_string_set names;
    int64_t wanted;     /* an event's number */
    int64_t open_slice; /* set if the event begins one whose end may say more */
};

static void add(struct listing *listing, struct gs_cell cell)
{
    size_t known = listing->names.ends.count;

    if (!cell.column)
        return;
    if (gs_string_find(&listing->names, gs_slice_of(cell.column)) >= 0)
        cell.column = gs_arena_printf(listing->arena, "%s (%zu)", cell.column, known + 1);
    if (cell.bytes.data)
        cell.bytes.data = gs_arena_copy(listing->arena, cell.bytes.data, cell.bytes.size);
    listing->arena->failed |= !cell.column ||
                              gs_string_add(&listing->names, gs_slice_of(cell.column)) < 0 ||
                              !gs_vector_push(&listing->cells, cell);
}

static void add_text(struct listing *listing, const char *name, struct gs_slice text)
{
    if (text.data)
        add(listing, (struct gs_cell){ name, GS_VALUE_TEXT, .bytes = text });
}

static void add_value(struct listing *listing, const char *name, struct gs_protobuf_field value)
{
    struct gs_arena *arena = listing->arena;

    if (value.key == ANNOTATION_TEXT || value.key == ANNOTATION_JSON)
        add_text(listing, name, value.bytes);
    else if (value.key == ANNOTATION_REAL)
        add(listing,
            (struct gs_cell){ name, GS_VALUE_REAL, .real = gs_protobuf_double(value.value) });
    else if (value.key == ANNOTATION_POINTER)
        add_text(listing, name, gs_slice_of(gs_arena_printf(arena, "0x%" PRIx64, value.value)));
    else if (value.key == ANNOTATION_UNSIGNED && value.value > INT64_MAX)
        add_text(listing, name, gs_slice_of(gs_arena_printf(arena, "%" PRIu64, value.value)));
    else if (value.key == ANNOTATION_BOOLEAN)
        add_text(listing, name, gs_slice_of(value.value ? "true" : "false"));
    else if (value.key == ANNOTATION_UNSIGNED || value.key == ANNOTATION_INTEGER)
        add(listing, (struct gs_cell){ name, GS_VALUE_INTEGER, (int64_t)value.value });
}

/* Members are named "outer.inner", and items "outer[0]". */
static void add_annotations(struct listing *listing, const struct perfetto_walk *walk,
                            struct gs_slice message, uint64_t key, const char *outer, int depth)
{
    struct gs_protobuf_reader reader = gs_protobuf_read(message);
    struct perfetto_annotation annotation;

    for (size_t i = 0; perfetto_next_annotation(walk, &reader, key, &annotation); i++) {
        struct gs_buffer path = { 0 };

        if (key == ANNOTATION_ITEM) {
            gs_buffer_printf(&path, "%s[%zu]", outer, i);
        } else {
            gs_buffer_printf(&path, "%s%s", outer, depth ? "." : "");
            gs_utf8_repair(&path, perfetto_annotation_name(walk, &annotation));
        }

        const char *name = gs_buffer_finish(&path, listing->arena);

        add_value(listing, name, annotation.value);
        if (name && depth < DEEPEST_NESTING) {
            add_annotations(listing, walk, annotation.bytes, ANNOTATION_MEMBER, name, depth + 1);
            add_annotations(listing, walk, annotation.bytes, ANNOTATION_ITEM, name, depth + 1);
        }
    }
}

static int list_event(void *user, const struct perfetto_walk *walk,
                      const struct perfetto_event *event, struct gs_error *err)
{
    struct listing *listing = user;
    struct perfetto_values values;

    (void)err;
    if (event->number != listing->wanted)
        return 0;
    if (event->type != PERFETTO_END) {
        add_text(listing, "name", event->name);
        add_text(listing, "category", perfetto_text(walk->file, event->category));
        add_text(listing, "track", gs_slice_of(walk->file->tracks.all.items[event->track].name));
    }
    if (event->type == PERFETTO_COUNTER)
        add(listing, (struct gs_cell){ "counter_value", GS_VALUE_REAL, .real = event->value });
    add_annotations(listing, walk, event->bytes, EVENT_ANNOTATION, "", 0);
    perfetto_read_values(walk, event, &values);
    /* Finding an end takes a walk through the whole file, so spare it where the tools' is bare. */
    if (event->type == PERFETTO_BEGIN && values.integers[KEY_END] == GS_NONE)
        listing->open_slice = event->slice;
    return 1;
}

static int list(struct listing *listing, struct perfetto_file *file, int64_t number,
                struct gs_error *err)
{
    struct perfetto_walk walk;

    listing->wanted = number;

    int rc = perfetto_walk(&walk, file, NULL, list_event, listing, err);

    perfetto_walk_free(&walk);
    return rc;
}

static int list_end(struct listing *listing, struct perfetto_file *file, struct gs_error *err)
{
    struct perfetto_pairing pairing = { .watched_slice = listing->open_slice };
    int rc = perfetto_pair(&pairing, file, NULL, NULL, err);

    gs_vector_free(&pairing.ends);
    return rc || !pairing.watched_end ? rc : list(listing, file, pairing.watched_end, err);
}

int perfetto_read_record(struct gs_source *source, struct gs_record_place place,
                         struct gs_arena *arena, struct gs_cell **cells, size_t *count,
                         struct gs_error *err)
{
    const struct gs_context context = { .threads = 1 };
    struct listing listing = { arena, .open_slice = GS_NONE };
    struct perfetto_file file;
    int rc = perfetto_file_open(&file, source->path, &context, err);

    if (!rc && place.origin != GS_NONE)
        rc = list(&listing, &file, place.origin, err);
    if (!rc && listing.open_slice != GS_NONE)
        rc = list_end(&listing, &file, err);
    *count = listing.cells.count;
    *cells = gs_arena_new(arena, struct gs_cell, *count + 1);
    if (!rc && arena->failed)
        rc = gs_fail_memory(err);
    if (!rc && *count)
        memcpy(*cells, listing.cells.items, *count * sizeof(**cells));
    gs_vector_free(&listing.cells);
    gs_string_set_free(&listing.names);
    perfetto_file_close(&file);
    return rc;
}
