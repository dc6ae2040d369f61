#ifndef GS_IMPORT_ROCPROF_JSON_ROCPROF_JSON_H
#define GS_IMPORT_ROCPROF_JSON_ROCPROF_JSON_H

#include "import/importer.h"

extern const struct gs_importer gs_rocprof_json_importer;

#endif
