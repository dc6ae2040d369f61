/* NVIDIA's management library, which comes with the driver. The few types used here are part of its
 * stable interface, so no header is needed to build. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

#include "base/text.h"
#include "record/telemetry/gauges.h"

enum {
    CLOCK_OF_SMS = 1,
    CLOCK_OF_MEMORY = 2,
    FIELD_NVLINK_SENT = 138, /* in KiB; the next is what was received */
    POWER_REASONS = 0x4 | 0x80,
    THERMAL_REASONS = 0x20 | 0x40,
};

struct pci_info {
    char legacy_id[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char id[32];
};

struct field_value {
    unsigned id, scope;
    long long time, latency;
    int type, status;
    unsigned long long value;
};

/* Each gives 0 on success. */
struct gs_nvml {
    void *library;
    int (*init)(void), (*shutdown)(void);
    const char *(*describe)(int status);
    int (*count)(unsigned *count);
    int (*handle)(unsigned index, void **device);
    int (*name)(void *device, char *text, unsigned size);
    int (*uuid)(void *device, char *text, unsigned size);
    int (*pci)(void *device, struct pci_info *info);
    int (*rates)(void *device, unsigned percents[2]);
    int (*memory)(void *device, unsigned long long total_free_used[3]);
    int (*power)(void *device, unsigned *milliwatts);
    int (*temperature)(void *device, int sensor, unsigned *celsius);
    int (*clock)(void *device, int which, unsigned *megahertz);
    int (*reasons)(void *device, unsigned long long *bits);
    int (*pcie)(void *device, int direction, unsigned *kib_per_second);
    int (*fields)(void *device, int count, struct field_value *values);
};

#define FUNCTION(member, name)                        \
    {                                                 \
        offsetof(struct gs_nvml, member), "nvml" name \
    }

/* A later one stands in for an earlier one that is missing. */
static const struct {
    size_t offset;
    const char *name;
} functions[] = {
    FUNCTION(init, "Init_v2"),
    FUNCTION(shutdown, "Shutdown"),
    FUNCTION(describe, "ErrorString"),
    FUNCTION(count, "DeviceGetCount_v2"),
    FUNCTION(handle, "DeviceGetHandleByIndex_v2"),
    FUNCTION(name, "DeviceGetName"),
    FUNCTION(uuid, "DeviceGetUUID"),
    FUNCTION(pci, "DeviceGetPciInfo_v3"),
    FUNCTION(rates, "DeviceGetUtilizationRates"),
    FUNCTION(memory, "DeviceGetMemoryInfo"),
    FUNCTION(power, "DeviceGetPowerUsage"),
    FUNCTION(temperature, "DeviceGetTemperature"),
    FUNCTION(clock, "DeviceGetClockInfo"),
    FUNCTION(reasons, "DeviceGetCurrentClocksEventReasons"),
    FUNCTION(reasons, "DeviceGetCurrentClocksThrottleReasons"),
    FUNCTION(pcie, "DeviceGetPcieThroughput"),
    FUNCTION(fields, "DeviceGetFieldValues"),
};

#define ASK(nvml, function, ...) ((nvml)->function && (nvml)->function(__VA_ARGS__) == 0)

/* The library is never unloaded: it may have threads of its own. */
static struct gs_nvml *open_nvml(const char **problem)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    struct gs_nvml *nvml = library ? calloc(1, sizeof(*nvml)) : NULL;

    if (!nvml)
        return NULL;
    for (size_t i = 0; i < GS_COUNT(functions); i++) {
        void *address;

        memcpy(&address, (char *)nvml + functions[i].offset, sizeof(address));
        address = address ? address : dlsym(library, functions[i].name);
        memcpy((char *)nvml + functions[i].offset, &address, sizeof(address));
    }

    int status = nvml->init && nvml->shutdown && nvml->describe ? nvml->init() : -1;

    if (status == 0)
        return nvml;
    *problem = status < 0 ? "it is too old" : nvml->describe(status);
    free(nvml);
    return NULL;
}

void gs_close_nvml(struct gs_gauges *gauges)
{
    if (gauges->nvml)
        gauges->nvml->shutdown();
    free(gauges->nvml);
    gauges->nvml = NULL;
}

/* CUDA_VISIBLE_DEVICES lists indexes or the beginnings of UUIDs. GS_NONE if it leaves the GPU out.
 * Slices of a GPU have UUIDs of their own, so those tell nothing. */
