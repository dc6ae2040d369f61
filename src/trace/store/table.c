#include "trace/store/table.h"

struct gs_table gs_table_open(const struct gs_part *part, uint32_t section)
{
    struct gs_extent extent = gs_part_section(part, section);
    size_t size = sizeof(struct gs_table_header);
    /* The header follows the directory, so that both are one section. */
    const struct gs_table_header *header =
        extent.size ? gs_part_bytes(part, extent.offset + extent.size - size, size) : NULL;
    struct gs_table table = { .part = part };

    if (header) {
        table.header = *header;
        table.header.directory = extent.offset;
    }
    return table;
}

/* NULL in a damaged part. */
static const struct gs_block *directory_entry(const struct gs_table *table, size_t index)
{
    size_t size = gs_block_size(table->header.columns);

    return gs_part_bytes(table->part, table->header.directory + index * size, size);
}

static const struct gs_block *block_at(const struct gs_table *table, size_t block)
{
    return block < table->header.block_count ? directory_entry(table, block) : NULL;
}

static const struct gs_block *group_of(const struct gs_table *table, size_t block)
{
    return directory_entry(table, table->header.block_count + block / GS_GROUP_BLOCKS);
}

static struct gs_chunk chunk_of(const struct gs_table *table, const struct gs_block *block,
                                enum gs_column column)
{
    if (!block || !(table->header.columns >> column & 1))
        return (struct gs_chunk){ GS_NONE, GS_NONE };
    return block->chunks[gs_column_slot(table->header.columns, column)];
}

size_t gs_table_block_rows(const struct gs_table *table, size_t block)
{
    const struct gs_block *entry = block_at(table, block);

    return entry ? entry->rows : 0;
}

struct gs_span gs_table_block_span(const struct gs_table *table, size_t block)
{
    const struct gs_block *entry = block_at(table, block);

    return entry ? (struct gs_span){ chunk_of(table, entry, GS_COL_START).least, entry->last_end }
                 : GS_NO_SPAN;
}

struct gs_chunk gs_table_chunk(const struct gs_table *table, size_t block, enum gs_column column)
{
    return chunk_of(table, block_at(table, block), column);
}

struct gs_chunk_view gs_table_view(const struct gs_table *table, size_t block,
                                   enum gs_column column)
{
    const struct gs_block *entry = block_at(table, block);
    struct gs_chunk chunk = chunk_of(table, entry, column);
    const void *data = entry && chunk.width
                           ? gs_part_bytes(table->part, chunk.offset, entry->rows * chunk.width)
                           : NULL;

    /* Damaged bytes read as the least value, which is at least a valid one. */
    return (struct gs_chunk_view){ data, chunk.least, data ? chunk.width : 0, chunk.has_missing };
}

void gs_table_read(const struct gs_table *table, size_t block, enum gs_column column, int64_t *out)
{
    struct gs_chunk_view view = gs_table_view(table, block, column);
    size_t rows = gs_table_block_rows(table, block);

    gs_chunk_unpack(&view, 0, rows ? rows : GS_BLOCK_ROWS, out);
}

int64_t gs_table_get(const struct gs_table *table, int64_t position, enum gs_column column)
{
    if (position < 0)
        return GS_NONE;

    size_t index = (size_t)position % GS_BLOCK_ROWS;
    struct gs_chunk chunk = gs_table_chunk(table, (size_t)position / GS_BLOCK_ROWS, column);
    const void *data =
        chunk.width ? gs_part_bytes(table->part, chunk.offset + index * chunk.width, chunk.width)
                    : NULL;
    struct gs_chunk_view view = { data, chunk.least, data ? chunk.width : 0, chunk.has_missing };

    return gs_chunk_value(&view, 0);
}

static size_t next_group(size_t block)
{
    return (block / GS_GROUP_BLOCKS + 1) * GS_GROUP_BLOCKS;
}

size_t gs_table_next_during(const struct gs_table *table, size_t block, int64_t from, int64_t to)
{
    while (block < table->header.block_count) {
        const struct gs_block *group = group_of(table, block);

        if (!group || group->last_end < from) {
            block = next_group(block);
            continue;
        }

        const struct gs_block *entry = block_at(table, block);

        if (entry && chunk_of(table, entry, GS_COL_START).least >= to)
            break;
        if (entry && entry->last_end >= from)
            return block;
        block++;
    }
    return table->header.block_count;
}

static bool may_hold(struct gs_chunk chunk, int64_t value)
{
    return chunk.least <= value && value <= chunk.most;
}

int64_t gs_table_find(const struct gs_table *table, enum gs_column column, int64_t value,
                      int64_t after)
{
    size_t first = after == GS_NONE ? 0 : (size_t)after + 1;
    int64_t values[GS_BLOCK_ROWS];

    for (size_t block = first / GS_BLOCK_ROWS;
         value != GS_NONE && block < table->header.block_count;) {
        if (!may_hold(chunk_of(table, group_of(table, block), column), value)) {
            block = next_group(block);
            continue;
        }
        if (may_hold(gs_table_chunk(table, block, column), value)) {
            size_t rows = gs_table_block_rows(table, block);

            gs_table_read(table, block, column, values);
            for (size_t i = block == first / GS_BLOCK_ROWS ? first % GS_BLOCK_ROWS : 0; i < rows;
                 i++) {
                if (values[i] == value)
                    return gs_position(block, i);
            }
        }
        block++;
    }
    return GS_NONE;
}
