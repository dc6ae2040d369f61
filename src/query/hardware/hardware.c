#include <inttypes.h>

#include "base/text.h"
#include "query/hardware/survey.h"
#include "query/launch_verbs.h"

struct cpu {
    const char *model;
    int64_t core_count, clock_mhz;
    const char *architecture;
};

struct row {
    const char *key;
    int64_t hw_host_id, vm_id;
    const struct gs_host *system, *drivers; /* one host, seen through two shapes */
    const struct cpu *cpu;
    struct gs_list gpus, nics, files;
};

struct data {
    int64_t count, total_matched;
    struct gs_list rows;
};

#define HOST_TEXT(name, text, presence, help)                                \
    {                                                                        \
        name, offsetof(struct gs_host, texts[text]), GS_TEXT, presence, help \
    }
static const struct gs_field system_fields[] = {
    HOST_TEXT("hostname", GS_HOST_NAME, GS_ALWAYS, "Name"),
    HOST_TEXT("system_uid", GS_HOST_UID, GS_ALWAYS, "The machine's id"),
    HOST_TEXT("os_description", GS_HOST_OS, GS_ALWAYS, "Operating system"),
    HOST_TEXT("kernel_version", GS_HOST_KERNEL_VERSION, GS_ALWAYS, "As uname -v gives it"),
    HOST_TEXT("hardware_platform", GS_HOST_HARDWARE_PLATFORM, GS_ALWAYS, "As uname -m gives it"),
    HOST_TEXT("software_platform", GS_HOST_SOFTWARE_PLATFORM, GS_ALWAYS, "Sort of system"),
    HOST_TEXT("software_release_version", GS_HOST_RELEASE, GS_ALWAYS, "As uname -r gives it"),
};
static const struct gs_shape system_shape = GS_SHAPE(struct gs_host, system_fields);

static const struct gs_field driver_fields[] = {
    HOST_TEXT("cuda_driver_version", GS_HOST_CUDA_DRIVER, GS_ALWAYS, "12050 means CUDA 12.5"),
    HOST_TEXT("nv_driver_version", GS_HOST_NVIDIA_DRIVER, GS_ALWAYS, "NVIDIA's driver"),
    HOST_TEXT("ofed_driver_version", GS_HOST_OFED_DRIVER, GS_ALWAYS, "The InfiniBand driver"),
    HOST_TEXT("cuda_runtime_version", GS_HOST_CUDA_RUNTIME, GS_OPTIONAL, "As recorded"),
    HOST_TEXT("hip_driver_version", GS_HOST_HIP_DRIVER, GS_OPTIONAL, "As recorded"),
    HOST_TEXT("hip_runtime_version", GS_HOST_HIP_RUNTIME, GS_OPTIONAL, "As recorded"),
};
static const struct gs_shape driver_shape = GS_SHAPE(struct gs_host, driver_fields);

static const struct gs_field cpu_fields[] = {
    GS_FIELD(struct cpu, model, GS_TEXT, GS_ALWAYS, "Name"),
    GS_FIELD(struct cpu, core_count, GS_QUANTITY, GS_ALWAYS, "Logical cores, of all sockets"),
    GS_FIELD(struct cpu, clock_mhz, GS_QUANTITY, GS_ALWAYS, "Clock"),
    GS_FIELD(struct cpu, architecture, GS_TEXT, GS_ALWAYS, "Instruction set"),
};
static const struct gs_shape cpu_shape = GS_SHAPE(struct cpu, cpu_fields);

#define GPU(member, type, help) GS_FIELD(struct gs_listed_gpu, member, type, GS_ALWAYS, help)
static const struct gs_field gpu_fields[] = {
    GPU(id, GS_INTEGER, "As the profiler numbers it; a process may use another ordinal"),
    GPU(name, GS_TEXT, "Product"),
    GPU(uuid, GS_TEXT, "Unique id"),
    GPU(chip_name, GS_TEXT, "Chip"),
    GPU(total_memory, GS_BYTES, "Memory"),
    GPU(sm_count, GS_QUANTITY, "SMs or compute units"),
    GPU(compute_major, GS_INTEGER, "Compute capability"),
    GPU(compute_minor, GS_INTEGER, "Its second number"),
    GPU(bus_location, GS_TEXT, "PCI address"),
    GPU(architecture, GS_TEXT, "Such as sm_90 or gfx942"),
    GPU(wave_size, GS_INTEGER, "Threads of a warp or wave"),
    GPU(clock_mhz, GS_QUANTITY, "Highest clock"),
};
static const struct gs_shape gpu_shape = GS_SHAPE(struct gs_listed_gpu, gpu_fields);

