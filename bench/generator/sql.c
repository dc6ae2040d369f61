#include <stdarg.h>

#include "generator.h"

int run_sql(sqlite3 *db, struct gs_error *err, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (!sql)
        return gs_fail_memory(err);

    int status = sqlite3_exec(db, sql, NULL, NULL, NULL);

    sqlite3_free(sql);
    return status == SQLITE_OK ? 0 : fail_sql(db, err);
}

int prepare_sql(sqlite3 *db, sqlite3_stmt **statement, struct gs_error *err, const char *format,
                ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (!sql)
        return gs_fail_memory(err);

    int status = sqlite3_prepare_v2(db, sql, -1, statement, NULL);

    sqlite3_free(sql);
    return status == SQLITE_OK ? 0 : fail_sql(db, err);
}
