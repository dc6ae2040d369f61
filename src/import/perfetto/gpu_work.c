/* Kernels, copies and allocations, and the numbers of their GPUs. */
#include "base/text.h"
#include "import/labels.h"
#include "import/perfetto/reader.h"
#include "import/remarks.h"

static const struct gs_remark_type guessed_devices = {
    "copy-device-guessed", GS_WARNING,
    .rest = "Copies name agents and kernels name GPUs, and the trace does not relate the two. The "
            "lowest of each are taken to be the same."
};
static const struct gs_remark_type moved_edges = {
    "edges-may-be-moved", GS_WARNING, "record starts", "records start",
    "just as the one before it on its queue ends. If the two overlapped, rocprofv3 cut both at the "
    "midpoint; its JSON, CSV and rocpd outputs keep the real times."
};

enum {
    MOST_AGENTS = 1 << 20
};

/* A number, or a text such as "Agent-2". */
static int64_t agent_of(const struct perfetto_values *values, enum perfetto_key key)
{
    struct gs_slice text = perfetto_text_value(values, key);
    int64_t agent = text.size ? perfetto_take_number(&text) : values->integers[key];

    return agent >= 0 && agent < MOST_AGENTS ? agent : GS_NONE;
}

/* The end of a copy that is a GPU, or KEY_COUNT. */
static enum perfetto_key gpu_end_of(struct gs_slice name)
{
    return gs_slice_contains(name, "TO_DEVICE")   ? KEY_TARGET_AGENT
           : gs_slice_contains(name, "DEVICE_TO") ? KEY_SOURCE_AGENT
                                                  : KEY_COUNT;
}

int perfetto_survey_agents(void *user, const struct perfetto_walk *walk,
                           const struct perfetto_event *event, struct gs_error *err)
{
    if (event->type != PERFETTO_BEGIN)
        return 0;

    struct perfetto_reader *reader = user;
    struct perfetto_agents *agents = &reader->agents;
    enum gs_kind kind = perfetto_category_of(reader, event).kind;
    int64_t track = (int64_t)event->track;
    struct perfetto_values values;

    if (kind == GS_KERNEL && gs_tuple_find_fixed(&agents->of_track.keys, &track, 1) < 0) {
        perfetto_read_values(walk, event, &values);
        if (!gs_tuple_map_at(&agents->of_track, &track, agent_of(&values, KEY_AGENT)))
            return gs_fail_memory(err);
    }
    if (kind == GS_MEMCPY && gpu_end_of(event->name) != KEY_COUNT) {
        perfetto_read_values(walk, event, &values);
        agents->least_copy_agent = gs_min(
            agents->least_copy_agent, gs_or(agent_of(&values, gpu_end_of(event->name)), INT64_MAX));
    }
    return 0;
}

/* The Systems Profiler titles a queue's track with its GPU's ordinal. Some releases also give the
 * kernels their agent, which relates the two. */
void perfetto_settle_agents(struct perfetto_reader *reader)
{
    struct perfetto_agents *agents = &reader->agents;

    for (size_t i = 0; i < agents->of_track.values.count; i++) {
        const struct perfetto_home *home =
            perfetto_home_of(reader, (size_t)*gs_tuple_at(&agents->of_track.keys, i));
        int64_t agent = agents->of_track.values.items[i];

        if (!home || home->ordinal == GS_NONE)
            continue;
        agents->least_ordinal = gs_min(agents->least_ordinal, home->ordinal);
        if (agent >= home->ordinal)
            agents->first_gpu = agent - home->ordinal;
    }
    if (agents->first_gpu == GS_NONE && agents->least_copy_agent != INT64_MAX &&
        agents->least_ordinal <= agents->least_copy_agent) {
        agents->first_gpu = agents->least_copy_agent - agents->least_ordinal;
        gs_builder_remark(reader->builder, &guessed_devices, GS_MEMCPY, 1, 0, NULL);
    }
}

int64_t perfetto_device_of(struct perfetto_reader *reader, int64_t agent)
{
    int64_t first_gpu = reader->agents.first_gpu;

    if (agent == GS_NONE)
        return GS_NONE;
    if (first_gpu != GS_NONE)
        return agent >= first_gpu ? agent - first_gpu : GS_NONE;
    reader->agent_numbered++;
    return agent;
}

static int64_t annotated_device(struct perfetto_reader *reader,
                                const struct perfetto_values *values, enum perfetto_key key)
{
    /* With --agent-index type-relative, rocprofv3 writes ordinals. */
    if (gs_slice_contains(perfetto_text_value(values, key), "GPU"))
        return agent_of(values, key);
    return perfetto_device_of(reader, agent_of(values, key));
}

static int64_t stream_of(const struct perfetto_slice *slice)
{
    const int64_t *integers = slice->values.integers;

    return gs_or(integers[KEY_V3_STREAM], gs_or(integers[KEY_STREAM], slice->home->stream));
}

