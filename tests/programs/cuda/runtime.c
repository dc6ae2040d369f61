/* The functions of CUDA's runtime that the tests and the example call, and those that nvcc's stubs
 * do. Memory is the host's, and a stream is its own number. */
#include <cuda_runtime_api.h>
#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>
#include <stdlib.h>

#include "stand_in.h"

#define ENTER(runtime, driver) \
    enter_call(CUPTI_RUNTIME_TRACE_CBID_##runtime, CUPTI_DRIVER_TRACE_CBID_##driver)
#define NO_ID CUPTI_SYNCHRONIZATION_INVALID_VALUE

enum {
    DEFAULT_STREAM = 7,
    MOST_KERNELS = 32,
    HEAD_BYTES = 16 /* before each block of memory: its size */
};

struct CUevent_st {
    uint32_t id;
    uint64_t time;
};

static struct {
    const void *stub;
    const char *name;
} kernels[MOST_KERNELS];

static _Thread_local struct {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
} pushed;

static uint32_t id_of(cudaStream_t stream)
{
    return stream ? (uint32_t)(uintptr_t)stream : DEFAULT_STREAM;
}

static cudaError_t allocate(struct call call, CUpti_ActivityMemoryKind kind, void **out,
                            size_t size)
{
    char *block = calloc(1, HEAD_BYTES + size);

    if (!block)
        abort();
    memcpy(block, &size, sizeof(size));
    *out = block + HEAD_BYTES;
    note_memory(&call, false, kind, *out, size);
    return leave_call(&call);
}

static cudaError_t release(struct call call, CUpti_ActivityMemoryKind kind, char *memory)
{
    if (memory) {
        note_memory(&call, true, kind, memory, *(size_t *)(memory - HEAD_BYTES));
        free(memory - HEAD_BYTES);
    }
    return leave_call(&call);
}

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    return allocate(ENTER(cudaMalloc_v3020, cuMemAlloc_v2), CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                    devPtr, size);
}

cudaError_t cudaMallocHost(void **ptr, size_t size)
{
    return allocate(ENTER(cudaMallocHost_v3020, cuMemHostAlloc), CUPTI_ACTIVITY_MEMORY_KIND_PINNED,
                    ptr, size);
}

cudaError_t cudaFree(void *devPtr)
{
    return release(ENTER(cudaFree_v3020, cuMemFree_v2), CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, devPtr);
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind)
{
    struct call call = ENTER(cudaMemcpy_v3020, cuMemcpy);
    bool is_up = kind == cudaMemcpyHostToDevice;
    uint8_t host = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE, device = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;

    memcpy(dst, src, count);
    submit(&call,
           (struct work){ COPY, .bytes = count, .source = is_up ? host : device,
                          .target = is_up ? device : host,
                          .direction = is_up ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD
                                             : CUPTI_ACTIVITY_MEMCPY_KIND_DTOH },
           DEFAULT_STREAM);
    synchronize(&call, CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_UNKNOWN, 0, 0, idle_time());
    return leave_call(&call);
}

cudaError_t cudaMemcpyPeer(void *dst, int dstDevice, const void *src, int srcDevice, size_t count)
{
    struct call call = ENTER(cudaMemcpyPeer_v4000, cuMemcpyPeer);

    (void)dst, (void)dstDevice, (void)src, (void)srcDevice;
    submit(&call,
           (struct work){ PEER_COPY, .bytes = count, .direction = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP,
                          .source = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                          .target = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE },
           DEFAULT_STREAM);
    return leave_call(&call);
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream)
{
    struct call call = ENTER(cudaMemsetAsync_v3020, cuMemsetD8Async);

    memset(devPtr, value, count);
    submit(&call, (struct work){ MEMSET, .bytes = count, .value = (uint32_t)value }, id_of(stream));
    return leave_call(&call);
}

/* A function that was never registered is its own name. */
static cudaError_t launch(struct call call, const void *function, dim3 grid, dim3 block,
                          size_t shared_bytes, cudaStream_t stream)
{
    struct work work = { KERNEL,
                         function,
                         { grid.x, grid.y, grid.z },
                         { block.x, block.y, block.z },
                         (uint32_t)shared_bytes };

    for (size_t i = 0; kernels[i].stub; i++)
        work.name = kernels[i].stub == function ? kernels[i].name : work.name;
    if (grid.x)
        submit(&call, work, id_of(stream));
    else
        call.status = cudaErrorInvalidConfiguration;
    return leave_call(&call);
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream)
{
    (void)args;
    return launch(ENTER(cudaLaunchKernel_v7000, cuLaunchKernel), func, gridDim, blockDim, sharedMem,
                  stream);
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    (void)kernelParams, (void)extra;
    return (CUresult)launch(ENTER(INVALID, cuLaunchKernel), f,
                            (dim3){ gridDimX, gridDimY, gridDimZ },
                            (dim3){ blockDimX, blockDimY, blockDimZ }, sharedMemBytes, hStream);
}

