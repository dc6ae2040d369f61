/* Finds the rows of a table that may meet some conditions, a block at a time. It may give too many,
 * since SQLite tests each row again, but never too few. */
#ifndef GS_QUERY_SQL_SCAN_H
#define GS_QUERY_SQL_SCAN_H

#include "query/sql/database.h"
#include "query/sql/lookup.h"

struct gs_sql_table {
    sqlite3_vtab base;
    struct gs_sql *sql;
    size_t id;
    struct gs_relation relation;
    int start_column, end_column, kind_column; /* -1 if it has none */
    GS_VECTOR(struct gs_lookup) lookups;
};

struct gs_sql_conditions {
    uint64_t relations; /* a bit for each id */
    uint64_t bounded;   /* the integer columns that have a `least` and a `most` */
    uint64_t equal;     /* the columns whose wanted values are in `hash` */
    uint64_t hash;
    int64_t least[GS_MOST_RELATION_COLUMNS], most[GS_MOST_RELATION_COLUMNS];
};

struct gs_sql_scan {
    struct gs_sql_table *table;
    struct gs_sql_conditions conditions; /* relations leave it as they are begun */
    struct gs_relation_rows rows;        /* a count of 0 is the end */
    size_t next_block, block_count;
    struct gs_candidates candidates; /* NULL without an index */
    uint64_t work;
    uint16_t indexes[GS_BLOCK_ROWS];
};

/* These fail with the error in the table's `sql`. Set `table` and `conditions` first. */
int gs_sql_scan_begin(struct gs_sql_scan *scan);
int gs_sql_scan_next(struct gs_sql_scan *scan);
/* Makes these columns readable through `rows`. */
int gs_sql_scan_need(struct gs_sql_scan *scan, uint64_t columns);

/* conditions.c: which of SQLite's constraints a scan will heed, and then their values. */
int gs_sql_plan(sqlite3_vtab *base, sqlite3_index_info *info);
void gs_sql_read_conditions(const struct gs_sql_table *table, const char *plan, int count,
                            sqlite3_value **values, struct gs_sql_conditions *conditions);

#endif
