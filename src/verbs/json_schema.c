#include "verbs/json_schema.h"

#include "output/json.h"

struct schema {
    struct gs_json_writer json;
    const struct gs_outline *outline;
};

const char *gs_json_type_name(enum gs_type type)
{
    if (type == GS_VARIANT || type == GS_JSON)
        return NULL;
    if (gs_type_is_integer(type))
        return "integer";
    if (gs_type_is_real(type))
        return "number";
    if (gs_type_is_text(type))
        return "string";
    if (type == GS_BOOLEAN)
        return "boolean";
    return type == GS_OBJECT || type == GS_MEMBERS ? "object" : "array";
}

static void put_type(struct gs_json_writer *json, const char *type, bool may_be_null)
{
    gs_json_put_key(json, "type");
    if (!may_be_null) {
        gs_json_put_text(json, type);
        return;
    }
    gs_json_open(json, '[');
    gs_json_put_text(json, type);
    gs_json_put_text(json, "null");
    gs_json_close(json, ']');
}

struct definition {
    char reference[128];
};

/* Fields of one name may hold different shapes, so the object's number follows it. */
static struct definition define(const struct gs_outline_object *object)
{
    struct definition definition;

    snprintf(definition.reference, sizeof(definition.reference), "#/$defs/%.80s_%zu", object->name,
             object->first);
    return definition;
}

static void put_field(struct schema *schema, const struct gs_field *field);

static void put_members(struct schema *schema, const struct gs_outline_object *object,
                        bool may_be_null)
{
    struct gs_json_writer *json = &schema->json;

    put_type(json, "object", may_be_null);
    gs_json_put_key(json, "properties");
    gs_json_open(json, '{');
    for (size_t i = 0; i < object->fields.count; i++)
        put_field(schema, object->fields.items[i]);
    gs_json_close(json, '}');
    gs_json_put_key(json, "required");
    gs_json_open(json, '[');
    for (size_t i = 0; i < object->fields.count; i++) {
        if (object->fields.items[i]->presence == GS_ALWAYS)
            gs_json_put_text(json, object->fields.items[i]->name);
    }
    gs_json_close(json, ']');
    gs_json_put_key(json, "additionalProperties");
    gs_json_put_boolean(json, object->shape->is_open);
}

static void put_object(struct schema *schema, const struct gs_shape *shape, bool may_be_null)
{
    const struct gs_outline_object *object = gs_outline_find(schema->outline, shape);
    struct gs_json_writer *json = &schema->json;

    if (!object->is_repeated) {
        put_members(schema, object, may_be_null);
    } else if (!may_be_null) {
        gs_json_put_member(json, "$ref", define(object).reference);
    } else {
        gs_json_put_key(json, "anyOf");
        gs_json_open(json, '[');
        gs_json_open(json, '{');
        put_object(schema, shape, false);
        gs_json_close(json, '}');
        gs_json_open(json, '{');
        put_type(json, "null", false);
        gs_json_close(json, '}');
        gs_json_close(json, ']');
    }
}

static void put_field(struct schema *schema, const struct gs_field *field)
{
    struct gs_json_writer *json = &schema->json;
    const char *type = gs_json_type_name(field->type);
    bool may_be_null = field->presence == GS_ALWAYS;

    gs_json_put_key(json, field->name);
    gs_json_open(json, '{');
    if (field->help)
        gs_json_put_member(json, "description", field->help);
    if (field->type == GS_OBJECT)
        put_object(schema, field->shape, may_be_null);
    else if (type)
        put_type(json, type, may_be_null);
    if (type && strcmp(type, "array") == 0) {
        gs_json_put_key(json, "items");
        gs_json_open(json, '{');
        if (field->type == GS_OBJECTS)
            put_object(schema, field->shape, false);
        else
            put_type(json, field->type == GS_TEXTS ? "string" : "integer", true);
        gs_json_close(json, '}');
    }
    gs_json_close(json, '}');
}

static void put_roots(struct schema *schema)
{
    const struct gs_outline_object *objects = schema->outline->objects.items;
    size_t count = schema->outline->objects.count, roots = 0;

    for (size_t i = 0; i < count; i++)
        roots += objects[i].is_root;
    if (roots == 1) {
        put_object(schema, objects[0].shape, false);
        return;
    }
    put_type(&schema->json, "object", false);
    gs_json_put_key(&schema->json, "anyOf");
    gs_json_open(&schema->json, '[');
    for (size_t i = 0; i < count; i++) {
        if (!objects[i].is_root)
            continue;
        gs_json_open(&schema->json, '{');
        put_object(schema, objects[i].shape, false);
        gs_json_close(&schema->json, '}');
    }
    gs_json_close(&schema->json, ']');
}

static void put_definitions(struct schema *schema)
{
    size_t defined = 0;

    for (size_t i = 0; i < schema->outline->objects.count; i++) {
        const struct gs_outline_object *object = &schema->outline->objects.items[i];

        if (!object->is_repeated)
            continue;
        if (!defined++) {
            gs_json_put_key(&schema->json, "$defs");
            gs_json_open(&schema->json, '{');
        }

        struct definition definition = define(object);

        gs_json_put_key(&schema->json, strrchr(definition.reference, '/') + 1);
        gs_json_open(&schema->json, '{');
        put_members(schema, object, false);
        gs_json_close(&schema->json, '}');
    }
    if (defined)
        gs_json_close(&schema->json, '}');
}

const char *gs_json_schema(const struct gs_outline *outline, const char *title,
                           struct gs_arena *arena)
{
    struct gs_sink sink = { 0 };
    struct schema schema = { { &sink }, outline };

    if (outline->arena.failed)
        return NULL;
    gs_json_open(&schema.json, '{');
    gs_json_put_member(&schema.json, "$schema", "https://json-schema.org/draft/2020-12/schema");
    gs_json_put_member(&schema.json, "title", title);
    put_roots(&schema);
    put_definitions(&schema);
    gs_json_close(&schema.json, '}');

    const char *text = sink.failure ? NULL : gs_arena_copy(arena, sink.data, sink.size);

    free(sink.data);
    return text;
}
