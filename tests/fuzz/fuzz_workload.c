/* Reads bytes as a counter workload. Form feeds cut them into its files; SQLite is one database. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "codec/database.h"
#include "kernel/stored/stored.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *const names[] = {
    "pmc_perf_0.csv", "sysinfo.csv",  "pmc_perf_1.csv",        "SQ_LEVEL_WAVES.csv",
    "timestamps.csv", "roofline.csv", "profiling_config.yaml", "pmc_perf.csv",
};

static void check(const struct gs_workload *workload)
{
    for (size_t i = 0; i < workload->dispatches.count; i++) {
        if (workload->dispatches.items[i].kernel >= workload->kernels.count ||
            workload->dispatches.items[i].duration_ns < 0)
            abort();
    }
    for (size_t table = 0; table < workload->tables.count; table++) {
        for (size_t i = 0; i < workload->tables.items[table].counters.count; i++) {
            const struct gs_counter *counter = &workload->tables.items[table].counters.items[i];
            size_t present = 0;

            for (size_t row = 0; row < workload->dispatches.count; row++)
                present += !isnan(counter->values[row]);
            if (present != counter->present)
                abort();
        }
    }
}

static void open_path(const char *path, bool is_database)
{
    struct gs_workload_request request = { path };
    struct gs_context context = { .threads = 1 };
    struct gs_stored_workload stored;
    struct gs_workload *workload;
    struct gs_error err;

    if (gs_workload_open(&request, &context, &workload, &err) == 0) {
        check(workload);
        gs_workload_free(workload);
    }
    if (is_database && gs_stored_open(&request, 0, &context, &stored, &err) == 0) {
        check(stored.workload);
        gs_workload_free(stored.workload);
        gs_definitions_free(stored.definitions);
    }
}

static void write_file(const char *path, const char *data, size_t size)
{
    FILE *file = fopen(path, "we");

    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char folder[256], paths[GS_COUNT(names)][320];
    const char *at = (const char *)data, *end = at + size;
    bool is_database = gs_is_sqlite(data, size);
    size_t count = 0;

    (void)snprintf(folder, sizeof(folder), "%s/workload-XXXXXX", gs_scratch_folder());
    if (!mkdtemp(folder))
        abort();
    for (; at < end && count < GS_COUNT(names); count++) {
        const char *cut = is_database ? NULL : memchr(at, '\f', (size_t)(end - at));

        (void)snprintf(paths[count], sizeof(paths[count]), "%s/%s", folder,
                       is_database ? "results.db" : names[count]);
        write_file(paths[count], at, (size_t)((cut ? cut : end) - at));
        at = cut ? cut + 1 : end;
    }
    open_path(is_database ? paths[0] : folder, is_database);
    while (count--)
        unlink(paths[count]);
    rmdir(folder);
    return 0;
}
