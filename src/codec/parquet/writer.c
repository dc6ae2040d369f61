#include "codec/parquet/writer.h"

#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "codec/parquet/encoder.h"
#include "codec/parquet/format.h"

enum {
    DEFAULT_GROUP_ROWS = 1 << 17,
    MAX_GROUP_ROWS = 1 << 22,
    /* A row group ends early once its dictionaries hold this much. With the limit on one step,
     * and repair tripling a text, no page outgrows what our reader takes. */
    MAX_DICTIONARY_BYTES = 32 << 20,
    MAX_STEP_TEXT_BYTES = 64 << 20,
    FORMAT_VERSION = 1,
    TYPE_DEFINED_ORDER = 1,
};

struct gs_parquet_writer {
    int fd;
    struct gs_parquet_layout layout;
    struct gs_parquet_encoder *encoders;
    struct gs_parquet_encoded encoded;
    size_t pending_rows;
    struct gs_buffer groups; /* their entries in the footer */
    size_t group_count;
    struct gs_parquet_written written;
};

static int put(struct gs_parquet_writer *writer, const char *data, size_t size,
               struct gs_error *err)
{
    while (size) {
        ssize_t count = write(writer->fd, data, size);

        if (count < 0 && errno == EINTR)
            continue;
        if (count <= 0) {
            gs_error_set(err, count ? errno : ENOSPC, "output.unwritable", "cannot write %s",
                         writer->layout.path);
            return gs_hint(err, "Check the free space there, or write to another place.");
        }
        data += count;
        size -= (size_t)count;
        writer->written.bytes += (uint64_t)count;
    }
    return 0;
}

int gs_parquet_writer_new(int fd, const struct gs_parquet_layout *layout,
                          struct gs_parquet_writer **out, struct gs_error *err)
{
    if (layout->column_count == 0)
        return gs_fail(err, "internal", "%s would have no columns", layout->path);

    struct gs_parquet_writer *writer = calloc(1, sizeof(*writer));

    if (!writer)
        return gs_fail_memory(err);
    writer->fd = fd;
    writer->layout = *layout;
    writer->layout.group_rows =
        layout->group_rows ? gs_min_size(layout->group_rows, MAX_GROUP_ROWS) : DEFAULT_GROUP_ROWS;
    writer->encoders = calloc(layout->column_count, sizeof(*writer->encoders));
    if (writer->encoders ? put(writer, GS_PARQUET_MAGIC, GS_PARQUET_MAGIC_BYTES, err)
                         : gs_fail_memory(err)) {
        gs_parquet_writer_free(writer);
        return -1;
    }
    for (size_t i = 0; i < layout->column_count; i++)
        writer->encoders[i].column = &layout->columns[i];
    *out = writer;
    return 0;
}

static int write_group(struct gs_parquet_writer *writer, struct gs_error *err)
{
    struct gs_thrift_writer group = { &writer->groups };
    struct gs_parquet_encoded *chunk = &writer->encoded;
    size_t size = 0;

    gs_thrift_add_list(&group, GS_PARQUET_GROUP_CHUNKS, GS_THRIFT_STRUCT,
                       writer->layout.column_count);
    for (size_t i = 0; i < writer->layout.column_count; i++) {
        if (!gs_parquet_encoder_flush(&writer->encoders[i], writer->written.bytes, chunk,
                                      group.out))
            return gs_fail_memory(err);
        if (put(writer, chunk->bytes.data, chunk->bytes.size, err))
            return -1;
        size += chunk->size_before_compression;
    }
    gs_thrift_add_i64(&group, GS_PARQUET_GROUP_SIZE, (int64_t)size);
    gs_thrift_add_i64(&group, GS_PARQUET_GROUP_ROWS, (int64_t)writer->pending_rows);
    gs_thrift_end(&group);
    writer->group_count++;
    writer->written.rows += writer->pending_rows;
    writer->pending_rows = 0;
    return writer->groups.failed ? gs_fail_memory(err) : 0;
}

/* How many of the rows from `first` on, up to `most`, to add before the group's size is checked
 * again. 0 if the first alone has too much text. */
static size_t rows_in_step(const struct gs_parquet_layout *layout,
                           const union gs_parquet_input *inputs, size_t first, size_t most)
{
    for (; most; most /= 2) {
        size_t bytes = 0;

        for (size_t i = 0; i < layout->column_count; i++) {
            if (gs_parquet_is_number(layout->columns[i].type))
                continue;
            for (size_t row = first; row < first + most; row++)
                bytes += inputs[i].texts[row].data ? inputs[i].texts[row].size : 0;
        }
        if (bytes <= MAX_STEP_TEXT_BYTES)
            break;
    }
    return most;
}

