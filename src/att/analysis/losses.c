#include "att/analysis/losses.h"

#include "att/analysis/charges.h"
#include "att/analysis/code.h"

enum cause {
    MEMORY_WAIT,
    LDS_WAIT,
    SCALAR_WAIT,
    OTHER_WAIT,
    BARRIER,
    MATRIX_PIPE,
    VECTOR_PIPE,
    MEMORY_PIPE,
    LDS_PIPE,
    NOP,
    WAVE_END,
    OTHER_STALL,
    IDLE,
};

static const struct gs_att_cause causes[GS_ATT_CAUSE_COUNT] = {
    [MEMORY_WAIT] = { "memory-wait", "waiting for global memory",
                      "Issue the loads earlier, keep more of them in flight, or run more waves." },
    [LDS_WAIT] = { "lds-wait", "waiting for LDS",
                   "Read further ahead of the use, and look for bank conflicts." },
    [SCALAR_WAIT] = { "scalar-memory-wait", "waiting for scalar loads, such as kernel arguments",
                      "Give each wave more work, or load these values earlier and together." },
    [OTHER_WAIT] = { "other-wait", "in waits that retire no known operation",
                     "Scalar and flat operations finish out of order: look at those before it." },
    [BARRIER] = { "barrier", "at barriers, waiting for the rest of their workgroup",
                  "Even out the work before the barrier, or use fewer of them." },
    [MATRIX_PIPE] = { "matrix-pipe", "queuing for the matrix pipe",
                      "That is the limit if the pipe is nearly always busy. If it is not, "
                      "interleave instructions that use different accumulators." },
    [VECTOR_PIPE] = { "vector-pipe", "queuing for the vector ALU, or for its earlier results",
                      "Use fewer or packed vector instructions, or shorten their dependencies." },
    [MEMORY_PIPE] = { "memory-pipe", "queuing to issue memory instructions",
                      "Use fewer and wider accesses, coalesce them, or spread them out." },
    [LDS_PIPE] = { "lds-pipe", "queuing to issue LDS instructions",
                   "Use fewer and wider accesses, and look for bank conflicts." },
    [NOP] = { "nop", "in s_nop and s_sleep",
              "The compiler pads hazards with them: put independent work in between." },
    [WAVE_END] = { "wave-end", "ending, while their last stores finish",
                   "Give each wave more work, or store earlier." },
    [OTHER_STALL] = { "other-stall", "stalled at scalar and other instructions",
                      "Move uniform work out of the inner loop." },
    [IDLE] = { "idle", "between instructions, with none ready to issue",
               "That follows jumps, instruction cache misses and register hazards." },
};

static enum cause cause_of_stall(enum gs_att_class class)
{
    static const enum cause by_class[GS_ATT_CLASS_COUNT] = {
        [GS_ISA_MATRIX] = MATRIX_PIPE,
        [GS_ISA_VALU] = VECTOR_PIPE,
        [GS_ISA_SALU] = OTHER_STALL,
        [GS_ISA_SMEM] = OTHER_STALL,
        [GS_ISA_VMEM] = MEMORY_PIPE,
        [GS_ISA_FLAT] = MEMORY_PIPE,
        [GS_ISA_LDS] = LDS_PIPE,
        [GS_ISA_BRANCH] = OTHER_STALL,
        [GS_ISA_WAITCNT] = OTHER_WAIT,
        [GS_ISA_BARRIER] = BARRIER,
        [GS_ISA_NOP] = NOP,
        [GS_ISA_ENDPGM] = WAVE_END,
        [GS_ISA_OTHER] = OTHER_STALL,
    };

    return by_class[class];
}

static enum cause cause_of_wait_for(enum gs_att_class class)
{
    if (class == GS_ISA_VMEM || class == GS_ISA_FLAT)
        return MEMORY_WAIT;
    if (class == GS_ISA_LDS)
        return LDS_WAIT;
    return class == GS_ISA_SMEM ? SCALAR_WAIT : OTHER_WAIT;
}

static void add(struct gs_att_loss *loss, uint32_t line, int64_t cycles)
{
    loss->cycles += cycles;
    if (cycles > loss->line_cycles) {
        loss->line = line;
        loss->line_cycles = cycles;
    }
}

/* `moved` is what was charged to the line, or the negative of what a wait passed on. */
static void add_line(struct gs_att_loss *losses, const struct gs_att_trace *trace, uint32_t line,
                     struct gs_att_cost cost, int64_t moved)
{
    enum gs_att_class class = gs_att_class_of(gs_att_instruction(trace, line));
    /* These issue nothing, so all of their time is lost. */
    bool is_all_lost = class == GS_ISA_ENDPGM || class == GS_ISA_BARRIER;

    add(&losses[cause_of_stall(class)], line,
        (is_all_lost ? cost.latency : cost.stall) + gs_min(moved, 0));
    add(&losses[cause_of_wait_for(class)], line, gs_max(moved, 0));
    add(&losses[class == GS_ISA_ENDPGM ? WAVE_END : IDLE], line, cost.idle);
}

static int compare_losses(const void *first, const void *second)
{
    const struct gs_att_loss *a = first, *b = second;

    return a->cycles != b->cycles ? gs_compare(b->cycles, a->cycles)
                                  : gs_compare(a->cause - causes, b->cause - causes);
}

int gs_att_find_losses(const struct gs_att_scope *scope, const struct gs_att_cost *costs,
                       struct gs_att_loss losses[GS_ATT_CAUSE_COUNT], struct gs_error *err)
{
    const struct gs_att_trace *trace = scope->trace;
    int64_t *moved = calloc(trace->lines.count + 1, sizeof(*moved));
    gs_att_charges charges = { 0 };
    int rc = moved ? gs_att_charge_waits(scope, &charges, err) : gs_fail_memory(err);

    for (size_t i = 0; i < GS_ATT_CAUSE_COUNT; i++)
        losses[i] = (struct gs_att_loss){ &causes[i], 0, GS_ATT_NO_LINE };
    for (size_t i = 0; !rc && i < charges.count; i++) {
        moved[charges.items[i].wait] -= charges.items[i].stall;
        moved[charges.items[i].producer] += charges.items[i].stall;
    }
    for (uint32_t line = 0; !rc && line < trace->lines.count; line++) {
        if (costs[line].hitcount || moved[line])
            add_line(losses, trace, line, costs[line], moved[line]);
    }
    qsort(losses, GS_ATT_CAUSE_COUNT, sizeof(*losses), compare_losses);
    gs_vector_free(&charges);
    free(moved);
    return rc;
}
