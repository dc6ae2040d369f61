/* Counter samples as a table: a row for each polling interval of each CU. */
#ifndef GS_ATT_ANALYSIS_COUNTERS_H
#define GS_ATT_ANALYSIS_COUNTERS_H

#include "att/analysis/scope.h"

struct gs_att_poll {
    int64_t time; /* the interval's end */
    struct gs_att_place place;
};

struct gs_att_counters {
    int64_t interval;                    /* GS_NONE if no CU has two samples */
    GS_VECTOR(struct gs_att_poll) polls; /* by se, cu and time */
    size_t width;                        /* the trace's counters */
    GS_VECTOR(double) values;            /* `width` for each poll */
    int64_t unnamed;                     /* samples of a bank without names, which are left out */
    int64_t unfilled_gaps;               /* too long for their empty intervals to be put back */
};

/* For the scope's engine and CU, whatever its window. The hardware leaves out intervals that
 * counted nothing; those between samples are put back. False when memory runs out; free it either
 * way. */
bool gs_att_tabulate_counters(const struct gs_att_scope *scope, struct gs_att_counters *counters);
void gs_att_counters_free(struct gs_att_counters *counters);

/* Without its "SQ_"; NULL for a counter that has no name. */
const char *gs_att_counter_name(const struct gs_att_trace *trace, size_t counter);
/* The counter of that short name, or -1. */
int64_t gs_att_find_counter(const struct gs_att_trace *trace, const char *name);

#endif
