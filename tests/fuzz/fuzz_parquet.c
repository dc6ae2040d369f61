/* libFuzzer entry point: the input is one Parquet file. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "codec/parquet/convert.h"
#include "codec/parquet/rows.h"

enum {
    /* A few valid bytes can stand for millions of rows. */
    MAX_ROWS = 20000
};

struct visit {
    struct gs_scan_column columns[GS_SCAN_MAX_COLUMNS];
    size_t column_count;
    int64_t last_row;
    uint64_t hash; /* makes the sanitizers look at every text */
};

static int visit_batch(void *user, size_t worker, const struct gs_batch *batch,
                       struct gs_error *err)
{
    struct visit *visit = user;

    (void)worker;
    if (batch->count == 0 || batch->count > GS_BATCH_ROWS ||
        batch->row_numbers[0] <= visit->last_row)
        abort();
    visit->last_row = batch->row_numbers[batch->count - 1];
    for (size_t i = 0; i < visit->column_count; i++) {
        enum gs_value_type type = visit->columns[i].type;

        if (type != GS_VALUE_TEXT && type != GS_VALUE_BLOB)
            continue;
        for (size_t row = 0; row < batch->count; row++) {
            struct gs_slice text = batch->columns[i].texts[row];

            if (text.size)
                visit->hash = gs_hash_integer(visit->hash + (uint8_t)text.data[0] +
                                              (uint8_t)text.data[text.size - 1]);
        }
    }
    return visit->last_row > MAX_ROWS ? gs_fail(err, "enough", "enough rows") : 0;
}

/* Each column is read as its own type, and as one of the four that the file's size chooses. */
static void read_rows(const struct gs_parquet_file *file, const struct gs_parquet_footer *footer)
{
    struct visit visit = { 0 };
    struct gs_context context = { 1 };
    struct gs_arena arena = { 0 };
    struct gs_cell *cells;
    struct gs_error err;
    size_t count;

    for (size_t i = 0; i < gs_min_size(footer->fields.count, GS_SCAN_MAX_COLUMNS / 2); i++) {
        const struct gs_parquet_field *field = &footer->fields.items[i];

        visit.columns[visit.column_count++] =
            (struct gs_scan_column){ field->name, gs_parquet_value_type(field) };
        visit.columns[visit.column_count++] =
            (struct gs_scan_column){ field->name, (enum gs_value_type)((file->size + i) % 4) };
    }

    struct gs_scan scan = {
        "t", visit.columns, visit.column_count, NULL, visit_batch, NULL, &visit
    };

    gs_parquet_scan(file, footer, &context, &scan, &err);
    gs_parquet_read_row(file, footer, gs_min(visit.last_row, MAX_ROWS), &arena, &cells, &count,
                        &err);
    gs_arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct gs_parquet_file file = { "input", memfd_create("input", MFD_CLOEXEC), size };
    struct gs_parquet_footer footer = { 0 };
    struct gs_error err;

    if (file.fd < 0 || gs_file_write_at(file.fd, data, size, 0))
        abort();
    if (gs_parquet_footer_read(&file, &footer, &err) == 0)
        read_rows(&file, &footer);
    gs_parquet_footer_free(&footer);
    close(file.fd);
    return 0;
}
