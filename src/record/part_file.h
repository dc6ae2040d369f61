/* Writes one part of a recording. Records gather in memory, and are appended in one write. */
#ifndef GS_RECORD_PART_FILE_H
#define GS_RECORD_PART_FILE_H

#include "base/string_set.h"
#include "import/recording/part.h"

struct gs_pending_chunk {
    struct gs_buffer records;
    struct gs_rec_owner owner; /* the last that was written; its type is 0 before the first */
    int64_t event_count, previous_start, latest;
};

struct gs_part_file {
    const char *path;
    int fd;
    struct gs_part_head head;
    uint64_t size;
    struct gs_pending_chunk definitions, events;
    struct gs_buffer packed;
    uint64_t size_when_trimmed;
    /* The launcher's own labels in this part. */
    struct gs_string_set label_keys;
    GS_VECTOR(uint32_t) label_ids;
};

/* These return 0, or -1 with errno. The path is borrowed. The part needs closing either way. */
int gs_part_file_create(struct gs_part_file *part, const char *path, uint64_t token, int64_t rank);
/* Carries on after the last whole chunk. */
int gs_part_file_resume(struct gs_part_file *part, const struct gs_part_index *index);
void gs_part_file_close(struct gs_part_file *part);

/* Room for a definition, to be filled in. NULL when memory runs out. */
void *gs_part_file_define(struct gs_part_file *part, uint32_t process, int64_t thread, size_t size);
/* Copies the event with its fields, which take `size` bytes together. */
void gs_part_file_add(struct gs_part_file *part, uint32_t process, int64_t thread,
                      const struct gs_rec_event *event, size_t size);

/* Packs what has gathered, after which the part will have `size + packed.size` bytes. */
int gs_part_file_pack(struct gs_part_file *part, void *packer, bool is_hurried);
/* After a failure the part is as it was before, and what was packed is gone. */
int gs_part_file_append(struct gs_part_file *part);
/* Gives up the events that end before that time, by writing the part anew. */
int gs_part_file_trim(struct gs_part_file *part, int64_t kept_from);

#endif
