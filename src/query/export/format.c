#include "query/export/format.h"

#include "base/text.h"
#include "query/common/query.h"

static const struct gs_export_format formats[] = {
    { "perfetto", "pftrace,perfetto-trace,perfetto", GS_TIMELINE_FILE, gs_export_perfetto },
    { "chrome", "json", GS_TIMELINE_FILE, gs_export_chrome },
    { "parquet", "parquet", GS_TABLES_FOLDER, gs_export_parquet },
    { "csv", "csv", GS_TABLES_FOLDER, gs_export_csv },
    { "sqlite", "sqlite,sqlite3,db", GS_TABLES_FILE, gs_export_sqlite },
};

/* The last one, or the one before a final ".gz". */
static struct gs_slice extension_of(const char *path)
{
    size_t size = strlen(path) - (gs_ends_with(path, ".gz") ? strlen(".gz") : 0);

    while (size && path[size - 1] == '/')
        size--;

    const char *dot = memrchr(path, '.', size);

    return dot ? (struct gs_slice){ dot + 1, size - (size_t)(dot + 1 - path) } : gs_slice_of("");
}

static int find_format(const struct gs_call *call, const struct gs_export_format **out,
                       struct gs_error *err)
{
    const char *name = gs_call_text(call, "to-format"), *path = gs_call_text(call, "output");
    struct gs_slice word = name ? gs_slice_of(name) : extension_of(path);
    struct gs_suggestion suggestion = { gs_slice_of(name) };

    for (*out = formats; *out < formats + GS_COUNT(formats); ++*out) {
        if (gs_is_one_of(word, (*out)->name) || gs_is_one_of(word, (*out)->extensions))
            return 0;
        if (name)
            gs_suggestion_offer(&suggestion, (*out)->name);
    }
    if (!name) {
        gs_error_set(err, 0, GS_ERROR_USAGE, "the name '%s' does not tell a format", path);
        return gs_hint(err, "Add --to with " GS_EXPORT_FORMAT_NAMES ".");
    }
    gs_error_set(err, 0, GS_ERROR_USAGE, "there is no format called '%s'", name);
    gs_hint_choices(err, suggestion.best, GS_EXPORT_FORMAT_NAMES);
    return -1;
}

/* Refuses a name that promises what the output would not be. */
static int check_name(const char *path, const struct gs_export_format *format, struct gs_error *err)
{
    if (strcmp(path, "-") == 0) {
        gs_error_set(err, 0, GS_ERROR_USAGE, "an export cannot go to standard output");
        return gs_hint(err, "Give -o a path. `gpuscope sql --format csv` prints rows.");
    }
    if (gs_ends_with(path, ".zst") ||
        (gs_ends_with(path, ".gz") && format->layout != GS_TIMELINE_FILE)) {
        gs_error_set(err, 0, GS_ERROR_USAGE, "%s cannot be compressed as the name '%s' says",
                     format->name, path);
        return gs_hint(err, "Drop the last extension. Only perfetto and chrome take .gz.");
    }
    return 0;
}

int gs_choose_export_format(const struct gs_call *call, const struct gs_export_format **out,
                            struct gs_error *err)
{
    return find_format(call, out, err) ? -1 : check_name(gs_call_text(call, "output"), *out, err);
}
