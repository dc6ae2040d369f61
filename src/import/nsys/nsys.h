/* Nsight Systems exports: SQLite files and Parquet folders. */
#ifndef GS_IMPORT_NSYS_NSYS_H
#define GS_IMPORT_NSYS_NSYS_H

#include "import/importer.h"

extern const struct gs_importer gs_nsys_importer;

#endif
