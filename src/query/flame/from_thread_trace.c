#include "att/verbs/stacks.h"
#include "query/flame/profile.h"

int flame_read_thread_trace(struct flame_profile *profile, struct gs_error *err)
{
    static const enum gs_att_weight weights[] = {
        [FLAME_STALL] = GS_ATT_BY_STALL,     [FLAME_CYCLES] = GS_ATT_BY_CYCLES,
        [FLAME_LATENCY] = GS_ATT_BY_LATENCY, [FLAME_EXPOSED] = GS_ATT_BY_EXPOSED,
        [FLAME_MARKERS] = GS_ATT_BY_MARKERS,
    };
    struct gs_att_query *query;

    if (profile->weight == FLAME_CPU || profile->weight == FLAME_BOTH) {
        gs_error_set(err, 0, GS_ERROR_USAGE, "a thread trace has no CPU time");
        return gs_hint(err, "Give --weight cycles, latency, exposed, stall or markers.");
    }
    if (profile->weight == FLAME_UNCHOSEN || profile->weight == FLAME_GPU)
        profile->weight = FLAME_CYCLES;
    gs_query_name_contract(profile->result);
    if (gs_att_refuse_flags(
            profile->call,
            "process, rank, device, all-devices, stream, type, nvtx, any-thread, group-by, "
            "merge-numbered, cpu-from, graphs, show-all-stalls",
            err) ||
        gs_att_query_open(profile->call, profile->result, &query, err))
        return -1;
    return gs_att_build_tree(query, weights[profile->weight], &profile->tree, err);
}
