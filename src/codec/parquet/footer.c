#include "codec/parquet/footer.h"

#include <errno.h>
#include <strings.h>

#include "base/file.h"
#include "codec/parquet/thrift.h"

enum {
    TRAILER_BYTES = 4 + GS_PARQUET_MAGIC_BYTES, /* the footer's size, then the magic */
    /* More than any writer reaches, even for a column of nulls. It bounds the time that a small
     * file can ask for. */
    MAX_ROWS_PER_BYTE = 1 << 20,
};

struct parser {
    struct gs_parquet_bytes in;
    struct gs_parquet_footer *footer;
    int64_t rows;
    bool out_of_memory;
};

struct schema_element {
    struct gs_parquet_field field;
    struct gs_slice name;
    int32_t type; /* -1 for a group */
    int32_t repetition;
    int32_t children;
};

static void check_memory(struct parser *parser, bool was_enough)
{
    if (!was_enough) {
        parser->out_of_memory = true;
        gs_parquet_reject(&parser->in);
    }
}

static void apply_converted_type(struct gs_parquet_field *field, int32_t type)
{
    field->is_text |= type == GS_PARQUET_CONVERTED_UTF8 || type == GS_PARQUET_CONVERTED_ENUM ||
                      type == GS_PARQUET_CONVERTED_JSON;
    field->is_decimal |= type == GS_PARQUET_CONVERTED_DECIMAL;
    field->is_unsigned |=
        type >= GS_PARQUET_CONVERTED_UINT_8 && type <= GS_PARQUET_CONVERTED_UINT_64;
}

static void parse_logical_type(struct gs_thrift_reader choice, struct gs_parquet_field *field)
{
    enum {
        DECIMAL_SCALE = 1,
        INTEGER_IS_SIGNED = 2
    };

    while (gs_thrift_next(&choice)) {
        field->is_text |= choice.id == GS_PARQUET_LOGICAL_STRING ||
                          choice.id == GS_PARQUET_LOGICAL_ENUM ||
                          choice.id == GS_PARQUET_LOGICAL_JSON;
        field->is_decimal |= choice.id == GS_PARQUET_LOGICAL_DECIMAL;
        for (struct gs_thrift_reader fields = gs_thrift_struct(&choice); gs_thrift_next(&fields);) {
            if (choice.id == GS_PARQUET_LOGICAL_DECIMAL && fields.id == DECIMAL_SCALE)
                field->scale = gs_thrift_size(&fields);
            else if (choice.id == GS_PARQUET_LOGICAL_INTEGER && fields.id == INTEGER_IS_SIGNED)
                field->is_unsigned = fields.type == GS_THRIFT_FALSE;
        }
    }
}

static struct schema_element parse_schema_element(struct gs_parquet_bytes *in)
{
    struct schema_element element = { .name = { "", 0 }, .type = -1 };

    for (struct gs_thrift_reader fields = { in }; gs_thrift_next(&fields);) {
        if (fields.id == GS_PARQUET_ELEMENT_TYPE)
            element.type = gs_thrift_size(&fields);
        else if (fields.id == GS_PARQUET_ELEMENT_TYPE_LENGTH)
            element.field.width = (uint32_t)gs_thrift_integer(&fields);
        else if (fields.id == GS_PARQUET_ELEMENT_REPETITION)
            element.repetition = gs_thrift_size(&fields);
        else if (fields.id == GS_PARQUET_ELEMENT_NAME)
            element.name = gs_thrift_binary(&fields);
        else if (fields.id == GS_PARQUET_ELEMENT_CHILDREN)
            element.children = gs_thrift_size(&fields);
        else if (fields.id == GS_PARQUET_ELEMENT_CONVERTED_TYPE)
            apply_converted_type(&element.field, gs_thrift_size(&fields));
        else if (fields.id == GS_PARQUET_ELEMENT_SCALE)
            element.field.scale = (int)gs_thrift_integer(&fields);
        else if (fields.id == GS_PARQUET_ELEMENT_LOGICAL_TYPE)
            parse_logical_type(gs_thrift_struct(&fields), &element.field);
    }
    return element;
}

