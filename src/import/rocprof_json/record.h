/* The fields of one trace record, whatever its kind. */
#ifndef GS_IMPORT_ROCPROF_JSON_RECORD_H
#define GS_IMPORT_ROCPROF_JSON_RECORD_H

#include "codec/json/reader.h"
#include "import/importer.h"

/* What it lacks is missing. */
struct v3_record {
    int64_t kind, operation, thread, correlation;
    int64_t start, end;
    int64_t agent, source_agent, queue, stream; /* a copy's agent is its destination */
    int64_t dispatch, kernel, shared_bytes, grid[3], workgroup[3];
    int64_t bytes, address;
    struct gs_slice counter_values; /* a JSON array, within the record's text */
};

/* Reads the object at the cursor. */
void v3_read_record(struct gs_json *json, struct v3_record *record);

/* Every field of the record at a place, for `inspect`. Nested ones are named "outer.inner". */
int v3_list_fields(struct gs_source *source, struct gs_record_place place, struct gs_arena *arena,
                   struct gs_cell **cells, size_t *count, struct gs_error *err);

#endif
