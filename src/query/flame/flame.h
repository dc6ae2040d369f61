#ifndef GS_QUERY_FLAME_FLAME_H
#define GS_QUERY_FLAME_FLAME_H

#include "result/verb.h"

#define GS_FLAME_WEIGHTS "gpu, cpu, both, stall"
#define GS_FLAME_DETAILS "minimal, standard, full, debug"
#define GS_FLAME_DETAIL_HELP                                                                    \
    "Native frames to show: minimal (the program and GPU calls), standard (and the system's), " \
    "full (and GPU runtimes, drivers and unnamed code) or debug (and those inside a traced call)"

extern const struct gs_verb gs_verb_flame;

#endif
