/* The facts of an AMD GPU, from the properties of its agent. Every ROCm format names them alike. */
#ifndef GS_IMPORT_AMD_GPU_H
#define GS_IMPORT_AMD_GPU_H

#include "trace/builder.h"

/* `name` is in lower case, such as "cu_count". GS_NONE if the agent has no such number. */
typedef int64_t gs_agent_property_fn(void *agent, const char *name);

struct gs_agent_names {
    struct gs_slice product, architecture;
};

/* Sets all but the host and id. */
void gs_describe_amd_gpu(struct gs_builder *builder, struct gs_gpu *gpu,
                         struct gs_agent_names names, gs_agent_property_fn *property, void *agent);
/* The same, from a JSON object. */
void gs_describe_amd_gpu_json(struct gs_builder *builder, struct gs_gpu *gpu,
                              struct gs_agent_names names, struct gs_slice agent);

#endif
