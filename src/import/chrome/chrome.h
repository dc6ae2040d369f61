#ifndef GS_IMPORT_CHROME_CHROME_H
#define GS_IMPORT_CHROME_CHROME_H

#include "import/importer.h"

extern const struct gs_importer gs_chrome_importer;

#endif
