/* The events that are directly tied to one event, for `inspect` and `correlate`. */
#ifndef GS_QUERY_PYTORCH_RELATIVES_H
#define GS_QUERY_PYTORCH_RELATIVES_H

#include "query/pytorch/event.h"

typedef GS_VECTOR(struct gs_event) gs_torch_events;

struct gs_torch_link {
    const char *key, *from_row_id, *to_row_id, *kind, *confidence;
};

extern const struct gs_shape gs_torch_link_shape;

/* A position of GS_NONE means that there is none. Ranges, operators and calls nest on a thread;
 * Python frames nest among themselves. */
struct gs_event gs_torch_parent(const struct gs_query *query, struct gs_event event);
struct gs_event gs_torch_step(const struct gs_query *query, struct gs_event event);
struct gs_event gs_torch_launch(const struct gs_query *query, struct gs_event work);

/* These add to the list. False when memory runs out. */
bool gs_torch_add_children(const struct gs_query *query, struct gs_event event,
                           gs_torch_events *list);
/* What a call launched; nothing for other events. */
bool gs_torch_add_work(const struct gs_query *query, struct gs_event event, gs_torch_events *list);

/* Sorts the events by start, drops repeats and absent ones, and has the result free them. */
int gs_torch_settle(const struct gs_query *query, gs_torch_events *list, struct gs_error *err);

/* The links among settled events: all of them, or only those of `end` unless it is NULL. */
struct gs_list gs_torch_links(const struct gs_torch *torch, const gs_torch_events *list,
                              const struct gs_event *end);

#endif
