/* On x86-64, ranges take the clock that counts cycles between readings of the system's. */
#include "markers/ranges.h"

#ifdef __x86_64__
#include "core/cycles/clock.h"

__attribute__((constructor)) static void start_clock(void)
{
    gsc_start_clock(clock_gettime);
}

int64_t range_time(void)
{
    return gsc_quick_time();
}
#else
int64_t range_time(void)
{
    return gsc_now();
}
#endif
