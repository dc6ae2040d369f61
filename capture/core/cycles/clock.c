/* Asking the kernel's clock twice would be half the cost of a range or an instrumented call. Where
 * that clock runs on the CPU's cycle counter, a thread asks it every few microseconds, and counts
 * cycles between. */
#include "core/cycles/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    TRUSTED_CYCLES = 1 << 16,
    USUAL_READING = 100,
    SHORTEST_BASE = 1 << 21,
    LONGEST_BASE = 1 << 26, /* the machine may have slept during a longer one */
    RATE_BITS = 32,
};

struct reading {
    uint64_t cycles;
    int64_t time;
};

static GSC_THREAD_LOCAL struct {
    struct reading base, recent;
    uint64_t rate;     /* nanoseconds a cycle, in fixed point; 0 until it is measured */
    uint64_t trusted;  /* cycles after `recent` */
    uint64_t quickest; /* cycles that a reading takes, of late */
    int64_t last;
} self;

static gsc_clock read_clock;
static bool has_steady_cycles;

/* The kernel has then checked that all CPUs count alike. */
static bool clock_runs_on_cycles(void)
{
    int fd = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                  O_RDONLY | O_CLOEXEC);
    char name[8] = "";

    if (fd < 0)
        return false;

    bool is_read = read(fd, name, sizeof name - 1) > 0;

    close(fd);
    return is_read && !strcmp(name, "tsc\n");
}

void gsc_start_clock(gsc_clock clock)
{
    int saved_errno = errno;

    read_clock = clock;
    has_steady_cycles = clock && clock_runs_on_cycles();
    errno = saved_errno;
}

int64_t gsc_kernel_time(void)
{
    struct timespec time = { 0, 0 };

    if (read_clock)
        read_clock(CLOCK_BOOTTIME, &time);
    else
        gsc_call_kernel(SYS_clock_gettime, CLOCK_BOOTTIME, &time, NULL, 0);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

__attribute__((noinline)) static int64_t take_reading(uint64_t before)
{
    int64_t time = gsc_kernel_time();
    uint64_t taken = __builtin_ia32_rdtsc() - before;
    struct reading reading = { before + taken / 2, time };
    uint64_t cycles = reading.cycles - self.base.cycles, elapsed = time - self.base.time;

    /* It is not known when, within a slow reading, the kernel's clock was read. */
    if (!self.quickest)
        self.quickest = USUAL_READING;
    self.quickest = taken < self.quickest ? taken : self.quickest + 1;
    if (taken > self.quickest + self.quickest / 2)
        return time;
    self.trusted = 0;
    atomic_signal_fence(memory_order_seq_cst);
    if (cycles >= SHORTEST_BASE) {
        if (cycles <= LONGEST_BASE && elapsed <= LONGEST_BASE)
            self.rate = (elapsed << RATE_BITS) / cycles;
        self.base = reading;
    }
    self.recent = reading;
    atomic_signal_fence(memory_order_seq_cst);
    self.trusted = self.rate ? TRUSTED_CYCLES : 0;
    return time;
}

int64_t gsc_quick_time(void)
{
    if (!has_steady_cycles)
        return gsc_kernel_time();

    uint64_t now = __builtin_ia32_rdtsc(), cycles = now - self.recent.cycles;
    int64_t time = cycles < self.trusted
                       ? self.recent.time + (int64_t)(cycles * self.rate >> RATE_BITS)
                       : take_reading(now);

    self.last = time > self.last ? time : self.last + 1;
    return self.last;
}
