/* Reads any table or view through libsqlite3: slowly, on one thread, and only up to the first
 * damage. The connection must be open. */
#ifndef GS_CODEC_SQLITE_LIBRARY_H
#define GS_CODEC_SQLITE_LIBRARY_H

#include "codec/sqlite/connection.h"
#include "codec/sqlite/table.h"
#include "codec/sqlite/values.h"

int gs_sqlite_library_scan(struct gs_sqlite_connection *connection,
                           const struct gs_sqlite_table *table, const struct gs_context *context,
                           struct gs_scan *scan, struct gs_error *err);

int gs_sqlite_library_row(struct gs_sqlite_connection *connection,
                          const struct gs_sqlite_table *table, int64_t row_number,
                          struct gs_sqlite_cells *cells, struct gs_error *err);

#endif
