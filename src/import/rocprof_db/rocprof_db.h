#ifndef GS_IMPORT_ROCPROF_DB_ROCPROF_DB_H
#define GS_IMPORT_ROCPROF_DB_ROCPROF_DB_H

#include "import/importer.h"

extern const struct gs_importer gs_rocprof_db_importer;

#endif
