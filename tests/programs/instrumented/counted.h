#ifndef COUNTED_H
#define COUNTED_H

#include <stdatomic.h>
#include <stdio.h>

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif

/* Begins a function's definition. Its body must begin with COUNT(name). */
#define COUNTED(type, name, ...)                                 \
    static atomic_long name##_calls;                             \
    __attribute__((destructor)) static void tell_of_##name(void) \
    {                                                            \
        if (name##_calls)                                        \
            printf("calls " #name " %ld\n", (long)name##_calls); \
    }                                                            \
    KEPT static type name(__VA_ARGS__)

#define COUNT(name) atomic_fetch_add_explicit(&name##_calls, 1, memory_order_relaxed)

#endif
