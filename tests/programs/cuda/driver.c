/* The driver: it loads the injected library, numbers calls, and runs work on one queue. */
#include <cupti_pcsampling.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "stand_in.h"

enum {
    MOST_NODES = 64,
    MOST_CUBIN_BYTES = 1 << 20
};

struct graph {
    struct identified identity;
    size_t count;
    struct node {
        struct identified identity;
        struct work work;
    } nodes[MOST_NODES];
};

static char context;
static bool splits_ids;
static uint64_t module;
static _Atomic uint32_t last_correlation, last_graph;
static _Atomic uint64_t queue_end;
static _Thread_local struct graph *captured;

static void announce(CUpti_CallbackId id, void *descriptor)
{
    CUpti_ResourceData data = { (CUcontext)&context, .resourceDescriptor = descriptor };

    call_back(CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

static void load_module(const char *path)
{
    FILE *file = fopen(path, "rb");
    char *bytes = malloc(MOST_CUBIN_BYTES);
    size_t size = file && bytes ? fread(bytes, 1, MOST_CUBIN_BYTES, file) : 0;
    CUpti_GetCubinCrcParams crc = { CUpti_GetCubinCrcParamsSize, size, bytes };

    if (!size || cuptiGetCubinCrc(&crc))
        abort();
    module = crc.cubinCrc;
    announce(CUPTI_CBID_RESOURCE_MODULE_LOADED, &(CUpti_ModuleResourceData){ 1, size, bytes });
    /* The bytes are promised only during the callback. */
    explicit_bzero(bytes, size);
    free(bytes);
    fclose(file);
}

static void initialise(void)
{
    const char *injected = getenv("CUDA_INJECTION64_PATH"), *cubin = getenv("STAND_IN_CUBIN");
    void *library = injected ? dlopen(injected, RTLD_NOW) : NULL;
    int (*start)(void) = NULL;

    splits_ids = has_fault("split-ids");
    if (library)
        *(void **)&start = dlsym(library, "InitializeInjection");
    if (injected && (!start || start() != 1))
        abort();
    if (!has_fault("late-devices"))
        add_devices();
    announce(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, NULL);

    overhead_record overhead = { .kind = CUPTI_ACTIVITY_KIND_OVERHEAD,
                                 .overheadKind = CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE,
                                 .objectKind = CUPTI_ACTIVITY_OBJECT_THREAD,
                                 .objectId.pt.threadId = cupti_thread_id(),
                                 .start = cupti_now() };

    if (cubin)
        load_module(cubin);
    overhead.end = cupti_now();
    add_record(&overhead, sizeof(overhead), 0);
    add_record(&(CUpti_ActivityName){ CUPTI_ACTIVITY_KIND_NAME }, sizeof(CUpti_ActivityName), 0);
}

void destroy_context(void)
{
    announce(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, NULL);
}

static void tell(struct call *call, bool is_driver, CUpti_ApiCallbackSite site)
{
    CUpti_CallbackId id = is_driver ? call->driver_id : call->runtime_id;
    CUpti_CallbackData data = {
        .callbackSite = site,
        .functionReturnValue = site == CUPTI_API_EXIT ? &call->status : NULL,
        .context = (CUcontext)&context,
        .contextUid = CONTEXT_ID,
        .correlationId = is_driver ? call->driver_correlation : call->correlation,
    };

    if (id)
        call_back(is_driver ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API, id, &data);
}

/* As in CUDA, the first runtime call has begun before anything can hear of it. */
struct call enter_call(CUpti_CallbackId runtime_id, CUpti_CallbackId driver_id)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct call call = { runtime_id, driver_id, ++last_correlation };

    tell(&call, false, CUPTI_API_ENTER);
    pthread_once(&once, initialise);
    call.driver_correlation = splits_ids ? ++last_correlation : call.correlation;
    tell(&call, true, CUPTI_API_ENTER);
    return call;
}

int leave_call(struct call *call)
{
    tell(call, true, CUPTI_API_EXIT);
    tell(call, false, CUPTI_API_EXIT);
    return call->status;
}

static uint64_t duration_of(const struct work *work)
{
    return work->sort == KERNEL ? 1000 + UINT64_C(10) * work->grid[0] : 2000;
}

static uint64_t enqueue(uint64_t duration)
{
    uint64_t now = cupti_now(), before = queue_end, start;

    do
        start = before > now ? before : now;
    while (!atomic_compare_exchange_weak(&queue_end, &before, start + duration));
    return start;
}

uint64_t idle_time(void)
{
    return queue_end;
}

static void wait_until(uint64_t time)
{
    for (uint64_t now; (now = cupti_now()) < time;)
        nanosleep(&(struct timespec){ 0, (long)((time - now) % 1000000000) }, NULL);
}

#define ON_QUEUE                                                                             \
    .start = start, .end = start + duration, .deviceId = DEVICE_ID, .contextId = CONTEXT_ID, \
    .streamId = stream, .correlationId = call->driver_correlation,                           \
    .graphId = (uint32_t)(node >> 32)
#define COPIED                                                                     \
    .copyKind = work->direction, .srcKind = work->source, .dstKind = work->target, \
    .bytes = work->bytes, .graphNodeId = node
#define ADD(type, ...) add_record(&(type){ __VA_ARGS__ }, sizeof(type), start + duration)

static void run(const struct call *call, const struct work *work, uint32_t stream, uint64_t node)
{
    uint64_t duration = duration_of(work), start = enqueue(duration);
    bool is_serial = is_enabled(CUPTI_ACTIVITY_KIND_KERNEL);

    if (work->sort == KERNEL) {
        ADD(kernel_record,
            .kind = is_serial ? CUPTI_ACTIVITY_KIND_KERNEL : CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
            ON_QUEUE, .graphNodeId = node, .name = work->name, .gridX = (int32_t)work->grid[0],
            .gridY = (int32_t)work->grid[1], .gridZ = (int32_t)work->grid[2],
            .blockX = (int32_t)work->block[0], .blockY = (int32_t)work->block[1],
            .blockZ = (int32_t)work->block[2], .registersPerThread = 40, .staticSharedMemory = 1024,
            .dynamicSharedMemory = (int32_t)work->shared_bytes);
        sample_kernel(work->name, call->driver_correlation, module);
        if (is_serial)
            wait_until(start + duration);
    } else if (work->sort == COPY) {
        ADD(copy_record, .kind = CUPTI_ACTIVITY_KIND_MEMCPY, ON_QUEUE, COPIED);
    } else if (work->sort == PEER_COPY) {
        ADD(CUpti_ActivityMemcpyPtoP4, .kind = CUPTI_ACTIVITY_KIND_MEMCPY2, ON_QUEUE, COPIED);
    } else {
        ADD(CUpti_ActivityMemset4, .kind = CUPTI_ACTIVITY_KIND_MEMSET, ON_QUEUE,
            .graphNodeId = node, .bytes = work->bytes, .value = work->value);
    }
}

static struct graph *new_graph(void)
{
    struct graph *graph = calloc(1, sizeof(*graph));

    if (!graph)
        abort();
    graph->identity.id = ++last_graph;
    announce(CUPTI_CBID_RESOURCE_GRAPH_CREATED, &(CUpti_GraphData){ (CUgraph)graph });
    return graph;
}

static struct node *add_node(struct graph *graph, struct work work)
{
    struct node *node = &graph->nodes[graph->count];

    if (graph->count == MOST_NODES)
        abort();
    *node = (struct node){ { graph->identity.id << 32 | graph->count++ }, work };
    announce(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
             &(CUpti_GraphData){ (CUgraph)graph, .node = (CUgraphNode)node });
    return node;
}

void submit(const struct call *call, struct work work, uint32_t stream)
{
    if (captured)
        add_node(captured, work);
    else
        run(call, &work, stream, 0);
}

void begin_capture(void)
{
    captured = new_graph();
}

struct graph *end_capture(void)
{
    struct graph *graph = captured;

    captured = NULL;
    return graph;
}

/* Each copy is announced as new, and then as a clone. */
struct graph *instantiate(const struct graph *graph)
{
    struct graph *copy = new_graph();
    CUpti_GraphData data = { (CUgraph)copy, (CUgraph)graph };

    for (size_t i = 0; i < graph->count; i++) {
        data.node = (CUgraphNode)add_node(copy, graph->nodes[i].work);
        data.originalNode = (CUgraphNode)&graph->nodes[i];
        announce(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, &data);
    }
    announce(CUPTI_CBID_RESOURCE_GRAPH_CLONED, &data);
    announce(CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED,
             &(CUpti_GraphData){ (CUgraph)graph, .graphExec = (CUgraphExec)copy });
    return copy;
}

void replay(const struct call *call, const struct graph *graph, uint32_t stream)
{
    bool is_whole = is_enabled(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
    uint64_t duration = 0, node = graph->identity.id << 32;

    for (size_t i = 0; i < graph->count; i++) {
        duration += duration_of(&graph->nodes[i].work);
        if (!is_whole)
            run(call, &graph->nodes[i].work, stream, graph->nodes[i].identity.id);
    }
    if (is_whole) {
        uint64_t start = enqueue(duration);

        ADD(graph_record, .kind = CUPTI_ACTIVITY_KIND_GRAPH_TRACE, ON_QUEUE);
    }
}

void synchronize(const struct call *call, CUpti_ActivitySynchronizationType type, uint32_t stream,
                 uint32_t event, uint64_t until)
{
    sync_record sync = { .kind = CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,
                         .type = type,
                         .start = cupti_now(),
                         .correlationId = call->driver_correlation,
                         .contextId = CONTEXT_ID,
                         .streamId = stream,
                         .cudaEventId = event };

    wait_until(until);
    sync.end = cupti_now();
    if (type != CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_UNKNOWN)
        add_record(&sync, sizeof(sync), 0);
}

void note_memory(const struct call *call, bool is_free, CUpti_ActivityMemoryKind kind,
                 const void *address, size_t bytes)
{
    memory_record memory = {
        .kind = CUPTI_ACTIVITY_KIND_MEMORY2,
        .memoryOperationType = is_free ? CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE
                                       : CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION,
        .memoryKind = kind,
        .correlationId = call->driver_correlation,
        .address = (uintptr_t)address,
        .bytes = bytes,
        .timestamp = cupti_now(),
        .deviceId = DEVICE_ID,
        .contextId = CONTEXT_ID,
    };

    add_record(&memory, sizeof(memory), 0);
}
