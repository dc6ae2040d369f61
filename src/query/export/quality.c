#include "query/export/quality.h"

#include "base/text.h"

static int64_t count_events(const struct gs_trace *trace)
{
    int64_t count = 0;

    for (enum gs_kind kind = 0; trace && kind < GS_KIND_COUNT; kind++)
        count += (int64_t)trace->events[kind].header.row_count;
    return count;
}

/* The length of the longest folder of an input that the text starts with, with its slash. */
static size_t folder_at(const char *text, struct gs_paths inputs)
{
    size_t longest = 0;

    for (size_t i = 0; i < inputs.count; i++) {
        const char *path = inputs.items[i], *slash = strrchr(path, '/');
        size_t size = slash && slash > path ? (size_t)(slash + 1 - path) : 0;

        if (size > longest && strncmp(text, path, size) == 0)
            longest = size;
    }
    return longest;
}

/* A message names the files of a list as they were given, and a folder may name a user. */
static const char *without_folders(const char *message, const struct gs_query *query)
{
    struct gs_buffer kept = { 0 };

    while (message && *message) {
        size_t folder = folder_at(message, query->input->paths);

        if (!folder)
            gs_buffer_add_char(&kept, *message);
        message += gs_max_size(folder, 1);
    }
    return gs_buffer_finish(&kept, query->arena);
}

int gs_pass_on_quality(const struct gs_query *query, struct gs_export_job *job,
                       struct gs_error *err)
{
    const struct gs_result *result = query->result;
    struct gs_export_header *header = &job->header;
    struct gs_quality *entries =
        gs_arena_new(job->arena, struct gs_quality, result->quality.count + 1);
    int64_t left_out = count_events(job->trace) + count_events(job->samples) - header->event_count;

    if (!entries)
        return gs_fail_memory(err);
    header->quality = entries;
    for (size_t i = 0; i < result->quality.count; i++) {
        struct gs_quality entry = result->quality.items[i];

        entry.message = without_folders(entry.message, query);
        /* That one is of how the input was found, not of its events. */
        if (strcmp(entry.code, "sibling-export") != 0)
            entries[header->quality_count++] = entry;
    }
    if (left_out > 0)
        entries[header->quality_count++] = (struct gs_quality){
            "warn", "filtered-export", NULL, left_out,
            "This export has only the events that passed its filters. The GPU may look idler than "
            "it was, and work may lack its launch or its range."
        };
    return query->arena->failed ? gs_fail_memory(err) : 0;
}
