/* An input as importers see it: a file or folder, and the container that its content shows. */
#ifndef GS_IMPORT_SOURCE_H
#define GS_IMPORT_SOURCE_H

#include "base/stream.h"
#include "codec/database.h"

enum {
    GS_SOURCE_HEAD_BYTES = 64 << 10
};

struct gs_source {
    const char *path;
    bool is_folder;
    enum gs_packing packing;
    char *head; /* a file's first bytes, unpacked, with zeros after them */
    size_t head_size;
    struct gs_database *database; /* NULL unless it is an SQLite file or a folder */
    struct gs_source *next;       /* another file of the same run; see gs_importer's `run_name` */
};

/* The source needs closing either way. */
int gs_source_open(struct gs_source *source, const char *path, struct gs_error *err);
/* Leaves `next` alone. */
void gs_source_close(struct gs_source *source);

/* Whether the text occurs in the head. */
bool gs_source_mentions(const struct gs_source *source, const char *text);

#endif
