/* The b-tree of a rowid table. Damage is no error here: what cannot be trusted is left out. */
#ifndef GS_CODEC_SQLITE_BTREE_H
#define GS_CODEC_SQLITE_BTREE_H

#include "base/arena.h"
#include "base/vector.h"
#include "codec/sqlite/record.h"
#include "codec/sqlite/source.h"

enum gs_sqlite_page_type {
    GS_SQLITE_INTERIOR = 5,
    GS_SQLITE_LEAF = 13,
};

struct gs_sqlite_page {
    const uint8_t *data;
    const uint8_t *header;
    const uint8_t *pointers; /* two bytes for each cell */
    uint32_t cell_count;
    uint32_t cells_begin;
    uint32_t cells_end; /* the usable size, or less where the file is cut off */
    uint32_t usable_size;
};

/* A row in a leaf. Its record goes on in overflow pages if `local_size` is less than `size`. */
struct gs_sqlite_row {
    int64_t rowid;
    const uint8_t *record;
    uint32_t size;
    uint32_t local_size;
    uint32_t cell_size; /* what it takes up in the page */
};

/* A leaf may hold the rowids above those of the leaf before it, up to `last_rowid`. The bounds rise
 * strictly, so no row comes twice even if a page does. */
struct gs_sqlite_leaf {
    int64_t last_rowid;
    uint32_t page;
};

struct gs_sqlite_leaves {
    GS_VECTOR(struct gs_sqlite_leaf) list;
    uint64_t damaged_places;
};

/* Lists, in order, the leaves that may hold rowids from `least` to `most`. */
int gs_sqlite_find_leaves(const struct gs_sqlite_source *source, uint32_t root_page, int64_t least,
                          int64_t most, struct gs_sqlite_leaves *leaves, struct gs_error *err);

/* False unless the `size` bytes at hand start a sound page of that type. */
bool gs_sqlite_parse_page(const struct gs_sqlite_source *source, uint32_t number,
                          const uint8_t *data, size_t size, enum gs_sqlite_page_type type,
                          struct gs_sqlite_page *page);

/* Whether cells of that many bytes and the free space fill the page. If not, cells have been lost
 * from its list, which nothing else would show. */
bool gs_sqlite_page_adds_up(const struct gs_sqlite_page *page, size_t cell_bytes);

uint32_t gs_sqlite_spilled_local_size(uint32_t usable_size, uint32_t size);

/* False if the cell is not whole. */
static inline bool gs_sqlite_leaf_row(const struct gs_sqlite_page *page, size_t index,
                                      struct gs_sqlite_row *row)
{
    uint32_t offset = gs_sqlite_u16(page->pointers + 2 * index);

    if (GS_UNLIKELY(offset < page->cells_begin || offset >= page->cells_end))
        return false;

    const uint8_t *at = page->data + offset;
    uint64_t size = gs_sqlite_varint(&at), stored = size;

    row->rowid = (int64_t)gs_sqlite_varint(&at);
    row->record = at;
    row->size = row->local_size = (uint32_t)size;
    if (GS_UNLIKELY(size > page->usable_size - 35)) {
        if (size > INT32_MAX - GS_SERIAL_BYTES)
            return false;
        row->local_size = gs_sqlite_spilled_local_size(page->usable_size, row->size);
        stored = row->local_size + sizeof(uint32_t); /* the first overflow page's number */
    }
    row->cell_size = (uint32_t)(at - page->data) - offset + (uint32_t)stored;
    if (GS_UNLIKELY(row->cell_size < sizeof(uint32_t)))
        row->cell_size = sizeof(uint32_t); /* room for the free block that it may become */
    return offset + row->cell_size <= page->cells_end;
}

/* Sets `*record` to at least the first `size` bytes of the row's record, which are put together in
 * the arena if they overflow; or to NULL if they are damaged. */
int gs_sqlite_load_record(const struct gs_sqlite_source *source, const struct gs_sqlite_row *row,
                          uint64_t size, struct gs_arena *arena, const uint8_t **record,
                          struct gs_error *err);

#endif
