/* The table of all verbs. */
#ifndef GS_VERBS_VERBS_H
#define GS_VERBS_VERBS_H

#include "result/verb.h"

/* In the order of the help text; ends with NULL. */
extern const struct gs_verb *const gs_verbs[];

/* NULL if there is none of that name. */
const struct gs_verb *gs_verb_find(const char *name);
/* For names of two words. The second is NULL unless the verb's name begins with `first`. */
const struct gs_verb *gs_verb_find_pair(const char *first, const char *second);
const char *gs_verb_second_word(const struct gs_verb *verb, const char *first);

#endif
