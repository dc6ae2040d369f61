/* Which binary lay at which addresses of a process, and when. */
#ifndef GS_RECORD_CPU_SPACE_H
#define GS_RECORD_CPU_SPACE_H

#include "record/cpu/binaries.h"

struct cpu_mapping {
    uint64_t low, high, bias;
    int64_t since, until;
    struct cpu_binary *binary; /* NULL to free the addresses */
};

typedef GS_VECTOR(struct cpu_mapping) cpu_mappings;

/* A zeroed one is empty. When memory runs out, addresses stay unknown. */
struct cpu_space {
    cpu_mappings present; /* sorted, and apart */
    cpu_mappings past;    /* the latest that were displaced */
};

void cpu_space_add(struct cpu_space *space, struct cpu_mapping mapping);
/* The same for a part of a file, of which the kernel tells the offset and not the bias. */
void cpu_space_add_part(struct cpu_space *space, struct cpu_binaries *binaries,
                        struct cpu_file file, uint64_t offset, struct cpu_mapping mapping);
/* Adds the code that the live process has at addresses that are not known. */
void cpu_space_refresh(struct cpu_space *space, struct cpu_binaries *binaries, int64_t pid);
void cpu_space_inherit(struct cpu_space *space, const struct cpu_space *parent);
/* NULL if nothing is known to have been there. */
const struct cpu_mapping *cpu_space_find(const struct cpu_space *space, uint64_t address,
                                         int64_t time);
/* Leaves it empty. */
void cpu_space_free(struct cpu_space *space);

#endif
