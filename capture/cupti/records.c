/* Turns CUPTI's records into events, named as Nsight Systems' are. The loaded library decides how
 * long a record is, but each release has only added members at the end. So all are read through
 * CUDA 12.0's structs, which the later headers still declare. */
#include <inttypes.h>
#include <stdio.h>

#include "cupti/session.h"

enum {
    CONTEXT_COUNT = 1024
};

/* A sync's record names only its context. Each word is a context's id above its device's plus 1. */
static _Atomic uint64_t context_devices[CONTEXT_COUNT];

struct event {
    struct gsc_label label;
    uint64_t start, end;
    uint32_t correlation;
    struct gs_rec_fields fields;
    char name[48];
};

static void note_device(uint32_t context, uint32_t device)
{
    atomic_store_explicit(&context_devices[context % CONTEXT_COUNT],
                          (uint64_t)context << 32 | (device + 1), memory_order_relaxed);
}

void records_note_context(CUcontext context)
{
    uint32_t id = 0, device = 0;

    if (!cupti.GetContextId(context, &id) && !cupti.GetDeviceId(context, &device))
        note_device(id, device);
}

static void begin(struct event *event, enum gs_rec_kind kind, uint64_t start, uint64_t end,
                  uint32_t correlation)
{
    event->label = (struct gsc_label){ kind };
    event->start = start;
    event->end = end;
    event->correlation = correlation;
    if (correlation)
        gs_rec_set(&event->fields, GS_REC_CORRELATION, correlation);
}

/* The members have the same names in all records of GPU work. */
#define BEGIN_WORK(event, kind, record)                                           \
    (begin(event, kind, (record)->start, (record)->end, (record)->correlationId), \
     set_place(event, (record)->deviceId, (record)->contextId, (record)->streamId))

static void set_id(struct event *event, enum gs_rec_field field, uint32_t id)
{
    if (id != UINT32_MAX)
        gs_rec_set(&event->fields, field, id);
}

static void set_place(struct event *event, uint32_t device, uint32_t context, uint32_t stream)
{
    note_device(context, device);
    set_id(event, GS_REC_DEVICE_ID, device);
    set_id(event, GS_REC_CONTEXT, context);
    set_id(event, GS_REC_STREAM, stream);
}

static void set_node(struct event *event, uint32_t graph, uint64_t node)
{
    if (graph)
        gs_rec_set(&event->fields, GS_REC_GRAPH, graph);
    if (node)
        gs_rec_set(&event->fields, GS_REC_GRAPH_NODE, (int64_t)node);
}

static void set_name(struct event *event, const char *const *names, size_t count, uint32_t code)
{
    event->label.code = (int32_t)code;
    event->label.name = code < count && names[code] ? names[code] : names[0];
}

static void read_kernel(struct event *event, const CUpti_ActivityKernel9 *kernel)
{
    struct gs_rec_fields *fields = &event->fields;

    BEGIN_WORK(event, GS_REC_KIND_KERNEL, kernel);
    event->label.name = kernel->name;
    event->label.flags = GS_REC_MANGLED;
    set_node(event, kernel->graphId, kernel->graphNodeId);
    gs_rec_set(fields, GS_REC_GRID_X, kernel->gridX);
    gs_rec_set(fields, GS_REC_GRID_Y, kernel->gridY);
    gs_rec_set(fields, GS_REC_GRID_Z, kernel->gridZ);
    gs_rec_set(fields, GS_REC_BLOCK_X, kernel->blockX);
    gs_rec_set(fields, GS_REC_BLOCK_Y, kernel->blockY);
    gs_rec_set(fields, GS_REC_BLOCK_Z, kernel->blockZ);
    gs_rec_set(fields, GS_REC_REGISTERS, kernel->registersPerThread);
    gs_rec_set(fields, GS_REC_STATIC_SHARED, kernel->staticSharedMemory);
    gs_rec_set(fields, GS_REC_DYNAMIC_SHARED, kernel->dynamicSharedMemory);
}

/* The recording's numbers lack CUPTI's first, "unknown", and its two for static variables. */
static void set_memory(struct event *event, enum gs_rec_field field, unsigned kind)
{
    if (kind == CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC)
        kind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    if (kind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC)
        kind = CUPTI_ACTIVITY_MEMORY_KIND_MANAGED;
    if (kind >= CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE && kind <= CUPTI_ACTIVITY_MEMORY_KIND_MANAGED)
        gs_rec_set(&event->fields, field, kind - 1);
}

