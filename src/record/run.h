#ifndef GS_RECORD_RUN_H
#define GS_RECORD_RUN_H

#include "record/recorder.h"

/* Runs the program to its end, and leaves the finished recording. It fails only if the program
 * could not be started. */
int gs_record_program(struct gs_recorder *recorder, int64_t *status, struct gs_error *err);
/* For a rank that --ranks leaves out. */
int gs_run_unrecorded(struct gs_recorder *recorder, int64_t *status, struct gs_error *err);

#endif
