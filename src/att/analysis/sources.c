#include "att/analysis/sources.h"

#include "base/text.h"

/* Skips what does not change a path's meaning. */
static bool next_component(struct gs_slice *path, struct gs_slice *component)
{
    while (gs_next_item(path, '/', component)) {
        if (component->size && !gs_slice_is(*component, "."))
            return true;
    }
    return false;
}

static bool is_same_path(struct gs_slice a, struct gs_slice b)
{
    for (struct gs_slice x, y;;) {
        bool has_x = next_component(&a, &x), has_y = next_component(&b, &y);

        if (!has_x || !has_y)
            return has_x == has_y;
        if (x.size != y.size || memcmp(x.data, y.data, x.size) != 0)
            return false;
    }
}

static void split(struct gs_att_source_file *file, const char *content, struct gs_arena *arena)
{
    size_t most = 1;

    for (const char *at = content; (at = strchr(at, '\n')); at++)
        most++;
    file->lines = gs_arena_new(arena, const char *, most);
    for (const char *at = content; file->lines && *at; at += *at == '\n') {
        file->lines[file->line_count++] = at;
        at += strcspn(at, "\n");
    }
}

int64_t gs_att_source_file(struct gs_att_sources *sources, struct gs_slice path)
{
    const struct gs_att_trace *trace = sources->trace;
    int64_t number = sources->arena->failed ? -1 : gs_string_add(&sources->paths, path);

    if (number >= 0 && (size_t)number < sources->files.count)
        return number;

    struct gs_att_source_file file = { gs_arena_copy(sources->arena, path.data, path.size) };

    for (size_t i = 0; !file.lines && i < trace->sources.count; i++) {
        const struct gs_att_source *source = &trace->sources.items[i];

        if (source->content && is_same_path(path, gs_slice_of(gs_att_text_of(trace, source->path))))
            split(&file, gs_att_text_of(trace, source->content), sources->arena);
    }
    if (number >= 0 && file.path && gs_vector_push(&sources->files, file))
        return number;
    sources->arena->failed = true;
    return -1;
}

const char *gs_att_source_text(const struct gs_att_sources *sources, int64_t file, int64_t line)
{
    struct gs_buffer text = { 0 };

    if (file < 0 || line < 1 || (size_t)line > sources->files.items[file].line_count)
        return NULL;
    for (const char *at = sources->files.items[file].lines[line - 1]; *at && *at != '\n'; at++) {
        if (*at == '\t')
            gs_buffer_add_text(&text, "    ");
        else if (*at != '\r')
            gs_buffer_add_char(&text, *at);
    }
    return gs_buffer_finish(&text, sources->arena);
}

void gs_att_sources_free(struct gs_att_sources *sources)
{
    gs_string_set_free(&sources->paths);
    gs_vector_free(&sources->files);
}
