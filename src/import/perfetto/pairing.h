/* Finds the end of every slice, before any is imported, in eight bytes a slice.
 *
 * The format pairs a track's beginnings and ends in order of time. The ROCm tools write each slice
 * whole but in any order, and theirs may overlap without nesting, which that rule would misread. So
 * a track is paired in the file's order if that makes sense throughout, and otherwise by time. */
#ifndef GS_IMPORT_PERFETTO_PAIRING_H
#define GS_IMPORT_PERFETTO_PAIRING_H

#include "import/perfetto/walk.h"

struct perfetto_pairing {
    GS_VECTOR(int64_t) ends; /* by slice; GS_NONE if it has none */
    int64_t stray_ends;
    /* Optionally, a slice whose end's event number is wanted. That is 0 if there is none. */
    int64_t watched_slice, watched_end;
};

/* Set `watched_slice` in a zeroed pairing. `visit` may be NULL; it sees every event once. */
int perfetto_pair(struct perfetto_pairing *pairing, struct perfetto_file *file,
                  perfetto_visit_fn *visit, void *user, struct gs_error *err);

#endif
