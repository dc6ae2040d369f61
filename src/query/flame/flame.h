#ifndef GS_QUERY_FLAME_FLAME_H
#define GS_QUERY_FLAME_FLAME_H

#include "result/verb.h"

extern const struct gs_verb gs_verb_flame;

#endif
