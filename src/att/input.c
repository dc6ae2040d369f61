#include "att/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "att/identity.h"
#include "att/raw/raw.h"
#include "att/ui/ui.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "open/cache.h"
#include "result/verb.h"

enum {
    MOST_LISTED = 8
};

struct opening {
    struct gs_att_input *input;
    struct gs_att_import import;
    const char *home; /* the folder that was given, which the cache belongs to */
    uint64_t folder_identity, identity;
    char part_name[32];
};

static void list_captures(const gs_att_captures *captures, struct gs_buffer *out)
{
    for (size_t i = 0; i < gs_min_size(captures->count, MOST_LISTED); i++) {
        const struct gs_att_capture *capture = &captures->items[i];

        gs_buffer_add_text(out, i ? "; " : "");
        if (capture->dispatch != GS_NONE)
            gs_buffer_printf(out, "dispatch %" PRId64 " ", capture->dispatch);
        if (capture->agent != GS_NONE)
            gs_buffer_printf(out, "of agent %" PRId64 " ", capture->agent);
        gs_buffer_printf(out, "in %s", capture->folder);
    }
    gs_buffer_add_text(out, captures->count > MOST_LISTED ? "; and more, which `info` lists" : "");
}

static int refuse_choice(const struct gs_att_request *request, const gs_att_captures *captures,
                         const char *choices, struct gs_error *err)
{
    if (captures->count)
        gs_error_set(err, 0, "att.several-dispatches", "%s holds %zu thread traces", request->path,
                     captures->count);
    else
        gs_error_set(err, 0, "att.no-such-dispatch", "%s holds no such %s", request->path,
                     request->wants_raw ? "raw trace (.att files)" : "thread trace");
    return gs_hint(err, "Choose with --dispatch and --agent, or pass one's directory. It has: %s.",
                   choices);
}

static int choose(const struct gs_att_request *request, gs_att_captures *captures,
                  struct gs_att_input *input, struct gs_error *err)
{
    struct gs_buffer choices = { 0 };

    if (gs_att_find_captures(request->path, &input->arena, captures, err))
        return -1;
    if (!captures->count) {
        gs_error_set(err, 0, "input.not-a-thread-trace", "%s holds no thread trace", request->path);
        return gs_hint(err, "Pass what `rocprofv3 --att` wrote: a directory with filenames.json or "
                            "with .att files, or its parent.");
    }
    if (!request->wants_raw)
        gs_att_keep_captures(captures, GS_NONE, GS_NONE, false);
    list_captures(captures, &choices);
    gs_att_keep_captures(captures, request->agent, request->dispatch, request->wants_raw);
    if (captures->count > 1) {
        gs_buffer_clear(&choices);
        list_captures(captures, &choices);
    }

    int rc =
        captures->count == 1 ? 0 : refuse_choice(request, captures, gs_buffer_text(&choices), err);

    if (!rc)
        input->capture = captures->items[0];
    gs_buffer_free(&choices);
    return rc;
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return gs_hash_bytes(text ? text : "", text ? strlen(text) : 0, seed + 1);
}

/* The name tells captures apart, and the identity their states. */
static int identify(struct opening *opening, struct gs_error *err)
{
    const struct gs_att_import *import = &opening->import;
    const struct gs_att_capture *capture = import->capture;
    const char *below = capture->folder + strlen(opening->home);
    uint64_t name = hash_text(below + strspn(below, "/"), 0);

    for (size_t i = 0; i < capture->stream_count; i++)
        name = hash_text(capture->streams[i].name, name);
    snprintf(opening->part_name, sizeof(opening->part_name), "att-%016" PRIx64 ".part", name);
    if (gs_att_folder_identity(import->folder, import->context, &opening->folder_identity,
                               &opening->input->size_bytes, err))
        return -1;
    opening->identity =
        hash_text(GS_VERSION, opening->folder_identity + name + GS_ATT_STORE_VERSION);
    opening->identity = hash_text(import->decoding.rules, opening->identity);
    if (capture->stream_count)
        opening->identity += gs_att_borrowed_code_identity(capture);
    if (import->decoding.decoder)
        opening->identity = hash_text(import->decoding.decoder, opening->identity) +
                            gs_att_file_identity(import->decoding.decoder);
    return 0;
}

static bool adopt(const struct opening *opening, int fd, const char *cache_folder)
{
    struct gs_att_input *input = opening->input;
    struct gs_part *part = gs_part_map(fd, opening->identity);

    if (!part || !gs_att_trace_load(&input->trace, part)) {
        gs_part_unmap(part);
        return false;
    }
    input->part = part;
    if (cache_folder)
        input->part_path =
            gs_arena_printf(&input->arena, "%s/%s", cache_folder, opening->part_name);
    return true;
}

