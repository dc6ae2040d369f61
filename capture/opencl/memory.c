/* Buffers, images and shared memory. A buffer's address is its handle, and it is freed when the
 * driver says so, which may be well after the program's last release. */
#include "opencl/layer.h"

/* The driver may keep a buffer on any of its context's devices. The first stands for them all. */
static struct gscl_device *device_of(cl_context context)
{
    cl_device_id devices[64] = { NULL };

    gscl_next.clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof(devices), devices, NULL);
    return devices[0] ? gscl_device_of(devices[0]) : NULL;
}

struct block {
    const struct gscl_device *device;
    const void *address;
    int64_t bytes;
    const char *sort;
};

/* `call` is NULL for a free. */
static void log_block(struct block block, const struct gscl_call *call)
{
    struct gsc_thread *thread = block.device ? gsc_enter() : NULL;
    struct gsc_label label = { GS_REC_KIND_ALLOC, call ? 0 : GS_REC_FREE,
                               .name = call ? "alloc" : "free", .variant = block.sort };
    struct gs_rec_fields fields;
    int64_t now = gsc_now();

    if (!thread)
        return;
    fields.present = 0;
    gs_rec_set(&fields, GS_REC_DEVICE_ID, block.device->ordinal);
    gs_rec_set(&fields, GS_REC_ADDRESS, (int64_t)(uintptr_t)block.address);
    gs_rec_set(&fields, GS_REC_BYTES, block.bytes);
    if (call) {
        gs_rec_set(&fields, GS_REC_CORRELATION, call->correlation);
        gs_rec_set(&fields, GS_REC_STACK_ID, call->stack);
    }
    gsc_event(thread, gsc_label(thread, &label), call ? call->start : now, call ? call->end : now,
              &fields);
    gsc_leave(thread);
}

static void on_destruction(cl_mem buffer, void *device)
{
    if (gsc_capturing())
        log_block((struct block){ device, buffer, GS_REC_NONE, "buffer" }, NULL);
}

/* An image that views a buffer has no memory of its own. */
static cl_mem end_creation(struct gscl_call *call, cl_context context, cl_mem buffer)
{
    cl_mem viewed = NULL;
    size_t size = 0;

    gscl_end(call);
    if (!buffer || !call->is_recorded)
        return buffer;
    gscl_next.clGetMemObjectInfo(buffer, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(viewed), &viewed,
                                 NULL);
    gscl_next.clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof(size), &size, NULL);

    struct gscl_device *device = viewed ? NULL : device_of(context);

    if (device && gscl_next.clSetMemObjectDestructorCallback(buffer, on_destruction, device) == 0)
        log_block((struct block){ device, buffer, size ? (int64_t)size : GS_REC_NONE, "buffer" },
                  call);
    return buffer;
}

#define SPREAD(...) __VA_ARGS__
#define CREATION(name, parameters, arguments)                                                    \
    static cl_mem hook_##name(cl_context context, SPREAD parameters, void *host, cl_int *result) \
    {                                                                                            \
        GSCL_BEGIN(call, name, GSCL_WITH_STACK);                                                 \
        return end_creation(&call, context,                                                      \
                            gscl_next.name(context, SPREAD arguments, host, result));            \
    }

/* clang-format off */
#define FORMAT cl_mem_flags flags, const cl_image_format *format
#define CREATIONS(X) \
    X(clCreateBuffer, (cl_mem_flags flags, size_t size), (flags, size)) \
    X(clCreateBufferWithProperties, \
      (const cl_mem_properties *properties, cl_mem_flags flags, size_t size), \
      (properties, flags, size)) \
    X(clCreateImage, (FORMAT, const cl_image_desc *shape), (flags, format, shape)) \
    X(clCreateImageWithProperties, \
      (const cl_mem_properties *properties, FORMAT, const cl_image_desc *shape), \
      (properties, flags, format, shape)) \
    X(clCreateImage2D, (FORMAT, size_t width, size_t height, size_t row), \
      (flags, format, width, height, row)) \
    X(clCreateImage3D, \
      (FORMAT, size_t width, size_t height, size_t depth, size_t row, size_t slice), \
      (flags, format, width, height, depth, row, slice))
/* clang-format on */

CREATIONS(CREATION)

static void *allocate_shared(cl_context context, cl_svm_mem_flags flags, size_t size,
                             cl_uint alignment)
{
    GSCL_BEGIN(call, clSVMAlloc, GSCL_WITH_STACK);

    void *shared = gscl_next.clSVMAlloc(context, flags, size, alignment);

    gscl_end(&call);
    if (shared && call.is_recorded)
        log_block((struct block){ device_of(context), shared, (int64_t)size, "SVM" }, &call);
    return shared;
}

static void log_shared_free(cl_context context, const void *shared)
{
    if (context && shared && gsc_capturing())
        log_block((struct block){ device_of(context), shared, GS_REC_NONE, "SVM" }, NULL);
}

static void free_shared(cl_context context, void *shared)
{
    GSCL_BEGIN(call, clSVMFree, GSCL_WITH_STACK);
    log_shared_free(context, shared);
    gscl_next.clSVMFree(context, shared);
    gscl_end(&call);
}

/* A function of the program's own frees them with clSVMFree. */
static cl_int enqueue_free(cl_command_queue queue, cl_uint count, void *shared[],
                           void (*release)(cl_command_queue, cl_uint, void *[], void *), void *user,
                           GSCL_EVENT_PARAMETERS)
{
    GSCL_BEGIN(call, clEnqueueSVMFree, 0);

    cl_int result =
        gscl_next.clEnqueueSVMFree(queue, count, shared, release, user, wait_count, waits, event);
    cl_context context = NULL;

    gscl_end(&call);
    if (result == CL_SUCCESS && !release)
        gscl_next.clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(context), &context, NULL);
    for (cl_uint i = 0; context && i < count; i++)
        log_shared_free(context, shared[i]);
    return result;
}

void gscl_hook_memory(cl_icd_dispatch *table)
{
#define HOOK(name, ...) table->name = hook_##name;
    CREATIONS(HOOK)
    table->clSVMAlloc = allocate_shared;
    table->clSVMFree = free_shared;
    table->clEnqueueSVMFree = enqueue_free;
}
