/* GPU time. Workers add it up by key, and only distinct keys reach the tree. */
#include "query/common/scan.h"
#include "query/flame/stacking.h"

struct worker {
    GS_WORKER_ALIGNED struct gs_tuple_map totals;
};

static bool add_durations(void *user, size_t worker, const struct gs_selection *selection,
                          const int64_t (*keys)[FLAME_KEY_WIDTH])
{
    struct gs_tuple_map *totals = &((struct worker *)user)[worker].totals;
    int64_t start[GS_BLOCK_ROWS], duration[GS_BLOCK_ROWS];

    totals->keys.width = FLAME_KEY_WIDTH;
    gs_selection_read(selection, selection->table, GS_COL_START, start);
    gs_selection_read(selection, selection->table, GS_COL_DURATION, duration);
    gs_selection_clip(selection, start, duration);
    for (size_t i = 0; i < selection->count; i++) {
        int64_t known = gs_tuple_find_fixed(&totals->keys, keys[i], FLAME_KEY_WIDTH);
        int64_t *total =
            known < 0 ? gs_tuple_map_at(totals, keys[i], 0) : &totals->values.items[known];

        if (!total)
            return false;
        *total += duration[i];
    }
    return true;
}

int flame_weigh_gpu(struct flame_stacking *stacking, struct gs_error *err)
{
    const struct gs_context *context = stacking->query->context;
    struct worker *workers = gs_worker_array(context, sizeof(*workers));
    struct flame_launches launches;

    if (!workers)
        return gs_fail_memory(err);

    int rc = flame_find_launches(stacking, &launches, err);

    if (!rc)
        rc = flame_scan_work(&launches, &stacking->filter, context, add_durations, workers, err);
    for (size_t worker = 0; worker < context->threads; worker++) {
        struct gs_tuple_map *totals = &workers[worker].totals;

        for (size_t i = 0; !rc && i < totals->keys.count; i++)
            gs_tree_add(stacking->tree, flame_add_work(stacking, gs_tuple_at(&totals->keys, i)),
                        GS_CURRENT, totals->values.items[i]);
        gs_tuple_map_free(totals);
    }
    flame_launches_free(&launches);
    free(workers);
    return rc;
}
