#include "import/pc_samples/interval.h"

/* The defaults are rocprof-compute's. */
enum {
    HOST_TRAP_MICROSECONDS = 512,
    STOCHASTIC_CYCLES = 1 << 20,
    LEAST_CYCLES = 256,
};

int gs_choose_pc_interval(bool is_stochastic, int64_t *interval, struct gs_error *err)
{
    *interval = gs_or(*interval, is_stochastic ? STOCHASTIC_CYCLES : HOST_TRAP_MICROSECONDS);
    if (is_stochastic ? *interval >= LEAST_CYCLES && !(*interval & (*interval - 1)) : *interval > 0)
        return 0;
    return gs_fail(err, GS_ERROR_USAGE, "--pc-sampling-interval must be %s",
                   is_stochastic ? "a power of two from 256 on" : "1 or more");
}
