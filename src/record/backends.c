#include "record/cuda/backends.h"
#include "record/backend.h"
#include "record/cpu/cpu.h"
#include "record/functions/functions.h"
#include "record/rocm/rocm.h"
#include "record/system/system.h"
#include "record/telemetry/telemetry.h"

/* Libraries are preloaded in this order. */
/* clang-format off */
const struct gs_backend *const gs_backends[] = {
    &gs_cpu_backend,
    &gs_python_backend,
    &gs_instrument_backend,
    &gs_cuda_backend,
    &gs_markers_backend,
    &gs_system_backend,
    &gs_rocm_backend,
    &gs_telemetry_backend,
    NULL,
};
/* clang-format on */
