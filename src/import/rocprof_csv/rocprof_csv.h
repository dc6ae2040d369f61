#ifndef GS_IMPORT_ROCPROF_CSV_ROCPROF_CSV_H
#define GS_IMPORT_ROCPROF_CSV_ROCPROF_CSV_H

#include "import/importer.h"

extern const struct gs_importer gs_rocprof_csv_importer;

#endif
