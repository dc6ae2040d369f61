/* GPU and network counters over time. A reading names its series by ids, which small tables
 * explain. One that they do not explain is kept, without a name. */
#include "base/text.h"
#include "import/nsys/logs.h"

struct network_counter {
    int64_t list, id;
    int64_t name, unit, description;
};

struct job {
    struct nsys_reader *reader;
    struct gs_tuple_map gpu_series; /* by type and metric */
    struct gs_tuple_map adapter_of_global, adapter_names, adapter_guids;
    GS_VECTOR(struct network_counter) network_counters;
};

static struct gs_series unnamed_series(enum gs_log log, int64_t source_id, int64_t id)
{
    return (struct gs_series){ log,     0,       GS_NONE, source_id, GS_NONE, GS_NONE, id,
                               GS_NONE, GS_NONE, GS_NONE, GS_NONE,   GS_NONE, 0 };
}

/* The low byte of a type is the GPU's id. */
static struct gs_series gpu_series(const int64_t *ids)
{
    struct gs_series series = unnamed_series(GS_GPU_LOG, ids[0], ids[1]);

    series.device = ids[0] == GS_NONE ? GS_NONE : ids[0] & 0xFF;
    return series;
}

/* "SMs Active [Throughput %]" is in "Throughput %". */
static struct gs_slice unit_in(struct gs_slice name)
{
    const char *open =
        name.size && name.data[name.size - 1] == ']' ? memrchr(name.data, '[', name.size) : NULL;

    return open ? (struct gs_slice){ open + 1, name.size - (size_t)(open - name.data) - 2 }
                : (struct gs_slice){ 0 };
}

static int64_t optional_string(const struct job *job, struct gs_slice text)
{
    return text.size ? gs_builder_string(job->reader->builder, text) : GS_NONE;
}

static bool keep_gpu_counter(void *user, const struct gs_batch *batch, size_t row)
{
    struct job *job = user;
    int64_t ids[] = { batch->columns[0].integers[row], batch->columns[1].integers[row] };
    struct gs_slice name = batch->columns[2].texts[row], unit = unit_in(name);
    struct gs_series series = gpu_series(ids);

    if (gs_tuple_map_get(&job->gpu_series, ids) != GS_NONE)
        return true;
    series.name = optional_string(job, name);
    series.unit = optional_string(job, unit);
    series.is_summed = gs_slice_is(unit, "Cycles Active") || gs_slice_is(unit, "Requests");
    return gs_tuple_map_at(&job->gpu_series, ids, gs_builder_series(job->reader->builder, series));
}

static int64_t find_gpu_series(void *user, const int64_t *ids)
{
    const struct job *job = user;
    int64_t known = gs_tuple_map_get(&job->gpu_series, ids);

    return known != GS_NONE ? known : gs_builder_series(job->reader->builder, gpu_series(ids));
}

static int read_gpu_counters(struct job *job, struct gs_error *err)
{
    static const struct gs_scan_column counter[] = { { "typeId" },
                                                     { "metricId" },
                                                     { "metricName", GS_VALUE_TEXT } };
    const struct nsys_log log = {
        "GPU_METRICS",   GS_GPU_LOG, "timestamp", "value", { "typeId", "metricId" },
        find_gpu_series, job,
    };

    if (nsys_visit(job->reader, "TARGET_INFO_GPU_METRICS", counter, GS_COUNT(counter),
                   keep_gpu_counter, job, err))
        return -1;
    return nsys_read_log(job->reader, &log, err);
}

static bool keep_network_counter(void *user, const struct gs_batch *batch, size_t row)
{
    struct job *job = user;

    return gs_vector_push(&job->network_counters,
                          (struct network_counter){
                              batch->columns[0].integers[row],
                              batch->columns[1].integers[row],
                              optional_string(job, batch->columns[2].texts[row]),
                              optional_string(job, batch->columns[3].texts[row]),
                              optional_string(job, batch->columns[4].texts[row]),
                          });
}

