/* The rows of a statement, kept until they are printed. */
#ifndef GS_QUERY_SQL_ANSWER_H
#define GS_QUERY_SQL_ANSWER_H

#include "query/sql/database.h"

struct gs_sql_answer {
    int64_t total;          /* rows before the limit */
    struct gs_list columns; /* their names, made distinct from each other and from "key" */
    struct gs_list rows;
    struct gs_shape row_shape, keyless_shape;
};

/* Runs the statement and keeps its first `limit` rows. They live as long as the result. */
int gs_sql_collect(struct gs_sql *sql, sqlite3_stmt *statement, size_t limit,
                   struct gs_sql_answer *answer);

#endif
