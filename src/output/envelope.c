/* The JSON document around every answer. */
#include "output/output.h"

#define MEMBER(name, ...)    \
    {                        \
        name, 0, __VA_ARGS__ \
    }
#define OBJECT(fields)              \
    &(const struct gs_shape)        \
    {                               \
        0, fields, GS_COUNT(fields) \
    }

static const struct gs_field source_members[] = {
    MEMBER("kind", GS_TEXT, GS_ALWAYS, "The family of verbs"),
    MEMBER("version", GS_TEXT, GS_ALWAYS, "The version of its JSON"),
};
static const struct gs_field trace_members[] = {
    MEMBER("kind", GS_TEXT, GS_ALWAYS, "The format, or unknown"),
    MEMBER("path", GS_TEXT, GS_ALWAYS, "The first input, as it was given"),
};
static const struct gs_field span_members[] = {
    MEMBER("origin_ns", GS_TIMESTAMP, GS_ALWAYS, "Where offsets count from"),
    MEMBER("span_ns", GS_DURATION, GS_ALWAYS, "From there to the end of the last work or call"),
};
static const struct gs_field meta_members[] = {
    MEMBER("applied_scope", GS_OBJECT, GS_OPTIONAL, "What is covered", &gs_applied_scope_shape),
    MEMBER("next_steps", GS_OBJECTS, GS_OPTIONAL, "Commands worth running", &gs_next_step_shape),
    MEMBER("warnings", GS_OBJECTS, GS_OPTIONAL, "About the question", &gs_warning_shape),
};
static const struct gs_field error_members[] = {
    MEMBER("code", GS_TEXT, GS_OPTIONAL, "Stable name; absent for a usage error"),
    MEMBER("message", GS_TEXT, GS_ALWAYS, "What went wrong"),
    MEMBER("chain", GS_TEXTS, GS_ALWAYS, "The causes, outermost first"),
    MEMBER("hint", GS_TEXT, GS_OPTIONAL, "The next step"),
};
static const struct gs_field members[] = {
    MEMBER("schema", GS_TEXT, GS_ALWAYS, "v1"),
    MEMBER("source", GS_OBJECT, GS_OPTIONAL, "The contract of `data`", OBJECT(source_members)),
    MEMBER("command", GS_TEXT, GS_OPTIONAL, "The verb, which is also a target of `schema`"),
    MEMBER("trace", GS_OBJECT, GS_OPTIONAL, "The input", OBJECT(trace_members)),
    MEMBER("trace_span", GS_OBJECT, GS_OPTIONAL, "Its extent", OBJECT(span_members)),
    MEMBER("meta", GS_OBJECT, GS_OPTIONAL, "Scope and advice", OBJECT(meta_members)),
    MEMBER("quality", GS_OBJECTS, GS_OPTIONAL, "What was dropped, guessed or cut short",
           &gs_quality_shape),
    MEMBER("data", GS_JSON, GS_OPTIONAL, "The answer, unless there is an error"),
    MEMBER("error", GS_OBJECT, GS_OPTIONAL, "Why there is no answer", OBJECT(error_members)),
};
const struct gs_shape gs_envelope_shape = { 0, members, GS_COUNT(members) };

static void put_list_member(struct gs_json_writer *json, const char *name,
                            const struct gs_shape *shape, const void *items, size_t count)
{
    gs_json_put_key(json, name);
    gs_json_put_structs(json, shape, &(struct gs_list){ .count = count, .items = items });
}

static bool says_anything(const struct gs_applied_scope *scope)
{
    for (size_t i = 0; scope && i < gs_applied_scope_shape.field_count; i++) {
        if (!gs_field_is_missing(&gs_applied_scope_shape.fields[i], scope))
            return true;
    }
    return false;
}

