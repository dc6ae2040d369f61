/* Finds recorded stacks. Those of API calls can be most of a source, so an importer may leave their
 * frames to the samples part. They are then "late", and have negative ids there. */
#ifndef GS_TRACE_CALL_STACKS_H
#define GS_TRACE_CALL_STACKS_H

#include "base/tuple_set.h"
#include "trace/trace.h"

/* For an importer: a call's stack id, as its late frames must give it. */
static inline int64_t gs_late_id(int64_t id)
{
    return id < 0 ? GS_NONE : -1 - id;
}

/* The same for an id from the events part, which may be of several files. */
int64_t gs_late_stack(const struct gs_trace *events, int64_t stack);
bool gs_has_late_stacks(const struct gs_trace *events);

/* Some profilers carry a call's stack on a second record of the call, which is set aside. Set
 * `trace` in a zeroed finder. It is fastest on calls in order. */
struct gs_stack_finder {
    const struct gs_trace *trace;
    size_t loaded;               /* the block of calls, plus one */
    struct gs_tuple_map repeats; /* around that block: (lane, correlation) to a stack */
    struct gs_chunk_view stacks, lanes, correlations;
    bool lacks_memory;
};

/* GS_NONE if the call at that position has none. */
int64_t gs_stack_of_call(struct gs_stack_finder *finder, int64_t position);
void gs_stack_finder_free(struct gs_stack_finder *finder);

bool gs_has_stack(const struct gs_trace *trace, int64_t stack);

/* Whether CPU samples count by their durations, and not one each. That is so where they have both
 * a duration and a state, as a recording's do: one of those can stand for many periods. */
bool gs_samples_are_weighed(const struct gs_trace *samples);

typedef GS_VECTOR(int64_t) gs_stack_labels;

/* Leaf first; none if the trace has no such stack. False when memory runs out. */
bool gs_read_stack(const struct gs_trace *trace, int64_t stack, gs_stack_labels *labels);

#endif
