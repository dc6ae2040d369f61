#include "result/shape.h"

#include <math.h>
#include <string.h>

void gs_shape_blank(const struct gs_shape *shape, void *item)
{
    memset(item, 0, shape->size);
    for (size_t i = 0; i < shape->field_count; i++) {
        const struct gs_field *field = &shape->fields[i];
        void *value = (char *)item + field->offset;

        if (gs_type_is_integer(field->type) || field->type == GS_BOOLEAN)
            *(int64_t *)value = GS_NONE;
        else if (gs_type_is_real(field->type))
            *(double *)value = NAN;
        else if (field->type == GS_INLINE)
            gs_shape_blank(field->shape, value);
        else if (field->type == GS_VARIANT)
            ((struct gs_member *)value)->integer = GS_NONE;
    }
}

void *gs_shape_new(const struct gs_shape *shape, size_t count, struct gs_arena *arena)
{
    char *items = gs_arena_array(arena, count, shape->size);

    for (size_t i = 0; items && i < count; i++)
        gs_shape_blank(shape, items + i * shape->size);
    return items;
}

bool gs_field_is_missing(const struct gs_field *field, const void *item)
{
    const void *value = (const char *)item + field->offset;

    if (gs_type_is_integer(field->type) || field->type == GS_BOOLEAN)
        return *(const int64_t *)value == GS_NONE;
    if (gs_type_is_real(field->type))
        return !isfinite(*(const double *)value);
    if (field->type <= GS_OBJECT)
        return *(const void *const *)value == NULL;
    if (field->type == GS_INLINE || field->type == GS_VARIANT)
        return false;

    const struct gs_list *list = value;

    return !list->items && !list->fetch;
}

const struct gs_field *gs_shape_find(const struct gs_shape *shape, const char *path,
                                     const void *item, const void **holder)
{
    size_t name_size = strcspn(path, ".");

    for (size_t i = 0; i < shape->field_count; i++) {
        const struct gs_field *field = &shape->fields[i];
        const void *value = item ? (const char *)item + field->offset : NULL;

        if (field->type == GS_INLINE) {
            const struct gs_field *inner = gs_shape_find(field->shape, path, value, holder);

            if (inner)
                return inner;
        } else if (strncmp(field->name, path, name_size) == 0 && !field->name[name_size]) {
            if (!path[name_size]) {
                *holder = item;
                return field;
            }
            if (field->type == GS_OBJECT)
                return gs_shape_find(field->shape, path + name_size + 1,
                                     value ? *(const void *const *)value : NULL, holder);
        }
    }
    return NULL;
}

const void *gs_list_item(const struct gs_list *list, const struct gs_shape *shape, size_t index,
                         struct gs_arena *scratch)
{
    if (!list->fetch)
        return (const char *)list->items + index * shape->size;

    void *item = gs_shape_new(shape, 1, scratch);

    if (item)
        list->fetch(list->source, index, item, scratch);
    return scratch->failed ? NULL : item;
}

struct gs_list gs_list_of_integers(struct gs_arena *arena, const int64_t *values, size_t count)
{
    int64_t *copy = gs_arena_new(arena, int64_t, count);

    if (!copy)
        return (struct gs_list){ 0 };
    if (count)
        memcpy(copy, values, count * sizeof(*values));
    return (struct gs_list){ .count = count, .items = copy };
}
