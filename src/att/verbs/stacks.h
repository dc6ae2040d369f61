/* A thread trace as a call tree, for the verb `flame`. */
#ifndef GS_ATT_VERBS_STACKS_H
#define GS_ATT_VERBS_STACKS_H

#include "att/verbs/query.h"
#include "stacks/tree.h"

enum gs_att_weight {
    GS_ATT_BY_CYCLES, /* latency and idle time */
    GS_ATT_BY_LATENCY,
    GS_ATT_BY_EXPOSED, /* the cycles that no other work hid */
    GS_ATT_BY_STALL,
    GS_ATT_BY_MARKERS, /* the scopes of all waves, without instructions */
};

/* Stacks run from the marker scopes, if there are any, through the file and the lines from the
 * outermost caller in, to the instruction. A trace without cycles is weighed in its PC samples. The
 * tree needs freeing either way. */
int gs_att_build_tree(const struct gs_att_query *query, enum gs_att_weight weight,
                      struct gs_tree *tree, struct gs_error *err);

#endif
