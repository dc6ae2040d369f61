/* CUPTI's callbacks and activity buffers. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "stand_in.h"

enum {
    KIND_COUNT = 128,
    ID_COUNT = 2048
};

struct buffer {
    struct buffer *next;
    uint8_t *bytes;
    size_t size, filled;
    uint64_t last_end;
};

static CUpti_CallbackFunc listener;
static bool wanted_callbacks[CUPTI_CB_DOMAIN_SIZE][ID_COUNT], wanted_kinds[KIND_COUNT];
static CUpti_TimestampCallbackFunc read_clock;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static bool has_system_thread_ids, drops_kernels;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, delivery = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_full = PTHREAD_COND_INITIALIZER;
/* Two are filled in turn, so that records come out of order. */
static struct buffer *filling[2], *full;
static size_t record_count, kernel_count, dropped_count;

bool has_fault(const char *name)
{
    const char *faults = getenv("STAND_IN");

    return faults && strstr(faults, name);
}

void *real_function(const char *name)
{
    void *library = dlopen(REAL_CUPTI, RTLD_LAZY);
    void *function = library ? dlsym(library, name) : NULL;

    if (!function) {
        fprintf(stderr, "stand-in: %s\n", dlerror());
        abort();
    }
    return function;
}

#define FORWARD(name, ...)                               \
    static __typeof__(name) *_Atomic real;               \
    if (!real)                                           \
        real = (__typeof__(name) *)real_function(#name); \
    return real(__VA_ARGS__)

CUptiResult cuptiGetVersion(uint32_t *version)
{
    FORWARD(cuptiGetVersion, version);
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
    FORWARD(cuptiGetResultString, result, str);
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char **name)
{
    FORWARD(cuptiGetCallbackName, domain, cbid, name);
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity **record)
{
    FORWARD(cuptiActivityGetNextRecord, buffer, validBufferSizeBytes, record);
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                           void *userdata)
{
    (void)userdata;
    if (listener)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    if (has_fault("old-driver"))
        return CUPTI_ERROR_NOT_INITIALIZED;
    listener = callback;
    drops_kernels = has_fault("drops");
    *subscriber = (CUpti_SubscriberHandle)&listener;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    if (subscriber != (CUpti_SubscriberHandle)&listener || cbid >= ID_COUNT)
        return CUPTI_ERROR_INVALID_PARAMETER;
    wanted_callbacks[domain][cbid] = enable;
    return CUPTI_SUCCESS;
}

void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    if (wanted_callbacks[domain][id])
        listener(NULL, domain, id, data);
}

CUptiResult cuptiGetContextId(CUcontext context, uint32_t *contextId)
{
    *contextId = CONTEXT_ID;
    return context ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_CONTEXT;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *deviceId)
{
    *deviceId = DEVICE_ID;
    return context ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_CONTEXT;
}

CUptiResult cuptiGetGraphId(CUgraph graph, uint32_t *pId)
{
    *pId = (uint32_t)((struct identified *)graph)->id;
    return CUPTI_SUCCESS;
}

#if CUPTI_API_VERSION >= 22
CUptiResult cuptiGetGraphExecId(CUgraphExec graphExec, uint32_t *pId)
{
    return cuptiGetGraphId((CUgraph)graphExec, pId);
}
#endif

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *nodeId)
{
    *nodeId = ((struct identified *)node)->id;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type)
{
    has_system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    return CUPTI_SUCCESS;
}

uint32_t cupti_thread_id(void)
{
    return has_system_thread_ids ? (uint32_t)gettid() : (uint32_t)pthread_self();
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp)
{
    read_clock = funcTimestamp;
    return CUPTI_SUCCESS;
}

