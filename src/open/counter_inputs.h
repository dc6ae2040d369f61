/* The inputs of the kernel verbs hold no timeline. The passes of a workload replay one program, so
 * as a trace they would count each kernel many times. */
#ifndef GS_OPEN_COUNTER_INPUTS_H
#define GS_OPEN_COUNTER_INPUTS_H

#include "base/error.h"

#define GS_WORKLOAD_KIND "counters"
#define GS_ANALYSIS_DATABASE_KIND "analysis-db"

bool gs_is_analysis_database(const char *path);
/* One of the two kinds, or NULL. */
const char *gs_counter_input_kind(const char *path);
/* Fails for either kind, naming the command that reads it. */
int gs_refuse_counter_input(const char *path, struct gs_error *err);

#endif
