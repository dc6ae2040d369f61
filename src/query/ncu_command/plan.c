#include "query/ncu_command/plan.h"

#include <string.h>

void gs_plan_add(const struct gs_plan *plan, struct gs_word_list *list, const char *word)
{
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 16;
        const char **items = gs_arena_new(plan->query->arena, const char *, capacity);

        if (!items)
            return;
        if (list->count)
            memcpy((void *)items, (const void *)list->items, list->count * sizeof(*items));
        *list = (struct gs_word_list){ items, list->count, capacity };
    }
    list->items[list->count++] = word ? word : "";
}

void gs_plan_warn(struct gs_plan *plan, enum gs_confidence confidence, const char *message)
{
    gs_plan_add(plan, &plan->warnings, message);
    if (confidence > plan->confidence)
        plan->confidence = confidence;
}
