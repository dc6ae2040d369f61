#include "codec/sqlite/rows.h"

struct record {
    const uint8_t *bytes; /* NULL if it is damaged */
    struct gs_sqlite_field *fields;
    size_t field_count;
};

static struct gs_sqlite_value column_value(const struct gs_sqlite_row *row,
                                           const struct record *record,
                                           const struct gs_sqlite_column *column, size_t field)
{
    if (column->is_rowid)
        return (struct gs_sqlite_value){ GS_SQLITE_INTEGER, .integer = row->rowid };
    if (field >= record->field_count)
        return column->default_value;
    return gs_sqlite_decode(record->fields[field].type,
                            record->bytes + record->fields[field].offset);
}

static int load(const struct gs_sqlite_selection *selection, const struct gs_sqlite_row *row,
                uint64_t size, struct record *record, struct gs_sqlite_batch *out,
                struct gs_error *err)
{
    if (size <= row->local_size)
        return 0;
    out->copied_bytes += gs_min_size(size, row->size);
    return gs_sqlite_load_record(selection->source, row, size, &out->copies, &record->bytes, err);
}

/* Follows overflow pages only as far as the header and the picked fields reach. */
static int load_picked_fields(const struct gs_sqlite_selection *selection,
                              const struct gs_sqlite_row *row, struct record *record,
                              struct gs_sqlite_batch *out, struct gs_error *err)
{
    const uint8_t *header = row->record;
    uint64_t reach = 0;

    record->bytes = row->record;
    if (load(selection, row, gs_sqlite_varint(&header), record, out, err))
        return -1;
    if (record->bytes && !gs_sqlite_locate_fields(record->bytes, row->size, record->fields,
                                                  selection->field_count, &record->field_count))
        record->bytes = NULL;
    if (!record->bytes || row->local_size == row->size)
        return 0;
    for (size_t i = 0; i < selection->pick_count; i++) {
        if (selection->picks[i].field >= record->field_count)
            continue;

        struct gs_sqlite_field *field = &record->fields[selection->picks[i].field];
        uint64_t size = gs_sqlite_serial_size(field->type);

        if (size == 0)
            field->offset = 0; /* it may lie past what is loaded */
        reach = gs_max_size(reach, field->offset + size);
    }
    return load(selection, row, reach, record, out, err);
}

static void put_row(const struct gs_sqlite_selection *selection, const struct gs_sqlite_row *row,
                    const struct record *record, struct gs_sqlite_batch *out)
{
    const struct gs_sqlite_pick *end = selection->picks + selection->pick_count;
    size_t at = out->batch.count++;

    out->row_numbers[at] = row->rowid;
    for (const struct gs_sqlite_pick *pick = selection->picks; pick < end; pick++) {
        const struct gs_sqlite_field *field = &record->fields[pick->field];

        if (pick->type == GS_VALUE_INTEGER && pick->field < record->field_count &&
            gs_sqlite_is_integer_or_null(field->type) && !pick->column->is_rowid) {
            int64_t *integers = out->columns[pick->output];

            integers[at] = gs_sqlite_integer(field->type, record->bytes + field->offset);
        } else {
            gs_sqlite_batch_put(out, pick->output, at,
                                column_value(row, record, pick->column, pick->field));
        }
    }
}

int gs_sqlite_take_row(const struct gs_sqlite_selection *selection, struct gs_sqlite_cursor *cursor,
                       struct gs_sqlite_field *fields, struct gs_sqlite_batch *out,
                       struct gs_error *err)
{
    struct record record = { .fields = fields };
    struct gs_sqlite_row row;

    if (gs_sqlite_leaf_row(&cursor->page, cursor->cell++, &row) && row.rowid >= cursor->least &&
        row.rowid <= cursor->most && load_picked_fields(selection, &row, &record, out, err))
        return -1;
    if (!record.bytes) {
        out->losses.damaged_places++;
        return 0;
    }
    put_row(selection, &row, &record, out);
    cursor->cell_bytes += row.cell_size;
    if (row.rowid < INT64_MAX) {
        cursor->least = row.rowid + 1;
    } else {
        cursor->least = INT64_MAX;
        cursor->most = INT64_MIN;
    }
    return 0;
}

int gs_sqlite_row_cells(const struct gs_sqlite_source *source, const struct gs_sqlite_table *table,
                        const struct gs_sqlite_row *row, struct gs_sqlite_cells *cells,
                        struct gs_error *err)
{
    struct record record = { 0 };

    record.fields = gs_arena_new(cells->arena, struct gs_sqlite_field, table->column_count);
    if (!record.fields)
        return gs_fail_memory(err);
    if (gs_sqlite_load_record(source, row, row->size, cells->arena, &record.bytes, err))
        return -1;
    if (!record.bytes || !gs_sqlite_locate_fields(record.bytes, row->size, record.fields,
                                                  table->column_count, &record.field_count))
        return 0;
    for (size_t i = 0; i < table->column_count; i++) {
        struct gs_sqlite_value value = column_value(row, &record, &table->columns[i], i);

        if (value.kind == GS_SQLITE_INTEGER && table->columns[i].holds_reals)
            value = (struct gs_sqlite_value){ GS_SQLITE_REAL, .real = (double)value.integer };
        gs_sqlite_add_cell(cells, table->columns[i].name, value);
    }
    return 0;
}
