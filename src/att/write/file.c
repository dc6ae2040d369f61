#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "att/write/write.h"
#include "base/file.h"
#include "base/staging.h"

static int write_at(const char *path, const char *shown, gs_att_content_fn *put, const void *object,
                    struct gs_error *err)
{
    struct gs_sink sink = { fopen(path, "wxe") };
    FILE *file = sink.file;

    if (!file)
        return gs_fail_unwritten(err, errno, shown);
    put(object, &(struct gs_json_writer){ &sink });

    int failure = !gs_sink_finish(&sink, err) ? 0 : err->system_errno ? err->system_errno : ENOMEM;

    if (fclose(file) != 0 && !failure)
        failure = errno;
    return failure ? gs_fail_unwritten(err, failure, shown) : 0;
}

static int write_staged(const char *path, struct gs_arena *arena, gs_att_content_fn *put,
                        const void *object, struct gs_error *err)
{
    struct gs_staging staging;
    char unused;

    /* Staging follows links, and one in a trace's folder could lead anywhere. */
    if (readlink(path, &unused, 1) >= 0) {
        gs_error_set(err, 0, "output.exists", "%s is a symbolic link", path);
        return gs_hint(err, "Remove it, or write elsewhere with -o.");
    }
    if (gs_is_folder(path))
        return gs_fail_unwritten(err, EISDIR, path);
    if (gs_staging_plan(&staging, path, arena, err) || gs_staging_begin(&staging, err))
        return -1;

    bool failed =
        write_at(staging.draft, path, put, object, err) || gs_staging_publish(&staging, err);

    gs_staging_end(&staging);
    return failed ? -1 : 0;
}

int gs_att_write_file(struct gs_att_destination to, const char *name, gs_att_content_fn *put,
                      const void *object, struct gs_error *err)
{
    struct gs_arena arena = { 0 };
    const char *path = gs_arena_printf(&arena, "%s/%s", to.folder, name);
    int rc = !path         ? gs_fail_memory(err)
             : to.is_draft ? write_at(path, to.shown, put, object, err)
                           : write_staged(path, &arena, put, object, err);

    gs_arena_free(&arena);
    return rc;
}

void gs_att_put_number_key(struct gs_json_writer *json, const char *prefix, int64_t number)
{
    char key[32];

    snprintf(key, sizeof(key), "%s%" PRId64, prefix, number);
    gs_json_put_key(json, key);
}

void gs_att_put_number(struct gs_json_writer *json, const char *key, int64_t value)
{
    gs_json_put_key(json, key);
    gs_json_put_integer(json, value);
}

void gs_att_put_row(struct gs_json_writer *json, const int64_t *values, size_t count)
{
    gs_json_open(json, '[');
    for (size_t i = 0; i < count; i++)
        gs_json_put_integer(json, values[i]);
    gs_json_close(json, ']');
}

void gs_att_open_member(struct gs_json_writer *json, const char *key, char bracket)
{
    gs_json_put_key(json, key);
    gs_json_open(json, bracket);
}
