/* A part is one immutable file of a trace's cache: numbered sections, with a checksum for each
 * page. A page is checked the first time it is read, so opening costs the same at any size. */
#ifndef GS_TRACE_STORE_PART_H
#define GS_TRACE_STORE_PART_H

#include "base/error.h"

/* The code of a failure to write a part; another folder may still work. */
#define GS_ERROR_CACHE_WRITE "cache.write-failed"

struct gs_extent {
    uint64_t offset, size;
};

struct gs_part;

/* Maps a finished part. NULL unless it is whole and was written for `identity`. */
struct gs_part *gs_part_map(int fd, uint64_t identity);
void gs_part_unmap(struct gs_part *part);

/* Differs each time a part is built. Parts made from this one include it in their identity. */
uint64_t gs_part_build_id(const struct gs_part *part);

/* Empty if the part has no such section. */
struct gs_extent gs_part_section(const struct gs_part *part, uint32_t id);

/* NULL if the bytes fail their checksum, after which the part counts as damaged. Readers then go on
 * with harmless values, and the answer is thrown away. Any thread may call it. */
const void *gs_part_bytes(const struct gs_part *part, uint64_t offset, uint64_t size);
bool gs_part_is_damaged(const struct gs_part *part);

struct gs_part_writer;

/* Writes to an empty file, which the caller keeps open. `path` is for messages. */
struct gs_part_writer *gs_part_writer_new(int fd, const char *path);
void gs_part_writer_free(struct gs_part_writer *writer);

/* Any thread may call it. */
int gs_part_append(struct gs_part_writer *writer, const void *data, size_t size,
                   struct gs_extent *written, struct gs_error *err);
int gs_part_name_section(struct gs_part_writer *writer, uint32_t id, struct gs_extent extent,
                         struct gs_error *err);
/* Appends the bytes and names them. */
int gs_part_add_section(struct gs_part_writer *writer, uint32_t id, const void *data, size_t size,
                        struct gs_error *err);
/* Gives the disk space of bytes that nothing will read back to the file system. */
void gs_part_discard(struct gs_part_writer *writer, struct gs_extent extent);

/* Maps what has been written so far. The view lives as long as the writer. */
int gs_part_snapshot(struct gs_part_writer *writer, const struct gs_part **view,
                     struct gs_error *err);
int gs_part_finish(struct gs_part_writer *writer, uint64_t identity, struct gs_error *err);

#endif
