#include "kernel/ncu/places.h"

#include <math.h>

#include "base/text.h"
#include "kernel/ncu/cubin.h"

/* One metric at one instruction. */
struct reading {
    const char *file;
    int64_t line, offset;
    size_t metric;
    double value;
};

struct job {
    size_t metric_count;
    struct gs_arena *arena;
    GS_VECTOR(struct reading) readings;
};

/* Without a stated entry, the lowest address of any metric stands for it. */
static int64_t entry_of(const struct gs_ncu_launch *launch)
{
    int64_t lowest = INT64_MAX;

    for (size_t i = 0; launch->entry == GS_NONE && i < launch->metrics.count; i++) {
        for (size_t j = 0; j < launch->metrics.items[i].instance_count; j++)
            lowest = gs_min(lowest, launch->metrics.items[i].instances[j].address);
    }
    return gs_or(launch->entry, lowest);
}

static int compare_files(const struct reading *one, const struct reading *other)
{
    return strcmp(one->file ? one->file : "", other->file ? other->file : "");
}

static int compare_readings(const void *a, const void *b)
{
    const struct reading *one = a, *other = b;
    int order = compare_files(one, other);

    if (!order)
        order = gs_compare(one->line, other->line);
    return order ? order : gs_compare(one->offset, other->offset);
}

static bool is_same_place(const struct reading *one, const struct reading *other,
                          enum gs_ncu_axis axis)
{
    if (axis == GS_NCU_BY_INSTRUCTION)
        return one->offset == other->offset;
    return compare_files(one, other) == 0 && (axis == GS_NCU_BY_FILE || one->line == other->line);
}

static struct gs_ncu_place place_of(const struct job *job, size_t first, size_t end)
{
    struct gs_ncu_place place = { NULL, GS_NONE, gs_arena_new(job->arena, int64_t, end - first + 1),
                                  .values = gs_arena_new(job->arena, double, job->metric_count + 1),
                                  .coverage =
                                      gs_arena_new(job->arena, int64_t, job->metric_count + 1) };

    if (job->arena->failed)
        return place;
    for (size_t i = first; i < end; i++) {
        const struct reading *reading = &job->readings.items[i];

        place.line_count += i == first || reading->line != place.line;
        place.file = reading->file;
        place.line = reading->line;
        if (i == first || reading->offset != place.offsets[place.offset_count - 1])
            place.offsets[place.offset_count++] = reading->offset;
        place.values[reading->metric] += reading->value;
        place.coverage[reading->metric]++;
    }
    for (size_t i = 0; i < job->metric_count; i++)
        place.values[i] = place.coverage[i] ? place.values[i] : NAN;
    return place;
}

/* Sorted, the readings outside the kernel come first, then those without a line. */
static void group(const struct job *job, enum gs_ncu_axis axis, struct gs_ncu_places *places)
{
    const struct reading *readings = job->readings.items;
    size_t count = job->readings.count, inside = 0, lined;

    while (inside < count && readings[inside].offset < 0)
        inside++;
    for (lined = inside; lined < count && !readings[lined].file;)
        lined++;
    places->outside = place_of(job, 0, inside);
    places->lineless = place_of(job, inside, lined);
    places->items = gs_arena_new(job->arena, struct gs_ncu_place, count + 1);
    for (size_t first = axis == GS_NCU_BY_INSTRUCTION ? inside : lined, end;
         places->items && first < count; first = end) {
        for (end = first; end < count && is_same_place(&readings[first], &readings[end], axis);)
            end++;
        places->items[places->count] = place_of(job, first, end);
        if (axis == GS_NCU_BY_FILE)
            places->items[places->count].line = GS_NONE;
        places->count++;
    }
}

int gs_ncu_find_places(const struct gs_ncu_launch *launch,
                       const struct gs_ncu_metric *const *metrics, size_t metric_count,
                       enum gs_ncu_axis axis, struct gs_arena *arena, struct gs_ncu_places *places,
                       struct gs_error *err)
{
    gs_cubin_lines lines = gs_cubin_read_lines(launch->binary, launch->mangled, arena);
    struct job job = { metric_count, arena };
    int64_t entry = entry_of(launch);

    *places = (struct gs_ncu_places){ .has_lines = lines.count > 0 };
    for (size_t i = 0; i < metric_count; i++) {
        for (size_t j = 0; j < metrics[i]->instance_count; j++) {
            struct gs_ncu_instance instance = metrics[i]->instances[j];
            int64_t offset = instance.address - entry;
            const struct gs_cubin_line *line = offset < 0 ? NULL : gs_cubin_line_at(&lines, offset);
            struct reading reading = { line ? line->file : NULL, line ? line->line : GS_NONE,
                                       offset, i, instance.value };

            arena->failed |= !gs_vector_push(&job.readings, reading);
        }
    }
    gs_vector_sort(&job.readings, compare_readings);
    group(&job, axis, places);
    gs_vector_free(&job.readings);
    gs_vector_free(&lines);
    return arena->failed ? gs_fail_memory(err) : 0;
}

struct gs_ncu_stalls gs_ncu_find_stalls(const struct gs_ncu_launch *launch, struct gs_arena *arena)
{
    size_t most = launch->metrics.count + 1;
    struct gs_ncu_stalls stalls = { 0, gs_arena_new(arena, const char *, most),
                                    gs_arena_new(arena, const struct gs_ncu_metric *, most), NAN };

    for (size_t i = 0; !arena->failed && i < launch->metrics.count; i++) {
        const struct gs_ncu_metric *metric = &launch->metrics.items[i];

        if (!gs_starts_with(metric->name, GS_NCU_STALL_SAMPLES) ||
            gs_ncu_count(metric->number) == GS_NONE)
            continue;
        if (gs_ends_with(metric->name, GS_NCU_NOT_ISSUED)) {
            stalls.not_issued = (isnan(stalls.not_issued) ? 0 : stalls.not_issued) + metric->number;
        } else {
            stalls.reasons[stalls.count] = metric->name + strlen(GS_NCU_STALL_SAMPLES);
            stalls.metrics[stalls.count++] = metric;
        }
    }
    return stalls;
}
