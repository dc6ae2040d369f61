/* The objects that a verb's answer is made of, for help and schemas. */
#ifndef GS_RESULT_OUTLINE_H
#define GS_RESULT_OUTLINE_H

#include "result/verb.h"

struct gs_outline_object {
    const char *path; /* as "data.rows[]" */
    const char *name; /* of the field that holds it */
    const struct gs_shape *shape;
    GS_VECTOR(const struct gs_field *) fields; /* as JSON has them: inline structs are dissolved */
    size_t first; /* the first object of the same shape; only that one has its fields listed */
    bool is_repeated;
    bool is_root;
};

/* Each object precedes those within it. A zeroed outline is empty. */
struct gs_outline {
    GS_VECTOR(struct gs_outline_object) objects;
    struct gs_arena arena; /* has failed if memory ran out */
};

void gs_outline_add(struct gs_outline *outline, const char *name, const struct gs_shape *shape);
/* Adds each shape that the verb's `data` may have. */
void gs_outline_add_verb(struct gs_outline *outline, const struct gs_verb *verb);
/* The first object of that shape, or NULL. */
const struct gs_outline_object *gs_outline_find(const struct gs_outline *outline,
                                                const struct gs_shape *shape);
void gs_outline_free(struct gs_outline *outline);

#endif
