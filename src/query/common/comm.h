/* Tells communication from computation. Every verb that needs to know asks here. */
#ifndef GS_QUERY_COMMON_COMM_H
#define GS_QUERY_COMMON_COMM_H

#include "trace/links.h"

/* Names are searched for these in this order, so each comes before any that it contains. */
enum gs_comm_kind {
    GS_NOT_COMM,
    GS_COMM_UNKNOWN,
    GS_COMM_BARRIER,
    GS_COMM_ALL_REDUCE,
    GS_COMM_ALL_GATHER,
    GS_COMM_REDUCE_SCATTER,
    GS_COMM_ALL_TO_ALL,
    GS_COMM_BROADCAST,
    GS_COMM_SEND_RECV,
    GS_COMM_SEND,
    GS_COMM_RECV,
    GS_COMM_REDUCE,
    GS_COMM_GATHER,
    GS_COMM_SCATTER,
    GS_COMM_KIND_COUNT
};

/* Such as "all_reduce"; NULL for GS_NOT_COMM. */
const char *gs_comm_kind_name(enum gs_comm_kind kind);

/* By the label's name alone: the kernels of NCCL, RCCL and MSCCL, their calls and ranges, PyTorch's
 * distributed operators, and MPI calls. */
enum gs_comm_kind gs_comm_of_label(const struct gs_trace *trace, int64_t number);
/* The same for every label. NULL when memory runs out. */
const uint8_t *gs_comm_of_labels(const struct gs_trace *trace, struct gs_arena *arena);

/* One NCCL kernel serves many collectives, so its name can mislead. This trusts its recorded
 * arguments first, then the range that launched it. `of_label` is from gs_comm_of_labels. */
enum gs_comm_kind gs_comm_of_event(const struct gs_trace *trace, const struct gs_links *links,
                                   const uint8_t *of_label, struct gs_event event);

#endif
