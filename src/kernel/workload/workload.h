/* A counter workload: what several replays of a program counted on an AMD GPU, joined into one
 * column of values for each counter, with an item for each dispatch. */
#ifndef GS_KERNEL_WORKLOAD_WORKLOAD_H
#define GS_KERNEL_WORKLOAD_WORKLOAD_H

#include "base/context.h"
#include "base/string_set.h"
#include "result/result.h"

/* What the source does not tell is GS_NONE. */
struct gs_dispatch {
    size_t kernel;            /* in the workload's `kernels` */
    int64_t id, gpu;          /* as upstream's report numbers them */
    int64_t start_ns, end_ns; /* rounded; a join of long-layout passes starts each at 0 */
    double duration_ns;       /* NAN if unknown; a mean or median of passes can be fractional */
    int64_t grid_size, workgroup_size; /* in work-items */
    int64_t lds_bytes, scratch_bytes, vgprs, accum_vgprs, sgprs;
};

struct gs_counter {
    const char *name;     /* such as "TCC_HIT[5]" */
    const double *values; /* one for each dispatch; NAN where the cell is empty */
    size_t present;       /* how many are not NAN; 0 for a column that is all empty */
    bool has_old_name;    /* the file calls it as release 1 did, such as "grd": 3.3 misses it */
};

/* The counters of the joined passes, or of one level pass. Beside the hardware's counters it has
 * the launch columns under their present names (Grid_Size, Arch_VGPR, ...). Start_Timestamp is 0
 * and End_Timestamp the duration, so that their difference is exact. */
struct gs_counter_table {
    const char *name;           /* "pmc_perf", or a level such as "SQ_INST_LEVEL_LDS" */
    struct gs_string_set names; /* of `counters`, by gs_counter_key */
    GS_VECTOR(struct gs_counter) counters;
};

enum {
    GS_COUNTER_KEY_BYTES = 128
};

/* What a counter is looked up by: its name in capitals, with underscores for spaces and hyphens. */
struct gs_slice gs_counter_key(struct gs_slice name, char key[GS_COUNTER_KEY_BYTES]);

/* A column of sysinfo.csv, under the name that release 3.3 gives it. */
struct gs_system_fact {
    const char *name;
    const char *text; /* "" if empty */
    double number;    /* NAN if the text is no number */
};

/* A column of roofline.csv, in GB/s, GFLOP/s or GIOP/s. */
struct gs_measured_ceiling {
    const char *name; /* such as "HBMBw" or "MFMAF16Flops" */
    double mean;      /* NAN where the file has 0 or nothing */
};

struct gs_workload {
    struct gs_arena arena;       /* owns what is not in a vector or in `blocks` */
    const char *path;            /* as given */
    const char *folder;          /* where its files are */
    const char *name, *sub_name; /* the last two parts of the folder's path */
    const char *layout;          /* "wide", "long" or "rocpd" */
    size_t pass_count;           /* the files that were joined */

    const char *arch;        /* such as "gfx942"; NULL if the source does not tell */
    const char *system_file; /* where the facts are from, for errors; NULL without one */
    int64_t system_line;
    GS_VECTOR(struct gs_system_fact) facts;

    GS_VECTOR(struct gs_system_fact) settings; /* the plain ones of profiling_config.yaml */

    const char *ceilings_file;                      /* NULL without one */
    GS_VECTOR(struct gs_measured_ceiling) ceilings; /* of the file's first device */

    GS_VECTOR(const char *) kernels;           /* exact names, in order of first dispatch */
    GS_VECTOR(struct gs_dispatch) dispatches;  /* at least one */
    GS_VECTOR(struct gs_counter_table) tables; /* the joined passes, then each level file */

    const struct gs_stored *stored; /* in place of counters, from an analysis database */

    GS_VECTOR(struct gs_quality) quality; /* what was dropped or guessed, and where passes differ */
    GS_VECTOR(void *) blocks;             /* the memory of the values */
};

struct gs_workload_request {
    /* A workload folder, a folder above exactly one, rocprofv3's output folder, or one file. */
    const char *path;
    const char *corrections;   /* "key:value,..." in place of system facts; may be NULL */
    const char *ceilings_path; /* in place of the workload's roofline.csv; may be NULL */
    bool joins_by_name;        /* passes are matched without the grid size */
};

int gs_workload_open(const struct gs_workload_request *request, const struct gs_context *context,
                     struct gs_workload **out, struct gs_error *err);
void gs_workload_free(struct gs_workload *workload);

/* NULL if it was not collected. `level` is a metric's coll_level; NULL or "pmc_perf" is the joined
 * table. Whatever the layout, a level's accumulator is both SQ_ACCUM_PREV_HIRES at that level and
 * LEVEL_ACCUM in the joined table. */
const struct gs_counter *gs_workload_counter(const struct gs_workload *workload, const char *level,
                                             const char *name);

/* NULL if there is no such fact. */
const struct gs_system_fact *gs_workload_fact(const struct gs_workload *workload, const char *name);
/* The value of `$name`: a system fact, or a ceiling as in "HBMBw_empirical_peak". NAN if unknown.
 * A clock that the source gives as 0 stays 0. */
double gs_workload_number(const struct gs_workload *workload, const char *name);

/* Replaces the ceilings by those of a roofline.csv. `path` must outlive the workload. */
int gs_workload_read_ceilings(struct gs_workload *workload, const char *path, struct gs_error *err);

/* Keeps the workload until the result is freed, and adds its quality to the result's. On failure
 * it is freed at once. */
int gs_workload_hand_over(struct gs_workload *workload, struct gs_result *result,
                          struct gs_error *err);

#endif
