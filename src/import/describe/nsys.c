#include <inttypes.h>

#include "base/tuple_set.h"
#include "import/describe/formats.h"

#define TEXT(name)          \
    {                       \
        name, GS_VALUE_TEXT \
    }

static const char *const host_entries[GS_HOST_TEXT_COUNT] = {
    [GS_HOST_NAME] = "Hostname",
    [GS_HOST_UID] = "SystemUID",
    [GS_HOST_OS] = "OsDescription",
    [GS_HOST_KERNEL_VERSION] = "KernelVersion",
    [GS_HOST_HARDWARE_PLATFORM] = "HardwarePlatform",
    [GS_HOST_SOFTWARE_PLATFORM] = "SoftwarePlatform",
    [GS_HOST_RELEASE] = "SoftwareReleaseVersion",
    [GS_HOST_CUDA_DRIVER] = "CudaDriverVersion",
    [GS_HOST_NVIDIA_DRIVER] = "NvDriverVersion",
    [GS_HOST_OFED_DRIVER] = "OfedDriverVersion",
    [GS_HOST_CPU_MODEL] = "CpuDescription",
    [GS_HOST_CPU_ARCHITECTURE] = "CpuArchitecture",
};

/* The top 16 bits of a packed id name the machine. A table without ids concerns the only one. */
static struct gs_host *host_of(struct gs_description *description, int64_t vm)
{
    int64_t number = vm == GS_NONE ? GS_NONE : (int64_t)((uint64_t)vm >> 48);

    if (description->hosts.count == 1 &&
        (vm == GS_NONE || description->hosts.items->vm_id == GS_NONE))
        return description->hosts.items;

    struct gs_host *host = gs_described_host(description, number);

    if (host) {
        host->hw_host_id = number;
        host->vm_id = gs_or(host->vm_id, vm);
    }
    return host;
}

static int64_t whole_part(struct gs_slice text)
{
    struct gs_slice digits;
    int64_t value;

    return gs_next_item(&text, '.', &digits) && gs_parse_integer(digits, &value)
               ? describe_figure(value)
               : GS_NONE;
}

static void take_entry(struct gs_description *description, const struct gs_batch *batch, size_t row)
{
    struct gs_host *host = host_of(description, batch->columns[0].integers[row]);
    struct gs_slice name = batch->columns[1].texts[row], value = batch->columns[2].texts[row];

    if (!host || !value.size)
        return;
    for (size_t i = 0; i < GS_HOST_TEXT_COUNT; i++) {
        if (host_entries[i] && gs_slice_is(name, host_entries[i]))
            host->texts[i] = describe_text(description, value);
    }
    if (gs_slice_is(name, "CpuCores"))
        host->core_count = whole_part(value);
    if (gs_slice_is(name, "CpuSpeedMhz"))
        host->clock_mhz = whole_part(value);
}

enum {
    GPU_VM,
    GPU_NAME,
    GPU_BUS,
    GPU_MEMORY,
    GPU_SMS,
    GPU_MAJOR,
    GPU_MINOR,
    GPU_WARP,
    GPU_CLOCK,
    GPU_ID,
    GPU_UUID,
    GPU_CHIP,
    GPU_COLUMN_COUNT
};

static void fill_gpu(struct gs_description *description, struct gs_listed_gpu *gpu,
                     const struct gs_batch *batch, size_t row, int64_t clock_per_mhz)
{
    gpu->total_memory = describe_figure(batch->columns[GPU_MEMORY].integers[row]);
    gpu->sm_count = describe_figure(batch->columns[GPU_SMS].integers[row]);
    gpu->wave_size = describe_figure(batch->columns[GPU_WARP].integers[row]);
    gpu->clock_mhz = describe_figure(batch->columns[GPU_CLOCK].integers[row] / clock_per_mhz);
    gpu->compute_major = describe_figure(batch->columns[GPU_MAJOR].integers[row]);
    if (gpu->compute_major != GS_NONE)
        gpu->compute_minor = batch->columns[GPU_MINOR].integers[row];
    if (gpu->compute_minor != GS_NONE)
        gpu->architecture = gs_arena_printf(description->arena, "sm_%" PRId64 "%" PRId64,
                                            gpu->compute_major, gpu->compute_minor);
}

