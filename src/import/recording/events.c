/* Reads the chunks of events, on all threads. */
#include "import/recording/reader.h"

static const struct gs_remark_type damaged_chunks = {
    "damaged-chunks", GS_DAMAGE, "stretch of the recording is", "stretches of the recording are",
    "damaged. What was in them is left out of every count and total."
};
static const struct gs_remark_type undefined_events = {
    "undefined-events", GS_DAMAGE, "event has", "events have",
    "lost the record of its name or process. Left out of every count and total."
};

enum {
    TASK_BYTES = 4 << 20,
    SWITCH_ROWS = 256,
};

/* By field; GS_COL_START marks those that are no column as they stand. */
static const enum gs_column columns[GS_REC_FIELD_COUNT] = {
    [GS_REC_CORRELATION] = GS_COL_CORRELATION,
    [GS_REC_GRAPH] = GS_COL_GRAPH,
    [GS_REC_GRAPH_NODE] = GS_COL_GRAPH_NODE,
    [GS_REC_GRAPH_EXEC] = GS_COL_GRAPH_EXEC,
    [GS_REC_ORIGINAL] = GS_COL_ORIGINAL,
    [GS_REC_GRID_X] = GS_COL_GRID_X,
    [GS_REC_GRID_Y] = GS_COL_GRID_Y,
    [GS_REC_GRID_Z] = GS_COL_GRID_Z,
    [GS_REC_BLOCK_X] = GS_COL_BLOCK_X,
    [GS_REC_BLOCK_Y] = GS_COL_BLOCK_Y,
    [GS_REC_BLOCK_Z] = GS_COL_BLOCK_Z,
    [GS_REC_REGISTERS] = GS_COL_REGISTERS,
    [GS_REC_STATIC_SHARED] = GS_COL_STATIC_SHARED,
    [GS_REC_DYNAMIC_SHARED] = GS_COL_DYNAMIC_SHARED,
    [GS_REC_BYTES] = GS_COL_BYTES,
    [GS_REC_VALUE] = GS_COL_VALUE,
    [GS_REC_PEER] = GS_COL_PEER,
    [GS_REC_SOURCE_MEMORY] = GS_COL_SOURCE_MEMORY,
    [GS_REC_TARGET_MEMORY] = GS_COL_TARGET_MEMORY,
    [GS_REC_EVENT_ID] = GS_COL_EVENT,
    [GS_REC_EVENT_SYNC] = GS_COL_EVENT_SYNC,
    [GS_REC_CPU] = GS_COL_CPU,
    [GS_REC_ADDRESS] = GS_COL_ADDRESS,
    [GS_REC_COMMUNICATOR] = GS_COL_COMMUNICATOR,
    [GS_REC_COMMUNICATOR_SIZE] = GS_COL_COMMUNICATOR_SIZE,
    [GS_REC_COMMUNICATOR_RANK] = GS_COL_COMMUNICATOR_RANK,
    [GS_REC_REQUEST] = GS_COL_REQUEST,
};

struct worker {
    GS_WORKER_ALIGNED struct gs_chunk_reader chunk;
    struct gs_emitter *emitter;
    const struct recording_meaning *process;
    int64_t thread;
    int64_t damaged, undefined, capabilities;
    struct gs_span observed; /* by samples and counters */
    size_t switch_count;
    int64_t switches[GS_COL_CPU + 1][SWITCH_ROWS];
};

struct job {
    struct recording_reader *reader;
    struct worker *workers;
    GS_VECTOR(size_t) starts; /* each task's first chunk, and then their count */
};

static int64_t lane_of(const struct worker *worker, const struct recording_meaning *label,
                       const struct gs_rec_fields *fields)
{
    enum gs_kind kind = gs_kind_of_recorded(label->kind);
    struct gs_place place = gs_place_in(worker->process->value);

    if (GS_KIND(kind) & GS_LOCATED_KINDS) {
        place.device = gs_rec_get(fields, GS_REC_DEVICE_ID);
        place.context = gs_rec_get(fields, GS_REC_CONTEXT);
        place.stream = gs_rec_get(fields, GS_REC_STREAM);
    }
    if (!(GS_KIND(kind) & GS_DEVICE_KINDS)) {
        place.thread = fields->present >> GS_REC_THREAD_ID & 1 ? fields->values[GS_REC_THREAD_ID]
                                                               : worker->thread;
        place.domain = label->domain;
    }
    return gs_emitter_lane(worker->emitter, place);
}

static bool is_time(int64_t time)
{
    return time > -GS_TIME_LIMIT && time < GS_TIME_LIMIT;
}

static int flush_switches(struct worker *worker, struct gs_error *err)
{
    static const enum gs_column used[] = { GS_COL_START, GS_COL_DURATION, GS_COL_LABEL, GS_COL_LANE,
                                           GS_COL_ROW,   GS_COL_VALUE,    GS_COL_CPU };
    struct gs_rows rows = { worker->switch_count };

    for (size_t i = 0; i < GS_COUNT(used); i++)
        rows.columns[used[i]] = worker->switches[used[i]];
    worker->switch_count = 0;
    return rows.count ? gs_builder_add_log(worker->emitter->builder, worker->emitter->worker,
                                           GS_SWITCH_LOG, &rows, err)
                      : 0;
}

