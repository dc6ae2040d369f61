#ifndef GS_IMPORT_RPD_RPD_H
#define GS_IMPORT_RPD_RPD_H

#include "import/importer.h"

extern const struct gs_importer gs_rpd_importer;

#endif
