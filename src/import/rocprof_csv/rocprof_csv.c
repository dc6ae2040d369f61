#include "import/rocprof_csv/rocprof_csv.h"

#include "base/file.h"
#include "base/text.h"
#include "import/rocprof_csv/run.h"

struct rocprof_columns rocprof_columns_of(const struct gs_source *source, struct gs_arena *arena,
                                          struct gs_csv_header *header)
{
    if (source->is_folder || source->database ||
        !gs_csv_find_header((struct gs_slice){ source->head, source->head_size }, ROCPROF_SIGNS,
                            arena, header))
        *header = (struct gs_csv_header){ 0 };
    return rocprof_find_columns(header);
}

static bool recognises(const struct gs_source *source)
{
    struct gs_arena arena = { 0 };
    struct gs_csv_header header;
    enum rocprof_table table = rocprof_columns_of(source, &arena, &header).table;

    gs_arena_free(&arena);
    return table != ROCPROF_NO_TABLE;
}

struct gs_slice rocprof_name_ending(const char *path)
{
    /* An ending comes before those that it ends with. */
    static const char *const endings[] = {
        "agent_info.",
        "kernel_trace.",
        "spm_counter_collection.",
        "counter_collection.",
        "memory_copy_trace.",
        "memory_allocation_trace.",
        "scratch_memory_trace.",
        "regions_trace.",
        "graph_launch_trace.",
        "hip_event_trace.",
        "kfd_trace.",
        "hip_api_trace.",
        "hip_compiler_api_trace.",
        "hsa_api_trace.",
        "marker_api_trace.",
        "rccl_api_trace.",
        "rocdecode_api_trace.",
        "rocjpeg_api_trace.",
        "rocshmem_api_trace.",
        "hipfile_api_trace.",
        "ompt_trace.",
    };
    const char *name = gs_base_name(path);

    for (size_t i = 0; i < GS_COUNT(endings); i++) {
        const char *ending = strcasestr(name, endings[i]);
        size_t size = strlen(endings[i]);

        /* Nothing says that kernel_trace.1.csv and kernel_trace.2.csv are of one run. */
        if (ending && !strcasestr(ending + size, ".csv"))
            return (struct gs_slice){ ending, size };
    }
    return gs_slice_of(name + strlen(name));
}

struct gs_slice rocprof_run_name(const struct gs_source *source)
{
    const char *name = gs_base_name(source->path);

    return (struct gs_slice){ name, (size_t)(rocprof_name_ending(name).data - name) };
}

static bool explain_header(const char *path, const struct gs_csv_header *header,
                           struct gs_error *err)
{
    const struct rocprof_columns columns = rocprof_find_columns(header);

    if (gs_csv_column(header, "TotalDurationNs") != GS_CSV_NO_COLUMN) {
        gs_error_set(err, 0, GS_ERROR_UNKNOWN_FORMAT, "%s holds rocprof's totals, not a timeline",
                     path);
        gs_error_set_hint(err, "Pass the run's folder or its kernel_trace.csv (from rocprofv3 "
                               "--kernel-trace), or legacy rocprof's results.db or results.csv.");
    } else if (gs_csv_column(header, "Sample_Timestamp") != GS_CSV_NO_COLUMN) {
        gs_error_set(err, 0, GS_ERROR_UNKNOWN_FORMAT, "%s holds PC samples, not a timeline", path);
        gs_error_set_hint(err, "Pass the run's folder or its kernel_trace.csv (from rocprofv3 "
                               "--kernel-trace).");
    } else if (header->count) {
        gs_error_set(err, 0, GS_ERROR_UNKNOWN_FORMAT,
                     "%s looks like rocprof's CSV, but its header on line %d has no %s column",
                     path, (int)header->line,
                     columns.values[ROCPROF_START] == GS_CSV_NO_COLUMN ? "Start_Timestamp"
                     : columns.values[ROCPROF_END] == GS_CSV_NO_COLUMN
                         ? "End_Timestamp"
                         : "Kernel_Name, Function, Direction or Operation");
        gs_error_set_hint(err, "Restore that column, or use the file as the profiler wrote it.");
    }
    return header->count > 0;
}

static bool explain(const struct gs_source *source, struct gs_error *err)
{
    struct gs_arena arena = { 0 };
    struct gs_csv_header header;

    rocprof_columns_of(source, &arena, &header);

    bool is_explained = explain_header(source->path, &header, err);

    gs_arena_free(&arena);
    return is_explained;
}

struct record {
    struct gs_arena *arena;
    struct gs_cell *cells;
    size_t count;
};

static int keep_cells(void *user, size_t worker, const struct gs_csv_row *row, struct gs_error *err)
{
    struct record *record = user;
    size_t name = rocprof_find_columns(row->header).name;

    (void)worker;
    record->cells = gs_arena_new(record->arena, struct gs_cell, row->header->count);
    for (size_t i = 0; record->cells && i < row->header->count; i++) {
        struct gs_slice text = row->fields[i];
        struct gs_cell cell = { gs_arena_text(record->arena, row->header->names[i]),
                                GS_VALUE_TEXT };

        if (!text.data)
            continue;
        if (i != name && gs_csv_integer(row, i, &cell.integer) == GS_CSV_NUMBER)
            cell.type = GS_VALUE_INTEGER;
        else if (i != name && memchr(text.data, row->header->decimal_mark, text.size) &&
                 gs_csv_real(row, i, &cell.real) == GS_CSV_NUMBER)
            cell.type = GS_VALUE_REAL;
        else
            cell.bytes =
                (struct gs_slice){ gs_arena_copy(record->arena, text.data, text.size), text.size };
        record->cells[record->count++] = cell;
    }
    return record->arena->failed ? gs_fail_memory(err) : 0;
}

static int read_record(struct gs_source *source, struct gs_record_place place,
                       struct gs_arena *arena, struct gs_cell **cells, size_t *count,
                       struct gs_error *err)
{
    struct record record = { arena };
    struct gs_csv_scan scan = { keep_cells, .user = &record, .piece_bytes = 1 << 18 };
    int64_t file_count = 1;
    struct gs_csv *csv;

    for (const struct gs_source *each = source->next; each; each = each->next)
        file_count++;
    scan.only_row = place.origin / file_count;
    for (int64_t file = place.origin % file_count; file > 0 && source->next; file--)
        source = source->next;
    if (scan.only_row <= 0)
        return 0;
    if (gs_csv_open(source->path, ROCPROF_SIGNS, &csv, err))
        return -1;
    scan.free_text = rocprof_name_column(rocprof_find_columns(gs_csv_header(csv)).table);

    int rc = gs_csv_scan(csv, &(struct gs_context){ .threads = 1 }, &scan, err);

    gs_csv_close(csv);
    *cells = record.cells;
    *count = record.count;
    return rc;
}

const struct gs_importer gs_rocprof_csv_importer = {
    "rocprof-csv",
    "rocprof CSV",
    2,
    recognises,
    rocprof_import_run,
    .read_record = read_record,
    .run_name = rocprof_run_name,
    .explain = explain,
};
