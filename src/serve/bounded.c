#include "serve/bounded.h"

#include "output/display.h"
#include "output/fields.h"
#include "output/json.h"
#include "output/output.h"

enum {
    MOST_CUTS = 4, /* that are named */
    WARNING_BYTES = 256,
    FEWEST_ROWS = 10, /* worth a reply, once other lists must be cut anyway */
};

struct cut {
    const struct gs_field *field;
    size_t total; /* items of the longest such list */
};

/* One attempt at writing `data`. */
struct draft {
    struct gs_sink sink;
    struct gs_json_writer json;
    const struct gs_list *rows; /* NULL if the answer has none */
    size_t offset, row_count;
    size_t most_items, most_text_bytes, most_bytes;
    struct cut cuts[MOST_CUTS];
    size_t cut_count;
};

static void note_cut(struct draft *draft, const struct gs_field *field, size_t total)
{
    for (size_t i = 0; i < draft->cut_count; i++) {
        if (draft->cuts[i].field == field) {
            draft->cuts[i].total = gs_max_size(draft->cuts[i].total, total);
            return;
        }
    }
    if (draft->cut_count < MOST_CUTS)
        draft->cuts[draft->cut_count++] = (struct cut){ field, total };
}

static bool has_room(const struct draft *draft)
{
    return !draft->sink.failure && draft->sink.size <= draft->most_bytes;
}

static void put_text(struct draft *draft, const struct gs_field *field, const char *text)
{
    size_t size = draft->most_text_bytes;
    struct gs_buffer start = { 0 };

    if (!text || strnlen(text, size + 1) <= size) {
        gs_json_put_text(&draft->json, text);
        return;
    }
    while (size && (text[size] & 0xC0) == 0x80)
        size--;
    gs_buffer_printf(&start, "%.*s" GS_ELLIPSIS, (int)size, text);
    if (start.failed)
        gs_sink_fail_memory(&draft->sink);
    gs_json_put_text(&draft->json, gs_buffer_text(&start));
    gs_buffer_free(&start);
    note_cut(draft, field, 0);
}

static void put_struct(struct draft *draft, const struct gs_shape *shape, const void *item);

static void put_list(struct draft *draft, const struct gs_field *field, const struct gs_list *list)
{
    bool is_rows = list == draft->rows;
    size_t first = is_rows ? draft->offset : 0;
    size_t end = is_rows ? first + draft->row_count : gs_min_size(list->count, draft->most_items);
    struct gs_arena scratch = { 0 };

    if (!is_rows && end < list->count)
        note_cut(draft, field, list->count);
    gs_json_open(&draft->json, '[');
    for (size_t i = first; i < end && has_room(draft); i++) {
        if (field->type == GS_INTEGERS) {
            gs_json_put_integer(&draft->json, ((const int64_t *)list->items)[i]);
        } else if (field->type == GS_TEXTS) {
            put_text(draft, field, ((const char *const *)list->items)[i]);
        } else {
            const void *item = gs_list_item(list, field->shape, i, &scratch);

            if (item)
                put_struct(draft, field->shape, item);
            else
                gs_sink_fail_memory(&draft->sink);
            gs_arena_reset(&scratch);
        }
    }
    gs_json_close(&draft->json, ']');
    gs_arena_free(&scratch);
}

static void put_members(struct draft *draft, const struct gs_field *field,
                        const struct gs_list *list)
{
    const struct gs_member *members = list->items;

    gs_json_open(&draft->json, '{');
    for (size_t i = 0; i < list->count; i++) {
        struct gs_field member = gs_member_field(&members[i]);

        gs_json_put_key(&draft->json, member.name);
        if (gs_type_is_text(member.type))
            put_text(draft, field, members[i].text);
        else
            gs_json_put_field(&draft->json, &member, &members[i]);
    }
    gs_json_close(&draft->json, '}');
}

static void put_value(struct draft *draft, const struct gs_field *declared, const void *item)
{
    struct gs_field field =
        declared->type == GS_VARIANT ? gs_variant_field(declared, item) : *declared;
    const void *value = gs_field_value(&field, item);
    enum gs_type type = field.type;

    if (gs_field_is_missing(&field, item))
        gs_json_put_text(&draft->json, NULL);
    else if (type == GS_TEXT || type == GS_SYMBOL)
        put_text(draft, declared, *(const char *const *)value);
    else if (type == GS_OBJECT)
        put_struct(draft, field.shape, gs_field_struct(&field, item));
    else if (type == GS_OBJECTS || type == GS_INTEGERS || type == GS_TEXTS)
        put_list(draft, declared, value);
    else if (type == GS_MEMBERS)
        put_members(draft, declared, value);
    else
        gs_json_put_field(&draft->json, &field, item);
}

static void put_fields(struct draft *draft, const struct gs_shape *shape, const void *item)
{
    /* Only data.count follows the cut. */
    bool counts_rows = draft->json.depth == 1 && draft->rows && draft->rows->count;

    for (size_t i = 0; i < shape->field_count; i++) {
        const struct gs_field *field = &shape->fields[i];

        if (field->presence == GS_UNLISTED)
            continue;
        if (field->type == GS_INLINE) {
            put_fields(draft, field->shape, gs_field_value(field, item));
        } else if (field->presence == GS_ALWAYS || !gs_field_is_missing(field, item)) {
            gs_json_put_key(&draft->json, field->name);
            if (counts_rows && draft->row_count < draft->rows->count &&
                strcmp(field->name, "count") == 0)
                gs_json_put_integer(&draft->json, (int64_t)draft->row_count);
            else
                put_value(draft, field, item);
        }
    }
}

