/* Puts a device's times on the host's clock. A command was queued during its call, and ended before
 * the host saw that. The offset and drift move only as far as these bounds force them to. */
#ifndef GS_CAPTURE_OPENCL_CLOCK_H
#define GS_CAPTURE_OPENCL_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

/* The host's clock read from `earliest` to `latest` when the device's read `device_time`. */
struct gscl_reading {
    int64_t device_time, earliest, latest;
};

/* A zeroed one knows nothing. */
struct gscl_clock {
    bool is_set;
    struct gscl_reading base; /* from which drift is measured */
    int64_t device_time, host_time;
    double drift; /* what the host's clock gains in each of the device's nanoseconds */
};

void gscl_clock_fit(struct gscl_clock *clock, struct gscl_reading reading);
/* For a device time of which only an upper bound is known. */
void gscl_clock_bound(struct gscl_clock *clock, int64_t device_time, int64_t latest);
int64_t gscl_clock_to_host(const struct gscl_clock *clock, int64_t device_time);

#endif
