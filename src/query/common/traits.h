/* What an event's surroundings say about it. GPU work has the surroundings of its launch. */
#ifndef GS_QUERY_COMMON_TRAITS_H
#define GS_QUERY_COMMON_TRAITS_H

#include "base/tuple_set.h"
#include "query/common/comm.h"
#include "query/common/enclosers.h"
#include "query/common/scan.h"

/* The value of each is GS_NONE for an event that lacks it. */
enum gs_trait {
    GS_TRAIT_STEP,   /* the N of its process's ProfilerStep#N in which it began, on any thread */
    GS_TRAIT_SHAPE,  /* for gs_shapes_in: its own input shapes, or its innermost operator's */
    GS_TRAIT_COMM,   /* a gs_comm_kind */
    GS_TRAIT_PYTHON, /* for gs_python_path: the frames around it; a frame's ends with itself */
    GS_TRAIT_COUNT
};

/* The other kinds lie on a GPU's time, with nothing to tie them to the host's. */
#define GS_STEPPED_KINDS \
    (GS_NAMED_KINDS & ~(GS_KIND(GS_GPU_RANGE) | GS_KIND(GS_GPU_EVENT) | GS_KIND(GS_COUNTER)))

struct gs_traits {
    bool is_ready[GS_TRAIT_COUNT], is_recorded[GS_TRAIT_COUNT];
    const uint8_t *comm_of_label;
    int64_t *step_of_label;
    /* By process, or by stream in a projected trace. Their values are labels. */
    gs_encloser_list *steps;
    gs_encloser_list *frames; /* by thread; their values are paths */
    size_t step_owners, frame_owners;
    struct gs_tuple_set python_paths; /* the outer path, and a string */
};

/* Makes the trait ready to read, and with it the query's links and traits. */
int gs_need_trait(struct gs_query *query, enum gs_trait trait, struct gs_error *err);
/* These do the same, and fail or warn if the trace lacks the evidence that `option` needs. */
int gs_require_trait(struct gs_query *query, enum gs_trait trait, const char *option,
                     struct gs_error *err);
int gs_expect_trait(struct gs_query *query, enum gs_trait trait, const char *option,
                    struct gs_error *err);

void gs_selection_read_trait(const struct gs_query *query, const struct gs_selection *selection,
                             enum gs_trait trait, int64_t *out);
int64_t gs_event_trait(const struct gs_query *query, struct gs_event event, enum gs_trait trait);
/* For GS_TRAIT_STEP, whose positions are among the scopes, and GS_TRAIT_PYTHON. May be NULL. */
const struct gs_encloser *gs_event_encloser(const struct gs_query *query, struct gs_event event,
                                            enum gs_trait trait);

/* The N of "ProfilerStep#N", or GS_NONE. */
int64_t gs_step_in_name(const char *name);
/* A JSON array, from a value of GS_TRAIT_SHAPE. Its data is NULL if there is none. */
struct gs_slice gs_shapes_in(const struct gs_trace *trace, int64_t shape);
/* The innermost frame's name, as a string of the trace. */
int64_t gs_python_context(const struct gs_query *query, int64_t path);
/* All the names, outermost first, joined by " > ". NULL for GS_NONE. */
const char *gs_python_path(const struct gs_query *query, int64_t path, struct gs_arena *arena);
/* The reverse, joined by " < ", for tables, which cut a long text's end. */
const char *gs_python_callers(const struct gs_query *query, int64_t path, struct gs_arena *arena);

#endif