uint64_t cupti_now(void)
{
    struct timespec now;

    if (read_clock)
        return read_clock();
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* The real iterator tells how long it takes a record of each kind to be. */
static size_t stride_of(CUpti_ActivityKind kind)
{
    static size_t strides[KIND_COUNT];

    if (!strides[kind]) {
        _Alignas(8) CUpti_ActivityKind kinds[256];
        CUpti_Activity *record = NULL;

        for (size_t i = 0; i < 256; i++)
            kinds[i] = kind;
        for (int step = 0; step < 2; step++) {
            if (cuptiActivityGetNextRecord((uint8_t *)kinds, sizeof(kinds), &record))
                abort();
        }
        strides[kind] = (size_t)((char *)record - (char *)kinds);
    }
    return strides[kind];
}

static void forget_unfinished_kernels(const struct buffer *buffer, uint64_t now)
{
    for (size_t at = 0; at < buffer->filled;) {
        kernel_record *kernel = (void *)(buffer->bytes + at);

        if (kernel->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kernel->end > now)
            kernel->start = kernel->end = 0;
        at += stride_of(kernel->kind);
    }
}

static void deliver(struct buffer *list)
{
    for (struct buffer *next; list; list = next) {
        next = list->next;
        complete(NULL, 0, list->bytes, list->size, list->filled);
        free(list);
    }
}

static void *deliver_full_buffers(void *unused)
{
    for (;;) {
        pthread_mutex_lock(&lock);
        while (!full)
            pthread_cond_wait(&has_full, &lock);
        pthread_mutex_unlock(&lock);
        pthread_mutex_lock(&delivery);
        pthread_mutex_lock(&lock);

        struct buffer *list = full;

        full = NULL;
        pthread_mutex_unlock(&lock);
        deliver(list);
        pthread_mutex_unlock(&delivery);
    }
    return unused;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    pthread_t thread;

    if (!request && pthread_create(&thread, NULL, deliver_full_buffers, NULL))
        return CUPTI_ERROR_UNKNOWN;
    pthread_mutex_lock(&delivery);
    request = funcBufferRequested;
    complete = funcBufferCompleted;
    pthread_mutex_unlock(&delivery);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    if (flag && is_sampling()) /* some real drivers then give no kernels */
        return CUPTI_SUCCESS;
    pthread_mutex_lock(&delivery);
    pthread_mutex_lock(&lock);

    struct buffer *list = full;
    uint64_t now = cupti_now();

    full = NULL;
    for (size_t i = 0; i < 2; i++) {
        if (filling[i] &&
            (flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED || filling[i]->last_end <= now)) {
            forget_unfinished_kernels(filling[i], now);
            filling[i]->next = list;
            list = filling[i];
            filling[i] = NULL;
        }
    }
    pthread_mutex_unlock(&lock);
    deliver(list);
    pthread_mutex_unlock(&delivery);
    return CUPTI_SUCCESS;
}

bool stand_in_has_records(void)
{
    pthread_mutex_lock(&delivery);
    pthread_mutex_lock(&lock);

    bool has_records = filling[0] || filling[1] || full;

    pthread_mutex_unlock(&lock);
    pthread_mutex_unlock(&delivery);
    return has_records;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId, size_t *dropped)
{
    (void)context, (void)streamId;
    pthread_mutex_lock(&lock);
    *dropped = dropped_count;
    dropped_count = 0;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    if (kind == CUPTI_ACTIVITY_KIND_MEMORY2 && has_fault("no-allocations"))
        return CUPTI_ERROR_NOT_COMPATIBLE;
    wanted_kinds[kind] = true;
    wanted_kinds[CUPTI_ACTIVITY_KIND_NAME] = true; /* one that nobody asked for */
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind)
{
    wanted_kinds[kind] = true;
    if (kind == CUPTI_ACTIVITY_KIND_DEVICE)
        add_devices();
    return CUPTI_SUCCESS;
}

bool is_enabled(CUpti_ActivityKind kind)
{
    return wanted_kinds[kind];
}

static struct buffer *buffer_with_room(struct buffer **place, size_t size)
{
    struct buffer *buffer = *place;
    size_t most_records = 0;

    if (buffer && buffer->filled + size <= buffer->size)
        return buffer;
    if (buffer) {
        buffer->next = full;
        full = buffer;
        pthread_cond_signal(&has_full);
    }
    if (!(buffer = calloc(1, sizeof(*buffer))))
        abort();
    request(&buffer->bytes, &buffer->size, &most_records);
    if ((uintptr_t)buffer->bytes % ACTIVITY_RECORD_ALIGNMENT ||
        (!buffer->bytes && CUPTI_API_VERSION < 27))
        abort();
    *place = buffer->bytes ? buffer : NULL;
    if (!buffer->bytes)
        free(buffer);
    return *place;
}

void add_record(const void *record, size_t size, uint64_t end)
{
    CUpti_ActivityKind kind = ((const CUpti_Activity *)record)->kind;

    if (!wanted_kinds[kind])
        return;
    pthread_mutex_lock(&lock);

    size_t stride = stride_of(kind);
    bool has_known_layouts = CUPTI_API_VERSION == 18 || CUPTI_API_VERSION / 2 == 13 ||
                             CUPTI_API_VERSION == 28 || CUPTI_API_VERSION / 100 == 1300;
    bool drops =
        kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && ++kernel_count % 10 == 0 && drops_kernels;
    struct buffer *buffer = drops ? NULL : buffer_with_room(&filling[record_count++ % 2], stride);

    if (stride < size || (has_known_layouts && stride != size)) {
        fprintf(stderr, "stand-in: CUPTI steps %zu bytes over kind %d, not %zu\n", stride,
                (int)kind, size);
        abort();
    }
    if (buffer) {
        memset(buffer->bytes + buffer->filled, 0, stride);
        memcpy(buffer->bytes + buffer->filled, record, size);
        buffer->filled += stride;
        buffer->last_end = end > buffer->last_end ? end : buffer->last_end;
    }
    dropped_count += !buffer;
    pthread_mutex_unlock(&lock);
}

void add_devices(void)
{
    for (uint32_t id = 0; id < 3; id++) {
        device_record device = {
            .kind = CUPTI_ACTIVITY_KIND_DEVICE,
            .id = id % 2, /* the third is hidden, so its number means nothing */
            .isCudaVisible = id < 2,
            .name = id < 2 ? "Stand-in GPU" : "Hidden GPU",
            .globalMemorySize = UINT64_C(80) << 30,
            .numThreadsPerWarp = 32,
            .coreClockRate = 1980000,
            .numMultiprocessors = 132,
            .maxWarpsPerMultiprocessor = 64,
            .maxSharedMemoryPerMultiprocessor = 233472,
            .computeCapabilityMajor = 9,
        };

        memset(&device.uuid, 0xA0 + (int)id, sizeof(device.uuid));
        add_record(&device, sizeof(device), 0);
    }
}
