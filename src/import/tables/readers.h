/* The containers that an export's tables come in. */
#ifndef GS_IMPORT_TABLES_READERS_H
#define GS_IMPORT_TABLES_READERS_H

#include "import/source.h"
#include "import/tables/restorer.h"

struct gs_table_reading {
    struct gs_source *source;
    struct gs_builder *builder;
    struct gs_restorer *restorer;
    const struct gs_context *context;
    size_t id;
    struct gs_relation relation;
    enum gs_kind kind; /* that its faults concern; GS_KIND_COUNT for all */
};

/* An absent table has no rows. */
int gs_read_database_table(struct gs_table_reading *reading, struct gs_error *err);
int gs_read_csv_table(struct gs_table_reading *reading, struct gs_error *err);

/* Whether the folder has a CSV file of the table, plain or compressed. `path` has PATH_MAX bytes.
 */
bool gs_find_csv_table(const char *folder, const char *table, char *path);

#endif
