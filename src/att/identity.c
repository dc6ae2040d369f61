#include "att/identity.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/hash.h"
#include "base/vector.h"

enum {
    TASK_FILES = 512
};

struct survey {
    int folder;
    struct gs_buffer names;
    GS_VECTOR(size_t) starts;
    _Atomic uint64_t identity, size;
};

static uint64_t hash_file(int folder, const char *name, uint64_t *size)
{
    struct stat status;

    if (fstatat(folder, name, &status, 0) != 0 || !S_ISREG(status.st_mode))
        return 0;

    const int64_t facts[] = {
        status.st_size,         (int64_t)status.st_ino, status.st_mtim.tv_sec,
        status.st_mtim.tv_nsec, status.st_ctim.tv_sec,  status.st_ctim.tv_nsec
    };

    *size += (uint64_t)status.st_size;
    return gs_hash_bytes(name, strlen(name), gs_hash_bytes(facts, sizeof(facts), 0));
}

uint64_t gs_att_file_identity(const char *path)
{
    uint64_t size = 0;

    return hash_file(AT_FDCWD, path, &size);
}

static int hash_files(void *user, size_t task, size_t worker, struct gs_error *err)
{
    struct survey *survey = user;
    uint64_t sum = 0, size = 0;
    /* Threads that share a descriptor contend for its count of users. */
    int own = openat(survey->folder, ".", O_PATH | O_CLOEXEC);

    (void)worker;
    (void)err;
    for (size_t i = task * TASK_FILES;
         i < gs_min_size((task + 1) * TASK_FILES, survey->starts.count); i++)
        sum += hash_file(own < 0 ? survey->folder : own,
                         survey->names.data + survey->starts.items[i], &size);
    if (own >= 0)
        close(own);
    survey->identity += sum;
    survey->size += size;
    return 0;
}

static int list_files(struct survey *survey, struct gs_error *err)
{
    int fd = openat(survey->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *entries = fd < 0 ? NULL : fdopendir(fd);

    if (!entries) {
        gs_error_set(err, errno, "input.unreadable", "cannot list the thread trace's directory");
        if (fd >= 0)
            close(fd);
        return gs_hint(err, "Check its permissions.");
    }
    for (const struct dirent *entry; !survey->names.failed && (entry = readdir(entries));) {
        if (entry->d_name[0] == '.')
            continue;
        survey->names.failed = !gs_vector_push(&survey->starts, survey->names.size);
        gs_buffer_add(&survey->names, entry->d_name, strlen(entry->d_name) + 1);
    }
    closedir(entries);
    return survey->names.failed ? gs_fail_memory(err) : 0;
}

int gs_att_folder_identity(int folder, const struct gs_context *context, uint64_t *identity,
                           uint64_t *size, struct gs_error *err)
{
    struct survey survey = { folder };
    int rc = list_files(&survey, err);

    if (!rc)
        rc = gs_parallel_for(context, NULL, (survey.starts.count + TASK_FILES - 1) / TASK_FILES,
                             hash_files, &survey, err);
    *identity = survey.identity;
    *size = survey.size;
    gs_buffer_free(&survey.names);
    gs_vector_free(&survey.starts);
    return rc;
}
