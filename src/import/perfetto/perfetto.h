#ifndef GS_IMPORT_PERFETTO_PERFETTO_H
#define GS_IMPORT_PERFETTO_PERFETTO_H

#include "import/importer.h"

extern const struct gs_importer gs_perfetto_importer;

#endif