static void put_meta(struct gs_json_writer *json, const struct gs_result *result)
{
    bool has_scope = says_anything(result->applied_scope);

    if (!has_scope && !result->next_steps.count && !result->warnings.count)
        return;
    gs_json_put_key(json, "meta");
    gs_json_open(json, '{');
    if (has_scope) {
        gs_json_put_key(json, "applied_scope");
        gs_json_put_struct(json, &gs_applied_scope_shape, result->applied_scope);
    }
    if (result->next_steps.count)
        put_list_member(json, "next_steps", &gs_next_step_shape, result->next_steps.items,
                        result->next_steps.count);
    if (result->warnings.count)
        put_list_member(json, "warnings", &gs_warning_shape, result->warnings.items,
                        result->warnings.count);
    gs_json_close(json, '}');
}

static void put_question(struct gs_json_writer *json, const struct gs_result *result)
{
    gs_json_put_key(json, "source");
    gs_json_open(json, '{');
    gs_json_put_member(json, "kind", result->source_kind);
    gs_json_put_member(json, "version", result->source_version);
    gs_json_close(json, '}');
    gs_json_put_member(json, "command", result->command);
    if (result->trace_path) {
        gs_json_put_key(json, "trace");
        gs_json_open(json, '{');
        gs_json_put_member(json, "kind", result->trace_kind);
        gs_json_put_member(json, "path", result->trace_path);
        gs_json_close(json, '}');
    }
    if (result->origin_ns != GS_NONE && result->span_ns != GS_NONE) {
        gs_json_put_key(json, "trace_span");
        gs_json_open(json, '{');
        gs_json_put_key(json, "origin_ns");
        gs_json_put_integer(json, result->origin_ns);
        gs_json_put_key(json, "span_ns");
        gs_json_put_integer(json, result->span_ns);
        gs_json_close(json, '}');
    }
    put_meta(json, result);
}

static void begin_document(struct gs_json_writer *json)
{
    gs_json_open(json, '{');
    gs_json_put_member(json, "schema", "v1");
}

void gs_output_json_head(struct gs_json_writer *json, const struct gs_result *result)
{
    begin_document(json);
    put_question(json, result);
    put_list_member(json, "quality", &gs_quality_shape, result->quality.items,
                    result->quality.count);
}

int gs_output_json(FILE *file, const struct gs_result *result, struct gs_error *err)
{
    struct gs_sink sink = { file };
    struct gs_json_writer json = { &sink, .indented = true };

    gs_output_json_head(&json, result);
    gs_json_put_key(&json, "data");
    gs_json_put_struct(&json, result->data_shape, result->data);
    gs_json_close(&json, '}');
    gs_sink_char(&sink, '\n');
    return gs_sink_finish(&sink, err);
}

void gs_output_json_failure(struct gs_json_writer *json, const struct gs_result *partial,
                            const struct gs_error *failure)
{
    bool is_usage = gs_error_is(failure, GS_ERROR_USAGE);

    begin_document(json);
    if (!is_usage && partial && partial->command)
        put_question(json, partial);
    gs_json_put_key(json, "error");
    gs_json_open(json, '{');
    if (!is_usage)
        gs_json_put_member(json, "code", failure->code);
    gs_json_put_member(json, "message", failure->message);
    gs_json_put_key(json, "chain");
    gs_json_open(json, '[');
    gs_json_put_text(json, failure->message);
    if (failure->cause[0])
        gs_json_put_text(json, failure->cause);
    gs_json_close(json, ']');
    if (failure->hint[0])
        gs_json_put_member(json, "hint", failure->hint);
    gs_json_close(json, '}');
    gs_json_close(json, '}');
}

int gs_output_json_error(FILE *file, const struct gs_result *partial,
                         const struct gs_error *failure, struct gs_error *err)
{
    struct gs_sink sink = { file };

    gs_output_json_failure(&(struct gs_json_writer){ &sink, .indented = true }, partial, failure);
    gs_sink_char(&sink, '\n');
    return gs_sink_finish(&sink, err);
}
