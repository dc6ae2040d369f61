/* Turns a copy of a thread's registers and stack into the places that it will return to. */
#ifndef GS_RECORD_CPU_UNWIND_H
#define GS_RECORD_CPU_UNWIND_H

#include "record/cpu/space.h"
#include "record/raw_stacks.h"

enum {
    CPU_DEEPEST = 1024
};

/* Frames that stand for no code. */
enum cpu_mark {
    CPU_NO_MARK,
    CPU_MARK_CUT,
    CPU_MARK_BROKEN,
    CPU_MARK_KERNEL,
    CPU_MARK_OURS,
    CPU_MARK_BLOCKED,
    CPU_MARK_RUNNABLE,
    CPU_MARK_COUNT
};

struct cpu_frame {
    struct cpu_binary *binary; /* NULL if it is not known */
    uint64_t address;          /* in that file, and within the call or current instruction */
};

struct cpu_chain {
    enum cpu_mark leaf, root;
    bool has_unknown_address;
    bool is_inferred; /* a frame was found by searching the stack */
    size_t count;
    struct cpu_frame frames[CPU_DEEPEST]; /* leaf first */
};

/* Empties it. */
void cpu_chain_begin(struct cpu_chain *chain);
/* `words` has the values of gs_raw_word by their addresses. */
void cpu_unwind(const struct cpu_space *space, const struct gs_tuple_map *words,
                const struct gs_raw_sample *sample, struct cpu_chain *chain);
/* For a stack that was unwound on the spot. */
void cpu_locate(const struct cpu_space *space, const struct gs_raw_stack *stack,
                struct cpu_chain *chain);

#endif
