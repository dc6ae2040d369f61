#include "export/gzip.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>

#include "base/basics.h"

struct gzip {
    FILE *file;
    struct isal_zstream stream;
    uint8_t tables[ISAL_DEF_LVL2_DEFAULT];
    uint8_t packed[64 << 10];
};

static bool drain(struct gzip *gzip)
{
    struct isal_zstream *stream = &gzip->stream;

    do {
        stream->next_out = gzip->packed;
        stream->avail_out = sizeof(gzip->packed);
        if (isal_deflate(stream) != COMP_OK)
            return false;

        size_t size = sizeof(gzip->packed) - stream->avail_out;

        if (fwrite(gzip->packed, 1, size, gzip->file) != size)
            return false;
    } while (stream->end_of_stream ? stream->internal_state.state != ZSTATE_END
                                   : stream->avail_in > 0);
    return true;
}

static ssize_t add(void *user, const char *data, size_t size)
{
    struct gzip *gzip = user;

    for (size_t done = 0, piece; done < size; done += piece) {
        piece = gs_min_size(size - done, INT32_MAX);
        gzip->stream.next_in = (uint8_t *)data + done;
        gzip->stream.avail_in = (uint32_t)piece;
        if (!drain(gzip))
            return 0;
    }
    return (ssize_t)size;
}

static int finish(void *user)
{
    struct gzip *gzip = user;

    gzip->stream.avail_in = 0;
    gzip->stream.end_of_stream = true;

    bool is_whole = drain(gzip);

    is_whole &= fclose(gzip->file) == 0;
    free(gzip);
    return is_whole ? 0 : EOF;
}

FILE *gs_gzip_into(FILE *file)
{
    struct gzip *gzip = calloc(1, sizeof(*gzip));
    FILE *front =
        gzip ? fopencookie(gzip, "w", (cookie_io_functions_t){ .write = add, .close = finish })
             : NULL;

    if (!front) {
        free(gzip);
        fclose(file);
        return NULL;
    }
    gzip->file = file;
    isal_deflate_init(&gzip->stream);
    gzip->stream.gzip_flag = IGZIP_GZIP;
    gzip->stream.level = 2;
    gzip->stream.level_buf = gzip->tables;
    gzip->stream.level_buf_size = sizeof(gzip->tables);
    return front;
}
