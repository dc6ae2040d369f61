#include "import/perfetto/clocks.h"

#include "import/perfetto/fields.h"

enum {
    FIRST_PRIVATE_CLOCK = 64,
    LAST_PRIVATE_CLOCK = 127,
    MOST_READINGS = 64,
    WALL_TIME_SLACK = 1000 * 1000 * 1000,
};

struct reading {
    uint64_t id, nanoseconds;
    int64_t index;
};

static bool is_private(uint64_t id)
{
    return id >= FIRST_PRIVATE_CLOCK && id <= LAST_PRIVATE_CLOCK;
}

#define KEY(writer, id) \
    ((int64_t[]){ (int64_t)(id), is_private(id) ? (int64_t)(writer).sequence : 0 })

static bool set_clock(struct perfetto_clocks *clocks, struct perfetto_writer writer,
                      struct gs_slice message, struct reading *reading)
{
    reading->id = gs_protobuf_find(message, READING_CLOCK).value;
    reading->index = gs_tuple_add(&clocks->keys, KEY(writer, reading->id));
    if (reading->index < 0 || !gs_vector_extend(&clocks->clocks, (size_t)reading->index + 1))
        return false;

    struct perfetto_clock *clock = &clocks->clocks.items[reading->index];
    uint64_t unit = gs_protobuf_find(message, READING_UNIT).value;

    clock->unit = unit ? unit : 1;
    clock->value = gs_protobuf_find(message, READING_VALUE).value;
    clock->is_incremental = gs_protobuf_find(message, READING_IS_INCREMENTAL).value;
    clock->losses = writer.losses;
    reading->nanoseconds = clock->value * clock->unit;
    return true;
}

static const struct reading *find_reading(const struct reading *readings, size_t count, uint64_t id)
{
    for (size_t i = 0; i < count; i++) {
        if (readings[i].id == id)
            return &readings[i];
    }
    return NULL;
}

/* The trace's time at the snapshot, or GS_NONE. */
static int64_t moment_of(const struct perfetto_clocks *clocks, const struct reading *readings,
                         size_t count)
{
    const struct reading *own = find_reading(readings, count, clocks->trace_clock);

    for (size_t i = 0; !own && i < count; i++) {
        const struct perfetto_clock *clock = &clocks->clocks.items[readings[i].index];

        if (clock->is_related && !is_private(readings[i].id))
            return (int64_t)(readings[i].nanoseconds + clock->offset);
    }
    return own ? (int64_t)own->nanoseconds : GS_NONE;
}

static void anchor(struct perfetto_clocks *clocks, uint64_t wall_time)
{
    uint64_t drift = wall_time - (uint64_t)clocks->wall_time;

    if (clocks->has_wall_time)
        clocks->wall_times_clash |= drift > WALL_TIME_SLACK && -drift > WALL_TIME_SLACK;
    else
        clocks->wall_time = (int64_t)wall_time;
    clocks->has_wall_time = true;
}

bool perfetto_read_snapshot(struct perfetto_clocks *clocks, struct perfetto_writer writer,
                            struct gs_slice snapshot)
{
    struct gs_protobuf_reader reader = gs_protobuf_read(snapshot);
    struct gs_protobuf_field field;
    struct reading readings[MOST_READINGS];
    size_t count = 0;

    while (count < MOST_READINGS && gs_protobuf_next(&reader, &field)) {
        if (field.key == SNAPSHOT_READING &&
            !set_clock(clocks, writer, field.bytes, &readings[count++]))
            return false;
    }
    if (!clocks->trace_clock)
        clocks->trace_clock = gs_protobuf_find(snapshot, SNAPSHOT_PRIMARY).value;
    if (!clocks->trace_clock && count)
        clocks->trace_clock =
            find_reading(readings, count, PERFETTO_BOOTTIME) ? PERFETTO_BOOTTIME : readings[0].id;

    int64_t moment = moment_of(clocks, readings, count);

    for (size_t i = 0; moment != GS_NONE && i < count; i++) {
        struct perfetto_clock *clock = &clocks->clocks.items[readings[i].index];

        clock->offset = (uint64_t)moment - readings[i].nanoseconds;
        clock->is_related = clocks->is_stated = true;
        if (readings[i].id == PERFETTO_REALTIME)
            anchor(clocks, -clock->offset);
    }
    return true;
}

int64_t perfetto_read_time(struct perfetto_clocks *clocks, struct perfetto_writer writer,
                           uint64_t id, uint64_t timestamp)
{
    if (!is_private(id) && (!id || id == clocks->trace_clock))
        return (int64_t)timestamp;

    int64_t index = gs_tuple_find(&clocks->keys, KEY(writer, id));

    if (index < 0 && !clocks->trace_clock && !is_private(id)) {
        clocks->trace_clock = id;
        return (int64_t)timestamp;
    }
    if (index < 0)
        return GS_NONE;

    struct perfetto_clock *clock = &clocks->clocks.items[index];

    if (clock->is_incremental)
        timestamp = clock->value += timestamp;
    if (!clock->is_related || (clock->is_incremental && clock->losses != writer.losses))
        return GS_NONE;
    return (int64_t)(timestamp * clock->unit + clock->offset);
}

void perfetto_clocks_free(struct perfetto_clocks *clocks)
{
    gs_tuple_set_free(&clocks->keys);
    gs_vector_free(&clocks->clocks);
}
