/* A profiler can miss graph replays, and the GPU then looks idle for as long as they ran. */
#include "trace/builder_state.h"

static bool launches_graph(const struct gs_builder *builder, int64_t label)
{
    return ((const struct gs_label *)gs_tuple_at(&builder->labels, (size_t)label))->flags &
           GS_LABEL_GRAPH_LAUNCH;
}

/* Maps (process, correlation id) to the call's row. The driver's call inside the runtime's has the
 * same id, and so counts once. */
static bool find_launches(const struct gs_builder *builder, size_t block,
                          struct gs_tuple_map *launches)
{
    const struct gs_table *calls = &builder->closed[GS_CALL];
    size_t rows = gs_table_block_rows(calls, block);
    int64_t label[GS_BLOCK_ROWS];

    gs_table_read(calls, block, GS_COL_LABEL, label);
    for (size_t i = 0; i < rows; i++) {
        if (!launches_graph(builder, label[i]))
            continue;

        struct gs_event call = { calls, GS_CALL, gs_position(block, i) };
        int64_t key[] = { builder->lanes.items[gs_event_get(call, GS_COL_LANE)].place.process,
                          gs_event_get(call, GS_COL_CORRELATION) };

        if (key[1] != GS_NONE && !gs_tuple_map_at(launches, key, gs_event_get(call, GS_COL_ROW)))
            return false;
    }
    return true;
}

static void cross_off(const struct gs_builder *builder, const struct gs_table *work, size_t block,
                      struct gs_tuple_map *launches)
{
    int64_t lane[GS_BLOCK_ROWS], correlation[GS_BLOCK_ROWS];
    size_t rows = gs_table_block_rows(work, block);

    gs_table_read(work, block, GS_COL_LANE, lane);
    gs_table_read(work, block, GS_COL_CORRELATION, correlation);
    for (size_t i = 0; i < rows; i++) {
        int64_t launch = gs_tuple_find_fixed(
            &launches->keys,
            (int64_t[]){ builder->lanes.items[lane[i]].place.process, correlation[i] }, 2);

        if (launch >= 0)
            launches->values.items[launch] = GS_NONE;
    }
}

bool gs_builder_check_replays(struct gs_builder *builder)
{
    struct gs_tuple_map launches = { .keys.width = 2 };
    bool any = false, ok = true;

    for (size_t label = 0; label < builder->labels.count; label++)
        any |= launches_graph(builder, (int64_t)label);
    for (size_t block = 0; any && ok && block < builder->closed[GS_CALL].header.block_count;
         block++)
        ok = find_launches(builder, block, &launches);
    for (enum gs_kind kind = 0; any && kind < GS_WORK_KIND_COUNT; kind++) {
        for (size_t block = 0; block < builder->closed[kind].header.block_count; block++)
            cross_off(builder, &builder->closed[kind], block, &launches);
    }
    for (size_t i = 0; i < launches.values.count; i++) {
        if (launches.values.items[i] != GS_NONE)
            gs_tally_add(gs_builder_tally(builder, 0), GS_NOTE_GRAPH_LAUNCH_UNRECORDED, GS_CALL,
                         launches.values.items[i], 1);
    }
    gs_tuple_map_free(&launches);
    return ok;
}
