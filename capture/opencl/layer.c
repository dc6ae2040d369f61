/* What the OpenCL loader calls in a library that OPENCL_LAYERS names. */
#include "opencl/layer.h"

#include <string.h>

cl_icd_dispatch gscl_next;
pthread_mutex_t gscl_lock = PTHREAD_MUTEX_INITIALIZER;

static cl_icd_dispatch table;

GSC_EXPORT cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size,
                                 void *param_value, size_t *param_value_size_ret)
{
    static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;

    if (param_name != CL_LAYER_API_VERSION || (param_value && param_value_size < sizeof(version)))
        return CL_INVALID_VALUE;
    if (param_value)
        memcpy(param_value, &version, sizeof(version));
    if (param_value_size_ret)
        *param_value_size_ret = sizeof(version);
    return CL_SUCCESS;
}

/* A process can hold two loaders. The second is refused, and goes on without the layer. */
static bool is_wanted(void)
{
    static atomic_flag is_taken = ATOMIC_FLAG_INIT;
    struct gsc_thread *thread = gsc_enter();

    if (!thread)
        return false;

    bool is_first = !atomic_flag_test_and_set(&is_taken);

    if (!is_first)
        gsc_remark(thread, GS_REC_WARNING, GS_REC_KIND_TEXT, "second-opencl-loader", GS_REC_NONE,
                   "A process started a second OpenCL loader, whose calls are not recorded.");
    gsc_leave(thread);
    return is_first;
}

GSC_EXPORT cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                              cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    size_t known = sizeof(table) / sizeof(void *),
           count = num_entries < known ? num_entries : known;

    if (!target_dispatch || !num_entries_ret || !layer_dispatch_ret || !is_wanted())
        return CL_INVALID_VALUE;
    gsc_load_unwinders();
    memcpy(&gscl_next, target_dispatch, count * sizeof(void *));
    table = gscl_next;
    gscl_hook_queues(&table);
    gscl_hook_kernels(&table);
    gscl_hook_transfers(&table);
    gscl_hook_memory(&table);
    gscl_hook_calls(&table);
    *num_entries_ret = (cl_uint)count;
    *layer_dispatch_ret = &table;
    return CL_SUCCESS;
}
