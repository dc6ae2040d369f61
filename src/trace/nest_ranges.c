#include "base/tuple_set.h"
#include "trace/nesting.h"
#include "trace/open_ranges.h"
#include "trace/store/table_writer.h"

struct nester {
    const struct gs_trace *trace;
    const struct gs_table *scopes;
    gs_open_ranges *open; /* by lane, which is a thread and a domain; the payload is the path */
    struct gs_tuple_set path_keys;
    GS_VECTOR(struct gs_path) paths;
    GS_VECTOR(int64_t) path_lengths;
    struct gs_tuple_map namesakes;
    struct gs_tuple_map iterations, occurrences;
    int64_t parent[GS_BLOCK_ROWS], depth[GS_BLOCK_ROWS], path[GS_BLOCK_ROWS];
    int64_t iteration[GS_BLOCK_ROWS], occurrence[GS_BLOCK_ROWS];
};

/* -1 when memory runs out. */
static int64_t path_below(struct nester *nester, int64_t parent, int64_t name,
                          const struct gs_place *place)
{
    int64_t length = parent == GS_NONE ? 0 : nester->path_lengths.items[parent];

    /* Ranges that are never closed can pile up without end. */
    if (length > GS_DEEPEST_RANGE) {
        parent = nester->paths.items[parent].parent;
        length--;
    }

    int64_t key[] = { parent, name, place->process, place->domain };
    int64_t path = gs_tuple_find_fixed(&nester->path_keys, key, GS_COUNT(key));

    if (path < 0)
        path = gs_tuple_add(&nester->path_keys, key);
    if ((size_t)path != nester->paths.count)
        return path;

    int64_t names[] = { parent == GS_NONE ? GS_NONE : nester->paths.items[parent].namesake, name };
    const int64_t *namesake = gs_tuple_map_at(&nester->namesakes, names, path);

    if (!namesake || !gs_vector_push(&nester->path_lengths, length + 1) ||
        !gs_vector_push(&nester->paths,
                        (struct gs_path){ parent, name, place->process, place->domain, *namesake }))
        return -1;
    return path;
}

/* Of the open ranges that last until `end`, the one that ends soonest. Others only overlap. */
static const struct gs_open_range *container(const gs_open_ranges *open, size_t at, int64_t end)
{
    if (at >= open->count || open->items[at].end >= end)
        return at < open->count ? &open->items[at] : NULL;

    const struct gs_open_range *left = container(open, 2 * at + 1, end),
                               *right = container(open, 2 * at + 2, end);

    return !left || (right && gs_closes_before(*right, *left)) ? right : left;
}

static bool count_up(struct gs_tuple_map *counts, int64_t owner, int64_t name, int64_t *number)
{
    int64_t key[] = { owner, name }, known = gs_tuple_find_fixed(&counts->keys, key, GS_COUNT(key));
    int64_t *count = known < 0 ? gs_tuple_map_at(counts, key, 0) : &counts->values.items[known];

    if (count)
        *number = (*count)++;
    return count != NULL;
}

static bool nest_block(struct nester *nester, size_t block)
{
    const struct gs_table *ranges = nester->scopes;
    int64_t start[GS_BLOCK_ROWS], duration[GS_BLOCK_ROWS], label[GS_BLOCK_ROWS],
        lane[GS_BLOCK_ROWS];
    size_t rows = gs_table_block_rows(ranges, block);

    gs_table_read(ranges, block, GS_COL_START, start);
    gs_table_read(ranges, block, GS_COL_DURATION, duration);
    gs_table_read(ranges, block, GS_COL_LABEL, label);
    gs_table_read(ranges, block, GS_COL_LANE, lane);
    for (size_t i = 0; i < rows; i++) {
        const struct gs_place *place = &nester->trace->lanes.items[lane[i]].place;
        const struct gs_label *what = gs_trace_label(nester->trace, label[i]);
        gs_open_ranges *open = &nester->open[lane[i]];

        while (open->count && open->items[0].end <= start[i])
            gs_open_ranges_pop(open);

        const struct gs_open_range *parent = container(open, 0, start[i] + duration[i]);

        nester->depth[i] = (int64_t)gs_min_size(open->count, GS_DEEPEST_RANGE);
        nester->parent[i] = parent ? parent->number : GS_NONE;
        nester->path[i] = nester->iteration[i] = nester->occurrence[i] = GS_NONE;
        if (what->flags & GS_LABEL_MARK)
            continue;
        nester->path[i] = path_below(nester, parent ? parent->payload : GS_NONE, what->name, place);

        struct gs_open_range range = { start[i] + duration[i], gs_position(block, i),
                                       nester->path[i] };

        if (nester->path[i] < 0 ||
            !count_up(&nester->iterations, lane[i], what->name, &nester->iteration[i]) ||
            !count_up(&nester->occurrences, place->process, what->name, &nester->occurrence[i]) ||
            (duration[i] > 0 && !gs_open_ranges_push(open, range)))
            return false;
    }
    return true;
}

static int nest_all(struct nester *nester, const struct gs_context *context,
                    struct gs_table_writer *writer, struct gs_error *err)
{
    const struct gs_table *ranges = nester->scopes;
    struct gs_rows rows = { .columns = {
                                [GS_COL_PARENT] = nester->parent,
                                [GS_COL_DEPTH] = nester->depth,
                                [GS_COL_PATH] = nester->path,
                                [GS_COL_ITERATION] = nester->iteration,
                                [GS_COL_OCCURRENCE] = nester->occurrence,
                            } };

    for (size_t block = 0; block < ranges->header.block_count; block++) {
        gs_progress(context, "Nesting ranges", block, ranges->header.block_count);
        rows.count = gs_table_block_rows(ranges, block);
        if (!nest_block(nester, block))
            return gs_fail_memory(err);
        if (gs_table_put_block(writer, 0, block, &rows, err))
            return -1;
    }
    return 0;
}

int gs_nest_ranges(const struct gs_trace *trace, struct gs_links *links, uint32_t section,
                   const struct gs_context *context, struct gs_part_writer *part,
                   struct gs_error *err)
{
    struct gs_table_writer *writer =
        gs_table_writer_new(part, context, GS_SCOPE_LINKS, GS_BY_BLOCK);
    gs_open_ranges *open = calloc(trace->lanes.count + 1, sizeof(*open));
    struct nester nester = {
        trace,
        &links->scopes,
        open,
        .path_keys.width = 4,
        .namesakes.keys.width = 2,
        .iterations.keys.width = 2,
        .occurrences.keys.width = 2,
    };
    int rc = writer && open ? nest_all(&nester, context, writer, err) : gs_fail_memory(err);

    if (!rc)
        rc = gs_table_finish(writer, section, &links->scope_links, err);
    if (!rc)
        rc = gs_part_add_section(part, GS_SECTION_PATHS, nester.paths.items,
                                 nester.paths.count * sizeof(struct gs_path), err);
    for (size_t lane = 0; open && lane < trace->lanes.count; lane++)
        gs_vector_free(&open[lane]);
    free(open);
    gs_tuple_set_free(&nester.path_keys);
    gs_vector_free(&nester.paths);
    gs_tuple_map_free(&nester.namesakes);
    gs_vector_free(&nester.path_lengths);
    gs_tuple_map_free(&nester.iterations);
    gs_tuple_map_free(&nester.occurrences);
    gs_table_writer_free(writer);
    return rc;
}
