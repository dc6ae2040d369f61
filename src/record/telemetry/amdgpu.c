/* The amdgpu driver's files in sysfs. */
#include <dirent.h>
#include <limits.h>
#include <stdio.h>

#include "base/text.h"
#include "record/telemetry/gauges.h"

#define DEVICE "%s/bus/pci/devices/%s"

enum {
    XGMI_LINKS = 8
};

/* Where version 1.N of gpu_metrics has what the links have read, and then written, in KiB. Other
 * versions lack it, or describe their own layout. */
static const struct {
    uint8_t version;
    size_t read_at;
} layouts[] = { { 4, 104 }, { 5, 176 }, { 6, 128 }, { 7, 136 }, { 8, 136 } };

static double number_in(const char *folder, const char *name)
{
    char text[64], *end;

    gs_read_small_file(text, sizeof(text), "%s/%s", folder, name);

    double value = strtod(text, &end);

    return end == text || !isfinite(value) ? NAN : value;
}

static double either(double first, double second)
{
    return isnan(first) ? second : first;
}

static void find_sensors(const char *device, struct gs_gauged_gpu *gpu)
{
    char path[PATH_MAX + 8];

    snprintf(path, sizeof(path), "%s/hwmon", device);

    DIR *folder = opendir(path);

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (gs_starts_with(entry->d_name, "hwmon"))
            snprintf(gpu->sensors, sizeof(gpu->sensors), "%.31s", entry->d_name);
    }
    if (folder)
        closedir(folder);
}

void gs_find_amd_gauges(struct gs_gauges *gauges)
{
    struct gs_pci_address addresses[GS_MOST_GPUS];
    size_t count = gs_list_amd_gpus(addresses);
    char device[PATH_MAX];

    for (size_t i = 0; i < count; i++) {
        struct gs_gauged_gpu gpu = { (int64_t)i, .address = addresses[i] };

        if (i && strcmp(addresses[i].text, addresses[i - 1].text) == 0)
            continue; /* a GPU's sensors go with its first partition */
        snprintf(device, sizeof(device), DEVICE, gs_sysfs(), gpu.address.text);
        gs_read_small_file(gpu.name, sizeof(gpu.name), "%s/product_name", device);
        gpu.name[strcspn(gpu.name, "\n")] = '\0';
        find_sensors(device, &gpu);

        double bytes = number_in(device, "mem_info_vram_total");

        gpu.memory_bytes = bytes > 0 && bytes < 0x1p62 ? (int64_t)bytes : GS_NONE;
        if (!gs_vector_push(&gauges->gpus, gpu))
            return;
    }
}

/* A link that is not there reads as all ones. */
static double sum_links(const unsigned char *bytes)
{
    double sum = NAN;

    for (size_t link = 0; link < XGMI_LINKS; link++) {
        uint64_t kib;

        memcpy(&kib, bytes + link * sizeof(kib), sizeof(kib));
        if (kib != UINT64_MAX)
            sum = either(sum, 0) + 1024.0 * (double)kib;
    }
    return sum;
}

static void read_links(const char *device, struct gs_gauged_gpu *gpu, double values[GS_GAUGE_COUNT])
{
    unsigned char table[512] = { 0 };
    double totals[] = { NAN, NAN };
    size_t span = XGMI_LINKS * sizeof(uint64_t);

    gs_read_small_file((char *)table, sizeof(table), "%s/gpu_metrics", device);

    size_t size = table[0] | (size_t)table[1] << 8;

    for (size_t i = 0; i < GS_COUNT(layouts); i++) {
        if (table[2] == 1 && table[3] == layouts[i].version &&
            size >= layouts[i].read_at + 2 * span) {
            totals[0] = sum_links(table + layouts[i].read_at + span);
            totals[1] = sum_links(table + layouts[i].read_at);
        }
    }
    gs_set_link_rates(gpu, totals, values);
}

void gs_read_amd_gauges(struct gs_gauged_gpu *gpu, double values[GS_GAUGE_COUNT])
{
    char device[PATH_MAX], sensors[PATH_MAX + sizeof(gpu->sensors) + 8];

    snprintf(device, sizeof(device), DEVICE, gs_sysfs(), gpu->address.text);
    snprintf(sensors, sizeof(sensors), "%s/hwmon/%s", device, gpu->sensors);
    values[GS_GAUGE_BUSY] = number_in(device, "gpu_busy_percent");
    values[GS_GAUGE_MEMORY_BUSY] = number_in(device, "mem_busy_percent");
    values[GS_GAUGE_MEMORY_USED] = number_in(device, "mem_info_vram_used");
    values[GS_GAUGE_POWER] =
        either(number_in(sensors, "power1_input"), number_in(sensors, "power1_average")) / 1e6;
    /* The junction, which decides on throttling; or else the edge. */
    values[GS_GAUGE_TEMPERATURE] =
        either(number_in(sensors, "temp2_input"), number_in(sensors, "temp1_input")) / 1e3;
    values[GS_GAUGE_CLOCK] = number_in(sensors, "freq1_input") / 1e6;
    values[GS_GAUGE_MEMORY_CLOCK] = number_in(sensors, "freq2_input") / 1e6;
    read_links(device, gpu, values);
}
