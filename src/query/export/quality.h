/* An export carries its trace's quality, so that what is read from it comes with its doubts. */
#ifndef GS_QUERY_EXPORT_QUALITY_H
#define GS_QUERY_EXPORT_QUALITY_H

#include "export/export.h"
#include "query/common/query.h"

/* Copies the answer's entries to the job's header, which must have its count of events. */
int gs_pass_on_quality(const struct gs_query *query, struct gs_export_job *job,
                       struct gs_error *err);

#endif