static const struct gs_field nic_fields[] = {
    GS_FIELD(struct gs_listed_nic, id, GS_INTEGER, GS_ALWAYS, "As the profiler numbers it"),
    GS_FIELD(struct gs_listed_nic, name, GS_TEXT, GS_ALWAYS, "Name"),
    GS_FIELD(struct gs_listed_nic, device_id, GS_INTEGER, GS_ALWAYS, "PCI device id"),
    GS_FIELD(struct gs_listed_nic, vendor_id, GS_INTEGER, GS_ALWAYS, "PCI vendor id"),
};
static const struct gs_shape nic_shape = GS_SHAPE(struct gs_listed_nic, nic_fields);

#define ROW(...) GS_FIELD(struct row, __VA_ARGS__)
static const struct gs_field row_fields[] = {
    ROW(key, GS_TEXT, GS_ALWAYS, "Identifies the row"),
    ROW(hw_host_id, GS_INTEGER, GS_ALWAYS, "Nsight Systems' number of the machine"),
    ROW(vm_id, GS_INTEGER, GS_ALWAYS, "Its packed id of the machine"),
    ROW(system, GS_OBJECT, GS_ALWAYS, "Operating system", &system_shape),
    ROW(cpu, GS_OBJECT, GS_ALWAYS, "Processor", &cpu_shape),
    ROW(drivers, GS_OBJECT, GS_ALWAYS, "Versions", &driver_shape),
    ROW(gpus, GS_OBJECTS, GS_ALWAYS, "GPUs, used or not", &gpu_shape),
    ROW(nics, GS_OBJECTS, GS_ALWAYS, "Network adapters", &nic_shape),
    ROW(files, GS_TEXTS, GS_OPTIONAL, "Which of several files describe it"),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

static const struct gs_field data_fields[] = {
    GS_LIST_FIELDS(struct data),
    GS_FIELD(struct data, rows, GS_OBJECTS, GS_ALWAYS, "Hosts", &row_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct data, data_fields);

static struct gs_list list_of(const void *items, size_t count, size_t size, struct gs_arena *arena)
{
    void *copy = gs_arena_array(arena, count + 1, size);

    if (copy && count)
        memcpy(copy, items, count * size);
    return (struct gs_list){ copy ? count : 0, copy };
}

static const struct gs_host *unless_blank(const struct gs_shape *shape, const struct gs_host *host)
{
    for (size_t i = 0; i < shape->field_count; i++) {
        if (!gs_field_is_missing(&shape->fields[i], host))
            return host;
    }
    return NULL;
}

static int compare_gpus(const void *a, const void *b)
{
    const struct gs_listed_gpu *x = a, *y = b;

    if (x->id != y->id)
        return gs_compare(x->id, y->id);
    return strcmp(x->bus_location ? x->bus_location : "", y->bus_location ? y->bus_location : "");
}

static void fill_row(struct gs_machine *machine, size_t index, struct row *row,
                     struct gs_arena *arena)
{
    struct gs_host *host = gs_arena_new(arena, struct gs_host, 1);
    struct cpu *cpu = gs_arena_new(arena, struct cpu, 1);

    if (!host || !cpu)
        return;
    *host = machine->host;
    *cpu = (struct cpu){ host->texts[GS_HOST_CPU_MODEL], host->core_count, host->clock_mhz,
                         host->texts[GS_HOST_CPU_ARCHITECTURE] };
    gs_vector_sort(&host->gpus, compare_gpus);
    if (host->texts[GS_HOST_NAME])
        row->key = gs_arena_printf(arena, "host|%s", host->texts[GS_HOST_NAME]);
    else if (host->vm_id != GS_NONE && !machine->files.count)
        row->key = gs_arena_printf(arena, "host|vm:%" PRId64, host->vm_id);
    else
        row->key = gs_arena_printf(arena, "host|unnamed:%zu", index);
    row->hw_host_id = host->hw_host_id;
    row->vm_id = host->vm_id;
    row->system = unless_blank(&system_shape, host);
    row->drivers = unless_blank(&driver_shape, host);
    row->cpu = cpu->model || cpu->core_count != GS_NONE ? cpu : NULL;
    row->gpus = list_of(host->gpus.items, host->gpus.count, sizeof(*host->gpus.items), arena);
    row->nics = list_of(host->nics.items, host->nics.count, sizeof(*host->nics.items), arena);
    if (machine->files.count)
        row->files = list_of((const void *)machine->files.items, machine->files.count,
                             sizeof(char *), arena);
}

static void add_views(struct gs_result *result, const struct row *row)
{
    static const struct gs_view_column host_columns[] = {
        { "system.hostname", "Host" },
        { "system.os_description", "System" },
        { "system.software_release_version", "Kernel" },
        { "system.hardware_platform", "Platform" },
        { "cpu.model", "CPU" },
        { "cpu.core_count", "Logical cores" },
        { "cpu.clock_mhz", "CPU MHz" },
        { "drivers.nv_driver_version", "NVIDIA driver" },
        { "drivers.cuda_driver_version", "CUDA driver" },
        { "drivers.cuda_runtime_version", "CUDA runtime" },
        { "drivers.hip_runtime_version", "HIP runtime" },
        { "drivers.ofed_driver_version", "OFED driver" },
        { "files", "Files" },
        { NULL },
    };
    static const struct gs_view_column gpu_columns[] = {
        { "id", "GPU" },
        { "name", "Name" },
        { "architecture", "Target" },
        { "sm_count", "SMs/CUs" },
        { "total_memory", "Memory" },
        { "clock_mhz", "MHz" },
        { "bus_location", "Bus" },
        { NULL },
    };
    static const struct gs_view_column nic_columns[] = { { "id", "NIC" },
                                                         { "name", "Name" },
                                                         { NULL } };

    if (row->system || row->cpu || row->drivers || row->files.count)
        gs_result_add_view(
            result,
            (struct gs_view){ GS_VIEW_RECORDS, NULL, &row_shape, { 1, row }, host_columns });
    gs_result_add_view(result,
                       (struct gs_view){ GS_VIEW_TABLE, NULL, &gpu_shape, row->gpus, gpu_columns,
                                         row->gpus.count ? NULL : "No GPU is described." });
    if (row->nics.count)
        gs_result_add_view(
            result, (struct gs_view){ GS_VIEW_TABLE, NULL, &nic_shape, row->nics, nic_columns });
}

static void report(const struct gs_host_survey *survey)
{
    struct gs_result *result = survey->query->result;
    int64_t unnamed = 0;
    size_t gpus = 0;

    for (size_t i = 0; i < survey->machines.count; i++) {
        unnamed += !survey->machines.items[i].host.texts[GS_HOST_NAME];
        gpus += survey->machines.items[i].host.gpus.count;
    }
    if (!gpus)
        gs_result_warn(
            result, "info", "no-gpu-description",
            "The trace does not describe its GPUs. Nsight Systems and PyTorch's profiler "
            "usually do, and so does rocprofv3 in rocpd, JSON and agent_info.csv.");
    if (unnamed && survey->machines.count > 1)
        gs_result_add_quality(
            result,
            (struct gs_quality){ "warn", "hosts-unnamed", NULL, unnamed,
                                 "Some files do not name their machine. Each has a row of its own, "
                                 "though several may be of one host." });
    if (survey->has_visible_gpus)
        gs_result_add_quality(
            result,
            (struct gs_quality){ "info", "gpus-as-visible", NULL, GS_NONE,
                                 "PyTorch lists only the GPUs that its process could see. The host "
                                 "may have more." });
    if (survey->damaged_files)
        gs_result_add_quality(
            result, (struct gs_quality){ "warn", "description-damaged", NULL, survey->damaged_files,
                                         "A damaged file may describe less than there is." });
}

static int answer(struct gs_host_survey *survey, struct gs_error *err)
{
    const struct gs_query *query = survey->query;
    size_t count = survey->machines.count;
    struct data *data = gs_arena_new(query->arena, struct data, 1);
    struct row *rows = gs_shape_new(&row_shape, count, query->arena);

    if (!data || !rows)
        return gs_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        fill_row(&survey->machines.items[i], i, &rows[i], query->arena);
        add_views(query->result, &rows[i]);
    }
    if (!count)
        gs_result_add_view(query->result, (struct gs_view){ .shape = &row_shape,
                                                            .footer = "No host is described." });
    *data = (struct data){ (int64_t)count, (int64_t)count, { count, rows } };
    query->result->data = data;
    report(survey);
    return gs_query_add_quality(query, 0, err);
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    struct gs_query *query;

    if (gs_query_open(call, result, &query, err))
        return -1;

    struct gs_host_survey survey = { query };
    int rc = gs_survey_hosts(&survey, err) ? -1 : answer(&survey, err);

    gs_host_survey_free(&survey);
    return rc;
}

static const struct gs_flag *const flags[] = { &gs_flag_strict, NULL };

static const struct gs_example examples[] = {
    { "The machine that a trace was recorded on", "hardware trace.sqlite" },
    { "The machines of a distributed job", "hardware ranks/" },
    { NULL },
};

const struct gs_verb gs_verb_hardware = {
    .name = "hardware",
    .command = "nsys.hardware",
    .summary = "The hosts, CPUs, GPUs, network adapters and drivers",
    .description =
        "Lists what the trace says of each machine. Files that name one host share a row.",
    .input = "TRACE",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .run = run,
};