static void add_field(struct parser *parser, const struct schema_element *element)
{
    static const size_t widths[] = {
        [GS_PARQUET_INT32] = 4, [GS_PARQUET_INT64] = 8,  [GS_PARQUET_INT96] = 12,
        [GS_PARQUET_FLOAT] = 4, [GS_PARQUET_DOUBLE] = 8, [GS_PARQUET_BYTE_ARRAY] = 0,
    };
    struct gs_parquet_footer *footer = parser->footer;
    struct gs_parquet_field field = element->field;

    if ((size_t)element->type < GS_COUNT(widths)) {
        field.width = widths[element->type];
    } else if (element->type != GS_PARQUET_FIXED_LEN_BYTE_ARRAY || field.width == 0) {
        gs_parquet_reject(&parser->in);
        return;
    }
    field.name = gs_arena_copy(&footer->names, element->name.data, element->name.size);
    field.leaf = footer->leaf_count;
    field.type = (enum gs_parquet_type)element->type;
    field.is_optional = element->repetition == GS_PARQUET_OPTIONAL;
    check_memory(parser, field.name && gs_vector_push(&footer->fields, field));
}

/* The schema is a tree, listed depth first from its root. */
static void parse_schema(struct parser *parser, size_t count)
{
    int64_t top_level_left = count ? parse_schema_element(&parser->in).children : -1;
    int64_t nested_left = 0;

    for (size_t i = 1; i < count && !parser->in.failed; i++) {
        struct schema_element element = parse_schema_element(&parser->in);
        bool is_leaf = element.children == 0 && element.type >= 0;

        if (nested_left) {
            nested_left--;
        } else {
            top_level_left--;
            if (is_leaf && element.repetition <= GS_PARQUET_OPTIONAL)
                add_field(parser, &element);
        }
        nested_left += element.children;
        parser->footer->leaf_count += is_leaf;
    }
    if (top_level_left || nested_left)
        gs_parquet_reject(&parser->in);
}

static uint32_t parse_encodings(struct gs_thrift_reader *fields)
{
    uint32_t encodings = 0;

    for (size_t count = gs_thrift_list(fields, GS_THRIFT_I32); count; count--)
        encodings |= gs_parquet_encoding_bit(gs_parquet_zigzag(fields->in));
    return encodings;
}

static void parse_column_metadata(struct gs_thrift_reader fields, struct gs_parquet_chunk *chunk)
{
    int64_t dictionary_offset = 0;

    while (gs_thrift_next(&fields)) {
        if (fields.id == GS_PARQUET_COLUMN_ENCODINGS)
            chunk->encodings = parse_encodings(&fields);
        else if (fields.id == GS_PARQUET_COLUMN_CODEC)
            chunk->codec = gs_thrift_size(&fields);
        else if (fields.id == GS_PARQUET_COLUMN_VALUES)
            chunk->values = gs_thrift_integer(&fields);
        else if (fields.id == GS_PARQUET_COLUMN_STORED_SIZE)
            chunk->size = gs_thrift_integer(&fields);
        else if (fields.id == GS_PARQUET_COLUMN_DATA_OFFSET)
            chunk->offset = gs_thrift_integer(&fields);
        else if (fields.id == GS_PARQUET_COLUMN_DICTIONARY_OFFSET)
            dictionary_offset = gs_thrift_integer(&fields);
    }
    /* Some writers put 0 for "no dictionary". */
    if (dictionary_offset > 0 && dictionary_offset < chunk->offset)
        chunk->offset = dictionary_offset;
}

