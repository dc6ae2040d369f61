/* Lends CUPTI the buffers that it fills with records, and accounts for those that never came. */
#include <stdlib.h>

#include "cupti/session.h"

enum {
    BUFFER_BYTES = 1 << 20,
    MOST_BUFFERS = 512,
    FIRST_VERSION_TO_BEAR_REFUSAL = 27, /* earlier ones may crash without a buffer */
};

static _Atomic int lent_count;
static _Atomic bool has_work, has_device;
static _Atomic int64_t launch_records, untimed_records, dropped_records;

static uint64_t read_clock(void)
{
    return (uint64_t)gsc_now();
}

static void lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    struct gsc_thread *thread = gsc_enter(); /* keeps it out of the program's allocations */
    bool refuses = lent_count >= MOST_BUFFERS && cupti.version >= FIRST_VERSION_TO_BEAR_REFUSAL;

    *buffer = refuses ? NULL : malloc(BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
    lent_count += *buffer != NULL;
    if (thread)
        gsc_leave(thread);
}

/* Reading the count resets it. */
static void count_dropped(CUcontext context, uint32_t stream)
{
    size_t dropped = 0;

    if (!cupti.ActivityGetNumDroppedRecords(context, stream, &dropped))
        dropped_records += (int64_t)dropped;
}

/* On a thread of CUPTI's, or inside a flush. */
static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t filled)
{
    struct gsc_thread *thread = gsc_enter();
    struct record_counts counts = { 0 };
    CUpti_Activity *record = NULL;
    CUptiResult result = CUPTI_ERROR_MAX_LIMIT_REACHED;

    (void)size;
    while (buffer && filled && !(result = cupti.ActivityGetNextRecord(buffer, filled, &record))) {
        if (thread)
            records_log(thread, record, &counts);
        else
            dropped_records++;
    }
    lent_count -= buffer != NULL;
    free(buffer);
    if (thread)
        gsc_leave(thread);
    launch_records += counts.launches;
    untimed_records += counts.untimed;
    has_work |= counts.has_work;
    has_device |= counts.has_device;
    count_dropped(context, stream);
    if (result != CUPTI_ERROR_MAX_LIMIT_REACHED)
        remark(GS_REC_LOSS, "cupti-unreadable-buffers", 1,
               "buffers of GPU records could not be read to their end (%s).", result_name(result));
}

static void enable(CUpti_ActivityKind kind, const char *what)
{
    CUptiResult result = cupti.ActivityEnable(kind);

    if (result && what)
        remark(GS_REC_LOSS, "cupti-kind-refused", GS_REC_NONE,
               "CUDA's %s were not recorded: CUPTI answered %s.", what, result_name(result));
}

bool buffers_enable(bool has_whole_graphs, bool is_sampling)
{
    CUptiResult result = cupti.ActivityRegisterTimestampCallback(read_clock);

    cupti.SetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
    if (!result)
        result = cupti.ActivityRegisterCallbacks(lend_buffer, take_buffer);
    if (result) {
        remark(GS_REC_LOSS, "cupti-refused", GS_REC_NONE,
               "CUDA was not recorded: CUPTI answered %s. Is another profiler running?",
               result_name(result));
        return false;
    }
    enable(CUPTI_ACTIVITY_KIND_DEVICE, NULL);
    /* The first runs kernels one at a time. So does sampling, which some releases of CUPTI cannot
     * combine with the second. */
    enable(is_sampling ? CUPTI_ACTIVITY_KIND_KERNEL : CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
           "kernels");
    enable(CUPTI_ACTIVITY_KIND_MEMCPY, "copies");
    enable(CUPTI_ACTIVITY_KIND_MEMCPY2, "copies between GPUs");
    enable(CUPTI_ACTIVITY_KIND_MEMSET, "memsets");
    enable(CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, "syncs");
    enable(CUPTI_ACTIVITY_KIND_MEMORY2, "allocations");
    enable(CUPTI_ACTIVITY_KIND_OVERHEAD, NULL);
    if (has_whole_graphs)
        enable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE, "whole graphs");
    return true;
}

/* CUPTI lists the devices as the driver starts, which it may have done before it was asked to. */
static void ask_for_devices(void)
{
    static bool has_asked;

    if (has_asked || has_device || !has_work)
        return;
    has_asked = true;
    cupti.ActivityEnableAndDump(CUPTI_ACTIVITY_KIND_DEVICE);
    cupti.ActivityFlushAll(0);
}

/* Only the flushing thread calls this. Each loss is told once. */
static void report_losses(bool is_last)
{
    static int64_t explained;
    int64_t dropped = atomic_exchange(&dropped_records, 0);
    int64_t untimed = atomic_exchange(&untimed_records, 0);
    int64_t missing = calls_count_launches() - launch_records - (explained += dropped);

    if (dropped)
        remark(GS_REC_LOSS, "dropped-records", dropped,
               "GPU records were dropped by CUPTI, for want of buffer space.");
    if (untimed)
        remark(GS_REC_LOSS, "untimed-gpu-work", untimed,
               "GPU records have no times and are left out: the work still ran when the program "
               "ended, or CUPTI lacked device memory.");
    if (is_last && missing > 0) {
        explained += missing;
        remark(GS_REC_LOSS, "launches-without-kernel", missing,
               "kernel launches got no record from CUPTI. Another profiler in the process, such as "
               "torch.profiler, may have taken its buffers.");
    }
}

void buffers_flush(bool is_last)
{
    cupti.ActivityFlushAll(is_last ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    ask_for_devices();
    count_dropped(NULL, 0);
    report_losses(is_last);
}
