/* The variables and the command with which the program is started. */
#include <ctype.h>
#include <limits.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "record/recorder.h"

#define PRELOAD "LD_PRELOAD"

const char *gs_capture_library(const char *name, struct gs_arena *arena)
{
    static const char *const places[] = { "capture", "../lib/gpuscope" }; /* built, installed */
    char self[PATH_MAX];
    ssize_t size = readlink("/proc/self/exe", self, sizeof(self) - 1);

    self[gs_max(size, 0)] = '\0';
    for (size_t i = 0; size > 0 && i < GS_COUNT(places); i++) {
        const char *path = gs_arena_printf(arena, "%.*s%s/libgpuscope-%s.so",
                                           (int)(gs_base_name(self) - self), self, places[i], name);

        if (path && access(path, R_OK) == 0)
            return path;
    }
    return NULL;
}

void gs_recorder_set(struct gs_recorder *recorder, const char *name, const char *value)
{
    const char *setting = gs_arena_printf(recorder->arena, "%s=%s", name, value);

    if (setting)
        gs_recorder_push(recorder, &recorder->settings, setting);
}

void gs_recorder_set_variable(struct gs_recorder *recorder, const char *name, const char *value)
{
    gs_recorder_set(recorder, name, value); /* its capitals mark it as a variable */
}

bool gs_recorder_preload(struct gs_recorder *recorder, const char *name)
{
    const char *path = gs_capture_library(name, recorder->arena);

    if (path)
        gs_buffer_printf(&recorder->preloads, "%s%s", recorder->preloads.size ? ":" : "", path);
    return path;
}

bool gs_recorder_inject(struct gs_recorder *recorder, const char *variable, const char *name)
{
    const char *path = gs_capture_library(name, recorder->arena);

    if (path)
        gs_recorder_set_variable(recorder, variable, path);
    return path;
}

void gs_recorder_wrap(struct gs_recorder *recorder, const char *const *words, size_t count)
{
    gs_words_list *command = &recorder->command;

    if (!gs_vector_reserve(command, command->count + count)) {
        recorder->arena->failed = true;
        return;
    }
    memmove(command->items + count, command->items, command->count * sizeof(*words));
    memcpy(command->items, words, count * sizeof(*words));
    command->count += count;
    recorder->is_wrapped = true;
}

int gs_plan_environment(struct gs_recorder *recorder, struct gs_error *err)
{
    const char *preloads = gs_buffer_text(&recorder->preloads);
    const char *core = gs_capture_library("core", recorder->arena);

    if (!core) {
        gs_error_set(err, 0, "record.library-missing", "libgpuscope-core.so was not found");
        return gs_hint(err,
                       "It belongs in capture/ beside gpuscope, or in ../lib/gpuscope/ from it.");
    }
    if (strpbrk(core, ": ")) {
        gs_error_set(err, 0, "record.library-missing",
                     "%s cannot be preloaded, since its path has a space or a colon", core);
        return gs_hint(err, "Move gpuscope to a folder whose path has neither.");
    }
    gs_recorder_set_variable(
        recorder, PRELOAD,
        gs_arena_printf(recorder->arena, "%s%s%s", core, *preloads ? ":" : "", preloads));
    /* AddressSanitizer otherwise refuses to start after a preloaded library. */
    if (!gs_slice_contains(gs_slice_of(getenv("ASAN_OPTIONS")), "verify_asan_link_order"))
        gs_recorder_set_variable(recorder, "ASAN_OPTIONS", "verify_asan_link_order=0");
    return recorder->arena->failed || recorder->preloads.failed ? gs_fail_memory(err) : 0;
}

static void merge_variable(struct gs_arena *arena, char **variables, const char *setting)
{
    size_t size = strcspn(setting, "=") + 1;
    bool is_list = gs_starts_with(setting, PRELOAD "=") || gs_starts_with(setting, "ASAN_OPTIONS=");

    while (*variables && strncmp(*variables, setting, size) != 0)
        variables++;
    *variables = is_list && *variables && (*variables)[size]
                     ? gs_arena_printf(arena, "%s:%s", *variables, setting + size)
                     : gs_arena_text(arena, setting);
}

char **gs_program_environment(struct gs_recorder *recorder)
{
    size_t count = 0;

    while (environ[count])
        count++;

    char **variables = gs_arena_new(recorder->arena, char *, count + recorder->settings.count + 1);

    if (!variables)
        return NULL;
    memcpy(variables, environ, count * sizeof(*variables));
    for (size_t i = 0; i < recorder->settings.count; i++) {
        if (isupper((unsigned char)*recorder->settings.items[i]))
            merge_variable(recorder->arena, variables, recorder->settings.items[i]);
    }
    return recorder->arena->failed ? NULL : variables;
}
