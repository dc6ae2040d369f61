/* Puts what `export` wrote back into the model. It knows the relations and the timelines'
 * arguments, so that the reader of a container need only hand over names and values. */
#ifndef GS_IMPORT_TABLES_RESTORER_H
#define GS_IMPORT_TABLES_RESTORER_H

#include "export/relations.h"
#include "trace/builder.h"

struct gs_restorer;

/* NULL when memory runs out. */
struct gs_restorer *gs_restorer_new(struct gs_builder *builder, const struct gs_context *context);
void gs_restorer_free(struct gs_restorer *restorer);

/* `text` if it has data, which may spell a number; else `integer` unless GS_NONE; else `real`. */
struct gs_restored_value {
    struct gs_slice text;
    int64_t integer;
    double real;
};

#define GS_NO_RESTORED_VALUE ((struct gs_restored_value){ .integer = GS_NONE, .real = NAN })

struct gs_restored_argument {
    struct gs_slice name; /* the items of an array each come with its name, in order */
    struct gs_restored_value value;
};

struct gs_restored_event {
    struct gs_slice category, name;
    int64_t time, duration; /* as written, with no base time; GS_NONE where there is none */
    const struct gs_restored_argument *arguments;
    size_t argument_count;
};

/* Takes an event of an exported timeline, in any order; workers may call it in parallel. One whose
 * category no export uses, such as a flow or a track's name, is ignored. */
int gs_restore_event(struct gs_restorer *restorer, size_t worker,
                     const struct gs_restored_event *event, struct gs_error *err);
/* Takes a row of a table: a value for each of the relation's columns. Facts must come before
 * events.
 */
int gs_restore_row(struct gs_restorer *restorer, size_t worker, size_t relation,
                   const struct gs_restored_value *values, struct gs_error *err);
/* Says that the builder is that of the samples' part. */
void gs_restorer_take_samples(struct gs_restorer *restorer);
/* Hands over what waits, after a piece of the source. It only saves work. */
int gs_restorer_end_piece(struct gs_restorer *restorer, size_t worker, struct gs_error *err);

/* From one thread, after the last event. It applies the base time and all the trace's facts. */
int gs_restorer_finish(struct gs_restorer *restorer, struct gs_error *err);

#endif
