/* What an export may replace, and how its folder is known again. */
#ifndef GS_QUERY_EXPORT_PLACE_H
#define GS_QUERY_EXPORT_PLACE_H

#include "base/staging.h"
#include "export/export.h"
#include "open/input.h"

/* Fails unless what is at the target, if anything, may make way for the export. */
int gs_check_export_place(const struct gs_staging *staging, const struct gs_input *input,
                          bool is_folder, struct gs_error *err);
/* Adds a hidden list of the job's files to its folder. */
int gs_mark_export_folder(const struct gs_export_job *job, struct gs_error *err);

#endif
