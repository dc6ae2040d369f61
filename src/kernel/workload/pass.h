/* One file of counters, before it is joined with the others. */
#ifndef GS_KERNEL_WORKLOAD_PASS_H
#define GS_KERNEL_WORKLOAD_PASS_H

#include <pthread.h>

#include "kernel/workload/workload.h"

#define WORKLOAD_NO_ROW SIZE_MAX
#define WORKLOAD_JOINED "pmc_perf"
#define WORKLOAD_ACCUMULATOR "SQ_ACCUM_PREV_HIRES"

enum workload_property {
    WORKLOAD_GRID,
    WORKLOAD_WORKGROUP,
    WORKLOAD_LDS,
    WORKLOAD_SCRATCH,
    WORKLOAD_VGPRS,
    WORKLOAD_ACCUM_VGPRS,
    WORKLOAD_SGPRS,
    WORKLOAD_PROPERTY_COUNT,
};

/* As counters, they go by these names. */
extern const char *const workload_property_names[WORKLOAD_PROPERTY_COUNT];

struct workload_row {
    int64_t kernel; /* in the reader's `kernels`; GS_NONE for a line that was left out */
    int64_t id, gpu, process;
    int64_t properties[WORKLOAD_PROPERTY_COUNT];
    int64_t start_ns;
    double duration_ns;
    size_t weight; /* the values it has in a long file */
};

struct workload_column {
    const char *name;
    double *values;
};

/* A zeroed pass is empty. */
struct workload_pass {
    const char *path;
    const char *level; /* whose accumulator it holds, or NULL */
    bool is_long;
    bool may_have_gaps; /* some value may be NAN */
    unsigned old_names; /* a bit for each property that has its name of release 1 */
    GS_VECTOR(struct workload_row) rows;
    struct gs_string_set keys; /* numbered as `columns` */
    GS_VECTOR(struct workload_column) columns;
    GS_VECTOR(void *) blocks;
};

typedef GS_VECTOR(struct workload_pass) workload_passes;

struct workload_reader {
    struct gs_workload *workload;
    const struct gs_workload_request *request;
    const struct gs_context *context;
    struct gs_string_set kernels;
    pthread_mutex_t lock; /* of `kernels` */
};

/* From any thread. -1 when memory runs out. */
int64_t workload_kernel_number(struct workload_reader *reader, struct gs_slice name);

/* Adds to the workload's quality. */
void workload_note(struct workload_reader *reader, const char *severity, const char *code,
                   int64_t count, const char *format, ...) GS_PRINTF(5, 6);

/* The number of the column, which has no values yet if it is new. -1 when memory runs out. */
int64_t workload_add_column(struct workload_reader *reader, struct workload_pass *pass,
                            struct gs_slice name);
/* Values that the pass owns, not yet set. NULL when memory runs out. */
double *workload_new_values(struct workload_pass *pass, size_t columns, size_t rows);
/* Gives every column new room for that many rows. False when memory runs out. */
bool workload_make_room(struct workload_pass *pass, size_t rows);
void workload_fill_with_nan(double *values, size_t count);

/* Makes row i what row map[i] was; WORKLOAD_NO_ROW gives an empty row. */
bool workload_rearrange(struct workload_pass *pass, const size_t *map, size_t count);
/* Appends to the first pass the rows of the others, which have the same counters. */
bool workload_concatenate(struct workload_pass *const *parts, size_t count);
void workload_pass_free(struct workload_pass *pass);

struct workload_timing {
    double duration_ns;
    size_t weight;
};

/* The median duration, each counting `weight` times; NAN if none is known. It sorts them. */
double workload_median(struct workload_timing *timings, size_t count);

/* Each appends the file's passes. The dispatches of a file that `holds_all_passes` are told apart
 * without their process. */
int workload_read_csv(struct workload_reader *reader, const char *path, bool holds_all_passes,
                      workload_passes *passes, struct gs_error *err);
int workload_read_rocpd(struct workload_reader *reader, const char *path, workload_passes *passes,
                        struct gs_error *err);

#endif
