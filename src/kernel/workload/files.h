/* Finds the files of a workload, whichever release laid them out. */
#ifndef GS_KERNEL_WORKLOAD_FILES_H
#define GS_KERNEL_WORKLOAD_FILES_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

struct workload_file {
    const char *path;
    const char *level;  /* from its name, or NULL */
    const char *agents; /* rocprofv3's agent_info.csv beside it, or NULL */
    bool is_database;
};

/* What is absent is NULL. */
struct workload_files {
    const char *folder;
    const char *joined; /* pmc_perf.csv; of the passes, only the levels are then listed */
    const char *sysinfo, *timestamps, *roofline, *settings;
    GS_VECTOR(struct workload_file) passes;
    bool is_bare; /* the passes are rocprofv3's own output */
};

/* Fails unless there are counters. `passes` needs freeing either way. */
int workload_find_files(const char *path, struct gs_arena *arena, struct workload_files *files,
                        struct gs_error *err);

#endif
