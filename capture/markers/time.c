/* Two readings of the system's clock would be over half of a range's cost, so on x86-64 ranges take
 * the clock of instrumented calls, which counts cycles between readings. */
#include "markers/ranges.h"

#ifdef __x86_64__
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "instrument/hooks.h"

/* Cycles serve only if the kernel's clock runs on them, for it has then checked them. */
__attribute__((constructor)) static void start_clock(void)
{
    int saved = errno;
    int fd = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                  O_RDONLY | O_CLOEXEC);
    char name[8] = "";

    gsi_start_clock(clock_gettime,
                    fd >= 0 && read(fd, name, sizeof(name) - 1) > 0 && strcmp(name, "tsc\n") == 0);
    if (fd >= 0)
        close(fd);
    errno = saved;
}

int64_t range_time(void)
{
    return gsi_time();
}
#else
int64_t range_time(void)
{
    return gsc_now();
}
#endif
