#include "record/cpu/helper.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

bool cpu_helper_start(struct cpu_helper *helper, void *(*run)(void *), void *user)
{
    sigset_t all, former;

    helper->stop = eventfd(0, EFD_CLOEXEC);
    /* Signals are the launcher's to pass on. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    if (helper->stop >= 0 && pthread_create(&helper->thread, NULL, run, user) != 0) {
        close(helper->stop);
        helper->stop = -1;
    }
    pthread_sigmask(SIG_SETMASK, &former, NULL);
    return helper->stop >= 0;
}

void cpu_helper_stop(struct cpu_helper *helper)
{
    if (helper->stop < 0)
        return;
    eventfd_write(helper->stop, 1);
    pthread_join(helper->thread, NULL);
    close(helper->stop);
    helper->stop = -1;
}
