/* Syncs. The meaning of syncType changed between versions, so they are named from their calls. */
#include "base/text.h"
#include "import/labels.h"
#include "import/nsys/events.h"

/* The numbering of the newest exports. */
enum {
    SYNC_EVENT = 1,
    SYNC_STREAM_WAITS = 2,
    SYNC_STREAM = 3,
    SYNC_DEVICE = 4
};

/* Which ids a row has tells its sort in every version. */
static int64_t guess_sort(int64_t sync_type, int64_t stream, int64_t event)
{
    if (event == GS_NONE || (event == 0 && stream != GS_NONE))
        return sync_type;
    if (event == NSYS_NO_ID)
        return stream == GS_NONE ? SYNC_DEVICE : SYNC_STREAM;
    return stream == GS_NONE ? SYNC_EVENT : SYNC_STREAM_WAITS;
}

/* Leaves the label ids as: syncType, the call's label, the guessed sort. */
static void find_calls(struct nsys_worker *worker)
{
    const int64_t *const *columns = worker->rows.columns;
    struct gs_cursor call_labels = gs_cursor_on(worker->reader->calls, GS_COL_LABEL);
    int64_t *call_label = worker->spare[0], *sort = worker->spare[1];
    struct gs_place place = { 0 };

    for (size_t i = 0; i < worker->rows.count; i++) {
        if (i == 0 || worker->lane[i] != worker->lane[i - 1])
            place = gs_builder_get_place(worker->reader->builder, worker->lane[i]);

        int64_t call = gs_find_call(&worker->finder, place.process, columns[GS_COL_CORRELATION][i],
                                    columns[GS_COL_START][i]);

        call_label[i] = call == GS_NONE ? GS_NONE : gs_cursor_get(&call_labels, call);
        sort[i] = guess_sort(worker->label_ids[0][i], place.stream, columns[GS_COL_EVENT][i]);
        if (call == GS_NONE)
            gs_tally_add(worker->tally, GS_NOTE_SYNC_NAME_GUESSED, GS_SYNC, columns[GS_COL_ROW][i],
                         1);
    }
    worker->label_ids[1] = call_label;
    worker->label_ids[2] = sort;
    nsys_drop_no_id(worker, GS_COL_EVENT, worker->spare[2]);
    nsys_drop_no_id(worker, GS_COL_EVENT_SYNC, worker->spare[3]);
}

static struct gs_label sync_label(struct nsys_worker *worker, const int64_t *ids)
{
    static const char *const guesses[] = {
        "cudaSync",
        [SYNC_EVENT] = "cudaEventSynchronize",
        [SYNC_STREAM_WAITS] = "cudaStreamWaitEvent",
        [SYNC_STREAM] = "cudaStreamSynchronize",
        [SYNC_DEVICE] = "cudaDeviceSynchronize",
    };
    struct gs_builder *builder = worker->reader->builder;
    struct gs_label label = gs_label_named(
        GS_SYNC, ids[1] == GS_NONE ? GS_NONE : gs_builder_get_label(builder, ids[1]).short_name);
    struct gs_buffer name = { 0 };

    if (label.name == GS_NONE)
        label.name = gs_builder_string(
            builder, gs_slice_of(guesses[(uint64_t)ids[2] < GS_COUNT(guesses) ? ids[2] : 0]));
    gs_builder_get_string(builder, label.name, &name);
    label = gs_sync_label(builder, gs_slice_of(gs_buffer_text(&name)));
    label.code = ids[0];
    gs_buffer_free(&name);
    return label;
}

static const struct nsys_table syncs = {
    NSYS_CUPTI "SYNCHRONIZATION",
    GS_SYNC,
    GS_HAS_SYNC,
    .label_columns = { "syncType", "correlationId", "eventId" },
    .copied = { { "eventId", GS_COL_EVENT }, { "eventSyncId", GS_COL_EVENT_SYNC } },
    .adjust = find_calls,
    .label = sync_label,
};

static int want_calls(void *user, size_t worker, const struct gs_batch *batch, struct gs_error *err)
{
    struct gs_id_filter **filter = user;

    (void)worker;
    if (!*filter)
        *filter = calloc(1, sizeof(**filter));
    if (!*filter)
        return gs_fail_memory(err);
    for (size_t i = 0; i < batch->count; i++)
        gs_id_filter_add(*filter, batch->columns[0].integers[i]);
    return 0;
}

/* Most calls are no syncs, and indexing them all would slow every import. */
static int index_sync_calls(struct nsys_reader *reader, struct gs_error *err)
{
    static const struct gs_scan_column id = { "correlationId" };
    struct gs_id_filter *filter = NULL;
    struct gs_scan scan = { syncs.name, &id, 1, .batch = want_calls, .user = &filter };
    struct gs_context one_thread = *reader->context;

    one_thread.threads = 1;

    int rc = gs_database_scan(reader->db, &one_thread, &scan, err);

    if (!rc && filter)
        rc = nsys_index_calls(reader, filter, &reader->sync_calls, err);
    free(filter);
    return rc;
}

static bool find_work_devices(struct nsys_reader *reader)
{
    for (size_t lane = 0; lane < gs_builder_lane_count(reader->builder); lane++) {
        struct gs_place place = gs_builder_get_place(reader->builder, (int64_t)lane);

        if (place.device == GS_NONE)
            continue;

        int64_t *device = gs_tuple_map_at(
            &reader->work_devices, (int64_t[]){ place.process, place.context }, place.device);

        if (!device ||
            gs_tuple_add(&reader->used_devices, (int64_t[]){ place.process, place.device }) < 0)
            return false;
        if (*device != place.device)
            *device = GS_NONE;
    }
    return true;
}

int nsys_read_syncs(struct nsys_reader *reader, struct gs_error *err)
{
    if (!find_work_devices(reader))
        return gs_fail_memory(err);
    if (index_sync_calls(reader, err) || nsys_read_table(reader, &syncs, err))
        return -1;
    gs_call_index_free(&reader->sync_calls);
    return gs_builder_close(reader->builder, GS_SYNC, NULL, err);
}
