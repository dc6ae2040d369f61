#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/vector.h"

char *gs_buffer_extend(struct gs_buffer *buffer, size_t size)
{
    size_t wanted = buffer->size + size + 1;

    if (buffer->failed || wanted <= size ||
        (wanted > buffer->capacity &&
         !gs_vector_grow(&buffer->data, &buffer->capacity, gs_max_size(wanted, 128), 1))) {
        buffer->failed = true;
        return NULL;
    }
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
    return buffer->data + buffer->size - size;
}

void gs_buffer_add(struct gs_buffer *buffer, const void *data, size_t size)
{
    char *room = gs_buffer_extend(buffer, size);

    if (room && size)
        memcpy(room, data, size);
}

void gs_buffer_add_text(struct gs_buffer *buffer, const char *text)
{
    gs_buffer_add(buffer, text, strlen(text));
}

void gs_buffer_add_char(struct gs_buffer *buffer, char c)
{
    gs_buffer_add(buffer, &c, 1);
}

void gs_buffer_printf(struct gs_buffer *buffer, const char *format, ...)
{
    char small[256];
    va_list args;

    va_start(args, format);
    int size = vsnprintf(small, sizeof(small), format, args);
    va_end(args);
    if (size < 0) {
        buffer->failed = true;
    } else if ((size_t)size < sizeof(small)) {
        gs_buffer_add(buffer, small, (size_t)size);
    } else {
        char *room = gs_buffer_extend(buffer, (size_t)size);

        if (room) {
            va_start(args, format);
            vsnprintf(room, (size_t)size + 1, format, args);
            va_end(args);
        }
    }
}

const char *gs_buffer_text(const struct gs_buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

void gs_buffer_clear(struct gs_buffer *buffer)
{
    buffer->size = 0;
    if (buffer->data)
        buffer->data[0] = '\0';
}

char *gs_buffer_finish(struct gs_buffer *buffer, struct gs_arena *arena)
{
    char *text = buffer->failed ? NULL : gs_arena_copy(arena, gs_buffer_text(buffer), buffer->size);

    arena->failed |= buffer->failed;
    gs_buffer_free(buffer);
    return text;
}

void gs_buffer_free(struct gs_buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct gs_buffer){ 0 };
}
