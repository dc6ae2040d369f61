/* The functions that an expression can call. */
#ifndef GS_KERNEL_EXPRESSION_FUNCTIONS_H
#define GS_KERNEL_EXPRESSION_FUNCTIONS_H

#include "kernel/expression/parser.h"

enum {
    GS_MOST_ARGUMENTS = 16,
    GS_MOST_CHANNELS = 1024,
};

struct gs_function_call {
    const struct gs_syntax *syntax;
    gs_expr arguments[GS_MOST_ARGUMENTS];
    size_t count;
    const char *problem; /* set if the call is wrong, in words that follow the function's name */
};

/* NULL if there is none. */
const struct gs_function *gs_function_named(struct gs_slice name);
gs_expr gs_function_apply(const struct gs_function *function, struct gs_function_call *call);

#endif
