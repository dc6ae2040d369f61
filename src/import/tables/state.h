/* What the restorer's files share. */
#ifndef GS_IMPORT_TABLES_STATE_H
#define GS_IMPORT_TABLES_STATE_H

#include <pthread.h>

#include "base/text.h"
#include "import/emitter.h"
#include "import/tables/restorer.h"

enum {
    GS_MOST_FACT_COLUMNS = 12
};

/* A row of a small relation. Its texts are the builder's strings. */
struct gs_fact {
    size_t relation;
    int64_t values[GS_MOST_FACT_COLUMNS];
};

struct gs_restoring_worker {
    GS_WORKER_ALIGNED struct gs_tuple_map processes; /* by host and pid */
    struct gs_tuple_map domains;                     /* their names, by process and id */
    int64_t event_count;
};

struct gs_restorer {
    struct gs_builder *builder;
    const struct gs_context *context;
    struct gs_emitter *emitters;
    struct gs_restoring_worker *workers;
    struct gs_relation relations[GS_RELATION_COUNT];
    struct gs_string_set argument_names;
    /* For each of those and each relation: the first column that it names, plus one. */
    GS_VECTOR(uint8_t) argument_columns;
    bool is_of_samples;

    pthread_mutex_t lock; /* over the rest */
    GS_VECTOR(struct gs_fact) facts;
    int64_t file_count;
};

static inline bool gs_is_missing(struct gs_restored_value value)
{
    return !value.text.data && value.integer == GS_NONE && isnan(value.real);
}

/* GS_NONE for a value of another type. */
static inline int64_t gs_restored_integer(struct gs_restored_value value)
{
    int64_t integer = value.integer;

    return !value.text.data || gs_parse_integer(value.text, &integer) ? integer : GS_NONE;
}

/* restorer.c: gs_restore_row, for a caller that knows how many files the trace was made of. */
int gs_restore_values(struct gs_restorer *restorer, size_t worker, size_t id,
                      const struct gs_restored_value *values, int64_t file_count,
                      struct gs_error *err);

/* drawn.c. False when memory runs out. */
bool gs_index_arguments(struct gs_restorer *restorer);

/* facts.c */
int gs_keep_fact(struct gs_restorer *restorer, struct gs_fact fact, struct gs_error *err);
int gs_apply_facts(struct gs_restorer *restorer, struct gs_error *err);

#endif
