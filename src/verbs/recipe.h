/* A recipe is a question, and the commands that answer it. */
#ifndef GS_VERBS_RECIPE_H
#define GS_VERBS_RECIPE_H

#include "result/verb.h"
#include "trace/trace.h"

enum {
    GS_MOST_RECIPE_STEPS = 5
};

struct gs_recipe {
    const char *id, *title;
    const char *keywords; /* a comma list */
    /* A comma list of what the trace must have, with | between alternatives: the names of
     * capabilities, and multi_device, multi_rank, graph_launches and amd. Or else the kind of an
     * input that is no trace: ncu, counters or att. */
    const char *trace_shape;
    struct gs_example steps[GS_MOST_RECIPE_STEPS + 1]; /* end with a NULL purpose */
    const char *reading;                               /* what to make of the answers */
};

/* Ends with a NULL id. */
extern const struct gs_recipe gs_recipes[];

bool gs_recipe_uses(const struct gs_recipe *recipe, const struct gs_verb *verb);
/* The ids of those whose evidence the trace has. */
struct gs_list gs_applicable_recipes(const struct gs_trace *trace, struct gs_arena *arena);
/* The ids of those for an input of that kind. */
struct gs_list gs_recipes_for(const char *kind, struct gs_arena *arena);

#endif
