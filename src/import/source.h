/* An input as importers see it: a file or folder, and the container that its content shows. */
#ifndef GS_IMPORT_SOURCE_H
#define GS_IMPORT_SOURCE_H

#include "codec/database.h"

enum {
    GS_SOURCE_HEAD_BYTES = 4096
};

struct gs_source {
    const char *path;
    bool is_folder;
    char head[GS_SOURCE_HEAD_BYTES]; /* a file's first bytes */
    size_t head_size;
    struct gs_database *database; /* NULL unless it is an SQLite file or a folder */
};

/* The source needs closing either way. */
int gs_source_open(struct gs_source *source, const char *path, struct gs_error *err);
void gs_source_close(struct gs_source *source);

#endif
