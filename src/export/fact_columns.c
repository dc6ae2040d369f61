/* The small relations, which say what is known of the trace as a whole. */
#include "base/text.h"
#include "export/columns.h"

#define DERIVE(name, expression)                                          \
    static int64_t name(const struct gs_relation_rows *rows, int64_t row) \
    {                                                                     \
        (void)rows, (void)row;                                            \
        return expression;                                                \
    }
#define SPELL(name, expression)                                               \
    static const char *name(const struct gs_relation_rows *rows, int64_t row, \
                            struct gs_arena *arena)                           \
    {                                                                         \
        (void)row, (void)arena;                                               \
        return expression;                                                    \
    }
#define STRING(string) gs_trace_string(rows->trace, string)
#define ITEM(array) (rows->trace->array.items[row])
#define OWNER(array) (rows->trace->processes.items[ITEM(array).process])
#define PROCESS (*process_in_row(rows->trace, row))
#define FACTS (rows->trace->facts)
#define QUALITY (rows->header->quality[row])

/* A process's index can depend on the threads, so rows go by its `pid_order`. Following that
 * permutation round its cycle finds the process. */
static const struct gs_process *process_in_row(const struct gs_trace *trace, int64_t row)
{
    const struct gs_process *process = &trace->processes.items[row];

    for (size_t steps = 0; process->pid_order != row && steps < trace->processes.count; steps++)
        process = &trace->processes.items[process->pid_order];
    return process;
}

/* What a process built in memory has no folder, only a process id before its "#". */
static const char *without_uri_folder(const char *uri)
{
    return uri && gs_starts_with(uri, "memory://") ? uri : gs_without_folder(uri);
}

static const char *without_outer_folder(const char *path)
{
    return path && (path[0] == '/' || gs_starts_with(path, "..")) ? gs_without_folder(path) : path;
}

const char *const gs_clock_names[GS_CLOCK_MONOTONIC + 1] = {
    [GS_CLOCK_OWN] = "own",
    [GS_CLOCK_BOOT] = "boot",
    [GS_CLOCK_MONOTONIC] = "monotonic",
};

DERIVE(row_number, row)
DERIVE(process_pid, PROCESS.pid)
DERIVE(process_host, PROCESS.host)
DERIVE(process_rank, PROCESS.rank)
DERIVE(process_file, FACTS.file_count > 1 ? PROCESS.file : GS_NONE)
SPELL(process_name, gs_without_folder(STRING(PROCESS.name)))

DERIVE(device_pid, OWNER(devices).pid)
DERIVE(device_host, OWNER(devices).host)
DERIVE(device_ordinal, ITEM(devices).ordinal)
DERIVE(device_gpu_id, gs_device_gpu_id(rows->trace, &ITEM(devices)))
DERIVE(device_gpu, ITEM(devices).gpu)
DERIVE(device_name, ITEM(devices).name)

DERIVE(gpu_host, ITEM(gpus).host)
DERIVE(gpu_id, ITEM(gpus).id)
DERIVE(gpu_name, ITEM(gpus).name)
DERIVE(gpu_architecture, ITEM(gpus).architecture)
DERIVE(gpu_units, ITEM(gpus).compute_units)
DERIVE(gpu_wave_size, ITEM(gpus).wave_size)
DERIVE(gpu_waves, ITEM(gpus).waves_per_unit)
DERIVE(gpu_shared, ITEM(gpus).shared_bytes_per_unit)
DERIVE(gpu_memory, ITEM(gpus).memory_bytes)
DERIVE(gpu_clock, ITEM(gpus).clock_hz)

DERIVE(object_pid, OWNER(code_objects).pid)
DERIVE(object_host, OWNER(code_objects).host)
DERIVE(object_id, ITEM(code_objects).id)
DERIVE(object_device, ITEM(code_objects).device)
DERIVE(object_address, ITEM(code_objects).address)
DERIVE(object_bytes, ITEM(code_objects).bytes)
SPELL(object_name, without_uri_folder(STRING(ITEM(code_objects).uri)))

SPELL(file_path, without_outer_folder(STRING(ITEM(files).path)))
DERIVE(file_format, ITEM(files).format)
DERIVE(file_rank, ITEM(files).rank)
DERIVE(file_offset, ITEM(files).clock_offset)
SPELL(file_alignment, gs_alignment_names[ITEM(files).alignment])
DERIVE(file_start, ITEM(files).span.start)
DERIVE(file_end, ITEM(files).span.end)

SPELL(quality_severity, QUALITY.severity)
SPELL(quality_code, QUALITY.code)
SPELL(quality_kind, QUALITY.type)
DERIVE(quality_count, QUALITY.count)
SPELL(quality_message, QUALITY.message)

DERIVE(schema, GS_EXPORT_SCHEMA)
DERIVE(event_count, rows->header->event_count)
DERIVE(sample_count, rows->header->sample_count)
DERIVE(base_time, rows->header->base_time)
DERIVE(source_format, FACTS.format)
DERIVE(wall_time, FACTS.wall_time)
DERIVE(has_mangled_names, FACTS.has_mangled_names)
SPELL(clock_name,
      (uint64_t)FACTS.clock < GS_COUNT(gs_clock_names) ? gs_clock_names[FACTS.clock] : NULL)

#define FACT(name, type, help, ...)                                      \
    {                                                                    \
        name, GS_RELATION_##type, help, 0, GS_SLOT_POSITION, __VA_ARGS__ \
    }
#define INTEGER(name, value, help) FACT(name, INTEGER, help, .derive = (value))
#define STORED_TEXT(name, string, help) FACT(name, TEXT, help, .derive = (string))
#define TEXT(name, text, help) FACT(name, TEXT, help, .spell = (text))

