#ifndef BUSY_H
#define BUSY_H

#include <stdint.h>
#include <time.h>

/* Keeps the compiler from merging or dropping a function. */
#ifdef __clang__
#define DISTINCT __attribute__((noinline))
#else
#define DISTINCT __attribute__((noipa))
#endif

static inline int64_t time_on(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* For that much of the thread's CPU time, however busy the machine is. */
void spin(int milliseconds);
void use_signals(void);

#endif
