/* What capture/cupti leaves for the launcher, besides stored records. */
#ifndef GS_RECORD_CUDA_RAW_H
#define GS_RECORD_CUDA_RAW_H

#include <inttypes.h>

#include "record/event_log.h"

/* Beside the logs: a module's code, by its checksum. */
#define GS_LOG_CUBIN_FILE "cubin-%" PRIx64

/* How far the recording of a process's CUDA work has come. */
struct gs_raw_cuda {
    struct gs_rec_head head;
    enum gs_raw_cuda_state {
        GS_CUDA_LOADED,
        GS_CUDA_TRACING,
        GS_CUDA_FLUSHED
    } state;
};

#endif
