/* PC sampling. Kernels run one at a time, and their samples are fetched after each launch, so that
 * every sample has its launch and with it a stack. */
#include <pthread.h>
#include <stdlib.h>

#include "cupti/session.h"

#define REASON_PREFIX "smsp__pcsamp_warps_issue_stalled_"

enum {
    MOST_CONTEXTS = 64,
    MOST_REASONS = 128,
    KEPT_PCS = 4096, /* what the last kernel has beyond these is lost as sampling ends */
    FETCHED_PCS = 512,
    FIRST_VERSION_WITH_CORRELATION = 22,
    /* That version added a member to CUpti_PCSamplingPCData, whichever header this is built on. */
    OLD_PC_BYTES = offsetof(CUpti_PCSamplingPCData, stallReason) + sizeof(void *),
    NEW_PC_BYTES = OLD_PC_BYTES + 8,
};

struct sampling {
    CUpti_PCSamplingData kept; /* CUPTI fills it by itself, and hands out from it */
    CUpti_PCSamplingData fetched;
    size_t reason_count;
    uint32_t indices[MOST_REASONS], labels[MOST_REASONS];
};

static struct slot {
    _Atomic(CUcontext) context;
    pthread_mutex_t lock;
    struct sampling *sampling;
} slots[MOST_CONTEXTS];

static uint32_t period; /* 0 unless stalls are sampled */

bool stalls_prepare(void)
{
    const char *setting = gsc_setting("stall-period");

    if (setting && !cupti.can_sample)
        remark(GS_REC_LOSS, "stalls-unavailable", GS_REC_NONE,
               "Stalls were not sampled: this libcupti has no PC sampling.");
    if (!setting || !cupti.can_sample)
        return false;
    open_sampling_helper();
    /* A signal's handler may call exit while its thread holds one. */
    for (size_t i = 0; i < MOST_CONTEXTS; i++)
        slots[i].lock = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    period = (uint32_t)strtoul(setting, NULL, 10);
    return true;
}

static size_t pc_bytes(void)
{
    return cupti.version >= FIRST_VERSION_WITH_CORRELATION ? NEW_PC_BYTES : OLD_PC_BYTES;
}

static CUpti_PCSamplingPCData *pc_at(const CUpti_PCSamplingData *data, size_t index)
{
    return (void *)((char *)data->pPcData + index * pc_bytes());
}

/* CUPTI overwrites the room for each PC's reasons with their count. */
static void empty(CUpti_PCSamplingData *data, size_t used_count)
{
    for (size_t i = 0; i < used_count && i < data->collectNumPcs; i++) {
        pc_at(data, i)->size = pc_bytes();
        pc_at(data, i)->stallReasonCount = MOST_REASONS;
    }
    data->totalNumPcs = data->remainingNumPcs = 0;
    data->droppedSamples = data->nonUsrKernelsTotalSamples = 0;
}

/* One block: the PCs, and then the reasons of each. */
static bool make_room(CUpti_PCSamplingData *data, size_t pc_count)
{
    size_t reason_bytes = MOST_REASONS * sizeof(CUpti_PCSamplingStallReason);
    char *block = calloc(pc_count, NEW_PC_BYTES + reason_bytes);

    if (!block)
        return false;
    *data = (CUpti_PCSamplingData){ sizeof(*data), pc_count, .pPcData = (void *)block };
    for (size_t i = 0; i < pc_count; i++)
        pc_at(data, i)->stallReason = (void *)(block + pc_count * NEW_PC_BYTES + i * reason_bytes);
    empty(data, pc_count);
    return true;
}

static void free_sampling(struct sampling *sampling)
{
    if (sampling) {
        free(sampling->kept.pPcData);
        free(sampling->fetched.pPcData);
    }
    free(sampling);
}

/* Totals are left out, and so is each reason's "_not_issued" twin, which counts a part of it. */
static void choose_reasons(struct sampling *sampling, char *const *names, size_t count)
{
    struct gsc_thread *thread = gsc_enter();

    for (size_t i = 0; thread && i < count; i++) {
        struct gsc_label label = { GS_REC_KIND_STALL, .name = names[i] + strlen(REASON_PREFIX) };

        if (strncmp(names[i], REASON_PREFIX, strlen(REASON_PREFIX)) != 0 ||
            strstr(names[i], "_not_issued"))
            continue;
        sampling->indices[sampling->reason_count] = sampling->indices[i];
        sampling->labels[sampling->reason_count++] = gsc_label(thread, &label);
    }
    if (thread)
        gsc_leave(thread);
}

