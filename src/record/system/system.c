#include "record/system/system.h"

#include <stdlib.h>

static const struct source {
    const char *name, *library;
    const char *variable; /* that lists the library; NULL if it is preloaded */
} sources[] = {
    { "opencl", "opencl", "OPENCL_LAYERS" },
    { "omp", "omp", "OMP_TOOL_LIBRARIES" },
    { "locks", "locks" },
    { "alloc", "alloc" },
};

/* One library finds all of these. */
static const char *const runtimes[] = { "mpi", "nccl", "omp" };

static void tell_of_absence(struct gs_recorder *recorder, const char *name, const char *library)
{
    if (gs_recorder_is_asked_for(recorder, name))
        gs_recorder_remark(recorder, GS_REC_WARNING, GS_REC_KIND_TEXT, "source-off", GS_REC_NONE,
                           "--trace %s needs libgpuscope-%s.so, which was not built. See `gpuscope "
                           "doctor`.",
                           name, library);
}

/* The user's own layers and tools stay. A runtime starts only the first tool that is willing. */
static bool list_library(struct gs_recorder *recorder, const struct source *source)
{
    struct gs_arena *arena = gs_recorder_arena(recorder);
    const char *path = gs_capture_library(source->library, arena);
    const char *own = getenv(source->variable);
    const char *list = path && own && *own ? gs_arena_printf(arena, "%s:%s", own, path) : path;

    if (list)
        gs_recorder_set_variable(recorder, source->variable, list);
    return path;
}

static int prepare(struct gs_recorder *recorder, const struct gs_call *call, void **state,
                   struct gs_error *err)
{
    bool has_runtimes = false;

    (void)call;
    for (const struct source *source = sources; source < sources + GS_COUNT(sources); source++) {
        if (gs_recorder_traces(recorder, source->name) &&
            !(source->variable ? list_library(recorder, source)
                               : gs_recorder_preload(recorder, source->library)))
            tell_of_absence(recorder, source->name, source->library);
    }
    for (size_t i = 0; i < GS_COUNT(runtimes); i++) {
        if (!gs_recorder_traces(recorder, runtimes[i]))
            continue;
        gs_recorder_set(recorder, runtimes[i], "1");
        if (!has_runtimes && !(has_runtimes = gs_recorder_preload(recorder, "runtimes")))
            tell_of_absence(recorder, runtimes[i], "runtimes");
    }
    *state = gs_region_namer_new(recorder);
    return *state ? 0 : gs_fail_memory(err);
}

static void take(void *state, const struct gs_recorded_process *process, int64_t thread,
                 const struct gs_rec_head *record)
{
    (void)thread;
    if (record->type == GS_RAW_REGION)
        gs_name_region(state, process, record);
}

static void release(void *state)
{
    gs_region_namer_free(state);
}

const struct gs_backend gs_system_backend = {
    .prepare = prepare,
    .take = take,
    .free = release,
    .examine = gs_examine_system,
};
