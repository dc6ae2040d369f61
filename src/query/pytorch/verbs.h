/* The timeline verbs under the names, flags and JSON of VeloQ's pytorch family. */
#ifndef GS_QUERY_PYTORCH_VERBS_H
#define GS_QUERY_PYTORCH_VERBS_H

#include "result/verb.h"

extern const struct gs_verb gs_verb_pytorch_summary, gs_verb_pytorch_search,
    gs_verb_pytorch_inspect, gs_verb_pytorch_correlate, gs_verb_pytorch_stats,
    gs_verb_pytorch_timeline, gs_verb_pytorch_slices, gs_verb_pytorch_collectives,
    gs_verb_pytorch_prep;

#endif
