/* Times calls, and hooks the waits and the other calls that can take long. Queries, retains and
 * clSetKernelArg take less time than logging them would. */
#include "opencl/layer.h"

static uint32_t track;

static uint32_t label_of(struct gsc_thread *thread, struct gscl_function *function)
{
    uint32_t label = atomic_load_explicit(&function->label, memory_order_relaxed);

    if (!label)
        function->label = label =
            gsc_label(thread, &(struct gsc_label){ GS_REC_KIND_CALL, .name = function->name,
                                                   .variant = "opencl" });
    return label;
}

struct gscl_call gscl_begin(struct gscl_function *function, unsigned traits)
{
    struct gscl_call call = { function, gsc_capturing(), .stack = GS_REC_NONE };
    struct gsc_thread *thread = call.is_recorded ? gsc_enter() : NULL;

    call.is_recorded = thread;
    if (!thread)
        return call;
    call.correlation = gsc_new_correlation();
    if (traits & GSCL_WITH_STACK)
        call.stack = gsc_stack(thread);
    call.is_open = traits & GSCL_MAY_BLOCK;
    if (call.is_open)
        gsc_begin(thread, track, label_of(thread, function));
    call.start = gsc_now();
    gsc_leave(thread);
    return call;
}

void gscl_end(struct gscl_call *call)
{
    struct gsc_thread *thread = call->is_recorded ? gsc_enter() : NULL;
    struct gs_rec_fields fields;

    if (!thread)
        return;
    call->end = gsc_now();
    fields.present = 0;
    gs_rec_set(&fields, GS_REC_CORRELATION, call->correlation);
    if (call->stack != GS_REC_NONE)
        gs_rec_set(&fields, GS_REC_STACK_ID, call->stack);
    if (call->is_open)
        gsc_end(thread, track, &fields);
    else
        gsc_event(thread, label_of(thread, call->function), call->start, call->end, &fields);
    gsc_leave(thread);
}

static void log_sync(const struct gscl_call *call, const struct gscl_queue *queue)
{
    struct gsc_thread *thread = queue && call->is_recorded ? gsc_enter() : NULL;
    struct gsc_label label = { GS_REC_KIND_SYNC, .name = call->function->name };
    struct gs_rec_fields fields;

    if (!thread)
        return;
    fields.present = 0;
    gs_rec_set(&fields, GS_REC_DEVICE_ID, queue->device->ordinal);
    gs_rec_set(&fields, GS_REC_STREAM, queue->stream);
    gs_rec_set(&fields, GS_REC_CORRELATION, call->correlation);
    gsc_event(thread, gsc_label(thread, &label), call->start, call->end, &fields);
    gsc_leave(thread);
}

static cl_int finish(cl_command_queue queue)
{
    GSCL_BEGIN(call, clFinish, GSCL_WITH_STACK | GSCL_MAY_BLOCK);

    cl_int result = gscl_next.clFinish(queue);

    gscl_end(&call);
    log_sync(&call, gscl_queue_of(queue));
    gscl_collect();
    return result;
}

static cl_int wait_for_events(cl_uint count, const cl_event *events)
{
    GSCL_BEGIN(call, clWaitForEvents, GSCL_WITH_STACK | GSCL_MAY_BLOCK);

    cl_int result = gscl_next.clWaitForEvents(count, events);

    gscl_end(&call);
    if (result == CL_SUCCESS)
        log_sync(&call, gscl_queue_of_event(events[count - 1]));
    gscl_collect();
    return result;
}

/* Some programs wait by asking. */
static cl_int get_event_info(cl_event event, cl_event_info name, size_t size, void *out,
                             size_t *needed)
{
    cl_int result = gscl_next.clGetEventInfo(event, name, size, out, needed);

    if (result == CL_SUCCESS && name == CL_EVENT_COMMAND_EXECUTION_STATUS && out &&
        *(const cl_int *)out == CL_COMPLETE)
        gscl_collect();
    return result;
}

#define CALL(name, type, traits, parameters, arguments) \
    static type hook_##name parameters                  \
    {                                                   \
        GSCL_BEGIN(call, name, traits);                 \
                                                        \
        type outcome = gscl_next.name arguments;        \
                                                        \
        gscl_end(&call);                                \
        return outcome;                                 \
    }

typedef void (*context_callback)(const char *, const void *, size_t, void *);
typedef void (*build_callback)(cl_program, void *);

/* clang-format off */
#define SLOW (GSCL_WITH_STACK | GSCL_MAY_BLOCK)
#define DEVICES cl_uint device_count, const cl_device_id *devices
#define CALLS(X) \
    X(clCreateContext, cl_context, SLOW, \
      (const cl_context_properties *properties, DEVICES, context_callback notify, void *user, \
       cl_int *result), \
      (properties, device_count, devices, notify, user, result)) \
    X(clCreateContextFromType, cl_context, SLOW, \
      (const cl_context_properties *properties, cl_device_type type, context_callback notify, \
       void *user, cl_int *result), \
      (properties, type, notify, user, result)) \
    X(clGetDeviceIDs, cl_int, 0, \
      (cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *devices, \
       cl_uint *count), \
      (platform, type, room, devices, count)) \
    X(clCreateProgramWithBinary, cl_program, SLOW, \
      (cl_context context, DEVICES, const size_t *sizes, const unsigned char **binaries, \
       cl_int *statuses, cl_int *result), \
      (context, device_count, devices, sizes, binaries, statuses, result)) \
    X(clBuildProgram, cl_int, SLOW, \
      (cl_program program, DEVICES, const char *options, build_callback notify, void *user), \
      (program, device_count, devices, options, notify, user)) \
    X(clCompileProgram, cl_int, SLOW, \
      (cl_program program, DEVICES, const char *options, cl_uint header_count, \
       const cl_program *headers, const char **names, build_callback notify, void *user), \
      (program, device_count, devices, options, header_count, headers, names, notify, user)) \
    X(clLinkProgram, cl_program, SLOW, \
      (cl_context context, DEVICES, const char *options, cl_uint count, const cl_program *parts, \
       build_callback notify, void *user, cl_int *result), \
      (context, device_count, devices, options, count, parts, notify, user, result)) \
    X(clCreateKernel, cl_kernel, 0, (cl_program program, const char *name, cl_int *result), \
      (program, name, result)) \
    X(clReleaseMemObject, cl_int, 0, (cl_mem buffer), (buffer)) \
    X(clFlush, cl_int, 0, (cl_command_queue queue), (queue)) \
    X(clEnqueueMarkerWithWaitList, cl_int, 0, (cl_command_queue queue, GSCL_EVENT_PARAMETERS), \
      (queue, wait_count, waits, event)) \
    X(clEnqueueBarrierWithWaitList, cl_int, 0, (cl_command_queue queue, GSCL_EVENT_PARAMETERS), \
      (queue, wait_count, waits, event))
/* clang-format on */

CALLS(CALL)

/* Our events keep their queue, context and buffers alive, so those that can go first. */
static cl_int release_queue(cl_command_queue queue)
{
    gscl_collect();
    return gscl_next.clReleaseCommandQueue(queue);
}

static cl_int release_context(cl_context context)
{
    gscl_collect();
    return gscl_next.clReleaseContext(context);
}

void gscl_hook_calls(cl_icd_dispatch *table)
{
    track = gsc_new_id();
#define HOOK(name, ...) table->name = hook_##name;
    CALLS(HOOK)
    table->clFinish = finish;
    table->clWaitForEvents = wait_for_events;
    table->clGetEventInfo = get_event_info;
    table->clReleaseCommandQueue = release_queue;
    table->clReleaseContext = release_context;
}
