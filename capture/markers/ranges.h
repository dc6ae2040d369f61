/* What NVTX and ROCTx have in common. */
#ifndef GS_CAPTURE_MARKERS_RANGES_H
#define GS_CAPTURE_MARKERS_RANGES_H

#include <wchar.h>

#include "core/capture.h"

enum range_sort {
    RANGE_PUSHED,
    RANGE_STARTED,
    RANGE_MARK,
    RANGE_SORT_COUNT
};

/* The name of a domain, or a registered string. There is one for each text, and it lasts. */
struct name {
    struct name *next;
    uint32_t id;
    _Atomic uint32_t defined_in; /* the fork that last logged it as a domain */
    /* As a string: the id of the domain that it was last used in, above its label there. */
    _Atomic uint64_t labels[RANGE_SORT_COUNT];
    char text[];
};

/* As NVTX lays it out and numbers it. It is small enough to pass in registers. */
struct message {
    enum {
        NO_MESSAGE,
        NARROW_MESSAGE,
        WIDE_MESSAGE,
        REGISTERED_MESSAGE
    } type;
    union {
        const char *text;
        const wchar_t *wide;
        struct name *registered;
    };
};

#define NARROW(value) ((struct message){ NARROW_MESSAGE, .text = (value) })
#define WIDE(value) ((struct message){ WIDE_MESSAGE, .wide = (value) })

/* The time, for what stays on one thread. */
int64_t range_time(void);

/* NULL without a text, or when memory runs out. A NULL domain is the default one. */
struct name *name_of(struct message message);
void name_thread(int64_t thread_id, struct message message);

void range_mark(struct name *domain, struct message message);
/* Ranges nest within a track. These return the range's depth from 0, or -1. */
int range_push(struct name *domain, uint32_t track, struct message message);
int range_pop(uint32_t track);
/* 0 if the range is not recorded. */
uint64_t range_start(struct name *domain, struct message message);
void range_stop(uint64_t handle);

#endif