cudaError_t cudaStreamCreate(cudaStream_t *pStream)
{
    static _Atomic uintptr_t last = DEFAULT_STREAM + 5;
    struct call call = ENTER(cudaStreamCreate_v3020, cuStreamCreate);

    *pStream = (cudaStream_t)++last; /* NOLINT(performance-no-int-to-ptr) */
    return leave_call(&call);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    struct call call = ENTER(cudaStreamSynchronize_v3020, cuStreamSynchronize);

    synchronize(&call, CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE, id_of(stream), NO_ID,
                idle_time());
    return leave_call(&call);
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    struct call call = ENTER(cudaStreamQuery_v3020, cuStreamQuery);

    synchronize(&call, CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE, id_of(stream), NO_ID,
                0);
    return leave_call(&call);
}

cudaError_t cudaDeviceSynchronize(void)
{
    struct call call = ENTER(cudaDeviceSynchronize_v3020, cuCtxSynchronize);

    synchronize(&call, CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE, NO_ID, NO_ID,
                idle_time());
    return leave_call(&call);
}

cudaError_t cudaDeviceReset(void)
{
    struct call call = ENTER(cudaDeviceReset_v3020, INVALID);

    destroy_context();
    return leave_call(&call);
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    static struct CUevent_st events[8];
    static uint32_t count;
    struct call call = ENTER(cudaEventCreate_v3020, cuEventCreate);

    *event = &events[count++];
    (*event)->id = count;
    return leave_call(&call);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    struct call call = ENTER(cudaEventRecord_v3020, cuEventRecord);
    uint64_t now = cupti_now();

    (void)stream;
    event->time = idle_time() > now ? idle_time() : now;
    return leave_call(&call);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    struct call call = ENTER(cudaEventSynchronize_v3020, cuEventSynchronize);

    synchronize(&call, CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_EVENT_SYNCHRONIZE, NO_ID, event->id,
                event->time);
    return leave_call(&call);
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end)
{
    *ms = (float)(end->time - start->time) / 1e6F;
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    struct call call = ENTER(cudaStreamBeginCapture_v10000, cuStreamBeginCapture_v2);

    (void)stream, (void)mode;
    begin_capture();
    return leave_call(&call);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph)
{
    struct call call = ENTER(cudaStreamEndCapture_v10000, cuStreamEndCapture);

    (void)stream;
    *pGraph = (cudaGraph_t)end_capture();
    return leave_call(&call);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                 unsigned long long flags)
{
    struct call call = ENTER(cudaGraphInstantiate_v12000, cuGraphInstantiateWithFlags);

    (void)flags;
    *pGraphExec = (cudaGraphExec_t)instantiate((struct graph *)graph);
    return leave_call(&call);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream)
{
    struct call call = ENTER(cudaGraphLaunch_v10000, cuGraphLaunch);

    replay(&call, (struct graph *)graphExec, id_of(stream));
    return leave_call(&call);
}

cudaError_t cudaProfilerStart(void)
{
    struct call call = ENTER(cudaProfilerStart_v4000, cuProfilerStart);

    return leave_call(&call);
}

cudaError_t cudaProfilerStop(void)
{
    struct call call = ENTER(cudaProfilerStop_v4000, cuProfilerStop);

    return leave_call(&call);
}

cudaError_t cudaGetLastError(void)
{
    struct call call = ENTER(cudaGetLastError_v3020, INVALID);

    return leave_call(&call);
}

const char *cudaGetErrorString(cudaError_t error)
{
    return error ? "the stand-in's error" : "no error";
}

/* No header that C can include declares the rest. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,misc-unused-parameters) */

void *__cudaRegisterFatBinary(void *binary)
{
    return binary;
}

void __cudaRegisterFatBinaryEnd(void **handle)
{
}

void __cudaUnregisterFatBinary(void **handle)
{
}

char __cudaInitModule(void **handle)
{
    return 1;
}

void __cudaRegisterFunction(void **handle, const char *stub, char *function, const char *name)
{
    static size_t count;

    kernels[count].stub = stub;
    kernels[count++].name = name;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream)
{
    pushed = (__typeof__(pushed)){ grid, block, shared_bytes, stream };
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                       cudaStream_t *stream)
{
    *grid = pushed.grid;
    *block = pushed.block;
    *shared_bytes = pushed.shared_bytes;
    *stream = pushed.stream;
    return cudaSuccess;
}

#if CUPTI_API_VERSION >= 130000
cudaError_t __cudaGetKernel(const void **kernel, const void *stub)
{
    *kernel = stub;
    return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared_bytes, cudaStream_t stream)
{
    return launch(ENTER(__cudaLaunchKernel_v13000, cuLaunchKernel), kernel, grid, block,
                  shared_bytes, stream);
}
#endif
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,misc-unused-parameters) */
