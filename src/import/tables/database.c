/* Tables in SQLite or Parquet. */
#include "import/tables/readers.h"

struct scanning {
    struct gs_table_reading *reading;
    struct gs_scan_column columns[GS_SCAN_MAX_COLUMNS];
    size_t places[GS_SCAN_MAX_COLUMNS]; /* of each in the relation */
    size_t count;
};

static int read_batch(void *user, size_t worker, const struct gs_batch *batch, struct gs_error *err)
{
    const struct scanning *scanning = user;
    struct gs_restored_value values[GS_MOST_RELATION_COLUMNS];

    for (size_t i = 0; i < GS_COUNT(values); i++)
        values[i] = GS_NO_RESTORED_VALUE;
    for (size_t row = 0; row < batch->count; row++) {
        for (size_t i = 0; i < scanning->count; i++) {
            struct gs_restored_value *value = &values[scanning->places[i]];

            if (scanning->columns[i].type == GS_VALUE_TEXT)
                value->text = batch->columns[i].texts[row];
            else if (scanning->columns[i].type == GS_VALUE_REAL)
                value->real = batch->columns[i].reals[row];
            else
                value->integer = batch->columns[i].integers[row];
        }
        if (gs_restore_row(scanning->reading->restorer, worker, scanning->reading->id, values, err))
            return -1;
    }
    return 0;
}

static int end_piece(void *user, size_t worker, struct gs_error *err)
{
    return gs_restorer_end_piece(((const struct scanning *)user)->reading->restorer, worker, err);
}

int gs_read_database_table(struct gs_table_reading *reading, struct gs_error *err)
{
    const struct gs_relation *relation = &reading->relation;
    struct scanning scanning = { reading };

    for (size_t i = 0; i < relation->column_count && scanning.count < GS_SCAN_MAX_COLUMNS; i++) {
        if (relation->columns[i]->traits & GS_DERIVED)
            continue;
        scanning.places[scanning.count] = i;
        scanning.columns[scanning.count++] = gs_scan_column_of(relation->columns[i]);
    }

    struct gs_scan scan = { relation->name, scanning.columns, scanning.count, "Importing tables",
                            read_batch,     end_piece,        &scanning };
    int rc = gs_database_scan(reading->source->database, reading->context, &scan, err);
    struct gs_tally *tally = gs_builder_tally(reading->builder, 0);

    gs_tally_add(tally, GS_NOTE_DAMAGED_SOURCE, reading->kind, GS_NONE,
                 (int64_t)scan.losses.damaged_places);
    gs_tally_add(tally, GS_NOTE_MISTYPED_VALUE, reading->kind, GS_NONE,
                 (int64_t)scan.losses.mistyped_values);
    return rc;
}
