#include "verbs/recipe.h"

#include "base/text.h"
#include "query/common/capabilities.h"

bool gs_recipe_uses(const struct gs_recipe *recipe, const struct gs_verb *verb)
{
    for (const struct gs_example *step = recipe->steps; step->purpose; step++) {
        if (gs_starts_with(step->arguments, verb->name) &&
            strchr(" ", step->arguments[strlen(verb->name)]))
            return true;
    }
    return false;
}

/* Where the trace lists no GPUs, two ordinals are taken for two of them. */
static bool has_several_gpus(const struct gs_trace *trace)
{
    for (size_t i = 1; !trace->gpus.count && i < trace->devices.count; i++) {
        if (trace->devices.items[i].ordinal != trace->devices.items[0].ordinal)
            return true;
    }
    return trace->gpus.count > 1;
}

static bool has_several_ranks(const struct gs_trace *trace)
{
    int64_t seen = GS_NONE;

    for (size_t i = 0; i < trace->processes.count; i++) {
        int64_t rank = trace->processes.items[i].rank;

        if (rank != GS_NONE && seen != GS_NONE && rank != seen)
            return true;
        seen = gs_or(rank, seen);
    }
    return false;
}

static bool begins(const struct gs_trace *trace, int64_t string, const char *prefix)
{
    const char *text = gs_trace_string(trace, string);

    return text && gs_starts_with(text, prefix);
}

/* Whether a call's name begins so, and its label has the flags. */
static bool has_call(const struct gs_trace *trace, const char *prefix, int64_t flags)
{
    for (size_t i = 0; i < trace->label_count; i++) {
        const struct gs_label *label = gs_trace_label(trace, (int64_t)i);

        if (label->kind == GS_CALL && (label->flags & flags) == flags &&
            begins(trace, label->name, prefix))
            return true;
    }
    return false;
}

static bool is_of_amd(const struct gs_trace *trace)
{
    for (size_t i = 0; i < trace->gpus.count; i++) {
        if (begins(trace, trace->gpus.items[i].architecture, "gfx") ||
            begins(trace, trace->gpus.items[i].name, "AMD"))
            return true;
    }
    return begins(trace, trace->facts.format, "roc") || begins(trace, trace->facts.format, "rpd") ||
           has_call(trace, "hip", 0);
}

static bool has_trait(const struct gs_trace *trace, struct gs_slice trait)
{
    for (enum gs_capability each = 0; each < GS_CAPABILITY_COUNT; each++) {
        if (gs_slice_is(trait, gs_capabilities_shape.fields[each].name))
            return gs_trace_has(trace, each);
    }
    if (gs_slice_is(trait, "multi_device"))
        return has_several_gpus(trace);
    if (gs_slice_is(trait, "multi_rank"))
        return has_several_ranks(trace);
    if (gs_slice_is(trait, "graph_launches"))
        return has_call(trace, "", GS_LABEL_GRAPH_LAUNCH);
    return gs_slice_is(trait, "amd") && is_of_amd(trace);
}

static bool applies(const struct gs_recipe *recipe, const struct gs_trace *trace)
{
    struct gs_slice needs = gs_slice_of(recipe->trace_shape), choices, trait;
    bool is_met = true;

    while (is_met && gs_next_item(&needs, ',', &choices)) {
        is_met = false;
        while (gs_next_item(&choices, '|', &trait))
            is_met |= has_trait(trace, trait);
    }
    return is_met;
}

static struct gs_list list_recipes(const struct gs_trace *trace, const char *kind,
                                   struct gs_arena *arena)
{
    size_t all = 0, count = 0;

    while (gs_recipes[all].id)
        all++;

    const char **ids = gs_arena_new(arena, const char *, all);

    for (size_t i = 0; ids && i < all; i++) {
        const char *shape = gs_recipes[i].trace_shape;

        if (trace ? applies(&gs_recipes[i], trace) : shape && gs_slice_is(gs_slice_of(kind), shape))
            ids[count++] = gs_recipes[i].id;
    }
    return (struct gs_list){ count, (const void *)ids };
}

struct gs_list gs_applicable_recipes(const struct gs_trace *trace, struct gs_arena *arena)
{
    return list_recipes(trace, NULL, arena);
}

struct gs_list gs_recipes_for(const char *kind, struct gs_arena *arena)
{
    return list_recipes(NULL, kind, arena);
}
