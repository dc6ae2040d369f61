/* Hands the events of gpuscope's own export to the restorer, which knows their arguments. */
#include "import/perfetto/reader.h"
#include "import/tables/restorer.h"

struct job {
    struct gs_restorer *restorer;
    GS_VECTOR(struct gs_restored_argument) arguments;
};

/* False when memory runs out. */
static bool add_argument(struct job *job, struct gs_slice name, struct gs_protobuf_field field)
{
    struct gs_restored_argument argument = { name, { .integer = GS_NONE, .real = NAN } };

    if (field.key == ANNOTATION_TEXT)
        argument.value.text = field.bytes;
    else if (field.key == ANNOTATION_REAL)
        argument.value.real = gs_protobuf_double(field.value);
    else if (field.key == ANNOTATION_INTEGER || field.key == ANNOTATION_BOOLEAN)
        argument.value.integer = (int64_t)field.value;
    else
        return true;
    return gs_vector_push(&job->arguments, argument);
}

static bool list_arguments(struct job *job, const struct perfetto_walk *walk,
                           const struct perfetto_event *event)
{
    struct gs_protobuf_reader reader = gs_protobuf_read(event->bytes);
    struct perfetto_annotation annotation, item;
    bool ok = true;

    job->arguments.count = 0;
    while (ok && perfetto_next_annotation(walk, &reader, EVENT_ANNOTATION, &annotation)) {
        struct gs_slice name = perfetto_annotation_name(walk, &annotation);
        struct gs_protobuf_reader items = gs_protobuf_read(annotation.bytes);

        ok = add_argument(job, name, annotation.value);
        while (ok && annotation.value.key == ANNOTATION_ITEM &&
               perfetto_next_annotation(walk, &items, ANNOTATION_ITEM, &item))
            ok = add_argument(job, name, item.value);
    }
    return ok;
}

static int restore(void *user, const struct perfetto_walk *walk, const struct perfetto_event *event,
                   struct gs_error *err)
{
    struct job *job = user;

    /* An argument has the duration. */
    if (event->type == PERFETTO_END)
        return 0;
    if (!list_arguments(job, walk, event))
        return gs_fail_memory(err);

    struct gs_restored_event restored = {
        perfetto_text(walk->file, event->category),
        event->name,
        event->time,
        GS_NONE,
        job->arguments.items,
        job->arguments.count,
    };

    return gs_restore_event(job->restorer, 0, &restored, err);
}

int perfetto_import_own_export(struct gs_source *source, struct gs_builder *builder,
                               const struct gs_context *context, struct gs_error *err)
{
    struct job job = { gs_restorer_new(builder, context) };
    struct perfetto_file file;
    struct perfetto_walk walk;
    int rc = perfetto_file_open(&file, source->path, context, err);

    if (!rc && !job.restorer)
        rc = gs_fail_memory(err);
    if (!rc) {
        rc = perfetto_walk(&walk, &file, "Importing events", restore, &job, err);
        perfetto_remark_on_file(builder, &walk);
        perfetto_walk_free(&walk);
    }
    if (!rc)
        rc = gs_restorer_finish(job.restorer, err);
    gs_restorer_free(job.restorer);
    gs_vector_free(&job.arguments);
    perfetto_file_close(&file);
    return rc;
}