static void add_switch(struct worker *worker, struct gs_event_core core,
                       const struct gs_rec_fields *fields)
{
    if (!is_time(core.start)) {
        worker->undefined++;
        return;
    }

    size_t row = worker->switch_count++;

    worker->switches[GS_COL_START][row] = core.start;
    worker->switches[GS_COL_LABEL][row] = core.label;
    worker->switches[GS_COL_LANE][row] = core.lane;
    worker->switches[GS_COL_ROW][row] = core.row;
    worker->switches[GS_COL_VALUE][row] = gs_rec_get(fields, GS_REC_VALUE) == 1;
    worker->switches[GS_COL_CPU][row] = gs_rec_get(fields, GS_REC_CPU);
}

static void set_field(const struct recording_reader *reader, struct gs_event_batch *batch,
                      enum gs_kind kind, enum gs_rec_field field, int64_t value)
{
    enum gs_column column = columns[field];
    struct recording_meaning *named;

    if (field == GS_REC_STACK_ID && (named = recording_meaning_of(reader, GS_REC_STACK, value))) {
        column = GS_COL_STACK;
        atomic_store_explicit(&named->is_used, true, memory_order_relaxed);
    } else if (field == GS_REC_DETAIL &&
               (named = recording_meaning_of(reader, GS_REC_LABEL, value)) &&
               named->kind == GS_REC_KIND_TEXT) {
        column = GS_COL_DETAIL;
        value = named->value;
    }
    if (column != GS_COL_START && gs_kinds[kind].columns >> column & 1)
        gs_emit_set(batch, column, value);
}

static void add_event(const struct recording_reader *reader, struct worker *worker,
                      const struct recording_meaning *label, struct gs_event_core core,
                      const struct gs_rec_fields *fields)
{
    enum gs_kind kind = gs_kind_of_recorded(label->kind);
    struct gs_event_batch *batch = gs_emit(worker->emitter, kind, core);

    if (label->sequence != GS_NONE)
        gs_emit_set(batch, GS_COL_SEQUENCE, label->sequence);
    if (label->operator_id != GS_NONE)
        gs_emit_set(batch, GS_COL_OPERATOR, label->operator_id);
    if (label->detail != GS_NONE)
        gs_emit_set(batch, GS_COL_DETAIL, label->detail);
    for (uint64_t rest = fields->present; rest; rest &= rest - 1) {
        enum gs_rec_field field = (enum gs_rec_field)__builtin_ctzll(rest);

        set_field(reader, batch, kind, field, fields->values[field]);
    }
}

/* Only a mark or an amount is an instant. Anything else that has no end never reached it. */
static int64_t end_of(const struct recording_meaning *label, const struct gs_rec_event *event)
{
    bool is_instant = label->is_mark || recording_is_sampled(label->kind) ||
                      GS_KIND(gs_kind_of_recorded(label->kind)) & GS_MEASURED_KINDS;

    return is_instant ? gs_or(event->end, event->start) : event->end;
}

/* An event with no end, whose thread or process is known to have ended, lasts until then. */
static void end_abandoned(struct worker *worker, enum gs_kind kind, int64_t time,
                          struct gs_event_core *core)
{
    struct gs_emitter *emitter = worker->emitter;

    if (!(GS_KIND(kind) & (GS_UNCLOSED_KINDS | GS_UNFINISHED_CALL_KINDS)) || !is_time(time) ||
        !is_time(core->start))
        return;

    struct gs_label label = gs_builder_get_label(emitter->builder, core->label);

    label.flags |= GS_LABEL_UNFINISHED;
    core->label = gs_builder_label(emitter->builder, label);
    core->end = gs_max(time, core->start);
    gs_tally_add(gs_builder_tally(emitter->builder, emitter->worker), GS_NOTE_UNFINISHED_RANGE,
                 kind, core->row, 1);
}

static void note_observation(struct worker *worker, enum gs_rec_kind kind, int64_t start,
                             int64_t end)
{
    if (kind == GS_REC_KIND_CPU_SAMPLE)
        worker->capabilities |= 1 << GS_HAS_COMPOSITE_EVENTS | 1 << GS_HAS_SAMPLING;
    if (kind == GS_REC_KIND_SWITCH)
        worker->capabilities |= 1 << GS_HAS_SCHED_EVENTS;
    if ((kind == GS_REC_KIND_CPU_SAMPLE ||
         GS_KIND(gs_kind_of_recorded(kind)) & GS_MEASURED_KINDS) &&
        is_time(start) && is_time(end) && start <= end)
        worker->observed = gs_span_join(worker->observed, (struct gs_span){ start, end });
}