static void take_gpu(struct gs_description *description, const struct gs_batch *batch, size_t row)
{
    struct gs_host *host = host_of(description, batch->columns[GPU_VM].integers[row]);
    struct gs_listed_gpu gpu = gs_listed_gpu_numbered(batch->columns[GPU_ID].integers[row]);

    if (!host)
        return;
    gpu.id = gs_or(gpu.id, (int64_t)host->gpus.count);
    gpu.name = describe_text(description, batch->columns[GPU_NAME].texts[row]);
    gpu.bus_location = describe_text(description, batch->columns[GPU_BUS].texts[row]);
    gpu.uuid = describe_text(description, batch->columns[GPU_UUID].texts[row]);
    gpu.chip_name = describe_text(description, batch->columns[GPU_CHIP].texts[row]);
    fill_gpu(description, &gpu, batch, row, 1000000);
    describe_push(description, &host->gpus, gpu);
}

/* The oldest exports keep the figures in a table of each process's devices. GPUs of one name are
 * taken to be alike, since its bus ids can be missing. */
static void take_old_gpu(struct gs_description *description, const struct gs_batch *batch,
                         size_t row)
{
    struct gs_host *host = host_of(description, batch->columns[GPU_VM].integers[row]);
    struct gs_slice name = batch->columns[GPU_NAME].texts[row];

    for (size_t i = 0; host && i < host->gpus.count; i++) {
        struct gs_listed_gpu *gpu = &host->gpus.items[i];

        if (gpu->sm_count == GS_NONE && gpu->name && gs_slice_is(name, gpu->name))
            fill_gpu(description, gpu, batch, row, 1000);
    }
}

/* The table does not say whose they are. */
static void take_nic(struct gs_description *description, const struct gs_batch *batch, size_t row)
{
    struct gs_host *host = description->hosts.count > 1 ? NULL : host_of(description, GS_NONE);
    struct gs_listed_nic nic = { batch->columns[0].integers[row],
                                 describe_text(description, batch->columns[1].texts[row]),
                                 batch->columns[2].integers[row], batch->columns[3].integers[row] };

    if (host)
        describe_push(description, &host->nics, nic);
}

static bool number_after(struct gs_slice text, const char *prefix, int64_t *number)
{
    size_t size = strlen(prefix);

    return text.size > size && memcmp(text.data, prefix, size) == 0 &&
           gs_parse_integer((struct gs_slice){ text.data + size, text.size - size }, number);
}

/* NAME="VALUE", with backslashes before the quotes and backslashes inside. */
static void add_variable(struct gs_description *description, struct gs_launch *launch,
                         struct gs_slice setting)
{
    const char *equals = setting.size ? memchr(setting.data, '=', setting.size) : NULL;

    if (!equals)
        return;

    struct gs_slice name = { setting.data, (size_t)(equals - setting.data) };
    struct gs_slice value = { equals + 1, setting.size - name.size - 1 };
    bool is_quoted = gs_json_is_string(value) && value.data[value.size - 1] == '"';

    describe_push(description, &launch->variables,
                  (struct gs_launch_word){ 0, describe_word(description, name),
                                           is_quoted ? describe_json_word(description, value)
                                                     : describe_word(description, value) });
}

static void take_setting(struct gs_description *description, const struct gs_batch *batch,
                         size_t row)
{
    struct gs_slice field = batch->columns[0].texts[row], value = batch->columns[1].texts[row],
                    owner;
    struct gs_launch *launch;
    int64_t number;

    if (gs_slice_is(field, "START_DELAY_MS"))
        description->starts_late |= whole_part(value) > 0;
    if (!gs_next_item(&field, ':', &owner) || !number_after(owner, "PROCESS_", &number) ||
        !(launch = describe_launch(description, number)))
        return;
    if (gs_slice_is(field, "COMMAND"))
        launch->command = describe_text(description, value);
    else if (gs_slice_is(field, "WORKING_DIR"))
        launch->working_dir = describe_text(description, value);
    else if (gs_slice_is(field, "PID"))
        launch->pid = whole_part(value);
    else if (gs_slice_is(field, "ENVIRONMENT_VARIABLE"))
        add_variable(description, launch, value);
    else if (number_after(field, "ARGUMENT_", &number))
        describe_push(description, &launch->arguments,
                      (struct gs_launch_word){
                          number, NULL, value.size ? describe_word(description, value) : "" });
}

