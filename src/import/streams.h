/* Counters that an AMD GPU streams while a kernel runs (SPM). Each instance of a hardware block
 * reports what it counted since its last reading, at a tick of the GPU's own clock. */
#ifndef GS_IMPORT_STREAMS_H
#define GS_IMPORT_STREAMS_H

#include "base/string_set.h"
#include "base/tuple_set.h"
#include "import/emitter.h"

struct gs_streamed_value {
    int64_t lane;     /* of its process and device */
    int64_t name;     /* a number in `names` */
    int64_t xcc;      /* each has a series of its own; GS_NONE if unknown */
    int64_t instance; /* tells the values of one tick apart */
    int64_t dispatch; /* any number that gs_streams_anchor also gets */
    int64_t tick;
    int64_t row, origin; /* a reading takes those of its first value */
    double value;
};

/* A zeroed one is empty. One thread at a time. */
struct gs_streams {
    GS_VECTOR(struct gs_streamed_value) values;
    struct gs_string_set names;
    struct gs_tuple_map starts; /* by lane and dispatch */
};

/* Says when a dispatch began, on the host's clock. False when memory runs out. */
bool gs_streams_anchor(struct gs_streams *streams, int64_t lane, int64_t dispatch,
                       int64_t start_ns);
/* Emits a series for each name and XCC. */
void gs_streams_emit(struct gs_streams *streams, struct gs_emitter *emitter);
void gs_streams_free(struct gs_streams *streams);

#endif
