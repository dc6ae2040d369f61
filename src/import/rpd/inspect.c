/* A record's own row, with the texts that it refers to and its call's arguments. */
#include "import/rocpd/fields.h"
#include "import/rpd/reader.h"

static struct gs_slice text_in(struct gs_fields *fields, const char *table, struct gs_row from,
                               const char *column)
{
    return gs_row_text(gs_fields_read(fields, table, gs_row_integer(from, column)), "string");
}

static void add_string(struct gs_fields *fields, const char *name, struct gs_row from,
                       const char *column)
{
    gs_fields_add_text(fields, name, text_in(fields, "rocpd_string", from, column));
}

/* The first row whose column has the value. */
static struct gs_row find(struct gs_fields *fields, const char *table, const char *column,
                          int64_t value)
{
    struct gs_row row = gs_fields_read(fields, table, value);

    if (gs_row_integer(row, column) == value)
        return row;

    gs_row_numbers found = gs_fields_find(fields, table, column, value);

    row = gs_fields_read(fields, table, found.count ? found.items[0] : GS_NONE);
    gs_vector_free(&found);
    return row;
}

static void add_launch(struct gs_fields *fields, int64_t call)
{
    gs_fields_add_row(fields, "kernelapi", find(fields, "rocpd_kernelapi", "api_ptr_id", call),
                      "api_ptr_id");
    gs_fields_add_row(fields, "copyapi", find(fields, "rocpd_copyapi", "api_ptr_id", call),
                      "api_ptr_id");
}

static void add_op(struct gs_fields *fields, struct gs_row op)
{
    struct gs_row link = find(fields, "rocpd_api_ops", "op_id", gs_row_integer(op, "id"));

    add_string(fields, "description", op, "description_id");
    add_string(fields, "opType", op, "opType_id");
    gs_fields_add_row(fields, NULL, link, "id,op_id");
    add_launch(fields, gs_row_integer(link, "api_id"));
}

static void add_call(struct gs_fields *fields, struct gs_row call, enum gs_kind kind)
{
    bool has_own_table = gs_database_has_table(fields->db, "rocpd_ustring");

    add_string(fields, "apiName", call, "apiName_id");
    add_string(fields, "domain", call, "domain_id");
    add_string(fields, "category", call, "category_id");
    gs_fields_add_text(
        fields, "args",
        text_in(fields, has_own_table ? "rocpd_ustring" : "rocpd_string", call, "args_id"));
    if (kind == GS_CALL)
        add_launch(fields, gs_row_integer(call, "id"));
}

int rpd_read_record(struct gs_source *source, struct gs_record_place place, struct gs_arena *arena,
                    struct gs_cell **cells, size_t *count, struct gs_error *err)
{
    struct gs_fields fields = { source->database, arena, err };
    bool is_monitor = place.origin != GS_NONE;
    struct gs_row row = is_monitor ? gs_fields_read(&fields, "rocpd_monitor", place.origin)
                                   : gs_fields_read(&fields, place.table, place.row);

    gs_fields_add_row(&fields, NULL, row, "");
    if (GS_KIND(place.kind) & GS_WORK_KINDS)
        add_op(&fields, row);
    else if (place.kind != GS_COUNTER)
        add_call(&fields, row, place.kind);
    return gs_fields_finish(&fields, cells, count);
}
