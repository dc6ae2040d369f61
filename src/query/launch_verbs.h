/* The verbs about how GPU work was launched, and on what. */
#ifndef GS_QUERY_LAUNCH_VERBS_H
#define GS_QUERY_LAUNCH_VERBS_H

#include "result/verb.h"

extern const struct gs_verb gs_verb_graph_replays, gs_verb_hardware, gs_verb_ncu_command,
    gs_verb_correlation_stats;

#endif
