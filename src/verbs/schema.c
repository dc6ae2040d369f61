#include "base/text.h"
#include "kernel/ncu/verbs/verbs.h"
#include "output/output.h"
#include "query/common/query.h"
#include "verbs/json_schema.h"
#include "verbs/verbs.h"

#define ENVELOPE "envelope"

struct data {
    const char *target, *schema;
};

static const struct gs_field data_fields[] = {
    GS_FIELD(struct data, target, GS_TEXT, GS_ALWAYS, "The target, as it was given"),
    GS_FIELD(struct data, schema, GS_JSON, GS_ALWAYS, "Its JSON Schema"),
};
static const struct gs_shape data_shape = GS_SHAPE(struct data, data_fields);

struct target {
    const char *key, *command, *summary;
};

static const struct gs_field target_fields[] = {
    GS_FIELD(struct target, key, GS_TEXT, GS_ALWAYS, "The target"),
    GS_FIELD(struct target, command, GS_TEXT, GS_OPTIONAL, "The verb, as envelopes name it"),
    GS_FIELD(struct target, summary, GS_TEXT, GS_ALWAYS, "What it answers"),
};
static const struct gs_shape target_shape = GS_SHAPE(struct target, target_fields);

struct targets {
    int64_t count, total_matched;
    struct gs_list rows;
};

static const struct gs_field targets_fields[] = {
    GS_LIST_FIELDS(struct targets),
    GS_FIELD(struct targets, rows, GS_OBJECTS, GS_ALWAYS, "The targets", &target_shape),
};
static const struct gs_shape targets_shape = GS_SHAPE(struct targets, targets_fields);

struct line {
    const char *field, *type, *meaning;
};

static const struct gs_field line_fields[] = {
    GS_FIELD(struct line, field, GS_TEXT, GS_ALWAYS, "Name; ? marks what may be left out"),
    GS_FIELD(struct line, type, GS_TEXT, GS_ALWAYS, "JSON type"),
    GS_FIELD(struct line, meaning, GS_SYMBOL, GS_ALWAYS, "Meaning"),
};
static const struct gs_shape line_shape = GS_SHAPE(struct line, line_fields);

/* "viz timeline" is also viz.timeline, viz-timeline and viz_timeline. */
static char *target_name(struct gs_arena *arena, const char *family, const char *words,
                         const char *joints)
{
    char *name = gs_arena_printf(arena, "%s%s", family, words);

    for (char *at = name; at && (at = strpbrk(at, joints)); at++)
        *at = '.';
    return name;
}

static bool is_named(const char *name, const char *wanted, struct gs_arena *arena)
{
    return gs_slice_is(gs_slice_of(target_name(arena, "", name, " -_")), wanted);
}

static const struct gs_verb *find_target(const char *family, const char *typed,
                                         struct gs_arena *arena)
{
    const char *wanted = target_name(arena, family, typed, " -_");

    for (size_t i = 0; wanted && gs_verbs[i]; i++) {
        if (gs_verbs[i]->data_shape && (is_named(gs_verbs[i]->name, wanted, arena) ||
                                        is_named(gs_verbs[i]->command, wanted, arena)))
            return gs_verbs[i];
    }
    return NULL;
}

/* NULL unless the verb is a target of the family. */
static const char *key_in(const char *family, const struct gs_verb *verb, struct gs_arena *arena)
{
    const char *key = target_name(arena, "", verb->name, " ");

    return key && verb->data_shape && gs_starts_with(key, family) ? key + strlen(family) : NULL;
}

static int list_targets(const char *family, struct gs_result *result, struct gs_error *err)
{
    static const struct gs_view_column columns[] = {
        { "key", "Target" },
        { "summary", "Answers" },
        { NULL },
    };
    size_t verbs = 0, count = 0;

    while (gs_verbs[verbs])
        verbs++;

    struct target *rows = gs_shape_new(&target_shape, verbs + 1, &result->arena);
    struct targets *data = gs_shape_new(&targets_shape, 1, &result->arena);

    if (!rows || !data)
        return gs_fail_memory(err);
    rows[count++] = (struct target){ ENVELOPE, NULL, "What surrounds every verb's data" };
    for (size_t i = 0; i < verbs; i++) {
        const char *key = key_in(family, gs_verbs[i], &result->arena);

        if (key)
            rows[count++] = (struct target){ key, gs_verbs[i]->command, gs_verbs[i]->summary };
    }
    *data = (struct targets){ (int64_t)count, (int64_t)count, { count, rows } };
    result->data_shape = &targets_shape;
    result->data = data;
    gs_result_add_view(result,
                       (struct gs_view){ GS_VIEW_TABLE, NULL, &target_shape, data->rows, columns });
    return 0;
}

static int fail_target(const struct gs_call *call, const char *family, const char *typed,
                       struct gs_arena *arena, struct gs_error *err)
{
    struct gs_suggestion suggestion = { gs_slice_of(typed) };

    gs_suggestion_offer(&suggestion, ENVELOPE);
    for (size_t i = 0; gs_verbs[i]; i++) {
        const char *key = key_in(family, gs_verbs[i], arena);

        if (key)
            gs_suggestion_offer(&suggestion, key);
    }

