/* The trace.json.gz of XLA's profiler, which JAX and TensorFlow use. */
#include "import/chrome/reader.h"

/* From details such as "regs:16 static_shared:0 grid:8,1,1 block:32,1,1". */
static int64_t detail(struct gs_slice details, const char *key)
{
    struct gs_slice rest = chrome_after(details, key);

    return chrome_take_number(&rest);
}

static void add_kernel(struct chrome_worker *worker, struct gs_slice details,
                       struct chrome_waiting common)
{
    struct chrome_waiting_kernel kernel = { common, .shared = detail(details, "static_shared:"),
                                            .collective = GS_NONE };
    struct gs_slice grid = chrome_after(details, "grid:"), block = chrome_after(details, "block:");

    for (size_t axis = 0; axis < 3; axis++) {
        kernel.grid[axis] = chrome_take_number(&grid);
        kernel.block[axis] = chrome_take_number(&block);
    }

    struct gs_event_batch *batch = chrome_emit_kernel(worker->emitter, &kernel);

    gs_emit_set(batch, GS_COL_REGISTERS, detail(details, "regs:"));
    gs_emit_set(batch, GS_COL_DYNAMIC_SHARED, detail(details, "dynamic_shared:"));
}

static enum gs_kind kind_of_work(struct gs_slice name)
{
    if (chrome_starts_with(name, "Memcpy"))
        return GS_MEMCPY;
    return chrome_starts_with(name, "Memset") ? GS_MEMSET : GS_KERNEL;
}

void chrome_add_xla_span(struct chrome_worker *worker, const struct chrome_event *event)
{
    const struct chrome_reader *reader = worker->reader;
    struct gs_slice details = chrome_word(event, CHROME_DESCRIPTION);
    int64_t pid = chrome_id(event, CHROME_PID), device, stream;

    if (chrome_role_of(&reader->survey, pid, GS_NONE, &device) != CHROME_GPU) {
        chrome_add_kineto_span(worker, event,
                               chrome_has(event, CHROME_CORRELATION) ? GS_CALL : GS_RANGE);
        return;
    }

    /* A GPU's other rows, such as "XLA Ops", repeat the work of its streams. */
    enum gs_kind kind = chrome_role_of(&reader->survey, pid, chrome_id(event, CHROME_TID),
                                       &stream) == CHROME_GPU_STREAM
                            ? kind_of_work(chrome_word(event, CHROME_NAME))
                            : GS_GPU_RANGE;
    struct chrome_waiting common = {
        chrome_core(worker, event,
                    chrome_meaning(worker, kind, chrome_value(event, CHROME_NAME)).label,
                    chrome_gpu_lane(worker, reader->placeholder, device, GS_NONE,
                                    kind == GS_GPU_RANGE ? GS_NONE : stream)),
        event->origin,
        chrome_integer(event, CHROME_CORRELATION),
    };

    if (kind == GS_KERNEL)
        add_kernel(worker, details, common);
    else if (kind == GS_GPU_RANGE)
        chrome_emit_waiting(worker->emitter, kind, &common);
    else
        gs_emit_set(chrome_emit_waiting(worker->emitter, kind, &common), GS_COL_BYTES,
                    gs_or(detail(details, "size:"), detail(details, "num_bytes:")));
}
