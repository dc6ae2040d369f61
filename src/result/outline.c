#include "result/outline.h"

const struct gs_outline_object *gs_outline_find(const struct gs_outline *outline,
                                                const struct gs_shape *shape)
{
    for (size_t i = 0; i < outline->objects.count; i++) {
        if (outline->objects.items[i].shape == shape)
            return &outline->objects.items[i];
    }
    return NULL;
}

static bool list_fields(struct gs_outline_object *object, const struct gs_shape *shape)
{
    for (size_t i = 0; i < shape->field_count; i++) {
        const struct gs_field *field = &shape->fields[i];

        if (field->presence != GS_UNLISTED &&
            !(field->type == GS_INLINE ? list_fields(object, field->shape)
                                       : gs_vector_push(&object->fields, field)))
            return false;
    }
    return true;
}

static void add_object(struct gs_outline *outline, struct gs_outline_object object)
{
    const struct gs_outline_object *earlier = gs_outline_find(outline, object.shape);

    object.first = earlier ? earlier->first : outline->objects.count;
    if (earlier)
        outline->objects.items[object.first].is_repeated = true;
    if (!object.path || (!earlier && !list_fields(&object, object.shape)) ||
        !gs_vector_push(&outline->objects, object)) {
        gs_vector_free(&object.fields);
        outline->arena.failed = true;
    }
    for (size_t i = 0; i < object.fields.count; i++) {
        const struct gs_field *field = object.fields.items[i];

        if (field->type != GS_OBJECT && field->type != GS_OBJECTS)
            continue;

        const char *path = gs_arena_printf(&outline->arena, "%s.%s%s", object.path, field->name,
                                           field->type == GS_OBJECTS ? "[]" : "");

        add_object(outline, (struct gs_outline_object){ path, field->name, field->shape });
    }
}

void gs_outline_add(struct gs_outline *outline, const char *name, const struct gs_shape *shape)
{
    add_object(outline, (struct gs_outline_object){ name, name, shape, .is_root = true });
}

void gs_outline_add_verb(struct gs_outline *outline, const struct gs_verb *verb)
{
    if (verb->data_shape)
        gs_outline_add(outline, "data", verb->data_shape);
    for (const struct gs_shape *const *shape = verb->other_shapes; shape && *shape; shape++)
        gs_outline_add(outline, "data", *shape);
}

void gs_outline_free(struct gs_outline *outline)
{
    for (size_t i = 0; i < outline->objects.count; i++)
        gs_vector_free(&outline->objects.items[i].fields);
    gs_vector_free(&outline->objects);
    gs_arena_free(&outline->arena);
}
