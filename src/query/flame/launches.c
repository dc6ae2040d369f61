#include "query/common/scan.h"
#include "query/flame/stacking.h"
#include "trace/range_walk.h"

enum {
    MOST_CLONINGS = 64,
    MOST_STREAM_DEPTH = 1024,
};

/* Under --any-thread, a call with nothing around it takes the stack of the thread that lends it a
 * range. */
static uint32_t place_call(struct flame_stacking *stacking, struct flame_sweep *sweep,
                           const struct gs_range_walk *walk, struct flame_context context)
{
    const struct gs_links *links = stacking->query->links;
    int64_t position = gs_range_walk_position(walk);

    if (context.is_empty && stacking->filter.any_thread && !links->is_projected) {
        int64_t range = gs_table_get(&links->of[GS_CALL], position, GS_COL_BORROWED_RANGE);

        if (range != GS_NONE)
            context =
                flame_sweep_to(sweep, gs_table_get(&links->scopes, range, GS_COL_LANE),
                               (struct gs_span){ walk->start[walk->at], gs_range_walk_end(walk) });
    }
    return flame_add_callers(stacking, context.node, gs_stack_of_call(&stacking->finder, position),
                             walk->label[walk->at]);
}

static int place_events(struct flame_launches *launches, enum gs_kind kind, unsigned around,
                        struct gs_error *err)
{
    struct flame_stacking *stacking = launches->stacking;
    const struct gs_table *table = &stacking->query->trace->events[kind];
    struct flame_sweep *sweep = NULL;
    struct gs_range_walk walk;

    if (!table->header.row_count)
        return 0;

    uint32_t *nodes = calloc(table->header.block_count, GS_BLOCK_ROWS * sizeof(*nodes));
    int rc = nodes ? flame_sweep_new(stacking, around, NULL, &sweep, err) : gs_fail_memory(err);

    launches->around[kind] = nodes;
    for (gs_range_walk_begin(&walk, table, INT64_MIN, INT64_MAX);
         !rc && gs_range_walk_reached(&walk, INT64_MAX); gs_range_walk_next(&walk)) {
        struct flame_context context =
            flame_sweep_to(sweep, walk.lane[walk.at],
                           (struct gs_span){ walk.start[walk.at], gs_range_walk_end(&walk) });

        nodes[gs_range_walk_position(&walk)] =
            kind == GS_CALL ? place_call(stacking, sweep, &walk, context) : context.node;
    }
    flame_sweep_free(sweep);
    return rc;
}

/* A graph or node is made inside a call, which may have a native stack. */
static bool take_stacks_of_calls(const struct flame_launches *launches, enum gs_kind kind)
{
    const struct gs_trace *trace = launches->stacking->query->trace;
    size_t threads = (size_t)trace->facts.thread_count;
    struct open_call {
        int64_t end;
        uint32_t node;
    } *latest = calloc(threads + 1, sizeof(*latest));
    struct gs_range_walk made, calls;

    gs_range_walk_begin(&calls, &trace->events[GS_CALL], INT64_MIN, INT64_MAX);
    for (gs_range_walk_begin(&made, &trace->events[kind], INT64_MIN, INT64_MAX);
         latest && gs_range_walk_reached(&made, INT64_MAX); gs_range_walk_next(&made)) {
        for (; gs_range_walk_reached(&calls, made.start[made.at]); gs_range_walk_next(&calls)) {
            size_t thread = (size_t)trace->lanes.items[calls.lane[calls.at]].thread_index;
            struct open_call *call = &latest[gs_min_size(thread, threads)];

            if (!call->node || call->end <= gs_range_walk_end(&calls))
                *call =
                    (struct open_call){ gs_range_walk_end(&calls),
                                        launches->around[GS_CALL][gs_range_walk_position(&calls)] };
        }

        size_t thread = (size_t)trace->lanes.items[made.lane[made.at]].thread_index;
        struct open_call call = latest[gs_min_size(thread, threads)];

        if (call.node && call.end >= gs_range_walk_end(&made))
            launches->around[kind][gs_range_walk_position(&made)] = call.node;
    }

    bool ok = latest;

    free(latest);
    return ok;
}

