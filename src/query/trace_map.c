#include "query/trace_map.h"

#include "base/sort.h"
#include "query/common/event_ref.h"
#include "query/common/ranking.h"
#include "trace/range_walk.h"

enum {
    TOP_PATHS = 10
};

struct physical {
    int64_t count;
    struct gs_list ids;
};

struct scope {
    int64_t process_id, rank, device_id;
    const char *process_name;
    int64_t gpu_id;
    const char *gpu_name;
};

struct devices {
    const struct physical *physical;
    struct gs_list logical_scopes;
};

struct launch {
    int64_t index;
    const char *label, *command;
};

struct processes {
    int64_t count;
    struct gs_list native_pids, launches;
};

struct domain {
    int64_t pid, id;
    const char *name;
};

struct top_path {
    const char *path;
    int64_t total_ns, instances;
};

struct ranges {
    struct gs_list domains, top_paths;
};

struct gs_trace_map {
    const struct devices *devices;
    const struct processes *processes;
    const struct ranges *nvtx;
};

static const struct gs_field physical_fields[] = {
    GS_FIELD(struct physical, count, GS_QUANTITY, GS_ALWAYS, "GPUs of the machine, used or not"),
    GS_FIELD(struct physical, ids, GS_INTEGERS, GS_ALWAYS, "Their ids"),
};
static const struct gs_shape physical_shape = GS_SHAPE(struct physical, physical_fields);

static const struct gs_field scope_fields[] = {
    GS_FIELD(struct scope, process_id, GS_INTEGER, GS_ALWAYS, "For --process"),
    GS_FIELD(struct scope, rank, GS_INTEGER, GS_OPTIONAL, "For --rank"),
    GS_FIELD(struct scope, device_id, GS_INTEGER, GS_ALWAYS, "For --device"),
    GS_FIELD(struct scope, process_name, GS_TEXT, GS_OPTIONAL, "The program"),
    GS_FIELD(struct scope, gpu_id, GS_INTEGER, GS_OPTIONAL, "The physical GPU"),
    GS_FIELD(struct scope, gpu_name, GS_TEXT, GS_OPTIONAL, "Its model"),
};
static const struct gs_shape scope_shape = GS_SHAPE(struct scope, scope_fields);

static const struct gs_field devices_fields[] = {
    GS_FIELD(struct devices, physical, GS_OBJECT, GS_OPTIONAL, "The machine's GPUs",
             &physical_shape),
    GS_FIELD(struct devices, logical_scopes, GS_OBJECTS, GS_ALWAYS, "Each process's devices",
             &scope_shape),
};
static const struct gs_shape devices_shape = GS_SHAPE(struct devices, devices_fields);

static const struct gs_field launch_fields[] = {
    GS_FIELD(struct launch, index, GS_INTEGER, GS_ALWAYS, "Its number"),
    GS_FIELD(struct launch, label, GS_TEXT, GS_ALWAYS, "Its ranks, or else its name"),
    GS_FIELD(struct launch, command, GS_TEXT, GS_OPTIONAL, "The program, without its arguments"),
};
static const struct gs_shape launch_shape = GS_SHAPE(struct launch, launch_fields);

static const struct gs_field processes_fields[] = {
    GS_FIELD(struct processes, count, GS_QUANTITY, GS_ALWAYS, "Processes with events"),
    GS_FIELD(struct processes, native_pids, GS_INTEGERS, GS_ALWAYS, "Their pids"),
    GS_FIELD(struct processes, launches, GS_OBJECTS, GS_ALWAYS, "What the profiler started",
             &launch_shape),
};
static const struct gs_shape processes_shape = GS_SHAPE(struct processes, processes_fields);

static const struct gs_field domain_fields[] = {
    GS_FIELD(struct domain, pid, GS_INTEGER, GS_ALWAYS, "Process"),
    GS_FIELD(struct domain, id, GS_INTEGER, GS_ALWAYS, "0 is the default domain"),
    GS_FIELD(struct domain, name, GS_TEXT, GS_OPTIONAL, "Name"),
};
static const struct gs_shape domain_shape = GS_SHAPE(struct domain, domain_fields);

