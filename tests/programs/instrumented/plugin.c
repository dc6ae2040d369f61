/* Built twice: as a library that is linked, and as one that is opened later. */
#include "counted.h"

int plugin_work(int value);
int library_work(int value);

#ifdef IS_LINKED
COUNTED(int, timed_in_library, int value)
{
    COUNT(timed_in_library);
    return value * 3;
}

int library_work(int value)
#define inner timed_in_library
#else
COUNTED(int, timed_in_plugin, int value)
{
    COUNT(timed_in_plugin);
    return value * 5;
}

int plugin_work(int value)
#define inner timed_in_plugin
#endif
{
    return inner(value) + 1;
}

__attribute__((constructor)) static void begin(void)
{
    inner(0);
}
