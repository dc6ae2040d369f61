#include "record/cpu/unwind.h"

#include <string.h>

#define BIT(name) (1U << GS_REGISTER_##name)

enum {
    FRAME_RECORD_BYTES = 16, /* a saved frame pointer, and then a return address */
};

struct registers {
    uint64_t values[GS_REGISTER_COUNT + 1]; /* and the CFA */
    unsigned known;
};

struct walk {
    const struct cpu_space *space;
    const struct gs_tuple_map *words;
    const struct gs_raw_sample *sample;
    size_t stack_bytes;
    struct registers registers;
    bool has_read_past_copy;
};

static bool read_stack(struct walk *walk, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - walk->sample->sp;

    if (offset < walk->stack_bytes && walk->stack_bytes - offset >= sizeof(*value)) {
        memcpy(value, walk->sample->stack + offset, sizeof(*value));
        return true;
    }
    walk->has_read_past_copy |= address >= walk->sample->sp;
    return false;
}

static bool read_word(const struct walk *walk, uint64_t address, uint64_t *value)
{
    int64_t word = gs_tuple_map_get(walk->words, &(int64_t){ (int64_t)address });

    *value = (uint64_t)word;
    return word != GS_NONE;
}

static bool evaluate(struct walk *walk, struct gs_elf_location location, uint64_t *value)
{
    if (!(walk->registers.known >> location.base & 1))
        return false;
    *value = walk->registers.values[location.base] + (uint64_t)(int64_t)location.offset;
    if (!location.is_stored)
        return true;
    return location.base == GS_REGISTER_PC ? read_word(walk, *value, value)
                                           : read_stack(walk, *value, value);
}

static uint64_t without_signature(uint64_t address)
{
#ifdef __aarch64__
    return address & ((UINT64_C(1) << 48) - 1);
#else
    return address;
#endif
}

/* In an epilogue, rules still point at registers that were popped. */
static bool was_restored(const struct walk *walk, struct gs_elf_location location)
{
    const struct registers *own = &walk->registers;

    return location.is_stored && location.base == GS_REGISTER_CFA && own->known & BIT(CFA) &&
           own->values[GS_REGISTER_CFA] + (uint64_t)(int64_t)location.offset <
               own->values[GS_REGISTER_SP];
}

static bool apply(struct walk *walk, const struct gs_elf_rule *rule)
{
    struct registers *own = &walk->registers, caller = { 0 };

    if (evaluate(walk, rule->cfa, &own->values[GS_REGISTER_CFA]))
        own->known |= BIT(CFA);
    for (int i = 0; i < GS_REGISTER_COUNT; i++) {
        struct gs_elf_location location = rule->registers[i];

        if (i > GS_REGISTER_SP && was_restored(walk, location))
            location = (struct gs_elf_location){ (uint8_t)i };
        caller.known |= (unsigned)evaluate(walk, location, &caller.values[i]) << i;
    }
    caller.values[GS_REGISTER_PC] = without_signature(caller.values[GS_REGISTER_PC]);

    bool is_stuck = caller.values[GS_REGISTER_SP] == own->values[GS_REGISTER_SP] &&
                    caller.values[GS_REGISTER_PC] == own->values[GS_REGISTER_PC];

    *own = caller;
    return caller.known & BIT(PC) && caller.known & BIT(SP) && !is_stuck;
}

static bool follows_call(const struct cpu_mapping *mapping, uint64_t address)
{
    uint8_t code[7];

    if (!mapping->binary->elf ||
        gs_elf_read_code(mapping->binary->elf, address - mapping->bias - sizeof(code), code,
                         sizeof(code)) != sizeof(code))
        return false;
#ifdef __aarch64__
    return (code[6] & 0xFC) == 0x94 || (code[6] == 0xD6 && code[5] == 0x3F);
#else
    for (size_t i = 0; i + 1 < sizeof(code); i++) {
        if (code[i] == 0xFF && (code[i + 1] & 0x38) == 0x10) /* an indirect one */
            return true;
    }
    return code[2] == 0xE8;
#endif
}

static const struct cpu_mapping *returns_into(struct walk *walk, uint64_t frame, uint64_t *address)
{
    if (!read_stack(walk, frame + 8, address))
        return NULL;
    *address = without_signature(*address);
    return cpu_space_find(walk->space, *address - 1, walk->sample->time);
}

/* Code without rules, such as generated code, often keeps a frame pointer. */
static bool follow_frame_pointer(struct walk *walk)
{
    static const struct gs_elf_rule rule = {
        .cfa = { GS_REGISTER_FP, false, FRAME_RECORD_BYTES },
        .registers = { [GS_REGISTER_PC] = { GS_REGISTER_CFA, true, -8 },
                       [GS_REGISTER_SP] = { GS_REGISTER_CFA },
                       [GS_REGISTER_FP] = { GS_REGISTER_CFA, true, -FRAME_RECORD_BYTES },
                       [GS_REGISTER_LINK] = { GS_REGISTER_UNKNOWN },
                       [GS_REGISTER_BASE] = { GS_REGISTER_UNKNOWN } },
    };
    const struct registers *own = &walk->registers;
    uint64_t frame = own->values[GS_REGISTER_FP], address;
    const struct cpu_mapping *mapping = own->known & BIT(FP) && frame >= own->values[GS_REGISTER_SP]
                                            ? returns_into(walk, frame, &address)
                                            : NULL;

    walk->has_read_past_copy = false; /* the register may hold anything */
    return mapping && (!mapping->binary->elf || follows_call(mapping, address)) &&
           apply(walk, &rule);
}

