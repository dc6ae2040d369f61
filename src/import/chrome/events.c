/* Tells events apart by their phase, and adds those that mean the same whoever wrote them. */
#include <inttypes.h>
#include <strings.h>

#include "base/hash.h"
#include "import/chrome/reader.h"
#include "import/remarks.h"

struct gs_event_batch *chrome_emit(struct chrome_worker *worker, const struct chrome_event *event,
                                   enum gs_kind kind, struct gs_event_core core)
{
    struct gs_event_batch *batch = gs_emit(worker->emitter, kind, core);

    gs_emit_set(batch, GS_COL_ORIGIN, event->origin);
    return batch;
}

static int64_t range_label(struct chrome_worker *worker, int64_t name, int64_t flags)
{
    struct gs_label label = gs_label_named(GS_RANGE, name);

    if (name == GS_NONE)
        label.name = gs_emitter_string(worker->emitter, gs_slice_of("<unnamed>"));
    label.flags = flags;
    return gs_emitter_label(worker->emitter, label);
}

void chrome_remark(struct gs_builder *builder, const struct gs_remark_type *type, enum gs_kind kind,
                   int64_t row, int64_t origin)
{
    gs_builder_remark(builder, type, kind, 1, origin, "event %" PRId64 ", at byte %" PRId64, row,
                      origin);
}

/* "memory" and "used" make "memory used", but a key that adds nothing is left out. */
static int64_t counter_label(struct chrome_worker *worker, struct gs_slice prefix,
                             struct gs_slice key)
{
    bool is_redundant =
        prefix.size &&
        (worker->reader->dialect == CHROME_RPD || gs_slice_is(key, "value") ||
         (key.size == prefix.size && strncasecmp(key.data, prefix.data, key.size) == 0));
    struct gs_buffer quoted = { 0 };

    gs_buffer_add_char(&quoted, '"');
    gs_buffer_add(&quoted, prefix.data, prefix.size);
    gs_buffer_add(&quoted, " ", prefix.size && !is_redundant);
    gs_buffer_add(&quoted, key.data, is_redundant ? 0 : key.size);
    gs_buffer_add_char(&quoted, '"');
    chrome_require(worker->builder, !quoted.failed);

    int64_t label =
        chrome_meaning(worker, GS_COUNTER, (struct gs_slice){ quoted.data, quoted.size }).label;

    gs_buffer_free(&quoted);
    return label;
}

void chrome_add_counters(struct chrome_worker *worker, const struct chrome_event *event,
                         struct gs_slice prefix, struct gs_event_core core)
{
    struct gs_json json = gs_json_of(gs_json_find(event->text, "args"));
    struct gs_slice key;

    if (!gs_json_object(&json))
        return;
    for (int64_t position = 0; gs_json_member(&json, &key); position++) {
        if (position == CHROME_MOST_SERIES) {
            chrome_remark(worker->builder, &gs_remark_unmodelled, GS_COUNTER, event->row,
                          event->origin);
            return;
        }
        if (gs_is_one_of(key, "External id,correlation,Ev Idx,device,context,stream"))
            continue;
        core.row = event->row * CHROME_MOST_SERIES + position;
        core.label = counter_label(worker, prefix, key);

        struct gs_event_batch *batch = chrome_emit(worker, event, GS_COUNTER, core);

        gs_emit_set(batch, GS_COL_VALUE, gs_real_to_column(gs_json_real(gs_json_value(&json))));
        gs_emit_set(batch, GS_COL_CORRELATION, chrome_integer(event, CHROME_CORRELATION));
    }
}

static void add_counter_event(struct chrome_worker *worker, const struct chrome_event *event)
{
    const struct chrome_reader *reader = worker->reader;
    struct gs_slice name = chrome_word(event, CHROME_NAME);
    int64_t pid = chrome_id(event, CHROME_PID), device = GS_NONE;

    if (reader->dialect == CHROME_RPD)
        device = gs_slice_is(name, "Allocated Memory") ? GS_NONE : pid;
    else if (chrome_role_of(&reader->survey, pid, GS_NONE, &device) != CHROME_GPU)
        device = GS_NONE;

    bool is_shared =
        device != GS_NONE || reader->dialect == CHROME_RPD || reader->dialect == CHROME_KINETO;
    int64_t process = is_shared ? reader->placeholder : chrome_process(worker, pid);
    struct gs_event_core core = chrome_core(
        worker, event, GS_NONE, chrome_gpu_lane(worker, process, device, GS_NONE, GS_NONE));

    core.end = GS_NONE;
    chrome_add_counters(worker, event, name, core);
}

/* The profiler's notes on when it ran. Their times can lie far from the events'. */
static bool is_bookkeeping(const struct chrome_event *event)
{
    struct gs_slice pid = chrome_word(event, CHROME_PID);

    return gs_slice_is(pid, "Spans") || gs_slice_is(pid, "Traces") ||
           gs_slice_is(chrome_word(event, CHROME_NAME), "Record Window End");
}

