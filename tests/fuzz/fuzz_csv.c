/* Reads arbitrary bytes as CSV. Good seeds have a header with the columns a and text. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "codec/csv/csv.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int check_row(void *user, size_t worker, const struct gs_csv_row *row, struct gs_error *err)
{
    int64_t *last_number = user;

    (void)worker, (void)err;
    if (row->number <= *last_number || row->line <= row->number)
        abort();
    *last_number = row->number;
    for (size_t column = 0; column < row->header->count; column++) {
        struct gs_slice text = gs_csv_text(row, column);
        int64_t integer;
        double real;

        (void)gs_hash_bytes(text.data, text.size, 0); /* makes the sanitizer look at every byte */
        (void)gs_csv_real(row, column, &real);
        if (gs_csv_integer(row, column, &integer) == GS_CSV_NUMBER && real != (double)integer)
            abort();
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    int64_t last_number = 0;
    struct gs_csv_scan scan = { check_row, .user = &last_number, .free_text = "text" };
    struct gs_arena arena = { 0 };
    struct gs_csv_header header;
    struct gs_csv *csv;
    struct gs_error err;
    char path[64];

    if (fd < 0 || gs_file_write_at(fd, data, size, 0) != 0)
        abort();
    (void)snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    gs_csv_find_header((struct gs_slice){ (const char *)data, size }, "a", &arena, &header);
    if (gs_csv_open(path, "a", &csv, &err) == 0)
        gs_csv_scan(csv, &(struct gs_context){ .threads = 1 }, &scan, &err);
    gs_csv_close(csv);
    gs_arena_free(&arena);
    close(fd);
    return 0;
}
