#include "import/rocprof_json/events.h"

#include <inttypes.h>

#include "import/labels.h"
#include "import/markers.h"
#include "import/remarks.h"
#include "import/rocprof_json/record.h"

/* One record on its way into the model. */
struct job {
    struct v3_catalogue *catalogue;
    struct gs_emitter *emitter;
    struct v3_worker *worker;
    const int64_t *first_rows;
    const struct gs_json_item *item;
    const struct v3_record *record;
    struct gs_rocm_category category;
    struct v3_operation *operation; /* NULL if it is not listed */
};

int v3_events_open(struct v3_events *events, struct gs_builder *builder,
                   const struct gs_context *context, struct gs_error *err)
{
    *events = (struct v3_events){ builder, context, gs_emitters_new(builder, context),
                                  gs_worker_array(context, sizeof(*events->workers)),
                                  .streams_lock = PTHREAD_MUTEX_INITIALIZER };
    return events->emitters && events->workers ? 0 : gs_fail_memory(err);
}

void v3_events_close(struct v3_events *events)
{
    for (size_t i = 0; events->workers && i < events->context->threads; i++) {
        gs_vector_free(&events->workers[i].allocations.held);
        gs_vector_free(&events->workers[i].sums);
        gs_vector_free(&events->workers[i].summed);
    }
    free(events->workers);
    gs_streams_free(&events->streams);
    gs_emitters_free(events->emitters, events->context);
}

static struct gs_slice operation_name(const struct job *job)
{
    return job->operation ? job->operation->name : (struct gs_slice){ 0 };
}

static void note_missing_name(const struct job *job, enum gs_kind kind)
{
    gs_tally_add(gs_builder_tally(job->emitter->builder, job->emitter->worker),
                 GS_NOTE_MISSING_NAME, kind, GS_NONE, 1);
}

static int64_t device_of(const struct job *job, int64_t agent)
{
    return v3_device_of(job->catalogue, agent, &job->worker->met_unlisted_agent);
}

/* `position` counts from 0 within the array. */
static int64_t take_row(const struct job *job, enum gs_kind kind, int64_t position)
{
    int64_t row = job->first_rows[kind] + position + 1;

    job->worker->last_rows[kind] = gs_max(job->worker->last_rows[kind], row);
    return row;
}

static struct gs_event_core core_of(const struct job *job, int64_t row, int64_t label,
                                    struct gs_place place)
{
    return (struct gs_event_core){ row, job->record->start, job->record->end, label,
                                   gs_emitter_lane(job->emitter, place) };
}

static struct gs_event_batch *tie(const struct job *job, struct gs_event_batch *batch)
{
    gs_emit_set(batch, GS_COL_ORIGIN, (int64_t)job->item->offset);
    gs_emit_set(batch, GS_COL_CORRELATION, job->record->correlation);
    return batch;
}

static struct gs_event_batch *emit(const struct job *job, enum gs_kind kind, int64_t label,
                                   struct gs_place place)
{
    return tie(job, gs_emit(job->emitter, kind,
                            core_of(job, take_row(job, kind, job->item->index), label, place)));
}

static struct gs_place place_of_dispatch(const struct job *job)
{
    struct gs_place place = gs_place_in(job->catalogue->process);

    place.device = device_of(job, job->record->agent);
    place.context = job->record->queue;
    place.stream = gs_or(job->record->stream, job->record->queue);
    return place;
}

static void add_kernel(const struct job *job)
{
    const struct v3_record *record = job->record;
    struct gs_builder *builder = job->emitter->builder;
    int64_t at = gs_tuple_map_get(&job->catalogue->symbol_at, &record->kernel);
    struct v3_symbol unlisted = { .registers = GS_NONE, .shared_bytes = GS_NONE, .label = GS_NONE };
    struct v3_symbol *symbol = at == GS_NONE ? &unlisted : &job->catalogue->symbols.items[at];

    if (at == GS_NONE)
        note_missing_name(job, GS_KERNEL);
    if (symbol->label == GS_NONE)
        symbol->label =
            gs_builder_label(builder, gs_kernel_label(builder, symbol->name, symbol->mangled_name));

    struct gs_event_batch *batch = emit(job, GS_KERNEL, symbol->label, place_of_dispatch(job));
    bool is_split = symbol->shared_bytes >= 0 && record->shared_bytes >= symbol->shared_bytes;

    for (unsigned axis = 0; axis < 3; axis++) {
        gs_emit_set(batch, GS_COL_GRID_X + axis,
                    gs_blocks_of(record->grid[axis], record->workgroup[axis]));
        gs_emit_set(batch, GS_COL_BLOCK_X + axis, record->workgroup[axis]);
    }
    gs_emit_set(batch, GS_COL_REGISTERS, symbol->registers);
    gs_emit_set(batch, GS_COL_STATIC_SHARED,
                is_split ? symbol->shared_bytes : record->shared_bytes);
    gs_emit_set(batch, GS_COL_DYNAMIC_SHARED,
                is_split ? record->shared_bytes - symbol->shared_bytes : GS_NONE);
}