static int64_t ordinal_of(unsigned index, const char *uuid)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    struct gs_slice rest = gs_slice_of(visible), word;
    int64_t number;

    if (!visible || strstr(visible, "MIG-"))
        return index;
    for (int64_t ordinal = 0; gs_next_item(&rest, ',', &word); ordinal++) {
        bool is_index = gs_parse_integer(word, &number);

        if (is_index && number < 0)
            break;
        if (is_index ? number == index : word.size && strncmp(uuid, word.data, word.size) == 0)
            return ordinal;
    }
    return GS_NONE;
}

void gs_find_nvidia_gauges(struct gs_gauges *gauges)
{
    const struct gs_nvml *nvml = gauges->nvml = open_nvml(&gauges->nvml_problem);
    unsigned count = 0;

    for (unsigned i = 0; nvml && ASK(nvml, count, &count) && i < count && i < GS_MOST_GPUS; i++) {
        struct gs_gauged_gpu gpu = { .memory_bytes = GS_NONE };
        unsigned long long memory[3];
        struct pci_info pci;

        if (!ASK(nvml, handle, i, &gpu.handle))
            continue;
        if (!ASK(nvml, name, gpu.handle, gpu.name, sizeof(gpu.name)))
            *gpu.name = '\0';
        if (!ASK(nvml, uuid, gpu.handle, gpu.uuid, sizeof(gpu.uuid)))
            *gpu.uuid = '\0';
        if (ASK(nvml, pci, gpu.handle, &pci))
            snprintf(gpu.address.text, sizeof(gpu.address.text), "%04x:%02x:%02x.0",
                     pci.domain & 0xFFFFFF, pci.bus & 0xFF, pci.device & 0x1F);
        if (ASK(nvml, memory, gpu.handle, memory))
            gpu.memory_bytes = (int64_t)memory[0];
        gpu.ordinal = ordinal_of(i, gpu.uuid);
        if (gpu.ordinal != GS_NONE && !gs_vector_push(&gauges->gpus, gpu))
            return;
    }
}

static void read_links(const struct gs_nvml *nvml, struct gs_gauged_gpu *gpu, bool reads_pcie,
                       double values[GS_GAUGE_COUNT])
{
    struct field_value fields[] = { { FIELD_NVLINK_SENT, UINT_MAX }, /* of all links */
                                    { FIELD_NVLINK_SENT + 1, UINT_MAX } };
    double totals[] = { NAN, NAN };
    unsigned rate;

    if (ASK(nvml, fields, gpu->handle, 2, fields)) {
        for (size_t i = 0; i < 2; i++)
            totals[i] = fields[i].status ? NAN : 1024.0 * (double)fields[i].value;
    }
    gs_set_link_rates(gpu, totals, values);
    for (int i = 0; reads_pcie && i < 2; i++) {
        if (ASK(nvml, pcie, gpu->handle, i, &rate))
            values[GS_GAUGE_PCIE_SENT + i] = 1024.0 * rate;
    }
}

void gs_read_nvidia_gauges(const struct gs_nvml *nvml, struct gs_gauged_gpu *gpu, bool reads_pcie,
                           double values[GS_GAUGE_COUNT])
{
    unsigned long long memory[3], reasons;
    unsigned number, rates[2];

    if (ASK(nvml, rates, gpu->handle, rates)) {
        values[GS_GAUGE_BUSY] = rates[0];
        values[GS_GAUGE_MEMORY_BUSY] = rates[1];
    }
    if (ASK(nvml, memory, gpu->handle, memory))
        values[GS_GAUGE_MEMORY_USED] = (double)memory[2];
    if (ASK(nvml, power, gpu->handle, &number))
        values[GS_GAUGE_POWER] = number / 1e3;
    if (ASK(nvml, temperature, gpu->handle, 0, &number))
        values[GS_GAUGE_TEMPERATURE] = number;
    if (ASK(nvml, clock, gpu->handle, CLOCK_OF_SMS, &number))
        values[GS_GAUGE_CLOCK] = number;
    if (ASK(nvml, clock, gpu->handle, CLOCK_OF_MEMORY, &number))
        values[GS_GAUGE_MEMORY_CLOCK] = number;
    if (ASK(nvml, reasons, gpu->handle, &reasons)) {
        values[GS_GAUGE_POWER_THROTTLED] = (reasons & POWER_REASONS) != 0;
        values[GS_GAUGE_THERMAL_THROTTLED] = (reasons & THERMAL_REASONS) != 0;
    }
    read_links(nvml, gpu, reads_pcie, values);
}
