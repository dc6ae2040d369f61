/* One event as `search`, `inspect` and `correlate` show it. */
#ifndef GS_QUERY_COMMON_EVENT_REF_H
#define GS_QUERY_COMMON_EVENT_REF_H

#include "query/common/query.h"

struct gs_range_context {
    const char *range_id, *name;
    int64_t depth, iter_index;
    const char *path;
};

struct gs_event_ref {
    const char *type, *key, *row_id, *name;
    int64_t start_ns, duration_ns;
    int64_t process_id, rank, device_id, stream_id, global_tid, tid;
    int64_t depth, unfinished;
    const struct gs_range_context *nvtx_context;
    struct gs_list grid, block;
    int64_t registers_per_thread, static_shared_memory, dynamic_shared_memory;
    const char *demangled_name, *mangled_name;
    int64_t bytes, copy_kind;
    const char *copy_kind_name;
    int64_t value, event_type, domain_id;
    const char *api, *collective, *input_shapes, *input_types;
    int64_t peer_rank, tag, communicator_id, communicator_size, communicator_rank, request_id;
    const char *address;
    int64_t bytes_in_use, bytes_reserved;
    double counter_value;
    const char *unit;
};

extern const struct gs_shape gs_event_ref_shape;
extern const struct gs_view_column gs_event_ref_columns[];

/* Fills a blank one. Depths need the query's links. */
void gs_event_ref_fill(const struct gs_query *query, struct gs_event event,
                       struct gs_event_ref *ref, struct gs_arena *arena);
/* The innermost range around the event's launch, or NULL. It heeds --any-thread. */
const struct gs_range_context *gs_range_context_of(const struct gs_query *query,
                                                   struct gs_event event, struct gs_arena *arena);

/* Every field of the record in its source, as gs_member. If that cannot be read just now, it warns:
 * the rest of the answer stands. */
struct gs_list gs_event_source(const struct gs_query *query, struct gs_event event);

const char *gs_row_id(struct gs_arena *arena, const struct gs_trace *trace, enum gs_kind kind,
                      int64_t row);
const char *gs_event_row_id(struct gs_arena *arena, const struct gs_trace *trace,
                            struct gs_event event);
const char *gs_event_name(const struct gs_trace *trace, struct gs_event event,
                          struct gs_arena *arena);
/* These give NULL for GS_NONE. */
const char *gs_address_text(int64_t address, struct gs_arena *arena);
const char *gs_path_name(const struct gs_query *query, int64_t path, struct gs_arena *arena);

struct gs_wanted_row {
    enum gs_kind kind;
    int64_t row;
};

int gs_parse_row_id(const struct gs_trace *trace, const char *text, struct gs_wanted_row *wanted,
                    struct gs_error *err);
/* The call's operands, in the arena. */
int gs_parse_row_ids(const struct gs_query *query, struct gs_wanted_row **rows,
                     struct gs_error *err);

/* The code that `quality` has for a note. */
const char *gs_note_name(enum gs_note_code code);

#endif