static int64_t operation_label(const struct job *job)
{
    struct gs_builder *builder = job->emitter->builder;
    struct gs_slice name = operation_name(job);
    enum gs_kind kind = job->category.kind;

    if (!name.data)
        note_missing_name(job, kind);
    if (job->operation && job->operation->label != GS_NONE)
        return job->operation->label;

    int64_t label = gs_builder_label(
        builder, kind == GS_MEMCPY ? gs_copy_label(builder, name)
                 : kind == GS_CALL ? gs_call_label(builder, name, job->category.api)
                                   : gs_label_named(kind, gs_builder_string(builder, name)));

    if (job->operation)
        job->operation->label = label;
    return label;
}

static void add_copy(const struct job *job)
{
    struct gs_place place = gs_place_in(job->catalogue->process);

    place.device = device_of(job, job->record->agent);
    if (place.device == GS_NONE)
        place.device = device_of(job, job->record->source_agent);
    place.stream = job->record->stream;
    gs_emit_set(emit(job, GS_MEMCPY, operation_label(job), place), GS_COL_BYTES,
                job->record->bytes);
}

static void add_allocation(const struct job *job)
{
    const struct v3_record *record = job->record;
    struct gs_slice name = operation_name(job);
    bool is_scratch = gs_slice_contains(name, "SCRATCH");
    bool is_free = name.size ? gs_slice_contains(name, "FREE") || gs_slice_contains(name, "RECLAIM")
                             : !record->bytes;
    struct gs_allocation allocation = {
        take_row(job, GS_ALLOC, job->item->index),
        (int64_t)job->item->offset,
        record->start,
        record->end,
        record->correlation,
        gs_emitter_label(job->emitter,
                         gs_alloc_label(job->emitter->builder, is_free, gs_allocation_sort(name))),
        is_free,
        job->catalogue->process,
        record->thread,
        .device = device_of(job, record->agent),
        .address = record->address,
        .bytes = record->bytes,
        .scratch_queue = is_scratch ? gs_or(record->queue, 0) : GS_NONE,
    };

    if (!gs_vector_push(&job->worker->allocations.held, allocation))
        gs_builder_fail_memory(job->emitter->builder);
}

static void add_range(const struct job *job, struct gs_place place)
{
    struct gs_slice operation = operation_name(job), text = operation;
    bool is_roctx = !operation.size || gs_slice_contains(operation, "roctx");
    bool is_start_end =
        gs_slice_contains(operation, "RangeStart") || gs_slice_contains(operation, "ProcessRange");
    int64_t at = gs_tuple_map_get(&job->catalogue->marker_at, &job->record->correlation);

    if (is_roctx && at != GS_NONE)
        text = gs_string_at(&job->catalogue->marker_texts, (size_t)at);
    else if (is_roctx)
        note_missing_name(job, GS_RANGE);
    place.domain = 0;
    tie(job, gs_emit_marker(job->emitter,
                            core_of(job, take_row(job, GS_RANGE, job->item->index), GS_NONE, place),
                            text, is_start_end ? GS_LABEL_START_END : GS_LABEL_PUSH_POP));
}

static void add_trace_record(struct job *job)
{
    const struct v3_record *record = job->record;
    struct gs_place place = gs_place_in(job->catalogue->process);

    if ((uint64_t)record->kind < job->catalogue->kinds.count) {
        const struct v3_kind *kind = &job->catalogue->kinds.items[record->kind];

        job->category = kind->category;
        if ((uint64_t)record->operation < kind->operation_count)
            job->operation =
                &job->catalogue->operations.items[kind->first_operation + record->operation];
    }
    if (job->category.kind == GS_RANGE && gs_is_roctx_call(operation_name(job)))
        job->category = (struct gs_rocm_category){ GS_CALL, "roctx", true };
    place.thread = record->thread;
    if (job->category.kind == GS_KERNEL)
        add_kernel(job);
    else if (job->category.kind == GS_MEMCPY)
        add_copy(job);
    else if (job->category.kind == GS_ALLOC)
        add_allocation(job);
    else if (job->category.kind == GS_RANGE || job->category.kind == GS_CPU_SAMPLE)
        add_range(job, place);
    else
        emit(job, job->category.kind, operation_label(job), place);
}

/* A counter has a value for each instance of its hardware block. False when memory runs out. */
static bool sum_counters(const struct job *job)
{
    struct v3_worker *worker = job->worker;
    struct gs_json values = gs_json_of(job->record->counter_values);

    worker->summed.count = 0;
    if (!gs_vector_extend(&worker->sums, job->catalogue->counter_names.ends.count))
        return false;
    for (bool is_list = gs_json_array(&values); is_list && gs_json_element(&values);) {
        struct gs_slice value = gs_json_value(&values);
        int64_t id = v3_handle(gs_json_find(value, "counter_id"));
        int64_t name = gs_tuple_map_get(&job->catalogue->counter_at, &id);
        double amount = gs_json_real(gs_json_find(value, "value"));

        if (name == GS_NONE) {
            gs_builder_remark(job->emitter->builder, &gs_remark_malformed, GS_COUNTER, 1,
                              (int64_t)job->item->offset, "an unlisted counter near byte %" PRIu64,
                              job->item->offset);
        } else if (worker->sums.items[name].is_set) {
            worker->sums.items[name].total += amount;
        } else {
            worker->sums.items[name] = (struct v3_sum){ true, amount };
            if (!gs_vector_push(&worker->summed, (size_t)name))
                return false;
        }
    }
    return true;
}