/* The position of the event that made the first original, or GS_NONE if that was not recorded. */
static int64_t first_original(const struct gs_table *table, const struct gs_tuple_map *made,
                              const int64_t *key)
{
    int64_t at[] = { key[0], key[1], key[2] };

    for (size_t i = 0; i < MOST_CLONINGS; i++) {
        int64_t position = gs_tuple_map_get(made, at);
        int64_t original = gs_table_get(table, position, GS_COL_ORIGINAL);

        if (original == GS_NONE || original == 0 || original == at[2])
            return position;
        at[2] = original;
    }
    return GS_NONE;
}

static bool keep_captures(struct flame_launches *launches, enum gs_kind kind)
{
    const struct gs_trace *trace = launches->stacking->query->trace;
    const struct gs_table *table = &trace->events[kind];
    struct gs_cursor ids =
        gs_cursor_on(table, kind == GS_GRAPH_NODE ? GS_COL_GRAPH_NODE : GS_COL_GRAPH);
    struct gs_tuple_map made = { .keys.width = 3 };
    struct gs_range_walk walk;
    bool ok = true;

    for (gs_range_walk_begin(&walk, table, INT64_MIN, INT64_MAX);
         ok && gs_range_walk_reached(&walk, INT64_MAX); gs_range_walk_next(&walk)) {
        int64_t position = gs_range_walk_position(&walk);
        int64_t key[] = { trace->lanes.items[walk.lane[walk.at]].place.process, kind,
                          gs_cursor_get(&ids, position) };

        ok = key[2] == GS_NONE || key[2] == 0 || gs_tuple_map_at(&made, key, position);
    }
    for (size_t i = 0; ok && i < made.keys.count; i++) {
        const int64_t *key = gs_tuple_at(&made.keys, i);
        int64_t position = first_original(table, &made, key);

        /* A capture with nothing around it tells less than the launch may. */
        if (position != GS_NONE && launches->around[kind][position] !=
                                       flame_add_group(launches->stacking, trace,
                                                       gs_table_get(table, position, GS_COL_LANE)))
            ok = gs_tuple_map_at(&launches->captures, key, launches->around[kind][position]);
    }
    gs_tuple_map_free(&made);
    return ok;
}

static int find_captures(struct flame_launches *launches, enum gs_kind kind, struct gs_error *err)
{
    if (place_events(launches, kind, FLAME_HOST_KINDS, err))
        return -1;
    if (launches->around[kind] &&
        !(take_stacks_of_calls(launches, kind) && keep_captures(launches, kind)))
        return gs_fail_memory(err);
    return 0;
}

int flame_find_launches(struct flame_stacking *stacking, struct flame_launches *launches,
                        struct gs_error *err)
{
    *launches = (struct flame_launches){ stacking, .captures.keys.width = 3 };
    if (gs_query_need(stacking->query, GS_PART_LINKS, err) ||
        place_events(launches, GS_CALL, FLAME_HOST_KINDS, err))
        return -1;
    for (enum gs_kind kind = 0; stacking->query->links->is_projected && kind < GS_WORK_KIND_COUNT;
         kind++) {
        if (place_events(launches, kind, GS_KIND(GS_GPU_RANGE), err))
            return -1;
    }
    if (stacking->by_replay)
        return 0;
    return find_captures(launches, GS_GRAPH_NODE, err)
               ? -1
               : find_captures(launches, GS_GRAPH_EVENT, err);
}

void flame_launches_free(struct flame_launches *launches)
{
    for (enum gs_kind kind = 0; kind < GS_KIND_COUNT; kind++)
        free(launches->around[kind]);
    gs_tuple_map_free(&launches->captures);
}

struct scan {
    const struct flame_launches *launches;
    flame_work_fn *visit;
    void *user;
};

