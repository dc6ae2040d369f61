#include "att/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

enum {
    OPEN_FLAGS = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW
};

static int open_link(int folder, const char *name)
{
    char path[PATH_MAX], home[PATH_MAX], target[PATH_MAX];

    snprintf(path, sizeof(path), "/proc/self/fd/%d", folder);
    if (!realpath(path, home))
        return -1;
    snprintf(path, sizeof(path), "/proc/self/fd/%d/%s", folder, name);
    if (!realpath(path, target))
        return -1;

    size_t size = strlen(home);

    if (strncmp(target, home, size) == 0 && target[size] == '/')
        return openat(folder, target + size + 1, OPEN_FLAGS);
    errno = EPERM;
    return -1;
}

int gs_att_open_file(int folder, const char *name, uint64_t *size)
{
    struct stat status;

    if (strchr(name, '/')) {
        errno = EPERM;
        return -1;
    }

    int fd = openat(folder, name, OPEN_FLAGS);

    if (fd < 0 && errno == ELOOP)
        fd = open_link(folder, name);
    if (fd < 0)
        return -1;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) {
        close(fd);
        errno = EPERM;
        return -1;
    }
    *size = (uint64_t)status.st_size;
    return fd;
}

int gs_att_read_file(int folder, const char *name, struct gs_buffer *content)
{
    uint64_t size;
    int fd = gs_att_open_file(folder, name, &size);

    gs_buffer_clear(content);
    if (fd < 0)
        return -1;

    char *room = gs_buffer_extend(content, size + GS_ATT_FILE_PADDING);
    ssize_t got = room ? gs_file_read_at(fd, room, size, 0) : -1;
    int number = room ? errno : ENOMEM;

    close(fd);
    content->size = got < 0 ? 0 : (size_t)got;
    if (room)
        memset(room + content->size, 0, GS_ATT_FILE_PADDING);
    errno = number;
    return got < 0 ? -1 : 0;
}

const char *gs_att_file_fault(int number)
{
    switch (number) {
    case ENOENT:
        return "is missing";
    case EPERM:
        return "leads outside the directory, or is no regular file";
    case EACCES:
        return "may not be read";
    case ENOMEM:
        return "does not fit in memory";
    default:
        return "cannot be read";
    }
}
