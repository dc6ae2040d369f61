/* The loops of the listing, from its branches. Compilers move blocks out of line and enter loops in
 * the middle, so a backward branch alone does not tell. */
#ifndef GS_ATT_ANALYSIS_LOOPS_H
#define GS_ATT_ANALYSIS_LOOPS_H

#include "att/model/trace.h"
#include "base/arena.h"

/* A loop is known by its head, the line where it is entered. Both arrays run beside the lines, and
 * have GS_ATT_NO_LINE for none. */
struct gs_att_loops {
    uint32_t *innermost; /* a head's is itself */
    uint32_t *parent;    /* of a head */
};

/* False when memory runs out. */
bool gs_att_find_loops(const struct gs_att_trace *trace, struct gs_arena *arena,
                       struct gs_att_loops *loops);

#endif
