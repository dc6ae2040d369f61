#ifndef GS_QUERY_FLAME_FLAME_H
#define GS_QUERY_FLAME_FLAME_H

#include "query/common/query.h"

#define GS_FLAME_WEIGHTS "gpu, cpu, both, stall"
#define GS_FLAME_DETAILS "minimal, standard, full, debug"
#define GS_FLAME_DETAIL_HELP                                                                    \
    "Native frames to show: minimal (the program and GPU calls), standard (and the system's), " \
    "full (and GPU runtimes, drivers and unnamed code) or debug (and those inside a traced call)"

extern const struct gs_verb gs_verb_flame;
extern const struct gs_shape gs_flame_row_shape;

/* For verbs that build on `flame`: the frames in which most CPU time was spent, up to the --limit
 * of the query's call. The rows live as long as the result. */
int gs_hottest_frames(struct gs_query *query, struct gs_list *rows, struct gs_error *err);

#endif
