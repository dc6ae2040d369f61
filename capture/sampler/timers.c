/* Gives each thread a timer, and takes its samples. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

#include "core/stacks.h"
#include "record/raw_stacks.h"
#include "sampler/sampler.h"

enum {
    NS_PER_SECOND = 1000000000,
    ROOT_FRAME_BYTES = 64, /* the first frame ends a little above __libc_stack_end */
};

struct sampled_thread {
    bool has_timer;
    int timer;
    uintptr_t stack_low, stack_high;
};

struct beginning {
    void *(*function)(void *);
    thrd_start_t c11_function;
    void *argument;
    bool seems_blocked;
};

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern void *__libc_stack_end;

static GSC_THREAD_LOCAL struct sampled_thread self;
static int64_t period; /* 0 in a process that is not sampled */
static size_t most_bytes;
static pthread_key_t exit_key;

SAMPLER_WRAPS(pthread_create);
SAMPLER_WRAPS(thrd_create);

static void copy_registers(struct gs_raw_sample *sample, const mcontext_t *machine)
{
#ifdef __aarch64__
    sample->pc = machine->pc;
    sample->sp = machine->sp;
    sample->fp = machine->regs[29];
    sample->link = machine->regs[30];
#else
    sample->pc = (uint64_t)machine->gregs[REG_RIP];
    sample->sp = (uint64_t)machine->gregs[REG_RSP];
    sample->fp = (uint64_t)machine->gregs[REG_RBP];
    sample->base = (uint64_t)machine->gregs[REG_RBX];
#endif
}

/* Not memcpy, which a sanitizer in the program would check. */
static void copy_words(uint64_t *out, const volatile uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        out[i] = words[i];
}

/* The end of another stack, as a coroutine has, is unknown. The kernel stops at a gap. */
static size_t copy_stack(struct gs_raw_sample *sample)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    struct iovec from = { (void *)(uintptr_t)sample->sp, most_bytes };
    struct iovec to = { sample->stack, most_bytes };

    if (sample->sp < self.stack_low || sample->sp >= self.stack_high || sample->sp % 8) {
        long size = syscall(SYS_process_vm_readv, syscall(SYS_gettid), &to, 1L, &from, 1L, 0L);

        return size > 0 ? (size_t)size : 0;
    }

    size_t size =
        self.stack_high - sample->sp < most_bytes ? self.stack_high - sample->sp : most_bytes;

    copy_words(to.iov_base, from.iov_base, size / 8);
    return size;
}

bool sampler_take(const siginfo_t *info, const void *context)
{
    if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &period)
        return false;

    int saved_errno = errno;
    struct gs_raw_sample *sample =
        gsc_capturing() ? (void *)gsc_reserve_sample(sizeof(*sample) + most_bytes) : NULL;

    if (sample) {
        /* The kernel looks at these timers only at its ticks, so several periods may have passed.
         */
        *sample = (struct gs_raw_sample){
            { GS_RAW_SAMPLE }, gsc_now(), period * (1 + (int64_t)info->si_overrun), sched_getcpu()
        };
        copy_registers(sample, &((const ucontext_t *)context)->uc_mcontext);

        size_t size = copy_stack(sample);

        sample->is_partial = size == most_bytes;
        sample->head.words = (uint16_t)((sizeof(*sample) + size) / 8);
        gsc_publish_sample(&sample->head);
    }
    errno = saved_errno;
    return true;
}

static struct timespec timespec_of(int64_t ns)
{
    return (struct timespec){ ns / NS_PER_SECOND, ns % NS_PER_SECOND };
}

/* The first period is of any length, so that short threads are sampled too. */
static bool start_timer(void)
{
    struct sigevent event = { .sigev_value.sival_ptr = &period,
                              .sigev_signo = SAMPLER_SIGNAL,
                              .sigev_notify = SIGEV_THREAD_ID };
    struct itimerspec times = { timespec_of(period), timespec_of(1 + gsc_now() % period) };

    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    self.has_timer = syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &self.timer) == 0;
    return self.has_timer && syscall(SYS_timer_settime, self.timer, 0, &times, NULL) == 0;
}

static void stop_timer(void *unused)
{
    (void)unused;
    if (self.has_timer)
        syscall(SYS_timer_delete, self.timer);
    self.has_timer = false;
}

