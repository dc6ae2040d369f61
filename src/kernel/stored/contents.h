/* What a database has on one workload, on its way to being definitions. */
#ifndef GS_KERNEL_STORED_CONTENTS_H
#define GS_KERNEL_STORED_CONTENTS_H

#include "base/tuple_set.h"
#include "codec/database.h"
#include "kernel/stored/stored.h"

#define STORED_EVERY_SCOPE (SIZE_MAX - 1)

enum {
    /* A slot's owner is a metric, or STORED_FIRST_RULE less the number of a rule. */
    STORED_FIRST_RULE = -1,
    STORED_RULE_HOLDS = -1, /* a rule's column; the others are the positions of its evidence */
};

struct stored_metric {
    int64_t panel, table, row;
    const char *panel_title, *table_title;
    struct gs_metric metric;
    bool is_on_request;
    size_t number; /* in the order of reading */
};

struct stored_value {
    size_t scope, slot;
    double number;
};

struct stored_contents {
    struct gs_database *db;
    const struct gs_context *context;
    struct gs_workload *workload;
    struct gs_definitions *definitions;
    struct gs_arena *arena; /* the workload's */
    size_t position, workload_count;
    int64_t workload_id;
    uint64_t damaged_places;

    /* By the database's ids. */
    struct gs_tuple_map kernel_names, kernel_numbers, metric_numbers;
    GS_VECTOR(const char *) names;
    GS_VECTOR(struct stored_metric) metrics;

    struct gs_string_set columns, rule_keys;
    struct gs_tuple_set slots; /* of an owner and a column */
    GS_VECTOR(struct stored_value) values;
    GS_VECTOR(const char *) reasons; /* by slot */
};

typedef bool stored_row_fn(struct stored_contents *contents, const struct gs_batch *batch,
                           size_t row);

/* In table order. `take` returns false when memory runs out. */
int stored_scan(struct stored_contents *contents, const char *table,
                const struct gs_scan_column *columns, size_t count, stored_row_fn *take,
                struct gs_error *err);
/* A clean copy of a cell, or `fallback` for a null. NULL when memory runs out. */
const char *stored_text(struct stored_contents *contents, struct gs_slice text,
                        const char *fallback);

/* Its facts, ceilings, kernels and dispatches. */
int stored_read_workload(struct stored_contents *contents, struct gs_error *err);
/* Its metrics and verdicts, with their values. */
int stored_read_values(struct stored_contents *contents, bool replaces_ceilings,
                       struct gs_error *err);
/* Makes the definitions' tables, and the workload's stored values. */
int stored_define(struct stored_contents *contents, struct gs_error *err);

#endif
