/* Formulas over a thread trace's counters, in the language of the kernel metrics. A poll of one CU
 * stands where those have a dispatch. */
#ifndef GS_ATT_ANALYSIS_FORMULAS_H
#define GS_ATT_ANALYSIS_FORMULAS_H

#include "att/analysis/counters.h"
#include "kernel/expression/evaluator.h"

struct gs_att_formula {
    const char *name;
    const char *kind; /* "counter", "utilization" or "formula" */
    gs_expr expr;
};

struct gs_att_formulas {
    struct gs_arena *arena;
    GS_VECTOR(struct gs_att_formula) list;
    struct gs_expr_program program;
    struct gs_workload table;
    struct gs_binding binding;
    struct gs_evaluator *evaluator; /* selects among the polls */
};

/* Lists each counter's sum, and the utilizations that they allow. Free it either way. */
int gs_att_formulas_begin(struct gs_att_formulas *formulas, const struct gs_att_trace *trace,
                          const struct gs_att_counters *counters, struct gs_arena *arena,
                          struct gs_error *err);
/* "NAME := EXPR", "NAME = EXPR" or "EXPR". Later ones may use it as $NAME. */
int gs_att_formulas_add(struct gs_att_formulas *formulas, const char *text, struct gs_error *err);
/* Makes the evaluator. */
int gs_att_formulas_bind(struct gs_att_formulas *formulas, struct gs_error *err);
void gs_att_formulas_free(struct gs_att_formulas *formulas);

#endif
