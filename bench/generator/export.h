/* The tables of an Nsight Systems 2025.3 export, filled in the order that real ones have. */
#ifndef GS_BENCH_EXPORT_H
#define GS_BENCH_EXPORT_H

#include "base/vector.h"
#include "generator.h"

enum {
    PROCESS_COUNT = 2, /* each has one GPU, whose ordinal is the process's index */
    CONTEXT_ID = 1,
    DEFAULT_STREAM = 7,
    MAX_VALUES = 28,
};

enum table {
    TABLE_KERNEL,
    TABLE_MEMCPY,
    TABLE_MEMSET,
    TABLE_SYNC,
    TABLE_RUNTIME,
    TABLE_OSRT,
    TABLE_NVTX,
    TABLE_COUNT,
};

/* The values are in the order of the table's inserted columns (see export.c), the start first. */
struct row {
    int64_t values[MAX_VALUES]; /* GS_NONE is NULL */
    char text[48];              /* NVTX only; empty is NULL */
    int process;
    int64_t serial; /* set by export_add; breaks ties */
};

struct export_writer {
    sqlite3 *db;
    struct gs_error *err;
    bool failed; /* `err` is set, and later calls do nothing */
    int64_t next_string_id;
    int64_t next_serial;
    sqlite3_stmt *inserts[TABLE_COUNT];
    GS_VECTOR(struct row) pending[TABLE_COUNT];
};

void export_open(struct export_writer *writer, sqlite3 *db, struct gs_error *err);
/* Adds the text to StringIds and returns its id. */
int64_t export_string(struct export_writer *writer, const char *text);
void export_add(struct export_writer *writer, enum table table, const struct row *row);
/* Writes the rows that start before `ns`. No row added later may start before it. */
void export_flush(struct export_writer *writer, int64_t ns);
/* Writes the rest and frees the writer. */
int export_close(struct export_writer *writer);

static inline int64_t process_id(int process)
{
    return 412870 + process;
}

static inline int64_t global_pid(int process)
{
    return INT64_C(1) << 48 | process_id(process) << 24;
}

/* Of the process's main thread. */
static inline int64_t global_tid(int process)
{
    return global_pid(process) | process_id(process);
}

#endif
