#include "import/rocpd/fields.h"

#include <strings.h>

#include "base/text.h"

struct gs_row gs_fields_read(struct gs_fields *fields, const char *table, int64_t row_number)
{
    struct gs_row row = { 0 };

    if (!fields->failed && table && row_number != GS_NONE)
        fields->failed = gs_database_read_row(fields->db, table, row_number, fields->arena,
                                              &row.cells, &row.count, fields->err);
    return row;
}

struct search {
    int64_t value;
    gs_row_numbers found;
};

static int search_batch(void *user, size_t worker, const struct gs_batch *batch,
                        struct gs_error *err)
{
    struct search *search = user;

    (void)worker;
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->columns[0].integers[i] == search->value &&
            !gs_vector_push(&search->found, batch->row_numbers[i]))
            return gs_fail_memory(err);
    }
    return 0;
}

gs_row_numbers gs_fields_find(struct gs_fields *fields, const char *table, const char *column,
                              int64_t value)
{
    const struct gs_context one_thread = { .threads = 1 };
    const struct gs_scan_column wanted = { column };
    struct search search = { value };
    struct gs_scan scan = { table, &wanted, 1, .batch = search_batch, .user = &search };

    if (!fields->failed && table && value != GS_NONE)
        fields->failed = gs_database_scan(fields->db, &one_thread, &scan, fields->err);
    return search.found;
}

static const struct gs_cell *cell_of(struct gs_row row, const char *column, enum gs_value_type type)
{
    for (size_t i = 0; i < row.count; i++) {
        if (row.cells[i].type == type && strcasecmp(row.cells[i].column, column) == 0)
            return &row.cells[i];
    }
    return NULL;
}

int64_t gs_row_integer(struct gs_row row, const char *column)
{
    const struct gs_cell *cell = cell_of(row, column, GS_VALUE_INTEGER);

    return cell ? cell->integer : GS_NONE;
}

struct gs_slice gs_row_text(struct gs_row row, const char *column)
{
    const struct gs_cell *cell = cell_of(row, column, GS_VALUE_TEXT);

    return cell ? cell->bytes : (struct gs_slice){ 0 };
}

static void add_cell(struct gs_fields *fields, struct gs_cell cell)
{
    if (cell.type == GS_VALUE_TEXT && (!cell.bytes.size || gs_slice_is(cell.bytes, "{}")))
        return;
    if (!gs_vector_push(&fields->cells, cell))
        fields->arena->failed = true;
}

void gs_fields_add_row(struct gs_fields *fields, const char *prefix, struct gs_row row,
                       const char *except)
{
    for (size_t i = 0; i < row.count; i++) {
        struct gs_cell cell = row.cells[i];

        if (gs_is_one_of(gs_slice_of(cell.column), except))
            continue;
        if (prefix)
            cell.column = gs_arena_printf(fields->arena, "%s.%s", prefix, cell.column);
        add_cell(fields, cell);
    }
}

void gs_fields_add_text(struct gs_fields *fields, const char *name, struct gs_slice text)
{
    add_cell(fields, (struct gs_cell){ name, GS_VALUE_TEXT, .bytes = text });
}

int gs_fields_finish(struct gs_fields *fields, struct gs_cell **cells, size_t *count)
{
    *count = fields->cells.count;
    *cells = *count ? gs_arena_new(fields->arena, struct gs_cell, *count) : NULL;
    if (*cells)
        memcpy(*cells, fields->cells.items, *count * sizeof(**cells));
    gs_vector_free(&fields->cells);
    if (fields->failed)
        return -1;
    return fields->arena->failed ? gs_fail_memory(fields->err) : 0;
}
