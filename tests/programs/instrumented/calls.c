/* Ordinary calls of every sort. The first argument names the scenario. */
#include <complex.h>
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "counted.h"

int library_work(int value);

static volatile long sink;

COUNTED(long, timed_leaf, long value)
{
    COUNT(timed_leaf);
    return value * 7 + 1;
}

COUNTED(long, timed_tree, int depth)
{
    COUNT(timed_tree);

    long sum = depth < 2 ? timed_leaf(depth) : timed_tree(depth - 1) + timed_tree(depth - 2);

    sink = sum;
    return sum;
}

static void *grow_tree(void *result)
{
    *(long *)result = timed_tree(18);
    return NULL;
}

static void run_threads(void)
{
    pthread_t threads[4];
    long results[4];

    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, grow_tree, &results[i]);
    for (int i = 0; i < 4; i++) {
        pthread_join(threads[i], NULL);
        printf("%ld\n", results[i]);
    }
}

COUNTED(long, timed_deep, long depth)
{
    COUNT(timed_deep);

    long below = depth ? timed_deep(depth - 1) : 0;

    sink = below;
    return below + 1;
}

static void run_deep(void)
{
    printf("%ld\n", timed_deep(100000));
}

static long timed_odd(long number);

COUNTED(long, timed_even, long number)
{
    COUNT(timed_even);
    return number ? timed_odd(number - 1) : 1;
}

COUNTED(long, timed_odd, long number)
{
    COUNT(timed_odd);
    return number ? timed_even(number - 1) : 0;
}

static void run_tail_calls(void)
{
    printf("%ld\n", timed_even(50001));
}

struct pair {
    long low, high;
};

COUNTED(struct pair, timed_many, long a, long b, long c, long d, long e, long f, long g, long h)
{
    COUNT(timed_many);
    errno = (int)h;
    return (struct pair){ a + 2 * b + 3 * c + 4 * d, 5 * e + 6 * f + 7 * g + 8 * h };
}

COUNTED(double complex, timed_variadic, int count, ...)
{
    double sum = 0;
    va_list values;

    COUNT(timed_variadic);
    va_start(values, count);
    for (int i = 1; i <= count; i++)
        sum += i * va_arg(values, double);
    va_end(values);
    return sum + sum / 3 * I;
}

COUNTED(long double complex, timed_x87, long double value)
{
    COUNT(timed_x87);
    return value / 3 + value / 7 * I;
}

static void run_values(void)
{
    long double total = 0;

    for (long i = 0; i < 10000; i++) {
        struct pair pair = timed_many(i, 2, 3, 4, 5, 6, 7, i % 100);
        double complex sum = timed_variadic(9, .1, .2, .3, .4, .5, .6, .7, .8, (double)errno);
        long double complex parts = timed_x87(i);

        total += pair.low - pair.high + creal(sum) - cimag(sum) + creall(parts) - cimagl(parts);
    }
    printf("%La\n", total);
}

/* It jumps to dlopen, which must still search the program's RUNPATH. */
COUNTED(void *, timed_open, const char *name)
{
    COUNT(timed_open);
    return dlopen(name, RTLD_NOW);
}

static void run_libraries(void)
{
    for (int round = 0; round < 3; round++) {
        void *plugin = timed_open("libinstrumented_plugin.so");
        int (*work)(int) = (int (*)(int))dlsym(plugin, "plugin_work");

        for (int i = 0; i <= round; i++)
            printf("%d %d\n", work(i), library_work(i));
        dlclose(plugin);
    }
}

COUNTED(void, timed_tracing, int depth)
{
    void *addresses[300];

    COUNT(timed_tracing);
    if (depth)
        timed_tracing(depth - 1);
    for (int most = 3; !depth && most <= 300; most *= 10) {
        for (int i = 0, count = backtrace(addresses, most); i < count; i++) {
            Dl_info place;

            dladdr(addresses[i], &place);
            printf("%tx\n", (char *)addresses[i] - (char *)place.dli_fbase);
        }
    }
    sink = depth;
}

static void run_backtrace(void)
{
    timed_tracing(5);
}

COUNTED(void, timed_spin, void)
{
    COUNT(timed_spin);
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 5;) {
        for (int i = 0; i < 200000; i++)
            sink = i;
    }
}

COUNTED(void, timed_nap, void)
{
    COUNT(timed_nap);
    usleep(20000);
    sink = 0;
}

COUNTED(void, timed_outer, void)
{
    COUNT(timed_outer);
    timed_nap();
    timed_spin();
    sink = 0;
}

static void run_nested(void)
{
    timed_outer();
    sink = 0;
}

COUNTED(long, timed_clock, void)
{
    struct timespec now;

    COUNT(timed_clock);
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void run_clock(void)
{
    for (int i = 0; i < 20000; i++)
        printf("%ld\n", timed_clock());
}

COUNTED(void, timed_fatal, void)
{
    COUNT(timed_fatal);
    timed_leaf(1);
    raise(SIGKILL);
    sink = 0;
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        { "threads", run_threads },       { "deep", run_deep },
        { "tail-calls", run_tail_calls }, { "values", run_values },
        { "libraries", run_libraries },   { "backtrace", run_backtrace },
        { "nested", run_nested },         { "killed", timed_fatal },
        { "clock", run_clock },
    };

    for (size_t i = 0; count > 1 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (!strcmp(arguments[1], scenarios[i].name)) {
            scenarios[i].run();
            return 0;
        }
    }
    return 2;
}
