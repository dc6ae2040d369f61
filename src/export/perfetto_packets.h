/* Writes the packets of Perfetto's protobuf: tracks, and their events on one sequence. Failures
 * pass to the sink. */
#ifndef GS_EXPORT_PERFETTO_PACKETS_H
#define GS_EXPORT_PERFETTO_PACKETS_H

#include "base/string_set.h"
#include "base/tuple_set.h"
#include "output/sink.h"

enum gs_perfetto_event {
    GS_PERFETTO_BEGIN = 1,
    GS_PERFETTO_END,
    GS_PERFETTO_INSTANT,
    GS_PERFETTO_COUNTER,
};

enum {
    GS_PERFETTO_FIRST_UUID = 1
};

/* Set `out` in a zeroed one. */
struct gs_perfetto_packets {
    struct gs_sink *out;
    struct gs_buffer packet, interned;
    struct gs_tuple_set entries; /* (table, key) of what has been interned */
    struct gs_string_set texts;  /* numbers those that have no key of their own */
};

/* Begins the file, with a track of that name and the first uuid. */
void gs_perfetto_start(struct gs_perfetto_packets *packets, const char *name);
void gs_perfetto_packets_free(struct gs_perfetto_packets *packets);

void gs_perfetto_describe_process(struct gs_perfetto_packets *packets, uint64_t uuid, int64_t pid,
                                  const char *name);
void gs_perfetto_describe_track(struct gs_perfetto_packets *packets, uint64_t uuid, uint64_t parent,
                                const char *name, bool is_counter);

/* The two messages that are open while a track or an event is written. */
struct gs_perfetto_opened {
    size_t packet, content;
};

struct gs_perfetto_opened gs_perfetto_open_track(struct gs_perfetto_packets *packets,
                                                 uint64_t uuid);
struct gs_perfetto_opened gs_perfetto_open_event(struct gs_perfetto_packets *packets,
                                                 enum gs_perfetto_event type, uint64_t track,
                                                 uint64_t time);
void gs_perfetto_finish(struct gs_perfetto_packets *packets, struct gs_perfetto_opened opened);

/* Puts the text's id in the field. A new text goes out with the packet. */
void gs_perfetto_put_interned(struct gs_perfetto_packets *packets, uint32_t field, uint32_t table,
                              int64_t key, const char *text);
void gs_perfetto_put_reading(struct gs_perfetto_packets *packets, double value);

/* An event's name and annotations, interned by their text. A file uses these, or keys. */
void gs_perfetto_put_name(struct gs_perfetto_packets *packets, const char *name);
void gs_perfetto_put_integer(struct gs_perfetto_packets *packets, const char *name, int64_t value);
void gs_perfetto_put_text(struct gs_perfetto_packets *packets, const char *name, const char *text);

#endif
