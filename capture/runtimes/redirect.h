/* Leads a library's callers to hooks, without exporting any of its names. So a program that probes
 * for the library is told the truth, and it does not matter when or how the library is loaded. */
#ifndef GS_CAPTURE_RUNTIMES_REDIRECT_H
#define GS_CAPTURE_RUNTIMES_REDIRECT_H

#include "runtimes/objects.h"

/* Every integer or pointer argument travels in one word on x86-64 and AArch64, so a hook can pass
 * on arguments whose types it does not know. Words past the last argument hold rubbish. */
typedef uintptr_t gsr_word;

enum {
    GSR_MOST_ARGUMENTS = 13
};

#define GSR_PARAMETERS                                                                  \
    gsr_word a, gsr_word b, gsr_word c, gsr_word d, gsr_word e, gsr_word f, gsr_word g, \
        gsr_word h, gsr_word i, gsr_word j, gsr_word k, gsr_word l, gsr_word m
#define GSR_ARGUMENTS ((gsr_word[GSR_MOST_ARGUMENTS]){ a, b, c, d, e, f, g, h, i, j, k, l, m })

static inline gsr_word gsr_call(gsr_function function, const gsr_word *w)
{
    return ((gsr_word(*)(GSR_PARAMETERS))function)(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7],
                                                   w[8], w[9], w[10], w[11], w[12]);
}

static inline void *gsr_pointer(gsr_word word)
{
    return (void *)word; /* NOLINT(performance-no-int-to-ptr) */
}

struct gsr_hook {
    const char *name;
    gsr_function replacement;
    gsr_function original;   /* NULL if the library lacks it */
    uintptr_t plain_address; /* the same, unless the original is an alias with code of its own */
};

struct gsr_runtime {
    const char *setting; /* which turns it on */
    const char *alias;   /* a prefix, under which the library has the same functions again */
    const char *copy_code, *copy_message; /* the remark on a second such library */
    struct gsr_hook *hooks;
    size_t hook_count;
    bool (*recognise)(const struct gsr_object *object);
    /* Optional; before the hooks are set. The library's constructors may not have run. */
    void (*adopt)(const struct gsr_object *library);
};

extern const struct gsr_runtime gsr_mpi, gsr_nccl, gsr_gomp;

/* Folds a number into an id that JSON readers hold exactly. */
static inline int64_t gsr_mix_id(int64_t id, uint64_t number)
{
    uint64_t bits = ((uint64_t)id + 1) * 0x9E3779B97F4A7C15 ^ number;

    bits = (bits ^ bits >> 31) * 0xD6E8FEB86659FD93;
    bits = (bits ^ bits >> 29) * 0xD6E8FEB86659FD93;
    return id == GS_REC_NONE ? id : (int64_t)(bits >> 15);
}

#endif
