/* A GPU counts only a few things at once, so a profiler runs the program again for each further set
 * of counters, and writes each pass to files of its own. */
#ifndef GS_OPEN_PASSES_H
#define GS_OPEN_PASSES_H

#include "open/members.h"

/* Sets `is_counter_pass` on the runs that repeat another's kernels for other counters. False when
 * memory runs out. */
bool gs_mark_counter_passes(struct gs_members *members);

#endif