static CUptiResult list_reasons(struct sampling *sampling, CUcontext context)
{
    size_t count = 0;
    char *names[MOST_REASONS];
    CUpti_PCSamplingGetNumStallReasonsParams number = {
        CUpti_PCSamplingGetNumStallReasonsParamsSize, NULL, context, &count
    };
    CUptiResult result = cupti.PCSamplingGetNumStallReasons(&number);

    if (result || count > MOST_REASONS)
        return result ? result : CUPTI_ERROR_NOT_SUPPORTED;

    char *text = calloc(MOST_REASONS, CUPTI_STALL_REASON_STRING_SIZE);
    CUpti_PCSamplingGetStallReasonsParams list = {
        CUpti_PCSamplingGetStallReasonsParamsSize, NULL, context, count, sampling->indices, names
    };

    if (!text)
        return CUPTI_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < MOST_REASONS; i++)
        names[i] = text + i * CUPTI_STALL_REASON_STRING_SIZE;
    result = cupti.PCSamplingGetStallReasons(&list);
    if (!result)
        choose_reasons(sampling, names, count);
    free(text);
    return result || sampling->reason_count ? result : CUPTI_ERROR_NOT_SUPPORTED;
}

static CUptiResult configure(struct sampling *sampling, CUcontext context)
{
    CUpti_PCSamplingConfigurationInfo settings[3];
    CUpti_PCSamplingConfigurationInfoParams all = { CUpti_PCSamplingConfigurationInfoParamsSize,
                                                    NULL, context, GSC_COUNT(settings), settings };

    memset(settings, 0, sizeof(settings));
    settings[0].attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD;
    settings[0].attributeData.samplingPeriodData.samplingPeriod = period;
    settings[1].attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE;
    settings[1].attributeData.collectionModeData.collectionMode =
        CUPTI_PC_SAMPLING_COLLECTION_MODE_KERNEL_SERIALIZED;
    settings[2].attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER;
    settings[2].attributeData.samplingDataBufferData.samplingDataBuffer = &sampling->kept;

    CUptiResult result = cupti.PCSamplingSetConfigurationAttribute(&all);

    for (size_t i = 0; !result && i < GSC_COUNT(settings); i++)
        result = settings[i].attributeStatus;
    return result ? result : list_reasons(sampling, context);
}

static void explain(CUptiResult result)
{
    if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES ||
        result == CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES)
        remark(GS_REC_LOSS, "stalls-not-permitted", GS_REC_NONE,
               "Stalls were not sampled: the driver allows that only to administrators. Run as "
               "root or with CAP_SYS_ADMIN, or load the nvidia module with "
               "NVreg_RestrictProfilingToAdminUsers=0.");
    else
        remark(GS_REC_LOSS, "stalls-unavailable", GS_REC_NONE,
               "Stalls were not sampled: CUPTI answered %s. Sampling needs compute capability 7.0, "
               "a CUPTI as new as the driver with its libnvperf_host.so, and counters that no "
               "other process, such as DCGM, is using.",
               result_name(result));
}

static CUptiResult disable(CUcontext context)
{
    return cupti.PCSamplingDisable(
        &(CUpti_PCSamplingDisableParams){ CUpti_PCSamplingDisableParamsSize, NULL, context });
}

/* Some drivers refuse the settings if much is allocated between enabling and configuring. */
static CUptiResult start(struct slot *slot, CUcontext context)
{
    struct sampling *sampling = calloc(1, sizeof(*sampling));
    CUpti_PCSamplingEnableParams request = { CUpti_PCSamplingEnableParamsSize, NULL, context };
    bool has_room = sampling && make_room(&sampling->kept, KEPT_PCS) &&
                    make_room(&sampling->fetched, FETCHED_PCS);
    CUptiResult result = has_room ? cupti.PCSamplingEnable(&request) : CUPTI_ERROR_OUT_OF_MEMORY;

    if (result) {
        free_sampling(sampling);
        return result;
    }
    result = configure(sampling, context);
    if (!result)
        slot->sampling = sampling;
    else if (!disable(context)) /* else CUPTI may still write there */
        free_sampling(sampling);
    cupti.ActivityEnable(CUPTI_ACTIVITY_KIND_KERNEL); /* enabling samples can turn it off */
    return result;                                    /* NOLINT(clang-analyzer-unix.Malloc) */
}

void stalls_begin(CUcontext context)
{
    CUptiResult result = CUPTI_ERROR_MAX_LIMIT_REACHED;

    for (struct slot *slot = slots; slot < slots + MOST_CONTEXTS; slot++) {
        if (atomic_compare_exchange_strong(&slot->context, &(CUcontext){ NULL }, context)) {
            pthread_mutex_lock(&slot->lock);
            result = start(slot, context);
            slot->context = result ? NULL : context;
            pthread_mutex_unlock(&slot->lock);
            break;
        }
    }
    if (result)
        explain(result);
    else
        remark(GS_REC_WARNING, "kernels-serialized", GS_REC_NONE,
               "Sampling stalls ran kernels one at a time and slowed each launch, so overlap and "
               "gaps are not the program's own. Record without --stalls for those.");
}

