/* Two GPUs with fixed readings. The second does not report its power. */
#if __has_include(<nvml.h>)
#include <limits.h>
#include <nvml.h>
#include <stdio.h>
#include <time.h>

struct nvmlDevice_st {
    unsigned index;
};

static struct nvmlDevice_st devices[] = { { 0 }, { 1 } };

nvmlReturn_t nvmlInit_v2(void)
{
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown(void)
{
    return NVML_SUCCESS;
}

const char *nvmlErrorString(nvmlReturn_t result)
{
    return result ? "Failed" : "Success";
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *deviceCount)
{
    *deviceCount = 2;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device)
{
    *device = &devices[index];
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned length)
{
    snprintf(name, length, "Stand-in %u", device->index);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned length)
{
    snprintf(uuid, length, "GPU-abc%u-0000", device->index);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci)
{
    *pci = (nvmlPciInfo_t){ .bus = 0x3B + device->index };
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *utilization)
{
    *utilization = (nvmlUtilization_t){ .gpu = 90 + device->index, .memory = 40 };
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory)
{
    *memory = (nvmlMemory_t){ .total = 8000, .free = 5000, .used = 3000 + device->index };
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned *power)
{
    *power = 250500;
    return device->index ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensorType,
                                      unsigned *temp)
{
    *temp = 60 + device->index;
    return sensorType == NVML_TEMPERATURE_GPU ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *clock)
{
    *clock = (type == NVML_CLOCK_SM ? 1900 : type == NVML_CLOCK_MEM ? 2600 : 1) + device->index;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device,
                                                       unsigned long long *clocksThrottleReasons)
{
    *clocksThrottleReasons = device->index ? nvmlClocksThrottleReasonHwThermalSlowdown
                                           : nvmlClocksThrottleReasonSwPowerCap;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPcieThroughput(nvmlDevice_t device, nvmlPcieUtilCounter_t counter,
                                         unsigned *value)
{
    *value = (counter == NVML_PCIE_UTIL_TX_BYTES ? 10 : 20) + device->index;
    return NVML_SUCCESS;
}

/* The links have sent one KiB for each nanosecond of the clock. */
nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int valuesCount,
                                      nvmlFieldValue_t *values)
{
    struct timespec now;

    clock_gettime(CLOCK_BOOTTIME, &now);
    for (int i = 0; i < valuesCount; i++) {
        int is_known = !device->index && values[i].scopeId == UINT_MAX &&
                       values[i].fieldId == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX;

        values[i].nvmlReturn = is_known ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
        values[i].value.ullVal =
            (unsigned long long)now.tv_sec * 1000000000 + (unsigned long long)now.tv_nsec;
    }
    return NVML_SUCCESS;
}
#endif
