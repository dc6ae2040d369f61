#include "codec/parquet/page.h"

#include <isa-l/crc.h>

#include "codec/parquet/thrift.h"

enum {
    /* A header does not say how long it is, and its statistics can hold long strings. */
    FIRST_HEADER_BYTES = 512,
    HEADER_GROWTH = 16,
    MAX_HEADER_BYTES = 2 << 20,
};

static void parse_v1_header(struct gs_thrift_reader fields, struct gs_parquet_page *page)
{
    while (gs_thrift_next(&fields)) {
        if (fields.id == GS_PARQUET_V1_VALUES)
            page->values = gs_thrift_size(&fields);
        else if (fields.id == GS_PARQUET_V1_ENCODING)
            page->encoding = gs_thrift_size(&fields);
        else if (fields.id == GS_PARQUET_V1_DEFINITION_ENCODING &&
                 page->type == GS_PARQUET_DATA_PAGE)
            page->definition_encoding = gs_thrift_size(&fields);
    }
}

static void parse_v2_header(struct gs_thrift_reader fields, struct gs_parquet_page *page)
{
    while (gs_thrift_next(&fields)) {
        if (fields.id == GS_PARQUET_V2_VALUES)
            page->values = gs_thrift_size(&fields);
        else if (fields.id == GS_PARQUET_V2_ENCODING)
            page->encoding = gs_thrift_size(&fields);
        else if (fields.id == GS_PARQUET_V2_DEFINITION_SIZE)
            page->definition_size = gs_thrift_size(&fields);
        else if (fields.id == GS_PARQUET_V2_REPETITION_SIZE)
            page->repetition_size = gs_thrift_size(&fields);
        else if (fields.id == GS_PARQUET_V2_IS_COMPRESSED)
            page->is_compressed = fields.type == GS_THRIFT_TRUE;
    }
}

static bool parse_header(struct gs_parquet_bytes *in, struct gs_parquet_page *page)
{
    *page = (struct gs_parquet_page){
        .type = -1,
        .size = -1,
        .stored_size = -1,
        .encoding = -1,
        .definition_encoding = GS_PARQUET_RLE,
        .is_compressed = true,
    };
    for (struct gs_thrift_reader fields = { in }; gs_thrift_next(&fields);) {
        page->has_crc |= fields.id == GS_PARQUET_HEADER_CRC;
        if (fields.id == GS_PARQUET_HEADER_TYPE)
            page->type = gs_thrift_size(&fields);
        else if (fields.id == GS_PARQUET_HEADER_SIZE)
            page->size = gs_thrift_size(&fields);
        else if (fields.id == GS_PARQUET_HEADER_STORED_SIZE)
            page->stored_size = gs_thrift_size(&fields);
        else if (fields.id == GS_PARQUET_HEADER_CRC)
            page->crc = (uint32_t)gs_thrift_integer(&fields);
        else if ((fields.id == GS_PARQUET_HEADER_DATA && page->type == GS_PARQUET_DATA_PAGE) ||
                 (fields.id == GS_PARQUET_HEADER_DICTIONARY &&
                  page->type == GS_PARQUET_DICTIONARY_PAGE))
            parse_v1_header(gs_thrift_struct(&fields), page);
        else if (fields.id == GS_PARQUET_HEADER_DATA_V2 && page->type == GS_PARQUET_DATA_PAGE_V2)
            parse_v2_header(gs_thrift_struct(&fields), page);
    }
    return !in->failed && page->type >= 0 && page->size >= 0 && page->stored_size >= 0;
}

/* Reads the header at `offset` of a page that must be over by `end`. */
static int read_header(const struct gs_parquet_file *file, uint64_t offset, uint64_t end,
                       struct gs_parquet_block *scratch, struct gs_parquet_page *page,
                       struct gs_error *err)
{
    for (size_t wanted = FIRST_HEADER_BYTES; wanted <= MAX_HEADER_BYTES; wanted *= HEADER_GROWTH) {
        size_t size = gs_min_size(wanted, end - offset);
        uint8_t *data = gs_parquet_room(scratch, size);
        int rc = data ? gs_parquet_read_at(file, data, size, offset, err) : gs_fail_memory(err);

        if (rc)
            return rc;

        struct gs_parquet_bytes in = { data, data + size };

        if (parse_header(&in, page)) {
            page->offset = offset + size - gs_parquet_left(&in);
            return (uint64_t)page->stored_size <= end - page->offset ? 0 : GS_PARQUET_DAMAGED;
        }
        if (size < wanted)
            break;
    }
    return GS_PARQUET_DAMAGED;
}

