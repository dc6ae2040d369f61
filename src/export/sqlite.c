/* One SQLite file, with a table for each relation. */
#include <errno.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include "base/staging.h"
#include "export/tables.h"

struct database {
    struct gs_export_job *job;
    sqlite3 *connection;
    sqlite3_stmt *insert;
    int64_t size; /* when the last table ended */
};

static int fail(const struct database *database, struct gs_error *err)
{
    int code = sqlite3_errcode(database->connection), number = 0;

    if (code == SQLITE_NOMEM)
        return gs_fail_memory(err);
    sqlite3_file_control(database->connection, "main", SQLITE_FCNTL_LAST_ERRNO, &number);
    gs_error_set_unwritten(err, code == SQLITE_FULL ? ENOSPC : number, database->job->path);
    snprintf(err->cause, sizeof(err->cause), "%s", sqlite3_errmsg(database->connection));
    return -1;
}

static int execute(const struct database *database, const char *sql, struct gs_error *err)
{
    if (!sql)
        return gs_fail_memory(err);
    return sqlite3_exec(database->connection, sql, NULL, NULL, NULL) ? fail(database, err) : 0;
}

static int begin(void *user, const struct gs_relation *relation, struct gs_error *err)
{
    struct database *database = user;
    struct gs_buffer create = { 0 }, insert = { 0 };

    gs_buffer_printf(&create, "BEGIN; CREATE TABLE \"%s\" (", relation->name);
    gs_buffer_printf(&insert, "INSERT INTO \"%s\" VALUES (", relation->name);
    for (size_t i = 0; i < relation->column_count; i++) {
        const struct gs_relation_column *column = relation->columns[i];
        const char *after = i + 1 < relation->column_count ? "," : ")";

        gs_buffer_printf(&create, "\n  \"%s\" %s%s", column->name,
                         gs_relation_type_names[column->type], after);
        gs_buffer_printf(&insert, "?%s", after);
    }

    const char *inserting = gs_buffer_finish(&insert, database->job->arena);

    if (execute(database, gs_buffer_finish(&create, database->job->arena), err))
        return -1;
    if (!inserting)
        return gs_fail_memory(err);
    return sqlite3_prepare_v2(database->connection, inserting, -1, &database->insert, NULL)
               ? fail(database, err)
               : 0;
}

static int bind_value(sqlite3_stmt *insert, const struct gs_relation *relation,
                      const struct gs_table_batch *batch, size_t column, size_t row)
{
    int slot = (int)column + 1;

    if (relation->columns[column]->type == GS_RELATION_TEXT) {
        struct gs_slice text = batch->columns[column].texts[row];

        return sqlite3_bind_text64(insert, slot, text.data, text.size, SQLITE_STATIC, SQLITE_UTF8);
    }
    if (relation->columns[column]->type == GS_RELATION_REAL) /* SQLite stores NAN as null */
        return sqlite3_bind_double(insert, slot, batch->columns[column].reals[row]);

    int64_t value = batch->columns[column].integers[row];

    return value == GS_NONE ? sqlite3_bind_null(insert, slot)
                            : sqlite3_bind_int64(insert, slot, value);
}

static int add(void *user, const struct gs_relation *relation, const struct gs_table_batch *batch,
               struct gs_error *err)
{
    const struct database *database = user;

    for (size_t row = 0; row < batch->count; row++) {
        for (size_t column = 0; column < relation->column_count; column++) {
            if (bind_value(database->insert, relation, batch, column, row))
                return fail(database, err);
        }
        if (sqlite3_step(database->insert) != SQLITE_DONE || sqlite3_reset(database->insert))
            return fail(database, err);
    }
    return 0;
}

static int end(void *user, const struct gs_relation *relation, int64_t rows, int rc,
               struct gs_error *err)
{
    struct database *database = user;
    struct gs_export_job *job = database->job;
    struct stat status;

    sqlite3_finalize(database->insert);
    if (rc || execute(database, "COMMIT", err))
        return -1;
    if (stat(job->draft, &status) != 0)
        return gs_fail_unwritten(err, errno, job->path);

    struct gs_written written = { NULL, relation->name, rows, status.st_size - database->size };

    database->size = status.st_size;
    return gs_vector_push(&job->written, written) ? 0 : gs_fail_memory(err);
}

int gs_export_sqlite(struct gs_export_job *job, struct gs_error *err)
{
    static const struct gs_table_format format = { begin, add, end };
    /* Nobody else sees the draft, and one that fails is thrown away: no locks and no journal. */
    const char *settings = gs_arena_printf(
        job->arena, "PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA application_id=%d",
        GS_EXPORT_APPLICATION_ID);
    struct database database = { job };
    int rc = sqlite3_open_v2(job->draft, &database.connection,
                             SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                             "unix-none")
                 ? fail(&database, err)
                 : execute(&database, settings, err);

    if (!rc)
        rc = gs_write_tables(job, &format, &database, err);
    sqlite3_close(database.connection);
    return rc;
}