static bool keep_global_id(void *user, const struct gs_batch *batch, size_t row)
{
    return gs_tuple_map_at(&((struct job *)user)->adapter_of_global,
                           &batch->columns[0].integers[row], batch->columns[1].integers[row]);
}

static bool keep_adapter(void *user, const struct gs_batch *batch, size_t row)
{
    struct job *job = user;
    const int64_t *id = &batch->columns[0].integers[row];

    return gs_tuple_map_at(&job->adapter_guids, id, batch->columns[1].integers[row]) &&
           gs_tuple_map_at(&job->adapter_names, id,
                           optional_string(job, batch->columns[2].texts[row]));
}

/* `ids` are the adapter's global id, the port, the list and the counter. A port has every counter
 * of its list, whether or not it was read. */
static int64_t find_network_series(void *user, const int64_t *ids)
{
    const struct job *job = user;
    struct gs_series port = unnamed_series(GS_NIC_LOG, ids[0], ids[3]);
    int64_t found = GS_NONE;

    port.device = gs_tuple_map_get(&job->adapter_of_global, ids);
    port.port = ids[1];
    port.list = ids[2];
    port.guid = gs_tuple_map_get(&job->adapter_guids, &port.device);
    port.device_name = gs_tuple_map_get(&job->adapter_names, &port.device);
    for (size_t i = 0; i < job->network_counters.count; i++) {
        const struct network_counter *counter = &job->network_counters.items[i];
        struct gs_series series = port;

        if (counter->list != port.list)
            continue;
        series.id = counter->id;
        series.name = counter->name;
        series.unit = counter->unit;
        series.description = counter->description;

        int64_t number = gs_builder_series(job->reader->builder, series);

        found = counter->id == port.id ? number : found;
    }
    return found != GS_NONE ? found : gs_builder_series(job->reader->builder, port);
}

static int read_network_counters(struct job *job, struct gs_error *err)
{
    static const struct gs_scan_column counter[] = {
        { "metricsListId" },
        { "metricsIdx" },
        { "name", GS_VALUE_TEXT },
        { "unit", GS_VALUE_TEXT },
        { "description", GS_VALUE_TEXT },
    };
    static const struct gs_scan_column global_id[] = { { "globalId" }, { "nicId" } };
    static const struct gs_scan_column adapter[] = { { "nicId" },
                                                     { "GUID" },
                                                     { "name", GS_VALUE_TEXT } };
    const struct nsys_log log = {
        "NET_NIC_METRIC",
        GS_NIC_LOG,
        "start",
        "value",
        { "globalId", "portId", "metricsListId", "metricsIdx" },
        find_network_series,
        job,
    };
    struct nsys_reader *reader = job->reader;

    if (nsys_visit(reader, "TARGET_INFO_NETWORK_METRICS", counter, GS_COUNT(counter),
                   keep_network_counter, job, err) ||
        nsys_visit(reader, "NIC_ID_MAP", global_id, GS_COUNT(global_id), keep_global_id, job,
                   err) ||
        nsys_visit(reader, "TARGET_INFO_NIC_INFO", adapter, GS_COUNT(adapter), keep_adapter, job,
                   err))
        return -1;
    return nsys_read_log(reader, &log, err);
}

int nsys_read_counters(struct nsys_reader *reader, struct gs_error *err)
{
    struct job job = {
        reader,
        .gpu_series.keys.width = 2,
        .adapter_of_global.keys.width = 1,
        .adapter_names.keys.width = 1,
        .adapter_guids.keys.width = 1,
    };

    reader->visited_kind = GS_COUNTER;

    int rc = read_gpu_counters(&job, err) ? -1 : read_network_counters(&job, err);

    gs_tuple_map_free(&job.gpu_series);
    gs_tuple_map_free(&job.adapter_of_global);
    gs_tuple_map_free(&job.adapter_names);
    gs_tuple_map_free(&job.adapter_guids);
    gs_vector_free(&job.network_counters);
    return rc;
}
