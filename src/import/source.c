#include "import/source.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

static int read_head(struct gs_source *source, struct gs_error *err)
{
    uint64_t size;
    int fd;

    if (gs_file_open(source->path, &fd, &size, err))
        return -1;

    ssize_t got = gs_file_read_at(fd, source->head, sizeof(source->head), 0);
    int read_errno = errno;

    close(fd);
    if (got < 0)
        return gs_fail_system(err, read_errno, "input.unreadable", "cannot read %s", source->path);
    if (got == 0) {
        gs_error_set(err, 0, "input.empty", "%s is empty", source->path);
        return gs_hint(err, "The export or copy that made it did not finish. Make it again.");
    }
    source->head_size = (size_t)got;
    return 0;
}

int gs_source_open(struct gs_source *source, const char *path, struct gs_error *err)
{
    static const char sqlite_magic[] = "SQLite format 3";
    struct stat status;

    *source = (struct gs_source){ path, stat(path, &status) == 0 && S_ISDIR(status.st_mode) };
    if (source->is_folder)
        return gs_database_open_parquet(path, &source->database, err);
    if (read_head(source, err))
        return -1;
    if (memcmp(source->head, sqlite_magic, sizeof(sqlite_magic)) == 0)
        return gs_database_open_sqlite(path, &source->database, err);
    return 0;
}

void gs_source_close(struct gs_source *source)
{
    gs_database_close(source->database);
    source->database = NULL;
    source->path = NULL;
}
