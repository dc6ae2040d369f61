/* A recording's part: a head, then chunks of records. Chunks are only ever appended, so a part is
 * readable whenever its writer stops. Like the records, these layouts are kept for ever. */
#ifndef GS_IMPORT_RECORDING_PART_H
#define GS_IMPORT_RECORDING_PART_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"
#include "import/recording/records.h"

#define GS_PART_MAGIC "\x89GPUSCOPE PART\r\n"

enum {
    GS_RECORDING_VERSION = 1,
    GS_CHUNK_MAGIC = 0x4B484389,
    GS_LARGEST_CHUNK = 64 << 20,
};

struct gs_part_head {
    char magic[16];
    uint32_t version, unused;
    uint64_t token;    /* the same in all parts of one launcher */
    int64_t rank;      /* of the processes in it, as their environment told it */
    int64_t kept_from; /* events that ended earlier were given up, under --last */
};

enum gs_chunk_type {
    GS_CHUNK_DEFINITIONS,
    /* An event's start is counted from that of the one before it, and its end from its start. */
    GS_CHUNK_EVENTS,
};

/* One zstd frame follows. Its records begin with a GS_REC_OWNER. */
struct gs_chunk_head {
    uint32_t magic, type;
    uint32_t packed_size, size;
    int64_t event_count;
    int64_t latest;            /* when its last event ends */
    uint64_t content_checksum; /* XXH3 of the packed bytes */
    uint64_t head_checksum;    /* XXH3 of the fields above */
};

struct gs_chunk_place {
    struct gs_chunk_head head;
    uint64_t offset; /* of the head */
    int64_t events_before;
};

struct gs_part_index {
    const char *path; /* borrowed */
    int fd;
    struct gs_part_head head;
    GS_VECTOR(struct gs_chunk_place) chunks;
    uint64_t whole_size;   /* up to the end of the last chunk */
    int64_t damaged_count; /* stretches between chunks that had to be skipped */
};

uint64_t gs_chunk_head_checksum(const struct gs_chunk_head *head);
bool gs_is_part_head(const void *bytes, size_t size);

/* Finds the chunks. The index needs closing either way. */
int gs_part_index_open(struct gs_part_index *index, const char *path, struct gs_error *err);
void gs_part_index_close(struct gs_part_index *index);

/* Unpacks chunks. A zeroed one is ready; each thread needs its own. */
struct gs_chunk_reader {
    struct gs_buffer packed, records;
    size_t at;
    bool is_damaged; /* the current chunk, whose records then end early */
    void *unpacker;
};

int gs_chunk_load(struct gs_chunk_reader *reader, const struct gs_part_index *index, size_t chunk,
                  struct gs_error *err);
/* NULL after the last. The whole record is there, but may be too short for its type. */
const struct gs_rec_head *gs_chunk_next(struct gs_chunk_reader *reader);
void gs_chunk_reader_free(struct gs_chunk_reader *reader);

/* Makes the times of a stored event absolute. `*previous` starts at 0 in each chunk. False if the
 * record is malformed. Fields of later versions are left out. */
bool gs_rec_unpack_event(const struct gs_rec_head *record, int64_t *previous,
                         struct gs_rec_event *event, struct gs_rec_fields *fields);

#endif
