#include "import/source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

enum {
    COPY_BYTES = 1 << 20
};

static int read_head(struct gs_source *source, struct gs_byte_stream *stream, struct gs_error *err)
{
    source->packing = stream->packing;
    if (gs_stream_read(stream, source->head, GS_SOURCE_HEAD_BYTES, &source->head_size, err))
        return -1;
    if (source->head_size)
        return 0;
    if (stream->is_cut_off || stream->is_damaged)
        gs_error_set(err, 0, "input.corrupt", "%s is compressed, and %s before any content",
                     source->path, stream->is_damaged ? "corrupt" : "cut off");
    else
        gs_error_set(err, 0, "input.empty", "%s is empty", source->path);
    return gs_hint(err, "The export or copy that made it did not finish. Make it again.");
}

static int fail_to_unpack(const struct gs_source *source, struct gs_error *err)
{
    gs_error_set(err, errno, "input.unpack-failed", "cannot unpack %s into %s", source->path,
                 gs_scratch_folder());
    return gs_hint(err, "Set TMPDIR to a folder that has room, or decompress the file yourself.");
}

static int copy_rest(const struct gs_source *source, struct gs_byte_stream *stream, int fd,
                     struct gs_error *err)
{
    char *bytes = malloc(COPY_BYTES);
    int rc = bytes ? 0 : gs_fail_memory(err);

    for (size_t got = 1; !rc && got;) {
        rc = gs_stream_read(stream, bytes, COPY_BYTES, &got, err);
        if (!rc && gs_file_write_at(fd, bytes, got, stream->offset - got) != 0)
            rc = fail_to_unpack(source, err);
    }
    free(bytes);
    if (rc || !stream->is_damaged)
        return rc;
    /* A database that is merely cut off is salvaged, but here any of its pages may be wrong. */
    gs_error_set(err, 0, "input.corrupt", "the compressed data of %s is corrupt", source->path);
    return gs_hint(err, "Copy or compress the file again.");
}

/* A database is read in any order, so it is unpacked into a nameless file first. */
static int open_packed_database(struct gs_source *source, struct gs_byte_stream *stream,
                                struct gs_error *err)
{
    int fd = gs_scratch_file();
    int rc = fd < 0 || gs_file_write_at(fd, source->head, source->head_size, 0) != 0
                 ? fail_to_unpack(source, err)
                 : copy_rest(source, stream, fd, err);

    if (!rc)
        return gs_database_adopt_sqlite(fd, source->path, &source->database, err);
    if (fd >= 0)
        close(fd);
    return -1;
}

int gs_source_open(struct gs_source *source, const char *path, struct gs_error *err)
{
    struct gs_byte_stream stream;

    *source =
        (struct gs_source){ path, gs_is_folder(path), .head = calloc(1, GS_SOURCE_HEAD_BYTES + 1) };
    if (!source->head)
        return gs_fail_memory(err);
    if (source->is_folder)
        return gs_database_open_parquet(path, &source->database, err);

    int rc = gs_stream_open(&stream, path, err) ? -1 : read_head(source, &stream, err);

    if (!rc && gs_is_sqlite(source->head, source->head_size))
        rc = source->packing == GS_PLAIN ? gs_database_open_sqlite(path, &source->database, err)
                                         : open_packed_database(source, &stream, err);
    gs_stream_close(&stream);
    return rc;
}

void gs_source_close(struct gs_source *source)
{
    gs_database_close(source->database);
    free(source->head);
    *source = (struct gs_source){ .next = source->next };
}

bool gs_source_mentions(const struct gs_source *source, const char *text)
{
    return memmem(source->head, source->head_size, text, strlen(text)) != NULL;
}
