/* Gathers the operators, ranges, calls and kernels of each collective, within each process. */
#ifndef GS_QUERY_COMMON_COLLECTIVES_H
#define GS_QUERY_COMMON_COLLECTIVES_H

#include "query/common/traits.h"

enum {
    GS_HEAD_ORDER_WIDTH = 3,
    GS_MEMBER_ORDER_WIDTH = 6
};

struct gs_collective_member {
    struct gs_event event;
    int64_t order[GS_MEMBER_ORDER_WIDTH]; /* which head it is under, then its place there */
};

struct gs_collective {
    enum gs_comm_kind kind;
    int64_t process, step;
    int64_t ordinal; /* among those of its kind, process and step */
    struct gs_span span;
    int64_t kernel_ns; /* GS_NONE if it has no kernel */
    /* The outermost operator, range or call comes first, if there is one, and kernels last. */
    const struct gs_collective_member *members;
    size_t member_count;
    /* Gloo's range on its own thread, matched by order alone. Its position may be GS_NONE. */
    struct gs_event execution;
    /* The one call that names a communicator. Its position is GS_NONE for none or several. */
    struct gs_event call;
};

struct gs_collectives {
    struct gs_collective *items; /* by start; they live as long as the result */
    size_t count;
};

/* Of the filter, it heeds the processes and the step. */
int gs_find_collectives(struct gs_query *query, const struct gs_filter *filter,
                        struct gs_collectives *found, struct gs_error *err);

#endif
