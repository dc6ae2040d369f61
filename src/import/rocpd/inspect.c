/* A record's own row, with its event, the names that it refers to and its arguments. */
#include "base/text.h"
#include "import/rocpd/fields.h"
#include "import/rocpd/reader.h"

struct reader {
    struct gs_fields fields;
    const char *suffix;
};

static const char *table(const struct reader *reader, const char *name)
{
    return gs_arena_printf(reader->fields.arena, "rocpd_%s%s", name, reader->suffix);
}

/* The row that a column of another refers to. */
static struct gs_row follow(struct reader *reader, struct gs_row from, const char *column,
                            const char *name)
{
    return gs_fields_read(&reader->fields, table(reader, name), gs_row_integer(from, column));
}

static void add_string(struct reader *reader, const char *name, struct gs_row from,
                       const char *column)
{
    gs_fields_add_text(&reader->fields, name,
                       gs_row_text(follow(reader, from, column, "string"), "string"));
}

static void add_arguments(struct reader *reader, int64_t event)
{
    struct gs_fields *fields = &reader->fields;
    const char *arguments = table(reader, "arg");
    gs_row_numbers found = gs_fields_find(fields, arguments, "event_id", event);

    for (size_t i = 0; i < found.count; i++) {
        struct gs_row argument = gs_fields_read(fields, arguments, found.items[i]);
        struct gs_buffer name = { 0 };

        gs_buffer_printf(&name, "arg%zu.", i);
        gs_utf8_repair(&name, gs_row_text(argument, "name"));
        gs_fields_add_text(fields, gs_buffer_finish(&name, fields->arena),
                           gs_row_text(argument, "value"));
    }
    gs_vector_free(&found);
}

static void add_record(struct reader *reader, struct gs_row record)
{
    struct gs_fields *fields = &reader->fields;
    struct gs_row event = follow(reader, record, "event_id", "event");
    struct gs_row category = follow(reader, event, "category_id", "info_category");

    gs_fields_add_row(fields, NULL, record, "");
    add_string(reader, "name", record, "name_id");
    add_string(reader, "region_name", record, "region_name_id");
    if (category.count)
        gs_fields_add_text(fields, "category", gs_row_text(category, "name"));
    else
        add_string(reader, "category", event, "category_id");
    gs_fields_add_row(fields, "event", event, "id,guid");
    gs_fields_add_row(fields, "track", follow(reader, record, "track_id", "track"), "id,guid,nid");
    gs_fields_add_row(fields, "symbol", follow(reader, record, "kernel_id", "info_kernel_symbol"),
                      "id,guid,nid,pid,extdata");
    gs_fields_add_row(fields, "pmc", follow(reader, record, "pmc_id", "info_pmc"),
                      "id,guid,nid,pid,extdata");
    add_arguments(reader, gs_row_integer(record, "event_id"));
}

int rocpd_read_record(struct gs_source *source, struct gs_record_place place,
                      struct gs_arena *arena, struct gs_cell **cells, size_t *count,
                      struct gs_error *err)
{
    struct reader reader = { { source->database, arena, err } };
    struct gs_string_set suffixes = { 0 };
    size_t set = (size_t)place.origin / ROCPD_SOURCE_COUNT;
    enum rocpd_source from = (enum rocpd_source)((size_t)place.origin % ROCPD_SOURCE_COUNT);

    arena->failed |= !rocpd_find_sets(source->database, &suffixes);
    if (set < suffixes.ends.count) {
        reader.suffix = gs_string_at(&suffixes, set).data;
        add_record(&reader,
                   gs_fields_read(&reader.fields, table(&reader, rocpd_source_names[from]),
                                  (int64_t)((uint64_t)place.row - rocpd_row_offset(set, from))));
    }
    gs_string_set_free(&suffixes);
    return gs_fields_finish(&reader.fields, cells, count);
}
