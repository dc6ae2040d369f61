/* Holds the SQLite reader to plain SELECT statements, a row's values being reduced to a hash. */
#ifndef GS_TESTS_SQLITE_ORACLE_H
#define GS_TESTS_SQLITE_ORACLE_H

#include <sqlite3.h>

#include "base/buffer.h"
#include "base/vector.h"
#include "codec/database.h"

/* A database being written, in a folder of its own. */
struct oracle_file {
    char *folder;
    char *path;
    char *copy_path; /* for a changed copy */
    sqlite3 *writer;
};

struct oracle_query {
    const char *table;
    const struct gs_scan_column *columns;
    size_t column_count;
    bool by_position; /* the table has no rowid */
};

struct oracle_row {
    int64_t number;
    uint64_t hash;
};

struct oracle_rows {
    GS_VECTOR(struct oracle_row) list; /* by number */
    struct gs_scan_losses losses;
    size_t pieces;
};

struct oracle_file oracle_create(void);
void oracle_remove(struct oracle_file *file);
/* These take sqlite3_mprintf formats. The second gives the first value of the first row. */
void oracle_run(sqlite3 *sql, const char *format, ...);
int64_t oracle_integer(sqlite3 *sql, const char *format, ...);

struct gs_buffer oracle_read_file(const char *path);
void oracle_write_file(const char *path, const void *data, size_t size);

struct gs_database *oracle_open(const char *path);
struct oracle_rows oracle_select(sqlite3 *sql, const struct oracle_query *query);
int oracle_try_scan(struct gs_database *db, const struct oracle_query *query, size_t threads,
                    struct oracle_rows *rows, struct gs_error *err);
struct oracle_rows oracle_scan(struct gs_database *db, const struct oracle_query *query,
                               size_t threads);

/* Asserts that a scan gives what SELECT does, and returns the number of rows. */
size_t oracle_check_scan(sqlite3 *sql, struct gs_database *db, const struct oracle_query *query,
                         size_t threads);
/* The same for the cells of one row, which need not exist. */
void oracle_check_row(sqlite3 *sql, struct gs_database *db, const struct oracle_query *query,
                      int64_t number);

#endif
