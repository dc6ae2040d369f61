/* An .nsys-rep has no public format, so it is read through an export. */
#ifndef GS_OPEN_REPORT_H
#define GS_OPEN_REPORT_H

#include "base/context.h"
#include "open/cache.h"

bool gs_is_nsys_report(const char *path);

struct gs_export {
    const char *path;  /* NULL if there is none and none was to be made */
    bool is_sibling;   /* found beside the report, not made from it by us */
    bool may_be_stale; /* a sibling older than the report */
};

/* Finds the export made earlier; else, if `may_run`, runs the `nsys` on PATH; else takes a sibling.
 */
int gs_report_export(const char *report, const struct gs_cache *cache, bool may_run,
                     const struct gs_context *context, struct gs_arena *arena,
                     struct gs_export *export, struct gs_error *err);

#endif
