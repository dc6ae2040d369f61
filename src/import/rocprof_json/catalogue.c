#include "import/rocprof_json/catalogue.h"

#include "import/amd_gpu.h"

enum {
    AGENT_TYPE_GPU = 2
};

struct section {
    struct v3_catalogue *catalogue;
    struct gs_builder *builder;
    struct gs_json_document *document;
};

/* False when memory runs out. */
typedef bool item_fn(const struct section *section, struct gs_slice item);

void v3_catalogue_init(struct v3_catalogue *catalogue)
{
    const struct gs_tuple_map by_id = { .keys.width = 1 };

    *catalogue = (struct v3_catalogue){ .pid = GS_NONE,
                                        .agent_at = by_id,
                                        .symbol_at = by_id,
                                        .marker_at = by_id,
                                        .counter_at = by_id,
                                        .xcc_of = by_id,
                                        .process = GS_NONE };
}

void v3_catalogue_free(struct v3_catalogue *catalogue)
{
    gs_arena_free(&catalogue->texts);
    gs_buffer_free(&catalogue->scratch);
    gs_vector_free(&catalogue->agents);
    gs_vector_free(&catalogue->symbols);
    gs_vector_free(&catalogue->kinds);
    gs_vector_free(&catalogue->operations);
    gs_vector_free(&catalogue->code_objects);
    gs_string_set_free(&catalogue->marker_texts);
    gs_string_set_free(&catalogue->counter_names);
    gs_tuple_map_free(&catalogue->agent_at);
    gs_tuple_map_free(&catalogue->symbol_at);
    gs_tuple_map_free(&catalogue->marker_at);
    gs_tuple_map_free(&catalogue->counter_at);
    gs_tuple_map_free(&catalogue->xcc_of);
}

int64_t v3_handle(struct gs_slice value)
{
    return gs_json_bits(value.size && *value.data == '{' ? gs_json_find(value, "handle") : value);
}

int64_t v3_device_of(struct v3_catalogue *catalogue, int64_t agent, bool *is_unlisted)
{
    int64_t at = gs_tuple_map_get(&catalogue->agent_at, &agent);

    if (at == GS_NONE) {
        /* 0 and all ones stand for no agent. */
        *is_unlisted |= agent > 0;
        return agent > 0 ? agent : GS_NONE;
    }

    struct v3_agent *listed = &catalogue->agents.items[at];

    if (listed->is_gpu && !listed->is_used)
        listed->is_used = true;
    return listed->is_gpu ? listed->gpu.id : GS_NONE;
}

/* Valid until the next text is asked for. */
static struct gs_slice text_of(const struct section *section, struct gs_slice value)
{
    return gs_json_text(value, &section->catalogue->scratch);
}

static struct gs_slice keep_text(const struct section *section, struct gs_slice value)
{
    struct gs_slice text = text_of(section, value);

    text.data = text.size ? gs_arena_copy(&section->catalogue->texts, text.data, text.size) : NULL;
    return text.data ? text : (struct gs_slice){ 0 };
}

static int64_t string_at(const struct section *section, struct gs_slice object, const char *key)
{
    struct gs_slice text = text_of(section, gs_json_find(object, key));

    return text.size ? gs_builder_string(section->builder, text) : GS_NONE;
}

static int64_t integer_at(struct gs_slice object, const char *key)
{
    return gs_json_integer(gs_json_find(object, key));
}

static bool index_item(struct gs_tuple_map *map, int64_t id, int64_t position)
{
    return position >= 0 && (id == GS_NONE || gs_tuple_map_at(map, &id, position));
}

static bool each_item(const struct section *section, item_fn *take)
{
    bool ok = true;

    if (!gs_json_document_array(section->document))
        return true;
    while (ok && gs_json_document_element(section->document)) {
        struct gs_slice item = gs_json_document_value(section->document);

        ok = !item.data || take(section, item);
    }
    return ok;
}

