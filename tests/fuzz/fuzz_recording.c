/* Imports arbitrary bytes as the records of a recording's part. They are packed and checksummed
 * here, or no change would get past that. They serve as both definitions and events. */
#include <zstd.h>

#include "base/hash.h"
#include "import/recording/part.h"
#include "import/recording/recording.h"
#include "import_bytes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void add_chunk(struct gs_buffer *part, enum gs_chunk_type type, const uint8_t *data,
                      size_t size)
{
    size_t bound = ZSTD_compressBound(size);
    char *packed = malloc(bound);
    struct gs_chunk_head head = { GS_CHUNK_MAGIC, type, .size = (uint32_t)size };

    if (!packed)
        return;
    head.packed_size = (uint32_t)ZSTD_compress(packed, bound, data, size, -5);
    head.content_checksum = gs_hash_bytes(packed, head.packed_size, 0);
    head.head_checksum = gs_chunk_head_checksum(&head);
    gs_buffer_add(part, &head, sizeof(head));
    gs_buffer_add(part, packed, head.packed_size);
    free(packed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct gs_part_head head = { .version = GS_RECORDING_VERSION, .kept_from = GS_NONE };
    struct gs_buffer part = { 0 };

    memcpy(head.magic, GS_PART_MAGIC, sizeof(head.magic));
    gs_buffer_add(&part, &head, sizeof(head));
    add_chunk(&part, GS_CHUNK_DEFINITIONS, data, size);
    add_chunk(&part, GS_CHUNK_EVENTS, data, size);
    gs_buffer_add(&part, data, size);
    if (!part.failed)
        import_bytes(&gs_recording_importer, (const uint8_t *)part.data, part.size);
    gs_buffer_free(&part);
    return 0;
}
