/* The stall of each wait, charged to the memory operations that it waited for. */
#ifndef GS_ATT_ANALYSIS_CHARGES_H
#define GS_ATT_ANALYSIS_CHARGES_H

#include "att/analysis/scope.h"

struct gs_att_charge {
    uint32_t wait, producer; /* lines */
    const char *counter;
    int64_t count; /* executions of the producer that the wait retired */
    int64_t stall;
};

typedef GS_VECTOR(struct gs_att_charge) gs_att_charges;

/* One execution's stall is shared equally among what it retires. The charges are ordered by wait,
 * producer and counter, and need freeing either way. */
int gs_att_charge_waits(const struct gs_att_scope *scope, gs_att_charges *charges,
                        struct gs_error *err);

#endif