static bool find(const struct opening *opening, const char *cache_folder)
{
    int folder = gs_cache_open_folder(cache_folder, false);
    int fd =
        folder < 0 ? -1 : openat(folder, opening->part_name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_found = fd >= 0 && adopt(opening, fd, cache_folder);

    if (fd >= 0)
        close(fd);
    if (folder >= 0)
        close(folder);
    return is_found;
}

static int import(const struct gs_att_import *import, struct gs_error *err)
{
    return import->capture->stream_count ? gs_att_import_raw(import, err)
                                         : gs_att_import_ui(import, err);
}

static int check_unchanged(const struct opening *opening, struct gs_error *err)
{
    uint64_t identity, size;

    if (gs_att_folder_identity(opening->import.folder, opening->import.context, &identity, &size,
                               err))
        return -1;
    if (identity == opening->folder_identity)
        return 0;
    gs_error_set(err, 0, "input.changed", "%s changed while it was being read",
                 opening->import.capture->folder);
    return gs_hint(err, "Wait until whatever writes it has finished, then run the command again.");
}

static int fill(struct opening *opening, struct gs_part_writer *writer, struct gs_error *err)
{
    struct gs_att_builder *builder = gs_att_builder_new(writer, opening->import.context);

    if (!builder)
        return gs_fail_memory(err);
    opening->import.builder = builder;

    bool failed = import(&opening->import, err) || gs_att_builder_finish(builder, err) ||
                  check_unchanged(opening, err) || gs_part_finish(writer, opening->identity, err);

    gs_att_builder_free(builder);
    return failed ? -1 : 0;
}

/* `folder` is -1, and `path` NULL, to build in memory. */
static int build(struct opening *opening, int folder, const char *path, struct gs_error *err)
{
    const char *place = path ? path : "memory";
    struct gs_draft draft;

    if (gs_draft_begin(&draft, folder) != 0)
        return gs_fail_cache_write(err, errno, place);

    struct gs_part_writer *writer = gs_part_writer_new(draft.fd, place);
    int rc = writer ? fill(opening, writer, err) : gs_fail_memory(err);

    gs_part_writer_free(writer);
    if (!rc && gs_draft_publish(&draft, opening->part_name) != 0)
        rc = gs_fail_cache_write(err, errno, place);
    if (!rc && !adopt(opening, draft.fd, path))
        rc = gs_fail_memory(err);
    gs_draft_end(&draft);
    return rc;
}

static int build_in_folder(struct opening *opening, const char *path, struct gs_error *err)
{
    int folder = gs_cache_open_folder(path, true);

    if (folder < 0)
        return gs_fail_cache_write(err, errno, path);
    gs_cache_lock(folder);

    int rc = find(opening, path) ? 0 : build(opening, folder, path, err);

    close(folder);
    return rc;
}

static int find_or_build(struct opening *opening, struct gs_error *err)
{
    struct gs_att_input *input = opening->input;
    struct gs_cache cache;

    gs_cache_locate(&cache, opening->home, &input->arena);
    for (size_t i = 0; i < cache.folder_count; i++) {
        if (find(opening, cache.folders[i]))
            return 0;
    }
    gs_error_set(err, 0, GS_ERROR_CACHE_WRITE, "there is no folder for the cache");
    for (size_t i = 0; i < cache.folder_count; i++) {
        if (build_in_folder(opening, cache.folders[i], err) == 0)
            return 0;
        if (!gs_error_is(err, GS_ERROR_CACHE_WRITE))
            return -1;
    }
    input->uncached = *err;
    return build(opening, -1, NULL, err);
}

static int open_capture(struct gs_att_input *input, const struct gs_att_request *request,
                        const struct gs_context *context, struct gs_error *err)
{
    int folder = open(input->capture.folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct opening opening = { input,
                               { &input->capture, folder, request->decoding, context },
                               gs_is_folder(request->path) ? request->path
                                                           : input->capture.folder };

    if (folder < 0) {
        gs_error_set(err, errno, "input.unreadable", "cannot open %s", input->capture.folder);
        return gs_hint(err, "Check its permissions.");
    }

    int rc = identify(&opening, err) ? -1 : find_or_build(&opening, err);

    close(folder);
    return rc;
}

int gs_att_open(const struct gs_att_request *request, const struct gs_context *context,
                struct gs_att_input **out, struct gs_error *err)
{
    struct gs_att_input *input = calloc(1, sizeof(*input));
    gs_att_captures captures = { 0 };

    if (!input)
        return gs_fail_memory(err);

    bool failed =
        choose(request, &captures, input, err) || open_capture(input, request, context, err);

    gs_vector_free(&captures);
    if (failed) {
        gs_att_close(input);
        return -1;
    }
    *out = input;
    return 0;
}

void gs_att_close(struct gs_att_input *input)
{
    if (!input)
        return;
    gs_part_unmap(input->part);
    gs_arena_free(&input->arena);
    free(input);
}

int gs_att_check(struct gs_att_input *input, struct gs_error *err)
{
    if (!gs_part_is_damaged(input->part))
        return 0;
    if (input->part_path)
        unlink(input->part_path);
    gs_error_set(err, 0, GS_ERROR_TRY_AGAIN, "the cache of %s was damaged, and has been removed",
                 input->capture.folder);
    return gs_hint(err, "Discard any output of this run, and run the command again.");
}
