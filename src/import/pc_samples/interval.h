/* How often rocprofv3 is asked to sample program counters. */
#ifndef GS_IMPORT_PC_SAMPLES_INTERVAL_H
#define GS_IMPORT_PC_SAMPLES_INTERVAL_H

#include "base/error.h"

#define GS_PC_INTERVAL_HELP "microseconds for host_trap (512), or cycles for stochastic (1048576)"

/* Checks the value of --pc-sampling-interval, and gives GS_NONE the method's default. */
int gs_choose_pc_interval(bool is_stochastic, int64_t *interval, struct gs_error *err);

#endif
