#include "open/counter_inputs.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "codec/database.h"
#include "import/importer.h"

#define WORKLOAD_FILES "sysinfo.csv,pmc_perf.csv,pmc_perf.csv.gz,pmc_perf.csv.zst"

enum {
    WORKLOAD_DEPTH = 2 /* as in workloads/NAME/GPU */
};

bool gs_is_analysis_database(const char *path)
{
    struct gs_database *db = NULL;
    struct gs_error ignored;
    bool is_one = gs_is_sqlite_file(path) && gs_database_open_sqlite(path, &db, &ignored) == 0 &&
                  gs_database_has_table(db, "compute_metadata");

    gs_database_close(db);
    return is_one;
}

/* Whether the folder is a workload, or has nothing but workloads in it. */
static bool holds_workloads(const char *path, size_t depth)
{
    DIR *folder = opendir(path);
    bool is_one = false, has_any = false, has_others = depth == WORKLOAD_DEPTH;

    for (const struct dirent *entry; folder && !is_one && (entry = readdir(folder));) {
        char inner[PATH_MAX];

        is_one = gs_is_one_of(gs_slice_of(entry->d_name), WORKLOAD_FILES);
        if (entry->d_name[0] == '.' || has_others)
            continue;
        has_any = true;
        has_others = snprintf(inner, sizeof(inner), "%s/%s", path, entry->d_name) >= PATH_MAX ||
                     !holds_workloads(inner, depth + 1);
    }
    if (folder)
        closedir(folder);
    return is_one || (has_any && !has_others);
}

const char *gs_counter_input_kind(const char *path)
{
    if (gs_is_folder(path) ? holds_workloads(path, 0)
                           : gs_is_one_of(gs_slice_of(gs_base_name(path)), WORKLOAD_FILES))
        return GS_WORKLOAD_KIND;
    return gs_is_analysis_database(path) ? GS_ANALYSIS_DATABASE_KIND : NULL;
}

int gs_refuse_counter_input(const char *path, struct gs_error *err)
{
    const char *kind = gs_counter_input_kind(path);
    struct gs_buffer quoted = { 0 };

    if (!kind)
        return 0;
    gs_shell_quote(&quoted, path);
    gs_error_set(err, 0, GS_ERROR_UNKNOWN_FORMAT, "%s is %s, not a timeline", path,
                 strcmp(kind, GS_WORKLOAD_KIND) == 0 ? "a workload of hardware counters"
                                                     : "an analysis database of kernel metrics");
    gs_error_set_hint(err, "Read it with: gpuscope kernel analyze %s", gs_buffer_text(&quoted));
    gs_buffer_free(&quoted);
    return -1;
}
