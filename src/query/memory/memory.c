#include "query/memory/memory.h"

#include "query/timeline_verbs.h"

enum {
    MOST_USUAL_BUCKETS = 32
};

struct gs_pool *gs_memory_pool(struct gs_memory *memory, const struct gs_place *place,
                               int64_t counter, struct gs_error *err)
{
    int64_t name = counter == GS_NONE
                       ? GS_NONE
                       : gs_or(gs_trace_label(memory->query->trace, counter)->name, -1);
    int64_t number =
        gs_tuple_add(&memory->pool_keys, (int64_t[]){ place->process, place->device, name });
    size_t buckets = memory->axis.bucket_count;

    if ((size_t)number < memory->pools.count)
        return &memory->pools.items[number];
    if (buckets > GS_MOST_BUCKETS / (memory->pools.count + 1)) {
        gs_buckets_refuse(err);
        return NULL;
    }

    struct gs_level_bucket *room =
        gs_arena_new(memory->query->arena, struct gs_level_bucket, 2 * buckets + 1);

    if (number < 0 || !room ||
        !gs_vector_push(
            &memory->pools,
            (struct gs_pool){ place->process, place->device, counter,
                              counter == GS_NONE ? GS_FROM_ALLOCATIONS : GS_FROM_COUNTER,
                              gs_level_unknown(room), gs_level_unknown(room + buckets),
                              .running = GS_NONE })) {
        gs_error_set_memory(err);
        return NULL;
    }
    return &memory->pools.items[number];
}

/* The least of 1, 2, 5, 10, 20... that cuts the time into few enough buckets. */
static int64_t usual_width(int64_t length)
{
    int64_t width = 1;

    for (int step = 0; length / width >= MOST_USUAL_BUCKETS; step++)
        width = step % 3 == 1 ? width / 2 * 5 : width * 2;
    return width;
}

/* Allocations often come before the first GPU work, and frees after the last. */
static int lay_out_axis(struct gs_memory *memory, struct gs_error *err)
{
    const struct gs_query *query = memory->query;
    struct gs_level_axis *axis = &memory->axis;
    struct gs_span whole = query->span;

    if (gs_buckets_parse(query, &axis->buckets, err))
        return -1;
    for (size_t i = 0; i < query->trace->source_tables.count; i++) {
        const struct gs_source_table *table = &query->trace->source_tables.items[i];

        if (table->kind == GS_ALLOC || table->kind == GS_COUNTER)
            whole = gs_span_join(whole, table->span);
    }
    if (whole.start == GS_NONE)
        whole = (struct gs_span){ 0, 0 };
    axis->range = (struct gs_span){ gs_max(whole.start, memory->filter.from),
                                    gs_min(whole.end + 1, memory->filter.to) };
    axis->buckets.anchor =
        memory->filter.has_window ? memory->filter.from : gs_or(query->span.start, 0);
    axis->buckets.width =
        gs_or(axis->buckets.width, usual_width(gs_max(axis->range.end - axis->range.start, 0)));
    axis->first_bucket = gs_bucket_of(axis->buckets, axis->range.start);
    if (axis->range.end > axis->range.start)
        axis->bucket_count =
            (size_t)(gs_bucket_of(axis->buckets, axis->range.end - 1) - axis->first_bucket) + 1;
    return 0;
}

static int check_evidence(const struct gs_memory *memory, struct gs_error *err)
{
    const struct gs_query *query = memory->query;
    const char *glob = gs_call_text(query->call, "counter");

    if (glob && !memory->has_counters) {
        gs_error_set(err, 0, "memory.counter-no-match",
                     "no counter of %s matches --counter '%s' and reads an amount of bytes",
                     query->input->source_path, glob);
        return gs_hint(err, "`gpuscope telemetry` lists the counters and their units.");
    }
    if (memory->has_counters || query->trace->events[GS_ALLOC].header.row_count)
        return 0;
    gs_error_set(err, 0, "memory.not-recorded",
                 "%s has neither allocations nor a counter of memory", query->input->source_path);
    return gs_hint(
        err, "Record them with gpuscope record, nsys profile --cuda-memory-usage=true, rocprofv3 "
             "--memory-allocation-trace, or PyTorch's profiler with profile_memory=True "
             "and with_stack=True.");
}

static void free_memory(void *object)
{
    struct gs_memory *memory = object;

    gs_tuple_set_free(&memory->pool_keys);
    gs_vector_free(&memory->pools);
    gs_vector_free(&memory->changes);
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    struct gs_memory *memory = gs_arena_new(&result->arena, struct gs_memory, 1);
    int64_t top = gs_call_integer(call, "top");
    size_t limit;

    if (!memory)
        return gs_fail_memory(err);
    if (top < 0) {
        gs_error_set(err, 0, "nsys.command.limit-too-small", "--top cannot be negative");
        return gs_hint(err, "Give a number of stacks, or 0 for all of them.");
    }
    memory->pool_keys.width = 3;
    if (gs_query_open(call, result, &memory->query, err) ||
        gs_result_keep(result, (struct gs_result_resource){ memory, free_memory }, err) ||
        gs_query_limit(memory->query, &limit, err) ||
        gs_filter_parse(memory->query, GS_MEASURED_KINDS, &memory->filter, err) ||
        lay_out_axis(memory, err) || gs_memory_read_allocations(memory, err) ||
        gs_memory_read_counters(memory, err) || check_evidence(memory, err) ||
        gs_memory_answer(memory, limit, top ? (size_t)top : SIZE_MAX, err))
        return -1;
    gs_memory_add_doubts(memory);
    if (!memory->has_counters)
        memory->filter.kinds = GS_KIND(GS_ALLOC);
    return gs_filter_report(memory->query, &memory->filter,
                            memory->axis.bucket_count ? (int64_t)memory->pools.count : 0, err);
}

static const struct gs_flag bucket_flag = {
    "bucket", "TIME", "Width of a bucket, such as 10ms; otherwise chosen to give about 20"
};
static const struct gs_flag top_flag = { "top", "N",
                                         "Show at most N stacks at each peak; 0 shows all", "10",
                                         .integer = true };
static const struct gs_flag counter_flag = {
    "counter", "GLOB", "Read these counters as memory, in place of those whose names suggest it"
};

static const struct gs_flag *const flags[] = { &bucket_flag,         &top_flag,      &counter_flag,
                                               GS_LIMIT_FLAG("100"), GS_SCOPE_FLAGS, NULL };

static const struct gs_example examples[] = {
    { "The peak, and what was live then", "memory trace.json" },
    { "Use over time on one GPU", "memory trace.sqlite --device 0 --bucket 5ms" },
    { NULL },
};

const struct gs_verb gs_verb_memory = {
    .name = "memory",
    .command = "memory",
    .summary = "Memory in use over time, its peak, and what was live at the peak",
    .description = "Follows allocations and frees for each process, on each device and on the "
                   "host, and groups what was live at the peak by the stack that allocated it. A "
                   "counter of memory gives use over time and a peak, but no stacks.",
    .input = "TRACE",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &gs_memory_shape,
    .run = run,
};
