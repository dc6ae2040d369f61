/* Turns the arrays of records into events, on all threads. */
#ifndef GS_IMPORT_ROCPROF_JSON_EVENTS_H
#define GS_IMPORT_ROCPROF_JSON_EVENTS_H

#include <pthread.h>

#include "import/allocations.h"
#include "import/rocprof_json/catalogue.h"
#include "import/streams.h"

/* What can be taken from an array. With none of these, its records are only counted. */
enum {
    V3_TRACE_RECORDS = 1 << 0,
    V3_COUNTER_VALUES = 1 << 1,
    V3_COUNTED_KERNELS = 1 << 2, /* the dispatches that counter records describe */
    V3_STREAM_ANCHORS = 1 << 3,  /* the starts of dispatches, for streamed counters */
};

struct v3_sum {
    bool is_set;
    double total;
};

struct v3_worker {
    GS_WORKER_ALIGNED struct gs_allocations allocations;
    int64_t last_rows[GS_KIND_COUNT];
    int64_t record_count; /* of the last array */
    bool met_unlisted_agent;
    GS_VECTOR(struct v3_sum) sums; /* by counter name */
    GS_VECTOR(size_t) summed;      /* those that are set */
};

struct v3_events {
    struct gs_builder *builder;
    const struct gs_context *context;
    struct gs_emitter *emitters;
    struct v3_worker *workers;
    int64_t rows[GS_KIND_COUNT]; /* that earlier arrays took */
    struct gs_streams streams;
    pthread_mutex_t streams_lock;
    /* Of the array that is being read. */
    struct v3_catalogue *catalogue;
    unsigned parts;
    struct gs_rocm_category category; /* by its key, for records of a kind that is not listed */
    int64_t record_count;
};

/* It needs closing either way. */
int v3_events_open(struct v3_events *events, struct gs_builder *builder,
                   const struct gs_context *context, struct gs_error *err);
void v3_events_close(struct v3_events *events);
/* Reads the array that comes next; set the members that describe it first. */
int v3_read_array(struct v3_events *events, struct gs_json_document *document,
                  struct gs_error *err);
/* The same for an array of streamed counters. */
int v3_read_streams(struct v3_events *events, struct gs_json_document *document,
                    struct gs_error *err);
int v3_events_finish(struct v3_events *events, struct gs_error *err);

#endif
