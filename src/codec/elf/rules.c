/* Reduces DWARF's call frame information to rules that are quick to apply. */
#include "codec/elf/state.h"

#ifdef GS_HAS_LIBDW

enum {
    NO_NUMBER = -1,
    CONSTANT = GS_REGISTER_UNKNOWN + 1, /* a base that is 0 */
    MOST_OPERANDS = 8,
    PAGE_MASK = 4095, /* the bits of an address that loading does not change */
};

/* DWARF's numbers. */
#ifdef __aarch64__
static const int numbers[GS_REGISTER_COUNT] = { NO_NUMBER, 31, 29, 30, NO_NUMBER };
#else
static const int numbers[GS_REGISTER_COUNT] = { 16, 7, 6, NO_NUMBER, 3 };
#endif

struct operand {
    uint8_t base;
    bool is_stored;
    uint64_t offset;
};

/* Evaluates an expression as far as that can be done without the registers. */
struct machine {
    uint64_t pc;
    size_t count;
    struct operand stack[MOST_OPERANDS];
};

static const struct gs_elf_location unknown = { GS_REGISTER_UNKNOWN };

static uint8_t register_numbered(uint64_t number)
{
    for (int i = 0; i < GS_REGISTER_COUNT; i++) {
        if (numbers[i] != NO_NUMBER && (uint64_t)numbers[i] == number)
            return (uint8_t)i;
    }
    return GS_REGISTER_UNKNOWN;
}

static bool push(struct machine *machine, uint8_t base, uint64_t offset)
{
    if (machine->count == MOST_OPERANDS)
        return false;
    machine->stack[machine->count++] = (struct operand){ base, false, offset };
    return true;
}

/* Stubs, as in a PLT, share one rule that looks at the low bits of the program counter. */
static bool mask_pc(const struct machine *machine, struct operand *left, uint64_t mask)
{
    uint64_t masked = (machine->pc + left->offset) & mask;

    *left = mask <= PAGE_MASK ? (struct operand){ CONSTANT, false, masked }
                              : (struct operand){ GS_REGISTER_PC, false, masked - machine->pc };
    return mask <= PAGE_MASK || ~mask <= PAGE_MASK;
}

static bool combine(struct machine *machine, uint8_t atom)
{
    if (machine->count < 2)
        return false;

    struct operand right = machine->stack[--machine->count];
    struct operand *left = &machine->stack[machine->count - 1];

    if (left->is_stored || right.is_stored || right.base != CONSTANT)
        return false;
    switch (atom) {
    case DW_OP_plus:
        left->offset += right.offset;
        return true;
    case DW_OP_minus:
        left->offset -= right.offset;
        return true;
    case DW_OP_and:
        return left->base == GS_REGISTER_PC && mask_pc(machine, left, right.offset);
    case DW_OP_ge:
        left->offset = (int64_t)left->offset >= (int64_t)right.offset;
        return left->base == CONSTANT;
    case DW_OP_shl:
        left->offset <<= right.offset & 63;
        return left->base == CONSTANT;
    default:
        return false;
    }
}

static bool dereference(struct machine *machine)
{
    if (!machine->count || machine->stack[machine->count - 1].is_stored)
        return false;
    machine->stack[machine->count - 1].is_stored = true;
    return true;
}

static bool execute(struct machine *machine, const Dwarf_Op *op)
{
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        return push(machine, CONSTANT, (uint64_t)op->atom - DW_OP_lit0);
    if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        return push(machine, CONSTANT, op->number);
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return push(machine, register_numbered((uint64_t)op->atom - DW_OP_breg0), op->number);
    switch (op->atom) {
    case DW_OP_bregx:
        return push(machine, register_numbered(op->number), op->number2);
    case DW_OP_regx:
        return push(machine, register_numbered(op->number), 0);
    case DW_OP_call_frame_cfa:
        return push(machine, GS_REGISTER_CFA, 0);
    case DW_OP_plus_uconst:
        return push(machine, CONSTANT, op->number) && combine(machine, DW_OP_plus);
    case DW_OP_deref:
        return dereference(machine);
    case DW_OP_stack_value:
    case DW_OP_nop:
        return true;
    default:
        return combine(machine, op->atom);
    }
}

static struct gs_elf_location evaluate(uint64_t pc, const Dwarf_Op *ops, size_t count,
                                       bool gives_address)
{
    struct machine machine = { pc };

    for (size_t i = 0; i < count; i++) {
        if (!execute(&machine, &ops[i]))
            return unknown;
    }
    if (!machine.count || (gives_address && !dereference(&machine)))
        return unknown;

    struct operand top = machine.stack[machine.count - 1];

    if (top.base == CONSTANT || (int64_t)top.offset != (int32_t)top.offset)
        return unknown;
    return (struct gs_elf_location){ top.base, top.is_stored, (int32_t)top.offset };
}

/* False if the frame says nothing of the register, or that it is lost. */
static bool locate(const struct gs_elf_reader *reader, Dwarf_Frame *frame, uint64_t pc, int number,
                   struct gs_elf_location *location)
{
    Dwarf_Op room[3], *ops;
    size_t count;

    if (number == NO_NUMBER || reader->dwarf_frame_register(frame, number, room, &ops, &count) ||
        (ops && !count))
        return false;
    *location = ops ? evaluate(pc, ops, count,
                               ops[count - 1].atom != DW_OP_stack_value &&
                                   ops[count - 1].atom != DW_OP_regx)
                    : (struct gs_elf_location){ register_numbered((uint64_t)number) };
    return true;
}

static bool reduce(const struct gs_elf_reader *reader, Dwarf_Frame *frame, uint64_t pc,
                   struct gs_elf_rule *rule)
{
    int return_number = reader->dwarf_frame_info(frame, NULL, NULL, &rule->is_signal);
    Dwarf_Op *ops;
    size_t count;

    if (return_number < 0 || reader->dwarf_frame_cfa(frame, &ops, &count))
        return false;
    rule->cfa = evaluate(pc, ops, count, false);
    for (int i = GS_REGISTER_SP; i < GS_REGISTER_COUNT; i++) {
        if (!locate(reader, frame, pc, numbers[i], &rule->registers[i]))
            rule->registers[i] =
                (struct gs_elf_location){ (uint8_t)(i == GS_REGISTER_SP ? GS_REGISTER_CFA : i) };
    }
    rule->is_root = !locate(reader, frame, pc, return_number, &rule->registers[GS_REGISTER_PC]);
    return true;
}

static bool find_rule(const struct gs_elf_reader *reader, Dwarf_CFI *cfi, uint64_t pc,
                      bool is_return, struct gs_elf_rule *rule)
{
    Dwarf_Frame *frame = NULL;
    bool ok = cfi && reader->dwarf_cfi_addrframe(cfi, pc - is_return, &frame) == 0 &&
              reduce(reader, frame, pc, rule);

    free(frame);
    return ok;
}

bool gs_elf_rule_at(struct gs_elf *elf, uint64_t pc, bool is_return, struct gs_elf_rule *rule)
{
    const struct gs_elf_reader *reader = elf->reader;

    if (!elf->has_cfi && elf_is_unchanged(elf))
        elf->cfi = reader->dwarf_getcfi_elf(elf->handle);
    elf->has_cfi = true;
    return find_rule(reader, elf->cfi, pc, is_return, rule) ||
           (elf_dwarf(elf) &&
            find_rule(reader, reader->dwarf_getcfi(elf->dwarf), pc, is_return, rule));
}

#endif
