#include "import/allocations.h"

#include "base/text.h"

static const struct gs_remark_type unpaired_frees = {
    "unpaired-frees", GS_INFO, "free has", "frees have",
    "no allocation before it in the trace, so the size is unknown."
};

struct ledger {
    struct gs_tuple_map live;   /* from a block to its allocation's position, or GS_NONE */
    struct gs_tuple_map in_use; /* by process and device */
    int64_t unpaired;
};

static int compare_times(const void *a, const void *b)
{
    const struct gs_allocation *x = a, *y = b;
    /* A block is free again once its free starts, and taken by the time its allocation ends. */
    int64_t first = x->is_free ? x->start : gs_or(x->end, x->start);
    int64_t second = y->is_free ? y->start : gs_or(y->end, y->start);

    return first != second ? gs_compare(first, second) : gs_compare(x->row, y->row);
}

/* Completes a free, and gives the bytes in use afterwards. False when memory runs out. */
static bool enter(struct ledger *ledger, struct gs_allocation *all, size_t at, int64_t *in_use)
{
    struct gs_allocation *one = &all[at];
    bool is_scratch = one->scratch_queue != GS_NONE;
    int64_t block[] = { one->process, one->address, one->scratch_queue,
                        is_scratch ? one->device : GS_NONE };
    int64_t *live = gs_tuple_map_at(&ledger->live, block, GS_NONE);

    if (!live)
        return false;

    const struct gs_allocation *earlier = *live == GS_NONE ? NULL : &all[*live];

    *live = one->is_free || (!is_scratch && one->address == GS_NONE) ? GS_NONE : (int64_t)at;
    if (one->is_free && !earlier) {
        one->bytes = one->bytes > 0 ? one->bytes : GS_NONE;
        /* Runtimes often free a null pointer, which is nothing. */
        ledger->unpaired += one->bytes == GS_NONE && one->address != 0;
        return true;
    }
    if (one->is_free) {
        one->bytes = earlier->bytes;
        one->device = earlier->device;
    }

    int64_t *total = gs_tuple_map_at(&ledger->in_use, (int64_t[]){ one->process, one->device }, 0);

    if (!total)
        return false;
    /* A block that is allocated again, as scratch is when it grows, replaces itself. */
    if (earlier && earlier->device == one->device && *total != GS_NONE)
        *total -= earlier->bytes;
    if (!one->is_free)
        *total = gs_add_total(*total, one->bytes);
    *in_use = *total;
    return true;
}

static void emit(struct gs_emitter *emitter, const struct gs_allocation *one, int64_t in_use)
{
    struct gs_place place = gs_place_in(one->process);

    place.thread = one->thread;
    place.device = one->device;

    struct gs_event_batch *batch =
        gs_emit(emitter, GS_ALLOC,
                (struct gs_event_core){ one->row, one->start, one->end, one->label,
                                        gs_emitter_lane(emitter, place) });

    gs_emit_set(batch, GS_COL_ORIGIN, one->origin);
    gs_emit_set(batch, GS_COL_CORRELATION, one->correlation);
    gs_emit_set(batch, GS_COL_ADDRESS, one->address);
    gs_emit_set(batch, GS_COL_BYTES, one->bytes);
    gs_emit_set(batch, GS_COL_VALUE, in_use);
}

void gs_emit_allocations(struct gs_allocations *allocations, struct gs_emitter *emitter)
{
    struct ledger ledger = { .live.keys.width = 4, .in_use.keys.width = 2 };

    gs_vector_sort(&allocations->held, compare_times);
    for (size_t i = 0; i < allocations->held.count; i++) {
        const struct gs_allocation *one = &allocations->held.items[i];
        int64_t in_use = GS_NONE;

        if (!enter(&ledger, allocations->held.items, i, &in_use))
            gs_builder_fail_memory(emitter->builder);
        emit(emitter, one, in_use);
    }
    gs_builder_remark(emitter->builder, &unpaired_frees, GS_ALLOC, ledger.unpaired, 0, NULL);
    gs_tuple_map_free(&ledger.live);
    gs_tuple_map_free(&ledger.in_use);
    gs_vector_free(&allocations->held);
}

const char *gs_allocation_sort(struct gs_slice operation)
{
    return gs_slice_contains(operation, "SCRATCH") ? "scratch"
           : gs_slice_contains(operation, "VMEM")  ? "virtual"
                                                   : NULL;
}
