/* Prints each call that reaches it, and gives answers that no hook would make up. */
#include <inttypes.h>
#include <stdio.h>

#include "roctx.h"

void roctxMarkA(const char *message)
{
    printf("mark %s\n", message);
}

int roctxRangePushA(const char *message)
{
    printf("push %s\n", message);
    return 40;
}

int roctxRangePop(void)
{
    puts("pop");
    return 41;
}

uint64_t roctxRangeStartA(const char *message)
{
    printf("start %s\n", message);
    return message[0] == 'f' ? 0 : 1024;
}

void roctxRangeStop(uint64_t id)
{
    printf("stop %" PRIu64 "\n", id);
}

int roctxProfilerPause(uint64_t thread)
{
    return printf("pause %" PRIu64 "\n", thread);
}

int roctxProfilerResume(uint64_t thread)
{
    return printf("resume %" PRIu64 "\n", thread);
}

int roctxNameOsThread(const char *name)
{
    return printf("name %s\n", name);
}
