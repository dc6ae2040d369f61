/* The files of the legacy rocprof (results.json) and of rpd2tracing.py. Their pids are rows of the
 * viewer, and every number is a string. */
#include "import/chrome/reader.h"
#include "import/labels.h"
#include "import/markers.h"
#include "import/remarks.h"

static void add_linked(struct chrome_worker *worker, const struct chrome_event *event,
                       enum gs_kind kind, struct gs_event_core core)
{
    struct chrome_link link = chrome_link_of(&worker->reader->survey, event->origin);
    struct chrome_waiting linked = { core, event->origin, link.correlation };

    linked.core.label = chrome_meaning(worker, kind, chrome_value(event, CHROME_NAME)).label;
    if (kind == GS_CALL)
        chrome_note_caller(worker, core.lane);

    struct gs_event_batch *batch = chrome_emit_waiting(worker->emitter, kind, &linked);

    if (kind == GS_MEMCPY || kind == GS_MEMSET)
        gs_emit_set(batch, GS_COL_BYTES, link.bytes);
}

/* By the name of the operation's type. */
static enum gs_kind kind_of_work(struct gs_slice type, enum gs_kind otherwise)
{
    if (chrome_starts_with(type, "Fill"))
        return GS_MEMSET;
    if (chrome_starts_with(type, "Copy") || chrome_starts_with(type, "async-copy"))
        return GS_MEMCPY;
    return otherwise;
}

/* Barrier packets order a queue's work, and are none themselves. */
static bool leaves_out(struct chrome_worker *worker, const struct chrome_event *event,
                       struct gs_slice type)
{
    if (!chrome_after(type, "<barrier packet>").data &&
        !gs_is_one_of(type, "Marker,InternalMarker,Barrier"))
        return false;
    chrome_remark(worker->builder, &gs_remark_unmodelled, GS_KIND_COUNT, event->row, event->origin);
    return true;
}

static void add_marker(struct chrome_worker *worker, const struct chrome_event *event,
                       struct gs_event_core core, enum gs_label_flag style)
{
    struct gs_slice text = gs_json_text(chrome_value(event, CHROME_NAME), &worker->scratch);

    chrome_require(worker->builder, !worker->scratch.failed);
    gs_emit_set(gs_emit_marker(worker->emitter, core, text, style), GS_COL_ORIGIN, event->origin);
}

/* rocprof makes a mark 1 ns long, and puts the ranges that are started and stopped in lane 0. */
static void add_rocprof_marker(struct chrome_worker *worker, const struct chrome_event *event,
                               struct gs_event_core core)
{
    enum gs_label_flag style =
        chrome_id(event, CHROME_TID) ? GS_LABEL_PUSH_POP : GS_LABEL_START_END;

    if ((uint64_t)core.end - (uint64_t)core.start <= 1)
        core.end = core.start;
    add_marker(worker, event, core, style);
}

/* The process of the work's call, for work that does not name its own. */
static int64_t owner_of(struct chrome_worker *worker, const struct chrome_event *event, int64_t pid)
{
    return chrome_process(worker,
                          gs_or(pid, chrome_link_of(&worker->reader->survey, event->origin).pid));
}

int64_t chrome_rocprof_pid(const struct chrome_event *event)
{
    int64_t pid = chrome_integer(event, CHROME_REAL_PID);

    return pid == chrome_id(event, CHROME_PID) ? GS_NONE : pid;
}

/* With --hsa-trace, a kernel has the columns of results.csv. */
static void add_dispatch(struct chrome_worker *worker, const struct chrome_event *event,
                         struct gs_event_core core)
{
    int64_t workgroup = chrome_integer(event, CHROME_BLOCK);
    int64_t registers = gs_or(gs_json_integer(chrome_argument(event, "arch_vgpr")),
                              gs_json_integer(chrome_argument(event, "vgpr")));
    int64_t more_registers = gs_json_integer(chrome_argument(event, "accum_vgpr"));
    struct chrome_waiting_kernel kernel = {
        { core, event->origin, chrome_link_of(&worker->reader->survey, event->origin).correlation },
        { gs_blocks_of(chrome_integer(event, CHROME_GRID), workgroup), 1, 1 },
        { workgroup, 1, 1 },
        chrome_integer(event, CHROME_SHARED),
        GS_NONE,
    };

