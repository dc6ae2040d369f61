/* The text of an expression, as docs/kernel-metrics.md describes it. */
#ifndef GS_KERNEL_EXPRESSION_PARSER_H
#define GS_KERNEL_EXPRESSION_PARSER_H

#include "kernel/expression/program.h"

/* Counters that are written with `prefix` are looked for under each of `spellings` in turn. */
struct gs_respelling {
    const char *prefix; /* NULL for none */
    const char *spellings[2];
};

struct gs_syntax {
    struct gs_expr_program *program;
    /* Finds `$name`. False if there is none. */
    bool (*resolve)(void *user, struct gs_slice name, gs_expr *expr);
    void *user;
    struct gs_respelling respelling;
    uint32_t pass;     /* the name of the pass that bare counters are from; 0 for the joined ones */
    uint32_t channels; /* what CHANNEL_SUM adds up */
    bool keeps_faults; /* means of ratios, infinite quotients and negative differences */
};

struct gs_syntax_error {
    size_t offset;                /* in the text */
    struct gs_slice unknown_name; /* if that is the cause */
    char message[200];
};

bool gs_expr_parse(const struct gs_syntax *syntax, struct gs_slice text, gs_expr *expr,
                   struct gs_syntax_error *error);

#endif
