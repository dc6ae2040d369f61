#include "import/importer.h"

#include <string.h>

#include "import/nsys/nsys.h"

const struct gs_importer *const gs_importers[] = { &gs_nsys_importer, NULL };

const struct gs_importer *gs_importer_named(const char *name)
{
    for (const struct gs_importer *const *importer = gs_importers; name && *importer; importer++) {
        if (strcmp((*importer)->name, name) == 0)
            return *importer;
    }
    return NULL;
}

static const char *describe(const struct gs_source *source)
{
    if (source->is_folder)
        return "a folder without the Parquet tables of an export";
    if (source->database && source->database->missing_bytes)
        return "an SQLite database that is cut off before any table of a trace";
    if (source->database)
        return "an SQLite database, but not an export of a trace";
    if (memcmp(source->head, "PAR1", 4) == 0)
        return "one Parquet table; pass the folder that holds it";
    if (memcmp(source->head, "\x1F\x8B", 2) == 0 ||
        memcmp(source->head, "\x28\xB5\x2F\xFD", 4) == 0)
        return "compressed; decompress it first";
    return "not in a format that gpuscope reads";
}

int gs_importer_for(const struct gs_source *source, const struct gs_importer **importer,
                    struct gs_error *err)
{
    for (const struct gs_importer *const *each = gs_importers; *each; each++) {
        if ((*each)->recognises(source)) {
            *importer = *each;
            return 0;
        }
    }
    gs_error_set(err, 0, "input.unknown-format", "%s is %s", source->path, describe(source));
    return gs_hint(err, "Pass an Nsight Systems report (.nsys-rep), or what `nsys export` makes of "
                        "one with --type sqlite or --type parquetdir.");
}
