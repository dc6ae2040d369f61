#include "import/rocprof_csv/events.h"

#include "base/text.h"
#include "import/labels.h"
#include "import/range_text.h"

struct rocprof_record rocprof_blank_record(void)
{
    struct rocprof_record record = { GS_NONE, GS_NONE, GS_NONE, GS_NONE };

    for (size_t i = 0; i < ROCPROF_VALUE_COUNT; i++)
        record.values[i] = GS_NONE;
    return record;
}

static struct gs_label make_label(struct gs_builder *builder, enum gs_kind kind,
                                  struct gs_slice name, const char *api)
{
    static const char descriptor[] = " (.kd)"; /* as rocprofv2 spells it */
    const size_t size = sizeof(descriptor) - 1;

    if (kind == GS_KERNEL && name.size > size &&
        memcmp(name.data + name.size - size, descriptor, size) == 0)
        name.size -= size;
    if (kind == GS_KERNEL)
        return gs_kernel_label(builder, name, (struct gs_slice){ 0 });
    if (kind == GS_CALL)
        return gs_call_label(builder, name, api);
    if (kind == GS_MEMCPY)
        return gs_copy_label(builder, name);
    return gs_label_named(kind,
                          gs_builder_string(builder, name.data ? name : gs_slice_of("<unnamed>")));
}

static int64_t label_of(struct rocprof_writer *writer, enum gs_kind kind, struct gs_slice name,
                        const char *api)
{
    struct gs_builder *builder = writer->emitter->builder;

    name = name.size ? name : (struct gs_slice){ 0 };

    const int64_t key[] = { kind, gs_emitter_string(writer->emitter, name) };
    int64_t known = gs_tuple_find_fixed(&writer->labels.keys, key, GS_COUNT(key));

    if (known >= 0)
        return writer->labels.values.items[known];

    int64_t label = gs_builder_label(builder, make_label(builder, kind, name, api));

    if (!gs_tuple_map_at(&writer->labels, key, label))
        gs_builder_fail_memory(builder);
    return label;
}

int64_t rocprof_kernel_label(struct rocprof_writer *writer, struct gs_slice name)
{
    return label_of(writer, GS_KERNEL, name, NULL);
}

int64_t rocprof_counter_label(struct rocprof_writer *writer, struct gs_slice name)
{
    return label_of(writer, GS_COUNTER, name, NULL);
}

int64_t rocprof_gpu_lane(struct rocprof_writer *writer, const struct rocprof_record *record)
{
    int64_t queue = record->values[ROCPROF_QUEUE],
            stream = gs_or(record->values[ROCPROF_STREAM], queue);
    struct gs_place *last = &writer->last_place;

    if (!writer->has_last_place || last->process != record->process ||
        last->device != record->device || last->context != queue || last->stream != stream) {
        *last = gs_place_in(record->process);
        last->device = record->device;
        last->context = queue;
        last->stream = stream;
        writer->last_lane = gs_emitter_lane(writer->emitter, *last);
        writer->has_last_place = true;
    }
    return writer->last_lane;
}

static struct gs_place thread_of(const struct rocprof_record *record)
{
    struct gs_place place = gs_place_in(record->process);

    place.thread = record->values[ROCPROF_THREAD];
    return place;
}

static struct gs_event_batch *add(struct rocprof_writer *writer,
                                  const struct rocprof_record *record, enum gs_kind kind,
                                  int64_t label, int64_t lane)
{
    const int64_t *values = record->values;
    struct gs_event_batch *event =
        gs_emit(writer->emitter, kind,
                (struct gs_event_core){ record->row, values[ROCPROF_START], values[ROCPROF_END],
                                        label, lane });

    writer->kinds |= GS_KIND(kind);
    gs_emit_set(event, GS_COL_ORIGIN, record->origin);
    if (values[ROCPROF_CORRELATION] > 0)
        gs_emit_set(event, GS_COL_CORRELATION, values[ROCPROF_CORRELATION]);
    if (values[ROCPROF_GRAPH] > 0 && kind <= GS_MEMSET) {
        gs_emit_set(event, GS_COL_GRAPH, values[ROCPROF_GRAPH]);
        gs_emit_set(event, GS_COL_GRAPH_NODE, values[ROCPROF_GRAPH_NODE]);
    }
    return event;
}

void rocprof_add_kernel(struct rocprof_writer *writer, const struct rocprof_record *record,
                        int64_t label, int64_t lane)
{
    struct gs_event_batch *event = add(writer, record, GS_KERNEL, label, lane);
    const int64_t *values = record->values;

    for (int axis = 0; axis < 3; axis++) {
        bool is_one = axis && record->is_flat;
        int64_t block = is_one ? 1 : values[ROCPROF_BLOCK_X + axis];

        gs_emit_set(event, GS_COL_BLOCK_X + axis, block);
        gs_emit_set(event, GS_COL_GRID_X + axis,
                    is_one ? 1 : gs_blocks_of(values[ROCPROF_GRID_X + axis], block));
    }
    gs_emit_set(event, GS_COL_REGISTERS,
                gs_add_total(values[ROCPROF_VGPRS], gs_or(values[ROCPROF_ACCUM_VGPRS], 0)));
    gs_emit_set(event, GS_COL_STATIC_SHARED, values[ROCPROF_LDS]);
}

void rocprof_add_transfer(struct rocprof_writer *writer, const struct rocprof_record *record,
                          enum gs_kind kind, struct gs_slice name)
{
    gs_emit_set(add(writer, record, kind, label_of(writer, kind, name, NULL),
                    rocprof_gpu_lane(writer, record)),
                GS_COL_BYTES, record->values[ROCPROF_BYTES]);
}

void rocprof_add_call(struct rocprof_writer *writer, const struct rocprof_record *record,
                      enum gs_kind kind, struct gs_slice name, const char *api)
{
    add(writer, record, kind, label_of(writer, kind, name, api),
        gs_emitter_lane(writer->emitter, thread_of(record)));
}

void rocprof_add_range(struct rocprof_writer *writer, const struct rocprof_record *record,
                       struct gs_slice text, int64_t style)
{
    struct gs_emitter *emitter = writer->emitter;
    struct gs_range_text parts =
        gs_split_range_text(text.size ? text : gs_slice_of("<unnamed roctx range>"));
    struct gs_label label = gs_label_named(GS_RANGE, gs_emitter_string(emitter, parts.name));
    struct gs_place place = thread_of(record);

    label.flags = style;
    place.domain = 0;

    struct gs_event_batch *event = add(writer, record, GS_RANGE, gs_emitter_label(emitter, label),
                                       gs_emitter_lane(emitter, place));

    gs_emit_set(event, GS_COL_SEQUENCE, parts.sequence);
    gs_emit_set(event, GS_COL_OPERATOR, parts.operator_id);
    gs_emit_set(event, GS_COL_DETAIL, gs_emitter_string(emitter, parts.detail));
}

void rocprof_add_counter(struct rocprof_writer *writer, const struct rocprof_record *record,
                         int64_t label, int64_t lane, double value)
{
    gs_emit_set(add(writer, record, GS_COUNTER, label, lane), GS_COL_VALUE,
                gs_real_to_column(value));
}

int rocprof_end_piece(struct rocprof_writer *writer, struct gs_error *err)
{
    struct gs_emitter *emitter = writer->emitter;

    if (gs_emitter_flush(emitter, err))
        return -1;
    return gs_builder_end_run(emitter->builder, emitter->worker, err);
}
