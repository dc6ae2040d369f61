/* What the files of this folder share. */
#ifndef GS_IMPORT_RECORDING_READER_H
#define GS_IMPORT_RECORDING_READER_H

#include "import/emitter.h"
#include "import/recording/catalogue.h"
#include "import/recording/recording.h"

/* What a definition has become. */
struct recording_meaning {
    int64_t value;         /* the builder's label, string or process; GS_NONE if it is not needed */
    enum gs_rec_kind kind; /* this and the next five are a label's */
    bool is_mark;
    int64_t domain, sequence, operator_id, detail;
    atomic_bool is_used; /* of a stack */
};

struct recording_reader {
    struct gs_rec_catalogue catalogue;
    struct gs_builder *builder;
    const struct gs_context *context;
    struct gs_emitter *emitters;
    bool wants_samples;                 /* and so nothing else */
    struct recording_meaning *meanings; /* beside the definitions */
};

/* NULL if the part has no such definition. */
static inline struct recording_meaning *recording_meaning_of(const struct recording_reader *reader,
                                                             enum gs_rec_type type, int64_t id)
{
    int64_t place = gs_rec_catalogue_find(&reader->catalogue, type, id);

    return place == GS_NONE ? NULL : &reader->meanings[place];
}

static inline bool recording_is_sampled(enum gs_rec_kind kind)
{
    return kind == GS_REC_KIND_CPU_SAMPLE || kind == GS_REC_KIND_SWITCH;
}

/* In this order. */
void recording_read_facts(struct recording_reader *reader);
void recording_read_labels(struct recording_reader *reader);
int recording_read_events(struct recording_reader *reader, struct gs_error *err);
void recording_read_stacks(struct recording_reader *reader);

#endif
