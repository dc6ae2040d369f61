#include "query/metrics/hotspots.h"

#include <inttypes.h>

#include "base/text.h"

#define FNV_START UINT64_C(0xCBF29CE484222325)
#define FNV_PRIME UINT64_C(0x100000001B3)

/* What a frame's label means here; worked out when it is first met. */
struct frame {
    bool is_known, is_unresolved, in_kernel, marks_cut, marks_break;
    int64_t text; /* its number among those that the axis tells apart */
};

struct job {
    struct gs_hotspots *hotspots;
    const struct gs_trace *trace;
    struct frame *frames; /* by label; last, for no frame */
    struct gs_string_set texts;
    struct gs_tuple_set groups;
    GS_VECTOR(uint32_t) chain;   /* a stack, as the numbers of its texts */
    struct gs_string_set chains; /* the bytes of each */
};

struct gs_frame_name gs_frame_name(const struct gs_trace *samples, int64_t label)
{
    const struct gs_label *frame = gs_trace_label(samples, label);
    const char *symbol = gs_trace_string(samples, frame->name);
    const char *path = gs_trace_string(samples, frame->variant);
    struct gs_frame_name name = {
        .file = gs_trace_string(samples, frame->short_name),
        .line = frame->code,
        .has_module = path && *path,
        .is_unresolved = frame->flags & GS_LABEL_UNRESOLVED,
        .in_kernel = frame->flags & GS_LABEL_KERNEL_MODE,
    };

    name.has_symbol = symbol && !name.is_unresolved;
    name.symbol = name.has_symbol ? symbol : name.is_unresolved ? "<unresolved>" : "<no symbol>";
    name.module = name.path = name.has_module ? path : "<unknown>";
    for (const char *at = name.path; *at; at++) {
        if ((*at == '/' || *at == '\\') && at[1])
            name.module = at + 1;
    }
    return name;
}

/* NULL when memory runs out. */
static const struct frame *frame_of(struct job *job, int64_t label)
{
    struct frame *frame = &job->frames[gs_min_size((size_t)label, job->trace->label_count)];

    if (frame->is_known)
        return frame;

    struct gs_frame_name name = gs_frame_name(job->trace, label);
    enum gs_hotspot_axis axis = job->hotspots->axis;
    struct gs_buffer text = { 0 };

    gs_buffer_printf(&text, "%s@%s", axis == GS_BY_MODULE ? "" : name.symbol,
                     axis == GS_BY_STACK ? name.path : name.module);
    if (axis == GS_BY_LINE && name.file)
        gs_buffer_printf(&text, " %s:%" PRId64, name.file, name.line);
    *frame = (struct frame){
        true,
        name.is_unresolved,
        name.in_kernel,
        strcmp(name.symbol, "[Max depth]") == 0,
        strcmp(name.symbol, "[Broken backtraces]") == 0,
        text.failed ? -1 : gs_string_add(&job->texts, (struct gs_slice){ text.data, text.size }),
    };
    gs_buffer_free(&text);
    return frame->text < 0 ? NULL : frame;
}

static uint64_t hash_on(uint64_t hash, struct gs_slice text)
{
    for (size_t i = 0; i < text.size; i++)
        hash = (hash ^ (uint8_t)text.data[i]) * FNV_PRIME;
    return hash;
}

/* Numbers the stack that was last read, and hashes it if it is new. -1 when memory runs out. */
static int64_t find_chain(struct job *job, uint64_t *hash)
{
    const gs_stack_labels *stack = &job->hotspots->stack;
    int64_t known = (int64_t)job->chains.ends.count;

    if (!gs_vector_extend(&job->chain, stack->count + 1))
        return -1;
    for (size_t i = 0; i < stack->count; i++) {
        const struct frame *frame = frame_of(job, stack->items[i]);

        if (!frame)
            return -1;
        job->chain.items[i] = (uint32_t)frame->text;
    }

    int64_t chain =
        gs_string_add(&job->chains, (struct gs_slice){ (const char *)job->chain.items,
                                                       stack->count * sizeof(uint32_t) });

    for (size_t i = 0; chain == known && i < stack->count; i++)
        *hash = hash_on(hash_on(*hash, gs_slice_of(i ? "\\n" : "")),
                        gs_string_at(&job->texts, job->chain.items[i]));
    return chain;
}

