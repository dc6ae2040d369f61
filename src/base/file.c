#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int gs_file_open(const char *path, int *fd, uint64_t *size, struct gs_error *err)
{
    int opened = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;

    if (opened < 0) {
        bool missing = errno == ENOENT;

        gs_error_set(err, errno, missing ? "input.not-found" : "input.unreadable", "cannot open %s",
                     path);
        return gs_hint(err, missing ? "Check the path." : "Check the path and its permissions.");
    }
    if (fstat(opened, &status) != 0 || !S_ISREG(status.st_mode)) {
        close(opened);
        gs_error_set(err, 0, "input.not-a-file", "%s is not a regular file", path);
        return gs_hint(err, "Save the data to a file and pass that.");
    }
    *fd = opened;
    *size = (uint64_t)status.st_size;
    return 0;
}

ssize_t gs_file_read_at(int fd, void *data, size_t size, uint64_t offset)
{
    size_t done = 0;

    while (done < size) {
        ssize_t got = pread(fd, (char *)data + done, size - done, (off_t)(offset + done));

        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return -1;
        done += got > 0 ? (size_t)got : 0;
    }
    return (ssize_t)done;
}

int gs_file_write_at(int fd, const void *data, size_t size, uint64_t offset)
{
    size_t done = 0;

    while (done < size) {
        ssize_t put = pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));

        if (put == 0)
            errno = ENOSPC;
        if (put <= 0 && errno != EINTR)
            return -1;
        done += put > 0 ? (size_t)put : 0;
    }
    return 0;
}

const char *gs_scratch_folder(void)
{
    const char *chosen = getenv("TMPDIR");

    if (chosen && *chosen)
        return chosen;
    return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

int gs_scratch_file(void)
{
    char path[PATH_MAX];
    int fd = open(gs_scratch_folder(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

    if (fd >= 0)
        return fd;
    snprintf(path, sizeof(path), "%s/gpuscope-XXXXXX", gs_scratch_folder());
    fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

int gs_make_folders(const char *path, mode_t mode)
{
    char partial[PATH_MAX];
    size_t size = strlen(path);

    if (size >= sizeof(partial)) {
        errno = ENAMETOOLONG;
        return -1;
    }
    memcpy(partial, path, size + 1);
    for (size_t i = 1; i <= size; i++) {
        if (path[i] != '/' && path[i] != '\0')
            continue;
        partial[i] = '\0';
        if (access(partial, F_OK) != 0 && mkdir(partial, mode) != 0 && errno != EEXIST)
            return -1;
        partial[i] = path[i];
    }
    return 0;
}

bool gs_is_folder(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

const char *gs_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}
