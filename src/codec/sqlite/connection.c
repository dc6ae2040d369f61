#include "codec/sqlite/connection.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"

/* A view can ask for any amount of work. A statement gets a fixed allowance of the library's steps,
 * and more for each byte of the file: several times what a scan with a few joins takes. */
enum {
    STEPS_PER_CHECK = 1000,
    FREE_STEPS = 20000000,
    STEPS_PER_BYTE = 20,
    FREE_VALUE_BYTES = 1 << 20,
};

struct file {
    sqlite3_file base;
    int fd;
    uint64_t size;
    bool has_log;
};

/* The library would take the zeros of a short read for data, so a cut-off page is corrupt. */
static int file_read(sqlite3_file *base, void *data, int size, sqlite3_int64 offset)
{
    ssize_t got = gs_file_read_at(((struct file *)base)->fd, data, (size_t)size, (uint64_t)offset);

    if (got < 0)
        return SQLITE_IOERR_READ;
    return got == size ? SQLITE_OK : SQLITE_CORRUPT;
}

static int file_write(sqlite3_file *base, const void *data, int size, sqlite3_int64 offset)
{
    (void)base, (void)data, (void)size, (void)offset;
    return SQLITE_READONLY;
}

static int file_truncate(sqlite3_file *base, sqlite3_int64 size)
{
    (void)base, (void)size;
    return SQLITE_READONLY;
}

static int file_size(sqlite3_file *base, sqlite3_int64 *size)
{
    *size = (sqlite3_int64)((struct file *)base)->size;
    return SQLITE_OK;
}

static int file_close(sqlite3_file *base)
{
    (void)base;
    return SQLITE_OK;
}

static int file_do_nothing(sqlite3_file *base, int how)
{
    (void)base, (void)how;
    return SQLITE_OK;
}

static int file_is_reserved(sqlite3_file *base, int *reserved)
{
    (void)base;
    *reserved = 0;
    return SQLITE_OK;
}

static int file_control(sqlite3_file *base, int operation, void *argument)
{
    (void)base, (void)operation, (void)argument;
    return SQLITE_NOTFOUND;
}

/* The library looks for no log beside an immutable file, whatever its header says. */
static int file_characteristics(sqlite3_file *base)
{
    return ((struct file *)base)->has_log ? 0 : SQLITE_IOCAP_IMMUTABLE;
}

static int vfs_open(sqlite3_vfs *vfs, const char *name, sqlite3_file *base, int flags,
                    int *granted_flags)
{
    static const sqlite3_io_methods methods = {
        .iVersion = 1,
        .xClose = file_close,
        .xRead = file_read,
        .xWrite = file_write,
        .xTruncate = file_truncate,
        .xSync = file_do_nothing,
        .xFileSize = file_size,
        .xLock = file_do_nothing,
        .xUnlock = file_do_nothing,
        .xCheckReservedLock = file_is_reserved,
        .xFileControl = file_control,
        .xDeviceCharacteristics = file_characteristics,
    };
    const struct gs_sqlite_source *source = ((struct gs_sqlite_connection *)vfs->pAppData)->source;
    struct file *file = (struct file *)base;

    (void)name;
    *file = (struct file){ .has_log = source->wal_fd >= 0 };
    if (flags & SQLITE_OPEN_MAIN_DB) {
        file->fd = source->fd;
        /* The library refuses all of a file that is shorter than its header says. */
        file->size = source->stamp.size + source->missing_bytes;
    } else if ((flags & SQLITE_OPEN_WAL) && file->has_log) {
        file->fd = source->wal_fd;
        file->size = source->wal_stamp.size;
    } else {
        return SQLITE_CANTOPEN;
    }
    base->pMethods = &methods;
    if (granted_flags)
        *granted_flags = SQLITE_OPEN_READONLY;
    return SQLITE_OK;
}

static int vfs_delete(sqlite3_vfs *vfs, const char *name, int sync)
{
    (void)vfs, (void)name, (void)sync;
    return SQLITE_READONLY;
}

static int vfs_access(sqlite3_vfs *vfs, const char *name, int flags, int *exists)
{
    const struct gs_sqlite_connection *connection = vfs->pAppData;

    (void)flags;
    *exists = connection->source->wal_fd >= 0 && gs_ends_with(name, "-wal");
    return SQLITE_OK;
}

static int vfs_full_path(sqlite3_vfs *vfs, const char *name, int capacity, char *path)
{
    (void)vfs;
    sqlite3_snprintf(capacity, path, "%s", name);
    return SQLITE_OK;
}

static int register_vfs(struct gs_sqlite_connection *connection)
{
    const sqlite3_vfs *system = sqlite3_vfs_find(NULL);

    if (!system)
        return SQLITE_NOMEM;
    (void)snprintf(connection->vfs_name, sizeof(connection->vfs_name), "gpuscope-%p",
                   (void *)connection);
    connection->vfs = (sqlite3_vfs){
        .iVersion = 1,
        .szOsFile = sizeof(struct file),
        .mxPathname = system->mxPathname,
        .zName = connection->vfs_name,
        .pAppData = connection,
        .xOpen = vfs_open,
        .xDelete = vfs_delete,
        .xAccess = vfs_access,
        .xFullPathname = vfs_full_path,
        .xRandomness = system->xRandomness,
        .xSleep = system->xSleep,
        .xCurrentTime = system->xCurrentTime,
    };
    return sqlite3_vfs_register(&connection->vfs, 0);
}

