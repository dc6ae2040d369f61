#include "open/listing.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/tuple_set.h"
#include "open/cache.h"

/* Past these, the folder is most likely not one of traces. */
enum {
    DEEPEST_FOLDER = 8,
    MOST_ENTRIES = 200000,
};

struct lister {
    struct gs_arena *arena;
    gs_listing *listing;
    struct gs_tuple_set seen; /* device and inode */
    size_t name_offset;
};

static int add_path(struct lister *lister, const char *path, size_t depth, struct gs_error *err);

static int is_listed(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && !gs_ends_with(entry->d_name, GS_CACHE_SUFFIX) &&
           !gs_ends_with(entry->d_name, GS_CACHE_SUFFIX "-partial");
}

/* Figures lie beside their traces, or in the folder that VeloQ keeps for each. That folder is a
 * trace only if it has the tables of a report. */
static bool holds_only_figures(const char *path, struct gs_arena *arena)
{
    const char *tables =
        gs_ends_with(path, ".veloq") ? gs_arena_printf(arena, "%s/parquetdir", path) : NULL;

    return gs_ends_with(path, ".svg") || (tables && !gs_is_folder(tables));
}

/* A decoded thread trace has thousands of JSON files, and no timeline. */
static bool is_thread_trace(const char *folder, struct gs_arena *arena)
{
    const char *index = gs_arena_printf(arena, "%s/filenames.json", folder);

    return index && access(index, F_OK) == 0;
}

static int add_content(struct lister *lister, const char *folder, size_t depth,
                       struct gs_error *err)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_listed, versionsort), rc = 0;

    if (count < 0) {
        gs_error_set(err, errno, "input.unreadable", "cannot list %s", folder);
        return gs_hint(err, "Check its permissions, or name the traces one by one.");
    }
    for (int i = 0; i < count; i++) {
        const char *path =
            gs_arena_printf(lister->arena, "%s%s%s", folder, gs_ends_with(folder, "/") ? "" : "/",
                            entries[i]->d_name);

        if (!rc)
            rc = path ? add_path(lister, path, depth + 1, err) : gs_fail_memory(err);
        free(entries[i]);
    }
    free((void *)entries);
    return rc;
}

/* The usual error for a path that is missing, or no file. */
static int refuse_path(const char *path, struct gs_error *err)
{
    uint64_t size;
    int fd;

    if (gs_file_open(path, &fd, &size, err))
        return -1;
    close(fd);
    return gs_fail(err, "input.changed", "%s changed while it was being read", path);
}

/* It fails when it is opened, and is then reported as any other unreadable file. */
static int add_broken_link(struct lister *lister, const char *path, struct gs_error *err)
{
    struct gs_entry entry = { path, path + lister->name_offset };

    return gs_vector_push(lister->listing, entry) ? 0 : gs_fail_memory(err);
}

static int add_path(struct lister *lister, const char *path, size_t depth, struct gs_error *err)
{
    struct stat status;

    if (depth && holds_only_figures(path, lister->arena))
        return 0;
    if (stat(path, &status) != 0)
        return depth ? add_broken_link(lister, path, err) : refuse_path(path, err);
    if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
        return depth ? 0 : refuse_path(path, err);
    if (depth && S_ISDIR(status.st_mode) && is_thread_trace(path, lister->arena))
        return 0;

    struct gs_entry entry = { path, path + (depth ? lister->name_offset : 0),
                              S_ISDIR(status.st_mode), !depth };
    size_t known = lister->seen.count;
    int64_t number =
        gs_tuple_add(&lister->seen, (int64_t[]){ (int64_t)status.st_dev, (int64_t)status.st_ino });

    if (number >= 0 && (size_t)number < known)
        return 0;
    if (number < 0 || !gs_vector_push(lister->listing, entry))
        return gs_fail_memory(err);
    if (depth > DEEPEST_FOLDER || lister->listing->count > MOST_ENTRIES) {
        gs_error_set(err, 0, "input.too-many-files",
                     "stopped looking for traces at %s: there are over %d files, or folders over "
                     "%d deep",
                     path, MOST_ENTRIES, DEEPEST_FOLDER);
        return gs_hint(err, "Pass the folder that holds the traces, or the traces themselves.");
    }
    return entry.is_folder ? add_content(lister, path, depth, err) : 0;
}

static int compare_paths(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

int gs_list_paths(struct gs_paths paths, struct gs_arena *arena, gs_listing *listing,
                  struct gs_error *err)
{
    struct lister lister = { arena, listing, .seen.width = 2 };
    const char **sorted = gs_arena_new(arena, const char *, paths.count);
    int rc = 0;

    if (!sorted)
        return gs_fail_memory(err);
    memcpy((void *)sorted, (const void *)paths.items, paths.count * sizeof(*sorted));
    qsort((void *)sorted, paths.count, sizeof(*sorted), compare_paths);
    if (paths.count == 1)
        lister.name_offset = strlen(sorted[0]) + !gs_ends_with(sorted[0], "/");
    for (size_t i = 0; !rc && i < paths.count; i++) {
        /* A shell's * also matches the caches and figures beside the traces. */
        if (paths.count == 1 ||
            !(gs_ends_with(sorted[i], GS_CACHE_SUFFIX) || holds_only_figures(sorted[i], arena)))
            rc = add_path(&lister, sorted[i], 0, err);
    }
    gs_tuple_set_free(&lister.seen);
    return rc;
}
