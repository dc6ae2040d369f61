#include "trace/nesting.h"

bool gs_links_load(struct gs_links *links, const struct gs_trace *trace, const struct gs_part *part)
{
    *links = (struct gs_links){ .part = part, .paths = gs_part_section(part, GS_SECTION_PATHS) };
    links->path_count = links->paths.size / sizeof(struct gs_path);
    for (enum gs_kind kind = 0; kind < GS_KIND_COUNT; kind++)
        links->of[kind] = gs_table_open(part, GS_SECTION_LINKS + kind);
    gs_array_map(&links->notes, part, GS_SECTION_LINK_NOTES);

    enum gs_kind sole = gs_sole_scope_kind(trace);
    bool is_merged = sole == GS_KIND_COUNT;

    links->scopes = is_merged ? gs_table_open(part, GS_SECTION_SCOPES) : trace->events[sole];
    links->scope_links = is_merged ? gs_table_open(part, GS_SECTION_SCOPE_LINKS) : links->of[sole];
    links->is_projected = sole == GS_GPU_RANGE;
    return !gs_part_is_damaged(part);
}

bool gs_can_attribute(const struct gs_trace *trace)
{
    return gs_sole_scope_kind(trace) == GS_GPU_RANGE ||
           ((gs_trace_has(trace, GS_HAS_NVTX) || gs_trace_has(trace, GS_HAS_OPERATORS)) &&
            gs_trace_has(trace, GS_HAS_RUNTIME));
}

struct gs_event gs_scope_at(const struct gs_trace *trace, const struct gs_links *links,
                            int64_t position)
{
    struct gs_event scope = { &links->scopes, GS_RANGE, position };

    if (position != GS_NONE)
        scope.kind = (enum gs_kind)gs_event_label(trace, scope)->kind;
    return scope;
}

const struct gs_path *gs_links_path(const struct gs_links *links, int64_t path)
{
    static const struct gs_path damaged = { GS_NONE, GS_NONE, 0, 0 };
    const struct gs_path *found =
        path < 0 ? NULL
                 : gs_part_bytes(links->part, links->paths.offset + (size_t)path * sizeof(*found),
                                 sizeof(*found));

    return found ? found : &damaged;
}

void gs_path_text(const struct gs_trace *trace, const struct gs_links *links, int64_t path,
                  struct gs_buffer *out)
{
    const char *names[GS_DEEPEST_RANGE + 1];
    size_t count = 0;

    for (; path != GS_NONE && count < GS_COUNT(names); path = gs_links_path(links, path)->parent)
        names[count++] = gs_trace_string(trace, gs_links_path(links, path)->name);
    while (count-- > 0) {
        for (const char *c = names[count]; c && *c; c++) {
            if (*c == '/' || *c == '\\')
                gs_buffer_add_char(out, '\\');
            gs_buffer_add_char(out, *c);
        }
        if (count)
            gs_buffer_add_char(out, '/');
    }
}

int64_t gs_link_get(const struct gs_trace *trace, const struct gs_links *links,
                    struct gs_event event, enum gs_column column)
{
    if (event.table == &links->scopes)
        return gs_table_get(&links->scope_links, event.position, column);
    if (event.table != &trace->events[event.kind])
        return GS_NONE;
    return gs_table_get(&links->of[event.kind], event.position, column);
}
