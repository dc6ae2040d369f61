/* Looks at the program's file before it is run. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "record/child.h"

static int check_file(const char *path)
{
    if (access(path, X_OK) != 0)
        return errno;
    return gs_is_folder(path) ? EISDIR : 0;
}

static int search_path(const char *command, struct gs_arena *arena, const char **path)
{
    const char *variable = getenv("PATH"), *folders = variable ? variable : "/bin:/usr/bin";
    int cause = ENOENT;

    for (size_t size; *command; folders += size + 1) {
        size = strcspn(folders, ":");
        *path =
            gs_arena_printf(arena, "%.*s/%s", size ? (int)size : 1, size ? folders : ".", command);

        int found = *path ? check_file(*path) : ENOMEM;

        if (!found)
            return 0;
        if (found == ENOMEM || (found == EACCES && access(*path, F_OK) == 0))
            cause = found;
        if (!folders[size])
            break;
    }
    return cause;
}

int gs_find_program(const char *command, struct gs_arena *arena, const char **path,
                    struct gs_error *err)
{
    *path = command;

    int cause = strchr(command, '/') ? check_file(command) : search_path(command, arena, path);

    if (!cause)
        return 0;
    gs_error_set(err, cause, "record.cannot-run", "cannot run %s", command);
    if (cause == ENOENT && access(command, F_OK) == 0)
        return gs_hint(err, "It is not on PATH. Write ./%s.", command);
    return gs_hint(
        err, "Name a program after the flags: gpuscope record [flags] -- PROGRAM [ARGUMENT...].");
}

static bool has_interpreter(int fd, const Elf64_Ehdr *head)
{
    Elf64_Phdr segment;

    for (size_t i = 0; i < head->e_phnum; i++) {
        if (gs_file_read_at(fd, &segment, sizeof(segment), head->e_phoff + i * head->e_phentsize) ==
                sizeof(segment) &&
            segment.p_type == PT_INTERP)
            return true;
    }
    return false;
}

const char *gs_why_not_injectable(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const char *reason = NULL;
    struct stat status;
    Elf64_Ehdr head;

    if (fd >= 0 && gs_file_read_at(fd, &head, sizeof(head), 0) == sizeof(head) &&
        memcmp(head.e_ident, ELFMAG, SELFMAG) == 0) {
        if (head.e_ident[EI_CLASS] != ELFCLASS64)
            reason = "is a 32-bit program";
        else if (!has_interpreter(fd, &head) && !strstr(gs_base_name(path), "ld-linux"))
            reason = "is linked statically";
    }
    if (fd >= 0)
        close(fd);
    if (!reason && stat(path, &status) == 0 &&
        ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
         (status.st_mode & S_ISGID && status.st_gid != getgid())))
        reason = "is set-user-id or set-group-id";
    return reason;
}
