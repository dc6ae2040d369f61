#include <sys/stat.h>

#include "base/text.h"
#include "open/input.h"
#include "output/units.h"
#include "query/timeline_verbs.h"

struct data {
    const char *cache_root;
    int64_t existed, dry_run, removed, files, directories, bytes;
};

#define DATA(member, type, help) GS_FIELD(struct data, member, type, GS_ALWAYS, help)
static const struct gs_field data_fields[] = {
    DATA(cache_root, GS_TEXT, "The cache's folder"),
    DATA(existed, GS_BOOLEAN, "There was one"),
    DATA(dry_run, GS_BOOLEAN, "Nothing was to be removed"),
    DATA(removed, GS_BOOLEAN, "It was removed"),
    DATA(files, GS_QUANTITY, "Files in it"),
    DATA(directories, GS_QUANTITY, "Folders, itself included"),
    DATA(bytes, GS_BYTES, "Size of the files"),
};
static const struct gs_shape data_shape = GS_SHAPE(struct data, data_fields);

static void find_folders(const char *input, struct gs_cache *cache, struct gs_arena *arena)
{
    size_t size = strlen(input);
    struct stat status;

    while (size > 1 && input[size - 1] == '/')
        size--;

    const char *path = gs_arena_copy(arena, input, size);

    if (path && gs_ends_with(path, GS_CACHE_SUFFIX) &&
        !(lstat(path, &status) == 0 && S_ISREG(status.st_mode)))
        *cache = (struct gs_cache){ { path }, 1 };
    else
        gs_cache_locate(cache, input, arena);
}

static void add_view(struct gs_result *result, const struct data *data)
{
    const char *title = "There is no cache to remove.";

    if (data->existed)
        title = gs_arena_printf(&result->arena, "%s the cache in %s (%s)",
                                data->removed ? "Removed" : "Would remove", data->cache_root,
                                gs_human_bytes(data->bytes).text);
    gs_result_add_view(result, (struct gs_view){ GS_VIEW_RECORDS, title, &data_shape });
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    struct data *data = gs_shape_new(&data_shape, 1, &result->arena);
    bool dry_run = gs_call_has(call, "dry-run");
    struct gs_removal removal = { 0 };
    struct gs_cache cache;

    if (!data)
        return gs_fail_memory(err);
    result->trace_kind = gs_format_of(gs_call_input(call));
    if (call->input_count > 1)
        gs_cache_locate_list(&cache, call->inputs, call->input_count, &result->arena);
    else
        find_folders(gs_call_input(call), &cache, &result->arena);

    const char *root = cache.folders[0];

    for (size_t i = 0; i < cache.folder_count; i++) {
        bool had_one = removal.existed;

        if (gs_cache_remove(cache.folders[i], dry_run, &removal, err))
            return -1;
        root = removal.existed && !had_one ? cache.folders[i] : root;
    }
    *data =
        (struct data){ root,          removal.existed, dry_run,      removal.existed && !dry_run,
                       removal.files, removal.folders, removal.bytes };
    result->data = data;
    add_view(result, data);
    if (removal.strangers)
        gs_result_warn(result, "warn", "cache-has-other-files",
                       "The folder stays, because it holds files that gpuscope did not make.");
    return 0;
}

static const struct gs_flag dry_run_flag = { "dry-run", NULL, "Only tell what would be removed" };
static const struct gs_flag *const flags[] = { &dry_run_flag, NULL };

static const struct gs_example examples[] = {
    { "See how large a cache is", "clean trace.sqlite --dry-run" },
    { "Remove it", "clean trace.sqlite" },
    { NULL },
};

const struct gs_verb gs_verb_clean = {
    .name = "clean",
    .command = "clean",
    .summary = "Remove a trace's cache",
    .description = "Removes the cache of a trace, and nothing else. PATH is the trace, even if it "
                   "is gone, or the cache's own folder.",
    .input = "PATH",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS | GS_WRITES,
    .data_shape = &data_shape,
    .run = run,
};