/* The group of a sample whose stack was last read, or -1 when memory runs out. */
static int64_t count_sample(struct job *job, int64_t position, const struct gs_lane *lane,
                            int64_t cpu, int64_t weight)
{
    struct gs_hotspots *hotspots = job->hotspots;
    const int64_t *labels = hotspots->stack.items;
    size_t depth = hotspots->stack.count;
    struct gs_hotspot fresh = { 0, 0, position, depth ? labels[0] : GS_NONE, FNV_START };
    const struct frame *leaf = frame_of(job, fresh.leaf);
    const struct frame *root = depth ? frame_of(job, labels[depth - 1]) : leaf;

    if (!leaf || !root)
        return -1;
    hotspots->samples++;
    hotspots->weight += weight;
    hotspots->unresolved_leaves += leaf->is_unresolved;
    hotspots->kernel_leaves += leaf->in_kernel;
    hotspots->truncated += root->marks_cut;
    hotspots->broken += root->marks_break;
    hotspots->leaf_only += depth == 1;
    hotspots->stackless += depth == 0;

    int64_t key[] = { leaf->text, leaf->in_kernel };

    if (hotspots->axis == GS_BY_THREAD) {
        key[0] = lane->thread_index;
        key[1] = 0;
    } else if (hotspots->axis == GS_BY_CPU) {
        key[0] = cpu;
        key[1] = gs_lane_process(job->trace, lane)->host;
    } else if (hotspots->axis == GS_BY_STACK) {
        key[0] = find_chain(job, &fresh.hash);
        key[1] = 0;
        if (key[0] < 0)
            return -1;
    }

    int64_t group = gs_tuple_add(&job->groups, key);

    if (group < 0 ||
        ((size_t)group == hotspots->groups.count && !gs_vector_push(&hotspots->groups, fresh)))
        return -1;
    hotspots->groups.items[group].samples++;
    hotspots->groups.items[group].weight += weight;
    return group;
}

static int count_block(struct job *job, size_t block, struct gs_error *err)
{
    struct gs_hotspots *hotspots = job->hotspots;
    const struct gs_metrics *metrics = hotspots->metrics;
    const struct gs_table *table = &job->trace->events[GS_CPU_SAMPLE];
    int64_t times[GS_BLOCK_ROWS], lanes[GS_BLOCK_ROWS], cpus[GS_BLOCK_ROWS], stacks[GS_BLOCK_ROWS];
    int64_t durations[GS_BLOCK_ROWS];

    gs_table_read(table, block, GS_COL_DURATION, durations);
    gs_table_read(table, block, GS_COL_START, times);
    gs_table_read(table, block, GS_COL_LANE, lanes);
    gs_table_read(table, block, GS_COL_CPU, cpus);
    gs_table_read(table, block, GS_COL_STACK, stacks);
    for (size_t i = 0, rows = gs_table_block_rows(table, block); i < rows; i++) {
        struct gs_span time = { times[i], times[i] };
        int64_t weight = hotspots->is_weighed ? gs_max(durations[i], 0) : 1;

        if (lanes[i] == GS_NONE || !gs_cpu_scope_passes(hotspots->scope, lanes[i], cpus[i]))
            continue;
        hotspots->whole_span = gs_span_join(hotspots->whole_span, time);
        if (!gs_in_window(&metrics->filter, time.start, time.end))
            continue;
        hotspots->span = gs_span_join(hotspots->span, time);

        int64_t group = gs_read_stack(job->trace, stacks[i], &hotspots->stack)
                            ? count_sample(job, gs_position(block, i),
                                           &job->trace->lanes.items[lanes[i]], cpus[i], weight)
                            : -1;

        if (group < 0)
            return gs_fail_memory(err);
        if (gs_metrics_are_bucketed(metrics) &&
            gs_cpu_buckets_add(&hotspots->buckets, gs_bucket_of(metrics->buckets, time.start),
                               group, weight, err))
            return -1;
    }
    return 0;
}

int gs_hotspots_count(struct gs_hotspots *hotspots, struct gs_error *err)
{
    const struct gs_trace *trace = hotspots->metrics->query->samples;
    struct job job = { hotspots, trace, calloc(trace->label_count + 1, sizeof(*job.frames)),
                       .groups.width = 2 };
    int rc = job.frames ? 0 : gs_fail_memory(err);

    hotspots->is_weighed = gs_samples_are_weighed(trace);
    hotspots->span = hotspots->whole_span = GS_NO_SPAN;
    for (size_t block = 0; !rc && block < trace->events[GS_CPU_SAMPLE].header.block_count; block++)
        rc = count_block(&job, block, err);
    free(job.frames);
    gs_string_set_free(&job.texts);
    gs_tuple_set_free(&job.groups);
    gs_vector_free(&job.chain);
    gs_string_set_free(&job.chains);
    return rc;
}

void gs_hotspots_free(struct gs_hotspots *hotspots)
{
    gs_vector_free(&hotspots->groups);
    gs_vector_free(&hotspots->stack);
    gs_cpu_buckets_free(&hotspots->buckets);
}
