/* A kernel's instructions. Only NVIDIA's nvdisasm can decode them, so it is run on the binary. */
#ifndef GS_KERNEL_NCU_SASS_H
#define GS_KERNEL_NCU_SASS_H

#include "kernel/ncu/report.h"

struct gs_sass_instruction {
    int64_t offset;
    const char *predicate; /* such as "@!P0", or NULL */
    const char *opcode, *operands;
};

typedef GS_VECTOR(struct gs_sass_instruction) gs_sass;

/* The launch must have its binary. The texts live in the arena; `sass` needs freeing either way. */
int gs_disassemble_launch(const struct gs_ncu_launch *launch, struct gs_arena *arena, gs_sass *sass,
                          struct gs_error *err);

#endif
