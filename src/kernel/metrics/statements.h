/* The lines of a .metrics file, without comments and without those that are for other GPUs or
 * modes. */
#ifndef GS_KERNEL_METRICS_STATEMENTS_H
#define GS_KERNEL_METRICS_STATEMENTS_H

#include "kernel/metrics/definer.h"

struct gs_statements {
    struct gs_definer *definer;
    struct gs_source_text rest;
    bool skips_indented; /* they belong to a statement that does not apply */
    bool skips_metrics;  /* they belong to a table that does not */
};

struct gs_statement {
    struct gs_source_text source; /* without its condition; it may span lines */
    bool is_indented;
};

/* 1 for a statement, 0 at the end, or -1. */
int gs_statements_next(struct gs_statements *statements, struct gs_statement *statement);

/* Whether a condition such as "3.3 mi100 mi200" holds. */
int gs_condition_holds(struct gs_definer *definer, struct gs_source_text condition, bool *holds);

/* Takes what precedes the separator, or all without one. Both parts lose their outer white space.
 * A space stands for any white space. */
struct gs_slice gs_source_take(struct gs_source_text *source, char separator);

#endif
