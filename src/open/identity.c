#include "open/identity.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"

enum {
    SAMPLE_BYTES = 1024,
    FILE_SAMPLES = 16,
    FOLDER_SAMPLES = 2
};

/* Content is sampled as well because some file systems keep coarse times, or none. */
static uint64_t hash_file(int fd, size_t samples, uint64_t *size)
{
    struct stat status;
    char sample[SAMPLE_BYTES];

    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return 0;

    const int64_t facts[] = {
        status.st_size,         (int64_t)status.st_ino, status.st_mtim.tv_sec,
        status.st_mtim.tv_nsec, status.st_ctim.tv_sec,  status.st_ctim.tv_nsec
    };
    uint64_t hash = gs_hash_bytes(facts, sizeof(facts), 0);
    uint64_t last = (uint64_t)gs_max(status.st_size - SAMPLE_BYTES, 0);

    for (size_t i = 0; i < samples; i++) {
        ssize_t got = gs_file_read_at(fd, sample, sizeof(sample), last * i / (samples - 1));

        hash = gs_hash_bytes(sample, got > 0 ? (size_t)got : 0, hash);
    }
    *size += (uint64_t)status.st_size;
    return hash;
}

/* 0 for a file that is absent or empty. */
static uint64_t hash_file_at(int folder, const char *name, size_t samples, uint64_t *size)
{
    int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    uint64_t before = *size, hash = fd < 0 ? 0 : hash_file(fd, samples, size);

    if (fd >= 0)
        close(fd);
    return *size > before ? hash : 0;
}

static uint64_t hash_folder(DIR *folder, uint64_t *size)
{
    uint64_t sum = 0; /* the order of a listing can change */

    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_name[0] != '.')
            sum += gs_hash_bytes(entry->d_name, strlen(entry->d_name),
                                 hash_file_at(dirfd(folder), entry->d_name, FOLDER_SAMPLES, size));
    }
    return sum;
}

int gs_source_identity(const char *path, uint64_t *identity, uint64_t *size, struct gs_error *err)
{
    DIR *folder = opendir(path);
    uint64_t total = 0, file_size;
    char real[PATH_MAX], log[PATH_MAX + 8];
    int fd;

    if (folder) {
        *identity = hash_folder(folder, &total);
        closedir(folder);
    } else {
        if (gs_file_open(path, &fd, &file_size, err))
            return -1;
        *identity = hash_file(fd, FILE_SAMPLES, &total);
        close(fd);
        snprintf(log, sizeof(log), "%s-wal", realpath(path, real) ? real : path);
        *identity += hash_file_at(AT_FDCWD, log, FILE_SAMPLES, &total);
    }
    if (size)
        *size = total;
    return 0;
}
