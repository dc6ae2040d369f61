#ifndef GS_IMPORT_TABLES_TABLES_H
#define GS_IMPORT_TABLES_TABLES_H

#include "import/importer.h"

extern const struct gs_importer gs_tables_importer;

#endif
