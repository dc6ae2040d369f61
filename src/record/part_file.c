#include "record/part_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>
#include <zstd.h>

#include "base/file.h"
#include "base/hash.h"
#include "record/backend.h"

enum {
    USUAL_LEVEL = 1,
    HURRIED_LEVEL = -4,
};

int gs_part_file_create(struct gs_part_file *part, const char *path, uint64_t token, int64_t rank)
{
    *part = (struct gs_part_file){
        path,
        open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666),
        .head = { .version = GS_RECORDING_VERSION, .token = token, rank, GS_NONE },
        sizeof(part->head),
    };
    memcpy(part->head.magic, GS_PART_MAGIC, sizeof(part->head.magic));
    if (part->fd < 0)
        return -1;
    if (gs_file_write_at(part->fd, &part->head, sizeof(part->head), 0) == 0)
        return 0;

    int cause = errno;

    unlink(path);
    errno = cause;
    return -1;
}

int gs_part_file_resume(struct gs_part_file *part, const struct gs_part_index *index)
{
    *part = (struct gs_part_file){ index->path, open(index->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW),
                                   index->head, index->whole_size };
    return part->fd < 0 ? -1 : ftruncate(part->fd, (off_t)part->size);
}

void gs_part_file_close(struct gs_part_file *part)
{
    if (part->fd >= 0)
        close(part->fd);
    gs_buffer_free(&part->definitions.records);
    gs_buffer_free(&part->events.records);
    gs_buffer_free(&part->packed);
    gs_string_set_free(&part->label_keys);
    gs_vector_free(&part->label_ids);
    part->fd = -1;
}

static inline void *extend(struct gs_pending_chunk *chunk, uint32_t process, int64_t thread,
                           size_t size)
{
    struct gs_rec_owner *owner = &chunk->owner;

    if (!owner->head.type || owner->head.id != process || owner->thread != thread) {
        *owner = (struct gs_rec_owner){ { GS_REC_OWNER, sizeof(*owner) / 8, process }, thread };
        gs_buffer_add(&chunk->records, owner, sizeof(*owner));
    }
    return gs_buffer_extend(&chunk->records, size);
}

void *gs_part_file_define(struct gs_part_file *part, uint32_t process, int64_t thread, size_t size)
{
    return extend(&part->definitions, process, thread, size);
}

static int64_t difference(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

void gs_part_file_add(struct gs_part_file *part, uint32_t process, int64_t thread,
                      const struct gs_rec_event *event, size_t size)
{
    struct gs_pending_chunk *chunk = &part->events;
    struct gs_rec_event *stored = extend(chunk, process, thread, size);
    int64_t start = event->start, end = event->end;

    if (!stored)
        return;
    *stored = (struct gs_rec_event){ { GS_REC_EVENT, (uint16_t)(size / 8), event->head.id },
                                     difference(start, chunk->previous_start),
                                     end == GS_NONE ? GS_NONE : difference(end, start) };
    if (size > sizeof(*event))
        memcpy(stored + 1, event + 1, size - sizeof(*event));
    chunk->previous_start = start;
    /* One with no end may reach up to now, and --last must then keep its chunk. */
    chunk->latest = gs_max(chunk->latest, gs_max(start, end == GS_NONE ? gs_boot_time() : end));
    chunk->event_count++;
}

static int pack_chunk(struct gs_pending_chunk *chunk, enum gs_chunk_type type, ZSTD_CCtx *packer,
                      int level, struct gs_buffer *out)
{
    struct gs_buffer *records = &chunk->records;
    size_t at = out->size, bound = ZSTD_compressBound(records->size), size = 0;
    struct gs_chunk_head head = { GS_CHUNK_MAGIC, type, .size = (uint32_t)records->size,
                                  chunk->event_count, chunk->latest };

    if (!records->size && !records->failed)
        return 0;

    char *room = records->failed ? NULL : gs_buffer_extend(out, sizeof(head) + bound);

    if (room)
        size = ZSTD_compressCCtx(packer, room + sizeof(head), bound, records->data, records->size,
                                 level);
    gs_buffer_clear(records);
    *chunk = (struct gs_pending_chunk){ *records };
    if (!room || ZSTD_isError(size)) {
        out->size = at;
        errno = ENOMEM;
        return -1;
    }
    head.packed_size = (uint32_t)size;
    head.content_checksum = gs_hash_bytes(room + sizeof(head), size, 0);
    head.head_checksum = gs_chunk_head_checksum(&head);
    memcpy(room, &head, sizeof(head));
    out->size = at + sizeof(head) + size;
    return 0;
}

int gs_part_file_pack(struct gs_part_file *part, void *packer, bool is_hurried)
{
    int level = is_hurried ? HURRIED_LEVEL : USUAL_LEVEL;
    int rc = pack_chunk(&part->definitions, GS_CHUNK_DEFINITIONS, packer, level, &part->packed);

    return pack_chunk(&part->events, GS_CHUNK_EVENTS, packer, level, &part->packed) || rc ? -1 : 0;
}

int gs_part_file_append(struct gs_part_file *part)
{
    size_t size = part->packed.size;
    int rc = size ? gs_file_write_at(part->fd, part->packed.data, size, part->size) : 0;
    int cause = errno;

    gs_buffer_clear(&part->packed);
    if (!rc)
        part->size += size;
    else if (ftruncate(part->fd, (off_t)part->size) != 0)
        return -1;
    errno = cause;
    return rc;
}

static int copy_kept(const struct gs_part_index *index, struct gs_part_file *copy)
{
    for (size_t i = 0; i < index->chunks.count; i++) {
        const struct gs_chunk_place *place = &index->chunks.items[i];
        size_t size = sizeof(place->head) + place->head.packed_size;

        if (place->head.type == GS_CHUNK_EVENTS && place->head.latest < copy->head.kept_from)
            continue;

        char *bytes = gs_buffer_extend(&copy->packed, size);

        if (!bytes || gs_file_read_at(index->fd, bytes, size, place->offset) != (ssize_t)size ||
            gs_part_file_append(copy))
            return -1;
    }
    return gs_file_write_at(copy->fd, &copy->head, sizeof(copy->head), 0);
}

int gs_part_file_trim(struct gs_part_file *part, int64_t kept_from)
{
    const char *name = gs_base_name(part->path);
    struct gs_part_index index;
    struct gs_part_file copy = { .fd = -1 };
    struct gs_error ignored;
    char draft[PATH_MAX];

    snprintf(draft, sizeof(draft), "%.*s.%s.new", (int)(name - part->path), part->path, name);
    unlink(draft);

    bool failed = gs_part_index_open(&index, part->path, &ignored) ||
                  gs_part_file_create(&copy, draft, part->head.token, part->head.rank);

    copy.head.kept_from = kept_from;
    failed = failed || copy_kept(&index, &copy) || rename(draft, part->path) != 0;

    int cause = errno;

    if (failed) {
        unlink(draft);
    } else {
        close(part->fd);
        part->fd = copy.fd;
        part->head = copy.head;
        part->size = copy.size;
        copy.fd = -1;
    }
    part->size_when_trimmed = part->size;
    gs_part_file_close(&copy);
    gs_part_index_close(&index);
    errno = cause;
    return failed ? -1 : 0;
}