int gs_parquet_list_pages(const struct gs_parquet_file *file, const struct gs_parquet_chunk *chunk,
                          int64_t rows, struct gs_parquet_block *scratch,
                          struct gs_parquet_pages *pages, struct gs_error *err)
{
    uint64_t offset = (uint64_t)chunk->offset, end = offset + (uint64_t)chunk->size;
    int64_t listed_rows = 0;

    pages->has_dictionary = false;
    pages->data.count = 0;
    if (chunk->offset < GS_PARQUET_MAGIC_BYTES || chunk->size < 0 || end > file->size)
        return 0;
    while (offset < end && listed_rows <= rows) {
        struct gs_parquet_page page;
        int rc = read_header(file, offset, end, scratch, &page, err);

        if (rc)
            return rc == GS_PARQUET_DAMAGED ? 0 : rc;
        if (page.type == GS_PARQUET_DICTIONARY_PAGE && offset == (uint64_t)chunk->offset) {
            pages->has_dictionary = true;
            pages->dictionary = page;
        } else if (page.type != GS_PARQUET_DICTIONARY_PAGE && page.values > 0) {
            if (!gs_vector_push(&pages->data, page))
                return gs_fail_memory(err);
            listed_rows += page.values;
        }
        offset = page.offset + (uint64_t)page.stored_size;
    }
    /* No checksum covers headers. If one of them miscounts, its successors' values would go to the
     * wrong rows, and nothing tells which one it is. */
    if (listed_rows != rows)
        pages->data.count = 0;
    return 0;
}

static int read_stored(const struct gs_parquet_file *file, const struct gs_parquet_page *page,
                       struct gs_parquet_block *out, struct gs_error *err)
{
    size_t size = (size_t)page->stored_size;
    uint8_t *data = gs_parquet_room(out, size);
    int rc = data ? gs_parquet_read_at(file, data, size, page->offset, err) : gs_fail_memory(err);

    if (!rc && page->has_crc && crc32_gzip_refl(0, data, size) != page->crc)
        return GS_PARQUET_DAMAGED;
    return rc;
}

int gs_parquet_read_page(const struct gs_parquet_file *file, const struct gs_parquet_page *page,
                         int codec, struct gs_parquet_decompressor *decompressor,
                         struct gs_parquet_block *out, struct gs_error *err)
{
    size_t size = (size_t)page->size, stored_size = (size_t)page->stored_size;
    size_t levels = (size_t)page->repetition_size + (size_t)page->definition_size;

    if (!page->is_compressed)
        codec = GS_PARQUET_UNCOMPRESSED;
    if (levels > gs_min_size(size, stored_size) ||
        size > gs_parquet_expansion_limit(codec, stored_size))
        return GS_PARQUET_DAMAGED;
    if (gs_max_size(size, stored_size) > GS_PARQUET_MAX_BYTES) {
        gs_error_set(err, 0, GS_PARQUET_UNSUPPORTED, "%s has a page of more than %d MiB",
                     file->path, GS_PARQUET_MAX_BYTES >> 20);
        return gs_hint(err, "Rewrite the file with smaller pages or row groups.");
    }
    if (codec == GS_PARQUET_UNCOMPRESSED)
        return size == stored_size ? read_stored(file, page, out, err) : GS_PARQUET_DAMAGED;

    int rc = read_stored(file, page, &decompressor->stored, err);

    if (rc)
        return rc;
    if (!gs_parquet_room(out, size))
        return gs_fail_memory(err);

    const uint8_t *stored = decompressor->stored.data;
    struct gs_parquet_bytes in = { stored + levels, stored + stored_size };

    memcpy(out->data, stored, levels);
    return gs_parquet_decompress(decompressor, codec, in, out->data + levels, size - levels, err);
}
