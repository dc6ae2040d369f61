/* The points of counter tracks, and the hardware counters of kernels. */
#include "base/text.h"
#include "import/perfetto/reader.h"

/* The Systems Profiler's titles, with the names and units that its rocpd files give. */
static const struct telemetry {
    const char *title, *name, *unit;
    double unavailable; /* what stands for no reading, if not 0 */
} known_telemetry[] = {
    { "GPU GFX Busy [", "device_busy_gfx", "%" },
    { "GPU UMC Busy [", "device_busy_umc", "%" },
    { "GPU MM Busy [", "device_busy_mm", "%" },
    { "GPU Temperature [", "device_temp", "°C" },
    { "GPU Current Power [", "device_power", "W", UINT16_MAX },
    { "GPU Average Power [", "device_power", "W", UINT16_MAX },
    { "GPU Power [", "device_power", "W", UINT16_MAX },
    { "GPU Memory Usage [", "device_memory_usage", "MB" },
    { "CPU Memory Usage (S)", "process_page" },
    { "CPU Virtual Memory ", "process_virtual_memory" },
    { "CPU Peak Memory (S)", "process_memory_hwm" },
    { "CPU Context Switches (S)", "process_context_switch" },
    { "CPU Page Faults (S)", "process_page_fault" },
    { "CPU User Time (S)", "process_user_cpu_time" },
    { "CPU Kernel Time (S)", "process_kernel_cpu_time" },
};

static int64_t counter_label(struct gs_emitter *emitter, struct gs_slice name, const char *unit)
{
    struct gs_label label =
        gs_label_named(GS_COUNTER, name.data ? gs_emitter_string(emitter, name) : GS_NONE);

    label.variant = unit ? gs_emitter_string(emitter, gs_slice_of(unit)) : GS_NONE;
    return gs_emitter_label(emitter, label);
}

static int64_t device_in_title(struct perfetto_reader *reader, const char *title)
{
    if (gs_starts_with(title, "GPU "))
        return perfetto_number_after(title, " [");
    if (!gs_ends_with(title, "] (GPU)"))
        return GS_NONE;
    if (strstr(title, " GPU ["))
        return perfetto_number_after(title, " GPU [");
    return perfetto_device_of(reader, perfetto_number_after(title, " ["));
}

static void describe(struct perfetto_reader *reader, const struct perfetto_track *track,
                     const struct perfetto_slice *slice)
{
    struct perfetto_home *home = slice->home;
    struct gs_place place = gs_place_in(home->process);
    struct telemetry known = { .name = track->name };

    for (size_t i = 0; track->name && i < GS_COUNT(known_telemetry); i++) {
        if (gs_starts_with(track->name, known_telemetry[i].title))
            known = known_telemetry[i];
    }
    if (track->name)
        place.device = device_in_title(reader, track->name);
    home->lane = gs_emitter_lane(reader->emitter, place);
    home->label =
        counter_label(reader->emitter, known.name ? gs_slice_of(known.name) : slice->event->name,
                      known.unit ? known.unit : track->unit);
    home->unavailable = known.unavailable ? known.unavailable : NAN;
}

void perfetto_add_point(struct perfetto_reader *reader, const struct perfetto_slice *slice)
{
    const struct perfetto_track *track = &reader->file.tracks.all.items[slice->event->track];
    struct perfetto_home *home = slice->home;
    double value = slice->event->value * (double)track->multiplier;

    if (home->label == GS_NONE)
        describe(reader, track, slice);
    if (track->is_incremental && !isnan(value))
        value = home->total += value;

    struct gs_event_batch *batch =
        gs_emit(reader->emitter, GS_COUNTER,
                (struct gs_event_core){ ++reader->rows[GS_COUNTER], slice->start, slice->start,
                                        home->label, home->lane });

    gs_emit_set(batch, GS_COL_ORIGIN, slice->event->number);
    gs_emit_set(batch, GS_COL_VALUE,
                value == home->unavailable ? GS_NONE : gs_real_to_column(value));
}

void perfetto_add_kernel_counters(struct perfetto_reader *reader,
                                  const struct perfetto_slice *slice, struct gs_place place)
{
    struct gs_protobuf_reader fields = gs_protobuf_read(slice->event->bytes);
    struct perfetto_annotation annotation;

    while (perfetto_next_annotation(slice->walk, &fields, EVENT_ANNOTATION, &annotation)) {
        if (annotation.value.key != ANNOTATION_REAL)
            continue;

        int64_t label = counter_label(reader->emitter,
                                      perfetto_annotation_name(slice->walk, &annotation), NULL);

        gs_emit_set(perfetto_emit(reader, GS_COUNTER, slice, label, place), GS_COL_VALUE,
                    gs_real_to_column(gs_protobuf_double(annotation.value.value)));
    }
}