/* What an x86-64 prologue subtracts from the stack pointer, among which stale frames may lie. */
static uint64_t local_bytes(struct cpu_frame frame)
{
    const struct gs_elf_symbol *function = gs_elf_symbol_at(frame.binary->elf, frame.address);
    uint8_t code[48];
    size_t size = function
                      ? gs_elf_read_code(frame.binary->elf, function->start, code,
                                         gs_min_size(sizeof(code), frame.address - function->start))
                      : 0;
    uint32_t bytes;

    for (size_t i = 0; i + 4 <= size; i++) {
        if (memcmp(code + i, "\x48\x83\xEC", 3) == 0)
            return code[i + 3];
        if (memcmp(code + i, "\x48\x81\xEC", 3) == 0 && i + 7 <= size)
            return *(uint32_t *)memcpy(&bytes, code + i + 3, sizeof(bytes));
    }
    return 0;
}

/* The frame pointer points at the first frame record above the function's locals. */
static bool infer_frame_pointer(struct walk *walk, struct cpu_frame frame)
{
    struct registers *own = &walk->registers;
    uint64_t address;

    for (uint64_t at = (own->values[GS_REGISTER_SP] + local_bytes(frame) + 15) & ~UINT64_C(15);
         at >= walk->sample->sp && !walk->has_read_past_copy; at += FRAME_RECORD_BYTES) {
        const struct cpu_mapping *mapping = returns_into(walk, at, &address);

        if (mapping && (mapping->binary->is_ours || follows_call(mapping, address))) {
            own->values[GS_REGISTER_FP] = at;
            own->known |= BIT(FP);
            return true;
        }
    }
    return false;
}

void cpu_chain_begin(struct cpu_chain *chain)
{
    chain->leaf = chain->root = CPU_NO_MARK;
    chain->has_unknown_address = chain->is_inferred = false;
    chain->count = 0;
}

static struct cpu_frame add_frame(struct cpu_chain *chain, const struct cpu_space *space,
                                  uint64_t address, int64_t time)
{
    const struct cpu_mapping *mapping = cpu_space_find(space, address, time);

    chain->has_unknown_address |= !mapping;
    return chain->frames[chain->count++] =
               mapping ? (struct cpu_frame){ mapping->binary, address - mapping->bias }
                       : (struct cpu_frame){ 0 };
}

void cpu_unwind(const struct cpu_space *space, const struct gs_tuple_map *words,
                const struct gs_raw_sample *sample, struct cpu_chain *chain)
{
    struct walk walk = {
        space,
        words,
        sample,
        gs_rec_size(&sample->head) - sizeof(*sample),
        { { sample->pc, sample->sp, sample->fp, sample->link, sample->base },
          sample->has_pc_sp_only ? BIT(PC) | BIT(SP) : BIT(CFA) - 1 },
    };
    const uint64_t *pc = &walk.registers.values[GS_REGISTER_PC];

    cpu_chain_begin(chain);
    for (bool is_return = false; *pc;) {
        if (chain->count == CPU_DEEPEST) {
            chain->root = CPU_MARK_CUT;
            return;
        }

        struct cpu_frame frame = add_frame(chain, space, *pc - is_return, sample->time);
        const struct gs_elf_rule *rule =
            frame.binary ? cpu_binary_rule(frame.binary, frame.address + is_return, is_return)
                         : NULL;

        /* The dynamic linker's entry is its only code without rules. */
        if (rule ? rule->is_root : frame.binary && frame.binary->is_dynamic_linker)
            return;
        walk.has_read_past_copy = false;
        if (rule && rule->cfa.base == GS_REGISTER_FP && !(walk.registers.known & BIT(FP)))
            chain->is_inferred |= infer_frame_pointer(&walk, frame);
        if (!(rule ? apply(&walk, rule) : follow_frame_pointer(&walk))) {
            chain->root =
                walk.has_read_past_copy && sample->is_partial ? CPU_MARK_CUT : CPU_MARK_BROKEN;
            return;
        }
        is_return = !(rule && rule->is_signal);
    }
}

void cpu_locate(const struct cpu_space *space, const struct gs_raw_stack *stack,
                struct cpu_chain *chain)
{
    size_t count = (gs_rec_size(&stack->head) - sizeof(*stack)) / sizeof(stack->addresses[0]);

    cpu_chain_begin(chain);
    for (size_t i = 0; i < count && i < CPU_DEEPEST && stack->addresses[i]; i++)
        add_frame(chain, space, stack->addresses[i] - 1, stack->time);
    chain->root = stack->is_cut ? CPU_MARK_CUT : CPU_NO_MARK;
}
