/* Calls that do not simply return. The first argument names the scenario. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "counted.h"

static volatile long sink;
static sigjmp_buf landing;

COUNTED(void, timed_leaf, void)
{
    COUNT(timed_leaf);
}

COUNTED(void, timed_descend, int depth, void (*at_bottom)(void))
{
    COUNT(timed_descend);
    if (depth)
        timed_descend(depth - 1, at_bottom);
    else
        at_bottom();
    sink = depth;
}

static void jump(void)
{
    siglongjmp(landing, 1);
}

static void run_longjmp(void)
{
    for (volatile int i = 0; i < 100; i++) {
        if (!sigsetjmp(landing, 0))
            timed_descend(i % 5, jump);
        timed_leaf();
    }
}

static atomic_int signals;

COUNTED(void, timed_handler, int number)
{
    COUNT(timed_handler);
    timed_descend(2, timed_leaf);
    signals += number == SIGALRM;
}

static void handle(void (*handler)(int), char *stack, size_t size)
{
    sigaltstack(&(stack_t){ stack, 0, size }, NULL);
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK }, NULL);
}

static void ask_for_signal(void)
{
    setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = { 0, 20 } }, NULL);
}

/* Most signals arrive within a hook. The handler's stack lies above the calls that it interrupts.
 */
static void run_signals(void)
{
    char stack[1 << 16];

    handle(timed_handler, stack, sizeof stack);
    for (int seen = 0; seen < 200; seen++) {
        for (ask_for_signal(); signals == seen;)
            timed_descend(3, timed_leaf);
    }
}

KEPT static void interrupted(void)
{
    sink = 0;
}

static void jump_from_handler(int number)
{
    signals += number == SIGALRM;
    jump();
}

static void run_signal_jumps(void)
{
    static char stack[1 << 16];

    handle(jump_from_handler, stack, sizeof stack);
    sigsetjmp(landing, 1);
    if (signals < 100) {
        for (ask_for_signal();;)
            interrupted();
    }
    timed_descend(9, timed_leaf);
}

static ucontext_t scheduler, coroutines[2];
static int running;

COUNTED(void, timed_yield, void)
{
    COUNT(timed_yield);
    swapcontext(&coroutines[running], &scheduler);
}

static void coroutine(void)
{
    for (int i = 0; i < 20; i++) {
        timed_descend(i % 3, timed_yield);
        printf("%d:%d\n", running, i);
    }
}

static void *resume(void *unused)
{
    swapcontext(&scheduler, &coroutines[running]);
    return unused;
}

COUNTED(void, timed_resume, void)
{
    COUNT(timed_resume);
    sink = (long)resume(NULL);
}

/* Now and then another thread resumes one. */
static void run_coroutines(void)
{
    static char low_stack[1 << 16];
    char high_stack[1 << 16];
    pthread_t thread;

    for (int i = 0; i < 2; i++) {
        getcontext(&coroutines[i]);
        coroutines[i].uc_stack = (stack_t){ i ? high_stack : low_stack, 0, sizeof low_stack };
        coroutines[i].uc_link = &scheduler;
        makecontext(&coroutines[i], coroutine, 0);
    }
    for (int turn = 0; turn < 42; turn++) {
        running = turn % 2;
        if (turn % 5)
            timed_resume();
        else if (!pthread_create(&thread, NULL, resume, NULL))
            pthread_join(thread, NULL);
    }
}

static void exit_thread(void)
{
    pthread_exit("exited");
}

static void wait_for_ever(void)
{
    for (;;)
        pause();
}

static void say(void *text)
{
    timed_leaf();
    puts(text);
}

COUNTED(void *, timed_thread, void *exits)
{
    COUNT(timed_thread);
    pthread_cleanup_push(say, "cleaned");
    timed_descend(3, exits ? exit_thread : wait_for_ever);
    pthread_cleanup_pop(0);
    return NULL;
}

static void run_thread_ends(void)
{
    for (int exits = 0; exits < 2; exits++) {
        pthread_t thread;
        void *result;

        pthread_create(&thread, NULL, timed_thread, exits ? "" : NULL);
        if (!exits)
            pthread_cancel(thread);
        pthread_join(thread, &result);
        puts(result == PTHREAD_CANCELED ? "cancelled" : result);
    }
}

static void report(pid_t child)
{
    int status;

    waitpid(child, &status, 0);
    printf("status %d\n", status);
}

COUNTED(void, timed_exec, void)
{
    COUNT(timed_exec);
    execl("/bin/sh", "sh", "-c", "exit 3", NULL);
    _exit(1);
}

COUNTED(void, timed_vfork, void)
{
    COUNT(timed_vfork);

    pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */

    if (!child)
        timed_exec(); /* NOLINT(clang-analyzer-unix.Vfork) */
    report(child);
    sink = 0;
}

static void run_vfork(void)
{
    for (int i = 0; i < 3; i++)
        timed_vfork();
}

static pid_t forked;
static atomic_int is_over;

static void fork_here(void)
{
    forked = fork();
}

static void *keep_calling(void *unused)
{
    for (int i = 0; i < 100000 && !is_over; i++)
        timed_leaf();
    return unused;
}

/* The child returns through calls that its parent began. */
static void run_fork(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, keep_calling, NULL);
    for (int i = 0; i < 5; i++) {
        timed_descend(3, fork_here);
        if (!forked) {
            timed_descend(1, timed_leaf);
            dprintf(STDOUT_FILENO, "calls timed_descend 2\ncalls timed_leaf 1\n");
            _exit(4);
        }
        report(forked);
    }
    is_over = 1;
    pthread_join(thread, NULL);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        { "longjmp", run_longjmp },
        { "signals", run_signals },
        { "signal-jumps", run_signal_jumps },
        { "coroutines", run_coroutines },
        { "thread-ends", run_thread_ends },
        { "vfork", run_vfork },
        { "fork", run_fork },
    };

    for (size_t i = 0; count > 1 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (!strcmp(arguments[1], scenarios[i].name)) {
            scenarios[i].run();
            return 0;
        }
    }
    return 2;
}
