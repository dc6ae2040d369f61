/* The way from a hook to ordinary code, which may use any register and any function. */
#include <signal.h>
#include <sys/syscall.h>

#include "core/calls.h"
#include "instrument/hooks.h"

struct errand {
    gsi_work work;
    void *argument;
    struct gsc_thread *held;
};

GSC_THREAD_LOCAL bool gsi_is_sheltered;

static void work_inside(void *argument)
{
    const struct errand *errand = argument;
    struct gsc_thread *thread;
    uint32_t image;

    if (errand->held)
        gsc_let_go(errand->held);
    thread = gsc_enter();
    if (thread) {
        errand->work(thread, errand->argument);
        gsc_leave(thread);
    } else if (errand->work == gsi_follow_loader) {
        /* The recorder itself opens a library, which the program may come to use. */
        gsi_follow_loader(gsc_own_thread(), NULL);
    }
    if (errand->held)
        gsc_hold(&image);
}

void gsi_sheltered(gsi_work work, void *argument, struct gsc_thread *held)
{
    /* A fault that is held back would kill, where the program may handle it. */
    uint64_t held_back = ~(UINT64_C(1) << (SIGSEGV - 1) | UINT64_C(1) << (SIGBUS - 1)), former = 0;

    gsc_call_kernel(SYS_rt_sigprocmask, SIG_BLOCK, &held_back, &former, sizeof former);
    gsi_is_sheltered = true;
    gsi_call_keeping_vectors(work_inside, &(struct errand){ work, argument, held });
    gsi_is_sheltered = false;
    gsc_call_kernel(SYS_rt_sigprocmask, SIG_SETMASK, &former, NULL, sizeof former);
}
