#include "trace/store/table_writer.h"

#include <string.h>

#include "trace/store/block_file.h"

/* Rows that arrive out of order are sorted this many at a time. */
enum {
    RUN_ROWS = 8 * GS_BLOCK_ROWS
};

struct sink {
    GS_WORKER_ALIGNED struct gs_row_buffer rows;
};

struct gs_table_writer {
    struct gs_block_file file;
    struct sink *sinks;
    int64_t shift;
};

struct gs_table_writer *gs_table_writer_new(struct gs_part_writer *part,
                                            const struct gs_context *context, uint64_t columns,
                                            enum gs_order order)
{
    struct gs_table_writer *writer = malloc(sizeof(*writer));

    if (!writer)
        return NULL;
    *writer = (struct gs_table_writer){
        { part, context, columns, order, gs_worker_array(context, sizeof(struct gs_block_queue)),
          PTHREAD_MUTEX_INITIALIZER },
        gs_worker_array(context, sizeof(struct sink)),
    };
    if (!writer->sinks || !writer->file.queues) {
        gs_table_writer_free(writer);
        return NULL;
    }
    for (size_t worker = 0; worker < context->threads; worker++)
        writer->sinks[worker].rows = (struct gs_row_buffer){ .stored = columns, .order = order };
    return writer;
}

void gs_table_writer_free(struct gs_table_writer *writer)
{
    if (!writer)
        return;
    for (size_t worker = 0; writer->sinks && worker < writer->file.context->threads; worker++)
        gs_row_buffer_free(&writer->sinks[worker].rows);
    free(writer->sinks);
    gs_block_file_free(&writer->file);
    free(writer);
}

int gs_table_end_run(struct gs_table_writer *writer, size_t worker, struct gs_error *err)
{
    return gs_block_file_put_run(&writer->file, worker, &writer->sinks[worker].rows, err);
}

int gs_table_add(struct gs_table_writer *writer, size_t worker, const struct gs_rows *rows,
                 size_t first, size_t count, struct gs_error *err)
{
    struct gs_row_buffer *buffer = &writer->sinks[worker].rows;

    while (count) {
        size_t limit = buffer->count < GS_BLOCK_ROWS ? GS_BLOCK_ROWS : RUN_ROWS;
        size_t taken = gs_min_size(count, limit - buffer->count);

        if (!gs_row_buffer_reserve(buffer, limit))
            return gs_fail_memory(err);
        gs_row_buffer_append(buffer, rows, first, taken);
        first += taken;
        count -= taken;
        /* Sorted rows leave a block at a time, while they are still in cache. */
        if (buffer->count == limit && (limit == RUN_ROWS || gs_row_buffer_is_sorted(buffer)) &&
            gs_table_end_run(writer, worker, err))
            return -1;
    }
    return 0;
}

int gs_table_put_block(struct gs_table_writer *writer, size_t worker, size_t block,
                       const struct gs_rows *rows, struct gs_error *err)
{
    /* Only a damaged table has an empty block, and what is made from one is thrown away. */
    return rows->count ? gs_block_file_put(&writer->file, worker, block, rows, err) : 0;
}

void gs_table_shift_starts(struct gs_table_writer *writer, int64_t offset)
{
    writer->shift = offset;
}

static int64_t shifted(int64_t time, int64_t offset)
{
    return time == GS_NONE ? GS_NONE : gs_wrapping_add(time, offset);
}

/* Values are stored as distances from their block's least, so only the descriptions change. */
static void shift_blocks(struct gs_block_file *file, int64_t offset)
{
    for (size_t at = 0; at < file->descriptions.size; at += gs_block_size(file->columns)) {
        struct gs_block *block = (struct gs_block *)(file->descriptions.data + at);
        struct gs_chunk *start = &block->chunks[gs_column_slot(file->columns, GS_COL_START)];

        block->last_end = shifted(block->last_end, offset);
        start->least = shifted(start->least, offset);
        start->most = shifted(start->most, offset);
    }
}

static void widen_bounds(struct gs_block *group, const struct gs_block *block, size_t chunk_count)
{
    group->rows += block->rows;
    group->last_end = gs_max(group->last_end, block->last_end);
    for (size_t i = 0; i < chunk_count; i++) {
        struct gs_chunk *bounds = &group->chunks[i];
        int64_t least = block->chunks[i].least;

        if (least != GS_NONE)
            bounds->least = gs_min(gs_or(bounds->least, least), least);
        bounds->most = gs_max(bounds->most, block->chunks[i].most);
    }
}

static struct gs_table_header write_directory(const struct gs_block_file *file,
                                              struct gs_buffer *out)
{
    struct gs_table_header header = { file->columns, .block_count = file->blocks.count };
    size_t size = gs_block_size(file->columns);

    for (size_t i = 0; i < file->blocks.count; i++)
        gs_buffer_add(out, gs_block_file_describe(file, &file->blocks.items[i]), size);
    for (size_t i = 0; i < file->blocks.count && !out->failed; i++) {
        const struct gs_block *block = gs_block_file_describe(file, &file->blocks.items[i]);

        header.row_count += block->rows;
        if (i % GS_GROUP_BLOCKS == 0)
            gs_buffer_add(out, block, size);
        else
            widen_bounds((struct gs_block *)(out->data + out->size - size), block,
                         (size_t)__builtin_popcountll(file->columns));
    }
    gs_buffer_add(out, &header, sizeof(header));
    return header;
}

int gs_table_finish(struct gs_table_writer *writer, uint32_t section, struct gs_table *view,
                    struct gs_error *err)
{
    struct gs_block_file *file = &writer->file;

    for (size_t worker = 0; worker < file->context->threads; worker++) {
        if (gs_table_end_run(writer, worker, err))
            return -1;
        gs_row_buffer_free(&writer->sinks[worker].rows);
    }
    if (gs_block_file_settle(file, err) ||
        (file->order != GS_BY_BLOCK && gs_block_file_merge(file, err)))
        return -1;
    if (view)
        *view = (struct gs_table){ 0 };
    if (!file->blocks.count)
        return 0;
    if (writer->shift)
        shift_blocks(file, writer->shift);

    struct gs_buffer directory = { 0 };
    struct gs_table_header header = write_directory(file, &directory);
    struct gs_extent extent;
    int rc = directory.failed
                 ? gs_fail_memory(err)
                 : gs_part_append(file->part, directory.data, directory.size, &extent, err);

    gs_buffer_free(&directory);
    if (rc || gs_part_name_section(file->part, section, extent, err))
        return -1;
    if (!view)
        return 0;
    view->header = header;
    view->header.directory = extent.offset;
    return gs_part_snapshot(file->part, &view->part, err);
}