static bool take_agent(const struct section *section, struct gs_slice item)
{
    struct v3_catalogue *catalogue = section->catalogue;
    size_t at = catalogue->agents.count;

    if (!gs_vector_extend(&catalogue->agents, at + 1))
        return false;

    struct v3_agent *agent = &catalogue->agents.items[at];

    agent->is_gpu = integer_at(item, "type") == AGENT_TYPE_GPU;
    if (agent->is_gpu) {
        struct gs_agent_names names = { keep_text(section, gs_json_find(item, "product_name")),
                                        keep_text(section, gs_json_find(item, "name")) };

        agent->gpu.id =
            gs_or(integer_at(item, "logical_node_type_id"), integer_at(item, "gpu_index"));
        gs_describe_amd_gpu_json(section->builder, &agent->gpu, names, item);
    }
    return index_item(&catalogue->agent_at, v3_handle(gs_json_find(item, "id")), (int64_t)at);
}

static bool read_agents(const struct section *section)
{
    struct v3_catalogue *catalogue = section->catalogue;
    bool ok = each_item(section, take_agent);
    int64_t gpus = 0;

    /* Early releases give no ordinals, but list the agents in order. */
    for (size_t i = 0; i < catalogue->agents.count; i++) {
        struct v3_agent *agent = &catalogue->agents.items[i];

        agent->gpu.id = agent->gpu.id < 0 ? gpus : agent->gpu.id;
        gpus += agent->is_gpu;
    }
    return ok;
}

/* Libraries bring these by the hundred thousand, so each is gone through only once. */
static bool take_symbol(const struct section *section, struct gs_slice item)
{
    struct v3_catalogue *catalogue = section->catalogue;
    struct gs_json json = gs_json_of(item);
    struct gs_slice key, name = { 0 }, mangled_name = { 0 };
    size_t at = catalogue->symbols.count;
    int64_t id = (int64_t)at, registers = GS_NONE, accumulators = 0, shared_bytes = GS_NONE;

    for (bool is_object = gs_json_object(&json); is_object && gs_json_member(&json, &key);) {
        struct gs_slice value = gs_json_value(&json);

        if (gs_slice_is(key, "kernel_id"))
            id = gs_json_integer(value);
        else if (gs_slice_is(key, "formatted_kernel_name"))
            name = value;
        else if (gs_slice_is(key, "kernel_name"))
            mangled_name = value;
        else if (gs_slice_is(key, "arch_vgpr_count"))
            registers = gs_json_integer(value);
        else if (gs_slice_is(key, "accum_vgpr_count"))
            accumulators = gs_json_integer(value);
        else if (gs_slice_is(key, "group_segment_size"))
            shared_bytes = gs_json_integer(value);
    }
    if (!gs_vector_extend(&catalogue->symbols, at + 1))
        return false;

    struct v3_symbol *symbol = &catalogue->symbols.items[at];

    symbol->name = keep_text(section, name);
    symbol->mangled_name = keep_text(section, mangled_name);
    symbol->registers = gs_add_total(registers, accumulators);
    symbol->shared_bytes = shared_bytes;
    atomic_init(&symbol->label, GS_NONE);
    /* Blank ones fill the gaps between ids. */
    return (!symbol->name.data && !symbol->mangled_name.data) ||
           index_item(&catalogue->symbol_at, id, (int64_t)at);
}

static bool take_kind(const struct section *section, struct gs_slice item)
{
    struct v3_catalogue *catalogue = section->catalogue;
    struct gs_json names = gs_json_of(gs_json_find(item, "operations"));
    struct v3_kind kind = { gs_rocm_category(text_of(section, gs_json_find(item, "kind"))),
                            catalogue->operations.count };

    for (bool is_list = gs_json_array(&names); is_list && gs_json_element(&names);) {
        size_t at = kind.first_operation + kind.operation_count++;

        if (!gs_vector_extend(&catalogue->operations, at + 1))
            return false;
        catalogue->operations.items[at].name = keep_text(section, gs_json_value(&names));
        atomic_init(&catalogue->operations.items[at].label, GS_NONE);
    }
    return gs_vector_push(&catalogue->kinds, kind);
}

static bool take_marker(const struct section *section, struct gs_slice item)
{
    struct v3_catalogue *catalogue = section->catalogue;
    struct gs_slice text = text_of(section, gs_json_find(item, "value"));

    return !text.data || index_item(&catalogue->marker_at, gs_json_bits(gs_json_find(item, "key")),
                                    gs_string_add(&catalogue->marker_texts, text));
}

