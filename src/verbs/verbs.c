#include "verbs/verbs.h"

#include <string.h>

#include "query/timeline_verbs.h"

/* In the order of the help. */
/* clang-format off */
const struct gs_verb *const gs_verbs[] = {
    &gs_verb_overview,
    &gs_verb_summary,
    &gs_verb_stats,
    &gs_verb_search,
    &gs_verb_inspect,
    &gs_verb_correlate,
    &gs_verb_timeline,
    &gs_verb_slices,
    &gs_verb_gaps,
    &gs_verb_concurrency,
    &gs_verb_sql,
    &gs_verb_export,
    &gs_verb_info,
    &gs_verb_prep,
    &gs_verb_clean,
    NULL,
};
/* clang-format on */

const struct gs_verb *gs_verb_find(const char *name)
{
    for (const struct gs_verb *const *verb = gs_verbs; *verb; verb++) {
        if (strcmp((*verb)->name, name) == 0)
            return *verb;
    }
    return NULL;
}

const char *gs_verb_second_word(const struct gs_verb *verb, const char *first)
{
    size_t size = strlen(first);

    return strncmp(verb->name, first, size) == 0 && verb->name[size] == ' ' ? verb->name + size + 1
                                                                            : NULL;
}

const struct gs_verb *gs_verb_find_pair(const char *first, const char *second)
{
    for (const struct gs_verb *const *verb = gs_verbs; *verb; verb++) {
        const char *word = gs_verb_second_word(*verb, first);

        if (word && strcmp(word, second) == 0)
            return *verb;
    }
    return NULL;
}
