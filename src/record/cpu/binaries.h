/* The programs and libraries that recorded processes load. Each is opened when it is first heard
 * of, so that it can still be read after it has been deleted. */
#ifndef GS_RECORD_CPU_BINARIES_H
#define GS_RECORD_CPU_BINARIES_H

#include "base/string_set.h"
#include "base/tuple_set.h"
#include "codec/elf/elf.h"

struct cpu_binary {
    const char *path;
    struct gs_elf *elf; /* NULL if it could not be had */
    bool is_ours, is_dynamic_linker;
    bool is_missed;                   /* a stack had it, and it had no file */
    struct gs_tuple_map rule_numbers; /* by address; -1 for none */
    GS_VECTOR(struct gs_elf_rule) rules;
};

/* What is known of a file. It is checked by its build id or, lacking that, a nonzero inode. */
struct cpu_file {
    const char *path, *build_id;
    uint64_t inode;
    int64_t pid; /* of a process that has it mapped; GS_NONE if all have ended */
};

/* A zeroed one is empty. */
struct cpu_binaries {
    bool has_sought_reader;
    struct gs_elf_reader *reader;
    struct gs_string_set keys;
    GS_VECTOR(struct cpu_binary *) items;
    struct gs_arena arena;
};

/* NULL when memory runs out. */
struct cpu_binary *cpu_binary_of(struct cpu_binaries *binaries, struct cpu_file file);
/* See gs_elf_rule_at. The rule is valid until the next call; NULL if there is none. */
const struct gs_elf_rule *cpu_binary_rule(struct cpu_binary *binary, uint64_t pc, bool is_return);
void cpu_binaries_free(struct cpu_binaries *binaries);

#endif