static void put_struct(struct draft *draft, const struct gs_shape *shape, const void *item)
{
    gs_json_open(&draft->json, '{');
    put_fields(draft, shape, item);
    gs_json_close(&draft->json, '}');
}

static bool fits(struct draft *draft, const struct gs_result *result, size_t row_count)
{
    draft->sink.size = draft->cut_count = 0;
    draft->json = (struct gs_json_writer){ &draft->sink };
    draft->row_count = row_count;
    put_struct(draft, result->data_shape, result->data);
    return has_room(draft);
}

/* Leaves the draft with as many rows as fit; false if `least` do not. */
static bool fit_rows(struct draft *draft, const struct gs_result *result, size_t least, size_t most)
{
    if (fits(draft, result, most))
        return true;
    if (least == most || !fits(draft, result, least))
        return false;
    for (most = gs_min_size(most, draft->most_bytes); most - least > 1;) {
        size_t middle = least + (most - least) / 2;

        *(fits(draft, result, middle) ? &least : &most) = middle;
    }
    return fits(draft, result, least);
}

static bool fit(struct draft *draft, const struct gs_result *result)
{
    size_t left = draft->rows ? draft->rows->count - draft->offset : 0;

    draft->most_items = draft->most_text_bytes = draft->most_bytes;
    /* A few whole rows are better than many that are cut: offset reaches the others. */
    if (fit_rows(draft, result, gs_min_size(left, 1), left))
        return true;
    /* Short lists, such as a window's two ends, must stay whole. */
    for (size_t items = 1024; items >= 4; items /= 2) {
        draft->most_items = items;
        draft->most_text_bytes = gs_max_size(items * 32, 256);
        if (fit_rows(draft, result, gs_min_size(left, items > 4 ? FEWEST_ROWS : 1), left))
            return true;
    }
    return false;
}

static void warn(struct gs_result *result, const char *message)
{
    gs_result_warn(result, "warn", "reply-cut", message);
}

static void warn_of_cuts(const struct draft *draft, struct gs_result *result)
{
    struct gs_arena *arena = &result->arena;
    size_t next = draft->offset + draft->row_count;

    if (draft->rows && next < draft->rows->count)
        warn(result, gs_arena_printf(arena,
                                     "Only %zu of the answer's %zu rows fit in this reply. For the "
                                     "next ones, repeat the call with offset %zu.",
                                     draft->row_count, draft->rows->count, next));
    for (const struct cut *cut = draft->cuts; cut < draft->cuts + draft->cut_count; cut++) {
        const char *loss = cut->total ? gs_arena_printf(arena, "%zu of up to %zu items",
                                                        draft->most_items, cut->total)
                                      : gs_arena_printf(arena, "%zu bytes", draft->most_text_bytes);

        warn(result, gs_arena_printf(arena,
                                     "`%.40s` is cut to its first %s. Narrow the question, or run "
                                     "the command in a shell for the whole.",
                                     cut->field->name, loss ? loss : ""));
    }
}

static const struct gs_list *find_rows(const struct gs_result *result)
{
    const void *holder = NULL;
    const struct gs_field *field =
        gs_shape_find(result->data_shape, result->series_path ? result->series_path : "rows",
                      result->data, &holder);

    return field && holder && field->type == GS_OBJECTS ? gs_field_value(field, holder) : NULL;
}

int gs_write_bounded(struct gs_sink *out, struct gs_result *result, size_t offset,
                     size_t most_bytes, struct gs_error *err)
{
    struct gs_json_writer json = { out };
    struct draft draft = { 0 };

    gs_output_json_head(&json, result);
    draft.most_bytes =
        most_bytes - gs_min_size(most_bytes, out->size + (MOST_CUTS + 1) * WARNING_BYTES);
    if ((draft.rows = find_rows(result)))
        draft.offset = gs_min_size(offset, draft.rows->count);

    bool has_fitted = fit(&draft, result);

    warn_of_cuts(&draft, result);
    if (draft.rows && offset && offset >= draft.rows->count)
        gs_result_warn(result, "warn", "offset-past-end",
                       gs_arena_printf(&result->arena,
                                       "The offset skips all %zu rows of the answer. It counts "
                                       "within limit: raise that if total_matched is greater.",
                                       draft.rows->count));
    out->size = 0;
    json = (struct gs_json_writer){ out };
    if (has_fitted && !result->arena.failed) {
        gs_output_json_head(&json, result);
        gs_json_put_key(&json, "data");
        gs_sink_add(out, draft.sink.data, draft.sink.size);
        gs_sink_char(out, '}');
    }
    gs_sink_release(&draft.sink, out);
    if (out->failure || result->arena.failed)
        return gs_fail_memory(err);
    if (has_fitted)
        return 0;
    gs_error_set(err, 0, "mcp.reply-too-large", "no part of the answer fits in %zu bytes",
                 most_bytes);
    return gs_hint(err, "Run the command in a shell, or start the server with more --max-reply.");
}
