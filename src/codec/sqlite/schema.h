/* The file's tables and their columns.
 *
 * Where the pages can be read directly, so is the list of tables, and libsqlite3 is shown one
 * definition at a time, in an empty database. Opening then costs little however many tables there
 * are, and a damaged definition takes no other table with it. */
#ifndef GS_CODEC_SQLITE_SCHEMA_H
#define GS_CODEC_SQLITE_SCHEMA_H

#include "base/arena.h"
#include "base/vector.h"
#include "codec/sqlite/connection.h"
#include "codec/sqlite/table.h"

struct gs_sqlite_schema {
    struct gs_arena arena;
    GS_VECTOR(struct gs_sqlite_table) tables;
    uint64_t damaged_places; /* each may have cost tables */
    struct gs_sqlite_connection *connection;
    struct gs_sqlite_connection scratch;
};

/* Fills a zeroed schema. `connection` is opened only when it is needed. */
int gs_sqlite_schema_read(struct gs_sqlite_schema *schema, struct gs_sqlite_connection *connection,
                          struct gs_error *err);
void gs_sqlite_schema_free(struct gs_sqlite_schema *schema);

/* Finds a table and describes it. */
int gs_sqlite_schema_table(struct gs_sqlite_schema *schema, const char *name,
                           const struct gs_sqlite_table **out, struct gs_error *err);

#endif
