/* Gathers what `inspect` shows of a record from the tables that it is spread over. */
#ifndef GS_IMPORT_ROCPD_FIELDS_H
#define GS_IMPORT_ROCPD_FIELDS_H

#include "base/vector.h"
#include "codec/database.h"

struct gs_row {
    struct gs_cell *cells;
    size_t count;
};

/* After a failure every step finds nothing, so it is checked once, by gs_fields_finish. */
struct gs_fields {
    struct gs_database *db;
    struct gs_arena *arena;
    struct gs_error *err;
    bool failed;
    GS_VECTOR(struct gs_cell) cells;
};

typedef GS_VECTOR(int64_t) gs_row_numbers;

/* Empty if there is no such row. */
struct gs_row gs_fields_read(struct gs_fields *fields, const char *table, int64_t row_number);
/* The rows whose column has the value, in order. It reads the whole table. Free the list. */
gs_row_numbers gs_fields_find(struct gs_fields *fields, const char *table, const char *column,
                              int64_t value);

/* GS_NONE, or a missing slice, unless the row has such a cell. */
int64_t gs_row_integer(struct gs_row row, const char *column);
struct gs_slice gs_row_text(struct gs_row row, const char *column);

/* Adds the cells but those in a comma list, as "PREFIX.COLUMN" if there is a prefix. Empty texts
 * and empty JSON objects stand for null, and are left out. */
void gs_fields_add_row(struct gs_fields *fields, const char *prefix, struct gs_row row,
                       const char *except);
/* The name and text must last as long as the arena. */
void gs_fields_add_text(struct gs_fields *fields, const char *name, struct gs_slice text);

int gs_fields_finish(struct gs_fields *fields, struct gs_cell **cells, size_t *count);

#endif