    kernel.event.core.label =
        chrome_meaning(worker, GS_KERNEL, chrome_value(event, CHROME_NAME)).label;
    gs_emit_set(chrome_emit_kernel(worker->emitter, &kernel), GS_COL_REGISTERS,
                gs_add_total(registers, gs_or(more_registers, 0)));
    gs_builder_remark(worker->builder, &gs_remark_flat_grids, GS_KERNEL, 1, 0, NULL);
}

void chrome_add_rocprof_span(struct chrome_worker *worker, const struct chrome_event *event)
{
    struct gs_slice name = chrome_word(event, CHROME_NAME);
    struct gs_event_core core = { event->row, chrome_integer(event, CHROME_BEGIN_NS),
                                  chrome_integer(event, CHROME_END_NS) };
    int64_t pid = chrome_rocprof_pid(event), device;
    enum chrome_role role =
        chrome_role_of(&worker->reader->survey, chrome_id(event, CHROME_PID), GS_NONE, &device);

    if (role != CHROME_GPU && role != CHROME_COPIES) {
        core.lane = chrome_thread_lane(worker, pid, chrome_id(event, CHROME_TID));
        if (role == CHROME_CALLS)
            add_linked(worker, event, GS_CALL, core);
        else
            add_rocprof_marker(worker, event, core);
        return;
    }

    int64_t queue = chrome_integer(event, CHROME_CONTEXT);

    core.lane = chrome_gpu_lane(worker, owner_of(worker, event, pid),
                                gs_or(chrome_integer(event, CHROME_DEVICE), device), queue,
                                gs_or(chrome_integer(event, CHROME_STREAM), queue));
    if (role == CHROME_COPIES)
        add_linked(worker, event, kind_of_work(name, GS_MEMCPY), core);
    else if (chrome_has(event, CHROME_GRID))
        add_dispatch(worker, event, core);
    else if (!leaves_out(worker, event, name))
        add_linked(worker, event, GS_KERNEL, core);
}

static bool is_rpd_overhead(struct gs_slice name)
{
    return chrome_after(name, "Table::writeRows").data ||
           gs_is_one_of(name, "hcc_activity_callback,rpdflush");
}

void chrome_add_rpd_span(struct chrome_worker *worker, const struct chrome_event *event)
{
    struct gs_slice name = chrome_word(event, CHROME_NAME);
    struct gs_slice type = chrome_word(event, CHROME_DESCRIPTION);
    struct gs_event_core core = chrome_core(worker, event, GS_NONE, GS_NONE);
    int64_t pid = chrome_id(event, CHROME_PID), tid = chrome_id(event, CHROME_TID), device;

    if (chrome_role_of(&worker->reader->survey, pid, GS_NONE, &device) != CHROME_GPU) {
        core.lane = chrome_thread_lane(worker, pid, tid);
        /* A marker's text is both its name and its description. */
        if (type.data && name.data && type.size == name.size &&
            memcmp(type.data, name.data, name.size) == 0)
            add_marker(worker, event, core, GS_LABEL_PUSH_POP);
        else
            add_linked(worker, event, is_rpd_overhead(name) ? GS_OVERHEAD : GS_CALL, core);
        return;
    }

    /* The converter draws markers and graph launches over the work that they launched. */
    bool is_range = !type.data || chrome_starts_with(type, "UserMarker");

    core.lane = chrome_gpu_lane(worker, owner_of(worker, event, GS_NONE), device, tid, tid);
    if (!leaves_out(worker, event, type))
        add_linked(worker, event, is_range ? GS_GPU_RANGE : kind_of_work(type, GS_KERNEL), core);
}