static void take_event(const struct recording_reader *reader, struct worker *worker, int64_t row,
                       const struct gs_rec_event *event, const struct gs_rec_fields *fields)
{
    const struct recording_meaning *label =
        recording_meaning_of(reader, GS_REC_LABEL, event->head.id);

    if (!label || !worker->process) {
        worker->undefined++;
        return;
    }

    int64_t end = end_of(label, event), last = gs_or(end, gs_rec_get(fields, GS_REC_ABANDONED));

    if (last != GS_NONE && last < reader->catalogue.index.head.kept_from)
        return;
    note_observation(worker, label->kind, event->start, end);
    if (label->value == GS_NONE || label->kind == GS_REC_KIND_TEXT)
        return;

    struct gs_event_core core = { row, event->start, end, label->value,
                                  lane_of(worker, label, fields) };

    if (end == GS_NONE)
        end_abandoned(worker, gs_kind_of_recorded(label->kind), last, &core);
    if (label->kind == GS_REC_KIND_SWITCH)
        add_switch(worker, core, fields);
    else
        add_event(reader, worker, label, core, fields);
}

static int read_chunk(const struct recording_reader *reader, struct worker *worker, size_t chunk,
                      struct gs_error *err)
{
    int64_t row = reader->catalogue.index.chunks.items[chunk].events_before, previous = 0;
    struct gs_rec_event event;
    struct gs_rec_fields fields;

    if (gs_chunk_load(&worker->chunk, &reader->catalogue.index, chunk, err))
        return -1;
    worker->process = NULL;
    for (const struct gs_rec_head *record; (record = gs_chunk_next(&worker->chunk));) {
        if (record->type == GS_REC_OWNER && gs_rec_size(record) >= sizeof(struct gs_rec_owner)) {
            worker->process = recording_meaning_of(reader, GS_REC_PROCESS, record->id);
            worker->thread = ((const struct gs_rec_owner *)record)->thread;
        } else if (record->type == GS_REC_EVENT) {
            worker->chunk.is_damaged = !gs_rec_unpack_event(record, &previous, &event, &fields);
            if (!worker->chunk.is_damaged)
                take_event(reader, worker, ++row, &event, &fields);
        }
        if (worker->switch_count == SWITCH_ROWS && flush_switches(worker, err))
            return -1;
    }
    worker->damaged += worker->chunk.is_damaged;
    return 0;
}

static int read_task(void *user, size_t task, size_t number, struct gs_error *err)
{
    const struct job *job = user;
    const struct recording_reader *reader = job->reader;
    struct worker *worker = &job->workers[number];

    worker->emitter = &reader->emitters[number];
    for (size_t i = job->starts.items[task]; i < job->starts.items[task + 1]; i++) {
        if (reader->catalogue.index.chunks.items[i].head.type == GS_CHUNK_EVENTS &&
            read_chunk(reader, worker, i, err))
            return -1;
    }
    if (flush_switches(worker, err) || gs_emitter_flush(worker->emitter, err))
        return -1;
    return gs_builder_end_run(reader->builder, number, err);
}

static bool plan_tasks(struct job *job)
{
    const struct gs_part_index *index = &job->reader->catalogue.index;
    size_t bytes = TASK_BYTES;

    for (size_t i = 0; i < index->chunks.count; i++) {
        if (bytes >= TASK_BYTES) {
            if (!gs_vector_push(&job->starts, i))
                return false;
            bytes = 0;
        }
        bytes += index->chunks.items[i].head.size;
    }
    return gs_vector_push(&job->starts, index->chunks.count);
}

static void sum_up(const struct job *job)
{
    const struct recording_reader *reader = job->reader;
    struct gs_facts *facts = gs_builder_facts(reader->builder);
    int64_t damaged = reader->catalogue.index.damaged_count, undefined = 0;

    for (size_t i = 0; i < reader->context->threads; i++) {
        damaged += job->workers[i].damaged;
        undefined += job->workers[i].undefined;
        facts->capabilities |= job->workers[i].capabilities;
        /* Without GPU work, the trace would otherwise seem to last only as long as its ranges. */
        facts->full_span = gs_span_join(facts->full_span, job->workers[i].observed);
        gs_chunk_reader_free(&job->workers[i].chunk);
    }
    if (!reader->wants_samples) {
        gs_builder_remark(reader->builder, &damaged_chunks, GS_KIND_COUNT, damaged, 0, NULL);
        gs_builder_remark(reader->builder, &undefined_events, GS_KIND_COUNT, undefined, 0, NULL);
    }
}

int recording_read_events(struct recording_reader *reader, struct gs_error *err)
{
    struct job job = { reader, gs_worker_array(reader->context, sizeof(*job.workers)) };

    if (!job.workers)
        return gs_fail_memory(err);
    for (size_t i = 0; i < reader->context->threads; i++)
        job.workers[i].observed = GS_NO_SPAN;

    int rc = plan_tasks(&job) ? gs_parallel_for(reader->context, "Importing the recording",
                                                job.starts.count - 1, read_task, &job, err)
                              : gs_fail_memory(err);

    sum_up(&job);
    gs_vector_free(&job.starts);
    free(job.workers);
    return rc;
}
