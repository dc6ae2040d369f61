/* Moving the first instructions of a function, to make room for a jump. */
#include <capstone/capstone.h>
#include <string.h>

#include "instrument/instrument.h"

enum {
    JUMP = 0xE9,
    TWO_BYTE_OPCODE = 0x0F,
    JUMP_IF = 0x80,
    INDIRECT = 0xFF, /* its ModRM byte says what it does */
    MODRM_OPERATION = 7 << 3,
    MODRM_JUMP = 4 << 3,
    MODRM_PUSH_RELATIVE = 0x35,
    PUSH_BYTES = 6,
    LONGEST_INSTRUCTION = 15,
};

static const uint8_t endbr64[] = { 0xF3, 0x0F, 0x1E, 0xFA };

/* The loader's lock guards these. */
static csh decoder;
static cs_insn *instruction;

bool gsi_open_decoder(void)
{
    if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder) || cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON))
        return false;
    instruction = cs_malloc(decoder);
    return instruction;
}

/* Fills `instruction`, and steps over it. */
static bool decode(const uint8_t **at, const uint8_t *end)
{
    size_t size = *at < end ? (size_t)(end - *at) : 0;
    uint64_t address = (uintptr_t)*at;

    return size && cs_disasm_iter(decoder, at, &size, &address, instruction);
}

static bool is_in_group(unsigned group)
{
    return cs_insn_group(decoder, instruction, group);
}

static bool is_relative_branch(void)
{
    const cs_x86 *x86 = &instruction->detail->x86;

    return is_in_group(CS_GRP_BRANCH_RELATIVE) ||
           ((is_in_group(CS_GRP_JUMP) || is_in_group(CS_GRP_CALL)) && x86->op_count &&
            x86->operands[0].type == X86_OP_IMM);
}

static const x86_op_mem *memory_based_on(x86_reg base)
{
    const cs_x86 *x86 = &instruction->detail->x86;

    for (size_t i = 0; i < x86->op_count; i++) {
        if (x86->operands[i].type == X86_OP_MEM && x86->operands[i].mem.base == base)
            return &x86->operands[i].mem;
    }
    return NULL;
}

static bool is_padding(void)
{
    return instruction->id == X86_INS_NOP || instruction->id == X86_INS_INT3;
}

static bool ends_flow(void)
{
    return is_in_group(CS_GRP_RET) || instruction->id == X86_INS_JMP ||
           instruction->id == X86_INS_UD2;
}

enum gs_raw_refusal gsi_measure(struct gsi_function *function, const uint8_t *limit)
{
    const uint8_t *end = function->code + function->size, *at;
    bool has_ended = false;

    function->patch = function->code;
    if (function->size > sizeof endbr64 && !memcmp(function->code, endbr64, sizeof endbr64))
        function->patch += sizeof endbr64;
    for (at = function->patch; at < function->patch + GSI_JUMP_BYTES;) {
        bool is_inside = at < end;

        if (!decode(&at, is_inside ? end : limit))
            return is_inside ? GS_REFUSED_UNMOVABLE : GS_REFUSED_SHORT;
        if (!is_inside && !is_padding())
            return GS_REFUSED_SHORT;
        /* Code after a return is reached somehow, if only by a table or an exception. */
        if (has_ended && !is_padding())
            return GS_REFUSED_JUMPED_INTO;
        if (instruction->id == X86_INS_CALL && at < function->patch + GSI_JUMP_BYTES)
            return GS_REFUSED_JUMPED_INTO;
        if (is_inside && !has_ended && is_in_group(CS_GRP_INT))
            return GS_REFUSED_UNMOVABLE;
        has_ended |= ends_flow();
    }
    function->moved_bytes = at - function->patch;
    return GS_NOT_REFUSED;
}

bool gsi_put_distance(uint8_t *field, const uint8_t *next, uintptr_t target)
{
    int64_t distance = (int64_t)(target - (uintptr_t)next);
    int32_t narrow = (int32_t)distance;

    memcpy(field, &narrow, sizeof narrow);
    return narrow == distance;
}

