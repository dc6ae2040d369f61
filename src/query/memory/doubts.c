/* What the figures of `memory` leave out or guess. */
#include "query/memory/memory.h"

void gs_memory_add_doubts(const struct gs_memory *memory)
{
    const struct gs_query *query = memory->query;
    int64_t older_frees = 0, unsized = 0, added_up = 0, overfull = 0;

    for (size_t i = 0; i < memory->pools.count; i++) {
        const struct gs_pool *pool = &memory->pools.items[i];

        overfull += pool->used.peak != GS_NONE && pool->live_bytes > pool->used.peak;
        if (pool->source != GS_FROM_ALLOCATIONS)
            continue;
        added_up++;
        unsized += pool->unsized;
        older_frees += pool->unpaired_frees;
    }
    gs_query_note(query, "warn", "memory-before-capture", older_frees, "free is", "frees are",
                  "of memory that was allocated before the capture began. It counts as in use from "
                  "the start, if its size is known. More may never have been freed, so the real "
                  "peak may be higher.");
    gs_query_note(query, "info", "allocations-only", older_frees ? 0 : added_up, "peak adds",
                  "peaks add",
                  "up recorded allocations, without the driver's own memory or any from before the "
                  "capture.");
    gs_query_note(query, "warn", "sizes-unknown", unsized, "allocation has", "allocations have",
                  "no size. Left out of every amount.");
    gs_query_note(query, "warn", "missing-frees", memory->lost_frees, "allocation is",
                  "allocations are",
                  "at an address that was still in use. The block before is taken to end there.");
    gs_query_note(query, "warn", "live-exceeds-peak", overfull, "peak is", "peaks are",
                  "less than the blocks that seem live then, so some of those were freed unseen.");
    gs_query_note(query, "info", "paired-by-size", memory->paired_by_size, "free has", "frees have",
                  "no address. Each ends the latest allocation of its size, so the stacks at the "
                  "peak are a guess.");
    gs_query_note(query, "info", "calls-by-time", memory->guessed_calls, "allocation names",
                  "allocations name", "no call. The one that was allocating at that time is used.");
    gs_query_note(query, "warn", "unit-assumed", memory->unitless_counters, "counter has",
                  "counters have", "no unit. Bytes are assumed.");
    gs_query_note(query, "warn", "unavailable-values", memory->unavailable, "reading has",
                  "readings have", "no value. Left out of every figure.");
}
