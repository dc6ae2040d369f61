/* The table of all verbs. */
#ifndef GS_VERBS_VERBS_H
#define GS_VERBS_VERBS_H

#include "result/verb.h"

/* In the order of the help text; ends with NULL. */
extern const struct gs_verb *const gs_verbs[];

/* NULL if there is none of that name. */
const struct gs_verb *gs_verb_find(const char *name);

#endif
