#include "import/recording/catalogue.h"

#include "base/text.h"

/* By type. A struct that grows needs a new type, since its texts would move. */
static const size_t sizes[] = {
    [GS_REC_LABEL] = sizeof(struct gs_rec_label),
    [GS_REC_FRAME] = sizeof(struct gs_rec_frame),
    [GS_REC_STACK] = sizeof(struct gs_rec_stack),
    [GS_REC_HOST] = sizeof(struct gs_rec_host),
    [GS_REC_PROCESS] = sizeof(struct gs_rec_process),
    [GS_REC_THREAD] = sizeof(struct gs_rec_name),
    [GS_REC_DOMAIN] = sizeof(struct gs_rec_name),
    [GS_REC_DEVICE] = sizeof(struct gs_rec_device),
    [GS_REC_MODULE] = sizeof(struct gs_rec_module),
    [GS_REC_REMARK] = sizeof(struct gs_rec_remark),
    [GS_REC_END] = sizeof(struct gs_rec_end),
    [GS_REC_INSTRUCTION] = sizeof(struct gs_rec_instruction),
    [GS_REC_LAUNCH_WORD] = sizeof(struct gs_rec_launch_word),
};

bool gs_is_sound_definition(const struct gs_rec_head *record)
{
    size_t size = record->type < GS_COUNT(sizes) ? sizes[record->type] : 0;

    if (!size || gs_rec_size(record) < size)
        return false;
    return record->type != GS_REC_STACK || ((const struct gs_rec_stack *)record)->depth <=
                                               (gs_rec_size(record) - size) / sizeof(uint32_t);
}

struct gs_slice gs_definition_text(const struct gs_rec_head *record, size_t index)
{
    return gs_slice_of(gs_rec_text(record, sizes[record->type], index));
}

static bool keep(struct gs_rec_catalogue *catalogue, const struct gs_rec_head *record,
                 uint32_t process)
{
    struct gs_rec_head *copy = gs_arena_array(&catalogue->arena, record->words, 8);
    int64_t *place = gs_tuple_map_at(&catalogue->places, &(int64_t){ record->id }, GS_NONE);

    if (!copy || !place)
        return false;
    memcpy(copy, record, gs_rec_size(record));
    *place = (int64_t)catalogue->definitions.count;
    if (record->type == GS_REC_HOST)
        catalogue->host = (const struct gs_rec_host *)copy;
    if (record->type == GS_REC_END)
        catalogue->end = (const struct gs_rec_end *)copy;
    return gs_vector_push(&catalogue->definitions, (struct gs_definition){ copy, process });
}

static int read_chunk(struct gs_rec_catalogue *catalogue, struct gs_chunk_reader *reader,
                      size_t chunk, struct gs_error *err)
{
    uint32_t process = 0;

    if (gs_chunk_load(reader, &catalogue->index, chunk, err))
        return -1;
    for (const struct gs_rec_head *record; (record = gs_chunk_next(reader));) {
        if (record->type == GS_REC_OWNER)
            process = record->id;
        else if (gs_is_sound_definition(record) && !keep(catalogue, record, process))
            return gs_fail_memory(err);
    }
    catalogue->index.damaged_count += reader->is_damaged;
    return 0;
}

int gs_rec_catalogue_open(struct gs_rec_catalogue *catalogue, const char *path,
                          struct gs_error *err)
{
    struct gs_chunk_reader reader = { 0 };

    *catalogue = (struct gs_rec_catalogue){ .places.keys.width = 1 };

    int rc = gs_part_index_open(&catalogue->index, path, err);

    for (size_t i = 0; !rc && i < catalogue->index.chunks.count; i++) {
        if (catalogue->index.chunks.items[i].head.type == GS_CHUNK_DEFINITIONS)
            rc = read_chunk(catalogue, &reader, i, err);
    }
    gs_chunk_reader_free(&reader);
    return rc;
}

void gs_rec_catalogue_close(struct gs_rec_catalogue *catalogue)
{
    gs_part_index_close(&catalogue->index);
    gs_vector_free(&catalogue->definitions);
    gs_tuple_map_free(&catalogue->places);
    gs_arena_free(&catalogue->arena);
}

int64_t gs_rec_catalogue_find(const struct gs_rec_catalogue *catalogue, enum gs_rec_type type,
                              int64_t id)
{
    int64_t place = gs_tuple_map_get(&catalogue->places, &id);

    return place != GS_NONE && catalogue->definitions.items[place].record->type == type ? place
                                                                                        : GS_NONE;
}