    const char *code =
        gs_arena_printf(arena, "%scommand.unknown-schema-target", *family ? family : "nsys.");

    if (!code)
        return gs_fail_memory(err);
    gs_error_set(err, 0, code, "there is no schema called '%s'", typed);
    if (suggestion.best)
        return gs_hint(err, "Did you mean %s?", suggestion.best);
    return gs_hint(err, "gpuscope %s lists the targets.", call->verb->name);
}

static void add_view(const struct gs_outline *outline, const struct gs_outline_object *object,
                     struct gs_result *result)
{
    static const struct gs_view_column columns[] = {
        { "field", "Field" },
        { "type", "Type" },
        { "meaning", "Meaning" },
        { NULL },
    };
    struct gs_arena *arena = &result->arena;
    struct line *lines = gs_shape_new(&line_shape, object->fields.count, arena);
    const struct gs_outline_object *first = &outline->objects.items[object->first];

    for (size_t i = 0; lines && i < object->fields.count; i++) {
        const struct gs_field *field = object->fields.items[i];
        const char *type = gs_json_type_name(field->type);

        lines[i] = (struct line){ gs_arena_printf(arena, "%s%s", field->name,
                                                  field->presence == GS_OPTIONAL ? "?" : ""),
                                  type ? type : "any", field->help };
    }
    gs_result_add_view(
        result,
        (struct gs_view){ GS_VIEW_TABLE,
                          gs_arena_text(arena, object->path),
                          &line_shape,
                          { lines ? object->fields.count : 0, lines },
                          columns,
                          first != object ? gs_arena_printf(arena, "As %s.", first->path) : NULL });
}

/* `family` begins the names of the verbs that are targets. */
static int run_for(const char *family, const struct gs_call *call, struct gs_result *result,
                   struct gs_error *err)
{
    struct data *data = gs_shape_new(&data_shape, 1, &result->arena);
    struct gs_buffer words = { 0 };
    struct gs_outline outline = { 0 };

    if (!call->operand_count)
        return list_targets(family, result, err);
    for (size_t i = 0; i < call->operand_count; i++)
        gs_buffer_printf(&words, "%s%s", i ? " " : "", call->operands[i]);

    const char *typed = gs_buffer_finish(&words, &result->arena);

    if (!data || !typed)
        return gs_fail_memory(err);

    const struct gs_verb *verb = find_target(family, typed, &result->arena);

    if (verb)
        gs_outline_add_verb(&outline, verb);
    else if (strcmp(typed, ENVELOPE) == 0)
        gs_outline_add(&outline, ENVELOPE, &gs_envelope_shape);
    else
        return fail_target(call, family, typed, &result->arena, err);
    *data = (struct data){ typed, gs_json_schema(&outline, verb ? verb->command : ENVELOPE,
                                                 &result->arena) };
    for (size_t i = 0; i < outline.objects.count; i++)
        add_view(&outline, &outline.objects.items[i], result);
    gs_outline_free(&outline);
    result->data = data;
    return data->schema ? 0 : gs_fail_memory(err);
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    gs_query_name_contract(result);
    return run_for("", call, result, err);
}

static int run_pytorch(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    result->source_kind = "pytorch";
    result->source_version = "v0";
    return run_for("pytorch.", call, result, err);
}

static int run_ncu(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    gs_ncu_name_contract(result);
    return run_for("ncu.", call, result, err);
}

static const struct gs_shape *const other_shapes[] = { &targets_shape, NULL };

static const struct gs_example examples[] = {
    { "The targets", "schema" },
    { "The JSON Schema of what stats answers", "schema stats --format json" },
    { "What surrounds it, field by field", "schema envelope --format table" },
    { NULL },
};

const struct gs_verb gs_verb_schema = {
    .name = "schema",
    .command = "nsys.schema",
    .summary = "The JSON Schema of a verb's answer",
    .description = "A target is a verb, whose `data` is described, or `envelope`. Without one, it "
                   "lists them. A schema is exact for this version; later ones may add fields. As "
                   "a table, it shows what each field means.",
    .operand = "TARGET",
    .operand_is_optional = true,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .other_shapes = other_shapes,
    .run = run,
};

static const struct gs_example pytorch_examples[] = {
    { "The JSON Schema of what pytorch stats answers", "pytorch schema stats --format json" },
    { NULL },
};

const struct gs_verb gs_verb_pytorch_schema = {
    .name = "pytorch schema",
    .command = "pytorch.schema",
    .summary = "The JSON Schema of a pytorch verb's answer",
    .operand = "TARGET",
    .operand_is_optional = true,
    .examples = pytorch_examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .other_shapes = other_shapes,
    .run = run_pytorch,
};

static const struct gs_example ncu_examples[] = {
    { "The JSON Schema of what ncu launches answers", "ncu schema launches --format json" },
    { NULL },
};

const struct gs_verb gs_verb_ncu_schema = {
    .name = "ncu schema",
    .command = "ncu.schema",
    .summary = "The JSON Schema of an ncu verb's answer",
    .operand = "TARGET",
    .operand_is_optional = true,
    .examples = ncu_examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .other_shapes = other_shapes,
    .run = run_ncu,
};
