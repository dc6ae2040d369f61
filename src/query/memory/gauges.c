/* Counters that read an amount of memory. No format marks them, so names and units must tell. */
#include "base/text.h"
#include "query/memory/memory.h"

struct gauge {
    double bytes_per_unit; /* 0 for other counters */
    bool is_known, lacks_unit;
    bool has_zero, has_more; /* among its readings */
};

static double bytes_in(struct gs_slice unit)
{
    static const struct {
        const char *names;
        double bytes;
    } units[] = {
        { "b,byte,bytes", 1 },   { "kb,kilobytes", 1e3 }, { "mb,megabytes", 1e6 },
        { "gb,gigabytes", 1e9 }, { "kib", 1 << 10 },      { "mib", 1 << 20 },
        { "gib", 1 << 30 },
    };

    for (size_t i = 0; i < GS_COUNT(units); i++) {
        if (gs_is_one_of(unit, units[i].names))
            return units[i].bytes;
    }
    return 0;
}

/* As in "heap (MB)" or "rss_bytes". */
static double bytes_named_in(const char *name)
{
    static const char separators[] = " _.,:()[]";
    double bytes = 0;

    while (!bytes && *(name += strspn(name, separators))) {
        struct gs_slice word = { name, strcspn(name, separators) };

        bytes = word.size > 1 ? bytes_in(word) : 0;
        name += word.size;
    }
    return bytes;
}

static bool has_any(const char *name, const char *const *words)
{
    while (*words && !strcasestr(name, *words))
        words++;
    return *words;
}

static bool reads_memory_in_use(const char *name)
{
    static const char *const signs[] = { "mem", "vram", "alloc", "rss", "heap", NULL };
    static const char *const others[] = { "copy", "cpy",  "memset", "virtual", "hwm",
                                          "busy", "util", "%",      "percent", "clock",
                                          "clk",  "freq", "temp",   "free",    "avail",
                                          "/s",   "read", "write",  "count",   "bandwidth",
                                          NULL };

    return strcmp(name, "process_page") == 0 || (has_any(name, signs) && !has_any(name, others));
}

static struct gauge judge(const struct gs_query *query, int64_t label)
{
    const char *name = gs_label_name(query->trace, label);
    const char *unit = gs_trace_string(query->trace, gs_trace_label(query->trace, label)->variant);
    const char *glob = gs_call_text(query->call, "counter");
    struct gauge gauge = { .is_known = true };

    if (glob ? !gs_glob_matches(glob, name) : !reads_memory_in_use(name))
        return gauge;
    gauge.bytes_per_unit = unit ? bytes_in(gs_slice_of(unit)) : bytes_named_in(name);
    gauge.lacks_unit = !unit && !gauge.bytes_per_unit;
    if (gauge.lacks_unit)
        gauge.bytes_per_unit = 1;
    return gauge;
}

static int take_reading(struct gs_memory *memory, struct gauge *gauge, struct gs_event event,
                        struct gs_error *err)
{
    const struct gs_place *place = &gs_event_lane(memory->query->trace, event)->place;
    int64_t time = gs_or(gs_event_get(event, GS_COL_START), 0);
    double bytes = gs_column_to_real(gs_event_get(event, GS_COL_VALUE)) * gauge->bytes_per_unit;
    size_t known = memory->pools.count;

    /* A kernel's counters measure its traffic. */
    if (place->device != GS_NONE && gs_event_get(event, GS_COL_DURATION) > 0)
        return 0;
    memory->has_counters = true;
    if (!gs_lane_passes(&memory->filter, gs_or(gs_event_get(event, GS_COL_LANE), 0)))
        return 0;

    struct gs_pool *pool = gs_memory_pool(memory, place, gs_event_get(event, GS_COL_LABEL), err);

    if (!pool)
        return -1;
    memory->unitless_counters += gauge->lacks_unit && memory->pools.count > known;
    if (!(bytes >= 0 && bytes <= (double)GS_MOST_BYTES)) {
        memory->unavailable++;
        return 0;
    }
    *(bytes > 0 ? &gauge->has_more : &gauge->has_zero) = true;
    pool->readings += gs_in_window(&memory->filter, time, time);
    gs_level_set(&pool->used, &memory->axis, time, llround(bytes), event.position);
    return 0;
}

/* rpd's converter opens a counter of memory with a 0, even if no allocation was traced. */
static void finish(struct gs_memory *memory, const struct gauge *gauges, size_t first_pool)
{
    int64_t blank = 0;

    for (size_t i = first_pool; i < memory->pools.count; i++) {
        struct gs_pool *pool = &memory->pools.items[i];
        const struct gauge *gauge =
            &gauges[gs_min_size((size_t)pool->counter, memory->query->trace->label_count)];

        gs_level_finish(&pool->used, &memory->axis, 0);
        if (gauge->has_zero && !gauge->has_more) {
            pool->used = gs_level_unknown(NULL);
            blank++;
        }
    }
    gs_query_note(memory->query, "warn", "counter-only-zero", blank, "counter reads",
                  "counters read", "only 0, which is taken to mean that nothing was measured.");
}

int gs_memory_read_counters(struct gs_memory *memory, struct gs_error *err)
{
    const struct gs_trace *trace = memory->query->trace;
    const struct gs_table *table = &trace->events[GS_COUNTER];
    struct gauge *gauges = gs_arena_new(memory->query->arena, struct gauge, trace->label_count + 1);
    size_t first_pool = memory->pools.count;
    int64_t labels[GS_BLOCK_ROWS];

    if (!gauges)
        return gs_fail_memory(err);
    for (size_t block = 0; block < table->header.block_count; block++) {
        gs_table_read(table, block, GS_COL_LABEL, labels);
        for (size_t i = 0, rows = gs_table_block_rows(table, block); i < rows; i++) {
            struct gauge *gauge = &gauges[gs_min_size((size_t)labels[i], trace->label_count)];

            if (!gauge->is_known)
                *gauge = judge(memory->query, labels[i]);
            if (gauge->bytes_per_unit &&
                take_reading(memory, gauge, gs_event_at(trace, GS_COUNTER, gs_position(block, i)),
                             err))
                return -1;
        }
    }
    finish(memory, gauges, first_pool);
    return 0;
}
