/* What Nsight Compute measured, from a .ncu-rep file or any of its CSV pages. Metrics have the
 * names and the base units of the report, whatever the page called them. Command lines,
 * environments, hosts and paths are never read. */
#ifndef GS_KERNEL_NCU_REPORT_H
#define GS_KERNEL_NCU_REPORT_H

#include "base/context.h"
#include "base/string_set.h"
#include "result/result.h"

#define GS_NCU_DURATION "gpu__time_duration.sum"
#define GS_NCU_COMPUTE "sm__throughput.avg.pct_of_peak_sustained_elapsed"
#define GS_NCU_MEMORY "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"
#define GS_NCU_OCCUPANCY "sm__warps_active.avg.pct_of_peak_sustained_active"
/* The reason follows, and in a second metric then GS_NCU_NOT_ISSUED. */
#define GS_NCU_STALL_SAMPLES "smsp__pcsamp_warps_issue_stalled_"
#define GS_NCU_NOT_ISSUED "_not_issued"

/* A metric's value at one instruction. */
struct gs_ncu_instance {
    int64_t address;
    double value;
};

struct gs_ncu_metric {
    const char *name;
    const char *unit; /* NULL if it has none, or none is known */
    const char *text; /* NULL unless the value is text */
    double number;    /* NAN unless the value is a number */
    const struct gs_ncu_instance *instances;
    uint32_t instance_count;
    bool is_integer;
};

/* One finding of Nsight Compute's own rules. */
struct gs_ncu_rule {
    const char *id, *section, *type, *text;
    double speedup_pct;
};

/* What the source does not tell is NULL or GS_NONE. */
struct gs_ncu_launch {
    const char *name; /* demangled where possible; never NULL */
    const char *mangled, *function;
    int64_t grid[3], block[3];
    int64_t process, context, stream, device;
    int64_t entry;                           /* the address of the kernel's first instruction */
    int64_t capability;                      /* 89 for compute capability 8.9 */
    struct gs_slice binary;                  /* has only its size unless the detail was asked for */
    GS_VECTOR(struct gs_ncu_metric) metrics; /* by name */
    GS_VECTOR(struct gs_ncu_rule) rules;
    GS_VECTOR(const char *) nvtx_ranges;
};

struct gs_ncu_version {
    const char *provider, *version;
};

typedef GS_VECTOR(struct gs_ncu_launch) gs_ncu_launches;

struct gs_ncu_report {
    const char *path;
    const char *kind; /* "ncu-rep" or "ncu-csv" */
    gs_ncu_launches launches;
    gs_ncu_launches ranges, graphs; /* measured whole, in place of their kernels */
    GS_VECTOR(struct gs_ncu_version) versions;
    GS_VECTOR(struct gs_quality) quality; /* each "warn" is damage */

    struct gs_arena arena;
    struct gs_string_set texts;
    GS_VECTOR(const char *) copies; /* beside the texts */
};

/* Whose values by instruction and GPU binary to keep: a launch's number, or one of these. */
#define GS_NCU_NO_DETAIL GS_NONE
#define GS_NCU_ALL_DETAIL INT64_MAX

/* From the first bytes of a file. */
bool gs_is_ncu_file(const char *path);

int gs_ncu_open(const char *path, int64_t detail, const struct gs_context *context,
                struct gs_ncu_report **out, struct gs_error *err);
void gs_ncu_free(struct gs_ncu_report *report);

/* NULL if the launch lacks it. */
const struct gs_ncu_metric *gs_ncu_metric(const struct gs_ncu_launch *launch, const char *name);
/* NAN if the launch lacks it. */
double gs_ncu_number(const struct gs_ncu_launch *launch, const char *name);
/* Such as "sm_90"; NULL if unknown. */
const char *gs_ncu_architecture(const struct gs_ncu_launch *launch, struct gs_arena *arena);
/* GS_NONE unless the number is whole, not negative, and exact in a double. */
int64_t gs_ncu_count(double number);

#endif