static void set_copy(struct event *event, unsigned direction, unsigned source, unsigned target,
                     uint64_t bytes)
{
    static const char *const names[] = {
        "cudaMemcpy",
        "cudaMemcpyHostToDevice",
        "cudaMemcpyDeviceToHost",
        "cudaMemcpyHostToArray",
        "cudaMemcpyArrayToHost",
        "cudaMemcpyArrayToArray",
        "cudaMemcpyArrayToDevice",
        "cudaMemcpyDeviceToArray",
        "cudaMemcpyDeviceToDevice",
        "cudaMemcpyHostToHost",
        "cudaMemcpyPeerToPeer",
    };

    set_name(event, names, GSC_COUNT(names), direction);
    set_memory(event, GS_REC_SOURCE_MEMORY, source);
    set_memory(event, GS_REC_TARGET_MEMORY, target);
    gs_rec_set(&event->fields, GS_REC_BYTES, (int64_t)bytes);
}

static void read_copy(struct event *event, const CUpti_ActivityMemcpy5 *copy)
{
    BEGIN_WORK(event, GS_REC_KIND_MEMCPY, copy);
    set_copy(event, copy->copyKind, copy->srcKind, copy->dstKind, copy->bytes);
    set_node(event, copy->graphId, copy->graphNodeId);
}

static void read_peer_copy(struct event *event, const CUpti_ActivityMemcpyPtoP4 *copy)
{
    BEGIN_WORK(event, GS_REC_KIND_MEMCPY, copy);
    set_copy(event, copy->copyKind, copy->srcKind, copy->dstKind, copy->bytes);
    set_node(event, copy->graphId, copy->graphNodeId);
}

static void read_memset(struct event *event, const CUpti_ActivityMemset4 *set)
{
    BEGIN_WORK(event, GS_REC_KIND_MEMSET, set);
    event->label.name = "cudaMemset";
    set_node(event, set->graphId, set->graphNodeId);
    gs_rec_set(&event->fields, GS_REC_BYTES, (int64_t)set->bytes);
    gs_rec_set(&event->fields, GS_REC_VALUE, set->value);
}

static void read_graph(struct event *event, const CUpti_ActivityGraphTrace *graph)
{
    BEGIN_WORK(event, GS_REC_KIND_GRAPH, graph);
    snprintf(event->name, sizeof(event->name), "graph:%" PRIu32, graph->graphId);
    event->label.name = event->name;
    gs_rec_set(&event->fields, GS_REC_GRAPH, graph->graphId);
}

static bool read_sync(struct event *event, const CUpti_ActivitySynchronization *sync)
{
    static const char *const names[] = { "cudaSync", "cudaEventSynchronize", "cudaStreamWaitEvent",
                                         "cudaStreamSynchronize", "cudaDeviceSynchronize" };
    struct call_note call = calls_recall(sync->correlationId);
    uint64_t owner = context_devices[sync->contextId % CONTEXT_COUNT];

    begin(event, GS_REC_KIND_SYNC, sync->start, sync->end, sync->correlationId);
    set_name(event, names, GSC_COUNT(names), sync->type);
    if (call.is_known)
        event->label.name = call.name;
    if (owner >> 32 == sync->contextId)
        set_id(event, GS_REC_DEVICE_ID, (uint32_t)owner - 1);
    set_id(event, GS_REC_CONTEXT, sync->contextId);
    set_id(event, GS_REC_STREAM, sync->streamId);
    set_id(event, GS_REC_EVENT_ID, sync->cudaEventId);
    return !call.is_query;
}

static bool read_allocation(struct event *event, const CUpti_ActivityMemory3 *memory)
{
    bool is_free = memory->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE;

    begin(event, GS_REC_KIND_ALLOC, memory->timestamp, memory->timestamp, memory->correlationId);
    event->label.flags = is_free ? GS_REC_FREE : 0;
    if (memory->memoryKind != CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE &&
        memory->memoryKind != CUPTI_ACTIVITY_MEMORY_KIND_PINNED)
        set_id(event, GS_REC_DEVICE_ID, memory->deviceId);
    gs_rec_set(&event->fields, GS_REC_THREAD_ID, calls_recall(memory->correlationId).thread);
    gs_rec_set(&event->fields, GS_REC_ADDRESS, (int64_t)memory->address);
    gs_rec_set(&event->fields, GS_REC_BYTES, (int64_t)memory->bytes);
    return is_free ||
           memory->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION;
}