static const struct gs_field path_fields[] = {
    GS_FIELD(struct top_path, path, GS_SYMBOL, GS_ALWAYS, "Names from the outermost range down"),
    GS_FIELD(struct top_path, total_ns, GS_DURATION, GS_ALWAYS, "Sum of the ranges' own lengths"),
    GS_FIELD(struct top_path, instances, GS_QUANTITY, GS_ALWAYS, "Finished ranges"),

};
static const struct gs_shape path_shape = GS_SHAPE(struct top_path, path_fields);

static const struct gs_field ranges_fields[] = {
    GS_FIELD(struct ranges, domains, GS_OBJECTS, GS_ALWAYS, "Each process's domains",
             &domain_shape),
    GS_FIELD(struct ranges, top_paths, GS_OBJECTS, GS_ALWAYS,
             "The ten paths that are longest in total", &path_shape),
};
static const struct gs_shape ranges_shape = GS_SHAPE(struct ranges, ranges_fields);

static const struct gs_field map_fields[] = {
    GS_FIELD(struct gs_trace_map, devices, GS_OBJECT, GS_ALWAYS, "GPUs", &devices_shape),
    GS_FIELD(struct gs_trace_map, processes, GS_OBJECT, GS_ALWAYS, "Processes", &processes_shape),
    GS_FIELD(struct gs_trace_map, nvtx, GS_OBJECT, GS_OPTIONAL, "Ranges", &ranges_shape),
};
const struct gs_shape gs_trace_map_shape = GS_SHAPE(struct gs_trace_map, map_fields);

static const struct devices *map_devices(const struct gs_trace *trace, struct gs_arena *arena)
{
    struct devices *devices = gs_shape_new(&devices_shape, 1, arena);
    struct physical *physical = gs_shape_new(&physical_shape, 1, arena);
    struct scope *scopes = gs_shape_new(&scope_shape, trace->devices.count, arena);
    int64_t *ids = gs_arena_new(arena, int64_t, trace->gpus.count);

    if (!devices || !physical || !scopes || !ids)
        return NULL;
    for (size_t i = 0; i < trace->gpus.count; i++)
        ids[i] = trace->gpus.items[i].id;
    qsort(ids, trace->gpus.count, sizeof(*ids), gs_compare_integers);
    for (size_t i = 0; i < trace->devices.count; i++) {
        const struct gs_device *device = &trace->devices.items[i];
        const struct gs_process *process = &trace->processes.items[device->process];

        scopes[i] = (struct scope){ process->pid,
                                    process->rank,
                                    device->ordinal,
                                    gs_trace_string(trace, process->name),
                                    gs_device_gpu_id(trace, device),
                                    gs_trace_string(trace, device->name) };
    }
    *physical = (struct physical){ (int64_t)trace->gpus.count, { trace->gpus.count, ids } };
    *devices =
        (struct devices){ trace->gpus.count ? physical : NULL, { trace->devices.count, scopes } };
    return devices;
}

static const struct processes *map_processes(const struct gs_query *query)
{
    const struct gs_trace *trace = query->trace, *owners = query->samples ? query->samples : trace;
    struct processes *processes = gs_shape_new(&processes_shape, 1, query->arena);
    struct launch *launches = gs_shape_new(&launch_shape, trace->programs.count, query->arena);
    int64_t *pids = gs_arena_new(query->arena, int64_t, owners->processes.count);
    size_t count = 0;

    if (!processes || !launches || !pids)
        return NULL;
    for (size_t i = 0; i < owners->processes.count; i++) {
        if (owners->processes.items[i].order != GS_NONE &&
            owners->processes.items[i].pid != GS_NONE)
            pids[count++] = owners->processes.items[i].pid;
    }
    qsort(pids, count, sizeof(*pids), gs_compare_integers);
    for (size_t i = 0; i < trace->programs.count; i++) {
        const struct gs_program *program = &trace->programs.items[i];

        launches[i] = (struct launch){ program->index, gs_trace_string(trace, program->label),
                                       gs_trace_string(trace, program->command) };
    }
    *processes =
        (struct processes){ (int64_t)count, { count, pids }, { trace->programs.count, launches } };
    return processes;
}

static int rank_paths(const struct gs_query *query, struct gs_ranking *ranking,
                      struct gs_error *err)
{
    struct gs_cursor paths = gs_cursor_on(&query->links->scope_links, GS_COL_PATH);
    int64_t(*totals)[2] = calloc(query->links->path_count + 1, sizeof(*totals));
    struct gs_range_walk walk;

