#include "export/export.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/staging.h"
#include "export/gzip.h"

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

int gs_export_step(struct gs_export_job *job, int64_t events, struct gs_error *err)
{
    int64_t reports = job->steps / EVENTS_BETWEEN_REPORTS;

    job->steps += events;
    if (job->steps / EVENTS_BETWEEN_REPORTS == reports)
        return 0;
    gs_progress(job->context, "Exporting", (uint64_t)gs_min(job->steps, job->header.event_count),
                (uint64_t)job->header.event_count);
    if (job->context->cancelled && *job->context->cancelled)
        return gs_fail(err, "cancelled", "the export was cancelled");
    return 0;
}

static const char *draft_path(const struct gs_export_job *job, const char *name)
{
    return name ? gs_arena_printf(job->arena, "%s/%s", job->draft, name) : job->draft;
}

int gs_export_open(const struct gs_export_job *job, const char *name, struct gs_sink *sink,
                   struct gs_error *err)
{
    const char *path = draft_path(job, name);

    if (!path)
        return gs_fail_memory(err);
    *sink = (struct gs_sink){ fopen(path, "wxe") };
    if (!sink->file)
        return gs_fail_unwritten(err, errno, job->path);
    if (job->is_gzipped)
        sink->file = gs_gzip_into(sink->file);
    return sink->file ? 0 : gs_fail_memory(err);
}

int gs_export_close(struct gs_export_job *job, struct gs_sink *sink, struct gs_written written,
                    int rc, struct gs_error *err)
{
    const char *path = draft_path(job, written.file);
    FILE *file = sink->file;
    struct gs_error unflushed;
    struct stat status = { 0 };
    int failure = path ? 0 : ENOMEM;

    if (gs_sink_finish(sink, &unflushed))
        failure = unflushed.system_errno ? unflushed.system_errno : ENOMEM;
    if (fclose(file) != 0 && !failure)
        failure = errno;
    if (path && !failure && stat(path, &status) != 0)
        failure = errno;
    if (failure)
        return failure == ENOMEM ? gs_fail_memory(err) : gs_fail_unwritten(err, failure, job->path);
    written.bytes = status.st_size;
    return rc || gs_vector_push(&job->written, written) ? rc : gs_fail_memory(err);
}