static bool take_instance(const struct section *section, struct gs_slice item)
{
    struct gs_json dimensions = gs_json_of(gs_json_find(item, "dimensions"));

    for (bool is_list = gs_json_array(&dimensions); is_list && gs_json_element(&dimensions);) {
        struct gs_slice dimension = gs_json_value(&dimensions);

        if (gs_slice_is(text_of(section, gs_json_find(dimension, "dimension_name")),
                        "DIMENSION_XCC"))
            return index_item(&section->catalogue->xcc_of,
                              v3_handle(gs_json_find(item, "instance_id")),
                              gs_max(integer_at(dimension, "index"), 0));
    }
    return true;
}

static bool take_counter(const struct section *section, struct gs_slice item)
{
    struct v3_catalogue *catalogue = section->catalogue;
    struct gs_json instances = gs_json_of(gs_json_find(item, "instances"));

    for (bool is_list = gs_json_array(&instances); is_list && gs_json_element(&instances);) {
        if (!take_instance(section, gs_json_value(&instances)))
            return false;
    }

    struct gs_slice name = text_of(section, gs_json_find(item, "name"));

    return !name.data || index_item(&catalogue->counter_at, v3_handle(gs_json_find(item, "id")),
                                    gs_string_add(&catalogue->counter_names, name));
}

static bool take_code_object(const struct section *section, struct gs_slice item)
{
    struct gs_code_object object = {
        .id = integer_at(item, "code_object_id"),
        .device = v3_handle(gs_json_find(item, "agent_id")),
        .uri = string_at(section, item, "uri"),
        .address = gs_json_bits(gs_json_find(item, "load_base")),
        .bytes = integer_at(item, "load_size"),
    };

    return object.uri == GS_NONE || gs_vector_push(&section->catalogue->code_objects, object);
}

static bool read_strings(const struct section *section)
{
    struct gs_slice key;
    bool ok = true;

    if (!gs_json_document_object(section->document))
        return true;
    while (ok && gs_json_document_member(section->document, &key)) {
        if (gs_slice_is(key, "buffer_records"))
            ok = each_item(section, take_kind);
        else if (gs_slice_is(key, "marker_api"))
            ok = each_item(section, take_marker);
    }
    return ok;
}

static bool read_metadata(const struct section *section)
{
    struct v3_catalogue *catalogue = section->catalogue;
    struct gs_slice metadata = gs_json_document_value(section->document);
    struct gs_json command = gs_json_of(gs_json_find(metadata, "command"));

    catalogue->pid = integer_at(metadata, "pid");
    catalogue->host_name =
        keep_text(section, gs_json_find(gs_json_find(metadata, "node"), "hostname"));
    if (gs_json_array(&command) && gs_json_element(&command))
        catalogue->program = keep_text(section, gs_json_value(&command));
    return true;
}

static const struct {
    const char *key;
    bool (*read)(const struct section *section);
    item_fn *take; /* for a plain list */
} sections[] = {
    { "metadata", read_metadata },
    { "agents", read_agents },
    { "strings", read_strings },
    { "counters", .take = take_counter },
    { "kernel_symbols", .take = take_symbol },
    { "code_objects", .take = take_code_object },
};

bool v3_read_section(struct v3_catalogue *catalogue, struct gs_builder *builder,
                     struct gs_json_document *document, struct gs_slice key)
{
    const struct section section = { catalogue, builder, document };

    for (size_t i = 0; i < GS_COUNT(sections); i++) {
        if (!gs_slice_is(key, sections[i].key) || catalogue->sections >> i & 1)
            continue;
        catalogue->sections |= 1U << i;
        return (sections[i].read ? sections[i].read(&section)
                                 : each_item(&section, sections[i].take)) &&
               !catalogue->texts.failed && !catalogue->scratch.failed;
    }
    return true;
}

bool v3_has_all_sections(const struct v3_catalogue *catalogue)
{
    return catalogue->sections == (1U << GS_COUNT(sections)) - 1;
}
