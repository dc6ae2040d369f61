/* Reads a table of timed records a batch at a time, and hides how its schema stores their times,
 * places and events. */
#ifndef GS_IMPORT_ROCPD_RECORDS_H
#define GS_IMPORT_ROCPD_RECORDS_H

#include "import/rocpd/reader.h"

#define ROCPD_BIT(column) (1U << (column))

enum {
    ROCPD_ON_THREAD = ROCPD_BIT(ROCPD_PID) | ROCPD_BIT(ROCPD_TID),
    ROCPD_ON_QUEUE = ROCPD_BIT(ROCPD_PID) | ROCPD_BIT(ROCPD_AGENT) | ROCPD_BIT(ROCPD_QUEUE) |
                     ROCPD_BIT(ROCPD_STREAM),
    ROCPD_OWN_COLUMNS = 12,
};

/* One worker's batch. */
struct rocpd_records {
    GS_WORKER_ALIGNED struct rocpd_set *set;
    const struct rocpd_reading *reading;
    size_t worker;
    struct gs_emitter *emitter;
    struct gs_tally *tally;
    struct gs_tuple_map labels, lanes; /* memos */

    const struct gs_batch *batch; /* its first columns are the reading's own */
    struct gs_rows rows;          /* with starts, rows, origins, correlations, labels and lanes */
    const int64_t *starts, *ends, *event_ids;
    const int64_t *place[ROCPD_PLACE_WIDTH];
    int64_t event[ROCPD_EVENT_WIDTH][GS_BATCH_ROWS];
    int64_t row[GS_BATCH_ROWS], origin[GS_BATCH_ROWS];
    int64_t label[GS_BATCH_ROWS], lane[GS_BATCH_ROWS]; /* for the reading to fill */

    int64_t looked_up_times[2][GS_BATCH_ROWS], looked_up_place[ROCPD_PLACE_WIDTH][GS_BATCH_ROWS];
};

struct rocpd_reading {
    enum rocpd_source source;
    enum gs_kind kind; /* that damage concerns */
    const char *stage;
    unsigned place_columns, event_columns; /* a bit for each that is wanted */
    struct gs_scan_column own[ROCPD_OWN_COLUMNS];
    int (*take)(struct rocpd_records *records, struct gs_error *err);
    void *user;
    bool in_order;  /* on one thread */
    bool is_repeat; /* the table's faults are noted by another reading */
};

int rocpd_read(struct rocpd_set *set, const struct rocpd_reading *reading, struct gs_error *err);

static inline const int64_t *rocpd_own(const struct rocpd_records *records, size_t column)
{
    return records->batch->columns[column].integers;
}

/* Sets each record's `out` to what `resolve`, which gets the records, says of its ids. */
bool rocpd_translate(struct rocpd_records *records, struct gs_tuple_map *memo,
                     const int64_t *const *ids, size_t width, gs_memo_fn *resolve, int64_t *out);
/* These fill `lane`, and return false when memory runs out. `domains` may be NULL. */
bool rocpd_find_thread_lanes(struct rocpd_records *records, const int64_t *domains);
bool rocpd_find_queue_lanes(struct rocpd_records *records);

/* Hands the whole batch to the builder. */
int rocpd_add(struct rocpd_records *records, enum gs_kind kind, struct gs_error *err);
/* Hands over one record, with its label and lane. */
struct gs_event_batch *rocpd_emit(struct rocpd_records *records, enum gs_kind kind, size_t i);

/* Whether the table's `size` column holds no sizes, as an early writer's does. It says so. */
int rocpd_has_false_sizes(struct rocpd_set *set, enum rocpd_source source, enum gs_kind kind,
                          bool *is_false, struct gs_error *err);

#endif
