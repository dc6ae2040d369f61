/* The members beside traceEvents: PyTorch's devices and versions, and legacy rocprof's agents. */
#include <inttypes.h>

#include "import/describe/formats.h"

static const struct {
    const char *key;
    enum gs_host_text text;
    enum gs_vendor vendor;
} members[] = {
    { "host_name", GS_HOST_NAME },
    { "cuda_driver_version", GS_HOST_CUDA_DRIVER, GS_VENDOR_NVIDIA },
    { "cuda_runtime_version", GS_HOST_CUDA_RUNTIME, GS_VENDOR_NVIDIA },
    { "hip_driver_version", GS_HOST_HIP_DRIVER, GS_VENDOR_AMD },
    { "hip_runtime_version", GS_HOST_HIP_RUNTIME, GS_VENDOR_AMD },
};

static int64_t figure_at(struct gs_slice object, const char *key)
{
    return describe_figure(gs_json_integer(gs_json_find(object, key)));
}

static void read_device(struct gs_description *description, struct gs_host *host,
                        struct gs_slice device)
{
    struct gs_listed_gpu gpu = gs_listed_gpu_numbered(gs_json_integer(gs_json_find(device, "id")));

    gpu.name = describe_json_text(description, gs_json_find(device, "name"));
    gpu.total_memory = figure_at(device, "totalGlobalMem");
    gpu.sm_count = figure_at(device, "numSms");
    gpu.wave_size = figure_at(device, "warpSize");
    gpu.compute_major = figure_at(device, "computeMajor");
    gpu.compute_minor = gs_json_integer(gs_json_find(device, "computeMinor"));
    if (gpu.wave_size == 64 || gs_json_find(device, "maxSharedMemoryPerMultiProcessor").data ||
        (gpu.name && gs_starts_with(gpu.name, "AMD")))
        description->vendor = GS_VENDOR_AMD;
    else if (!description->vendor && gpu.compute_major != GS_NONE)
        description->vendor = GS_VENDOR_NVIDIA;
    description->lists_visible_gpus = true;
    describe_push(description, &host->gpus, gpu);
}

static int64_t leading_number(struct gs_slice text)
{
    size_t size = 0;
    int64_t number;

    while (size < text.size && text.data[size] >= '0' && text.data[size] <= '9')
        size++;
    return gs_parse_integer((struct gs_slice){ text.data, size }, &number) ? number : GS_NONE;
}

/* Empty lines of rocminfo add words to later keys, so those are known by what they contain. */
static void read_agent_line(struct gs_description *description, struct describe_agent *agent,
                            struct gs_slice key, struct gs_slice value)
{
    int64_t number = leading_number(gs_json_unquoted(value)), *figures = agent->figures;

    if (gs_slice_is(key, "Name"))
        agent->name = describe_json_text(description, value);
    else if (gs_slice_is(key, "MarketingName"))
        agent->product = describe_json_text(description, value);
    else if (gs_slice_contains(key, "Uuid") && !gs_slice_contains(value, "-XX"))
        agent->uuid = describe_json_text(description, value);
    else if (gs_slice_contains(key, "ComputeUnit"))
        figures[DESCRIBE_AGENT_CORES] = figures[DESCRIBE_AGENT_UNITS] = number;
    else if (gs_slice_contains(key, "MaxClockFreq"))
        figures[DESCRIBE_AGENT_CPU_MHZ] = figures[DESCRIBE_AGENT_GPU_MHZ] = number;
    else if (gs_slice_contains(key, "WavefrontSize"))
        figures[DESCRIBE_AGENT_WAVE_SIZE] = number;
    else if (gs_slice_contains(key, "Pool1.Size") && number > 0 && number < INT64_MAX / 1024)
        figures[DESCRIBE_AGENT_MEMORY] = number * 1024;
    else if (gs_slice_contains(key, "DeviceType"))
        *(gs_slice_is(value, "\"GPU\"") ? &agent->is_gpu : &agent->is_cpu) = true;
}

/* Lines such as "Agent3.ComputeUnit": "120". */
static void read_agents(struct gs_description *description, struct gs_host *host,
                        struct gs_slice lines)
{
    struct describe_agent agent = { 0 };
    struct gs_json json = gs_json_of(lines);
    struct gs_slice key, owner, last = { "", 0 };

    for (bool is_object = gs_json_object(&json); is_object && gs_json_member(&json, &key);) {
        if (!gs_next_item(&key, '.', &owner) || !gs_slice_contains(owner, "Agent"))
            continue;
        if (owner.size != last.size || memcmp(owner.data, last.data, last.size) != 0) {
            describe_agent(description, host, &agent);
            agent = (struct describe_agent){ .ordinal = GS_NONE };
        }
        last = owner;
        description->vendor = GS_VENDOR_AMD;
        read_agent_line(description, &agent, key, gs_json_value(&json));
    }
    describe_agent(description, host, &agent);
}

static void read_member(struct gs_description *description, struct gs_host *host,
                        struct gs_slice key, struct gs_json_document *document)
{
    for (size_t i = 0; i < GS_COUNT(members); i++) {
        if (gs_slice_is(key, members[i].key)) {
            host->texts[members[i].text] =
                describe_json_text(description, gs_json_document_value(document));
            description->vendor = members[i].vendor ? members[i].vendor : description->vendor;
            return;
        }
    }
    if (gs_slice_is(key, "otherData"))
        read_agents(description, host, gs_json_document_value(document));
    else if (gs_slice_is(key, "roctracer_version"))
        description->vendor = GS_VENDOR_AMD;
    else if (gs_slice_is(key, "deviceProperties") && gs_json_document_array(document))
        while (gs_json_document_element(document))
            read_device(description, host, gs_json_document_value(document));
}

static void read_members(struct gs_description *description, struct gs_json_document *document)
{
    if (gs_json_document_peek(document) != '{' || !gs_json_document_object(document))
        return;

    struct gs_host *host = gs_described_host(description, 0);
    struct gs_slice key;

    /* PyTorch writes all this before the events, which then need not be read. */
    while (host && gs_json_document_member(document, &key) &&
           !(host->gpus.count && gs_slice_is(key, "traceEvents")))
        read_member(description, host, key, document);
    /* AMD's version lacks the last digit of a gfx name. */
    for (size_t i = 0; host && description->vendor == GS_VENDOR_NVIDIA && i < host->gpus.count;
         i++) {
        struct gs_listed_gpu *gpu = &host->gpus.items[i];

        if (gpu->compute_major != GS_NONE && gpu->compute_minor != GS_NONE)
            gpu->architecture = gs_arena_printf(description->arena, "sm_%" PRId64 "%" PRId64,
                                                gpu->compute_major, gpu->compute_minor);
    }
}

int describe_chrome(struct gs_description *description, struct gs_source *source,
                    struct gs_error *err)
{
    return describe_document(description, source, read_members, err);
}