static void read_overhead(struct event *event, const CUpti_ActivityOverhead *overhead)
{
    /* By the top half of CUPTI's number, plus one. */
    static const char *const names[] = {
        "overhead_other",        "driver_compiler",     "cupti_buffer_flush",
        "cupti_instrumentation", "cupti_resource",      "runtime_module_loading",
        "lazy_function_loading", "command_buffer_full", "activity_buffer_request",
    };
    uint32_t kind = overhead->overheadKind;

    begin(event, GS_REC_KIND_OVERHEAD, overhead->start, overhead->end, 0);
    set_name(event, names, GSC_COUNT(names), kind ? (kind >> 16) + 1 : 0);
    event->label.code = 0;
    gs_rec_set(&event->fields, GS_REC_THREAD_ID,
               overhead->objectKind == CUPTI_ACTIVITY_OBJECT_THREAD ? overhead->objectId.pt.threadId
                                                                    : GS_REC_NONE);
}

static void define_device(struct gsc_thread *thread, const CUpti_ActivityDevice4 *device)
{
    struct gs_rec_device record = {
        { GS_REC_DEVICE },
        .ordinal = device->id,
        .compute_units = device->numMultiprocessors,
        .wave_size = device->numThreadsPerWarp,
        .waves_per_unit = device->maxWarpsPerMultiprocessor,
        .shared_bytes_per_unit = device->maxSharedMemoryPerMultiprocessor,
        .memory_bytes = (int64_t)device->globalMemorySize,
        .clock_hz = device->coreClockRate ? device->coreClockRate * INT64_C(1000) : GS_REC_NONE,
    };
    char architecture[32], uuid[48] = "GPU", *at = uuid + strlen(uuid);

    snprintf(architecture, sizeof(architecture), "sm_%" PRIu32 "%" PRIu32,
             device->computeCapabilityMajor, device->computeCapabilityMinor);
    /* As NVML spells it. */
    for (size_t i = 0; i < sizeof(device->uuid.bytes); i++)
        at += sprintf(at, i == 0 || i == 4 || i == 6 || i == 8 || i == 10 ? "-%02x" : "%02x",
                      (unsigned char)device->uuid.bytes[i]);
    gsc_define(thread, &record.head, sizeof(record),
               (const char *[]){ device->name, architecture, uuid, NULL }, 4);
}

static bool read_event(struct event *event, const void *record)
{
    switch (((const CUpti_Activity *)record)->kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        read_kernel(event, record);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        read_copy(event, record);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        read_peer_copy(event, record);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        read_memset(event, record);
        return true;
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        read_graph(event, record);
        return true;
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        read_overhead(event, record);
        return true;
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
        return read_sync(event, record);
    case CUPTI_ACTIVITY_KIND_MEMORY2:
        return read_allocation(event, record);
    default:
        return false;
    }
}

void records_log(struct gsc_thread *thread, const CUpti_Activity *record,
                 struct record_counts *counts)
{
    const CUpti_ActivityDevice4 *device = (const void *)record;
    struct event event;

    if (record->kind == CUPTI_ACTIVITY_KIND_DEVICE && device->isCudaVisible) {
        define_device(thread, device);
        counts->has_device = true;
    }
    event.fields.present = 0;
    if (!read_event(&event, record) || !calls_recall(event.correlation).is_wanted)
        return;
    counts->has_work |= event.label.kind <= GS_REC_KIND_GRAPH;
    counts->launches += event.label.kind == GS_REC_KIND_KERNEL &&
                        gs_rec_get(&event.fields, GS_REC_GRAPH_NODE) == GS_REC_NONE;
    if (!event.start || event.end < event.start)
        counts->untimed += event.label.kind != GS_REC_KIND_OVERHEAD;
    else
        gsc_event(thread, gsc_label(thread, &event.label), (int64_t)event.start, (int64_t)event.end,
                  &event.fields);
}
