#include "output/sink.h"

#include <errno.h>

#include "base/vector.h"

enum {
    FILE_BUFFER_BYTES = 64 << 10
};

static void flush(struct gs_sink *sink)
{
    if (!sink->file || sink->failure || !sink->size)
        return;
    errno = 0;
    if (fwrite(sink->data, 1, sink->size, sink->file) != sink->size || fflush(sink->file) != 0)
        sink->failure = errno ? errno : EIO;
    sink->size = 0;
}

bool gs_sink_make_room(struct gs_sink *sink, size_t size)
{
    flush(sink);
    if (sink->failure)
        return false;

    size_t wanted = gs_max_size(sink->size + size + 1, sink->file ? FILE_BUFFER_BYTES : 256);

    if (wanted > sink->capacity && !gs_vector_grow(&sink->data, &sink->capacity, wanted, 1))
        gs_sink_fail_memory(sink);
    return !sink->failure;
}

void gs_sink_spaces(struct gs_sink *sink, size_t count)
{
    if (count >= sink->capacity - sink->size && !gs_sink_make_room(sink, count))
        return;
    memset(sink->data + sink->size, ' ', count);
    sink->size += count;
}

void gs_sink_integer(struct gs_sink *sink, int64_t value)
{
    char digits[20];
    size_t at = sizeof(digits);
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;

    do {
        digits[--at] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (value < 0)
        digits[--at] = '-';
    gs_sink_add(sink, digits + at, sizeof(digits) - at);
}

void gs_sink_fail_memory(struct gs_sink *sink)
{
    if (!sink->failure)
        sink->failure = ENOMEM;
}

void gs_sink_release(struct gs_sink *helper, struct gs_sink *owner)
{
    if (helper->failure)
        gs_sink_fail_memory(owner);
    free(helper->data);
    *helper = (struct gs_sink){ 0 };
}

int gs_sink_finish(struct gs_sink *sink, struct gs_error *err)
{
    flush(sink);

    int failure = sink->failure;

    free(sink->data);
    *sink = (struct gs_sink){ 0 };
    if (!failure)
        return 0;
    if (failure == ENOMEM)
        return gs_fail_memory(err);
    gs_error_set(err, failure, "output.write-failed", "cannot write the output");
    return gs_hint(err, "What was written is incomplete. Make room, or send it somewhere else.");
}
