/* The import of one run's files. */
#ifndef GS_IMPORT_ROCPROF_CSV_RUN_H
#define GS_IMPORT_ROCPROF_CSV_RUN_H

#include "import/allocations.h"
#include "import/importer.h"
#include "import/rocpd/categories.h"
#include "import/rocprof_csv/owners.h"

struct rocprof_worker {
    GS_WORKER_ALIGNED struct rocprof_writer writer;
    struct gs_tuple_map processes; /* by GUID, pid and thread */
    struct gs_tuple_map devices;   /* by GUID, agent and whether it may be a CPU */
    /* The rest concerns one file. */
    struct gs_csv_faults faults;
    struct rocprof_record record; /* columns that the file lacks stay missing */
    int64_t guid, domain;         /* strings */
    struct gs_rocm_category category;
    int64_t last_dispatch[4], last_lane;
    int64_t unmodelled;
};

/* A kernel, as its counters need it. */
struct rocprof_dispatch {
    struct rocprof_record record;
    int64_t label, lane;
};

struct rocprof_counter_column {
    size_t column;
    int64_t label;
};

struct rocprof_run {
    struct gs_builder *builder;
    const struct gs_context *context;
    struct rocprof_worker *workers;
    struct rocprof_owners owners;
    size_t file_count;
    bool has_kernel_trace, has_counter_rows;
    int64_t rows_before[GS_KIND_COUNT]; /* in earlier files, so that row numbers are unique */

    pthread_mutex_t lock; /* of the next three */
    struct gs_allocations allocations;
    struct gs_tuple_set dispatch_keys;
    GS_VECTOR(struct rocprof_dispatch) dispatches; /* kept only if there are counter rows */

    /* The file that is being read. */
    size_t file;
    struct rocprof_columns columns;
    enum rocprof_value present[ROCPROF_VALUE_COUNT]; /* its values, other than times */
    size_t present_count;
    GS_VECTOR(struct rocprof_counter_column) counters;
};

/* An event's origin is its row's number times the count of files, plus its file's place. */
int rocprof_import_run(struct gs_source *source, struct gs_builder *builder,
                       const struct gs_context *context, struct gs_error *err);

/* A gs_csv_scan's `row`, whose user is the run. */
int rocprof_read_row(void *user, size_t worker_index, const struct gs_csv_row *row,
                     struct gs_error *err);

/* These take the worker's record, and return false when memory runs out. */
bool rocprof_keep_dispatch(struct rocprof_run *run, struct rocprof_worker *worker, int64_t label,
                           int64_t lane);
bool rocprof_read_counter_row(struct rocprof_run *run, struct rocprof_worker *worker,
                              const struct gs_csv_row *row, struct gs_slice kernel_name);
void rocprof_read_counter_columns(struct rocprof_run *run, struct rocprof_worker *worker,
                                  const struct gs_csv_row *row, int64_t lane);
/* Adds the kernels that counter rows told of, if the run has no kernel trace. */
void rocprof_add_counted_kernels(struct rocprof_run *run);

/* What a file's head shows it to be. The header lives in the arena. */
struct rocprof_columns rocprof_columns_of(const struct gs_source *source, struct gs_arena *arena,
                                          struct gs_csv_header *header);
/* What rocprofv3 adds to a run's name, such as "kernel_trace."; else the path's empty end. */
struct gs_slice rocprof_name_ending(const char *path);
/* The part of a file's name before that. */
struct gs_slice rocprof_run_name(const struct gs_source *source);

#endif