static void add_instant(struct chrome_worker *worker, const struct chrome_event *event)
{
    if (gs_slice_is(chrome_word(event, CHROME_NAME), "[memory]") &&
        chrome_has(event, CHROME_BYTES)) {
        chrome_add_allocation(worker, event);
    } else if (!is_bookkeeping(event)) {
        int64_t name = chrome_string(worker, chrome_value(event, CHROME_NAME));
        struct gs_event_core core =
            chrome_core(worker, event, range_label(worker, name, GS_LABEL_MARK),
                        chrome_host_lane(worker, event));

        core.end = core.start;
        chrome_emit(worker, event, GS_RANGE, core);
    }
}

static enum gs_kind kind_of(struct chrome_worker *worker, const struct chrome_event *event)
{
    enum gs_kind kind = chrome_kind_of_category(worker, chrome_word(event, CHROME_CATEGORY));

    /* Other programs have categories named "runtime" and "kernel" too. */
    if (kind != GS_KIND_COUNT &&
        (worker->reader->dialect == CHROME_KINETO ||
         (kind != GS_CALL && !(GS_KIND(kind) & GS_WORK_KINDS)) ||
         chrome_has(event, CHROME_CORRELATION) || chrome_has(event, CHROME_STREAM) ||
         chrome_after(chrome_word(event, CHROME_CATEGORY), "_").data))
        return kind;

    struct gs_slice pid = chrome_word(event, CHROME_PID);

    /* The old autograd profiler times each operator on the host, and again on the GPU. */
    if (gs_slice_is(pid, "CPU functions"))
        return GS_OPERATOR;
    if (gs_slice_is(pid, "CUDA functions") ||
        (chrome_has(event, CHROME_DEVICE) && chrome_has(event, CHROME_STREAM)))
        return GS_GPU_RANGE;
    return is_bookkeeping(event) ? GS_KIND_COUNT : GS_RANGE;
}

static void add_span(struct chrome_worker *worker, const struct chrome_event *event)
{
    enum chrome_dialect dialect = worker->reader->dialect;

    if (dialect == CHROME_ROCPROF) {
        chrome_add_rocprof_span(worker, event);
    } else if (dialect == CHROME_RPD) {
        chrome_add_rpd_span(worker, event);
    } else if (dialect == CHROME_XLA) {
        chrome_add_xla_span(worker, event);
    } else {
        enum gs_kind kind = kind_of(worker, event);

        if (kind != GS_KIND_COUNT)
            chrome_add_kineto_span(worker, event, kind);
    }
}

static uint64_t hash_on(uint64_t hash, struct gs_slice text)
{
    return gs_hash_bytes(text.data ? text.data : "", text.size, hash);
}

/* B and E pair up within a thread. Asynchronous edges pair up by category and id. */
static uint64_t pair_of(const struct chrome_event *event, bool is_asynchronous)
{
    uint64_t process = gs_hash_integer((uint64_t)chrome_id(event, CHROME_PID));
    struct gs_slice id = chrome_value(event, CHROME_ID);

    if (!is_asynchronous)
        return gs_hash_integer(process + (uint64_t)chrome_id(event, CHROME_TID));
    if (gs_json_find(id, "global").data)
        process = 0;
    return hash_on(hash_on(process, chrome_word(event, CHROME_CATEGORY)), gs_json_unquoted(id));
}

static void add_edge(struct chrome_worker *worker, const struct chrome_event *event, bool is_end,
                     bool is_asynchronous)
{
    struct gs_slice name = chrome_value(event, CHROME_NAME);
    struct chrome_meaning meaning = { .kind = GS_RANGE };
    enum gs_kind kind = is_asynchronous || is_end ? GS_RANGE : kind_of(worker, event);

    if (kind == GS_KIND_COUNT || kind == GS_COUNTER)
        kind = GS_RANGE;
    if (is_asynchronous)
        meaning.label =
            (int32_t)range_label(worker, chrome_string(worker, name), GS_LABEL_START_END);
    else if (!is_end)
        meaning = chrome_meaning(worker, kind, name);

    struct chrome_edge edge = {
        .pair = pair_of(event, is_asynchronous),
        .time = chrome_core(worker, event, GS_NONE, GS_NONE).start,
        .row = event->row,
        .origin = event->origin,
        .correlation = chrome_integer(event, CHROME_CORRELATION),
        .label = meaning.label,
        .lane = is_end ? 0 : (int32_t)chrome_kineto_lane(worker, event, kind),
        .kind = meaning.kind,
        .is_end = is_end,
        .is_named = is_asynchronous && name.data,
    };

    chrome_require(worker->builder, gs_vector_push(&worker->edges, edge));
}

void chrome_add_event(struct chrome_worker *worker, const struct chrome_event *event)
{
    char phase = chrome_phase(event);

    if (phase == 'X')
        add_span(worker, event);
    else if (phase == 'i' || phase == 'I' || phase == 'n' || phase == 'R')
        add_instant(worker, event);
    else if (phase == 'B' || phase == 'E')
        add_edge(worker, event, phase == 'E', false);
    else if (phase == 'b' || phase == 'e' || phase == 'S' || phase == 'F')
        add_edge(worker, event, phase == 'e' || phase == 'F', true);
    else if (phase == 'C')
        add_counter_event(worker, event);
    else if (phase == 'M')
        chrome_note_title(worker, event);
    else if (event->picks->fields && !chrome_is_flow(phase)) /* many lists begin or end with {} */
        chrome_remark(worker->builder, phase ? &gs_remark_unmodelled : &gs_remark_malformed,
                      GS_KIND_COUNT, event->row, event->origin);
}
