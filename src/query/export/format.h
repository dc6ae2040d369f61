/* Which format an export is asked for. */
#ifndef GS_QUERY_EXPORT_FORMAT_H
#define GS_QUERY_EXPORT_FORMAT_H

#include "export/export.h"
#include "result/verb.h"

#define GS_EXPORT_FORMAT_NAMES "perfetto, chrome, parquet, csv or sqlite"

enum gs_export_layout {
    GS_TIMELINE_FILE,
    GS_TABLES_FILE,
    GS_TABLES_FOLDER,
};

struct gs_export_format {
    const char *name, *extensions;
    enum gs_export_layout layout;
    int (*write)(struct gs_export_job *job, struct gs_error *err);
};

/* By --to-format, or else by the extension of --output. */
int gs_choose_export_format(const struct gs_call *call, const struct gs_export_format **out,
                            struct gs_error *err);

#endif
