#include "import/describe/formats.h"
#include "import/recording/catalogue.h"

static const char *text_of(struct gs_description *description, const struct gs_rec_head *record,
                           size_t index)
{
    return describe_text(description, gs_definition_text(record, index));
}

static void read_host(struct gs_description *description, struct gs_host *host,
                      const struct gs_rec_host *record)
{
    static const enum gs_host_text texts[] = { GS_HOST_NAME, GS_HOST_RELEASE,
                                               GS_HOST_CPU_ARCHITECTURE, GS_HOST_CPU_MODEL };

    for (size_t i = 0; i < GS_COUNT(texts); i++)
        host->texts[texts[i]] = text_of(description, &record->head, i);
    host->texts[GS_HOST_SOFTWARE_PLATFORM] = "Linux";
    host->core_count = describe_figure(record->core_count);
}

/* Telemetry and the GPU's runtime each tell some of it. */
static void read_gpu(struct gs_description *description, struct gs_host *host,
                     const struct gs_rec_device *device)
{
    int64_t id = gs_or(device->physical, device->ordinal);
    size_t at = 0;

    while (at < host->gpus.count && host->gpus.items[at].id != id)
        at++;
    if (at == host->gpus.count &&
        describe_push(description, &host->gpus, gs_listed_gpu_numbered(id)))
        return;

    struct gs_listed_gpu *gpu = &host->gpus.items[at];
    const char **texts[] = { &gpu->name, &gpu->architecture, &gpu->uuid, &gpu->bus_location };

    for (size_t i = 0; i < GS_COUNT(texts); i++)
        *texts[i] = *texts[i] ? *texts[i] : text_of(description, &device->head, i);
    gpu->total_memory = gs_or(describe_figure(device->memory_bytes), gpu->total_memory);
    gpu->sm_count = gs_or(describe_figure(device->compute_units), gpu->sm_count);
    gpu->wave_size = gs_or(describe_figure(device->wave_size), gpu->wave_size);
    gpu->clock_mhz = gs_or(describe_figure(device->clock_hz / 1000000), gpu->clock_mhz);
    if (gpu->architecture && gs_starts_with(gpu->architecture, "sm_"))
        description->vendor = GS_VENDOR_NVIDIA;
}

static void read_word(struct gs_description *description, const struct gs_rec_launch_word *word,
                      int64_t pid)
{
    struct gs_launch *launch = describe_launch(description, 0);
    struct gs_slice recorded = gs_definition_text(&word->head, 0);
    const char *text = describe_word(description, recorded.data ? recorded : gs_slice_of(""));

    if (!launch || !text)
        return;
    launch->pid = pid;
    if (word->role == GS_REC_WORKING_DIR)
        launch->working_dir = text;
    else if (word->role == GS_REC_COMMAND)
        launch->command = text;
    else if (word->role == GS_REC_ARGUMENT)
        describe_push(description, &launch->arguments,
                      (struct gs_launch_word){ (int64_t)launch->arguments.count, NULL, text });
    else if (word->role == GS_REC_VARIABLE && strchr(text, '='))
        describe_push(
            description, &launch->variables,
            (struct gs_launch_word){ 0, gs_arena_copy(description->arena, text, strcspn(text, "=")),
                                     strchr(text, '=') + 1 });
}

static void read_definition(struct gs_description *description, struct gs_host *host,
                            const struct gs_rec_catalogue *catalogue,
                            const struct gs_definition *definition)
{
    const struct gs_rec_head *record = definition->record;
    int64_t owner = gs_rec_catalogue_find(catalogue, GS_REC_PROCESS, definition->process);

    if (record->type == GS_REC_HOST)
        read_host(description, host, (const struct gs_rec_host *)record);
    else if (record->type == GS_REC_DEVICE)
        read_gpu(description, host, (const struct gs_rec_device *)record);
    else if (record->type == GS_REC_LAUNCH_WORD && description->wants_launches && owner != GS_NONE)
        read_word(description, (const struct gs_rec_launch_word *)record,
                  ((const struct gs_rec_process *)catalogue->definitions.items[owner].record)->pid);
    else if (record->type == GS_REC_REMARK)
        description->starts_late |= gs_is_one_of(gs_definition_text(record, 0), "partial-capture");
}

int describe_recording(struct gs_description *description, struct gs_source *source,
                       struct gs_error *err)
{
    struct gs_rec_catalogue catalogue;
    struct gs_host *host = gs_described_host(description, 0);
    int rc = gs_rec_catalogue_open(&catalogue, source->path, err);

    for (size_t i = 0; !rc && host && i < catalogue.definitions.count; i++)
        read_definition(description, host, &catalogue, &catalogue.definitions.items[i]);
    description->starts_late |= catalogue.index.head.kept_from != GS_NONE;
    description->is_damaged |= catalogue.index.damaged_count > 0;
    gs_rec_catalogue_close(&catalogue);
    return rc;
}
