#include "export/export.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/staging.h"

enum {
    EVENTS_BETWEEN_REPORTS = 1 << 16
};

int64_t gs_export_next(const struct gs_export_job *job, enum gs_kind kind, int64_t position)
{
    int64_t limit = job->chosen[kind] ? gs_position_limit(job, kind) : 0;

    for (; position < limit; position = (position | 63) + 1) {
        uint64_t rest = job->chosen[kind][position / 64] >> position % 64;

        if (rest)
            return position + __builtin_ctzll(rest);
    }
    return GS_NONE;
}

const char *gs_without_folder(const char *name)
{
    const char *separator;

    while (name && (separator = strpbrk(name, "/\\")))
        name = separator + 1;
    return name;
}

int gs_export_step(struct gs_export_job *job, int64_t events, struct gs_error *err)
{
    int64_t reports = job->steps / EVENTS_BETWEEN_REPORTS;

    job->steps += events;
    if (job->steps / EVENTS_BETWEEN_REPORTS == reports)
        return 0;
    gs_progress(job->context, "Exporting", (uint64_t)gs_min(job->steps, job->chosen_count),
                (uint64_t)job->chosen_count);
    if (job->context->cancelled && *job->context->cancelled)
        return gs_fail(err, "cancelled", "the export was cancelled");
    return 0;
}

int gs_export_open(const struct gs_export_job *job, const char *name, struct gs_sink *sink,
                   struct gs_error *err)
{
    const char *path = name ? gs_arena_printf(job->arena, "%s/%s", job->draft, name) : job->draft;

    if (!path)
        return gs_fail_memory(err);
    *sink = (struct gs_sink){ fopen(path, "wxe") };
    return sink->file ? 0 : gs_fail_unwritten(err, errno, job->path);
}

int gs_export_close(struct gs_export_job *job, struct gs_sink *sink, struct gs_written written,
                    int rc, struct gs_error *err)
{
    FILE *file = sink->file;
    struct gs_error unflushed;
    struct stat status = { 0 };
    int failure = 0;

    if (gs_sink_finish(sink, &unflushed))
        failure = unflushed.system_errno ? unflushed.system_errno : ENOMEM;
    else if (fstat(fileno(file), &status) != 0)
        failure = errno;
    if (fclose(file) != 0 && !failure)
        failure = errno;
    if (failure)
        return failure == ENOMEM ? gs_fail_memory(err) : gs_fail_unwritten(err, failure, job->path);
    written.bytes = status.st_size;
    return rc || gs_vector_push(&job->written, written) ? rc : gs_fail_memory(err);
}
