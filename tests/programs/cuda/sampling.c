/* PC sampling. Each kernel has samples at its first 12 instructions, or 700 with the fault
 * "many-pcs". Instruction i has i + 1 of long_scoreboard, 2 of wait and 1 of selected. */
#include <cupti_pcsampling.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "stand_in.h"

#define REASON(name) "smsp__pcsamp_warps_issue_stalled_" name

enum {
    FIRST_INDEX = 5,
    MOST_WAITING = 64
};

static const char *const reasons[] = {
    "smsp__pcsamp_sample_count",
    REASON("long_scoreboard"),
    REASON("long_scoreboard_not_issued"),
    REASON("selected"),
    REASON("wait"),
    REASON("wait_not_issued"),
};

#define REASON_COUNT (sizeof(reasons) / sizeof(reasons[0]))

static _Atomic bool is_on;
static bool is_serial;
static uint32_t period;
static CUpti_PCSamplingData *configured;

static struct kernel {
    const char *name;
    uint32_t correlation;
    uint64_t module, range;
    size_t next, count;
} waiting[MOST_WAITING];
static size_t waiting_count;
static uint64_t last_range;

CUptiResult cuptiGetCubinCrc(CUpti_GetCubinCrcParams *pParams)
{
    return ((__typeof__(cuptiGetCubinCrc) *)real_function(__func__))(pParams);
}

CUptiResult cuptiGetSassToSourceCorrelation(CUpti_GetSassToSourceCorrelationParams *pParams)
{
    return ((__typeof__(cuptiGetSassToSourceCorrelation) *)real_function(__func__))(pParams);
}

CUptiResult cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams *pParams)
{
    if (pParams->size != CUpti_PCSamplingEnableParamsSize || !pParams->ctx)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (has_fault("needs-helper") && !dlopen("libnvperf_host.so", RTLD_LAZY | RTLD_NOLOAD))
        return CUPTI_ERROR_UNKNOWN;
    is_on = !has_fault("not-permitted");
    return is_on ? CUPTI_SUCCESS : CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
}

CUptiResult cuptiPCSamplingGetNumStallReasons(CUpti_PCSamplingGetNumStallReasonsParams *pParams)
{
    *pParams->numStallReasons = REASON_COUNT;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams *pParams)
{
    for (uint32_t i = 0; i < pParams->numStallReasons; i++) {
        pParams->stallReasonIndex[i] = FIRST_INDEX + i;
        snprintf(pParams->stallReasons[i], CUPTI_STALL_REASON_STRING_SIZE, "%s", reasons[i]);
    }
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiPCSamplingSetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams *pParams)
{
    for (size_t i = 0; i < pParams->numAttributes; i++) {
        const CUpti_PCSamplingConfigurationInfo *info = &pParams->pPCSamplingConfigurationInfo[i];
        __typeof__(info->attributeData) data = info->attributeData;

        if (info->attributeType == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD)
            period = data.samplingPeriodData.samplingPeriod;
        if (info->attributeType == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE)
            is_serial = data.collectionModeData.collectionMode ==
                        CUPTI_PC_SAMPLING_COLLECTION_MODE_KERNEL_SERIALIZED;
        if (info->attributeType == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER)
            configured = data.samplingDataBufferData.samplingDataBuffer;
    }
    if (has_fault("tell-period"))
        printf("period %u\n", period);
    return is_on && configured && period >= 5 && period <= 31 ? CUPTI_SUCCESS
                                                              : CUPTI_ERROR_INVALID_OPERATION;
}

/* As NVIDIA's sample shows, the configured buffer's counts tell what waits to be fetched. */
static void count_waiting(void)
{
    size_t total = 0;

    for (size_t i = 0; i < waiting_count; i++)
        total += waiting[i].count - waiting[i].next;
    configured->totalNumPcs = total < configured->collectNumPcs ? total : configured->collectNumPcs;
    configured->remainingNumPcs = total - configured->totalNumPcs;
}

bool is_sampling(void)
{
    return is_on;
}

void sample_kernel(const char *name, uint32_t correlation, uint64_t module)
{
    if (!is_on || !configured)
        return;
    if (waiting_count == MOST_WAITING)
        abort();
    waiting[waiting_count++] =
        (struct kernel){ name,         correlation, module,
                         ++last_range, 0,           has_fault("many-pcs") ? 700 : 12 };
    count_waiting();
}

static void fill_pc(CUpti_PCSamplingPCData *pc, const struct kernel *kernel)
{
    uint32_t stalled = (uint32_t)kernel->next + 1;
    const uint32_t samples[REASON_COUNT] = { stalled + 3, stalled, stalled, 1, 2, 1 };

    pc->cubinCrc = kernel->module;
    pc->pcOffset = kernel->next * 16;
    pc->functionName = (char *)kernel->name;
    if (pc->size != sizeof(*pc) || pc->stallReasonCount <= REASON_COUNT)
        abort();
    pc->stallReasonCount = REASON_COUNT;
    for (uint32_t i = 0; i < REASON_COUNT; i++)
        pc->stallReason[i] = (CUpti_PCSamplingStallReason){ FIRST_INDEX + i, samples[i] };
#if CUPTI_API_VERSION >= 22
    pc->correlationId = is_serial ? kernel->correlation : 0;
#endif
}

static void hand_out(CUpti_PCSamplingData *data)
{
    struct kernel *kernel = waiting;
    size_t count = 0;

    for (; waiting_count && kernel->next < kernel->count && count < data->collectNumPcs;
         kernel->next++)
        fill_pc(&data->pPcData[count++], kernel);
    data->rangeId = kernel->range;
    data->droppedSamples = count && count == kernel->next && has_fault("backpressure") ? 9 : 0;
    data->nonUsrKernelsTotalSamples = count && has_fault("own-kernels") ? 70 : 0;
    data->remainingNumPcs = count ? kernel->count - kernel->next : 0;
    if (count && !data->remainingNumPcs)
        memmove(waiting, waiting + 1, --waiting_count * sizeof(*waiting));
    count_waiting();
    data->totalNumPcs = count;
}

CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams *pParams)
{
    if (!is_on || !configured)
        return CUPTI_ERROR_INVALID_OPERATION;
    if (waiting_count && has_fault("overflow")) {
        waiting_count = 0;
        count_waiting();
        return CUPTI_ERROR_OUT_OF_MEMORY;
    }
    hand_out(pParams->pcSamplingData);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams *pParams)
{
    (void)pParams;
    if (configured)
        hand_out(configured);
    is_on = false;
    return CUPTI_SUCCESS;
}
