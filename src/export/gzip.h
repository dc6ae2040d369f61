/* Writes a file through gzip. */
#ifndef GS_EXPORT_GZIP_H
#define GS_EXPORT_GZIP_H

#include <stdio.h>

/* A stream that compresses into `file`, and closes it when it is closed itself. NULL, with `file`
 * closed, when memory runs out. */
FILE *gs_gzip_into(FILE *file);

#endif
