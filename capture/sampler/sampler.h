/* Samples stacks where perf events are refused. Each thread has a timer of its own CPU time, whose
 * signal copies the registers and the stack for the launcher to unwind. */
#ifndef GS_CAPTURE_SAMPLER_SAMPLER_H
#define GS_CAPTURE_SAMPLER_SAMPLER_H

#include <dlfcn.h>
#include <signal.h>

#include "core/capture.h"

/* It is ignored by default, so one that arrives after an exec or a reset of handlers is harmless.
 */
#define SAMPLER_SIGNAL SIGURG

/* Calls through to the next definition of a wrapped function. */
#define SAMPLER_NEXT(name) ((__typeof__(name) *)sampler_next(&next_##name, #name))
#define SAMPLER_WRAPS(name) static void *_Atomic next_##name

static inline void *sampler_next(void *_Atomic *found, const char *name)
{
    if (!*found)
        *found = dlsym(RTLD_NEXT, name);
    return *found;
}

/* timers.c */

/* Takes a sample if the signal is a timer's of ours, and says whether it is. */
bool sampler_take(const siginfo_t *info, const void *context);

/* signals.c */

/* Installs the handler. From then on the program only seems to handle and block the signal. */
bool sampler_take_signal(void);
/* Lets the signal through to this thread, which keeps seeming to block it if `seemed_blocked`, or
 * if it did block it. */
void sampler_unblock(bool seemed_blocked);
bool sampler_seems_blocked(void);

#endif
