/* The import of a results.db. */
#ifndef GS_IMPORT_ROCPROF_DB_READER_H
#define GS_IMPORT_ROCPROF_DB_READER_H

#include <pthread.h>

#include "codec/database.h"
#include "import/rocprof_csv/events.h"

/* In reading order. An event's origin is its rowid times their count, plus its table. */
enum table {
    HIP,
    HSA,
    KFD,
    ROCTX,
    COPY,
    OPS,
    KERN,
    EARLY_KERN,
    TABLE_COUNT
};

/* Every table is read with these columns; those that it lacks are missing. */
enum column {
    BEGIN,
    END,
    PID,
    TID,
    INDEX,
    QUEUE,
    STREAM,
    DEVICE,
    NAME,
    ARGS,
    LANE,
    GRID,
    WORKGROUP,
    LDS,
    VGPRS,
    ACCUM_VGPRS,
    FIRST_COUNTER,
    COUNTERS_AT_ONCE = GS_SCAN_MAX_COLUMNS - FIRST_COUNTER
};

struct worker {
    GS_WORKER_ALIGNED struct rocprof_writer writer;
    int64_t pid, process; /* the last that was met */
    int64_t last_row, barriers;
};

struct reader {
    struct gs_database *db;
    struct gs_builder *builder;
    const struct gs_context *context;
    struct worker *workers;
    pthread_mutex_t lock;
    struct gs_tuple_map sizes; /* of HIP's copies and fills, by process and index */
    int64_t calls_before;
    unsigned kinds; /* of the events so far */

    /* The scan under way. */
    enum table table;
    bool has_pids, has_devices, adds_kernels;
    int64_t counter_labels[COUNTERS_AT_ONCE];
    size_t first_counter, counter_count, all_counters;
};

/* A gs_scan's `batch`, whose user is the reader. */
int rocprof_db_read_batch(void *user, size_t worker_index, const struct gs_batch *batch,
                          struct gs_error *err);

#endif
