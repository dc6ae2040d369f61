/* The verbs that write the files of a UI directory. */
#ifndef GS_ATT_VERBS_RAW_VERBS_H
#define GS_ATT_VERBS_RAW_VERBS_H

#include "result/verb.h"

extern const struct gs_verb gs_verb_att_decode, gs_verb_att_snapshot;

#endif
