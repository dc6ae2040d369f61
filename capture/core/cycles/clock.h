/* A quicker clock, for x86-64. Each library that wants it compiles clock.c in, so that its calls
 * are direct. Reading it leaves errno and the vector registers alone. */
#ifndef GS_CAPTURE_CORE_CYCLES_CLOCK_H
#define GS_CAPTURE_CORE_CYCLES_CLOCK_H

#include "core/capture.h"

typedef int (*gsc_clock)(clockid_t, struct timespec *);

/* `clock` is clock_gettime, or the vDSO's where libc's may be hooked; or NULL. */
void gsc_start_clock(gsc_clock clock);
int64_t gsc_kernel_time(void);
/* The same to within nanoseconds, and quicker. It must not interrupt itself. */
int64_t gsc_quick_time(void);

static inline void gsc_call_kernel(long number, long first, const void *second, void *third,
                                   long fourth)
{
    register long r10 __asm__("r10") = fourth;

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10)
                     : "rcx", "r11", "memory");
}

#endif
