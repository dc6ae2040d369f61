/* Devices and queues. Every queue is made with profiling on, which the program does not get to see.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "opencl/layer.h"

enum {
    BUCKETS = 127,
    /* Of cl_khr_device_uuid, cl_khr_pci_bus_info and the vendors' attribute queries. */
    DEVICE_UUID = 0x106A,
    DEVICE_PCI_ADDRESS = 0x410F,
    NVIDIA_WARP_SIZE = 0x4003,
    AMD_WAVEFRONT_WIDTH = 0x4043,
};

static struct gscl_device *devices;
static struct gscl_queue *queues[BUCKETS];
static int64_t stream_count;

static bool ask(cl_device_id device, cl_device_info name, void *out, size_t size)
{
    return gscl_next.clGetDeviceInfo(device, name, size, out, NULL) == CL_SUCCESS;
}

static int64_t ask_number(cl_device_id device, cl_device_info name, int64_t unit)
{
    cl_uint number = 0;

    return ask(device, name, &number, sizeof(number)) && number ? number * unit : GS_REC_NONE;
}

static int64_t ask_size(cl_device_id device, cl_device_info name)
{
    cl_ulong size = 0;

    return ask(device, name, &size, sizeof(size)) && size ? (int64_t)size : GS_REC_NONE;
}

/* Some drivers complain aloud of a query that belongs to an extension which they lack. */
static void describe(const struct gscl_device *device)
{
    cl_device_id handle = device->handle;
    char name[256] = "", extensions[8192] = "", uuid[40] = "", pci[32] = "";
    uint8_t bytes[16];
    cl_uint bus[4];

    ask(handle, CL_DEVICE_NAME, name, sizeof(name) - 1);
    ask(handle, CL_DEVICE_EXTENSIONS, extensions, sizeof(extensions) - 1);
    if (strstr(extensions, "cl_khr_device_uuid") &&
        ask(handle, DEVICE_UUID, bytes, sizeof(bytes))) {
        for (size_t i = 0; i < sizeof(bytes); i++)
            sprintf(uuid + strlen(uuid), i >= 4 && i <= 10 && i % 2 == 0 ? "-%02x" : "%02x",
                    bytes[i]);
    }
    if (strstr(extensions, "cl_khr_pci_bus_info") &&
        ask(handle, DEVICE_PCI_ADDRESS, bus, sizeof(bus)))
        snprintf(pci, sizeof(pci), "%04x:%02x:%02x.%x", bus[0], bus[1], bus[2], bus[3] & 7);

    cl_device_info wave = strstr(extensions, "cl_nv_device_attribute_query") ? NVIDIA_WARP_SIZE
                          : strstr(extensions, "cl_amd_device_attribute_query")
                              ? AMD_WAVEFRONT_WIDTH
                              : 0;
    struct gs_rec_device record = {
        { GS_REC_DEVICE },
        device->ordinal,
        ask_number(handle, CL_DEVICE_MAX_COMPUTE_UNITS, 1),
        wave ? ask_number(handle, wave, 1) : GS_REC_NONE,
        GS_REC_NONE,
        GS_REC_NONE,
        ask_size(handle, CL_DEVICE_GLOBAL_MEM_SIZE),
        ask_number(handle, CL_DEVICE_MAX_CLOCK_FREQUENCY, 1000000),
    };
    struct gsc_thread *thread = gsc_enter();

    if (thread) {
        gsc_define(thread, &record.head, sizeof(record), (const char *[]){ name, NULL, uuid, pci },
                   4);
        gsc_leave(thread);
    }
}

struct gscl_device *gscl_device_of(cl_device_id handle)
{
    struct gscl_device **link = &devices, *added = NULL;
    int64_t ordinal = 0;

    pthread_mutex_lock(&gscl_lock);
    for (; *link && (*link)->handle != handle; link = &(*link)->next)
        ordinal++;
    if (!*link && (*link = added = calloc(1, sizeof(*added))))
        *added = (struct gscl_device){ NULL, handle, ordinal };

    struct gscl_device *device = *link;

    pthread_mutex_unlock(&gscl_lock);
    if (added)
        describe(added);
    return device;
}

static struct gscl_queue **link_to(cl_command_queue handle)
{
    struct gscl_queue **link = &queues[(uintptr_t)handle % BUCKETS];

    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

struct gscl_queue *gscl_find_queue(cl_command_queue handle)
{
    return *link_to(handle);
}

struct gscl_queue *gscl_queue_of(cl_command_queue handle)
{
    pthread_mutex_lock(&gscl_lock);

    struct gscl_queue *queue = *link_to(handle);

