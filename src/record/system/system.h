/* The back end for OpenCL, MPI, NCCL and RCCL, OpenMP, lock waits and allocations. */
#ifndef GS_RECORD_SYSTEM_SYSTEM_H
#define GS_RECORD_SYSTEM_SYSTEM_H

#include "record/backend.h"

extern const struct gs_backend gs_system_backend;

/* checks.c */
bool gs_examine_system(gs_checks *checks, struct gs_arena *arena);

/* regions.c: names the OpenMP regions that the injected libraries ask about. */
struct gs_region_namer;

struct gs_region_namer *gs_region_namer_new(struct gs_recorder *recorder);
void gs_name_region(struct gs_region_namer *namer, const struct gs_recorded_process *process,
                    const struct gs_rec_head *record);
void gs_region_namer_free(struct gs_region_namer *namer);

#endif