static void parse_chunk(struct parser *parser)
{
    struct gs_parquet_chunk chunk = { 0 };

    for (struct gs_thrift_reader fields = { &parser->in }; gs_thrift_next(&fields);) {
        if (fields.id == GS_PARQUET_CHUNK_FILE_PATH)
            chunk.is_in_another_file = gs_thrift_binary(&fields).size > 0;
        else if (fields.id == GS_PARQUET_CHUNK_METADATA)
            parse_column_metadata(gs_thrift_struct(&fields), &chunk);
        else if (fields.id == GS_PARQUET_CHUNK_CRYPTO_METADATA)
            chunk.is_encrypted = true;
    }
    check_memory(parser, gs_vector_push(&parser->footer->chunks, chunk));
}

static void parse_row_group(struct parser *parser)
{
    struct gs_parquet_footer *footer = parser->footer;
    struct gs_parquet_row_group group = { .first_chunk = footer->chunks.count };

    for (struct gs_thrift_reader fields = { &parser->in }; gs_thrift_next(&fields);) {
        if (fields.id == GS_PARQUET_GROUP_ROWS) {
            group.rows = gs_thrift_integer(&fields);
        } else if (fields.id == GS_PARQUET_GROUP_CHUNKS) {
            for (size_t n = gs_thrift_list(&fields, GS_THRIFT_STRUCT); n && !parser->in.failed; n--)
                parse_chunk(parser);
        }
    }
    group.chunk_count = footer->chunks.count - group.first_chunk;
    check_memory(parser, gs_vector_push(&footer->groups, group));
}

static void parse_file_metadata(struct parser *parser)
{
    bool has_schema = false, has_groups = false;

    for (struct gs_thrift_reader fields = { &parser->in }; gs_thrift_next(&fields);) {
        if (fields.id == GS_PARQUET_FILE_SCHEMA) {
            has_schema = true;
            parse_schema(parser, gs_thrift_list(&fields, GS_THRIFT_STRUCT));
        } else if (fields.id == GS_PARQUET_FILE_ROWS) {
            parser->rows = gs_thrift_integer(&fields);
        } else if (fields.id == GS_PARQUET_FILE_GROUPS) {
            has_groups = true;
            for (size_t n = gs_thrift_list(&fields, GS_THRIFT_STRUCT); n && !parser->in.failed; n--)
                parse_row_group(parser);
        }
    }
    if (!has_schema || !has_groups)
        gs_parquet_reject(&parser->in);
}

/* Sets each group's first row, and returns the total or GS_NONE. */
static int64_t number_rows(struct gs_parquet_footer *footer)
{
    int64_t total = 0;

    for (size_t i = 0; i < footer->groups.count; i++) {
        footer->groups.items[i].first_row = total;
        total = gs_add_total(total, footer->groups.items[i].rows);
    }
    return total;
}

/* Replaces each group's count by its first column's, and tells whether they all were the same. */
static bool take_counts_from_chunks(struct gs_parquet_footer *footer)
{
    bool agreed = footer->fields.count > 0 && footer->groups.count > 0;

    for (size_t i = 0; footer->fields.count && i < footer->groups.count; i++) {
        struct gs_parquet_row_group *group = &footer->groups.items[i];
        const struct gs_parquet_chunk *chunk =
            gs_parquet_find_chunk(footer, group, &footer->fields.items[0]);

        agreed &= chunk && chunk->values == group->rows;
        group->rows = chunk ? chunk->values : group->rows;
    }
    return agreed;
}

/* The file, its row groups and their chunks all count the rows. One wrong count would shift the
 * number of every later row, so two of the three must agree. */
static bool settle_row_counts(struct gs_parquet_footer *footer, int64_t stated, uint64_t file_size)
{
    int64_t total = number_rows(footer);

    if (total != stated && !take_counts_from_chunks(footer)) {
        total = number_rows(footer);
        if (total != stated)
            return false;
    }
    footer->lacks_rows = total < stated;
    return total >= 0 && (uint64_t)total / MAX_ROWS_PER_BYTE <= file_size;
}

