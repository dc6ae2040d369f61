#include "record/pictures.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "query/flame/flame.h"

static const struct {
    const char *flag, *format;
} pictures[] = { { "flame", "svg" }, { "folded", "folded" } };

static int check_choice(const struct gs_call *call, const char *flag, const char *choices,
                        struct gs_error *err)
{
    const char *given = gs_call_text(call, flag);

    if (gs_call_has(call, flag) && !gs_call_has(call, "flame") && !gs_call_has(call, "folded"))
        return gs_fail(err, GS_ERROR_USAGE, "--%s needs --flame or --folded", flag);
    if (!given || gs_is_one_of(gs_slice_of(given), choices))
        return 0;
    gs_error_set(err, 0, GS_ERROR_USAGE, "--%s does not take '%s'", flag, given);
    return gs_hint(err, "The choices are: %s.", choices);
}

int gs_check_pictures(const struct gs_recorder *recorder, struct gs_error *err)
{
    for (size_t i = 0; i < GS_COUNT(pictures); i++) {
        const char *path = gs_call_text(recorder->call, pictures[i].flag);
        const char *folder =
            path ? gs_arena_printf(recorder->arena, "%.*s.", (int)(gs_base_name(path) - path), path)
                 : NULL;

        errno = EISDIR;
        if (folder && strcmp(path, "-") != 0 &&
            (!*path || gs_is_folder(path) || access(folder, W_OK) != 0)) {
            gs_error_set(err, errno, "output.unwritable", "cannot write %s", path);
            return gs_hint(err, "Give --%s a file in a folder that you may write to.",
                           pictures[i].flag);
        }
    }
    return check_choice(recorder->call, "weight", GS_FLAME_WEIGHTS, err) ||
                   check_choice(recorder->call, "frames", GS_FLAME_DETAILS, err)
               ? -1
               : 0;
}

/* NULL leaves the choice to `flame`. */
static const char *weight_of(const struct gs_recorder *recorder)
{
    const struct gs_call *call = recorder->call;
    int64_t work = recorder->companion_files;

    for (enum gs_rec_kind kind = GS_REC_KIND_KERNEL; kind <= GS_REC_KIND_GRAPH; kind++)
        work += recorder->event_counts[kind];
    if (gs_call_has(call, "weight"))
        return gs_call_text(call, "weight");
    if (gs_call_has(call, "stalls") || gs_call_has(call, "pc-sampling"))
        return "stall";
    return work && recorder->event_counts[GS_REC_KIND_CPU_SAMPLE] ? "both" : NULL;
}

/* Each rank draws its own: out.svg becomes out.rank-3.svg. */
static const char *own_path(const struct gs_recorder *recorder, const char *path)
{
    const char *dot = strchr(gs_base_name(path), '.');
    int size = (int)(dot ? (size_t)(dot - path) : strlen(path));

    return recorder->rank == GS_NONE ? path
                                     : gs_arena_printf(recorder->arena, "%.*s.%s%s", size, path,
                                                       recorder->name, path + size);
}

/* Other ranks may still be writing their parts. */
static void list_inputs(const struct gs_recorder *recorder, gs_words_list *inputs)
{
    struct gs_arena *arena = recorder->arena;

    if (recorder->rank == GS_NONE) {
        arena->failed |= !gs_vector_push(inputs, recorder->path);
        return;
    }
    for (size_t i = 0; i < recorder->parts.count; i++)
        arena->failed |= !gs_vector_push(inputs, recorder->parts.items[i]->path);
    if (recorder->companion_files)
        arena->failed |= !gs_vector_push(inputs, gs_companion_folder(recorder));
}

static int draw(const struct gs_recorder *recorder, const gs_words_list *inputs, const char *format,
                const char *path, struct gs_error *err)
{
    const char *weight = weight_of(recorder);
    struct gs_setting settings[6] = {
        { "to-format", format },
        { "frames", gs_call_text(recorder->call, "frames") },
        { "title", gs_base_name(recorder->call->operands[0]) },
    };
    struct gs_call call = { &gs_verb_flame, recorder->call->context, inputs->items,
                            inputs->count,  .settings = settings,    .setting_count = 3 };
    struct gs_result result;

    if (weight)
        settings[call.setting_count++] = (struct gs_setting){ "weight", weight };
    if (gs_call_has(recorder->call, "show-all-stalls"))
        settings[call.setting_count++] = (struct gs_setting){ "show-all-stalls", "" };
    if (path)
        settings[call.setting_count++] = (struct gs_setting){ "output", path };

    int rc = gs_verb_run(&call, &result, err);

    if (!rc && result.document.write)
        rc = result.document.write(result.document.object, stdout, err);
    gs_result_free(&result);
    return rc;
}

void gs_draw_pictures(const struct gs_recorder *recorder, struct gs_result *result)
{
    struct gs_arena *arena = recorder->arena;
    gs_words_list inputs = { 0 };
    struct gs_error err;

    list_inputs(recorder, &inputs);
    for (size_t i = 0; i < GS_COUNT(pictures); i++) {
        const char *given = gs_call_text(recorder->call, pictures[i].flag);
        const char *path = given && strcmp(given, "-") != 0 ? own_path(recorder, given) : NULL;

        if (!given || arena->failed)
            continue;
        if (draw(recorder, &inputs, pictures[i].format, path, &err))
            gs_result_warn(result, "warn", "picture-failed",
                           gs_arena_printf(arena, "--%s wrote nothing: %s. %s", pictures[i].flag,
                                           err.message, err.hint));
        else if (path)
            gs_result_warn(result, "info", "picture-written",
                           gs_arena_printf(arena, "Wrote %s.", path));
    }
    gs_vector_free(&inputs);
}
