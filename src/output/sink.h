/* Buffered output that remembers its first failure, so that writers check once. */
#ifndef GS_OUTPUT_SINK_H
#define GS_OUTPUT_SINK_H

#include <stdio.h>

#include "base/error.h"
#include "base/text.h"

/* Set `file` in a zeroed sink. Without a file, all that is added stays in `data`. */
struct gs_sink {
    FILE *file;
    char *data; /* not terminated */
    size_t size;
    size_t capacity;
    int failure; /* an errno value; once set, nothing more reaches the file */
};

/* Flushes or grows. False after a failure. */
bool gs_sink_make_room(struct gs_sink *sink, size_t size);

static inline void gs_sink_add(struct gs_sink *sink, const char *data, size_t size)
{
    if (GS_UNLIKELY(size >= sink->capacity - sink->size) && !gs_sink_make_room(sink, size))
        return;
    memcpy(sink->data + sink->size, data, size);
    sink->size += size;
}

static inline void gs_sink_char(struct gs_sink *sink, char c)
{
    gs_sink_add(sink, &c, 1);
}

static inline void gs_sink_text(struct gs_sink *sink, const char *text)
{
    gs_sink_add(sink, text, strlen(text));
}

void gs_sink_spaces(struct gs_sink *sink, size_t count);
void gs_sink_integer(struct gs_sink *sink, int64_t value);

/* Ends the output because memory ran out elsewhere. */
void gs_sink_fail_memory(struct gs_sink *sink);

/* What a sink without a file holds. */
static inline struct gs_slice gs_sink_content(const struct gs_sink *sink)
{
    return (struct gs_slice){ sink->data ? sink->data : "", sink->size };
}

/* Frees a sink without a file, passing its failure to the one it served. */
void gs_sink_release(struct gs_sink *helper, struct gs_sink *owner);
/* Flushes and frees the sink, and reports its failure. The file stays open. */
int gs_sink_finish(struct gs_sink *sink, struct gs_error *err);

#endif
