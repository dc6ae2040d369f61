/* The machine's GPUs, and which of them each process's device ordinals mean. */
#include "import/labels.h"
#include "import/nsys/reader.h"

struct listed_gpu {
    int64_t index; /* among the trace's */
    int64_t id, bus, name;
    bool runs_cuda; /* Windows lists other vendors' adapters too */
};

struct finder {
    struct nsys_reader *reader;
    GS_VECTOR(struct listed_gpu) gpus;
    bool has_sm_counts;
    bool mapped; /* some table said which GPU an ordinal is */
};

static void describe_gpu(struct gs_builder *builder, const struct gs_batch *batch, size_t row,
                         struct gs_gpu *gpu)
{
    gpu->compute_units = batch->columns[3].integers[row];
    gpu->architecture = gs_cuda_architecture(builder, batch->columns[5].integers[row],
                                             batch->columns[6].integers[row]);
    gpu->wave_size = batch->columns[7].integers[row];
    gpu->waves_per_unit = batch->columns[8].integers[row];
    gpu->shared_bytes_per_unit = batch->columns[9].integers[row];
    gpu->memory_bytes = batch->columns[10].integers[row];
    gpu->clock_hz = batch->columns[11].integers[row];
}

static bool keep_gpu(void *user, const struct gs_batch *batch, size_t row)
{
    struct finder *finder = user;
    struct gs_builder *builder = finder->reader->builder;
    int64_t vm = batch->columns[4].integers[row];
    struct listed_gpu gpu = {
        .id = gs_or(batch->columns[0].integers[row], (int64_t)finder->gpus.count),
        .name = gs_builder_string(builder, batch->columns[1].texts[row]),
        .bus = gs_builder_string(builder, batch->columns[2].texts[row]),
        .runs_cuda = !finder->has_sm_counts || batch->columns[3].integers[row] > 0,
    };

    struct gs_gpu facts =
        gs_gpu_numbered(vm == GS_NONE ? 0 : (int64_t)((uint64_t)vm >> 48), gpu.id);

    facts.name = gpu.name;
    if (gpu.runs_cuda)
        describe_gpu(builder, batch, row, &facts);
    gpu.index = gs_builder_add_gpu(builder, facts);
    return gs_vector_push(&finder->gpus, gpu);
}

static void map_device(struct finder *finder, int64_t pid, int64_t ordinal, int64_t id, int64_t bus,
                       int64_t name)
{
    struct nsys_reader *reader = finder->reader;
    const struct listed_gpu *match = NULL;
    size_t matches = 0;

    if (pid == GS_NONE || ordinal == GS_NONE)
        return;
    for (size_t i = 0; i < finder->gpus.count; i++) {
        if (id != GS_NONE ? finder->gpus.items[i].id == id
                          : bus != GS_NONE && finder->gpus.items[i].bus == bus) {
            match = &finder->gpus.items[i];
            matches++;
        }
    }

    int64_t process = nsys_process_of_pid(reader, GS_NONE, pid);

    finder->mapped |= matches == 1;
    /* The tables list every GPU that a process could see; only the ones it used are its devices. */
    if (gs_tuple_find(&reader->used_devices, (int64_t[]){ process, ordinal }) >= 0)
        gs_builder_add_device(reader->builder, process, ordinal,
                              matches == 1 ? match->index : GS_NONE,
                              matches == 1 ? match->name : name);
}

static bool map_by_id(void *user, const struct gs_batch *batch, size_t row)
{
    map_device(user, batch->columns[0].integers[row], batch->columns[1].integers[row],
               batch->columns[2].integers[row], GS_NONE, GS_NONE);
    return true;
}

static bool map_by_bus(void *user, const struct gs_batch *batch, size_t row)
{
    struct gs_builder *builder = ((struct finder *)user)->reader->builder;

    map_device(user, batch->columns[0].integers[row], batch->columns[1].integers[row], GS_NONE,
               gs_builder_string(builder, batch->columns[2].texts[row]),
               gs_builder_string(builder, batch->columns[3].texts[row]));
    return true;
}

/* With no table of ordinals, a sole GPU is still certain, and so is a name that all GPUs share. */
static void map_by_elimination(const struct finder *finder)
{
    const struct gs_tuple_set *devices = &finder->reader->used_devices;
    int64_t gpu = GS_NONE, name = GS_NONE;
    size_t candidates = 0;

    for (size_t i = 0; i < finder->gpus.count; i++) {
        const struct listed_gpu *listed = &finder->gpus.items[i];

        if (listed->runs_cuda) {
            gpu = candidates ? GS_NONE : listed->index;
            name = !candidates++ || name == listed->name ? listed->name : GS_NONE;
        }
    }
    for (size_t i = 0; i < devices->count; i++) {
        if (gs_tuple_at(devices, i)[1] != 0)
            gpu = GS_NONE;
    }
    for (size_t i = 0; i < devices->count; i++)
        gs_builder_add_device(finder->reader->builder, gs_tuple_at(devices, i)[0],
                              gs_tuple_at(devices, i)[1], gpu, name);
}

static bool add_idle_devices(struct nsys_reader *reader)
{
    for (size_t i = 0; i < reader->contexts.count; i++) {
        const struct nsys_context *context = &reader->contexts.items[i];
        int64_t device[] = { nsys_process_of_pid(reader, context->host, context->pid),
                             context->device };

        gs_builder_add_device(reader->builder, device[0], device[1], GS_NONE, GS_NONE);
        if (gs_tuple_add(&reader->used_devices, device) < 0)
            return false;
    }
    return true;
}

int nsys_read_devices(struct nsys_reader *reader, struct gs_error *err)
{
    static const struct gs_scan_column gpu[] = {
        { "id" },
        { "name", GS_VALUE_TEXT },
        { "busLocation", GS_VALUE_TEXT },
        { "smCount" },
        { "vmId" },
        { "computeMajor" },
        { "computeMinor" },
        { "threadsPerWarp" },
        { "maxWarpsPerSm" },
        { "maxShmemPerSm" },
        { "totalMemory" },
        { "clockRate" },
    };
    static const struct gs_scan_column by_id[] = { { "pid" }, { "cudaId" }, { "gpuId" } };
    static const struct gs_scan_column by_bus[] = {
        { "pid" },
        { "deviceId" },
        { "pciBusId", GS_VALUE_TEXT },
        { "name", GS_VALUE_TEXT },
    };
    struct finder finder = { reader, .has_sm_counts = gs_database_has_column(
                                         reader->db, "TARGET_INFO_GPU", "smCount") };
    int rc = add_idle_devices(reader) ? 0 : gs_fail_memory(err);

    if (rc || nsys_visit(reader, "TARGET_INFO_GPU", gpu, GS_COUNT(gpu), keep_gpu, &finder, err) ||
        nsys_visit(reader, "TARGET_INFO_CUDA_DEVICE", by_id, GS_COUNT(by_id), map_by_id, &finder,
                   err) ||
        nsys_visit(reader, "TARGET_INFO_CUDA_GPU", by_bus, GS_COUNT(by_bus), map_by_bus, &finder,
                   err))
        rc = -1;
    else if (!finder.mapped)
        map_by_elimination(&finder);
    gs_vector_free(&finder.gpus);
    return rc;
}
