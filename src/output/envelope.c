/* The JSON document around every answer. */
#include "output/json.h"
#include "output/output.h"

static void put_text_member(struct gs_json_writer *json, const char *name, const char *text)
{
    gs_json_put_key(json, name);
    gs_json_put_text(json, text);
}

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
    put_text_member(json, "kind", result->source_kind);
    put_text_member(json, "version", result->source_version);
    gs_json_close(json, '}');
    put_text_member(json, "command", result->command);
    if (result->trace_path) {
        gs_json_put_key(json, "trace");
        gs_json_open(json, '{');
        put_text_member(json, "kind", result->trace_kind);
        put_text_member(json, "path", result->trace_path);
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
    put_text_member(json, "schema", "v1");
}

static int end_document(struct gs_json_writer *json, struct gs_error *err)
{
    gs_json_close(json, '}');
    gs_sink_char(json->sink, '\n');
    return gs_sink_finish(json->sink, err);
}

int gs_output_json(FILE *file, const struct gs_result *result, struct gs_error *err)
{
    struct gs_sink sink = { file };
    struct gs_json_writer json = { &sink, .indented = true };

    begin_document(&json);
    put_question(&json, result);
    put_list_member(&json, "quality", &gs_quality_shape, result->quality.items,
                    result->quality.count);
    gs_json_put_key(&json, "data");
    gs_json_put_struct(&json, result->data_shape, result->data);
    return end_document(&json, err);
}

int gs_output_json_error(FILE *file, const struct gs_result *partial,
                         const struct gs_error *failure, struct gs_error *err)
{
    struct gs_sink sink = { file };
    struct gs_json_writer json = { &sink, .indented = true };
    bool is_usage = gs_error_is(failure, GS_ERROR_USAGE);

    begin_document(&json);
    if (!is_usage && partial && partial->command)
        put_question(&json, partial);
    gs_json_put_key(&json, "error");
    gs_json_open(&json, '{');
    if (!is_usage)
        put_text_member(&json, "code", failure->code);
    put_text_member(&json, "message", failure->message);
    gs_json_put_key(&json, "chain");
    gs_json_open(&json, '[');
    gs_json_put_text(&json, failure->message);
    if (failure->cause[0])
        gs_json_put_text(&json, failure->cause);
    gs_json_close(&json, ']');
    if (failure->hint[0])
        put_text_member(&json, "hint", failure->hint);
    gs_json_close(&json, '}');
    return end_document(&json, err);
}
