/* --output: one analysis kept as text, as CSV or as a database. */
#ifndef GS_KERNEL_OUTPUTS_STORE_H
#define GS_KERNEL_OUTPUTS_STORE_H

#include "base/staging.h"
#include "kernel/analysis.h"

extern const struct gs_flag gs_flag_store, gs_flag_store_format, gs_flag_store_name,
    gs_flag_store_force;

#define GS_STORE_FLAGS \
    &gs_flag_store, &gs_flag_store_format, &gs_flag_store_name, &gs_flag_store_force

enum {
    GS_STORE_FORMATS = 3
};

struct gs_stores {
    struct gs_staging files[GS_STORE_FORMATS]; /* `path` is NULL for one that was not asked for */
    struct gs_list paths;                      /* of texts; missing without any */
};

/* Fails if any file could not be written without losing another. It touches nothing. */
int gs_stores_plan(const struct gs_call *call, const struct gs_analyses *analyses,
                   struct gs_arena *arena, struct gs_stores *stores, struct gs_error *err);

/* For measured analyses, and a result that has its views. Those then only name the files. */
int gs_stores_write(const struct gs_call *call, struct gs_stores *stores,
                    const struct gs_analyses *analyses, struct gs_result *result,
                    struct gs_error *err);

#endif
