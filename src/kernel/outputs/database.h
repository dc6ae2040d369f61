/* The analysis database, in rocprof-compute's schema 1.3.0. docs/analysis-database.md lists it. */
#ifndef GS_KERNEL_OUTPUTS_DATABASE_H
#define GS_KERNEL_OUTPUTS_DATABASE_H

#include "base/staging.h"
#include "kernel/analysis.h"

/* Makes the file at `staging->draft`, from measured analyses and their result's quality. */
int gs_write_analysis_database(const struct gs_analyses *analyses, struct gs_result *result,
                               const struct gs_context *context, const struct gs_staging *staging,
                               struct gs_error *err);

#endif
