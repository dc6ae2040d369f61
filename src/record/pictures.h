/* --flame and --folded: from a program to its flame graph in one command. */
#ifndef GS_RECORD_PICTURES_H
#define GS_RECORD_PICTURES_H

#include "record/recorder.h"

/* Before the run, so that a long one is not made in vain. */
int gs_check_pictures(const struct gs_recorder *recorder, struct gs_error *err);
/* A failure becomes a warning, since the recording is there and the status is the program's. */
void gs_draw_pictures(const struct gs_recorder *recorder, struct gs_result *result);
/* Whether one goes to standard output, or to a path such as /dev/fd/63. */
bool gs_pictures_need_descriptors(const struct gs_recorder *recorder);

#endif
