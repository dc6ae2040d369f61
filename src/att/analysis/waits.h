/* Which memory operations each wait of a wave waits for. */
#ifndef GS_ATT_ANALYSIS_WAITS_H
#define GS_ATT_ANALYSIS_WAITS_H

#include "att/model/trace.h"

/* What one executed wait retired on one counter. */
struct gs_att_link {
    size_t wait;         /* an index in the wave's records, as are the producers */
    const char *counter; /* such as "vmcnt" */
    const uint32_t *producers;
    size_t producer_count; /* at least 1 */
};

/* False to stop, as when memory runs out. */
typedef bool gs_att_link_fn(void *user, const struct gs_att_link *link);

/* What each line does to the counters. Threads may share it. */
struct gs_att_waits;

/* NULL when memory runs out. Release it with free(). */
struct gs_att_waits *gs_att_waits_new(const struct gs_att_trace *trace);
/* Visits the links in the order of a wave file's `waitcnt`. False if a visit was, or when memory
 * runs out. */
bool gs_att_link_waits(const struct gs_att_waits *waits, const struct gs_att_content *content,
                       gs_att_link_fn *visit, void *user);

#endif