int gs_parquet_writer_add(struct gs_parquet_writer *writer, const union gs_parquet_input *inputs,
                          size_t rows, struct gs_error *err)
{
    const struct gs_parquet_layout *layout = &writer->layout;

    for (size_t first = 0, count; first < rows; first += count) {
        size_t room = gs_min_size(layout->group_rows - writer->pending_rows, GS_BATCH_ROWS);
        size_t dictionary_bytes = 0;

        count = rows_in_step(layout, inputs, first, gs_min_size(room, rows - first));
        if (count == 0) {
            gs_error_set(err, 0, "output.too-large", "a row for %s has more than %d MiB of text",
                         layout->path, MAX_STEP_TEXT_BYTES >> 20);
            return gs_hint(err, "Leave that row out, or choose another format.");
        }
        for (size_t i = 0; i < layout->column_count; i++) {
            if (!gs_parquet_encoder_add(&writer->encoders[i], inputs[i], first, count))
                return gs_fail_memory(err);
            dictionary_bytes += writer->encoders[i].dictionary.bytes.size;
        }
        writer->pending_rows += count;

        bool is_full =
            writer->pending_rows == layout->group_rows || dictionary_bytes >= MAX_DICTIONARY_BYTES;

        if (is_full && write_group(writer, err))
            return -1;
    }
    return 0;
}

/* Adds a union whose chosen member is a struct with no fields. */
static void add_empty_choice(struct gs_thrift_writer choice, int id)
{
    struct gs_thrift_writer member = gs_thrift_add_struct(&choice, id);

    gs_thrift_end(&member);
    gs_thrift_end(&choice);
}

static void add_schema(struct gs_thrift_writer *file, const struct gs_parquet_layout *layout)
{
    struct gs_thrift_writer root = { file->out };

    gs_thrift_add_list(file, GS_PARQUET_FILE_SCHEMA, GS_THRIFT_STRUCT, layout->column_count + 1);
    gs_thrift_add_binary(&root, GS_PARQUET_ELEMENT_NAME, gs_slice_of("schema"));
    gs_thrift_add_i32(&root, GS_PARQUET_ELEMENT_CHILDREN, (int32_t)layout->column_count);
    gs_thrift_end(&root);
    for (size_t i = 0; i < layout->column_count; i++) {
        const struct gs_scan_column *column = &layout->columns[i];
        struct gs_thrift_writer element = { file->out };

        gs_thrift_add_i32(&element, GS_PARQUET_ELEMENT_TYPE, gs_parquet_stored_type(column->type));
        gs_thrift_add_i32(&element, GS_PARQUET_ELEMENT_REPETITION, GS_PARQUET_OPTIONAL);
        gs_thrift_add_binary(&element, GS_PARQUET_ELEMENT_NAME, gs_slice_of(column->name));
        if (column->type == GS_VALUE_TEXT) {
            gs_thrift_add_i32(&element, GS_PARQUET_ELEMENT_CONVERTED_TYPE,
                              GS_PARQUET_CONVERTED_UTF8);
            add_empty_choice(gs_thrift_add_struct(&element, GS_PARQUET_ELEMENT_LOGICAL_TYPE),
                             GS_PARQUET_LOGICAL_STRING);
        }
        gs_thrift_end(&element);
    }
}

static void build_footer(const struct gs_parquet_writer *writer, struct gs_buffer *out)
{
    struct gs_thrift_writer file = { out };
    size_t columns = writer->layout.column_count;

    gs_thrift_add_i32(&file, GS_PARQUET_FILE_VERSION, FORMAT_VERSION);
    add_schema(&file, &writer->layout);
    gs_thrift_add_i64(&file, GS_PARQUET_FILE_ROWS, (int64_t)writer->written.rows);
    gs_thrift_add_list(&file, GS_PARQUET_FILE_GROUPS, GS_THRIFT_STRUCT, writer->group_count);
    gs_buffer_add(out, writer->groups.data, writer->groups.size);
    gs_thrift_add_binary(&file, GS_PARQUET_FILE_CREATED_BY,
                         gs_slice_of("gpuscope version " GS_VERSION));
    /* Readers ignore the bounds of a column whose order is not stated. */
    gs_thrift_add_list(&file, GS_PARQUET_FILE_COLUMN_ORDERS, GS_THRIFT_STRUCT, columns);
    for (size_t i = 0; i < columns; i++)
        add_empty_choice((struct gs_thrift_writer){ out }, TYPE_DEFINED_ORDER);
    gs_thrift_end(&file);

    uint32_t size = (uint32_t)out->size;

    gs_buffer_add(out, &size, sizeof(size));
    gs_buffer_add_text(out, GS_PARQUET_MAGIC);
}

int gs_parquet_writer_finish(struct gs_parquet_writer *writer, struct gs_parquet_written *written,
                             struct gs_error *err)
{
    struct gs_buffer footer = { 0 };

    if (writer->pending_rows && write_group(writer, err))
        return -1;
    build_footer(writer, &footer);

    int rc = footer.failed ? gs_fail_memory(err) : put(writer, footer.data, footer.size, err);

    gs_buffer_free(&footer);
    for (size_t i = 0; i < writer->layout.column_count; i++)
        writer->written.repaired_texts += writer->encoders[i].repaired_texts;
    if (written)
        *written = writer->written;
    return rc;
}

void gs_parquet_writer_free(struct gs_parquet_writer *writer)
{
    if (!writer)
        return;
    for (size_t i = 0; writer->encoders && i < writer->layout.column_count; i++)
        gs_parquet_encoder_free(&writer->encoders[i]);
    free(writer->encoders);
    gs_parquet_encoded_free(&writer->encoded);
    gs_buffer_free(&writer->groups);
    free(writer);
}
