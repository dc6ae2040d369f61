/* Prints what a program can see of its signals. A sampler must change none of it. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "busy.h"

static volatile sig_atomic_t received;

static void count_signal(int number)
{
    (void)number;
    received++;
}

static void print_state(void)
{
    sigset_t mask, pending;

    sigprocmask(SIG_BLOCK, NULL, &mask);
    sigpending(&pending);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;

        if (sigaction(number, NULL, &action) == 0)
            printf("%d%d%d%d ", action.sa_handler == SIG_DFL, sigismember(&mask, number),
                   sigismember(&pending, number), sigismember(&action.sa_mask, SIGURG));
    }
    printf("received %d\n", received);
}

DISTINCT static void on_small_stack(int number)
{
    (void)number;
    spin(40); /* NOLINT(bugprone-signal-handler,cert-sig30-c) */
}

/* The stack has room for one signal, and a gap below it. */
static void use_small_stack(void)
{
    size_t size = 4096, page = (size_t)sysconf(_SC_PAGESIZE);

#ifdef _SC_MINSIGSTKSZ
    size = (size_t)sysconf(_SC_MINSIGSTKSZ) + 512;
#endif

    char *memory =
        mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    mprotect(memory, page, PROT_NONE);
    sigaltstack(&(stack_t){ .ss_sp = memory + page, .ss_size = size }, NULL);
    sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_small_stack, .sa_flags = SA_ONSTACK },
              NULL);
    raise(SIGUSR1);
}

DISTINCT static void in_handler(int number)
{
    (void)number;
    spin(40); /* NOLINT(bugprone-signal-handler,cert-sig30-c) */
}

DISTINCT static void while_blocked(void)
{
    sigset_t all, former;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &former);
    spin(40);
    print_state();
    sigprocmask(SIG_SETMASK, &former, NULL);
}

DISTINCT static void while_replaced(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, count_signal);
    spin(40);
    raise(SIGURG);
    print_state();
}

static void sleep_often(void)
{
    int interrupted = 0;

    errno = EDOM;
    for (int i = 0; i < 50; i++) {
        spin(1);
        interrupted += poll(NULL, 0, 1) != 0;
    }
    printf("interrupted %d, errno %d\n", interrupted, errno);
}

void use_signals(void)
{
    print_state();
    sleep_often();
    use_small_stack();
    signal(SIGUSR2, in_handler);
    raise(SIGUSR2);
    while_blocked();
    while_replaced();
}
