/* Puts timestamps on the trace's clock, by the latest snapshot that relates their own to it. */
#ifndef GS_IMPORT_PERFETTO_CLOCKS_H
#define GS_IMPORT_PERFETTO_CLOCKS_H

#include "base/tuple_set.h"

enum {
    PERFETTO_REALTIME = 1,
    PERFETTO_MONOTONIC = 3,
    PERFETTO_BOOTTIME = 6,
};

struct perfetto_clock {
    uint64_t unit;   /* in nanoseconds */
    uint64_t offset; /* to the trace's clock; it wraps */
    bool is_related, is_incremental;
    uint64_t value; /* an incremental one's last reading */
    int64_t losses; /* of its sequence when it was set. A later one leaves the sum unknown */
};

/* Set `keys.width` to 2 in a zeroed one. */
struct perfetto_clocks {
    struct gs_tuple_set keys; /* the clock, and the sequence if it is that one's own */
    GS_VECTOR(struct perfetto_clock) clocks;
    uint64_t trace_clock; /* 0 until a snapshot or an event settles it */
    bool is_stated;       /* by a snapshot */
    bool has_wall_time;
    int64_t wall_time;     /* from 1970 to the trace's time 0, by the first snapshot that tells */
    bool wall_times_clash; /* as between the traces of two machines, joined in one file */
};

/* Who wrote a timestamp. */
struct perfetto_writer {
    uint64_t sequence;
    int64_t losses; /* how often packets of it may have gone missing so far */
};

/* False when memory runs out. */
bool perfetto_read_snapshot(struct perfetto_clocks *clocks, struct perfetto_writer writer,
                            struct gs_slice snapshot);
/* Advances an incremental clock, so every packet's timestamp must pass here. GS_NONE if unknown. */
int64_t perfetto_read_time(struct perfetto_clocks *clocks, struct perfetto_writer writer,
                           uint64_t id, uint64_t timestamp);
void perfetto_clocks_free(struct perfetto_clocks *clocks);

#endif
