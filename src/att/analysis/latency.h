/* How long memory operations took, from their issue to their end. The trace records no end, so it
 * is inferred. */
#ifndef GS_ATT_ANALYSIS_LATENCY_H
#define GS_ATT_ANALYSIS_LATENCY_H

#include "att/analysis/scope.h"

struct gs_att_latency {
    int64_t count, least, most;
    int64_t exact; /* those for which a wait stalled, and which it retired last */
    double sum, squares;
};

/* These fill the zeroed `latencies`, one for each line. */

/* An operation ended no later than the wait that retired it. */
int gs_att_latency_from_waits(const struct gs_att_scope *scope, struct gs_att_latency *latencies,
                              struct gs_error *err);

bool gs_att_has_level_counters(const struct gs_att_trace *trace);
/* Each poll of SQ_INST_LEVEL_VMEM or _LDS tells how many of a CU's operations are in flight. The
 * oldest of the others have ended. */
int gs_att_latency_from_counters(const struct gs_att_scope *scope, struct gs_att_latency *latencies,
                                 struct gs_error *err);

#endif
