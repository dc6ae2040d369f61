#include "codec/sqlite/btree.h"

enum {
    MOST_DEPTH = 20, /* as in SQLite itself */
    AT_FIRST_FREE_BLOCK = 1,
    AT_CELL_COUNT = 3,
    AT_CONTENT_START = 5,
    AT_FRAGMENT_BYTES = 7,
    LEAF_HEADER_BYTES = 8,
    INTERIOR_HEADER_BYTES = 12,
    PAGE_NUMBER_BYTES = 4,
};

struct walk {
    const struct gs_sqlite_source *source;
    int64_t least, most; /* the rowids that are looked for */
    struct gs_sqlite_leaves *leaves;
    uint64_t visits_left; /* ends the walk of a tree whose pages point at each other */
    uint8_t *buffers[MOST_DEPTH];
    struct gs_error *err;
};

/* A page, and the rowids that its parents allow it. */
struct subtree {
    uint32_t page;
    int64_t least, most;
    size_t cell_size; /* of the cell that points to it */
};

bool gs_sqlite_parse_page(const struct gs_sqlite_source *source, uint32_t number,
                          const uint8_t *data, size_t size, enum gs_sqlite_page_type type,
                          struct gs_sqlite_page *page)
{
    uint32_t start = number == 1 ? GS_SQLITE_HEADER_BYTES : 0;
    uint32_t header_end =
        start + (type == GS_SQLITE_LEAF ? LEAF_HEADER_BYTES : INTERIOR_HEADER_BYTES);

    if (size < header_end || data[start] != type)
        return false;
    page->data = data;
    page->header = data + start;
    page->pointers = data + header_end;
    page->cell_count = gs_sqlite_u16(data + start + AT_CELL_COUNT);
    page->cells_begin = header_end + 2 * page->cell_count;
    page->cells_end = (uint32_t)gs_min_size(size, source->usable_size);
    page->usable_size = source->usable_size;
    return page->cells_begin <= page->cells_end;
}

bool gs_sqlite_page_adds_up(const struct gs_sqlite_page *page, size_t cell_bytes)
{
    uint32_t start = gs_sqlite_u16(page->header + AT_CONTENT_START), previous = 0;
    uint32_t block = gs_sqlite_u16(page->header + AT_FIRST_FREE_BLOCK);
    size_t total = (start ? start : 65536) + cell_bytes + page->header[AT_FRAGMENT_BYTES];

    /* A free block starts with the next one's offset and its own size. */
    while (block > previous && block < page->cells_end) {
        total += gs_sqlite_u16(page->data + block + 2);
        previous = block;
        block = gs_sqlite_u16(page->data + block);
    }
    return total == page->usable_size;
}

uint32_t gs_sqlite_spilled_local_size(uint32_t usable_size, uint32_t size)
{
    uint32_t least = (usable_size - 12) * 32 / 255 - 23;
    uint32_t filling_pages = least + (size - least) % (usable_size - PAGE_NUMBER_BYTES);

    return filling_pages <= usable_size - 35 ? filling_pages : least;
}

/* The child that a cell points to, and its last rowid. False if the cell is not whole. */
static bool read_branch(const struct gs_sqlite_page *page, size_t index, struct subtree *child)
{
    uint32_t offset = gs_sqlite_u16(page->pointers + 2 * index);

    if (offset < page->cells_begin || offset >= page->cells_end)
        return false;

    const uint8_t *at = page->data + offset + PAGE_NUMBER_BYTES;

    child->page = gs_sqlite_u32(page->data + offset);
    child->most = (int64_t)gs_sqlite_varint(&at);
    child->cell_size = (size_t)(at - page->data) - offset;
    return at <= page->data + page->cells_end;
}

/* A key that is too large would shut out all the children after it, so it must also lie below the
 * next one, unless that one is plainly wrong itself. */
static bool read_sound_branch(const struct gs_sqlite_page *page, size_t index,
                              const struct subtree *rest, struct subtree *child)
{
    struct subtree next;

    child->least = rest->least;
    if (!read_branch(page, index, child) || child->most < rest->least || child->most >= rest->most)
        return false;
    return index + 1 == page->cell_count || !read_branch(page, index + 1, &next) ||
           next.most >= child->most || next.most < rest->least;
}

static uint32_t last_child(const struct gs_sqlite_page *page)
{
    return gs_sqlite_u32(page->pointers - PAGE_NUMBER_BYTES);
}

static bool is_leaf(const struct walk *walk, uint32_t page)
{
    uint8_t type = 0;
    size_t got;

    return gs_sqlite_source_read(walk->source, page, &type, 1, &got, walk->err) == 0 &&
           type == GS_SQLITE_LEAF;
}

/* All children lie at one depth, so two of them speak for the rest, which need not be read. */
static bool has_leaf_children(const struct walk *walk, const struct gs_sqlite_page *page)
{
    struct subtree first;

    return page->cell_count > 0 && read_branch(page, 0, &first) && is_leaf(walk, first.page) &&
           is_leaf(walk, last_child(page));
}