static int compare_arguments(const void *a, const void *b)
{
    return gs_compare(((const struct gs_launch_word *)a)->order,
                      ((const struct gs_launch_word *)b)->order);
}

static int read_launches(struct gs_description *description, struct gs_database *db,
                         struct gs_error *err)
{
    static const struct gs_scan_column setting[] = { TEXT("name"), TEXT("value") };

    description->lacks_launch_table = !gs_database_has_table(db, "META_DATA_CAPTURE");
    if (describe_rows(description, db, "META_DATA_CAPTURE", setting, GS_COUNT(setting),
                      take_setting, err))
        return -1;
    for (size_t i = 0; i < description->launches.count; i++)
        gs_vector_sort(&description->launches.items[i].arguments, compare_arguments);
    return 0;
}

struct contexts {
    struct gs_tuple_set all, owners;
};

static int take_contexts(void *user, size_t worker, const struct gs_batch *batch,
                         struct gs_error *err)
{
    struct contexts *contexts = user;

    (void)worker;
    for (size_t row = 0; row < batch->count; row++) {
        int64_t ids[] = { batch->columns[0].integers[row], batch->columns[1].integers[row],
                          batch->columns[2].integers[row] };

        if (gs_tuple_add(&contexts->all, ids) < 0 || gs_tuple_add(&contexts->owners, ids) < 0)
            return gs_fail_memory(err);
    }
    return 0;
}

static int count_contexts(struct gs_description *description, struct gs_database *db,
                          struct gs_error *err)
{
    static const struct gs_scan_column ids[] = { { "processId" }, { "deviceId" }, { "contextId" } };
    struct contexts contexts = { { .width = 3 }, { .width = 1 } };
    struct gs_scan scan = { "TARGET_INFO_CUDA_CONTEXT_INFO", ids, GS_COUNT(ids),
                            .batch = take_contexts, .user = &contexts };
    int rc = gs_database_scan(db, &(struct gs_context){ .threads = 1 }, &scan, err);

    description->context_count = (int64_t)contexts.all.count;
    description->context_owner_count = (int64_t)contexts.owners.count;
    gs_tuple_set_free(&contexts.all);
    gs_tuple_set_free(&contexts.owners);
    return rc;
}

int describe_nsys(struct gs_description *description, struct gs_source *source,
                  struct gs_error *err)
{
    static const struct gs_scan_column entry[] = { { "globalVid" }, TEXT("name"), TEXT("value") };
    static const struct gs_scan_column gpu[GPU_COLUMN_COUNT] = {
        { "vmId" },      TEXT("name"),       TEXT("busLocation"), { "totalMemory" },
        { "smCount" },   { "computeMajor" }, { "computeMinor" },  { "threadsPerWarp" },
        { "clockRate" }, { "id" },           TEXT("uuid"),        TEXT("chipName"),
    };
    static const struct gs_scan_column old_gpu[] = {
        { "vmId" },
        TEXT("name"),
        TEXT("pciBusId"),
        { "globalMemorySize" },
        { "numMultiprocessors" },
        { "computeCapabilityMajor" },
        { "computeCapabilityMinor" },
        { "numThreadsPerWarp" },
        { "coreClockRate" },
    };
    static const struct gs_scan_column nic[] = {
        { "nicId" }, TEXT("name"), { "deviceId" }, { "vendorId" }
    };
    struct gs_database *db = source->database;

    if (describe_rows(description, db, "TARGET_INFO_SYSTEM_ENV", entry, GS_COUNT(entry), take_entry,
                      err) ||
        describe_rows(description, db, "TARGET_INFO_GPU", gpu, GS_COUNT(gpu), take_gpu, err) ||
        describe_rows(description, db, "TARGET_INFO_CUDA_GPU", old_gpu, GS_COUNT(old_gpu),
                      take_old_gpu, err) ||
        describe_rows(description, db, "TARGET_INFO_NIC_INFO", nic, GS_COUNT(nic), take_nic, err) ||
        count_contexts(description, db, err))
        return -1;
    return description->wants_launches ? read_launches(description, db, err) : 0;
}