static const struct gs_relation_column processes[] = {
    INTEGER("process_id", process_pid, "Process"),
    INTEGER("host_id", process_host, "Machine that the process ran on"),
    TEXT("name", process_name, "The program's name, without its folder"),
    INTEGER("rank", process_rank, "Rank in a distributed job"),
    INTEGER("file_id", process_file, "The file's number, as after the @ of a row id"),
};

static const struct gs_relation_column devices[] = {
    INTEGER("process_id", device_pid, "Process"),
    INTEGER("host_id", device_host, "Machine that the process ran on"),
    INTEGER("device_id", device_ordinal, "Device ordinal within the process"),
    INTEGER("gpu_id", device_gpu_id, "The physical GPU within the machine"),
    INTEGER("gpu_index", device_gpu, "The physical GPU within the trace"),
    STORED_TEXT("name", device_name, "The GPU's model"),
};

static const struct gs_relation_column gpus[] = {
    INTEGER("gpu_index", row_number, "The physical GPU within the trace"),
    INTEGER("host_id", gpu_host, "Machine that has the GPU"),
    INTEGER("gpu_id", gpu_id, "The physical GPU within the machine"),
    STORED_TEXT("name", gpu_name, "The GPU's model"),
    STORED_TEXT("architecture", gpu_architecture, "Such as gfx942 or sm_90"),
    INTEGER("compute_units", gpu_units, "Compute units, or SMs"),
    INTEGER("wave_size", gpu_wave_size, "Threads of a wave, or warp"),
    INTEGER("waves_per_unit", gpu_waves, "The most waves that a unit holds"),
    INTEGER("shared_bytes_per_unit", gpu_shared, "Shared memory, or LDS, of a unit"),
    INTEGER("memory_bytes", gpu_memory, "The GPU's memory"),
    INTEGER("clock_hz", gpu_clock, "Its clock rate"),
};

static const struct gs_relation_column code_objects[] = {
    INTEGER("code_object_id", object_id, "Code object within the process"),
    INTEGER("process_id", object_pid, "Process"),
    INTEGER("host_id", object_host, "Machine that the process ran on"),
    INTEGER("device_id", object_device, "Device ordinal within the process"),
    TEXT("name", object_name, "Where it was loaded from, without the folder"),
    INTEGER("address", object_address, "Address"),
    INTEGER("bytes", object_bytes, "Its size when loaded"),
};

static const struct gs_relation_column files[] = {
    INTEGER("file_id", row_number, "The file's number, as after the @ of a row id"),
    TEXT("path", file_path, "The file, within the folder that was given"),
    STORED_TEXT("format", file_format, "Its format"),
    INTEGER("rank", file_rank, "Rank in a distributed job"),
    INTEGER("clock_offset_ns", file_offset, "What was added to its times"),
    TEXT("alignment", file_alignment, "How: reference, same-clock, wall-clock, assumed or none"),
    INTEGER("start_ns", file_start, "Start, on the trace's clock"),
    INTEGER("end_ns", file_end, "End, on the trace's clock"),
};

/* docs/export.md describes these two. */
static const struct gs_relation_column quality[] = {
    TEXT("severity", quality_severity, NULL), TEXT("code", quality_code, NULL),
    TEXT("kind", quality_kind, NULL),         INTEGER("count", quality_count, NULL),
    TEXT("message", quality_message, NULL),
};

static const struct gs_relation_column header[] = {
    INTEGER("gpuscope_schema", schema, NULL),
    INTEGER("events", event_count, NULL),
    INTEGER("samples", sample_count, NULL),
    INTEGER("base_time_ns", base_time, NULL),
    STORED_TEXT("source_format", source_format, NULL),
    TEXT("clock", clock_name, NULL),
    INTEGER("wall_time_ns", wall_time, NULL),
    INTEGER("has_mangled_names", has_mangled_names, NULL),
};

#define LIST(name, columns, help)              \
    {                                          \
        name, help, columns, GS_COUNT(columns) \
    }

struct gs_column_list gs_fact_columns(size_t relation)
{
    static const struct gs_column_list lists[GS_RELATION_COUNT] = {
        [GS_RELATION_PROCESSES] = LIST("processes", processes, "Processes that the trace knows"),
        [GS_RELATION_DEVICES] = LIST("devices", devices, "GPUs, as each process sees them"),
        [GS_RELATION_GPUS] = LIST("gpus", gpus, "Physical GPUs"),
        [GS_RELATION_CODE_OBJECTS] =
            LIST("code_objects", code_objects, "Libraries of kernels that were loaded"),
        [GS_RELATION_FILES] = LIST("files", files, "The files of a trace that is made of several"),
        [GS_RELATION_QUALITY] = LIST("quality", quality, NULL),
        [GS_RELATION_HEADER] = LIST("gpuscope_export", header, NULL),
    };

    return lists[relation];
}

size_t gs_fact_count(const struct gs_relation_rows *rows)
{
    switch (rows->relation) {
    case GS_RELATION_PROCESSES:
        return rows->trace->processes.count;
    case GS_RELATION_DEVICES:
        return rows->trace->devices.count;
    case GS_RELATION_GPUS:
        return rows->trace->gpus.count;
    case GS_RELATION_CODE_OBJECTS:
        return rows->trace->code_objects.count;
    case GS_RELATION_FILES:
        return rows->trace->files.count;
    case GS_RELATION_QUALITY:
        return rows->header->quality_count;
    default:
        return 1;
    }
}
