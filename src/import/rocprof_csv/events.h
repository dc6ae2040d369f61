/* Makes events of rocprof's records, whether they come from CSV or from results.db. */
#ifndef GS_IMPORT_ROCPROF_CSV_EVENTS_H
#define GS_IMPORT_ROCPROF_CSV_EVENTS_H

#include "import/emitter.h"

enum rocprof_value {
    ROCPROF_START,
    ROCPROF_END,
    ROCPROF_PID,
    ROCPROF_THREAD,
    ROCPROF_CORRELATION, /* 0 is none */
    ROCPROF_DISPATCH,
    ROCPROF_QUEUE,
    ROCPROF_STREAM,
    ROCPROF_GRAPH, /* 0 is none */
    ROCPROF_GRAPH_NODE,
    ROCPROF_LDS,
    ROCPROF_VGPRS,
    ROCPROF_ACCUM_VGPRS,
    ROCPROF_BLOCK_X,
    ROCPROF_BLOCK_Y,
    ROCPROF_BLOCK_Z,
    ROCPROF_GRID_X, /* in work-items */
    ROCPROF_GRID_Y,
    ROCPROF_GRID_Z,
    ROCPROF_BYTES,
    ROCPROF_VALUE_COUNT
};

struct rocprof_record {
    int64_t row, origin, process, device;
    int64_t values[ROCPROF_VALUE_COUNT];
    bool is_flat; /* the x sizes are products */
};

/* One for each worker. */
struct rocprof_writer {
    struct gs_emitter *emitter;
    struct gs_tuple_map labels; /* by kind and name; its keys are 2 wide */
    unsigned kinds;             /* of the events added since it was last cleared */
    bool has_last_place;        /* on a GPU, where the next record most likely is too */
    struct gs_place last_place;
    int64_t last_lane;
};

struct rocprof_record rocprof_blank_record(void);

int64_t rocprof_kernel_label(struct rocprof_writer *writer, struct gs_slice name);
int64_t rocprof_gpu_lane(struct rocprof_writer *writer, const struct rocprof_record *record);

void rocprof_add_kernel(struct rocprof_writer *writer, const struct rocprof_record *record,
                        int64_t label, int64_t lane);
/* `kind` is GS_MEMCPY or GS_MEMSET. */
void rocprof_add_transfer(struct rocprof_writer *writer, const struct rocprof_record *record,
                          enum gs_kind kind, struct gs_slice name);
/* A call or the like on the record's thread. `api` may be NULL. */
void rocprof_add_call(struct rocprof_writer *writer, const struct rocprof_record *record,
                      enum gs_kind kind, struct gs_slice name, const char *api);
/* `style` is a gs_label_flag. */
void rocprof_add_range(struct rocprof_writer *writer, const struct rocprof_record *record,
                       struct gs_slice text, int64_t style);
void rocprof_add_counter(struct rocprof_writer *writer, const struct rocprof_record *record,
                         int64_t label, int64_t lane, double value);
int64_t rocprof_counter_label(struct rocprof_writer *writer, struct gs_slice name);

/* Hands over what waits, at the end of a piece of the source. */
int rocprof_end_piece(struct rocprof_writer *writer, struct gs_error *err);

#endif
