/* The ranges of the domain "OpenMP", which are the same for every runtime. Call these outside
 * gsc_enter. */
#ifndef GS_CAPTURE_OMP_RANGES_H
#define GS_CAPTURE_OMP_RANGES_H

#include "core/capture.h"

struct gso_region_labels {
    uint32_t whole; /* on the thread that starts it */
    uint32_t share; /* on each of its threads, until that one runs out of work */
};

enum gso_wait {
    GSO_BARRIER,
    GSO_TASKS,
    GSO_LOCK,
};

/* `code` is an address in the region's source line, or 0. */
struct gso_region_labels gso_region_labels(uintptr_t code);
uint32_t gso_wait_label(enum gso_wait wait);

void gso_begin(uint32_t label);
void gso_end(void);
/* Ends now. One that is too short to have met another thread is left out. */
void gso_log_lock_wait(int64_t start);

#endif