/* Each of these writes at `out` and returns the end, or NULL if it cannot. */

static uint8_t *put_jump(uint8_t *out, uintptr_t target)
{
    *out = JUMP;
    return gsi_put_distance(out + 1, out + GSI_JUMP_BYTES, target) ? out + GSI_JUMP_BYTES : NULL;
}

static uint8_t *put_copy(uint8_t *out)
{
    const x86_op_mem *memory = memory_based_on(X86_REG_RIP);
    size_t size = instruction->size, field = instruction->detail->x86.encoding.modrm_offset + 1U;
    int32_t distance;

    memcpy(out, instruction->bytes, size);
    if (!memory)
        return memory_based_on(X86_REG_EIP) ? NULL : out + size;
    if (field + sizeof distance > size)
        return NULL;
    memcpy(&distance, out + field, sizeof distance);
    if (distance != memory->disp ||
        !gsi_put_distance(out + field, out + size, instruction->address + size + distance))
        return NULL;
    return out + size;
}

static uint8_t *put_branch(uint8_t *out)
{
    const cs_x86 *x86 = &instruction->detail->x86;
    uintptr_t target = x86->operands[0].imm;
    uint8_t condition;

    if (instruction->id == X86_INS_JMP || instruction->id == X86_INS_CALL)
        return put_jump(out, target);
    if (x86->opcode[0] >> 4 == 7)
        condition = x86->opcode[0] & 15;
    else if (x86->opcode[0] == TWO_BYTE_OPCODE && (x86->opcode[1] & 0xF0) == JUMP_IF)
        condition = x86->opcode[1] & 15;
    else
        return NULL; /* loop, jrcxz and xbegin */
    out[0] = TWO_BYTE_OPCODE;
    out[1] = JUMP_IF | condition;
    return gsi_put_distance(out + 2, out + 6, target) ? out + 6 : NULL;
}

/* A push and a jump, so that the callee returns to the function itself, which can be unwound.
 * `word` holds the address. */
static uint8_t *put_call(uint8_t *out, uint8_t *word)
{
    uint64_t next = instruction->address + instruction->size;
    uint8_t *modrm = out + PUSH_BYTES + instruction->detail->x86.encoding.modrm_offset, *end;

    memcpy(word, &next, sizeof next);
    out[0] = INDIRECT;
    out[1] = MODRM_PUSH_RELATIVE;
    gsi_put_distance(out + 2, out + PUSH_BYTES, (uintptr_t)word);
    if (is_relative_branch())
        return put_branch(out + PUSH_BYTES);
    end = memory_based_on(X86_REG_RSP) ? NULL : put_copy(out + PUSH_BYTES);
    if (!end || modrm[-1] != INDIRECT)
        return NULL;
    *modrm = (*modrm & ~MODRM_OPERATION) | MODRM_JUMP;
    return end;
}

enum gs_raw_refusal gsi_move(const struct gsi_function *function, uint8_t *out)
{
    const uint8_t *at = function->patch, *end = at + function->moved_bytes;
    uint8_t *last_word = out + GSI_MOVED_BYTES - sizeof(uint64_t);

    while (out && decode(&at, end)) {
        if (instruction->id == X86_INS_CALL)
            out = put_call(out, last_word);
        else
            out = is_relative_branch() ? put_branch(out) : put_copy(out);
    }
    return out && at == end && put_jump(out, (uintptr_t)end) ? GS_NOT_REFUSED
                                                             : GS_REFUSED_UNMOVABLE;
}

bool gsi_may_be_opcode(const uint8_t *from, const uint8_t *at, const uint8_t *end)
{
    while (from <= at) {
        /* Past bytes that are no instruction, or an unknown one, decoding needs room to recover. */
        if (!decode(&from, end) && at - from++ < LONGEST_INSTRUCTION)
            return true;
    }
    return is_relative_branch() && *at == instruction->detail->x86.opcode[0];
}
