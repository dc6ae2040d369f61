#include "query/hardware/survey.h"

#include <string.h>

static bool are_same(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

static bool differ(const char *a, const char *b)
{
    return a && b && strcmp(a, b) != 0;
}

/* A process that sees only some GPUs numbers them from 0, so ids are the last resort. */
static bool is_same_gpu(const struct gs_listed_gpu *a, const struct gs_listed_gpu *b)
{
    if (differ(a->uuid, b->uuid) || differ(a->bus_location, b->bus_location))
        return false;
    return are_same(a->uuid, b->uuid) || are_same(a->bus_location, b->bus_location) ||
           a->id == b->id;
}

/* Each GPU that was known before stands for at most one of the new list. */
static bool add_gpus(struct gs_host *host, const struct gs_host *more)
{
    size_t known = host->gpus.count;
    bool *is_taken = calloc(known + 1, sizeof(*is_taken)), ok = is_taken != NULL;

    for (size_t i = 0; ok && i < more->gpus.count; i++) {
        const struct gs_listed_gpu *gpu = &more->gpus.items[i];
        size_t twin = 0;

        while (twin < known && (is_taken[twin] || !is_same_gpu(&host->gpus.items[twin], gpu)))
            twin++;
        is_taken[twin] = true;
        ok = twin < known || gs_vector_push(&host->gpus, *gpu);
    }
    free(is_taken);
    return ok;
}

static bool add_nics(struct gs_host *host, const struct gs_host *more)
{
    size_t known = host->nics.count;

    for (size_t i = 0; i < more->nics.count; i++) {
        const struct gs_listed_nic *nic = &more->nics.items[i];
        size_t twin = 0;

        while (twin < known && !are_same(host->nics.items[twin].name, nic->name))
            twin++;
        if (twin == known && !gs_vector_push(&host->nics, *nic))
            return false;
    }
    return true;
}

static struct gs_machine *machine_for(struct gs_host_survey *survey, const struct gs_host *host)
{
    struct gs_machine fresh = { { GS_NONE, GS_NONE, GS_NONE, .core_count = GS_NONE,
                                  .clock_mhz = GS_NONE } };

    for (size_t i = 0; host->texts[GS_HOST_NAME] && i < survey->machines.count; i++) {
        if (are_same(survey->machines.items[i].host.texts[GS_HOST_NAME], host->texts[GS_HOST_NAME]))
            return &survey->machines.items[i];
    }
    return gs_vector_push(&survey->machines, fresh)
               ? &survey->machines.items[survey->machines.count - 1]
               : NULL;
}

/* Of what two files both tell, the first is believed. */
static bool add_host(struct gs_host_survey *survey, const struct gs_host *more, const char *file)
{
    bool tells = more->gpus.count || more->nics.count || more->core_count != GS_NONE;

    for (size_t i = 0; i < GS_HOST_TEXT_COUNT; i++)
        tells |= more->texts[i] != NULL;
    if (!tells)
        return true;

    struct gs_machine *machine = machine_for(survey, more);

    if (!machine)
        return false;

    struct gs_host *host = &machine->host;
    bool is_listed = machine->files.count && machine->files.items[machine->files.count - 1] == file;

    for (size_t i = 0; i < GS_HOST_TEXT_COUNT; i++)
        host->texts[i] = host->texts[i] ? host->texts[i] : more->texts[i];
    host->hw_host_id = gs_or(host->hw_host_id, more->hw_host_id);
    host->vm_id = gs_or(host->vm_id, more->vm_id);
    host->core_count = gs_or(host->core_count, more->core_count);
    host->clock_mhz = gs_or(host->clock_mhz, more->clock_mhz);
    return add_gpus(host, more) && add_nics(host, more) &&
           (!file || is_listed || gs_vector_push(&machine->files, file));
}

static bool is_host_of_file(const struct gs_trace *trace, int64_t host, size_t file)
{
    for (size_t i = 0; !gs_is_one_run(trace) && i < trace->processes.count; i++) {
        const struct gs_process *process = &trace->processes.items[i];

        if (process->host == host &&
            trace->files.items[process->file].entry == trace->files.items[file].entry)
            return true;
    }
    return gs_is_one_run(trace);
}

/* For a format that has no description of its own, such as our exports. */
static bool add_imported_gpus(const struct gs_trace *trace, size_t file,
                              struct gs_description *description)
{
    for (size_t i = 0; i < trace->gpus.count; i++) {
        const struct gs_gpu *known = &trace->gpus.items[i];
        struct gs_listed_gpu gpu = gs_listed_gpu_numbered(known->id);

        if (!is_host_of_file(trace, known->host, file))
            continue;
        gpu.name = gs_trace_string(trace, known->name);
        gpu.architecture = gs_trace_string(trace, known->architecture);
        gpu.total_memory = known->memory_bytes;
        gpu.sm_count = known->compute_units;
        gpu.wave_size = known->wave_size;
        gpu.clock_mhz = known->clock_hz == GS_NONE ? GS_NONE : known->clock_hz / 1000000;

        struct gs_host *host = gs_described_host(description, known->host);

        if (!host || !gs_vector_push(&host->gpus, gpu))
            return false;
    }
    return true;
}

static int survey_file(struct gs_host_survey *survey, size_t file, struct gs_error *err)
{
    const struct gs_trace *trace = survey->query->trace;
    const char *path =
        gs_is_one_run(trace) ? NULL : gs_trace_string(trace, trace->files.items[file].path);
    struct gs_description description = { survey->query->arena };
    int rc = gs_input_visit_file(survey->query->input, file, gs_describe, &description, err);

    if (!rc && !description.hosts.count && !add_imported_gpus(trace, file, &description))
        rc = gs_fail_memory(err);
    for (size_t i = 0; !rc && i < description.hosts.count; i++) {
        if (!add_host(survey, &description.hosts.items[i], path))
            rc = gs_fail_memory(err);
    }
    survey->damaged_files += description.is_damaged;
    survey->has_visible_gpus |= description.lists_visible_gpus;
    gs_description_free(&description);
    return rc;
}

int gs_survey_hosts(struct gs_host_survey *survey, struct gs_error *err)
{
    const struct gs_trace *trace = survey->query->trace;

    for (size_t i = 0; i < gs_max_size(trace->files.count, 1); i++) {
        bool is_new = i == 0 || trace->files.items[i].entry != trace->files.items[i - 1].entry;

        if (is_new && survey_file(survey, i, err))
            return -1;
    }
    return 0;
}

void gs_host_survey_free(struct gs_host_survey *survey)
{
    for (size_t i = 0; i < survey->machines.count; i++) {
        gs_vector_free(&survey->machines.items[i].host.gpus);
        gs_vector_free(&survey->machines.items[i].host.nics);
        free((void *)survey->machines.items[i].files.items);
    }
    gs_vector_free(&survey->machines);
}
