/* Finds the runs of a set that would count twice. Names alone never decide: `results.db` and
 * `results.json` may as well be of different days. */
#ifndef GS_OPEN_TWINS_H
#define GS_OPEN_TWINS_H

#include "open/members.h"

/* Leaves out the imported runs that others hold too. False when memory runs out. */
bool gs_drop_twins(struct gs_members *members);

#endif
