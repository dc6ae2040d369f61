/* Which sorts of evidence a trace was recorded with. */
#ifndef GS_QUERY_COMMON_CAPABILITIES_H
#define GS_QUERY_COMMON_CAPABILITIES_H

#include "result/shape.h"
#include "trace/trace.h"

struct gs_capabilities {
    int64_t has[GS_CAPABILITY_COUNT];
};

extern const struct gs_shape gs_capabilities_shape;

const struct gs_capabilities *gs_capabilities_of(const struct gs_trace *trace,
                                                 struct gs_arena *arena);
/* Those that it has, as "kernels, memcpy, nvtx". */
const char *gs_capabilities_text(const struct gs_trace *trace, struct gs_arena *arena);

#endif