static void log_pc(struct gsc_thread *thread, const struct sampling *sampling,
                   const CUpti_PCSamplingPCData *pc, uint32_t correlation)
{
    int64_t now = gsc_now();
    struct gs_rec_fields fields;

    fields.present = 0;
    if (correlation)
        gs_rec_set(&fields, GS_REC_CORRELATION, correlation);
    gs_rec_set(&fields, GS_REC_DETAIL,
               instruction_at(thread, pc->cubinCrc, pc->functionName, pc->pcOffset));
    for (size_t i = 0; i < pc->stallReasonCount && i < MOST_REASONS; i++) {
        CUpti_PCSamplingStallReason reason = pc->stallReason[i];
        size_t at = 0;

        while (at < sampling->reason_count &&
               sampling->indices[at] != reason.pcSamplingStallReasonIndex)
            at++;
        gs_rec_set(&fields, GS_REC_VALUE, reason.samples);
        if (at < sampling->reason_count && reason.samples)
            gsc_event(thread, sampling->labels[at], now, now, &fields);
    }
}

/* `launch` stands in where CUPTI names none. */
static void log_data(const struct sampling *sampling, const CUpti_PCSamplingData *data,
                     uint32_t launch)
{
    struct gsc_thread *thread = gsc_enter();

    if (!thread)
        return;
    for (size_t i = 0; i < data->totalNumPcs && i < data->collectNumPcs; i++) {
        const CUpti_PCSamplingPCData *pc = pc_at(data, i);
        uint32_t correlation = 0;

        if (cupti.version >= FIRST_VERSION_WITH_CORRELATION)
            memcpy(&correlation, (const char *)pc + OLD_PC_BYTES, sizeof(correlation));
        correlation = correlation ? correlation : launch;
        if (calls_recall(correlation).is_wanted)
            log_pc(thread, sampling, pc, correlation);
    }
    if (data->droppedSamples)
        gsc_remark(thread, GS_REC_WARNING, GS_REC_KIND_TEXT, "dropped-stall-samples",
                   (int64_t)data->droppedSamples,
                   "stall samples were dropped by the GPU. Choose a longer --sampling-period.");
    if (data->nonUsrKernelsTotalSamples && calls_recall(launch).is_wanted)
        gsc_remark(thread, GS_REC_WARNING, GS_REC_KIND_TEXT, "hidden-stall-samples",
                   (int64_t)data->nonUsrKernelsTotalSamples,
                   "stall samples are left out: they fell in kernels whose instructions CUPTI does "
                   "not show, such as NVIDIA's own.");
    gsc_leave(thread);
}

static void fetch_all(struct sampling *sampling, CUcontext context, uint32_t launch)
{
    CUpti_PCSamplingData *data = &sampling->fetched;
    CUpti_PCSamplingGetDataParams request = { CUpti_PCSamplingGetDataParamsSize, NULL, context,
                                              data };
    CUptiResult result = CUPTI_SUCCESS;
    bool has_more = true;

    for (int empty_count = 0; !result && has_more && empty_count < 2;) {
        empty(data, data->totalNumPcs);
        result = cupti.PCSamplingGetData(&request);
        if (!result || result == CUPTI_ERROR_OUT_OF_MEMORY)
            log_data(sampling, data, launch);
        empty_count = data->totalNumPcs ? 0 : empty_count + 1;
        has_more =
            data->remainingNumPcs || sampling->kept.totalNumPcs || sampling->kept.remainingNumPcs;
    }
    if (result == CUPTI_ERROR_OUT_OF_MEMORY)
        remark(GS_REC_LOSS, "stall-buffer-full", 1,
               "launches lost stall samples, which overflowed the GPU's buffer. Choose a "
               "longer --sampling-period.");
    else if (result && launch)
        remark(GS_REC_LOSS, "stalls-unread", 1,
               "launches have no stall samples: CUPTI answered %s.", result_name(result));
}

static struct slot *lock_slot(CUcontext context)
{
    for (struct slot *slot = slots; period && context && slot < slots + MOST_CONTEXTS; slot++) {
        if (slot->context == context)
            return pthread_mutex_lock(&slot->lock) ? NULL : slot;
    }
    return NULL;
}

void stalls_drain(CUcontext context, uint32_t correlation)
{
    struct slot *slot = lock_slot(context);

    if (!slot)
        return;
    if (slot->sampling)
        fetch_all(slot->sampling, context, correlation);
    pthread_mutex_unlock(&slot->lock);
}

void stalls_end(CUcontext context)
{
    struct slot *slot = lock_slot(context);

    if (!slot)
        return;
    if (slot->sampling) {
        fetch_all(slot->sampling, context, 0);
        /* Ending puts whatever was still on its way in the kept buffer. */
        if (!disable(context)) {
            if (slot->sampling->kept.totalNumPcs)
                log_data(slot->sampling, &slot->sampling->kept, 0);
            free_sampling(slot->sampling);
        }
    }
    slot->sampling = NULL;
    slot->context = NULL;
    pthread_mutex_unlock(&slot->lock);
}

void stalls_end_all(void)
{
    for (size_t i = 0; i < MOST_CONTEXTS; i++)
        stalls_end(slots[i].context);
}

bool stalls_are_running(void)
{
    for (size_t i = 0; period && i < MOST_CONTEXTS; i++) {
        if (slots[i].context)
            return true;
    }
    return false;
}
