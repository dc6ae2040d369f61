/* Events that depend on others, which may stand anywhere in the file. */
#include "import/chrome/reader.h"
#include "import/labels.h"
#include "import/remarks.h"

enum {
    DEEPEST_NAME_SEARCH = 64
};

struct gs_event_batch *chrome_emit_kernel(struct gs_emitter *emitter,
                                          const struct chrome_waiting_kernel *kernel)
{
    struct gs_event_batch *batch = chrome_emit_waiting(emitter, GS_KERNEL, &kernel->event);

    for (int axis = 0; axis < 3; axis++) {
        gs_emit_set(batch, (enum gs_column)(GS_COL_GRID_X + axis), kernel->grid[axis]);
        gs_emit_set(batch, (enum gs_column)(GS_COL_BLOCK_X + axis), kernel->block[axis]);
    }
    gs_emit_set(batch, GS_COL_STATIC_SHARED, kernel->shared);
    if (kernel->collective != GS_NONE)
        gs_emit_set(batch, GS_COL_DETAIL, kernel->collective);
    return batch;
}

static void add_kernels_of(struct chrome_worker *worker, const struct gs_tuple_set *launches)
{
    for (size_t i = 0; i < worker->kernels.count; i++) {
        struct chrome_waiting_kernel *kernel = &worker->kernels.items[i];
        bool counts_work_items = kernel->event.correlation != GS_NONE &&
                                 gs_tuple_find_fixed(launches, &kernel->event.correlation, 1) >= 0;

        for (size_t axis = 0; counts_work_items && axis < 3; axis++)
            kernel->grid[axis] = gs_blocks_of(kernel->grid[axis], kernel->block[axis]);
        chrome_emit_kernel(worker->emitter, kernel);
    }
    gs_vector_free(&worker->kernels);
}

static bool add_kernels(struct chrome_reader *reader)
{
    struct gs_tuple_set launches = { .width = 1 };
    bool ok = true;

    for (size_t i = 0; i < reader->context->threads; i++) {
        const struct chrome_worker *worker = &reader->workers[i];

        for (size_t j = 0; ok && j < worker->work_item_launches.count; j++)
            ok = gs_tuple_add(&launches, &worker->work_item_launches.items[j]) >= 0;
    }
    for (size_t i = 0; ok && i < reader->context->threads; i++)
        add_kernels_of(&reader->workers[i], &launches);
    gs_tuple_set_free(&launches);
    return ok;
}

/* Kineto gives a stream's context only with its work. */
static bool add_gpu_ranges(struct chrome_reader *reader)
{
    struct gs_tuple_map contexts = { .keys.width = 2 };
    bool ok = true;

    for (size_t lane = 0; ok && lane < gs_builder_lane_count(reader->builder); lane++) {
        struct gs_place place = gs_builder_get_place(reader->builder, (int64_t)lane);
        int64_t *context =
            gs_tuple_map_at(&contexts, (int64_t[]){ place.device, place.stream }, GS_NONE);

        ok = context;
        if (ok)
            *context = gs_max(*context, place.context);
    }
    for (size_t i = 0; ok && i < reader->context->threads; i++) {
        const struct chrome_worker *worker = &reader->workers[i];

        for (size_t j = 0; j < worker->gpu_ranges.count; j++) {
            struct chrome_waiting *range = &worker->gpu_ranges.items[j];
            struct gs_place place = gs_builder_get_place(reader->builder, range->core.lane);

            place.context =
                gs_or(place.context,
                      gs_tuple_map_get(&contexts, (int64_t[]){ place.device, place.stream }));
            range->core.lane = gs_emitter_lane(worker->emitter, place);
            chrome_emit_waiting(worker->emitter, GS_GPU_RANGE, range);
        }
    }
    gs_tuple_map_free(&contexts);
    return ok;
}

static int compare_edges(const void *a, const void *b)
{
    const struct chrome_edge *x = a, *y = b;

    if (x->pair != y->pair)
        return x->pair < y->pair ? -1 : 1;
    return x->time != y->time ? gs_compare(x->time, y->time) : gs_compare(x->row, y->row);
}

static void add_pair(struct gs_emitter *emitter, const struct chrome_edge *begin, int64_t end)
{
    struct chrome_waiting range = {
        { begin->row, begin->time, end, begin->label, begin->lane },
        begin->origin,
        begin->correlation,
    };

    chrome_emit_waiting(emitter, (enum gs_kind)begin->kind, &range);
}

/* The open beginning that an end closes. */
static size_t partner_of(const struct chrome_edge *open, size_t depth,
                         const struct chrome_edge *end)
{
    for (size_t i = 1; end->is_named && i <= gs_min_size(depth, DEEPEST_NAME_SEARCH); i++) {
        if (open[depth - i].label == end->label)
            return depth - i;
    }
    return depth - 1;
}

/* The edges are of one pair, in order of time. The open ones gather at their front. */
static void add_pairs(struct chrome_worker *worker, struct chrome_edge *edges, size_t count)
{
    size_t depth = 0;

    for (size_t i = 0; i < count; i++) {
        struct chrome_edge edge = edges[i];

        if (!edge.is_end && edge.time == GS_NONE) {
            add_pair(worker->emitter, &edge, GS_NONE);
        } else if (!edge.is_end) {
            edges[depth++] = edge;
        } else if (!depth) {
            chrome_remark(worker->builder, &gs_remark_stray_end, GS_RANGE, edge.row, edge.origin);
        } else {
            size_t partner = partner_of(edges, depth--, &edge);

            add_pair(worker->emitter, &edges[partner], edge.time);
            memmove(&edges[partner], &edges[partner + 1], (depth - partner) * sizeof(*edges));
        }
    }
    for (size_t i = 0; i < depth; i++)
        add_pair(worker->emitter, &edges[i], GS_NONE);
}

static bool add_edges(struct chrome_reader *reader)
{
    struct chrome_worker *first = reader->workers;

    for (size_t i = 1; i < reader->context->threads; i++) {
        struct chrome_worker *other = &reader->workers[i];

        for (size_t j = 0; j < other->edges.count; j++) {
            if (!gs_vector_push(&first->edges, other->edges.items[j]))
                return false;
        }
        gs_vector_free(&other->edges);
    }
    gs_vector_sort(&first->edges, compare_edges);
    for (size_t start = 0, end = 0; start < first->edges.count; start = end) {
        struct chrome_edge *edges = first->edges.items;

        while (end < first->edges.count && edges[end].pair == edges[start].pair)
            end++;
        add_pairs(first, edges + start, end - start);
    }
    return true;
}

bool chrome_add_waiting(struct chrome_reader *reader)
{
    return add_kernels(reader) && add_gpu_ranges(reader) && add_edges(reader);
}
