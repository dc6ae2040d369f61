/* What the machine has of NVIDIA's software. Texts go in the arena. */
#ifndef GS_RECORD_CUDA_TOOLKIT_H
#define GS_RECORD_CUDA_TOOLKIT_H

#include "base/arena.h"

#define CUDA_CUPTI_VARIABLE "GPUSCOPE_CUPTI"

/* Such as "580.65.06", or "" where it is not told. NULL without a driver. */
const char *cuda_driver_release(struct gs_arena *arena);
/* Whether the driver keeps the GPU's counters from this process. */
bool cuda_counters_are_denied(void);

/* The copies of libcupti, best first, each followed by a colon. The Python environment of the
 * program, which may be NULL, comes before any toolkit. */
const char *cuda_list_cupti(const char *program, struct gs_arena *arena);
/* NULL if there is none. */
const char *cuda_find_disassembler(const char *program, struct gs_arena *arena);

#endif
