#include "import/amd_gpu.h"

#include "codec/json/reader.h"

/* Drivers write 0 for what they do not know. */
static int64_t scaled(int64_t value, int64_t unit)
{
    return value > 0 && value <= INT64_MAX / unit ? value * unit : GS_NONE;
}

static int64_t string_unless_empty(struct gs_builder *builder, struct gs_slice text)
{
    return text.size ? gs_builder_string(builder, text) : GS_NONE;
}

void gs_describe_amd_gpu(struct gs_builder *builder, struct gs_gpu *gpu,
                         struct gs_agent_names names, gs_agent_property_fn *property, void *agent)
{
    gpu->architecture = string_unless_empty(builder, names.architecture);
    gpu->name = gs_or(string_unless_empty(builder, names.product), gpu->architecture);
    gpu->compute_units = scaled(property(agent, "cu_count"), 1);
    gpu->wave_size = scaled(property(agent, "wave_front_size"), 1);
    gpu->waves_per_unit = scaled(property(agent, "max_waves_per_cu"), 1);
    gpu->shared_bytes_per_unit = scaled(property(agent, "lds_size_in_kb"), 1024);
    gpu->memory_bytes = scaled(property(agent, "local_mem_size"), 1);
    gpu->clock_hz = scaled(property(agent, "max_engine_clk_fcompute"), 1000000);
}

static int64_t json_property(void *object, const char *name)
{
    return gs_json_integer(gs_json_find(*(const struct gs_slice *)object, name));
}

static int64_t bytes_of_banks(struct gs_slice agent)
{
    struct gs_json banks = gs_json_of(gs_json_find(agent, "mem_banks"));
    int64_t total = 0;

    for (bool is_list = gs_json_array(&banks); is_list && gs_json_element(&banks);) {
        struct gs_slice bank = gs_json_value(&banks);

        total = gs_add_total(total, scaled(json_property(&bank, "size_in_bytes"), 1));
    }
    return banks.state == GS_JSON_OK ? scaled(total, 1) : GS_NONE;
}

void gs_describe_amd_gpu_json(struct gs_builder *builder, struct gs_gpu *gpu,
                              struct gs_agent_names names, struct gs_slice agent)
{
    gs_describe_amd_gpu(builder, gpu, names, json_property, &agent);
    gpu->memory_bytes = gs_or(bytes_of_banks(agent), gpu->memory_bytes);
}
