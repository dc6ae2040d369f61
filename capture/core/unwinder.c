/* Unwinds the calling thread: with libunwind, which is many times faster, while that is installed
 * and safe, and otherwise with glibc's backtrace. */
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/stacks.h"

enum {
    LOWEST_PIPE_FD = 900
};

static int (*_Atomic quick_backtrace)(void **, int);
static _Atomic bool is_ready, backtrace_takes_no_lock;
static GSC_THREAD_LOCAL bool is_in_libunwind;

/* libunwind tests addresses by writing from them to a pipe. That must not take descriptors that the
 * program would get, nor be used once the program has closed it, and perhaps reused its numbers. */
static _Atomic int pipe_fd;
static _Atomic ino_t pipe_inode;

static void move_pipe(int fds[2])
{
    struct stat status;

    for (int i = 0; i < 2; i++) {
        int moved = fcntl(fds[i], F_DUPFD_CLOEXEC, LOWEST_PIPE_FD);

        if (moved >= 0) {
            syscall(SYS_close, fds[i]);
            fds[i] = moved;
        }
    }
    if (fstat(fds[0], &status) == 0) {
        pipe_inode = status.st_ino;
        pipe_fd = fds[0];
    }
}

GSC_EXPORT int pipe2(int pipedes[2], int flags)
{
    int rc = (int)syscall(SYS_pipe2, pipedes, flags);

    if (rc == 0 && is_in_libunwind)
        move_pipe(pipedes);
    return rc;
}

static bool has_its_pipe(void)
{
    struct stat status;

    return !pipe_inode || (fstat(pipe_fd, &status) == 0 && S_ISFIFO(status.st_mode) &&
                           status.st_ino == pipe_inode);
}

size_t gsc_unwind(void **addresses, size_t most)
{
    int (*quick)(void **, int) = quick_backtrace;
    int count;

    if (!is_ready)
        return 0;
    if ((backtrace_takes_no_lock && gsc_may_have_stuck_locks()) || !gsc_begin_locking())
        return backtrace_takes_no_lock ? (size_t)backtrace(addresses, (int)most) : 0;
    /* libunwind never forgets the layout of a frame that it has seen. */
    if (quick && (gsc_lost_unwound_module() || !has_its_pipe()))
        quick_backtrace = quick = NULL;
    is_in_libunwind = quick;
    count = (quick ? quick : backtrace)(addresses, (int)most);
    is_in_libunwind = false;
    gsc_end_locking();
    return count > 0 ? (size_t)count : 0;
}

void gsc_load_unwinders(void)
{
    struct gsc_thread *thread = !is_ready && gsc_setting("stacks") ? gsc_enter() : NULL;
    void *first;

    if (!thread)
        return;

    /* libunwind takes a lock after ThreadSanitizer has seen a thread end, which crashes that. */
    void *library =
        dlsym(RTLD_DEFAULT, "__tsan_init") ? NULL : dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);

    if (library)
        quick_backtrace = (int (*)(void **, int))dlsym(library, "unw_backtrace");
    backtrace_takes_no_lock = dlsym(RTLD_DEFAULT, "_dl_find_object") != NULL;
    backtrace(&first, 1);
    dlerror();
    is_ready = true;
    gsc_leave(thread);
}
