/* The wide layout: a row for each dispatch, a column for each counter. */
#include <math.h>

#include "base/cpu.h"
#include "base/text.h"
#include "kernel/workload/csv_file.h"

enum {
    STEP_BYTES = 64 << 10,
    TILE_ROWS = 16,
};

/* Consecutive rows, which go into the columns whole cache lines at a time. */
struct tile {
    GS_WORKER_ALIGNED double *values; /* by row */
    size_t first, count;
};

struct wide {
    const struct workload_csv *file;
    size_t *sources; /* the file's column for each of the pass's */
    struct tile *tiles;
};

/* Counts runs of line ends. The byte before `text` is readable. */
GS_ALWAYS_INLINE void count_lines_loop(const char *text, size_t size, size_t *lines)
{
    uint32_t count = 0;

    for (const char *at = text; at < text + size; at++)
        count += ((at[0] == '\n') | (at[0] == '\r')) & (at[-1] != '\n') & (at[-1] != '\r');
    *lines += count;
}

GS_VECTORISED(count_lines, (const char *text, size_t size, size_t *lines), (text, size, lines))

/* Reading the file twice costs less than moving every value once its column's length is known. */
static int find_most_rows(const char *path, size_t width, size_t *rows, struct gs_error *err)
{
    struct gs_byte_stream stream;
    char *text = malloc(STEP_BYTES + 1);
    int rc = gs_stream_open(&stream, path, err);
    size_t lines = 0;

    if (!rc && !text)
        rc = gs_fail_memory(err);
    for (size_t got = STEP_BYTES; !rc && got == STEP_BYTES;) {
        text[0] = '\0';
        if (!(rc = gs_stream_read(&stream, text + 1, STEP_BYTES, &got, err)))
            count_lines(text + 1, got, &lines);
    }
    *rows = lines;
    if (!rc && lines > stream.offset / width * 16 + 1024) {
        gs_error_set(err, 0, "input.corrupt", "most lines of %s are too short for its %zu columns",
                     path, width);
        rc = gs_hint(err, "Use the file as the profiler wrote it.");
    }
    gs_stream_close(&stream);
    free(text);
    return rc;
}

/* Of two columns with one name, the first counts. */
static bool add_columns(struct wide *wide)
{
    const struct workload_csv *file = wide->file;
    const struct gs_csv_header *header = gs_csv_header(file->csv);

    wide->sources = calloc(file->other_columns.count + 1, sizeof(*wide->sources));
    for (size_t i = 0; wide->sources && i < file->other_columns.count; i++) {
        size_t source = file->other_columns.items[i], known = file->pass->columns.count;
        int64_t number =
            workload_add_column(file->reader, file->pass, gs_slice_of(header->names[source]));

        if (number < 0)
            return false;
        if ((size_t)number == known)
            wide->sources[number] = source;
    }
    return wide->sources;
}

static int lay_tile(void *user, size_t worker, struct gs_error *err)
{
    const struct wide *wide = user;
    const struct workload_pass *pass = wide->file->pass;
    struct tile *tile = &wide->tiles[worker];
    const size_t width = pass->columns.count, count = tile->count;

    (void)err;
    for (size_t column = 0; count && column < width; column++) {
        double *values = pass->columns.items[column].values + tile->first;

        for (size_t row = 0; row < count; row++)
            values[row] = tile->values[row * width + column];
    }
    tile->count = 0;
    return 0;
}

static int take_row(void *user, size_t worker, const struct gs_csv_row *row, struct gs_error *err)
{
    const struct wide *wide = user;
    struct workload_pass *pass = wide->file->pass;
    struct tile *tile = &wide->tiles[worker];
    size_t index = (size_t)row->number - 1, width = pass->columns.count;

    if (index >= pass->rows.count)
        return gs_fail(err, "input.changed", "%s changed while it was being read", pass->path);
    if (!tile->values && !(tile->values = calloc(TILE_ROWS * width + 1, sizeof(double))))
        return gs_fail_memory(err);
    if (index % TILE_ROWS == 0 || index != tile->first + tile->count) {
        lay_tile(user, worker, err);
        tile->first = index;
    }

    double *values = tile->values + tile->count++ * width;

    if (!gs_csv_reals(row, wide->sources, width, values)) {
        for (size_t i = 0; i < width; i++) {
            if (isnan(values[i]))
                workload_take_value(&wide->file->faults[worker], row, wide->sources[i]);
        }
    }
    return workload_take_row(wide->file, worker, row, &pass->rows.items[index], err);
}

static bool drop_unread_rows(struct workload_pass *pass)
{
    size_t *map = malloc((pass->rows.count + 1) * sizeof(*map)), count = 0;

    for (size_t i = 0; map && i < pass->rows.count; i++) {
        if (pass->rows.items[i].kernel != GS_NONE)
            map[count++] = i;
    }

    bool is_done = map && workload_rearrange(pass, map, count);

    free(map);
    return is_done;
}

static int read_rows(struct wide *wide, size_t most_rows, struct gs_error *err)
{
    struct workload_pass *pass = wide->file->pass;
    struct gs_csv_scan scan = { .row = take_row, .piece_done = lay_tile, .user = wide };

    if (!wide->tiles || !add_columns(wide) || !workload_make_room(pass, most_rows) ||
        !gs_vector_reserve(&pass->rows, most_rows))
        return gs_fail_memory(err);
    for (; pass->rows.count < most_rows; pass->rows.count++)
        pass->rows.items[pass->rows.count].kernel = GS_NONE;
    if (workload_scan(wide->file, &scan, err))
        return -1;
    return drop_unread_rows(pass) ? 0 : gs_fail_memory(err);
}

int workload_read_wide(const struct workload_csv *file, struct gs_error *err)
{
    const struct gs_context *context = file->reader->context;
    struct wide wide = { file, .tiles = gs_worker_array(context, sizeof(struct tile)) };
    size_t most_rows;
    int rc = find_most_rows(file->pass->path, gs_csv_header(file->csv)->count, &most_rows, err);

    if (!rc)
        rc = read_rows(&wide, most_rows, err);
    for (size_t i = 0; wide.tiles && i < context->threads; i++)
        free(wide.tiles[i].values);
    free(wide.tiles);
    free(wide.sources);
    return rc;
}
