/* Reads the sensors of GPUs. */
#ifndef GS_RECORD_TELEMETRY_GAUGES_H
#define GS_RECORD_TELEMETRY_GAUGES_H

#include <math.h>

#include "base/vector.h"
#include "record/devices.h"

enum gs_gauge {
    GS_GAUGE_BUSY,
    GS_GAUGE_MEMORY_BUSY,
    GS_GAUGE_MEMORY_USED,
    GS_GAUGE_POWER,
    GS_GAUGE_TEMPERATURE,
    GS_GAUGE_CLOCK,
    GS_GAUGE_MEMORY_CLOCK,
    GS_GAUGE_POWER_THROTTLED,
    GS_GAUGE_THERMAL_THROTTLED,
    GS_GAUGE_PCIE_SENT,
    GS_GAUGE_PCIE_RECEIVED,
    GS_GAUGE_LINK_SENT,
    GS_GAUGE_LINK_RECEIVED,
    GS_GAUGE_COUNT
};

struct gs_gauged_gpu {
    int64_t ordinal; /* as the program numbers it */
    char name[96], uuid[96];
    struct gs_pci_address address;
    int64_t memory_bytes;
    void *handle;     /* NVML's; NULL for AMD's */
    char sensors[32]; /* the name of amdgpu's hwmon folder */
    double link_totals[2];
    int64_t link_time;
};

struct gs_nvml;

/* A zeroed one has no GPUs. One thread at a time. */
struct gs_gauges {
    struct gs_nvml *nvml;
    const char *nvml_problem; /* why NVML is there but of no use */
    GS_VECTOR(struct gs_gauged_gpu) gpus;
};

/* These add the GPUs that the program can see. */
void gs_find_nvidia_gauges(struct gs_gauges *gauges);
void gs_find_amd_gauges(struct gs_gauges *gauges);
void gs_close_nvml(struct gs_gauges *gauges);

/* These set the values that the GPU reports. PCIe takes up to a second, so it is read on request.
 */
void gs_read_nvidia_gauges(const struct gs_nvml *nvml, struct gs_gauged_gpu *gpu, bool reads_pcie,
                           double values[GS_GAUGE_COUNT]);
void gs_read_amd_gauges(struct gs_gauged_gpu *gpu, double values[GS_GAUGE_COUNT]);

/* Sets the links' rates from the bytes that they have sent and received so far, which may be NAN.
 */
void gs_set_link_rates(struct gs_gauged_gpu *gpu, const double totals[2],
                       double values[GS_GAUGE_COUNT]);

#endif
