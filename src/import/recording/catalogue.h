/* A part's definitions, which its events refer to by id. */
#ifndef GS_IMPORT_RECORDING_CATALOGUE_H
#define GS_IMPORT_RECORDING_CATALOGUE_H

#include "base/arena.h"
#include "base/tuple_set.h"
#include "import/recording/part.h"

struct gs_definition {
    const struct gs_rec_head *record; /* at least as long as its type's struct */
    uint32_t process;                 /* the id of its owner */
};

struct gs_rec_catalogue {
    struct gs_part_index index;
    struct gs_arena arena;
    GS_VECTOR(struct gs_definition) definitions; /* in the file's order */
    struct gs_tuple_map places;                  /* by id: the last definition that has it */
    const struct gs_rec_host *host;              /* may be NULL, as may the next */
    const struct gs_rec_end *end;
};

/* It needs closing either way. */
int gs_rec_catalogue_open(struct gs_rec_catalogue *catalogue, const char *path,
                          struct gs_error *err);
void gs_rec_catalogue_close(struct gs_rec_catalogue *catalogue);

/* The place among the definitions of the label, frame, stack or process; GS_NONE if there is none
 * of that type and id. */
int64_t gs_rec_catalogue_find(const struct gs_rec_catalogue *catalogue, enum gs_rec_type type,
                              int64_t id);
/* See gs_rec_text. */
struct gs_slice gs_definition_text(const struct gs_rec_head *record, size_t index);
/* Whether it is of a known type of definition, and long enough. */
bool gs_is_sound_definition(const struct gs_rec_head *record);

#endif
