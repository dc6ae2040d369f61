#include "record/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static void put_nothing_at(int fd)
{
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

    if (nothing >= 0 && nothing != fd) {
        dup3(nothing, fd, O_CLOEXEC);
        close(nothing);
    }
}

void gs_fill_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            put_nothing_at(fd);
    }
}

void gs_drop_inherited_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int fd = *entry->d_name == '.' ? -1 : (int)strtol(entry->d_name, NULL, 10);

        if (fd < 0 || fd == STDERR_FILENO || fcntl(fd, F_GETFD) != 0)
            continue;
        if (fd < STDERR_FILENO)
            put_nothing_at(fd);
        else
            close(fd);
    }
    if (folder)
        closedir(folder);
}
