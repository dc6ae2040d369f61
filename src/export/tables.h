/* What the table formats share: the chosen rows of each relation, a block at a time. */
#ifndef GS_EXPORT_TABLES_H
#define GS_EXPORT_TABLES_H

#include "export/export.h"

union gs_table_values {
    int64_t integers[GS_BLOCK_ROWS];
    double reals[GS_BLOCK_ROWS];
    struct gs_slice texts[GS_BLOCK_ROWS];
};

struct gs_table_batch {
    size_t count;
    union gs_table_values columns[GS_MOST_RELATION_COLUMNS];
};

/* `end` follows each `begin` that succeeded. It gets the status so far, and passes it on. */
struct gs_table_format {
    int (*begin)(void *user, const struct gs_relation *relation, struct gs_error *err);
    int (*add)(void *user, const struct gs_relation *relation, const struct gs_table_batch *batch,
               struct gs_error *err);
    int (*end)(void *user, const struct gs_relation *relation, int64_t rows, int rc,
               struct gs_error *err);
};

/* Writes each relation that has rows. */
int gs_write_tables(struct gs_export_job *job, const struct gs_table_format *format, void *user,
                    struct gs_error *err);

#endif