    if (!totals)
        return gs_fail_memory(err);
    for (gs_range_walk_begin(&walk, &query->links->scopes, INT64_MIN, INT64_MAX);
         gs_range_walk_reached(&walk, INT64_MAX); gs_range_walk_next(&walk)) {
        int64_t path = gs_cursor_get(&paths, gs_range_walk_position(&walk));

        if (path != GS_NONE &&
            !(gs_trace_label(query->trace, walk.label[walk.at])->flags & GS_LABEL_UNFINISHED)) {
            path = gs_links_path(query->links, path)->namesake;
            totals[path][0] += walk.duration[walk.at];
            totals[path][1]++;
        }
    }
    for (size_t path = 0; path < query->links->path_count; path++) {
        if (totals[path][1])
            gs_ranking_offer(ranking,
                             (int64_t[]){ -totals[path][0], (int64_t)path, totals[path][1] });
    }
    free(totals);
    return gs_ranking_finish(ranking, query, err);
}

static int map_ranges(struct gs_query *query, struct gs_trace_map *map, struct gs_error *err)
{
    const struct gs_trace *trace = query->trace;
    struct gs_ranking ranking = { .width = 3, .limit = TOP_PATHS };
    struct ranges *ranges = gs_shape_new(&ranges_shape, 1, query->arena);
    struct domain *domains = gs_shape_new(&domain_shape, trace->domains.count, query->arena);
    struct top_path *paths = gs_shape_new(&path_shape, TOP_PATHS, query->arena);

    if (!ranges || !domains || !paths)
        return gs_fail_memory(err);
    if (gs_query_need(query, GS_PART_LINKS, err) || rank_paths(query, &ranking, err))
        return -1;
    for (size_t i = 0; i < trace->domains.count; i++) {
        const struct gs_domain *domain = &trace->domains.items[i];

        domains[i] = (struct domain){ trace->processes.items[domain->process].pid, domain->id,
                                      gs_trace_string(trace, domain->name) };
    }
    for (size_t i = 0; i < ranking.count; i++) {
        const int64_t *record = gs_ranking_at(&ranking, i);

        paths[i] = (struct top_path){ gs_path_name(query, record[1], query->arena), -record[0],
                                      record[2] };
    }
    *ranges = (struct ranges){ { trace->domains.count, domains }, { ranking.count, paths } };
    map->nvtx = ranges;
    return 0;
}

int gs_trace_map_make(struct gs_query *query, const struct gs_trace_map **out, struct gs_error *err)
{
    struct gs_trace_map *map = gs_shape_new(&gs_trace_map_shape, 1, query->arena);

    if (!map)
        return gs_fail_memory(err);
    if (!query->trace->facts.active_process_count && gs_query_need(query, GS_PART_SAMPLES, err))
        return -1;
    map->devices = map_devices(query->trace, query->arena);
    map->processes = map_processes(query);
    *out = map;
    if (!map->devices || !map->processes)
        return gs_fail_memory(err);
    if (!gs_trace_has(query->trace, GS_HAS_NVTX) && !gs_can_attribute(query->trace))
        return 0;
    return map_ranges(query, map, err);
}

void gs_trace_map_add_views(const struct gs_query *query, const struct gs_trace_map *map)
{
    static const struct gs_view_column scope_columns[] = {
        { "process_id", "Process" },
        { "rank", "Rank" },
        { "process_name", "Program" },
        { "device_id", "Device" },
        { "gpu_id", "GPU id" },
        { "gpu_name", "GPU" },
        { NULL },
    };
    static const struct gs_view_column path_columns[] = {
        { "path", "Longest ranges" },
        { "total_ns", "On host" },
        { "instances", "Count" },
        { NULL },
    };

    if (map->devices->logical_scopes.count)
        gs_result_add_view(query->result,
                           (struct gs_view){ GS_VIEW_TABLE, NULL, &scope_shape,
                                             map->devices->logical_scopes, scope_columns });
    if (map->nvtx && map->nvtx->top_paths.count)
        gs_result_add_view(query->result, (struct gs_view){ GS_VIEW_TABLE, NULL, &path_shape,
                                                            map->nvtx->top_paths, path_columns });
}