static void add_counters(const struct job *job)
{
    const struct gs_string_set *names = &job->catalogue->counter_names;
    struct v3_worker *worker = job->worker;

    if (!sum_counters(job))
        gs_builder_fail_memory(job->emitter->builder);
    for (size_t i = 0; i < worker->summed.count; i++) {
        size_t name = worker->summed.items[i];
        int64_t row =
            take_row(job, GS_COUNTER, job->item->index * (int64_t)names->ends.count + (int64_t)i);
        int64_t label = gs_emitter_label(
            job->emitter,
            gs_label_named(GS_COUNTER, gs_emitter_string(job->emitter, gs_string_at(names, name))));
        struct gs_event_core core = core_of(job, row, label, place_of_dispatch(job));

        gs_emit_set(tie(job, gs_emit(job->emitter, GS_COUNTER, core)), GS_COL_VALUE,
                    gs_real_to_column(worker->sums.items[name].total));
        worker->sums.items[name].is_set = false;
    }
}

static void anchor_streams(struct v3_events *events, const struct job *job)
{
    struct gs_place place = gs_place_in(job->catalogue->process);

    place.device = device_of(job, job->record->agent);

    int64_t lane = gs_emitter_lane(job->emitter, place);

    pthread_mutex_lock(&events->streams_lock);
    if (!gs_streams_anchor(&events->streams, lane, job->record->dispatch, job->record->start))
        gs_builder_fail_memory(events->builder);
    pthread_mutex_unlock(&events->streams_lock);
}

static bool read_item(void *user, size_t worker, struct gs_json *json, void *record)
{
    (void)user, (void)worker;
    v3_read_record(json, record);
    return true;
}

static int take_item(void *user, size_t worker, const struct gs_json_item *item,
                     struct gs_error *err)
{
    struct v3_events *events = user;
    struct job job = {
        events->catalogue, &events->emitters[worker], &events->workers[worker], events->rows, item,
        item->record,      events->category
    };

    job.worker->record_count++;
    if (item->is_broken) {
        gs_builder_remark(events->builder, &gs_remark_malformed, GS_KIND_COUNT,
                          (events->parts & (V3_TRACE_RECORDS | V3_COUNTER_VALUES)) != 0,
                          (int64_t)item->offset, "at byte %" PRIu64, item->offset);
        return 0;
    }
    if (events->parts & V3_TRACE_RECORDS)
        add_trace_record(&job);
    if (events->parts & V3_COUNTER_VALUES)
        add_counters(&job);
    if (events->parts & V3_COUNTED_KERNELS)
        add_kernel(&job);
    if (events->parts & V3_STREAM_ANCHORS)
        anchor_streams(events, &job);
    return job.emitter->failed ? gs_emitter_flush(job.emitter, err) : 0;
}

int v3_read_array(struct v3_events *events, struct gs_json_document *document, struct gs_error *err)
{
    /* As rocprofv3 writes them, then as they are once their keys are sorted. */
    const struct gs_json_visitor visitor = {
        events,
        "size,thread_id,dispatch_data,record,args,correlation_id,address,agent_id,bytes,inst_index",
        take_item,
        read_item,
        sizeof(struct v3_record),
        "Importing events",
    };
    int rc = gs_json_document_each(document, &visitor, events->context, err);

    events->record_count = 0;
    for (size_t i = 0; i < events->context->threads; i++) {
        struct v3_worker *worker = &events->workers[i];

        events->record_count += worker->record_count;
        worker->record_count = 0;
        for (enum gs_kind kind = 0; kind < GS_KIND_COUNT; kind++)
            events->rows[kind] = gs_max(events->rows[kind], worker->last_rows[kind]);
    }
    return rc;
}

int v3_events_finish(struct v3_events *events, struct gs_error *err)
{
    struct gs_allocations *all = &events->workers[0].allocations;
    bool met_unlisted_agent = false;

    for (size_t i = 0; i < events->context->threads; i++) {
        struct v3_worker *worker = &events->workers[i];

        met_unlisted_agent |= worker->met_unlisted_agent;
        for (size_t at = 0; i && at < worker->allocations.held.count; at++) {
            if (!gs_vector_push(&all->held, worker->allocations.held.items[at]))
                return gs_fail_memory(err);
        }
    }
    gs_streams_emit(&events->streams, &events->emitters[0]);
    gs_emit_allocations(all, &events->emitters[0]);
    gs_builder_remark(events->builder, &gs_remark_agent_numbers, GS_KIND_COUNT, met_unlisted_agent,
                      0, NULL);
    return gs_emitters_finish(events->emitters, events->context, err);
}
