/* Hands events to the builder one at a time, for formats whose records of different kinds are
 * mixed. Each worker has its own. Failures are kept, and reported by gs_emitter_flush. */
#ifndef GS_IMPORT_EMITTER_H
#define GS_IMPORT_EMITTER_H

#include "import/memo.h"

/* No power of two, or all of a row's columns would fall in one set of the processor's cache. */
enum {
    GS_EMITTER_ROWS = 504
};

/* The waiting events of one kind. */
struct gs_event_batch {
    size_t count;
    uint64_t used; /* the columns that some event has set */
    int64_t ends[GS_EMITTER_ROWS];
    int64_t columns[GS_COLUMN_COUNT][GS_EMITTER_ROWS];
};

struct gs_emitter {
    GS_WORKER_ALIGNED struct gs_builder *builder;
    size_t worker;
    struct gs_string_memo strings;
    struct gs_tuple_map labels, lanes;
    struct gs_event_batch *batches; /* by kind; last, one for frames */
    bool failed;
    struct gs_error failure;
};

/* One for each of the context's threads. NULL when memory runs out. */
struct gs_emitter *gs_emitters_new(struct gs_builder *builder, const struct gs_context *context);
/* Flushes them all. */
int gs_emitters_finish(struct gs_emitter *emitters, const struct gs_context *context,
                       struct gs_error *err);
void gs_emitters_free(struct gs_emitter *emitters, const struct gs_context *context);

/* Hands over what waits. Call it now and then, so that a full disk ends the import soon. */
int gs_emitter_flush(struct gs_emitter *emitter, struct gs_error *err);

/* The builder's, mostly without its lock. */
int64_t gs_emitter_label(struct gs_emitter *emitter, struct gs_label label);
int64_t gs_emitter_lane(struct gs_emitter *emitter, struct gs_place place);

static inline int64_t gs_emitter_string(struct gs_emitter *emitter, struct gs_slice text)
{
    return gs_memo_string(&emitter->strings, emitter->builder, text);
}

/* What every event has; gs_builder_add says what a missing time means. */
struct gs_event_core {
    int64_t row, start, end, label, lane;
};

/* Adds an event. Its other columns are missing unless they are set before the next of its kind. */
struct gs_event_batch *gs_emit(struct gs_emitter *emitter, enum gs_kind kind,
                               struct gs_event_core core);
/* Adds one frame of a stack; depth 0 is the leaf. The label's kind is GS_NONE. */
void gs_emit_frame(struct gs_emitter *emitter, int64_t stack, int64_t depth, int64_t label,
                   int64_t address);

void gs_event_batch_use(struct gs_event_batch *batch, enum gs_column column);

static inline void gs_emit_set(struct gs_event_batch *batch, enum gs_column column, int64_t value)
{
    if (GS_UNLIKELY(!(batch->used >> column & 1)))
        gs_event_batch_use(batch, column);
    batch->columns[column][batch->count - 1] = value;
}

#endif
