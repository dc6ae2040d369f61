/* Workers number things as they meet them. This puts them in an order that no thread affects. */
#include <string.h>

#include "trace/builder_state.h"

enum {
    KEY_WIDTH = 3
};

struct ranked {
    int64_t key[KEY_WIDTH];
    size_t index;
};

typedef GS_VECTOR(struct ranked) ranking;

static int compare_ranked(const void *a, const void *b)
{
    const struct ranked *x = a, *y = b;

    for (size_t i = 0; i < KEY_WIDTH; i++) {
        if (x->key[i] != y->key[i])
            return gs_compare(x->key[i], y->key[i]);
    }
    return 0;
}

static bool starts_group(const ranking *order, size_t at)
{
    return at == 0 || compare_ranked(&order->items[at - 1], &order->items[at]) != 0;
}

static struct gs_lane_use use_of(const struct gs_builder *builder, size_t lane)
{
    struct gs_lane_use use = { .work = GS_NO_SPAN };

    for (size_t i = 0; i < builder->context->threads; i++) {
        const struct gs_builder_worker *worker = &builder->workers[i];

        if (lane >= worker->lanes.count)
            continue;
        use.kinds |= worker->lanes.items[lane].kinds;
        if (worker->lanes.items[lane].has_work)
            use.work = gs_span_join(use.work, worker->lanes.items[lane].work);
    }
    return use;
}

/* Telemetry covers GPUs that a process never used. They are not its devices. */
static bool is_only_measured(struct gs_lane_use use)
{
    return use.kinds && !(use.kinds & GS_DEVICE_KINDS);
}

static bool list_lanes(struct gs_builder *builder)
{
    for (size_t i = 0; i < builder->places.count; i++) {
        struct gs_lane lane = { gs_builder_get_place(builder, (int64_t)i), GS_NONE, GS_NONE,
                                GS_NONE };

        if (!gs_vector_push(&builder->lanes, lane))
            return false;

        struct gs_lane_use use = use_of(builder, i);

        if (use.kinds)
            builder->processes.items[lane.place.process].order = 0;
        if ((lane.place.device != GS_NONE && !is_only_measured(use)) || use.work.start != GS_NONE)
            gs_builder_add_device(builder, lane.place.process, lane.place.device, GS_NONE, GS_NONE);
    }
    return !builder->out_of_memory;
}

static void order_processes(struct gs_builder *builder, ranking *order)
{
    struct gs_process *processes = builder->processes.items;

    order->count = builder->processes.count;
    for (size_t i = 0; i < order->count; i++)
        order->items[i] = (struct ranked){ { processes[i].pid, processes[i].host }, i };
    gs_vector_sort(order, compare_ranked);
    for (size_t at = 0; at < order->count; at++)
        processes[order->items[at].index].pid_order = (int64_t)at;

    struct gs_process *previous = NULL;
    size_t active = 0;

    for (size_t at = 0; at < order->count; at++) {
        size_t index = order->items[at].index;
        struct gs_process *process = &processes[index];

        if (process->order == GS_NONE)
            continue;
        if (previous && previous->pid == process->pid)
            previous->pid_is_shared = process->pid_is_shared = 1;
        previous = process;
        order->items[active++] =
            (struct ranked){ { gs_or(process->rank, INT64_MAX), process->host, process->pid },
                             index };
    }
    order->count = active;
    gs_vector_sort(order, compare_ranked);
    for (size_t at = 0; at < active; at++)
        processes[order->items[at].index].order = (int64_t)at;
    builder->facts.active_process_count = (int64_t)active;
}

static int compare_devices(const void *a, const void *b, void *user)
{
    const struct gs_process *processes = user;
    const struct gs_device *x = a, *y = b;
    int by_process = gs_compare(processes[x->process].pid_order, processes[y->process].pid_order);

    return by_process ? by_process : gs_compare(x->ordinal, y->ordinal);
}

static bool order_devices(struct gs_builder *builder)
{
    struct gs_tuple_map first_on_gpu = { .keys.width = 1 };
    bool ok = true;

    if (builder->devices.count)
        qsort_r(builder->devices.items, builder->devices.count, sizeof(struct gs_device),
                compare_devices, builder->processes.items);
    gs_tuple_set_free(&builder->device_keys);
    for (size_t i = 0; ok && i < builder->devices.count; i++) {
        struct gs_device *device = &builder->devices.items[i];
        const int64_t *first = gs_tuple_map_at(&first_on_gpu, &device->gpu, (int64_t)i);

        ok = first && gs_tuple_add(&builder->device_keys,
                                   (int64_t[]){ device->process, device->ordinal }) >= 0;
        device->peer = ok && device->gpu != GS_NONE ? *first : (int64_t)i;
    }
    gs_tuple_map_free(&first_on_gpu);
    return ok;
}

