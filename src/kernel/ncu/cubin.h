/* The source lines of a kernel, from the DWARF line table of its GPU binary. Every function there
 * starts at address 0, and only a relocation tells whose lines a sequence holds. */
#ifndef GS_KERNEL_NCU_CUBIN_H
#define GS_KERNEL_NCU_CUBIN_H

#include "base/arena.h"
#include "base/vector.h"

/* It holds from its offset up to the next one's. */
struct gs_cubin_line {
    int64_t offset;   /* from the kernel's entry */
    const char *file; /* NULL where there is no line */
    int64_t line;
};

typedef GS_VECTOR(struct gs_cubin_line) gs_cubin_lines;

/* Gives none for a binary that is not understood. The arena, which holds the file names, fails if
 * memory runs out. */
gs_cubin_lines gs_cubin_read_lines(struct gs_slice bytes, const char *symbol,
                                   struct gs_arena *arena);
/* NULL if the instruction has no line. */
const struct gs_cubin_line *gs_cubin_line_at(const gs_cubin_lines *lines, int64_t offset);

#endif
