/* The ROCm tools give a free neither a size nor a device. This holds all allocations and frees
 * until the end, and then completes each free from the allocation before it. One thread at a time.
 */
#ifndef GS_IMPORT_ALLOCATIONS_H
#define GS_IMPORT_ALLOCATIONS_H

#include "import/emitter.h"

struct gs_allocation {
    int64_t row, origin, start, end, correlation;
    int64_t label; /* from gs_alloc_label */
    bool is_free;
    int64_t process, thread;
    int64_t device;         /* GS_NONE for host memory */
    int64_t address, bytes; /* what a free does not tell is GS_NONE or 0 */
    int64_t scratch_queue;  /* scratch has no address, but belongs to a queue; else GS_NONE */
};

struct gs_allocations {
    GS_VECTOR(struct gs_allocation) held; /* push them here, in any order */
};

/* Emits and frees what is held. GS_COL_VALUE gets the bytes then in use by the process, on that
 * device or on the host. A free with no allocation keeps a null size, and is remarked on. */
void gs_emit_allocations(struct gs_allocations *allocations, struct gs_emitter *emitter);

/* The sort for gs_alloc_label, by a ROCm tool's name for the operation: MEMORY_ALLOCATION_VMEM_FREE
 * and so on. */
const char *gs_allocation_sort(struct gs_slice operation);

#endif