static bool number_streams(struct gs_builder *builder, ranking *order)
{
    order->count = 0;
    for (size_t i = 0; i < builder->lanes.count; i++) {
        const struct gs_place *place = &builder->lanes.items[i].place;
        int64_t device =
            gs_tuple_find(&builder->device_keys, (int64_t[]){ place->process, place->device });

        if (device >= 0 && place->thread == GS_NONE && !is_only_measured(use_of(builder, i)))
            order->items[order->count++] = (struct ranked){ { device, place->stream }, i };
    }
    gs_vector_sort(order, compare_ranked);
    for (size_t at = 0; at < order->count; at++) {
        const struct ranked *entry = &order->items[at];
        struct gs_lane *lane = &builder->lanes.items[entry->index];

        if (starts_group(order, at) &&
            !gs_vector_push(&builder->streams,
                            (struct gs_stream){ entry->key[0], entry->key[1], GS_NO_SPAN }))
            return false;
        lane->device_index = entry->key[0];
        lane->stream_index = (int64_t)builder->streams.count - 1;

        struct gs_stream *stream = &builder->streams.items[lane->stream_index];
        struct gs_device *device = &builder->devices.items[lane->device_index];

        stream->work = gs_span_join(stream->work, use_of(builder, entry->index).work);
        device->work = gs_span_join(device->work, stream->work);
    }
    return true;
}

static void number_threads(struct gs_builder *builder, ranking *order)
{
    order->count = builder->lanes.count;
    for (size_t i = 0; i < order->count; i++) {
        const struct gs_place *place = &builder->lanes.items[i].place;

        /* A stream counts as a thread, for the ranges that are drawn on it. */
        order->items[i] = (struct ranked){ { builder->processes.items[place->process].pid_order,
                                             place->thread, builder->lanes.items[i].stream_index },
                                           i };
    }
    gs_vector_sort(order, compare_ranked);
    for (size_t at = 0; at < order->count; at++) {
        builder->facts.thread_count += starts_group(order, at);
        builder->lanes.items[order->items[at].index].thread_index = builder->facts.thread_count - 1;
    }
}

static int compare_domains(const void *a, const void *b, void *user)
{
    const struct gs_builder *builder = user;
    const struct gs_process *processes = builder->processes.items;
    const struct gs_domain *x = a, *y = b;

    if (x->process != y->process)
        return gs_compare(processes[x->process].pid_order, processes[y->process].pid_order);
    if (x->id != y->id || x->name == GS_NONE || y->name == GS_NONE)
        return x->id != y->id ? gs_compare(x->id, y->id) : gs_compare(y->name, x->name);
    return strcmp(gs_string_at(&builder->strings, (size_t)x->name).data,
                  gs_string_at(&builder->strings, (size_t)y->name).data);
}

/* Lists each domain once, with or without a name. */
static bool order_domains(struct gs_builder *builder)
{
    size_t kept = 0;

    for (size_t i = 0; i < builder->lanes.count; i++) {
        const struct gs_place *place = &builder->lanes.items[i].place;

        if (place->domain != GS_NONE)
            gs_builder_add_domain(builder,
                                  (struct gs_domain){ place->process, place->domain, GS_NONE });
    }

    struct gs_domain *domains = builder->domains.items;

    if (builder->domains.count)
        qsort_r(domains, builder->domains.count, sizeof(*domains), compare_domains, builder);
    for (size_t i = 0; i < builder->domains.count; i++) {
        if (!kept || domains[i].process != domains[kept - 1].process ||
            domains[i].id != domains[kept - 1].id)
            domains[kept++] = domains[i];
    }
    builder->domains.count = kept;
    return !builder->out_of_memory;
}

bool gs_builder_arrange(struct gs_builder *builder)
{
    ranking order = { 0 };
    bool ok = !builder->out_of_memory && list_lanes(builder) &&
              gs_vector_extend(&order, builder->lanes.count + builder->processes.count + 1);

    if (ok) {
        order_processes(builder, &order);
        ok = order_devices(builder) && number_streams(builder, &order) && order_domains(builder);
        number_threads(builder, &order);
    }
    gs_vector_free(&order);
    return ok;
}
