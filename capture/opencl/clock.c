#include "opencl/clock.h"

/* Crystals and NTP stay well within this. More means that a clock has jumped. */
#define MOST_DRIFT 2e-3

enum {
    SHORTEST_BASELINE_NS = 10000000
};

static int64_t width_of(struct gscl_reading reading)
{
    return reading.latest - reading.earliest;
}

int64_t gscl_clock_to_host(const struct gscl_clock *clock, int64_t device_time)
{
    int64_t passed = device_time - clock->device_time;

    return clock->host_time + passed + (int64_t)((double)passed * clock->drift);
}

/* The drift by which `host_ns` would have passed since the base. */
static double drift_for(const struct gscl_clock *clock, int64_t device_time, int64_t host_ns)
{
    int64_t passed = device_time - clock->base.device_time;

    return (double)(host_ns - passed) / (double)passed;
}

static bool has_baseline(const struct gscl_clock *clock, int64_t device_time)
{
    return clock->is_set && device_time - clock->base.device_time >= SHORTEST_BASELINE_NS;
}

void gscl_clock_bound(struct gscl_clock *clock, int64_t device_time, int64_t latest)
{
    if (!has_baseline(clock, device_time))
        return;

    double most = drift_for(clock, device_time, latest - clock->base.earliest);

    if (most < clock->drift && most >= -MOST_DRIFT)
        clock->drift = most;
}

static void fit_drift(struct gscl_clock *clock, struct gscl_reading reading)
{
    int64_t time = reading.device_time;
    double least = drift_for(clock, time, reading.earliest - clock->base.latest);
    double most = drift_for(clock, time, reading.latest - clock->base.earliest);

    if (least > MOST_DRIFT || most < -MOST_DRIFT)
        clock->base = reading;
    else
        clock->drift = clock->drift < least ? least : clock->drift > most ? most : clock->drift;
}

void gscl_clock_fit(struct gscl_clock *clock, struct gscl_reading reading)
{
    if (!clock->is_set)
        *clock = (struct gscl_clock){ true, reading, reading.device_time, reading.earliest };
    if (has_baseline(clock, reading.device_time))
        fit_drift(clock, reading);
    /* First calls are slow, and a much sharper base soon makes up for being later. */
    if (width_of(reading) < width_of(clock->base) / 4)
        clock->base = reading;

    int64_t time = gscl_clock_to_host(clock, reading.device_time);

    if (time < reading.earliest || time > reading.latest) {
        clock->device_time = reading.device_time;
        clock->host_time = time < reading.earliest ? reading.earliest : reading.latest;
    } else if (reading.device_time - clock->device_time > SHORTEST_BASELINE_NS) {
        clock->device_time = reading.device_time;
        clock->host_time = time;
    }
}
