/* The raw records from which the launcher makes stacks. Nothing here is stored. */
#ifndef GS_RECORD_RAW_STACKS_H
#define GS_RECORD_RAW_STACKS_H

#include "record/event_log.h"

enum {
    GS_RAW_DEEPEST = 256, /* frames of a stack that is unwound on the spot */
};

/* GS_RAW_STACK, whose id the stored stack keeps. Return addresses fill the rest, leaf first. */
struct gs_raw_stack {
    struct gs_rec_head head;
    int64_t time;
    uint64_t is_cut;
    uint64_t addresses[];
};

/* GS_RAW_SAMPLE: an interrupted thread. Its stack's memory fills the rest, from `sp` up. */
struct gs_raw_sample {
    struct gs_rec_head head;
    int64_t time, duration; /* the CPU time that it stands for */
    int32_t cpu;            /* -1 if unknown */
    bool is_partial;        /* the stack may go on beyond the copy */
    bool has_pc_sp_only;    /* as /proc gives them */
    uint64_t pc, sp, fp, link, base;
    char stack[];
};

/* GS_RAW_WORD: memory off the stack that an unwinding rule reads. */
struct gs_raw_word {
    struct gs_rec_head head;
    uint64_t address, value;
};

#endif
