/* Reads an ordinary rowid table straight from the file's pages. */
#ifndef GS_CODEC_SQLITE_DIRECT_H
#define GS_CODEC_SQLITE_DIRECT_H

#include "codec/sqlite/source.h"
#include "codec/sqlite/table.h"
#include "codec/sqlite/values.h"

int gs_sqlite_direct_scan(const struct gs_sqlite_source *source,
                          const struct gs_sqlite_table *table, const struct gs_context *context,
                          struct gs_scan *scan, struct gs_error *err);

int gs_sqlite_direct_row(const struct gs_sqlite_source *source, const struct gs_sqlite_table *table,
                         int64_t rowid, struct gs_sqlite_cells *cells, struct gs_error *err);

#endif