static void hang_under_captures(const struct flame_launches *launches,
                                const struct gs_selection *selection, const int64_t *lanes,
                                int64_t (*keys)[FLAME_KEY_WIDTH])
{
    const struct gs_trace *trace = launches->stacking->query->trace;
    bool is_whole_graph = selection->kind == GS_GRAPH;
    int64_t ids[GS_BLOCK_ROWS];

    gs_selection_read(selection, selection->table,
                      is_whole_graph ? GS_COL_GRAPH : GS_COL_GRAPH_NODE, ids);
    for (size_t i = 0; i < selection->count; i++) {
        int64_t key[] = { trace->lanes.items[lanes[i]].place.process,
                          is_whole_graph ? GS_GRAPH_EVENT : GS_GRAPH_NODE, ids[i] };

        keys[i][FLAME_HOST_NODE] =
            gs_or(gs_tuple_map_get(&launches->captures, key), keys[i][FLAME_HOST_NODE]);
    }
}

static bool make_keys(void *user, size_t worker, const struct gs_selection *selection)
{
    const struct scan *scan = user;
    const struct gs_query *query = scan->launches->stacking->query;
    const uint32_t *on_host = scan->launches->around[GS_CALL];
    const uint32_t *on_stream = scan->launches->around[selection->kind];
    const struct gs_table *call_table = &query->trace->events[GS_CALL];
    struct gs_cursor call_labels = gs_cursor_on(call_table, GS_COL_LABEL);
    int64_t calls[GS_BLOCK_ROWS], labels[GS_BLOCK_ROWS], lanes[GS_BLOCK_ROWS];
    int64_t keys[GS_BLOCK_ROWS][FLAME_KEY_WIDTH];

    gs_selection_read(selection, &query->links->of[selection->kind], GS_COL_CALL, calls);
    gs_selection_read(selection, selection->table, GS_COL_LABEL, labels);
    gs_selection_read(selection, selection->table, GS_COL_LANE, lanes);
    for (size_t i = 0; i < selection->count; i++) {
        bool has_call = (uint64_t)calls[i] / GS_BLOCK_ROWS < call_table->header.block_count;

        keys[i][FLAME_HOST_NODE] = has_call ? on_host[calls[i]] : -1 - lanes[i];
        keys[i][FLAME_CALL_LABEL] = has_call ? gs_cursor_get(&call_labels, calls[i]) : GS_NONE;
        keys[i][FLAME_STREAM_NODE] =
            on_stream ? on_stream[gs_selection_position(selection, i)] : GS_ROOT;
        keys[i][FLAME_WORK_LABEL] = labels[i];
    }
    if (scan->launches->captures.keys.count)
        hang_under_captures(scan->launches, selection, lanes, keys);
    return scan->visit(scan->user, worker, selection, (const int64_t(*)[FLAME_KEY_WIDTH])keys);
}

int flame_scan_work(const struct flame_launches *launches, const struct gs_filter *filter,
                    const struct gs_context *context, flame_work_fn *visit, void *user,
                    struct gs_error *err)
{
    struct gs_query query = *launches->stacking->query;
    struct scan scan = { launches, visit, user };

    query.context = context;
    return gs_scan_events(&query, filter, make_keys, &scan, err);
}

static uint32_t copy_path(struct gs_tree *tree, uint32_t node, uint32_t path)
{
    struct gs_frame frames[MOST_STREAM_DEPTH];
    size_t count = 0;

    for (; path != GS_ROOT && count < GS_COUNT(frames); path = tree->nodes.items[path].parent)
        frames[count++] = tree->nodes.items[path].frame;
    while (count)
        node = gs_tree_child(tree, node, frames[--count]);
    return node;
}

uint32_t flame_add_work(struct flame_stacking *stacking, const int64_t key[FLAME_KEY_WIDTH])
{
    int64_t host = key[FLAME_HOST_NODE];
    uint32_t node =
        host < 0 ? flame_add_group(stacking, stacking->query->trace, -1 - host) : (uint32_t)host;

    if (key[FLAME_CALL_LABEL] == GS_NONE)
        node = flame_add_note(stacking, node, FLAME_NO_LAUNCHER);
    node = copy_path(stacking->tree, node, (uint32_t)key[FLAME_STREAM_NODE]);
    if (key[FLAME_CALL_LABEL] != GS_NONE)
        node = flame_add_event(stacking, node, key[FLAME_CALL_LABEL]);
    return flame_add_event(stacking, node, key[FLAME_WORK_LABEL]);
}
