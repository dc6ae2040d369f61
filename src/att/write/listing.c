/* code.json, snapshots.json and the copies of the sources. */
#include <limits.h>

#include "att/write/write.h"
#include "base/file.h"

struct code {
    const struct gs_att_trace *trace;
    const char *version;
};

struct copy {
    const char *path, *content;
    char name[NAME_MAX - 32]; /* staging adds to it */
};

typedef GS_VECTOR(struct copy) copies;

static const char *text_or_empty(const struct gs_att_trace *trace, gs_att_text text)
{
    return text ? gs_att_text_of(trace, text) : "";
}

static void put_line(const struct gs_att_trace *trace, size_t index, struct gs_json_writer *json)
{
    const struct gs_att_line *line = &trace->lines.items[index];
    struct gs_att_cost cost = trace->costs.items[index];
    const int64_t numbers[] = { line->code_object, line->address, cost.hitcount,
                                cost.latency,      cost.stall,    cost.idle };

    gs_json_open(json, '[');
    gs_json_put_text(json, gs_att_instruction(trace, index));
    gs_json_put_integer(json, 0);
    gs_json_put_integer(json, (int64_t)index);
    gs_json_put_text(json, text_or_empty(trace, line->source));
    for (size_t i = 0; i < GS_COUNT(numbers); i++)
        gs_json_put_integer(json, numbers[i]);
    gs_json_close(json, ']');
}

/* The last two cells are our own: the viewer's format has no place for them. */
static void put_marker_name(const struct gs_att_trace *trace, const struct gs_att_marker_name *name,
                            struct gs_json_writer *json)
{
    gs_json_open(json, '[');
    gs_json_put_integer(json, name->code_object);
    gs_json_put_integer(json, name->id);
    gs_json_put_text(json, (char[]){ (char)name->kind, '\0' });
    gs_json_put_text(json, text_or_empty(trace, name->name));
    gs_json_put_text(json, text_or_empty(trace, name->source));
    if (name->payload_count || name->clock_bits) {
        gs_json_put_integer(json, name->payload_count);
        gs_json_put_integer(json, name->clock_bits);
    }
    gs_json_close(json, ']');
}

static void put_code(const void *object, struct gs_json_writer *json)
{
    const struct code *code = object;
    const struct gs_att_trace *trace = code->trace;

    gs_json_open(json, '{');
    gs_json_put_member(json, "version", code->version);
    gs_json_put_member(json, "header",
                       "ISA, _, LineNumber, Source, Codeobj, Vaddr, Hit, Latency, Stall, Idle");
    gs_att_open_member(json, "code", '[');
    for (size_t i = 0; i < trace->lines.count; i++)
        put_line(trace, i, json);
    gs_json_close(json, ']');
    if (trace->marker_names.count) {
        gs_att_open_member(json, "sqtt_funcmap", '[');
        for (size_t i = 0; i < trace->marker_names.count; i++)
            put_marker_name(trace, &trace->marker_names.items[i], json);
        gs_json_close(json, ']');
    }
    gs_json_close(json, '}');
}

/* Opens an object for each folder of the path from `shared` on, and gives the rest. */
static const char *enter_folders(const char *path, size_t shared, struct gs_json_writer *json)
{
    char key[NAME_MAX + 1];

    for (const char *slash; (slash = strchr(path + shared, '/')); shared = slash + 1 - path) {
        snprintf(key, sizeof(key), "%.*s", (int)gs_max(slash - path - (int64_t)shared, 1),
                 path + shared);
        gs_att_open_member(json, key, '{');
    }
    return path + shared;
}

static void leave_folders(const char *rest, struct gs_json_writer *json)
{
    for (; *rest; rest++) {
        if (*rest == '/')
            gs_json_close(json, '}');
    }
}

static void put_tree(const void *object, struct gs_json_writer *json)
{
    const copies *sorted = object;
    const char *last = "";

    gs_json_open(json, '{');
    for (size_t i = 0; i < sorted->count; i++) {
        const char *path = sorted->items[i].path;
        size_t shared = 0;

        for (size_t at = 0; path[at] && path[at] == last[at]; at++)
            shared = path[at] == '/' ? at + 1 : shared;
        leave_folders(last + shared, json);
        gs_json_put_member(json, enter_folders(path, shared, json), sorted->items[i].name);
        last = path;
    }
    leave_folders(last, json);
    gs_json_close(json, '}');
}

static void put_content(const void *text, struct gs_json_writer *json)
{
    gs_sink_text(json->sink, text);
}

static int compare_copies(const void *first, const void *second)
{
    return strcmp(((const struct copy *)first)->path, ((const struct copy *)second)->path);
}

static int write_sources(const struct gs_att_trace *trace, struct gs_att_destination to,
                         copies *list, struct gs_error *err)
{
    for (size_t i = 0; i < trace->sources.count; i++) {
        const struct gs_att_source *source = &trace->sources.items[i];

        if (source->content &&
            !gs_vector_push(list, (struct copy){ text_or_empty(trace, source->path),
                                                 gs_att_text_of(trace, source->content) }))
            return gs_fail_memory(err);
    }
    gs_vector_sort(list, compare_copies);
    for (size_t i = 0; i < list->count; i++) {
        struct copy *copy = &list->items[i];

        snprintf(copy->name, sizeof(copy->name), "source_%zu_%s", i, gs_base_name(copy->path));
        if (gs_att_write_file(to, copy->name, put_content, copy->content, err))
            return -1;
    }
    return gs_att_write_file(to, "snapshots.json", put_tree, list, err);
}

int gs_att_write_listing(const struct gs_att_trace *trace, const char *version,
                         struct gs_att_destination to, struct gs_error *err)
{
    copies list = { 0 };
    int rc = write_sources(trace, to, &list, err);

    gs_vector_free(&list);
    return rc ? -1
              : gs_att_write_file(to, "code.json", put_code, &(struct code){ trace, version }, err);
}
