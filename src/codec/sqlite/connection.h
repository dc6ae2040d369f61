/* libsqlite3, set up for a file that nobody vouches for. It sees the source through a file system
 * of our own that has no way to write, create or lock anything. */
#ifndef GS_CODEC_SQLITE_CONNECTION_H
#define GS_CODEC_SQLITE_CONNECTION_H

#include <sqlite3.h>

#include "base/context.h"
#include "codec/sqlite/source.h"

/* Set `source` in a zeroed one. It must not move once it is open. */
struct gs_sqlite_connection {
    const struct gs_sqlite_source *source;
    sqlite3 *handle;
    sqlite3_vfs vfs;
    char vfs_name[48];
    uint64_t checks_left;         /* of the work that one statement may do */
    const atomic_bool *cancelled; /* optional */
};

/* These do nothing if the connection is open. The second makes an empty database in memory. */
int gs_sqlite_connect(struct gs_sqlite_connection *connection, struct gs_error *err);
int gs_sqlite_connect_scratch(struct gs_sqlite_connection *connection, struct gs_error *err);
void gs_sqlite_disconnect(struct gs_sqlite_connection *connection);

/* Prepares the first statement of an sqlite3_mprintf format, and returns the library's code. */
int gs_sqlite_prepare(struct gs_sqlite_connection *connection, sqlite3_stmt **statement,
                      const char *format, ...);

/* Describes the failure of the last call, which was reading `what`, and returns -1. */
int gs_sqlite_fail_library(const struct gs_sqlite_connection *connection, int code,
                           const char *what, struct gs_error *err);

#endif
