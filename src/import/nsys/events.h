/* Reads one table of events, as a description of its columns says. */
#ifndef GS_IMPORT_NSYS_EVENTS_H
#define GS_IMPORT_NSYS_EVENTS_H

#include "import/nsys/reader.h"

enum {
    NSYS_LABEL_IDS = 3,
    NSYS_COPIED_COLUMNS = 12,
    NSYS_SPARE_COLUMNS = 6
};

/* One worker's state, and the batch it is translating. */
struct nsys_worker {
    GS_WORKER_ALIGNED struct nsys_reader *reader;
    const struct nsys_table *table;
    struct gs_tally *tally;
    struct gs_tuple_map labels, lanes;
    struct gs_string_memo strings;
    struct gs_call_finder finder;

    struct gs_rows rows;
    const int64_t *ends;
    const int64_t *label_ids[NSYS_LABEL_IDS];
    const struct gs_slice *texts; /* of `text_column` */
    int64_t label[GS_BATCH_ROWS], lane[GS_BATCH_ROWS], exclusion[GS_BATCH_ROWS];
    int64_t spare[NSYS_SPARE_COLUMNS][GS_BATCH_ROWS]; /* for the table's `adjust` */
};

struct nsys_table {
    const char *name;
    enum gs_kind kind;
    enum gs_capability capability;
    const char *time_column; /* for instants; NULL means "start" and "end" */
    const char *label_columns[NSYS_LABEL_IDS];
    const char *text_column;
    struct {
        const char *name;
        enum gs_column column;
    } copied[NSYS_COPIED_COLUMNS];
    /* Optional. Runs once lanes are known, and may replace columns of `rows` and `label_ids`. */
    void (*adjust)(struct nsys_worker *worker);
    struct gs_label (*label)(struct nsys_worker *worker, const int64_t *ids);
};

int nsys_read_table(struct nsys_reader *reader, const struct nsys_table *table,
                    struct gs_error *err);

/* The string of a StringIds id, else `fallback`, which may be NULL. */
int64_t nsys_name(struct nsys_worker *worker, int64_t id, const char *fallback);
/* Replaces a column by a copy in `spare` in which NSYS_NO_ID is missing. */
void nsys_drop_no_id(struct nsys_worker *worker, enum gs_column column, int64_t *spare);

int nsys_read_cuda(struct nsys_reader *reader, struct gs_error *err);
int nsys_read_syncs(struct nsys_reader *reader, struct gs_error *err);
int nsys_read_nvtx(struct nsys_reader *reader, struct gs_error *err);

#endif