int gs_parquet_read_at(const struct gs_parquet_file *file, void *data, size_t size, uint64_t offset,
                       struct gs_error *err)
{
    ssize_t got = gs_file_read_at(file->fd, data, size, offset);

    if (got < 0) {
        gs_error_set(err, errno, "input.unreadable", "cannot read %s", file->path);
        return gs_hint(err, "Check the disk, or copy the folder to a local one.");
    }
    return (size_t)got == size ? 0 : GS_PARQUET_DAMAGED;
}

static int read_footer_size(const struct gs_parquet_file *file, uint32_t *size,
                            struct gs_error *err)
{
    char trailer[TRAILER_BYTES];
    const char *magic = trailer + sizeof(*size);

    if (file->size < GS_PARQUET_MAGIC_BYTES + TRAILER_BYTES)
        return GS_PARQUET_DAMAGED;

    int rc = gs_parquet_read_at(file, trailer, TRAILER_BYTES, file->size - TRAILER_BYTES, err);

    if (rc)
        return rc;
    if (memcmp(magic, GS_PARQUET_ENCRYPTED_MAGIC, GS_PARQUET_MAGIC_BYTES) == 0) {
        gs_error_set(err, 0, GS_PARQUET_UNSUPPORTED, "%s is encrypted", file->path);
        return gs_hint(err, "Decrypt it with the program that wrote it, or export it again.");
    }
    memcpy(size, trailer, sizeof(*size));
    if (memcmp(magic, GS_PARQUET_MAGIC, GS_PARQUET_MAGIC_BYTES) != 0 ||
        *size > gs_min_size(file->size - TRAILER_BYTES, GS_PARQUET_MAX_BYTES))
        return GS_PARQUET_DAMAGED;
    return 0;
}

static int parse_footer(const uint8_t *data, size_t size, uint64_t file_size,
                        struct gs_parquet_footer *footer, struct gs_error *err)
{
    struct parser parser = { { data, data + size }, footer };

    parse_file_metadata(&parser);
    if (!parser.in.failed && settle_row_counts(footer, parser.rows, file_size))
        return 0;
    gs_parquet_footer_free(footer);
    return parser.out_of_memory ? gs_fail_memory(err) : GS_PARQUET_DAMAGED;
}

int gs_parquet_footer_read(const struct gs_parquet_file *file, struct gs_parquet_footer *footer,
                           struct gs_error *err)
{
    struct gs_parquet_block block = { 0 };
    uint32_t size = 0;
    int rc = read_footer_size(file, &size, err);

    if (rc)
        return rc;
    if (!gs_parquet_room(&block, size))
        return gs_fail_memory(err);
    rc = gs_parquet_read_at(file, block.data, size, file->size - TRAILER_BYTES - size, err);
    if (!rc)
        rc = parse_footer(block.data, size, file->size, footer, err);
    free(block.data);
    return rc;
}

void gs_parquet_footer_free(struct gs_parquet_footer *footer)
{
    gs_arena_free(&footer->names);
    gs_vector_free(&footer->fields);
    gs_vector_free(&footer->groups);
    gs_vector_free(&footer->chunks);
    *footer = (struct gs_parquet_footer){ 0 };
}

const struct gs_parquet_field *gs_parquet_find_field(const struct gs_parquet_footer *footer,
                                                     const char *name)
{
    const struct gs_parquet_field *found = NULL;

    for (size_t i = 0; i < footer->fields.count; i++) {
        const struct gs_parquet_field *field = &footer->fields.items[i];

        if (strcmp(field->name, name) == 0)
            return field;
        if (!found && strcasecmp(field->name, name) == 0)
            found = field;
    }
    return found;
}

const struct gs_parquet_chunk *gs_parquet_find_chunk(const struct gs_parquet_footer *footer,
                                                     const struct gs_parquet_row_group *group,
                                                     const struct gs_parquet_field *field)
{
    if (group->chunk_count != footer->leaf_count)
        return NULL;
    return &footer->chunks.items[group->first_chunk + field->leaf];
}
