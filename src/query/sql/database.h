/* A database in memory whose tables are the trace's relations. */
#ifndef GS_QUERY_SQL_DATABASE_H
#define GS_QUERY_SQL_DATABASE_H

#include <sqlite3.h>

#include "export/relations.h"
#include "query/common/query.h"

enum {
    GS_SQL_EVENTS = GS_FIRST_EXPORT_RELATION, /* follows the ids of the trace's relations */
    GS_SQL_TABLE_COUNT,
};

/* Set `query` and `err` in a zeroed one. It must not move once open. */
struct gs_sql {
    struct gs_query *query;
    struct gs_error *err;
    sqlite3 *db;
    bool failed;    /* a callback has set `err` */
    bool is_random; /* a second run may give other rows */
    unsigned kinds_read;
    unsigned kinds_named; /* read through their own tables */
};

static inline struct gs_relation gs_sql_relation(size_t table)
{
    return table == GS_SQL_EVENTS ? gs_relation_of_kinds(GS_NAMED_KINDS) : gs_relation_of(table);
}

/* It needs gs_sql_close either way. */
int gs_sql_open(struct gs_sql *sql);
void gs_sql_close(struct gs_sql *sql);
/* Accepts only one statement, and only one that reads. Finalize it either way. */
int gs_sql_prepare(struct gs_sql *sql, const char *text, sqlite3_stmt **statement);

/* errors.c: these describe a failure in `sql->err`, and return -1. */
int gs_sql_fail(struct gs_sql *sql, int code);
int gs_sql_refuse(struct gs_sql *sql);

/* tables.c, percentile.c and regexp.c: these return SQLite's codes. */
int gs_sql_add_tables(struct gs_sql *sql);
int gs_sql_add_percentile(sqlite3 *db);
int gs_sql_add_regexp(sqlite3 *db);

#endif