static int add_leaf(struct walk *walk, const struct subtree *leaf)
{
    return gs_vector_push(&walk->leaves->list, (struct gs_sqlite_leaf){ leaf->most, leaf->page })
               ? 0
               : gs_fail_memory(walk->err);
}

static int count_damage(struct walk *walk)
{
    walk->leaves->damaged_places++;
    return 0;
}

static int visit(struct walk *walk, const struct subtree *tree, size_t depth, bool known_leaf);

static int visit_children(struct walk *walk, const struct gs_sqlite_page *page,
                          const struct subtree *tree, size_t depth)
{
    struct subtree rest = { last_child(page), tree->least, tree->most }, child;
    bool leaves = has_leaf_children(walk, page);
    size_t cell_bytes = 0, sound_cells = 0;

    for (size_t i = 0; i < page->cell_count && rest.least <= walk->most; i++) {
        if (!read_sound_branch(page, i, &rest, &child)) {
            count_damage(walk);
            continue;
        }
        if (visit(walk, &child, depth + 1, leaves))
            return -1;
        rest.least = child.most + 1;
        cell_bytes += child.cell_size;
        sound_cells++;
    }
    if (sound_cells == page->cell_count && !gs_sqlite_page_adds_up(page, cell_bytes))
        count_damage(walk);
    return visit(walk, &rest, depth + 1, leaves);
}

static int visit(struct walk *walk, const struct subtree *tree, size_t depth, bool known_leaf)
{
    const struct gs_sqlite_source *source = walk->source;
    struct gs_sqlite_page page;
    size_t got;

    if (tree->most < walk->least || tree->least > walk->most)
        return 0;
    /* Page 1 is the root of the schema, and nobody's child. */
    if (tree->page < (depth ? 2U : 1U) || tree->page > source->page_count || depth == MOST_DEPTH ||
        walk->visits_left == 0)
        return count_damage(walk);
    walk->visits_left--;
    if (known_leaf)
        return add_leaf(walk, tree);

    if (!walk->buffers[depth])
        walk->buffers[depth] = calloc(1, source->page_size + GS_SQLITE_PADDING);

    uint8_t *data = walk->buffers[depth];

    if (!data)
        return gs_fail_memory(walk->err);
    if (gs_sqlite_source_read(source, tree->page, data, source->page_size, &got, walk->err))
        return -1;
    if (gs_sqlite_parse_page(source, tree->page, data, got, GS_SQLITE_LEAF, &page))
        return add_leaf(walk, tree);
    if (gs_sqlite_parse_page(source, tree->page, data, got, GS_SQLITE_INTERIOR, &page))
        return visit_children(walk, &page, tree, depth);
    return count_damage(walk);
}

int gs_sqlite_find_leaves(const struct gs_sqlite_source *source, uint32_t root_page, int64_t least,
                          int64_t most, struct gs_sqlite_leaves *leaves, struct gs_error *err)
{
    struct walk walk = { source, least, most, leaves, .err = err };
    const struct subtree root = { root_page, INT64_MIN, INT64_MAX };

    walk.visits_left = 2 * (uint64_t)source->page_count + 1000;

    int rc = visit(&walk, &root, 0, false);

    for (size_t i = 0; i < MOST_DEPTH; i++)
        free(walk.buffers[i]);
    return rc;
}

/* An overflow page is the next one's number and then content. It is read straight into place, its
 * number landing on four bytes that are then put back. `*whole` tells whether all were there. */
static int read_overflow(const struct gs_sqlite_source *source, const struct gs_sqlite_row *row,
                         uint8_t *record, size_t size, bool *whole, struct gs_error *err)
{
    uint32_t next = gs_sqlite_u32(row->record + row->local_size);

    *whole = false;
    for (size_t done = row->local_size; done < size;) {
        size_t wanted = gs_min_size(size - done + PAGE_NUMBER_BYTES, source->usable_size), got;
        uint8_t *start = record + done - PAGE_NUMBER_BYTES, covered[PAGE_NUMBER_BYTES];

        memcpy(covered, start, sizeof(covered));
        if (gs_sqlite_source_read(source, next, start, wanted, &got, err))
            return -1;
        if (got < wanted)
            return 0;
        next = gs_sqlite_u32(start);
        memcpy(start, covered, sizeof(covered));
        done += wanted - PAGE_NUMBER_BYTES;
    }
    *whole = size < row->size || next == 0; /* a chain that goes on has lost its way */
    return 0;
}

int gs_sqlite_load_record(const struct gs_sqlite_source *source, const struct gs_sqlite_row *row,
                          uint64_t size, struct gs_arena *arena, const uint8_t **record,
                          struct gs_error *err)
{
    bool whole;

    *record = size <= row->local_size ? row->record : NULL;
    if (size <= row->local_size || size > row->size || size > source->stamp.size)
        return 0;

    uint8_t *copy = gs_arena_new(arena, uint8_t, size + GS_SQLITE_PADDING);

    if (!copy)
        return gs_fail_memory(err);
    memcpy(copy, row->record, row->local_size);
    if (read_overflow(source, row, copy, size, &whole, err))
        return -1;
    *record = whole ? copy : NULL;
    return 0;
}
