/* What the builder's files share. */
#ifndef GS_ATT_MODEL_BUILDER_STATE_H
#define GS_ATT_MODEL_BUILDER_STATE_H

#include <pthread.h>

#include "att/model/builder.h"
#include "base/string_set.h"

struct gs_att_builder_worker {
    GS_WORKER_ALIGNED struct gs_buffer packed;
    GS_VECTOR(struct gs_att_wave) waves; /* those in `packed` */
    GS_VECTOR(struct gs_att_cost) costs; /* by line */
    struct gs_att_content mended;
    int64_t unstitched, impossible;
};

struct gs_att_builder {
    struct gs_part_writer *writer;
    const struct gs_context *context;
    struct gs_att_builder_worker *workers;
    struct gs_att_facts facts;
    pthread_mutex_t lock;
    struct gs_buffer tables[GS_ATT_TABLE_COUNT];
    struct gs_string_set texts; /* a text is its offset in these bytes */
    struct gs_buffer repaired;
    bool lacks_memory;
};

extern const size_t gs_att_item_sizes[GS_ATT_TABLE_COUNT];

/* Writes the worker's packed waves, and lists them. */
int gs_att_flush_waves(struct gs_att_builder *builder, struct gs_att_builder_worker *worker,
                       struct gs_error *err);

static inline bool gs_att_is_cycle(int64_t time)
{
    return time >= 0 && time <= GS_ATT_LAST_CYCLE;
}

#endif
