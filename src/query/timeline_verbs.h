/* The verbs that answer questions about a timeline. */
#ifndef GS_QUERY_TIMELINE_VERBS_H
#define GS_QUERY_TIMELINE_VERBS_H

#include "result/verb.h"

extern const struct gs_verb gs_verb_overview, gs_verb_summary, gs_verb_stats, gs_verb_search,
    gs_verb_inspect, gs_verb_correlate, gs_verb_timeline, gs_verb_slices, gs_verb_gaps,
    gs_verb_concurrency, gs_verb_sql, gs_verb_export, gs_verb_info, gs_verb_prep, gs_verb_clean;
extern const struct gs_verb gs_verb_viz_timeline;
extern const struct gs_verb gs_verb_metrics, gs_verb_telemetry, gs_verb_memory;

#endif
