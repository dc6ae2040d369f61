/* The tables that become logs: GPU and network counters, and the scheduler's switches. */
#ifndef GS_IMPORT_NSYS_LOGS_H
#define GS_IMPORT_NSYS_LOGS_H

#include "import/nsys/reader.h"

struct nsys_log {
    const char *table;
    enum gs_log log;
    const char *time_column, *value_column;
    const char *label_columns[GS_MEMO_MAX_WIDTH];
    gs_memo_fn *label; /* a series, or for switches a label; any thread may ask */
    void *user;
};

int nsys_read_log(struct nsys_reader *reader, const struct nsys_log *log, struct gs_error *err);
/* counters.c */
int nsys_read_counters(struct nsys_reader *reader, struct gs_error *err);

#endif
