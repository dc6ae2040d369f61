#include "trace/store/block_file.h"

#include "base/cpu.h"

enum {
    BATCH_BYTES = 512 << 10
};

static size_t temperature(enum gs_column column)
{
    return column > GS_COL_LANE && column != GS_COL_PATH;
}

GS_ALWAYS_INLINE void find_last_end_loop(const int64_t *start, const int64_t *duration,
                                         size_t count, int64_t *last_end)
{
    int64_t last = INT64_MIN;

    for (size_t i = 0; i < count; i++)
        last = gs_max(last, (int64_t)((uint64_t)start[i] + (uint64_t)duration[i]));
    *last_end = last;
}
GS_VECTORISED(find_last_end,
              (const int64_t *start, const int64_t *duration, size_t count, int64_t *last_end),
              (start, duration, count, last_end))

static void place_chunks(const struct gs_block_file *file, struct gs_block *block,
                         const struct gs_block_batch *batch)
{
    struct gs_chunk *chunk = block->chunks;

    for (uint64_t left = file->columns; left; chunk++)
        chunk->offset += batch->extents[temperature(gs_take_column(&left))].offset;
}

static bool list_batch(struct gs_block_file *file, const struct gs_block_queue *queue,
                       struct gs_block_batch batch)
{
    size_t size = gs_block_size(file->columns);

    for (size_t i = 0; i < queue->blocks.count; i++) {
        struct gs_written_block block = queue->blocks.items[i];
        char *description = queue->descriptions.data + i * size;

        place_chunks(file, (struct gs_block *)description, &batch);
        block.description = file->descriptions.size / size;
        block.batch = file->batches.count;
        gs_buffer_add(&file->descriptions, description, size);
        if (file->descriptions.failed || !gs_vector_push(&file->blocks, block))
            return false;
    }
    return gs_vector_push(&file->batches, batch);
}

static int flush(struct gs_block_file *file, struct gs_block_queue *queue, struct gs_error *err)
{
    struct gs_block_batch batch = { .live_blocks = queue->blocks.count };

    if (!queue->blocks.count)
        return 0;
    for (size_t i = 0; i < GS_COUNT(queue->bytes); i++) {
        struct gs_buffer *bytes = &queue->bytes[i];

        if (gs_part_append(file->part, bytes->data, bytes->size, &batch.extents[i], err))
            return -1;
        gs_buffer_clear(bytes);
    }
    pthread_mutex_lock(&file->lock);
    bool listed = list_batch(file, queue, batch);
    pthread_mutex_unlock(&file->lock);

    gs_buffer_clear(&queue->descriptions);
    queue->blocks.count = 0;
    return listed ? 0 : gs_fail_memory(err);
}

static struct gs_sort_key key_at(enum gs_order order, const struct gs_rows *rows, size_t index)
{
    return gs_sort_key(order, rows->columns[GS_COL_START][index],
                       rows->columns[GS_COL_DURATION][index], rows->columns[GS_COL_ROW][index]);
}

int gs_block_file_put(struct gs_block_file *file, size_t worker, size_t number,
                      const struct gs_rows *rows, struct gs_error *err)
{
    struct gs_block_queue *queue = &file->queues[worker];
    struct gs_written_block written = { .first.start = (int64_t)number };
    struct gs_block *block =
        (struct gs_block *)gs_buffer_extend(&queue->descriptions, gs_block_size(file->columns));

    if (!block)
        return gs_fail_memory(err);
    block->rows = rows->count;
    block->last_end = GS_NONE;
    if (file->order != GS_BY_BLOCK) {
        written.first = key_at(file->order, rows, 0);
        written.last = key_at(file->order, rows, rows->count - 1);
        find_last_end(rows->columns[GS_COL_START], rows->columns[GS_COL_DURATION], rows->count,
                      &block->last_end);
    }

    struct gs_chunk *chunk = block->chunks;

    for (uint64_t left = file->columns; left;) {
        enum gs_column column = gs_take_column(&left);

        *chunk++ =
            gs_chunk_pack(rows->columns[column], rows->count, &queue->bytes[temperature(column)]);
    }
    if (queue->bytes[0].failed || queue->bytes[1].failed ||
        !gs_vector_push(&queue->blocks, written))
        return gs_fail_memory(err);
    return queue->bytes[0].size + queue->bytes[1].size >= BATCH_BYTES ? flush(file, queue, err) : 0;
}

int gs_block_file_put_run(struct gs_block_file *file, size_t worker, struct gs_row_buffer *buffer,
                          struct gs_error *err)
{
    if (!gs_row_buffer_sort(buffer))
        return gs_fail_memory(err);
    for (size_t first = 0; first < buffer->count; first += GS_BLOCK_ROWS) {
        struct gs_rows rows =
            gs_row_buffer_rows(buffer, first, gs_min_size(GS_BLOCK_ROWS, buffer->count - first));

        if (gs_block_file_put(file, worker, 0, &rows, err))
            return -1;
    }
    buffer->count = 0;
    return 0;
}

static int compare_blocks(const void *a, const void *b)
{
    return gs_compare_keys(((const struct gs_written_block *)a)->first,
                           ((const struct gs_written_block *)b)->first);
}

static void free_queue(struct gs_block_queue *queue)
{
    gs_buffer_free(&queue->bytes[0]);
    gs_buffer_free(&queue->bytes[1]);
    gs_buffer_free(&queue->descriptions);
    gs_vector_free(&queue->blocks);
}

int gs_block_file_settle(struct gs_block_file *file, struct gs_error *err)
{
    size_t kept = 0;

    for (size_t worker = 0; worker < file->context->threads; worker++) {
        if (flush(file, &file->queues[worker], err))
            return -1;
        free_queue(&file->queues[worker]);
    }
    for (size_t i = 0; i < file->blocks.count; i++) {
        struct gs_written_block block = file->blocks.items[i];
        struct gs_block_batch *batch = &file->batches.items[block.batch];

        if (!block.replaced) {
            file->blocks.items[kept++] = block;
        } else if (--batch->live_blocks == 0) {
            gs_part_discard(file->part, batch->extents[0]);
            gs_part_discard(file->part, batch->extents[1]);
        }
    }
    file->blocks.count = kept;
    gs_vector_sort(&file->blocks, compare_blocks);
    return 0;
}

const struct gs_block *gs_block_file_describe(const struct gs_block_file *file,
                                              const struct gs_written_block *block)
{
    return (const struct gs_block *)(file->descriptions.data +
                                     block->description * gs_block_size(file->columns));
}

void gs_block_file_free(struct gs_block_file *file)
{
    for (size_t worker = 0; file->queues && worker < file->context->threads; worker++)
        free_queue(&file->queues[worker]);
    free(file->queues);
    gs_buffer_free(&file->descriptions);
    gs_vector_free(&file->blocks);
    gs_vector_free(&file->batches);
}
