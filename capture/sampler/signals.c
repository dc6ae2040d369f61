/* Keeps the sampler's signal flowing, while the program sees what it would unrecorded: its own
 * handler is called for the signals that are not ours, and it reads back the masks that it set. */
#include <pthread.h>
#include <stddef.h>

#include "sampler/sampler.h"

typedef void (*plain_handler)(int);

static _Atomic bool is_taken;
/* What the program asked for. A new one goes in the other place, as a handler may be reading. */
static struct sigaction asked[2];
static _Atomic unsigned asked_place;
static _Atomic uint64_t widened; /* the signals to whose handlers' masks ours was added */
static GSC_THREAD_LOCAL bool seems_blocked;

SAMPLER_WRAPS(sigaction);
SAMPLER_WRAPS(signal);
SAMPLER_WRAPS(sysv_signal);
SAMPLER_WRAPS(pthread_sigmask);
SAMPLER_WRAPS(sigprocmask);

static bool has_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static void handle(int number, siginfo_t *info, void *context)
{
    struct sigaction *action = &asked[asked_place];

    if (sampler_take(info, context) || !has_handler(action))
        return;

    plain_handler plain = action->sa_handler;
    void (*informed)(int, siginfo_t *, void *) = action->sa_sigaction;

    if (action->sa_flags & SA_RESETHAND)
        action->sa_handler = SIG_DFL;
    if (action->sa_flags & SA_SIGINFO)
        informed(number, info, context);
    else
        plain(number);
}

/* While a sample is taken, no other handler may run and jump away. */
static int install(const struct sigaction *wanted)
{
    struct sigaction ours = { .sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_RESTART };

    sigfillset(&ours.sa_mask);
    if (has_handler(wanted)) {
        ours.sa_mask = wanted->sa_mask;
        ours.sa_flags = SA_SIGINFO | (wanted->sa_flags & (SA_ONSTACK | SA_RESTART));
    }
    asked[!asked_place] = *wanted;
    asked_place = !asked_place;
    return SAMPLER_NEXT(sigaction)(SAMPLER_SIGNAL, &ours, NULL);
}

bool sampler_take_signal(void)
{
    struct sigaction former;

    /* They are found now, since handlers may call them. */
    is_taken = SAMPLER_NEXT(signal) && SAMPLER_NEXT(sysv_signal) && SAMPLER_NEXT(sigprocmask) &&
               SAMPLER_NEXT(pthread_sigmask) &&
               SAMPLER_NEXT(sigaction)(SAMPLER_SIGNAL, NULL, &former) == 0 && install(&former) == 0;
    return is_taken;
}

void sampler_unblock(bool seemed_blocked)
{
    sigset_t ours, former;

    sigemptyset(&ours);
    sigaddset(&ours, SAMPLER_SIGNAL);
    SAMPLER_NEXT(pthread_sigmask)(SIG_UNBLOCK, &ours, &former);
    seems_blocked = seemed_blocked || sigismember(&former, SAMPLER_SIGNAL) == 1;
}

bool sampler_seems_blocked(void)
{
    return seems_blocked;
}

/* A program that handles the signal itself gets to block it in earnest. */
static int change_mask(int (*change)(int, const sigset_t *, sigset_t *), int how,
                       const sigset_t *set, sigset_t *former)
{
    bool seemed_blocked = seems_blocked, is_named = set && sigismember(set, SAMPLER_SIGNAL) == 1;
    sigset_t passed;

    if (is_taken && is_named && how != SIG_UNBLOCK && !has_handler(&asked[asked_place])) {
        passed = *set;
        sigdelset(&passed, SAMPLER_SIGNAL);
        set = &passed;
    }

    int rc = change(how, set, former);

    if (rc == 0 && set && (is_named || how == SIG_SETMASK))
        seems_blocked = set == &passed;
    if (rc == 0 && former && seemed_blocked)
        sigaddset(former, SAMPLER_SIGNAL);
    return rc;
}

/* An alternate stack may have no room for a second signal. */
static int set_other_action(int number, const struct sigaction *action, struct sigaction *former)
{
    uint64_t bit = UINT64_C(1) << (number - 1) % 64;
    bool was_widened = widened & bit;
    bool widens = action && action->sa_flags & SA_ONSTACK &&
                  sigismember(&action->sa_mask, SAMPLER_SIGNAL) == 0;
    struct sigaction passed;

    if (widens) {
        passed = *action;
        sigaddset(&passed.sa_mask, SAMPLER_SIGNAL);
    }

    int rc = SAMPLER_NEXT(sigaction)(number, widens ? &passed : action, former);

    if (rc == 0 && former && was_widened)
        sigdelset(&former->sa_mask, SAMPLER_SIGNAL);
    if (rc == 0 && widens)
        widened |= bit;
    else if (rc == 0 && action)
        widened &= ~bit;
    return rc;
}

static int set_own_action(const struct sigaction *action, struct sigaction *former)
{
    struct sigaction before = asked[asked_place];
    int rc = action ? install(action) : 0;

    if (former)
        *former = before;
    if (seems_blocked && has_handler(&asked[asked_place])) {
        sigset_t ours;

        sigemptyset(&ours);
        sigaddset(&ours, SAMPLER_SIGNAL);
        change_mask(SAMPLER_NEXT(pthread_sigmask), SIG_BLOCK, &ours, NULL);
    }
    return rc;
}

static plain_handler set_own_handler(plain_handler handler, unsigned flags)
{
    struct sigaction action = { .sa_handler = handler, .sa_flags = (int)flags };

    if (flags & SA_RESTART) /* as the C library does */
        sigaddset(&action.sa_mask, SAMPLER_SIGNAL);
    return set_own_action(&action, &action) == 0 ? action.sa_handler : SIG_ERR;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

GSC_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *former)
{
    if (number <= 0)
        return SAMPLER_NEXT(sigaction)(number, action, former);
    return is_taken && number == SAMPLER_SIGNAL ? set_own_action(action, former)
                                                : set_other_action(number, action, former);
}

GSC_EXPORT plain_handler signal(int number, plain_handler handler)
{
    return is_taken && number == SAMPLER_SIGNAL ? set_own_handler(handler, SA_RESTART)
                                                : SAMPLER_NEXT(signal)(number, handler);
}

GSC_EXPORT plain_handler sysv_signal(int number, plain_handler handler)
{
    return is_taken && number == SAMPLER_SIGNAL ? set_own_handler(handler, SA_RESETHAND)
                                                : SAMPLER_NEXT(sysv_signal)(number, handler);
}

/* What `signal` means in a program that is compiled as strict C. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
GSC_EXPORT plain_handler __sysv_signal(int number, plain_handler handler)
{
    return sysv_signal(number, handler);
}

GSC_EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *former)
{
    return change_mask(SAMPLER_NEXT(pthread_sigmask), how, set, former);
}

GSC_EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *former)
{
    return change_mask(SAMPLER_NEXT(sigprocmask), how, set, former);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
