/* Vector code is chosen at run time, so one binary serves every x86-64 host. */
#ifndef GS_BASE_CPU_H
#define GS_BASE_CPU_H

#include <stdbool.h>

#if defined(__x86_64__) && !defined(GS_PORTABLE)
#define GS_HAVE_AVX2 1
#define GS_TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#else
#define GS_HAVE_AVX2 0
#define GS_TARGET_AVX2
#endif

#define GS_ALWAYS_INLINE static inline __attribute__((always_inline))

static inline bool gs_cpu_has_avx2(void)
{
#if GS_HAVE_AVX2
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
#else
    return false;
#endif
}

/* Defines `static void name PARAMETERS` from the GS_ALWAYS_INLINE function `name_loop`, which the
 * compiler vectorises twice: for AVX2 and for the baseline. */
#define GS_VECTORISED(name, parameters, arguments)    \
    GS_TARGET_AVX2 static void name##_avx2 parameters \
    {                                                 \
        name##_loop arguments;                        \
    }                                                 \
    static void name parameters                       \
    {                                                 \
        if (gs_cpu_has_avx2())                        \
            name##_avx2 arguments;                    \
        else                                          \
            name##_loop arguments;                    \
    }

#endif
