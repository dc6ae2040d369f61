/* NVTX and ROCTx ranges, which need no GPU. */
#include "record/cuda/backends.h"

static int prepare(struct gs_recorder *recorder, const struct gs_call *call, void **state,
                   struct gs_error *err)
{
    (void)call, (void)state, (void)err;
    if (gs_recorder_traces(recorder, "markers") && gs_recorder_preload(recorder, "markers") &&
        gs_recorder_inject(recorder, "NVTX_INJECTION64_PATH", "markers"))
        gs_recorder_set(recorder, "markers", "1");
    return 0;
}

static bool examine(gs_checks *checks, struct gs_arena *arena)
{
    struct gs_check ready = { "markers", "ready", "NVTX and ROCTx ranges, with or without a GPU" };
    struct gs_check missing = { "markers", "off", "libgpuscope-markers.so is missing",
                                "Build gpuscope again with `make`." };

    return gs_vector_push(checks, gs_capture_library("markers", arena) ? ready : missing);
}

const struct gs_backend gs_markers_backend = { prepare, .examine = examine };