/* A text such as "(256,1,1)", or only the product. */
static void read_size(const struct perfetto_values *values, enum perfetto_key key, int64_t *size)
{
    struct gs_slice text = perfetto_text_value(values, key);
    int64_t product = values->integers[key];

    for (int axis = 0; axis < 3; axis++)
        size[axis] = text.size ? perfetto_take_number(&text) : product < 0 ? GS_NONE : 1;
    if (product >= 0)
        size[0] = product;
}

static void set_launch_shape(struct perfetto_reader *reader, struct gs_event_batch *batch,
                             const struct perfetto_values *values)
{
    int64_t grid[3], workgroup[3];

    read_size(values, KEY_GRID, grid);
    read_size(values, KEY_WORKGROUP, workgroup);
    reader->product_grids += values->integers[KEY_GRID] != GS_NONE;
    for (unsigned axis = 0; axis < 3; axis++) {
        gs_emit_set(batch, GS_COL_GRID_X + axis, gs_blocks_of(grid[axis], workgroup[axis]));
        gs_emit_set(batch, GS_COL_BLOCK_X + axis, workgroup[axis]);
    }
    gs_emit_set(batch, GS_COL_REGISTERS,
                gs_add_total(values->integers[KEY_REGISTERS],
                             gs_or(values->integers[KEY_ACCUMULATORS], 0)));
    gs_emit_set(batch, GS_COL_STATIC_SHARED, values->integers[KEY_SHARED_BYTES]);
}

void perfetto_add_kernel(struct perfetto_reader *reader, const struct perfetto_slice *slice)
{
    const struct perfetto_values *values = &slice->values;
    struct gs_place place = gs_place_in(slice->home->process);

    place.device = slice->home->ordinal != GS_NONE ? slice->home->ordinal
                                                   : annotated_device(reader, values, KEY_AGENT);
    place.context = gs_or(values->integers[KEY_QUEUE], slice->home->queue);
    /* rocprofv3 counts queues from 0 here, and from 1 in its other formats. */
    if (values->integers[KEY_V3_STREAM] != GS_NONE)
        place.context = gs_add_total(place.context, 1);
    place.stream = gs_or(stream_of(slice), place.context);
    /* It writes a queue's kernels together and in order, and alone names their thread. */
    if (values->integers[KEY_THREAD] != GS_NONE) {
        reader->touching_kernels +=
            slice->start == reader->last_kernel_end && place.context == reader->last_kernel_queue;
        reader->last_kernel_end = slice->end;
        reader->last_kernel_queue = place.context;
    }
    set_launch_shape(reader,
                     perfetto_emit(reader, GS_KERNEL, slice, perfetto_label(reader, slice), place),
                     values);
    if (values->has_reals)
        perfetto_add_kernel_counters(reader, slice, place);
}

void perfetto_add_copy(struct perfetto_reader *reader, const struct perfetto_slice *slice)
{
    struct gs_place place = gs_place_in(slice->home->process);
    enum perfetto_key gpu_end = gpu_end_of(slice->event->name);

    if (gpu_end != KEY_COUNT)
        place.device = annotated_device(reader, &slice->values, gpu_end);
    place.stream = stream_of(slice);
    gs_emit_set(perfetto_emit(reader, GS_MEMCPY, slice, perfetto_label(reader, slice), place),
                GS_COL_BYTES, slice->values.integers[KEY_BYTES]);
}

void perfetto_add_allocation(struct perfetto_reader *reader, const struct perfetto_slice *slice)
{
    const struct perfetto_values *values = &slice->values;
    struct gs_slice name = slice->event->name;
    bool is_scratch = gs_slice_contains(name, "SCRATCH"),
         is_free = !gs_slice_contains(name, "ALLOC");
    int64_t agent = agent_of(values, KEY_AGENT);
    struct gs_allocation allocation = {
        ++reader->rows[GS_ALLOC],
        slice->event->number,
        slice->start,
        slice->end,
        slice->correlation,
        gs_emitter_label(reader->emitter,
                         gs_alloc_label(reader->builder, is_free, gs_allocation_sort(name))),
        is_free,
        slice->home->process,
        slice->home->thread,
        .device = is_scratch ? agent : perfetto_device_of(reader, agent),
        .address = perfetto_number_value(values, KEY_ADDRESS),
        .bytes = values->integers[KEY_BYTES],
        .scratch_queue = is_scratch ? gs_or(values->integers[KEY_QUEUE], 0) : GS_NONE,
    };

    if (!gs_vector_push(&reader->allocations.held, allocation))
        gs_builder_fail_memory(reader->builder);
}

void perfetto_remark_on_work(const struct perfetto_reader *reader)
{
    gs_builder_remark(reader->builder, &gs_remark_agent_numbers, GS_KIND_COUNT,
                      reader->agent_numbered > 0, 0, NULL);
    gs_builder_remark(reader->builder, &gs_remark_flat_grids, GS_KERNEL, reader->product_grids > 0,
                      0, NULL);
    gs_builder_remark(reader->builder, &moved_edges, GS_KERNEL, reader->touching_kernels, 0, NULL);
}
