/* Findings that importers word themselves. */
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "trace/builder_state.h"

/* NULL when memory runs out. */
static struct gs_held_remark *find_or_add(struct gs_builder *builder, struct gs_remark fresh)
{
    for (size_t i = 0; i < builder->remarks.count; i++) {
        struct gs_held_remark *held = &builder->remarks.items[i];

        if (held->remark.code == fresh.code && held->remark.kind == fresh.kind)
            return held;
    }
    if (!gs_vector_push(&builder->remarks, (struct gs_held_remark){ fresh, INT64_MAX }))
        return NULL;
    return &builder->remarks.items[builder->remarks.count - 1];
}

void gs_builder_remark(struct gs_builder *builder, const struct gs_remark_type *type,
                       enum gs_kind kind, int64_t count, int64_t position, const char *example, ...)
{
    if (count <= 0)
        return;

    struct gs_remark fresh = {
        .code = gs_builder_string(builder, gs_slice_of(type->code)),
        .weight = type->weight,
        .kind = kind == GS_KIND_COUNT ? GS_NONE : (int64_t)kind,
        .one = gs_builder_string(builder, gs_slice_of(type->one)),
        .many = gs_builder_string(builder, gs_slice_of(type->many)),
        .rest = gs_builder_string(builder, gs_slice_of(type->rest)),
    };
    va_list arguments;

    pthread_mutex_lock(&builder->lock);
    struct gs_held_remark *held = find_or_add(builder, fresh);

    if (held)
        held->remark.count += count;
    else
        gs_builder_fail_memory(builder);
    if (held && example && position < held->position) {
        held->position = position;
        va_start(arguments, example);
        vsnprintf(held->example, sizeof(held->example), example, arguments);
        va_end(arguments);
    }
    pthread_mutex_unlock(&builder->lock);
}

static int compare_remarks(const void *a, const void *b, void *strings)
{
    const struct gs_remark *x = a, *y = b;

    if (x->weight != y->weight)
        return gs_compare(y->weight, x->weight);
    if (x->code == y->code)
        return gs_compare(x->kind, y->kind);
    return strcmp(gs_string_at(strings, (size_t)x->code).data,
                  gs_string_at(strings, (size_t)y->code).data);
}

int gs_builder_write_remarks(struct gs_builder *builder, struct gs_error *err)
{
    GS_VECTOR(struct gs_remark) remarks = { 0 };

    for (size_t i = 0; i < builder->remarks.count; i++) {
        struct gs_held_remark *held = &builder->remarks.items[i];

        held->remark.example =
            gs_builder_string(builder, gs_slice_of(*held->example ? held->example : NULL));
        if (!gs_vector_push(&remarks, held->remark))
            gs_builder_fail_memory(builder);
    }
    /* Threads meet them in any order. */
    if (remarks.count && !builder->out_of_memory)
        qsort_r(remarks.items, remarks.count, sizeof(*remarks.items), compare_remarks,
                &builder->strings);

    int rc = builder->out_of_memory
                 ? gs_fail_memory(err)
                 : gs_builder_write_vector(builder, GS_SECTION_REMARKS, &remarks, err);

    gs_vector_free(&remarks);
    return rc;
}
