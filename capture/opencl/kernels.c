/* Launches of kernels. */
#include <stdlib.h>

#include "opencl/layer.h"

static char *long_name_of(cl_kernel kernel)
{
    size_t size = 0;

    gscl_next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size);

    char *name = calloc(size + 1, 1);

    if (name)
        gscl_next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, name, NULL);
    return name;
}

/* Without a local size the driver chooses the work groups, and does not tell. */
static void submit(struct gscl_launch *launch, cl_kernel kernel, cl_uint axes, const size_t *global,
                   const size_t *local)
{
    char name[512], *long_name = NULL;
    struct gscl_work work = { GS_REC_KIND_KERNEL, .name = name };

    if (gscl_next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof(name), name, NULL))
        work.name = long_name = long_name_of(kernel);
    for (cl_uint axis = 0; global && local && axis < GSC_COUNT(work.grid); axis++) {
        size_t items = axis < axes ? global[axis] : 1, group = axis < axes ? local[axis] : 1;

        work.block[axis] = (int64_t)group;
        work.grid[axis] = group ? (int64_t)((items + group - 1) / group) : 0;
    }
    gscl_submit(launch, &work);
    free(long_name);
}

static cl_int enqueue_range(cl_command_queue queue, cl_kernel kernel, cl_uint axes,
                            const size_t *offset, const size_t *global, const size_t *local,
                            GSCL_EVENT_PARAMETERS)
{
    GSCL_LAUNCH(launch, clEnqueueNDRangeKernel, queue, event, false);

    cl_int result = gscl_next.clEnqueueNDRangeKernel(queue, kernel, axes, offset, global, local,
                                                     GSCL_EVENTS_OF(launch));

    if (gscl_end_launch(&launch, result))
        submit(&launch, kernel, axes, global, local);
    return result;
}

static cl_int enqueue_task(cl_command_queue queue, cl_kernel kernel, GSCL_EVENT_PARAMETERS)
{
    static const size_t one = 1;

    GSCL_LAUNCH(launch, clEnqueueTask, queue, event, false);

    cl_int result = gscl_next.clEnqueueTask(queue, kernel, GSCL_EVENTS_OF(launch));

    if (gscl_end_launch(&launch, result))
        submit(&launch, kernel, 1, &one, &one);
    return result;
}

static cl_int enqueue_native(cl_command_queue queue, void (*body)(void *), void *data, size_t size,
                             cl_uint buffer_count, const cl_mem *buffers, const void **places,
                             GSCL_EVENT_PARAMETERS)
{
    GSCL_LAUNCH(launch, clEnqueueNativeKernel, queue, event, false);

    cl_int result = gscl_next.clEnqueueNativeKernel(queue, body, data, size, buffer_count, buffers,
                                                    places, GSCL_EVENTS_OF(launch));

    if (gscl_end_launch(&launch, result))
        gscl_submit(&launch, &(struct gscl_work){ GS_REC_KIND_KERNEL, .name = "<native kernel>" });
    return result;
}

void gscl_hook_kernels(cl_icd_dispatch *table)
{
    table->clEnqueueNDRangeKernel = enqueue_range;
    table->clEnqueueTask = enqueue_task;
    table->clEnqueueNativeKernel = enqueue_native;
}
