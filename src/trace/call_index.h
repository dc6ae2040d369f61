/* Finds the API call behind a process's correlation id. It takes eight bytes of memory a call. */
#ifndef GS_TRACE_CALL_INDEX_H
#define GS_TRACE_CALL_INDEX_H

#include "base/vector.h"
#include "trace/store/table.h"

/* A set of correlation ids that may also hold some that were never added. */
enum {
    GS_ID_FILTER_BITS = 1 << 24
};

struct gs_id_filter {
    uint64_t words[GS_ID_FILTER_BITS / 64];
};

static inline void gs_id_filter_add(struct gs_id_filter *filter, int64_t id)
{
    filter->words[(uint64_t)id % GS_ID_FILTER_BITS / 64] |= UINT64_C(1) << (uint64_t)id % 64;
}

struct gs_process_calls {
    GS_VECTOR(uint64_t) entries; /* sorted: the id's low half above the call's position */
};

struct gs_call_index {
    const struct gs_table *calls;
    GS_VECTOR(struct gs_process_calls) processes;
    bool ids_collide; /* they span more than 32 bits, so two can share a low half */
};

/* Indexes the calls whose ids pass the filter, or all if it is NULL. The index needs freeing either
 * way. */
int gs_call_index_build(struct gs_call_index *index, const struct gs_table *calls,
                        const int64_t *process_of_lane, const struct gs_id_filter *filter,
                        struct gs_error *err);
void gs_call_index_free(struct gs_call_index *index);

/* One thread's place in the index. Look-ups are fastest when ids come roughly in order. */
struct gs_call_finder {
    const struct gs_call_index *index;
    struct gs_cursor correlation;
    size_t last_entry[16]; /* by process */
};

struct gs_call_finder gs_call_finder_on(const struct gs_call_index *index);

/* The position of the call that launched work starting at `start`, or GS_NONE. Where an id was used
 * again, it is the last call to begin by then, or the outermost if calls of that id nest. */
int64_t gs_find_call(struct gs_call_finder *finder, int64_t process, int64_t correlation,
                     int64_t start);

#endif
