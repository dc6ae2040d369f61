/* One event as the pytorch verbs show it. */
#ifndef GS_QUERY_PYTORCH_EVENT_H
#define GS_QUERY_PYTORCH_EVENT_H

#include "query/common/event_ref.h"
#include "query/pytorch/dialect.h"

struct gs_torch_ref {
    const char *key, *row_id, *type, *name;
    int64_t start_ns, duration_ns;
    int64_t rank, device_id, stream_id, step, is_comm, external_id, correlation_id;
    const char *comm_kind;
    int64_t bytes;
    const char *shape;
    int64_t unfinished;
};

extern const struct gs_shape gs_torch_ref_shape;
extern const struct gs_view_column gs_torch_ref_columns[];

/* These give NULL for a position of GS_NONE. */
const char *gs_torch_row_id(const struct gs_torch *torch, struct gs_event event,
                            struct gs_arena *arena);
const struct gs_torch_ref *gs_torch_ref_of(const struct gs_torch *torch, struct gs_event event);

/* Fills a blank one. */
void gs_torch_ref_fill(const struct gs_torch *torch, struct gs_event event,
                       struct gs_torch_ref *ref, struct gs_arena *arena);
/* The events must live as long as the result. */
struct gs_list gs_torch_refs(const struct gs_torch *torch, const struct gs_event *events,
                             size_t count);

/* The position is GS_NONE if there is no such event; text that is no row id also gets a warning. */
struct gs_event gs_torch_find(const struct gs_torch *torch, const char *row_id);

/* What a key needs at its end to keep the rows of several processes apart; often "". */
const char *gs_torch_process_segment(const struct gs_trace *trace, const struct gs_process *process,
                                     bool names_rank, struct gs_arena *arena);

#endif
