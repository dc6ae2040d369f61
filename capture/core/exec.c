/* Keeps a program recorded that starts another with an environment of its own making. These may run
 * after vfork, so they take only stack memory. */
#include <alloca.h>
#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <unistd.h>

#include "core/state.h"

#define PRELOAD "LD_PRELOAD="

enum {
    MOST_FLUSHES = 8,
    MOST_VARIABLES = 32,
};

enum way {
    BY_PATH,
    BY_SEARCH,
    BY_DESCRIPTOR,
    SPAWN_BY_PATH,
    SPAWN_BY_SEARCH,
    WAY_COUNT
};

struct start {
    enum way way;
    const char *file;
    char *const *arguments, *const *variables;
    int fd;
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

static union {
    void *address;
    __typeof__(execve) *exec;
    __typeof__(fexecve) *exec_descriptor;
    __typeof__(posix_spawn) *spawn;
} real[WAY_COUNT];

static void (*_Atomic flushes[MOST_FLUSHES])(void);
static _Atomic size_t flush_count;

__attribute__((constructor(101))) static void find_real_functions(void)
{
    static const char *const names[] = { "execve", "execvpe", "fexecve", "posix_spawn",
                                         "posix_spawnp" };

    for (size_t way = 0; way < WAY_COUNT; way++) {
#ifdef __x86_64__ /* where an older posix_spawn lives on */
        if (way >= SPAWN_BY_PATH)
            real[way].address = dlvsym(RTLD_NEXT, names[way], "GLIBC_2.15");
#endif
        if (!real[way].address)
            real[way].address = dlsym(RTLD_NEXT, names[way]);
    }
}

void gsc_before_exec(void (*flush)(void))
{
    size_t index = atomic_fetch_add(&flush_count, 1);

    if (index < MOST_FLUSHES)
        flushes[index] = flush;
}

/* Not in the child of a fork or vfork that has logged nothing: what waits is the parent's. */
static void flush_back_ends(void)
{
    for (size_t i = 0; gsc_control && gsc_image->pid == getpid() && i < MOST_FLUSHES; i++) {
        if (flushes[i])
            flushes[i]();
    }
}

static int call_real(const struct start *start, char *const *variables)
{
    if (!real[start->way].address)
        find_real_functions();
    if (start->way >= SPAWN_BY_PATH)
        return real[start->way].spawn(start->pid, start->file, start->actions, start->attributes,
                                      start->arguments, variables);
    flush_back_ends();
    if (start->way == BY_DESCRIPTOR)
        return real[start->way].exec_descriptor(start->fd, start->arguments, variables);
    return real[start->way].exec(start->file, start->arguments, variables);
}

/* The variable's place, or that of the final NULL. `setting` is "NAME=value". */
static char **find_variable(char **variables, const char *setting)
{
    size_t size = strcspn(setting, "=") + 1;

    while (*variables && strncmp(*variables, setting, size) != 0)
        variables++;
    return variables;
}

static int start_recorded(const struct start *start)
{
    const char *setting = gsc_all_settings();
    size_t count = 0, added = 0;

    if (!setting)
        return call_real(start, start->variables);
    while (start->variables && start->variables[count])
        count++;

    char **variables = alloca((count + MOST_VARIABLES + 1) * sizeof(*variables));

    for (size_t i = 0; i <= count + MOST_VARIABLES; i++)
        variables[i] = i < count ? start->variables[i] : NULL;
    for (; *setting && added < MOST_VARIABLES; setting += strlen(setting) + 1) {
        char **place = isupper((unsigned char)*setting) ? find_variable(variables, setting) : NULL;

        if (place && !*place) {
            *place = (char *)setting;
            added++;
        } else if (place && strncmp(setting, PRELOAD, strlen(PRELOAD)) == 0 &&
                   !strstr(*place, "libgpuscope-core")) {
            char *joined = alloca(strlen(*place) + strlen(setting));

            stpcpy(stpcpy(stpcpy(joined, *place), ":"), setting + strlen(PRELOAD));
            *place = joined;
        }
    }
    return call_real(start, variables);
}

/* The parameters' names cannot be those of libc's headers. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

GSC_EXPORT int execve(const char *path, char *const arguments[], char *const variables[])
{
    return start_recorded(&(struct start){ BY_PATH, path, arguments, variables });
}

GSC_EXPORT int execv(const char *path, char *const arguments[])
{
    return start_recorded(&(struct start){ BY_PATH, path, arguments, environ });
}

GSC_EXPORT int execvpe(const char *file, char *const arguments[], char *const variables[])
{
    return start_recorded(&(struct start){ BY_SEARCH, file, arguments, variables });
}

GSC_EXPORT int execvp(const char *file, char *const arguments[])
{
    return start_recorded(&(struct start){ BY_SEARCH, file, arguments, environ });
}

GSC_EXPORT int fexecve(int fd, char *const arguments[], char *const variables[])
{
    return start_recorded(&(struct start){ BY_DESCRIPTOR, NULL, arguments, variables, fd });
}

GSC_EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                           const posix_spawnattr_t *attributes, char *const arguments[],
                           char *const variables[])
{
    return start_recorded(
        &(struct start){ SPAWN_BY_PATH, path, arguments, variables, -1, pid, actions, attributes });
}

GSC_EXPORT int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                            const posix_spawnattr_t *attributes, char *const arguments[],
                            char *const variables[])
{
    return start_recorded(&(struct start){ SPAWN_BY_SEARCH, file, arguments, variables, -1, pid,
                                           actions, attributes });
}

static int start_with_list(enum way way, const char *file, const char *first, va_list rest,
                           bool has_variables)
{
    size_t count = 1;
    va_list counted;

    va_copy(counted, rest);
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);

    char **arguments = alloca(count * sizeof(*arguments));

    for (size_t i = 0; i < count; i++)
        arguments[i] = i ? va_arg(rest, char *) : (char *)first;
    return start_recorded(
        &(struct start){ way, file, arguments, has_variables ? va_arg(rest, char **) : environ });
}

#define DEFINE_LIST_FORM(name, way, has_variables)                       \
    GSC_EXPORT int name(const char *file, const char *first, ...)        \
    {                                                                    \
        va_list rest;                                                    \
        va_start(rest, first);                                           \
        int rc = start_with_list(way, file, first, rest, has_variables); \
        va_end(rest);                                                    \
        return rc;                                                       \
    }

DEFINE_LIST_FORM(execl, BY_PATH, false)
DEFINE_LIST_FORM(execlp, BY_SEARCH, false)
DEFINE_LIST_FORM(execle, BY_PATH, true)

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
