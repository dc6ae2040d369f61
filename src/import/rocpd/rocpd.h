#ifndef GS_IMPORT_ROCPD_ROCPD_H
#define GS_IMPORT_ROCPD_ROCPD_H

#include "import/importer.h"

extern const struct gs_importer gs_rocpd_importer;

#endif
