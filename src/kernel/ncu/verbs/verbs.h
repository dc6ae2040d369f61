/* VeloQ's ncu family. */
#ifndef GS_KERNEL_NCU_VERBS_VERBS_H
#define GS_KERNEL_NCU_VERBS_VERBS_H

#include "result/verb.h"

extern const struct gs_verb gs_verb_ncu_summary, gs_verb_ncu_launches, gs_verb_ncu_inspect,
    gs_verb_ncu_metrics, gs_verb_ncu_source_metrics, gs_verb_ncu_warp_stalls, gs_verb_ncu_disasm,
    gs_verb_ncu_ranges, gs_verb_ncu_graphs, gs_verb_ncu_sources;

/* Sets `source`, which names the contract of the JSON. */
void gs_ncu_name_contract(struct gs_result *result);

#endif
