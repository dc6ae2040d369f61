/* Completes a recording whose launcher was killed, from the logs that it left behind. */
#include <dirent.h>
#include <limits.h>
#include <unistd.h>

#include "base/text.h"
#include "import/recording/catalogue.h"
#include "import/recording/recording.h"
#include "record/record.h"
#include "record/recorder.h"

static const char *in_folder(const struct gs_recorder *recorder, const char *name)
{
    const char *path = gs_arena_printf(recorder->arena, "%s/%s", recorder->folder, name);

    return path ? path : "";
}

static bool add_part(struct gs_recorder *recorder, const struct gs_part_index *index)
{
    struct gs_part_file *part = gs_arena_new(recorder->arena, struct gs_part_file, 1);

    return part && gs_vector_push(&recorder->parts, part) && gs_part_file_resume(part, index) == 0;
}

/* The launcher's own part vouches for the logs: both have its token. */
static bool resume(struct gs_recorder *recorder)
{
    char *logs = gs_arena_new(recorder->arena, char, PATH_MAX);
    const char *name = gs_arena_printf(recorder->arena, "%s" GS_PART_SUFFIX, recorder->name);
    struct gs_part_index index;
    struct gs_error ignored;

    if (!logs || !name || readlink(gs_note_path(recorder), logs, PATH_MAX - 1) <= 0)
        return false;

    bool is_resumed = gs_part_index_open(&index, in_folder(recorder, name), &ignored) == 0 &&
                      gs_resume_log_folder(recorder, logs, index.head.token);

    gs_part_index_close(&index);
    /* Only now, with the lock, is the part sure to have stopped growing. */
    is_resumed = is_resumed && gs_part_index_open(&index, index.path, &ignored) == 0 &&
                 add_part(recorder, &index);
    recorder->rank = index.head.rank;
    gs_part_index_close(&index);
    return is_resumed;
}

static bool resume_other_parts(struct gs_recorder *recorder)
{
    DIR *folder = opendir(recorder->folder);
    bool has_all = folder;

    for (const struct dirent *entry; has_all && (entry = readdir(folder));) {
        const char *path = in_folder(recorder, entry->d_name);
        struct gs_part_index index;
        struct gs_error ignored;

        if (!gs_ends_with(path, GS_PART_SUFFIX) ||
            strcmp(path, recorder->parts.items[0]->path) == 0)
            continue;
        if (gs_part_index_open(&index, path, &ignored) == 0 &&
            index.head.token == recorder->control->token)
            has_all = add_part(recorder, &index);
        gs_part_index_close(&index);
    }
    if (folder)
        closedir(folder);
    return has_all;
}

/* The back ends need to know again what the processes that still have logs had loaded. */
static void replay(struct gs_recorder *recorder, const struct gs_part_file *part)
{
    struct gs_rec_catalogue catalogue;
    struct gs_error ignored;

    gs_rec_catalogue_open(&catalogue, part->path, &ignored);
    for (size_t i = 0; i < catalogue.definitions.count; i++) {
        const struct gs_definition *definition = &catalogue.definitions.items[i];
        const struct gs_rec_process *description =
            (const struct gs_rec_process *)definition->record;
        struct gs_process_state *process = gs_process_of_id(recorder, definition->process);

        if (process && definition->record->type == GS_REC_PROCESS) {
            process->public.parent_pid = description->parent_pid;
            process->public.start = description->start;
        }
        if (process && definition->record->type == GS_REC_MODULE)
            GS_EACH_BACKEND(recorder, take, &process->public, GS_NONE, definition->record);
    }
    gs_rec_catalogue_close(&catalogue);
}

static void complete(const char *folder, const char *name, const struct gs_context *context)
{
    struct gs_call call = { &gs_verb_record, *context };
    struct gs_arena arena = { 0 };
    struct gs_recorder recorder;
    struct gs_error ignored;

    gs_recorder_init(&recorder, &call, &arena);
    recorder.is_completing = true;
    recorder.folder = recorder.path = folder;
    recorder.name = name;
    if (resume(&recorder) && resume_other_parts(&recorder) &&
        gs_recorder_prepare_backends(&recorder, &ignored) == 0) {
        recorder.first.part = recorder.parts.items[0];
        gs_find_logs(&recorder, true);
        for (size_t i = 0; i < recorder.parts.count; i++)
            replay(&recorder, recorder.parts.items[i]);
        gs_recorder_remark(
            &recorder, GS_REC_WARNING, GS_REC_KIND_TEXT, "recorder-killed", GS_NONE,
            "The recorder was killed, and the recording was completed from its logs. "
            "GPU work and samples that had not reached them yet are missing.");
        gs_recorder_finish(&recorder, GS_NONE);
    }
    gs_recorder_free(&recorder);
    gs_arena_free(&arena);
}

void gs_complete_recording(const char *path, const struct gs_context *context)
{
    DIR *folder = opendir(path);

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (gs_starts_with(entry->d_name, GS_NOTE_PREFIX))
            complete(path, entry->d_name + strlen(GS_NOTE_PREFIX), context);
    }
    if (folder)
        closedir(folder);
}
