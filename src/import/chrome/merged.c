/* Scripts join the traces of ranks into one file for a viewer. Ranks in containers can have one
 * pid, and each counts its devices and correlation ids for itself. */
#include "import/chrome/reader.h"

static const struct gs_remark_type merged = {
    "merged-traces", GS_WARNING,
    .rest = "The file seems to join several traces: launches share a correlation id, or GPUs a "
            "device number. Work may be tied to the wrong launch, and GPUs be taken for one. Pass "
            "each process's own file instead."
};

void chrome_note_launch(struct chrome_worker *worker, int64_t correlation)
{
    if (correlation <= 0)
        return;

    _Atomic uint64_t *word = &worker->reader->launch_ids[correlation % CHROME_LAUNCH_ID_BITS / 64];
    uint64_t bit = UINT64_C(1) << correlation % 64;

    if (atomic_fetch_or_explicit(word, bit, memory_order_relaxed) & bit)
        worker->seems_merged = true;
}

static void note_pid(struct chrome_worker *worker, int64_t device, int64_t pid)
{
    const int64_t *known = gs_tuple_map_at(&worker->gpu_rows, &device, pid);

    chrome_require(worker->builder, known);
    worker->seems_merged |= known && *known != pid;
}

void chrome_note_gpu_row(struct chrome_worker *worker, const struct chrome_event *kernel)
{
    int64_t device = chrome_integer(kernel, CHROME_DEVICE), pid = chrome_id(kernel, CHROME_PID);

    if (device != GS_NONE && pid != GS_NONE)
        note_pid(worker, device, pid);
}

void chrome_remark_if_merged(struct chrome_reader *reader)
{
    struct chrome_worker *first = reader->workers;

    for (size_t i = 1; i < reader->context->threads; i++) {
        const struct gs_tuple_map *rows = &reader->workers[i].gpu_rows;

        first->seems_merged |= reader->workers[i].seems_merged;
        for (size_t j = 0; j < rows->values.count; j++)
            note_pid(first, *gs_tuple_at(&rows->keys, j), rows->values.items[j]);
    }
    gs_builder_remark(reader->builder, &merged, GS_KIND_COUNT, first->seems_merged, 0, NULL);
}
