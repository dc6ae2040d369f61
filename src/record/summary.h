#ifndef GS_RECORD_SUMMARY_H
#define GS_RECORD_SUMMARY_H

#include "record/recorder.h"

extern const struct gs_shape gs_record_data_shape;

/* The answer of `record`. A rank that was left out has no parts. */
int gs_summarise_recording(const struct gs_recorder *recorder, int64_t status,
                           struct gs_result *result, struct gs_error *err);
/* The answer of --dry-run: the command as a shell would take it. */
int gs_show_plan(struct gs_recorder *recorder, struct gs_result *result, struct gs_error *err);

#endif
