/* Looking for jumps into the bytes that a patch replaces. They come from the function's own loops,
 * from its cold part, and in hand-written assembly from anywhere. Decoding all of a large library
 * would take a minute, so bytes that look like such a jump are found first. */
#include <string.h>

#include "instrument/instrument.h"

enum {
    SHORT_REACH = 130,
    /* Decoding that starts within an instruction falls into step after a few. */
    RUN_UP = 64,
};

struct code {
    const uint8_t *start, *end;
};

static struct code code_of(const struct gsi_module *module, const Elf64_Phdr *segment)
{
    uintptr_t start = module->bias + segment->p_vaddr;

    return (struct code){ (const uint8_t *)start, (const uint8_t *)(start + segment->p_filesz) };
}

static bool holds(const struct gsi_function *function, const uint8_t *at)
{
    return at >= function->code && at < function->code + function->size;
}

/* Another function's jump to the very start is a tail call. The function's own is a loop, each
 * turn of which would count as a call. */
static bool is_harmful(const struct gsi_function *function, const uint8_t *at, uintptr_t target)
{
    uintptr_t patch = (uintptr_t)function->patch;

    return target < patch + function->moved_bytes &&
           (target > patch || (target >= (uintptr_t)function->code && holds(function, at)));
}

static void check_jump(struct gsi_function *function, struct code code, const uint8_t *at,
                       uintptr_t target)
{
    const uint8_t *from = at - code.start > RUN_UP ? at - RUN_UP : code.start;

    if (!function->refusal && is_harmful(function, at, target) &&
        gsi_may_be_opcode(holds(function, at) ? function->patch : from, at, code.end))
        function->refusal = GS_REFUSED_JUMPED_INTO;
}

static void check_short_jumps(struct gsi_function *function, struct code code)
{
    const uint8_t *patch = function->patch;
    const uint8_t *at = patch - code.start > SHORT_REACH ? patch - SHORT_REACH : code.start;

    for (; at + 2 <= code.end && at - patch < SHORT_REACH + (long)function->moved_bytes; at++) {
        bool is_loop_or_jrcxz = (*at & 0xFC) == 0xE0;

        if (*at >> 4 == 7 || *at == 0xEB || is_loop_or_jrcxz)
            check_jump(function, code, at, (uintptr_t)at + 2 + (int8_t)at[1]);
    }
}

/* The last one that starts at or before the address; else the first. */
static struct gsi_function *function_at(struct gsi_function *const *functions, size_t count,
                                        uintptr_t address)
{
    while (count > 1) {
        size_t half = count / 2;

        if ((uintptr_t)functions[half]->code <= address)
            functions += half;
        count -= half;
    }
    return *functions;
}

static void check_near_jumps(struct gsi_function *const *functions, size_t count, struct code code)
{
    for (const uint8_t *at = code.start; code.end - at >= GSI_JUMP_BYTES; at++) {
        size_t size = *at == 0xE9 ? 5 : *at == 0x0F && at[1] >> 4 == 8 ? 6 : 0;
        uintptr_t target;
        int32_t distance;

        if (!size || at + size > code.end)
            continue;
        memcpy(&distance, at + size - sizeof distance, sizeof distance);
        target = (uintptr_t)at + size + distance;
        check_jump(function_at(functions, count, target), code, at, target);
    }
}

void gsi_check_branches(const struct gsi_module *module, struct gsi_function *const *functions,
                        size_t count)
{
    for (size_t i = 0; i < count; i++)
        check_short_jumps(functions[i],
                          code_of(module, gsi_code_segment(module, functions[i]->code, 0)));
    for (size_t i = 0; count && i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        struct code code = code_of(module, segment);

        if (gsi_code_segment(module, code.start, 0) == segment)
            check_near_jumps(functions, count, code);
    }
}
