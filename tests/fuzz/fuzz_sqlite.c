/* Reads arbitrary bytes as an SQLite file. Good seeds have 512-byte pages and columns a to e. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "codec/database.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct gs_scan_column columns[] = {
    { "a", GS_VALUE_INTEGER }, { "b", GS_VALUE_INTEGER }, { "c", GS_VALUE_REAL },
    { "d", GS_VALUE_TEXT },    { "e", GS_VALUE_INTEGER }, { "a", GS_VALUE_BLOB },
};

struct seen {
    const struct gs_scan *scan;
    bool any;
    int64_t last_row;
    uint64_t hash; /* makes the sanitizer look at every byte */
};

static int check_batch(void *user, size_t worker, const struct gs_batch *batch,
                       struct gs_error *err)
{
    struct seen *seen = user;

    (void)worker, (void)err;
    for (size_t row = 0; row < batch->count; row++) {
        if (seen->any && batch->row_numbers[row] <= seen->last_row)
            abort();
        seen->any = true;
        seen->last_row = batch->row_numbers[row];
        for (size_t i = 0; i < seen->scan->column_count; i++) {
            if (columns[i].type != GS_VALUE_TEXT && columns[i].type != GS_VALUE_BLOB)
                continue;

            struct gs_slice text = batch->columns[i].texts[row];

            for (size_t at = 0; at < text.size; at++)
                seen->hash += (uint8_t)text.data[at];
        }
    }
    return 0;
}

static void read_table(struct gs_database *db, const char *table, size_t column_count)
{
    const struct gs_context context = { .threads = 1 };
    struct gs_scan scan = { table, columns, column_count, .batch = check_batch };
    struct seen seen = { &scan };
    struct gs_arena arena = { 0 };
    struct gs_cell *cells;
    struct gs_error err;
    size_t count;

    scan.user = &seen;
    if (gs_database_scan(db, &context, &scan, &err) == 0)
        gs_database_read_row(db, table, seen.last_row, &arena, &cells, &count, &err);
    gs_arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    struct gs_database *db;
    struct gs_error err;
    char path[64];

    if (fd < 0 || gs_file_write_at(fd, data, size, 0) != 0)
        abort();
    (void)snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    if (gs_database_open_sqlite(path, &db, &err) == 0) {
        for (size_t i = 0; i < gs_database_table_count(db); i++) {
            read_table(db, gs_database_table_name(db, i), 2);
            read_table(db, gs_database_table_name(db, i), GS_COUNT(columns));
        }
        gs_database_close(db);
    }
    close(fd);
    return 0;
}
