#include "base/text.h"
#include "query/common/query.h"
#include "verbs/recipe.h"
#include "verbs/verbs.h"

struct row {
    const char *key, *id, *title;
    struct gs_list related_verbs, trace_shape;
};

#define ROW(...) GS_FIELD(struct row, __VA_ARGS__)
static const struct gs_field row_fields[] = {
    ROW(key, GS_TEXT, GS_ALWAYS, "The id"),
    ROW(id, GS_TEXT, GS_ALWAYS, "Its name"),
    ROW(title, GS_TEXT, GS_ALWAYS, "What it finds out"),
    ROW(related_verbs, GS_TEXTS, GS_ALWAYS, "The verbs that it uses"),
    ROW(trace_shape, GS_TEXTS, GS_ALWAYS, "All that the trace must have; a|b means either"),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

struct list {
    int64_t count, total_matched;
    struct gs_list rows;
};

static const struct gs_field list_fields[] = {
    GS_LIST_FIELDS(struct list),
    GS_FIELD(struct list, rows, GS_OBJECTS, GS_ALWAYS, "The recipes", &row_shape),
};
static const struct gs_shape list_shape = GS_SHAPE(struct list, list_fields);

struct whole {
    struct row row;
    const char *body;
    struct gs_list keywords;
};

static const struct gs_field whole_fields[] = {
    GS_FIELD(struct whole, row, GS_INLINE, GS_ALWAYS, NULL, &row_shape),
    GS_FIELD(struct whole, body, GS_TEXT, GS_ALWAYS, "The steps and their reading, in Markdown"),
    GS_FIELD(struct whole, keywords, GS_TEXTS, GS_ALWAYS, "Words to find it by"),
};
static const struct gs_shape whole_shape = GS_SHAPE(struct whole, whole_fields);

static struct gs_list split(const char *text, struct gs_arena *arena)
{
    struct gs_slice rest = gs_slice_of(text), item;
    const char **items = gs_arena_new(arena, const char *, rest.size);
    size_t count = 0;

    while (items && gs_next_item(&rest, ',', &item))
        items[count++] = gs_arena_copy(arena, item.data, item.size);
    return (struct gs_list){ count, (const void *)items };
}

static struct row describe(const struct gs_recipe *recipe, struct gs_arena *arena)
{
    const char **verbs = gs_arena_new(arena, const char *, GS_MOST_RECIPE_STEPS);
    size_t count = 0;

    for (size_t i = 0; verbs && gs_verbs[i]; i++) {
        if (gs_recipe_uses(recipe, gs_verbs[i]))
            verbs[count++] = gs_verbs[i]->name;
    }
    return (struct row){ recipe->id,
                         recipe->id,
                         recipe->title,
                         { count, (const void *)verbs },
                         split(recipe->trace_shape, arena) };
}

static int list_all(struct gs_result *result, struct gs_error *err)
{
    static const struct gs_view_column columns[] = {
        { "id", "Recipe" },
        { "title", "Finds out" },
        { NULL },
    };
    size_t count = 0;

    while (gs_recipes[count].id)
        count++;

    struct row *rows = gs_shape_new(&row_shape, count, &result->arena);
    struct list *list = gs_shape_new(&list_shape, 1, &result->arena);

    if (!rows || !list)
        return gs_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        rows[i] = describe(&gs_recipes[i], &result->arena);
    *list = (struct list){ (int64_t)count, (int64_t)count, { count, rows } };
    result->data = list;
    gs_result_add_view(result,
                       (struct gs_view){ GS_VIEW_TABLE, NULL, &row_shape, list->rows, columns,
                                         "gpuscope recipes ID shows one. gpuscope info TRACE names "
                                         "those that suit a trace." });
    return 0;
}

static const char own_values[] =
    "The paths, ids, names and times are examples: take yours from the answers before.";

static int show(const struct gs_recipe *recipe, struct gs_result *result, struct gs_error *err)
{
    struct gs_arena *arena = &result->arena;
    struct whole *whole = gs_shape_new(&whole_shape, 1, arena);
    struct gs_buffer body = { 0 };

    if (!whole)
        return gs_fail_memory(err);
    gs_buffer_add_text(&body, "```sh\n");
    for (const struct gs_example *step = recipe->steps; step->purpose; step++) {
        gs_buffer_printf(&body, "# %s\ngpuscope %s\n", step->purpose, step->arguments);
        gs_result_next_step(result, step->purpose,
                            gs_arena_printf(arena, "gpuscope %s", step->arguments));
    }
    gs_buffer_printf(&body, "```\n\n%s\n\n%s\n", own_values, recipe->reading);
    *whole = (struct whole){ describe(recipe, arena), gs_buffer_finish(&body, arena),
                             split(recipe->keywords, arena) };
    result->data_shape = &whole_shape;
    result->data = whole;
    gs_result_add_view(result,
                       (struct gs_view){ .title = recipe->title,
                                         .footer = gs_arena_printf(arena, "%s\n\n%s",
                                                                   recipe->reading, own_values) });
    return 0;
}

static int fail_unknown(struct gs_suggestion suggestion, struct gs_error *err)
{
    struct gs_buffer related = { 0 };

    for (const struct gs_recipe *recipe = gs_recipes; recipe->id; recipe++) {
        if (gs_is_one_of(suggestion.typed, recipe->keywords))
            gs_buffer_printf(&related, "%s%s", related.size ? ", " : "", recipe->id);
    }
    gs_error_set(err, 0, "recipes.unknown", "there is no recipe called '%s'",
                 suggestion.typed.data);
    if (related.size)
        gs_error_set_hint(err, "These are about it: %s.", gs_buffer_text(&related));
    else if (suggestion.best)
        gs_error_set_hint(err, "Did you mean %s?", suggestion.best);
    else
        gs_error_set_hint(err, "gpuscope recipes lists them.");
    gs_buffer_free(&related);
    return -1;
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    if (!call->operand_count)
        return list_all(result, err);

    struct gs_suggestion suggestion = { gs_slice_of(call->operands[0]) };

    for (const struct gs_recipe *recipe = gs_recipes; recipe->id; recipe++) {
        if (strcmp(recipe->id, call->operands[0]) == 0)
            return show(recipe, result, err);
        gs_suggestion_offer(&suggestion, recipe->id);
    }
    return fail_unknown(suggestion, err);
}

static const struct gs_example examples[] = {
    { "All of them", "recipes" },
    { "The steps of one", "recipes gpu-idle-audit" },
    { NULL },
};

const struct gs_verb gs_verb_recipes = {
    .name = "recipes",
    .command = "recipes",
    .summary = "Common questions, and the commands that answer them",
    .description = "Lists the recipes, or shows the steps of one and how to read their answers. "
                   "`info` names the recipes that suit a trace.",
    .operand = "ID",
    .operand_is_optional = true,
    .operand_is_single = true,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &list_shape,
    .other_shapes = (const struct gs_shape *const[]){ &whole_shape, NULL },
    .run = run,
};