/* The C library would read /proc for the first thread's. */
static void find_stack(void)
{
    pthread_attr_t attributes;
    struct rlimit limit;
    void *low;
    size_t size;

    if (syscall(SYS_gettid) == getpid() && getrlimit(RLIMIT_STACK, &limit) == 0) {
        self.stack_high = (uintptr_t)__libc_stack_end + ROOT_FRAME_BYTES;
        self.stack_low = self.stack_high - (limit.rlim_cur < 64 << 20 ? limit.rlim_cur : 64 << 20);
    } else if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        if (pthread_attr_getstack(&attributes, &low, &size) == 0) {
            self.stack_low = (uintptr_t)low;
            self.stack_high = self.stack_low + size;
        }
        pthread_attr_destroy(&attributes);
    }
}

static void sample_this_thread(void)
{
    struct gsc_thread *thread = gsc_enter();

    if (!thread)
        return;
    if (!self.stack_high)
        find_stack();
    pthread_setspecific(exit_key, &self);
    if (!gsc_open_samples(thread) || !start_timer())
        gsc_remark(thread, GS_REC_LOSS, GS_REC_KIND_TEXT, "threads-unsampled", 1,
                   "of the threads could not be given a timer or a log, and have no samples.");
    gsc_leave(thread);
}

static void log_modules(void)
{
    struct gsc_thread *thread = period ? gsc_enter() : NULL;

    if (thread) {
        gsc_log_modules(thread);
        gsc_leave(thread);
    }
}

/* A child has no timers. */
static void begin_child(void)
{
    self.has_timer = false;
    log_modules();
    sample_this_thread();
}

static void begin_process(void)
{
    const char *wanted = gsc_setting("sample-period"), *bytes = gsc_setting("sample-bytes");

    if (!wanted || !bytes || pthread_key_create(&exit_key, stop_timer) || !sampler_take_signal())
        return;
    period = strtoll(wanted, NULL, 10);
    most_bytes = strtoul(bytes, NULL, 10);
    pthread_atfork(NULL, NULL, begin_child);
    gsc_before_exec(log_modules);
    log_modules();
    sampler_unblock(false);
    sample_this_thread();
}

/* Another library's constructor may start threads before ours runs. */
__attribute__((constructor)) static void begin_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;

    pthread_once(&once, begin_process);
    errno = saved_errno;
}

__attribute__((destructor)) static void end_process(void)
{
    log_modules();
}

static struct beginning begin_thread(void *allocated)
{
    struct beginning beginning = *(struct beginning *)allocated;
    struct gsc_thread *thread = gsc_enter();

    free(allocated);
    if (thread)
        gsc_leave(thread);
    sampler_unblock(beginning.seems_blocked);
    sample_this_thread();
    return beginning;
}

static void *run_thread(void *allocated)
{
    struct beginning beginning = begin_thread(allocated);

    return beginning.function(beginning.argument);
}

static int run_c11_thread(void *allocated)
{
    struct beginning beginning = begin_thread(allocated);

    return beginning.c11_function(beginning.argument);
}

/* NULL if the thread is to run unsampled. Inside gsc_enter, allocations are not traced. */
static struct beginning *plan_thread(struct beginning beginning)
{
    begin_once();

    struct gsc_thread *thread = period ? gsc_enter() : NULL;
    struct beginning *allocated = period ? malloc(sizeof(*allocated)) : NULL;

    if (thread)
        gsc_leave(thread);
    beginning.seems_blocked = sampler_seems_blocked();
    if (allocated)
        *allocated = beginning;
    return allocated;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

GSC_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                              void *(*function)(void *), void *argument)
{
    struct beginning *plan = plan_thread((struct beginning){ function, NULL, argument });
    int rc = SAMPLER_NEXT(pthread_create)(thread, attributes, plan ? run_thread : function,
                                          plan ? plan : argument);

    if (rc)
        free(plan);
    return rc;
}

GSC_EXPORT int thrd_create(thrd_t *thread, thrd_start_t function, void *argument)
{
    struct beginning *plan = plan_thread((struct beginning){ NULL, function, argument });
    int rc =
        SAMPLER_NEXT(thrd_create)(thread, plan ? run_c11_thread : function, plan ? plan : argument);

    if (rc != thrd_success)
        free(plan);
    return rc;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