    pthread_mutex_unlock(&gscl_lock);
    return queue;
}

/* A handle that comes again is a new queue's. The old one's commands all ended before it did. */
static struct gscl_queue *add_queue(cl_command_queue handle, cl_device_id device_handle,
                                    cl_command_queue_properties asked)
{
    struct gscl_device *device = handle ? gscl_device_of(device_handle) : NULL;

    if (!device)
        return NULL;
    gscl_collect();
    gscl_collect_at_exit();
    pthread_mutex_lock(&gscl_lock);

    struct gscl_queue **link = link_to(handle);
    struct gscl_queue *queue = *link ? *link : (*link = calloc(1, sizeof(*queue)));

    if (queue) {
        queue->handle = handle;
        queue->device = device;
        queue->stream = ++stream_count;
        queue->is_out_of_order = asked & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        queue->hides_profiling = !(asked & CL_QUEUE_PROFILING_ENABLE);
        queue->property_count = 0;
    }
    pthread_mutex_unlock(&gscl_lock);
    return queue;
}

static cl_command_queue create(cl_context context, cl_device_id device,
                               cl_command_queue_properties asked, cl_int *result)
{
    GSCL_BEGIN(call, clCreateCommandQueue, 0);

    cl_command_queue queue =
        gscl_next.clCreateCommandQueue(context, device, asked | CL_QUEUE_PROFILING_ENABLE, result);

    if (!queue)
        queue = gscl_next.clCreateCommandQueue(context, device, asked, result);
    gscl_end(&call);
    add_queue(queue, device, asked);
    return queue;
}

static cl_command_queue create_with_properties(cl_context context, cl_device_id device,
                                               const cl_queue_properties *given, cl_int *result)
{
    cl_queue_properties changed[GSCL_MOST_PROPERTIES + 2] = { CL_QUEUE_PROPERTIES }, asked = 0;
    size_t count = 0, used = 2;
    cl_command_queue handle = NULL;

    for (; given && given[count] && count + 2 < GSCL_MOST_PROPERTIES; count += 2) {
        if (given[count] == CL_QUEUE_PROPERTIES) {
            asked = given[count + 1];
        } else {
            changed[used++] = given[count];
            changed[used++] = given[count + 1];
        }
    }
    changed[1] = asked | CL_QUEUE_PROFILING_ENABLE;

    GSCL_BEGIN(call, clCreateCommandQueueWithProperties, 0);

    if ((!given || !given[count]) && !(asked & (CL_QUEUE_ON_DEVICE | CL_QUEUE_PROFILING_ENABLE)))
        handle = gscl_next.clCreateCommandQueueWithProperties(context, device, changed, result);

    bool is_changed = handle;

    if (!is_changed)
        handle = gscl_next.clCreateCommandQueueWithProperties(context, device, given, result);
    gscl_end(&call);

    struct gscl_queue *queue = add_queue(handle, device, asked);

    if (queue && (queue->hides_profiling = is_changed) && given) {
        queue->property_count = count + 1;
        memcpy(queue->properties, given, queue->property_count * sizeof(*given));
    }
    return handle;
}

static cl_int give_properties(const struct gscl_queue *queue, size_t size, void *out,
                              size_t *needed)
{
    size_t bytes = queue->property_count * sizeof(*queue->properties);

    if (out && size < bytes)
        return CL_INVALID_VALUE;
    if (out)
        memcpy(out, queue->properties, bytes);
    if (needed)
        *needed = bytes;
    return CL_SUCCESS;
}

static cl_int get_info(cl_command_queue handle, cl_command_queue_info name, size_t size, void *out,
                       size_t *needed)
{
    const struct gscl_queue *queue = gscl_queue_of(handle);
    bool hides = queue && queue->hides_profiling;

    if (hides && name == CL_QUEUE_PROPERTIES_ARRAY) {
        cl_int result = gscl_next.clGetCommandQueueInfo(handle, name, 0, NULL, &(size_t){ 0 });

        return result == CL_SUCCESS ? give_properties(queue, size, out, needed) : result;
    }

    cl_int result = gscl_next.clGetCommandQueueInfo(handle, name, size, out, needed);

    if (hides && name == CL_QUEUE_PROPERTIES && out && result == CL_SUCCESS)
        *(cl_command_queue_properties *)out &=
            ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
    return result;
}

static cl_int get_profile(cl_event event, cl_profiling_info name, size_t size, void *out,
                          size_t *needed)
{
    const struct gscl_queue *queue = gscl_queue_of_event(event);

    return queue && queue->hides_profiling
               ? CL_PROFILING_INFO_NOT_AVAILABLE
               : gscl_next.clGetEventProfilingInfo(event, name, size, out, needed);
}

struct gscl_queue *gscl_queue_of_event(cl_event event)
{
    cl_command_queue handle = NULL;

    if (event)
        gscl_next.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(handle), &handle, NULL);
    return handle ? gscl_queue_of(handle) : NULL;
}

void gscl_hook_queues(cl_icd_dispatch *table)
{
    table->clCreateCommandQueue = create;
    table->clCreateCommandQueueWithProperties = create_with_properties;
    table->clGetCommandQueueInfo = get_info;
    table->clGetEventProfilingInfo = get_profile;
}