static bool is_cancelled(const struct gs_sqlite_connection *connection)
{
    return connection->cancelled && *connection->cancelled;
}

static int should_stop(void *user)
{
    struct gs_sqlite_connection *connection = user;

    if (connection->checks_left == 0 || is_cancelled(connection))
        return 1;
    connection->checks_left--;
    return 0;
}

static int authorise(void *user, int action, const char *first, const char *second,
                     const char *database, const char *view)
{
    (void)user, (void)first, (void)second, (void)database, (void)view;
    return action == SQLITE_RECURSIVE || action == SQLITE_ATTACH ? SQLITE_DENY : SQLITE_OK;
}

static uint64_t source_bytes(const struct gs_sqlite_source *source)
{
    return source->stamp.size + source->wal_stamp.size;
}

static int open_guarded(struct gs_sqlite_connection *connection, const char *name, int flags)
{
    int code = register_vfs(connection);

    if (code == SQLITE_OK)
        code = sqlite3_open_v2(name, &connection->handle, flags | SQLITE_OPEN_NOMUTEX,
                               connection->vfs_name);
    if (code != SQLITE_OK)
        return code;

    sqlite3 *handle = connection->handle;
    int64_t longest = FREE_VALUE_BYTES + 2 * (int64_t)source_bytes(connection->source);

    sqlite3_db_config(handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_limit(handle, SQLITE_LIMIT_LENGTH, (int)gs_min(longest, INT32_MAX));
    sqlite3_set_authorizer(handle, authorise, NULL);
    sqlite3_progress_handler(handle, STEPS_PER_CHECK, should_stop, connection);
    connection->checks_left = FREE_STEPS / STEPS_PER_CHECK;
    return sqlite3_exec(handle, "PRAGMA trusted_schema = OFF", NULL, NULL, NULL);
}

static int finish_connecting(struct gs_sqlite_connection *connection, int code,
                             struct gs_error *err)
{
    if (code == SQLITE_OK)
        return 0;
    gs_sqlite_fail_library(connection, code, "the schema", err);
    gs_sqlite_disconnect(connection);
    return -1;
}

int gs_sqlite_connect(struct gs_sqlite_connection *connection, struct gs_error *err)
{
    /* In exclusive mode the log's index lives in memory, and not in a -shm file. */
    static const char settings[] = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY;"
                                   "PRAGMA cell_size_check = ON";

    if (connection->handle)
        return 0;

    int code = open_guarded(connection, "source", SQLITE_OPEN_READONLY);

    if (code == SQLITE_OK) {
#ifdef SQLITE_DBCONFIG_WRITABLE_SCHEMA
        /* Nothing can be written; this lets the library pass over a damaged definition. */
        sqlite3_db_config(connection->handle, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, NULL);
#endif
        code = sqlite3_exec(connection->handle, settings, NULL, NULL, NULL);
    }
    return finish_connecting(connection, code, err);
}

int gs_sqlite_connect_scratch(struct gs_sqlite_connection *connection, struct gs_error *err)
{
    if (connection->handle)
        return 0;
    return finish_connecting(connection,
                             open_guarded(connection, ":memory:", SQLITE_OPEN_READWRITE), err);
}

void gs_sqlite_disconnect(struct gs_sqlite_connection *connection)
{
    sqlite3_close(connection->handle);
    if (connection->vfs.zName)
        sqlite3_vfs_unregister(&connection->vfs);
    *connection = (struct gs_sqlite_connection){ .source = connection->source };
}

int gs_sqlite_prepare(struct gs_sqlite_connection *connection, sqlite3_stmt **statement,
                      const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    char *sql = sqlite3_vmprintf(format, arguments);

    va_end(arguments);
    *statement = NULL;
    if (!sql)
        return SQLITE_NOMEM;
    connection->checks_left =
        (FREE_STEPS + STEPS_PER_BYTE * source_bytes(connection->source)) / STEPS_PER_CHECK;

    int code = sqlite3_prepare_v2(connection->handle, sql, -1, statement, NULL);

    sqlite3_free(sql);
    return code;
}

static const char *explain(const struct gs_sqlite_connection *connection, int code)
{
    if (code == SQLITE_AUTH)
        return "it is recursive, and might never end";
    if (code == SQLITE_INTERRUPT)
        return "it takes far more work than the file's size warrants";
    return connection->handle ? sqlite3_errmsg(connection->handle) : sqlite3_errstr(code);
}

int gs_sqlite_fail_library(const struct gs_sqlite_connection *connection, int code,
                           const char *what, struct gs_error *err)
{
    if (code == SQLITE_NOMEM)
        return gs_fail_memory(err);
    if (code == SQLITE_INTERRUPT && is_cancelled(connection))
        return gs_fail(err, "cancelled", "the work was cancelled");
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        return gs_sqlite_fail_corrupt(connection->source, explain(connection, code), err);
    gs_error_set(err, 0, "input.unreadable", "%s", explain(connection, code));
    gs_error_wrap(err, "cannot read %s in %s", what, connection->source->path);
    return gs_hint(err, "Export the trace again, or store the rows in an ordinary table.");
}
