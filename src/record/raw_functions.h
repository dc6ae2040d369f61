/* What the library behind --instrument tells the launcher. Nothing here is stored. */
#ifndef GS_RECORD_RAW_FUNCTIONS_H
#define GS_RECORD_RAW_FUNCTIONS_H

#include "record/event_log.h"

enum {
    GS_LOG_MOST_PATTERNS = 64 /* the settings "instrument0", "instrument1" and so on */
};

enum gs_raw_refusal {
    GS_NOT_REFUSED,
    GS_REFUSED_SHORT,
    GS_REFUSED_JUMPED_INTO,
    GS_REFUSED_UNMOVABLE,
    GS_REFUSED_SIZELESS,
    GS_REFUSED_INDIRECT,
    GS_REFUSED_SPECIAL,
    GS_REFUSED_GO,
    GS_REFUSED_UNWRITABLE,
    GS_REFUSED_NO_MEMORY,
    GS_REFUSED_UNREADABLE, /* of a whole module */
    GS_REFUSAL_COUNT
};

/* GS_RAW_PATCHING: a function that was refused, or else what became of a module. Texts: the
 * function, if any; the module's file name. */
struct gs_raw_patching {
    struct gs_rec_head head;
    uint32_t refusal, is_stripped_program;
    uint64_t matched; /* a bit for each pattern */
};

#endif
