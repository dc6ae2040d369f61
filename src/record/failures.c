#include "record/failures.h"

#include <stddef.h>

#define COUNTER_RIGHTS                                            \
    "Run as root or with CAP_SYS_ADMIN, or load the driver with " \
    "NVreg_RestrictProfilingToAdminUsers=0."

const struct gs_known_failure gs_known_failures[] = {
    { "INVALID_SHADER_DATA",
      "The versions of rocprofv3's AQL profile library and trace decoder do not match",
      "Install libhsa-amd-aqlprofile64 and librocprof-trace-decoder from one ROCm release." },
    { "rocprof-trace-decoder library path not found", "rocprofv3 --att needs AMD's trace decoder",
      "Install rocprof-trace-decoder, or name its folder in ROCPROF_ATT_LIBRARY_PATH." },
    { "Data Lost", "The thread trace overflowed its buffer",
      "Trace fewer shader engines, or add --rocprof-arg=--att-buffer-size=0x20000000." },
    { "exceeds the capabilities of the hardware", "The counters of --pmc do not fit one pass",
      "Ask for fewer, or let gpuscope kernel profile plan the passes." },
    { "PC sampling configuration is not supported",
      "This GPU lacks that method or interval of PC sampling",
      "host_trap needs MI200 or later, and stochastic MI300 or later. rocprofv3 -L lists the "
      "intervals." },
    { "/dev/kfd", "This user or container cannot reach the AMD GPU",
      "Join the groups render and video; start a container with --device /dev/kfd --device "
      "/dev/dri." },
    { "ERR_NVGPUCTRPERM", "NVIDIA's driver keeps counters and PC sampling for administrators",
      COUNTER_RIGHTS },
    { "CUPTI_ERROR_INSUFFICIENT_PRIVILEGES",
      "NVIDIA's driver keeps counters and PC sampling for administrators", COUNTER_RIGHTS },
    { "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED", "CUPTI serves one profiler at a time",
      "Turn off the other one, such as torch.profiler, or record with --trace -cuda." },
    { "CUPTI_ERROR_NOT_INITIALIZED", "The CUPTI library does not suit the driver",
      "Put the CUPTI of the program's own CUDA toolkit first in LD_LIBRARY_PATH." },
    { "Driver/library version mismatch",
      "NVIDIA's driver was updated while the old one stayed loaded", "Restart the machine." },
    { "from LD_PRELOAD cannot be preloaded",
      "The program is 32-bit, or cannot reach gpuscope's libraries",
      "That process runs unrecorded. In a container, run gpuscope inside it." },
    { NULL },
};
