/* The formats that can become a trace. */
#ifndef GS_IMPORT_IMPORTER_H
#define GS_IMPORT_IMPORTER_H

#include "import/source.h"
#include "trace/builder.h"

typedef int gs_import_fn(struct gs_source *source, struct gs_builder *builder,
                         const struct gs_context *context, struct gs_error *err);

struct gs_importer {
    const char *name;        /* as the envelope's `trace.kind` */
    const char *description; /* for people */
    unsigned version;        /* raise it whenever the same source would import differently */
    bool (*recognises)(const struct gs_source *source);
    gs_import_fn *import_events;
    /* CPU samples, stacks and the extent of other sampled tables, which few verbs need. */
    gs_import_fn *import_samples;
};

/* Ends with NULL. */
extern const struct gs_importer *const gs_importers[];

/* NULL if there is none of that name. */
const struct gs_importer *gs_importer_named(const char *name);
/* Fails with a message that says what the source seems to be instead. */
int gs_importer_for(const struct gs_source *source, const struct gs_importer **importer,
                    struct gs_error *err);

#endif
