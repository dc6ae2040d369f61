/* Where a figure goes, and its writing. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#include "base/file.h"
#include "base/text.h"
#include "output/display.h"
#include "query/export/place.h"
#include "query/viz/canvas.h"

#define VELOQ_FOLDER "figures/nsys/timeline"

struct gs_slice gs_viz_input_name(const char *path)
{
    size_t end = strlen(path), start;

    while (end > 1 && path[end - 1] == '/')
        end--;
    for (start = end; start > 0 && path[start - 1] != '/';)
        start--;
    return (struct gs_slice){ path + start, end - start };
}

/* The first input, spelt so that a suffix names something beside it. */
static const char *input_stem(const struct gs_query *query)
{
    const char *path = query->call->inputs[0];
    struct gs_slice name = gs_viz_input_name(path);
    char real[PATH_MAX];

    if ((gs_slice_is(name, ".") || gs_slice_is(name, "..")) && realpath(path, real))
        return gs_arena_text(query->arena, real);
    return gs_arena_copy(query->arena, path, (size_t)(name.data - path) + name.size);
}

static int plan_as_veloq(const struct gs_viz_figure *figure, const char *stem, uint64_t hash,
                         struct gs_staging *staging, const char **path, struct gs_error *err)
{
    struct gs_arena *arena = figure->query->arena;
    /* The folder of a report's tables stands for the report. */
    struct gs_slice report = gs_without_suffix(gs_slice_of(stem), ".veloq/parquetdir");
    const char *root = gs_arena_printf(arena, "%.*s.veloq", (int)report.size, report.data);

    *path =
        gs_arena_printf(arena, VELOQ_FOLDER "/timeline-%" PRId64 "-%" PRId64 "-%016" PRIx64 ".svg",
                        figure->window.start, figure->window.end, hash);

    const char *folder = gs_arena_printf(arena, "%s/" VELOQ_FOLDER, root),
               *file = gs_arena_printf(arena, "%s/%s", root, *path);

    if (arena->failed)
        return gs_fail_memory(err);
    if (gs_make_folders(folder, 0777) != 0) {
        gs_error_set_unwritten(err, errno, folder);
        return gs_hint(err, "Give -o a path that is yours to write.");
    }
    return gs_staging_plan(staging, file, arena, err);
}

/* In the working folder, unless that is in the input: then beside the input. */
static int plan_here(const struct gs_query *query, const char *stem, uint64_t hash,
                     struct gs_staging *staging, const char **path, struct gs_error *err)
{
    enum {
        NAME_COLUMNS = 60 /* leaves room in a file's name for the rest */
    };
    const char *name = gs_base_name(stem);
    struct gs_slice start = gs_display_prefix(gs_slice_of(name), NAME_COLUMNS);
    struct gs_error ignored;

    *path = gs_arena_printf(query->arena, "%.*s-timeline-%08" PRIx64 ".svg", (int)start.size,
                            start.data, hash >> 32);
    if (!*path)
        return gs_fail_memory(err);
    if (gs_staging_plan(staging, *path, query->arena, err))
        return -1;
    if (gs_check_export_place(staging, query->input, false, &ignored) == 0)
        return 0;
    *path = gs_arena_printf(query->arena, "%.*s%s", (int)(name - stem), stem, *path);
    return *path ? gs_staging_plan(staging, *path, query->arena, err) : gs_fail_memory(err);
}

static int plan(const struct gs_viz_figure *figure, uint64_t hash, struct gs_staging *staging,
                const char **path, struct gs_error *err)
{
    const struct gs_query *query = figure->query;
    const char *stem = input_stem(query);

    *path = gs_call_text(query->call, "output");
    if (!stem)
        return gs_fail_memory(err);
    if (*path)
        return gs_staging_plan(staging, *path, query->arena, err);
    return query->call->as_veloq ? plan_as_veloq(figure, stem, hash, staging, path, err)
                                 : plan_here(query, stem, hash, staging, path, err);
}

static int write_draft(struct gs_viz_figure *figure, const struct gs_staging *staging,
                       int64_t *bytes, struct gs_error *err)
{
    struct gs_sink out = { fopen(staging->draft, "wxe") };
    FILE *file = out.file;

    if (!file)
        return gs_fail_unwritten(err, errno, staging->path);
    gs_viz_draw(figure, &out);

    int failure = gs_sink_finish(&out, err) == 0 ? 0
                  : err->system_errno            ? err->system_errno
                                                 : ENOMEM;

    *bytes = ftell(file);
    if (fclose(file) != 0 && !failure)
        failure = errno;
    return failure ? gs_fail_unwritten(err, failure, staging->path) : 0;
}

static int print_figure(const void *figure, FILE *file, struct gs_error *err)
{
    struct gs_sink out = { file };

    gs_viz_draw((struct gs_viz_figure *)figure, &out);
    return gs_sink_finish(&out, err);
}

bool gs_viz_print_if_asked(struct gs_viz_figure *figure)
{
    if (!gs_slice_is(gs_slice_of(gs_call_text(figure->query->call, "output")), "-"))
        return false;
    figure->query->result->document = (struct gs_document){ print_figure, figure };
    return true;
}

int gs_viz_check_output(const struct gs_call *call, struct gs_error *err)
{
    const char *path = gs_call_text(call, "output"), *dot = path ? strrchr(path, '.') : NULL;

    if (!dot || !gs_is_one_of(gs_slice_of(dot + 1), "png,jpg,jpeg,gif,webp,pdf,eps,svgz,gz,zst"))
        return 0;
    gs_error_set(err, 0, GS_ERROR_USAGE, "a figure is a plain SVG, and cannot be what '%s' says",
                 path);
    return gs_hint(err,
                   "End the name in .svg. A browser or rsvg-convert makes a PNG or PDF of it.");
}

int gs_viz_write(struct gs_viz_figure *figure, uint64_t request_hash, struct gs_viz_file *file,
                 struct gs_error *err)
{
    struct gs_staging staging;

    if (plan(figure, request_hash, &staging, &file->path, err) ||
        gs_check_export_place(&staging, figure->query->input, false, err) ||
        gs_staging_begin(&staging, err))
        return -1;
    file->full_path = staging.target;

    /* The result's check finds a damaged cache. */
    bool failed = write_draft(figure, &staging, &file->bytes, err) ||
                  gs_result_check(figure->query->result, err) || gs_staging_publish(&staging, err);

    gs_staging_end(&staging);
    return failed ? -1 : 0;
}
