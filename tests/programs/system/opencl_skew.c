/* A layer to put under gpuscope's. It stands for a GPU whose clock has another origin, and runs
 * fast by OPENCL_SKEW parts in a million. At the exit it prints how many kernels reached the
 * driver. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cl_icd_dispatch next, table;
static _Atomic long launches;
static long skew;

static cl_int get_time(cl_event event, cl_profiling_info name, size_t size, void *out,
                       size_t *needed)
{
    cl_int result = next.clGetEventProfilingInfo(event, name, size, out, needed);
    cl_long *time = out;

    if (result == CL_SUCCESS && time)
        *time += (cl_long)((double)*time * (double)skew / 1e6) + 777000000000000;
    return result;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t *offset,
                     const size_t *global, const size_t *local, cl_uint wait_count,
                     const cl_event *waits, cl_event *event)
{
    cl_int result = next.clEnqueueNDRangeKernel(queue, kernel, axes, offset, global, local,
                                                wait_count, waits, event);

    launches += result == CL_SUCCESS;
    return result;
}

static void report(void)
{
    printf("launches: %ld\n", launches);
}

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                      size_t *param_value_size_ret)
{
    (void)param_value_size, (void)param_value_size_ret;
    if (param_name != CL_LAYER_API_VERSION)
        return CL_INVALID_VALUE;
    *(cl_layer_api_version *)param_value = CL_LAYER_API_VERSION_100;
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                   cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    const char *setting = getenv("OPENCL_SKEW");
    cl_uint known = sizeof(table) / sizeof(void *);

    skew = setting ? strtol(setting, NULL, 10) : 0;
    *num_entries_ret = num_entries < known ? num_entries : known;
    memcpy(&next, target_dispatch, *num_entries_ret * sizeof(void *));
    table = next;
    table.clGetEventProfilingInfo = get_time;
    table.clEnqueueNDRangeKernel = launch;
    *layer_dispatch_ret = &table;
    return atexit(report);
}
