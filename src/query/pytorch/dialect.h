/* What the pytorch verbs share: their types of event, flags, error codes and form of answer. The
 * work is done by the code of the plain verbs. */
#ifndef GS_QUERY_PYTORCH_DIALECT_H
#define GS_QUERY_PYTORCH_DIALECT_H

#include "query/common/traits.h"
#include "query/pytorch/verbs.h"

/* In the order of their names. */
enum gs_torch_type {
    GS_TORCH_ANNOTATION,
    GS_TORCH_COMM,
    GS_TORCH_CPU_OP,
    GS_TORCH_DRIVER,
    GS_TORCH_GRAPH,
    GS_TORCH_KERNEL,
    GS_TORCH_MEMCPY,
    GS_TORCH_MEMORY,
    GS_TORCH_MEMSET,
    GS_TORCH_PYTHON,
    GS_TORCH_RUNTIME,
    GS_TORCH_STEP,
    GS_TORCH_TYPE_COUNT /* stands for none */
};

struct gs_torch_type_info {
    const char *name, *prefix; /* the prefix is that of its row ids */
    enum gs_kind kind;
};

extern const struct gs_torch_type_info gs_torch_types[GS_TORCH_TYPE_COUNT];

/* It lives as long as the result. Steps and communication are ready to read. */
struct gs_torch {
    struct gs_query *query;
    const uint8_t *type_of_label;
    struct gs_filter filter; /* from whichever flags the verb has */
};

typedef int gs_torch_answer_fn(struct gs_torch *torch, struct gs_error *err);

/* Opens the trace, has the verb answer, and words the outcome as the family does. */
int gs_torch_run(const struct gs_call *call, struct gs_result *result, gs_torch_answer_fn *answer,
                 struct gs_error *err);
/* Two of its steps. The family's offsets count from the first event of any type. */
void gs_torch_widen_span(struct gs_query *query);
/* Names the contract, renames any error, and returns `rc`. */
int gs_torch_conclude(int rc, struct gs_result *result, struct gs_error *err);

extern const struct gs_flag gs_torch_flag_type, gs_torch_flag_all_ranks;

#define GS_TORCH_RANK_FLAGS &gs_flag_step, &gs_flag_rank, &gs_torch_flag_all_ranks, &gs_flag_strict
#define GS_TORCH_SCOPE_FLAGS \
    &gs_flag_from, &gs_flag_to, &gs_flag_device, &gs_flag_stream, GS_TORCH_RANK_FLAGS
#define GS_TORCH_EVENT_FLAGS                                                                      \
    &gs_torch_flag_type, &gs_flag_name, &gs_flag_name_regex, &gs_flag_duration, &gs_flag_is_comm, \
        GS_TORCH_SCOPE_FLAGS

/* Each verb's shape lists the members that it has. */
struct gs_torch_auxiliary {
    const struct gs_torch_scope *scope;
    struct gs_list time_window_ns, axes;
    int64_t interval_ns, aggregate, cross_rank_skew;
    const char *group_by;
};

extern const struct gs_shape gs_torch_scope_shape;

#define GS_TORCH_AUXILIARY(...) GS_FIELD(struct gs_torch_auxiliary, __VA_ARGS__)
#define GS_TORCH_SCOPE_FIELDS                                                                     \
    GS_TORCH_AUXILIARY(scope, GS_OBJECT, GS_ALWAYS, "The ranks and step", &gs_torch_scope_shape), \
        GS_TORCH_AUXILIARY(time_window_ns, GS_INTEGERS, GS_OPTIONAL,                              \
                           "Start and end of the window")

struct gs_torch_data {
    int64_t count, total_matched;
    struct gs_list rows;
    const void *auxiliary;
};

#define GS_TORCH_ROW_FIELDS(help, row_shape) \
    GS_LIST_FIELDS(struct gs_torch_data),    \
        GS_FIELD(struct gs_torch_data, rows, GS_OBJECTS, GS_ALWAYS, help, row_shape)
#define GS_TORCH_DATA_FIELDS(help, row_shape, auxiliary_shape)                                    \
    GS_TORCH_ROW_FIELDS(help, row_shape),                                                         \
        GS_FIELD(struct gs_torch_data, auxiliary, GS_OBJECT, GS_ALWAYS, "About the whole answer", \
                 auxiliary_shape)

int gs_torch_set_data(struct gs_result *result, struct gs_list rows, int64_t total_matched,
                      const void *auxiliary, struct gs_error *err);
/* Sets the data from a table's items, and adds the table and all that the filter has to say. It
 * fills in the auxiliary's scope and window. `things` names the rows. */
int gs_torch_answer(const struct gs_torch *torch, struct gs_view table, int64_t total_matched,
                    const char *things, struct gs_torch_auxiliary auxiliary, struct gs_error *err);

/* "none" for GS_NONE. */
const char *gs_torch_number(int64_t number, struct gs_arena *arena);

#endif
