#include "open/record.h"

struct request {
    struct gs_record_place place;
    struct gs_arena *arena;
    struct gs_cell *cells;
    size_t count;
};

static int read_cells(void *user, struct gs_source *source, const struct gs_importer *importer,
                      struct gs_error *err)
{
    struct request *request = user;
    struct gs_record_place place = request->place;
    int rc = 0;

    if (importer->read_record)
        rc = importer->read_record(source, place, request->arena, &request->cells, &request->count,
                                   err);
    else if (source->database && place.table)
        rc = gs_database_read_row(source->database, place.table, place.row, request->arena,
                                  &request->cells, &request->count, err);
    /* A column's name may belong to the source, which is about to close. */
    for (size_t i = 0; !rc && i < request->count; i++)
        request->cells[i].column = gs_arena_text(request->arena, request->cells[i].column);
    return rc;
}

int gs_input_read_record(struct gs_input *input, struct gs_event event, struct gs_arena *arena,
                         struct gs_cell **cells, size_t *count, struct gs_error *err)
{
    const struct gs_trace *trace = &input->trace;
    struct gs_source_row row = gs_source_row_of(trace, gs_event_get(event, GS_COL_ROW));
    const char *table =
        gs_is_one_run(trace)
            ? gs_table_name(trace, event.kind)
            : gs_trace_string(trace, trace->files.items[row.file].tables[event.kind]);
    struct request request = { { event.kind, table, row.row, gs_event_get(event, GS_COL_ORIGIN) },
                               arena };
    int rc = gs_input_visit_file(input, (size_t)row.file, read_cells, &request, err);

    *cells = request.cells;
    *count = request.count;
    return rc;
}
