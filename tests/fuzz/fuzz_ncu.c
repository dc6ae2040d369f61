/* Reads bytes as a Nsight Compute report or CSV page, and as a GPU binary. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "kernel/ncu/cubin.h"
#include "kernel/ncu/places.h"
#include "kernel/workload/workload.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void add_up_stalls(const struct gs_ncu_report *report, struct gs_arena *arena)
{
    for (size_t i = 0; i < report->launches.count; i++) {
        struct gs_ncu_stalls stalls = gs_ncu_find_stalls(&report->launches.items[i], arena);
        struct gs_ncu_places places;
        struct gs_error err;

        gs_ncu_find_places(&report->launches.items[i], stalls.metrics, stalls.count, GS_NCU_BY_LINE,
                           arena, &places, &err);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    struct gs_context context = { .threads = 1 };
    struct gs_workload *workload = NULL;
    struct gs_ncu_report *report;
    struct gs_arena arena = { 0 };
    struct gs_error err;
    char path[64];

    if (fd < 0 || gs_file_write_at(fd, data, size, 0) != 0)
        abort();
    (void)snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    if (gs_ncu_open(path, GS_NCU_ALL_DETAIL, &context, &report, &err) == 0) {
        add_up_stalls(report, &arena);
        gs_workload_open(&(struct gs_workload_request){ path }, &context, &workload, &err);
    }

    gs_cubin_lines lines =
        gs_cubin_read_lines((struct gs_slice){ (const char *)data, size }, "first", &arena);

    gs_vector_free(&lines);
    gs_workload_free(workload);
    gs_ncu_free(report);
    gs_arena_free(&arena);
    close(fd);
    return 0;
}
